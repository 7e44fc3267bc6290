package flood

import (
	"maps"
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/internal/lag"
)

// A protocol is what has been learnt of how devices flood.
type protocol struct {
	relayLag, answerLag, retryLag learntLag

	relay              [maxDepth]chance // that a device means to relay a copy that has made so many hops
	persist            chance           // that it still does after it hears another
	answer             chance           // that a destination answers what it hears
	destinationRelays  chance
	retry              chance // that a source repeats a flood that nobody relayed
	links              []link
	reception          float64 // on a good link; the chance of a relay makes up for a small error in it
	beaconRate         float64
	silentDestinations bool // they neither answer nor relay

	dataLengths, answerLengths lengths
}

// horizon returns the silence after which a flood is over.
func (p *protocol) horizon() float64 {
	horizon := 2 * p.relayLag.horizon
	if p.answer.p > rare {
		horizon = max(horizon, p.answerLag.horizon)
	}
	return max(horizon, min(p.retryLag.horizon, retryHorizons*p.relayLag.horizon))
}

type learntLag struct {
	*lag.Law
	seen    *lag.Histogram
	horizon float64
	hold    float64 // the declared mean, or 0
	turn    float64 // the last of a low-discrepancy sequence from 0 to 1
}

// addCensored counts a lag that is known only to exceed some time, as one of the longer lags of
// the present law. The quickest relay suppresses the rest, so the lags that are seen are too short.
func (l *learntLag) addCensored(after, weight float64) {
	_, l.turn = math.Modf(l.turn + math.Phi)
	past := l.CDF(after)
	l.seen.Add(l.Quantile(past+(1-past)*l.turn), weight)
}

func (l *learntLag) mStep() {
	l.Law = l.seen.FitNear(l.hold)
	l.horizon = l.Quantile(horizonShare)
}

// A chance is a probability, with the expected counts from which the next is made.
type chance struct{ p, yes, no float64 }

func (c *chance) add(yes, no float64) { c.yes, c.no = c.yes+yes, c.no+no }

func (c *chance) mStep() {
	*c = chance{p: min(maxChance, max(minChance, (c.yes+c.p/2)/(c.yes+c.no+0.5)))}
}

// A link's quality scales its reception. One that is inferred, or that movement
// breaks, may carry much less than the topology suggests.
type link struct{ quality, relays, expected float64 }

// lengths is a distribution of the lengths of frames.
type lengths struct {
	base, share, seen map[int32]float64
}

func (l *lengths) mStep() {
	total := 0.0
	for _, length := range sortedKeys(l.seen) {
		total += l.seen[length]
	}
	for length := range l.base {
		l.share[length] = (l.seen[length] + lengthPrior) / (total + lengthPrior*float64(len(l.base)))
	}
	clear(l.seen)
}

// overlap returns the probability that two distributions have in common.
func (l *lengths) overlap(other lengths) (p float64) {
	for _, length := range sortedKeys(l.share) {
		p += min(l.share[length], other.share[length])
	}
	return p
}

// A model is the state of EM.
type model struct {
	Record
	protocol
	rates []float64 // by source and destination, floods in a unit of time
	total []float64 // by source

	young                            link    // the relays and the chances for them, in the first youngDepth hops
	clarity                          chance  // that a relay is put down to its own flood
	logLikelihood                    float64 // of the last pass, less the expected number of frames, which hardly varies
	beacons, frames, levels, reached float64 // expected in the last pass: beacons, and the floods' frames, depths and listeners
}

func newModel(r Record, s start) *model {
	n := r.Topology.Devices()
	m := &model{Record: r, rates: make([]float64, n*n), total: make([]float64, n)}
	m.persist.p, m.answer.p, m.destinationRelays.p, m.retry.p = s.persist, s.answer, firstDestinationRelays, firstRetry
	if m.reception = s.reception; r.DestinationsRelay {
		m.destinationRelays.p = maxChance
	}
	for depth := range m.relay {
		m.relay[depth].p = firstRelay
		if depth >= s.hopLimit {
			m.relay[depth].p = firstFarRelay
		}
	}
	m.links = slices.Repeat([]link{{quality: 1}}, r.Topology.Links())
	m.relayLag, m.answerLag, m.retryLag = r.newLag(s.relayWaits, r.Hold), r.newLag(s.answerWaits, r.Hold), r.newLag(anyWaits, 0)
	if s.replies {
		m.answerLag = r.newReplyLag()
	}
	base := map[int32]float64{}
	for _, f := range r.Frames {
		base[f.Length] += 1 / float64(len(r.Frames))
		m.total[f.From] += firstOwnShare / r.Duration
	}
	for _, l := range []*lengths{&m.dataLengths, &m.answerLengths} {
		*l = lengths{base: base, share: maps.Clone(base), seen: map[int32]float64{}}
	}
	m.beaconRate = max(r.BeaconRate, slices.Min(m.total))
	m.flattenRates()
	if s.silent {
		m.trustSilence()
	}
	if s.seeded {
		m.seedRates(s.answerWaits[1] * r.Wait)
	}
	return m
}

// flattenRates shares each source's floods equally among the other devices.
func (m *model) flattenRates() {
	n := len(m.total)
	for i := range m.rates {
		if s, d := i/n, i%n; s != d {
			m.rates[i] = m.total[s] / float64(n-1)
		}
	}
}

// trustSilence takes destinations neither to answer nor to relay, and looks for them afresh. A few
// chance answers would otherwise outweigh the silences, and name devices that are often suppressed.
func (m *model) trustSilence() {
	m.silentDestinations, m.answer.p, m.destinationRelays.p = true, minChance, minChance
	m.flattenRates()
}

// seedRates takes each frame after a pause for a packet to the next transmitter, if that is prompt.
// Among few neighbours it is more likely a relay.
func (m *model) seedRates(prompt float64) {
	for i := 2; i < len(m.Frames); i++ {
		before, data, next := m.Frames[i-2], m.Frames[i-1], m.Frames[i]
		if len(m.Topology.Neighbours(data.From)) >= manyNeighbours && data.Start-before.Start > firstLongestWaits*m.Wait && next.Start-data.Start <= prompt && next.From != data.From {
			m.rates[int(data.From)*len(m.total)+int(next.From)] += 1 / m.Duration
			m.total[data.From] += 1 / m.Duration
		}
	}
}

// newLag returns a law that is about uniform over a range of rough waits, or else near a declared hold.
func (r Record) newLag(waits [2]float64, hold float64) learntLag {
	wait := max(r.Wait, r.Tick)
	l := learntLag{seen: lag.NewHistogram(max(r.Tick, lagResolution*wait), longestWaits*max(wait, r.Hold/2)), hold: hold}
	for guess := max(waits[0], lagResolution); guess < waits[1]; guess *= 1 + lagResolution {
		l.seen.Add(guess*max(wait, r.Hold), guess)
	}
	l.mStep()
	return l
}

// newReplyLag returns a law that favours no time scale, as a reply may wait for a person.
func (r Record) newReplyLag() learntLag {
	wait := max(r.Wait, r.Tick)
	longest := max(longestWaits*max(wait, r.Hold/2), r.Duration*min(replyFrames/float64(len(r.Frames)), replyShare))
	l := learntLag{seen: lag.NewHistogram(max(r.Tick, lagResolution*wait), longest)}
	l.mStep()
	return l
}

// mStep estimates the protocol again, from the counts of a pass that took so long.
func (m *model) mStep(duration float64) {
	for _, c := range []*chance{&m.persist, &m.answer, &m.destinationRelays, &m.retry} {
		c.mStep()
	}
	for depth := range m.relay {
		m.relay[depth].mStep()
	}
	for i, l := range m.links {
		m.links[i] = link{quality: min(1, (l.relays+linkPrior)/(l.expected+linkPrior))}
	}
	if m.silentDestinations {
		m.answer.p, m.destinationRelays.p = minChance, minChance
	}
	m.relayLag.mStep()
	m.answerLag.mStep()
	m.retryLag.mStep()
	m.dataLengths.mStep()
	m.answerLengths.mStep()
	m.beaconRate = max(m.BeaconRate, m.beacons/duration/float64(len(m.total)))
	m.beacons, m.frames, m.levels, m.reached, m.young = 0, 0, 0, 0, link{}
}
