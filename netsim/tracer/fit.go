package tracer

import (
	"cmp"
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/netsim"
)

// The test of fit rests on one assumption that every model here makes: new packets
// start at times that owe nothing to the other traffic. Where a model misses how one
// frame leads to another, it takes the second for a new packet, and such packets
// cluster around what their sources hear.

// An event is a frame at one device, with a weight.
type event struct{ time, weight float64 }

// residuals holds, by device and in order of time, the frames that a model takes for
// new packets, and those that might be their true causes.
type residuals struct {
	births, causes [][]event
	// ordered says that only a cause before a birth counts. It must if a birth's own
	// sequel is among the causes.
	ordered bool
}

func newResiduals(devices int, ordered bool) *residuals {
	return &residuals{make([][]event, devices), make([][]event, devices), ordered}
}

func (r *residuals) addBirth(d netsim.Device, time, weight float64) {
	if weight > minEvent {
		r.births[d] = append(r.births[d], event{time, weight})
	}
}

func (r *residuals) addCause(d netsim.Device, time, weight float64) {
	if weight > minEvent {
		r.causes[d] = append(r.causes[d], event{time, weight})
	}
}

const (
	// The windows grow by windowGrowth, up to one that holds windowCauses of a device's
	// causes, or the whole record over windowsInRecord.
	windowGrowth, windowCauses, windowsInRecord = 2, 8, 20
	// minEvent is the weight below which an event is left out.
	minEvent = 0.02
)

// prompted returns the total weight of the births, and how many more causes lie next
// to them than a little further off, less what chance could give. It takes the largest
// such excess over windows of all lengths from the clock's tick on. The scale is the
// window in which the excess is clearest, or 0 if it is clear in none.
func (r *residuals) prompted(tick, duration float64) (births, excess, scale float64) {
	clearest := float64(clearExcess)
	sums := make([][]float64, len(r.causes)) // of the weights before each cause
	for d, causes := range r.causes {
		slices.SortFunc(causes, func(a, b event) int { return cmp.Compare(a.time, b.time) })
		sums[d] = make([]float64, len(causes)+1)
		for i, c := range causes {
			sums[d][i+1] = sums[d][i] + c.weight
		}
		for _, b := range r.births[d] {
			births += b.weight
		}
	}
	for window := tick; window <= duration/windowsInRecord; window *= windowGrowth {
		var sum, squares float64
		for d, causes := range r.causes {
			if window > tick && window*sums[d][len(causes)] > windowCauses*duration {
				continue
			}
			upTo := func(time float64) float64 {
				i, _ := slices.BinarySearchFunc(causes, time+tick/2, func(e event, time float64) int { return cmp.Compare(e.time, time) })
				return sums[d][i]
			}
			// Births close together share their causes, so the variance is that of blocks of them.
			block, blockEnd := 0.0, 0.0
			for _, b := range r.births[d] {
				if b.time >= blockEnd {
					squares, block, blockEnd = squares+block*block, 0, b.time+window
				}
				from, to := b.time-window, b.time
				if !r.ordered {
					to += window - tick
				}
				further := upTo(from) - upTo(2*from-to)
				if !r.ordered {
					further = (further + upTo(2*to-from) - upTo(to)) / 2
				}
				if from-(to-from) > 0 {
					x := b.weight * (upTo(to) - upTo(from) - further)
					sum, block = sum+x, block+x
				}
			}
			squares += block * block
		}
		excess = max(excess, sum-chanceDeviations*math.Sqrt(squares))
		if sum > clearest*math.Sqrt(squares) {
			scale, clearest = window, sum/math.Sqrt(squares)
		}
	}
	return births, excess, scale
}

// chanceDeviations is what the largest of some twenty windows' excesses seldom reaches by chance.
const chanceDeviations = 3

// addResiduals adds the packets that seem to start, and as their possible causes those
// that seem to end. If receivers are hidden, any frame that a device heard may be one.
func (m *model) addResiduals(r *residuals) {
	for i := range m.transmissions {
		x := &m.transmissions[i]
		if x.unheard {
			continue
		}
		start, end := float64(m.start+x.step), float64(m.start+x.step)
		if x.hop != nil {
			start, end = x.hop.Start, x.hop.End
		}
		born := 1 - x.notFirst
		born = max(0, born-x.birth*m.dummyRate*float64(x.evidence.last(m.dummy))) // dummies would swamp the rest
		if r.ordered {
			born += 1 - x.happened // what passes for a beacon
		}
		if !m.inFlight(x) && (m.timing == nil || !m.timing.replies[x.hop]) {
			r.addBirth(x.sender.id, start, born)
		}
		for _, rec := range x.receptions {
			weight := 1.0
			if !r.ordered {
				weight = x.happened - rec.arrival.forwarded
			}
			r.addCause(rec.arrival.device.id, end, weight)
		}
	}
}

// A result is the flows that one model infers, and how well it fits.
type result struct {
	netsim.Estimates
	residuals *residuals
	// misfit is the share of the new packets that clearly follow other frames.
	misfit                            float64
	duplicates, relayShare, phi, down float64 // as learnt in the last window
	acknowledged                      bool    // most floods get an answer that its length marks
}

func newResult(t *netsim.Topology, hidden bool) result {
	return result{Estimates: netsim.NewEstimates(t), residuals: newResiduals(t.Devices(), hidden)}
}

// add adds the flows and the residuals of a window.
func (r *result) add(m *model) {
	for f, packets := range m.found {
		r.Packets[int(f.Source)*r.Devices+int(f.Destination)] += packets
	}
	m.addResiduals(r.residuals)
	r.phi, r.down = m.phi(), m.down
}

// testFit sets misfit. Replies do follow what their sources hear, so a flow that has a
// reverse is excused. Over one hop it may be acknowledgements, unless those were found.
func (r *result) testFit(t *netsim.Topology, tick, duration float64, acksFound bool) {
	births, excess, _ := r.residuals.prompted(tick, duration)
	r.misfit, r.residuals = max(0, excess-replies(r.Estimates, t, acksFound))/max(births, 1), nil
}

// replies returns the packets that may answer one on the reverse flow.
func replies(e netsim.Estimates, t *netsim.Topology, evenOneHop bool) (packets float64) {
	for s := range netsim.Device(e.Devices) {
		for d := range s {
			if both := min(e.At(s, d), e.At(d, s)); both > 1 {
				if _, adjacent := t.Link(s, d); evenOneHop || !adjacent {
					packets += both
				}
			}
		}
	}
	return packets
}

const (
	// A device is balanced if what it starts and what ends there differ by less than
	// imbalance, and they make up ownShare of its hops.
	imbalance, ownShare = 0.1, 0.3
	// maxBalanced of the packets may start at such devices by chance.
	maxBalanced = 0.4
)

// balancedShare returns the share of the packets that start at devices at which as many
// end, replies aside. Such a device is a relay whose forwarding was missed. The test
// needs no times, and so holds for periodic traffic too.
func (r *hopRecord) balancedShare(e netsim.Estimates) float64 {
	sent := make([]float64, e.Devices)
	for _, h := range r.Hops {
		sent[h.From]++
	}
	var balanced, total float64
	for d := range netsim.Device(e.Devices) {
		var starts, ends float64
		for other := range netsim.Device(e.Devices) {
			both := min(e.At(d, other), e.At(other, d))
			starts, ends, total = starts+e.At(d, other)-both, ends+e.At(other, d)-both, total+e.At(d, other)
		}
		if math.Abs(starts-ends) < imbalance*starts && starts > ownShare*sent[d] {
			balanced += starts
		}
	}
	return balanced / max(total, fewestFrames)
}

// fewestFrames is the least from which a share means anything.
const fewestFrames = 40
