package netsim

import (
	"errors"
	"maps"
	"slices"

	"github.com/mixaudit/mixaudit/internal/lag"
)

// inferTopology returns the links that frames show, by their addresses or else by their
// times, in order of which they come.
func inferTopology(frames []Frame, names []string) (*Topology, error) {
	pairs := linksShown(frames, nil)
	if len(pairs) == 0 {
		if pairs = linksByTiming(frames, len(names)); len(pairs) == 0 {
			return nil, errors.New("no frame names both its ends, and the times show no device to follow another: give the topology")
		}
		timed, err := connect(names, pairs)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, closePairs(timed)...)
	}
	return connect(names, pairs)
}

// linksShown returns the two ends of the frames that take no link of a topology, which may be nil.
func linksShown(frames []Frame, known *Topology) []Flow {
	shown := map[Flow]bool{}
	for _, f := range frames {
		if _, ok := known.Link(f.Transmitter, f.Receiver); !ok && f.Transmitter != NoDevice && f.Receiver != NoDevice {
			shown[Flow{f.Transmitter, f.Receiver}] = true
		}
	}
	return slices.Collect(maps.Keys(shown))
}

func connect(names []string, pairs []Flow) (*Topology, error) {
	return build(names, func(connect func(a, b int)) {
		for _, pair := range pairs {
			connect(int(pair.Source), int(pair.Destination))
		}
	})
}

// withLinksOf returns the public facts with the links that frames show added to the topology.
func (p Public) withLinksOf(frames []Frame) (Public, error) {
	given := p.Topology
	pairs := linksShown(frames, given)
	if len(pairs) == 0 {
		return p, nil
	}
	p, err := p.normalised() // which checks the unheard links, and copies them
	if err != nil {
		return p, err
	}
	for l, from := range given.from {
		pairs = append(pairs, Flow{from, given.to[l]})
	}
	if p.Topology, err = connect(given.names, pairs); err != nil {
		return p, err
	}
	for i, l := range p.Unheard {
		p.Unheard[i], _ = p.Topology.Link(given.Ends(l))
	}
	return p, nil
}

// Settings of linksByTiming.
const (
	// The first timingFrames frames are enough, and each is explained by the few before it.
	timingFrames, timingCauses = 1 << 17, 24
	timingRounds               = 25
	// timingResolution is that of the lags, as a share of the median gap between frames.
	timingResolution = 1.0 / 16
	// sparsity is taken from each pair's count in each round, so that chance pairs fade.
	sparsity = 0.3
	// keepsLength of the frames that follow another have its length.
	keepsLength = 0.8
	// A link must explain so many frames, and this share of those of one of its ends.
	leastFollowers, leastFollowerShare = 1.0, 0.01
)

// linksByTiming finds who hears whom where no frame names a receiver. It fits a
// Hawkes process by EM, in which each frame raises the rate of some other devices
// for a while, above all at its own length, and returns the pairs that do so.
func linksByTiming(frames []Frame, devices int) (pairs []Flow) {
	frames = slices.DeleteFunc(slices.Clone(frames[:min(len(frames), timingFrames)]), func(f Frame) bool { return f.Transmitter == NoDevice })
	var gaps []float64
	sent, lengthShare := make([]float64, devices), map[int32]float64{}
	for i, f := range frames {
		sent[f.Transmitter]++
		lengthShare[f.Length] += 1 / float64(len(frames))
		if i > 0 && f.Time > frames[i-1].Time {
			gaps = append(gaps, f.Time-frames[i-1].Time)
		}
	}
	if len(gaps) == 0 {
		return nil
	}
	slices.Sort(gaps)
	span := frames[len(frames)-1].Time - frames[0].Time
	lags := lag.NewHistogram(max(gaps[0], timingResolution*gaps[len(gaps)/2]), span)

	// By transmitter, the frames that nothing caused; by transmitter and cause, the rest.
	alone, followers := slices.Clone(sent), make([]float32, devices*devices)
	for i := range followers {
		followers[i] = sparsity + float32(sent[i%devices])/float32(devices)
	}
	nextAlone, next := make([]float64, devices), make([]float32, len(followers))
	for range timingRounds {
		law := lags.Fit()
		for i, f := range frames {
			causes, row := frames[max(0, i-timingCauses):i], int(f.Transmitter)*devices
			var rates [timingCauses]float64
			background := (alone[f.Transmitter] + sparsity) / span
			total, sameLength := background, 1-keepsLength+keepsLength/lengthShare[f.Length]
			for k, c := range causes {
				if c.Time < f.Time && c.Transmitter != f.Transmitter {
					odds := 1 - keepsLength
					if c.Length == f.Length {
						odds = sameLength
					}
					rates[k] = odds * max(0, float64(followers[row+int(c.Transmitter)])-sparsity) / sent[c.Transmitter] * law.Density(f.Time-c.Time)
					total += rates[k]
				}
			}
			nextAlone[f.Transmitter] += background / total
			for k, c := range causes {
				next[row+int(c.Transmitter)] += float32(rates[k] / total)
				lags.Add(f.Time-c.Time, rates[k]/total)
			}
		}
		alone, nextAlone, followers, next = nextAlone, alone, next, followers
		clear(nextAlone)
		clear(next)
	}
	for i, n := range followers {
		if a, b := i/devices, i%devices; float64(n) > max(leastFollowers, leastFollowerShare*min(sent[a], sent[b])) {
			pairs = append(pairs, Flow{Device(a), Device(b)})
		}
	}
	return pairs
}

// Two devices are close if they have leastCommon neighbours in common, and those are this
// share of all theirs (Jaccard's index).
const leastCommon, leastCommonShare = 3, 0.35

// closePairs returns the pairs that their neighbours show to be close. The times miss links that
// seldom bring a first copy, and a missing link misleads an observer more than a false one does.
func closePairs(t *Topology) (pairs []Flow) {
	common := make([]int, t.Devices())
	for a := range Device(t.Devices()) {
		clear(common)
		for _, between := range t.Neighbours(a) {
			for _, b := range t.Neighbours(between) {
				common[b]++
			}
		}
		for b := range a {
			all := len(t.Neighbours(a)) + len(t.Neighbours(b)) - common[b]
			if common[b] >= leastCommon && float64(common[b]) >= leastCommonShare*float64(all) {
				pairs = append(pairs, Flow{a, b})
			}
		}
	}
	return pairs
}
