// Package flood infers flows in a mesh that floods its packets, where every frame is
// a broadcast and a packet has many copies.
//
// Any frame may start a flood, or relay one that its transmitter has heard. A filter
// (joint integrated probabilistic data association) carries each possible flood
// forward, with the probability that it exists and what each device has heard of it.
// A flood's source is the device that started it. Its destination is the device that
// answers, or that hears it and never relays it. EM alternates between the filter
// and the estimates of the flows and of the protocol.
package flood

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/internal/lag"
	"github.com/mixaudit/mixaudit/netsim"
	"github.com/mixaudit/mixaudit/netsim/internal/mac"
)

// A Record is what was heard of a network. Its times start at 0, in any one unit.
type Record struct {
	Topology *netsim.Topology
	Frames   []mac.Hop
	Duration float64
	// Tick is the clock's resolution, and Wait a rough time that a relay takes.
	Tick, Wait float64
	// DummyRate is that of the floods with no destination that each device starts.
	DummyRate float64
	// BeaconRate is the least rate at which each device sends frames that nobody relays.
	BeaconRate float64
	// Hold is the mean of the exponential time for which devices hold each frame, if that
	// makes up most of a relay's wait. It is otherwise 0.
	Hold float64
	// NoAcks says that every answer is a reply, and DestinationsRelay that a destination
	// relays as any device does. Each is otherwise learnt.
	NoAcks, DestinationsRelay bool
}

// A Result holds the flows, and what a test of fit needs.
type Result struct {
	netsim.Estimates
	// Unprompted is, by frame, the probability that no other frame caused it.
	Unprompted []float64
	// RelayShare is that of a transmitter's neighbours, new to a young flood, that mean to relay it.
	RelayShare float64
	// Relayed is the share of the devices that a flood reaches that do relay it.
	Relayed float64
	// Width is the mean number of a flood's frames at each number of hops from its
	// source. It is 1 if packets follow single paths.
	Width float64
	// Answered is the probability that a destination answers what it hears. Alike says
	// that lengths do not tell such answers from data.
	Answered float64
	Alike    bool
	// Clarity is the mean probability with which a relay is put down to its own flood.
	Clarity float64
	// Quartiles are those of the time that a relay takes.
	Quartiles [2]float64
}

const (
	// Each pass of the filter is followed by rounds of EM for the flows. The first passes
	// get few, so that no destination is settled before the protocol is known.
	cautiousPasses, cautiousRounds    = 5, 2
	learningPasses, attributionRounds = 7, 8
	// A start is dropped if after earlyPasses its log-likelihood trails by hopeless for each frame.
	earlyPasses, hopeless = 2, 0.3
	// Those passes read the first learningFrames. A longer record then gets fullPasses.
	learningFrames, fullPasses = 1 << 13, 3
	// exploration is added to each device's chance of being a destination while filtering,
	// or its answers would never be tracked.
	exploration = 0.02
	// The laws resolve lagResolution of the rough wait, and end at longestWaits of them.
	lagResolution, longestWaits = 1.0 / 8, 64
	// A reply may take as long as replyFrames do, whose floods a device can still follow
	// at once, but no more than replyShare of the record.
	replyFrames, replyShare = 200, 0.05
	// horizonShare of the lags are short enough to be looked for.
	horizonShare = 0.99
	// maxDepth is the most hops that have their own chance of a relay, which shows a hop limit.
	maxDepth = 16
	// youngDepth is below any hop limit.
	youngDepth = 2
	// linkPrior is the number of relays that it takes to halve the trust in a link.
	linkPrior = 5
	// A source gives up waiting for a relay within retryHorizons of the longest usual lag.
	retryHorizons = 3
	// Answers that are rarer than this are not waited for.
	rare = 0.1
	// With fewer than fewAnswers, silences say more of the destinations.
	fewAnswers = 0.3
	// Two distributions of lengths are alike if they have more than this in common.
	alikeOverlap = 0.5
	// With manyNeighbours, the same one seldom relays first by chance.
	manyNeighbours = 8
	// lengthPrior is the pseudo-count of each length.
	lengthPrior = 0.25
	// No estimate may rule anything out, or it could never recover.
	minChance, maxChance = 0.005, 0.97
	// leastFloods is the floor on those that a device starts in the whole record.
	leastFloods = 0.05
)

// First guesses.
const (
	firstRelay                         = 0.6
	firstFarRelay                      = 0.15 // past the hop limit
	firstDestinationRelays, firstRetry = 0.1, 0.1
	firstLongestWaits                  = 6    // lags are first taken to be uniform up to so many rough waits
	firstOwnShare                      = 0.05 // of a device's frames, those that start floods or are beacons
)

// A start is a guess at the protocol, from which EM sets out.
type start struct {
	hopLimit                   int
	persist, answer, reception float64
	leastAnswer                float64    // with fewer answers the outcome is dropped, as chance explains them
	relayWaits, answerWaits    [2]float64 // the range of each lag, in rough waits
	seeded                     bool       // the flows start from the prompt answers
	replies                    bool       // answers may take any time
	silent                     bool       // destinations neither answer nor relay
}

var anyWaits = [2]float64{0, firstLongestWaits}

// starts returns the guesses to try, of which the one with the likeliest outcome goes on.
// Where all frames look alike, EM can settle on one long flood for a packet and its answer,
// or on many short ones for one.
func (r Record) starts() []start {
	starts := []start{
		{hopLimit: 2, persist: 0.5, answer: 0.5, reception: 0.85, relayWaits: anyWaits, answerWaits: anyWaits},
		{hopLimit: maxDepth, persist: 0.5, answer: 0.5, reception: 0.85, relayWaits: anyWaits, answerWaits: anyWaits},
		// Managed flooding in a dense network, where a prompt answer silences all relays.
		{hopLimit: maxDepth, persist: 0.01, answer: 0.9, reception: 0.99, relayWaits: [2]float64{1, firstLongestWaits}, answerWaits: [2]float64{0, 1.6}, seeded: true},
		// Devices that move, so that few of the topology's links exist at any one time.
		{hopLimit: maxDepth, persist: 0.5, answer: 0.05, reception: 0.3, relayWaits: anyWaits, answerWaits: anyWaits},
		// The same with prompt answers.
		{hopLimit: maxDepth, persist: 0.1, answer: 0.7, leastAnswer: 0.25, reception: 0.3, relayWaits: [2]float64{1, 10}, answerWaits: [2]float64{0, 3}},
	}
	if r.DestinationsRelay { // Only a reply gives one away. Elsewhere chance replies would drown its silence.
		starts = append(starts, start{hopLimit: maxDepth, persist: 0.01, answer: 0.5, reception: 0.95, relayWaits: anyWaits, replies: true})
	} else if r.NoAcks {
		starts = append(starts, start{hopLimit: maxDepth, persist: 0.01, reception: 0.99, relayWaits: anyWaits, answerWaits: anyWaits, silent: true})
	}
	return starts
}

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

// Infer estimates the flows. It tells progress, if not nil, of each pass.
func Infer(ctx context.Context, r Record, progress func(done, total int)) (Result, error) {
	sample, span, starts := r.Frames, r.Duration, r.starts()
	done, total := 0, len(starts)*cautiousPasses+learningPasses
	if len(sample) > learningFrames {
		sample, span, total = sample[:learningFrames], sample[learningFrames].Start+r.Tick, total+fullPasses
	}
	var result Result
	run := func(m *model, passes, rounds int, frames []mac.Hop, duration float64) error {
		for range passes {
			origins, err := m.filter(ctx, frames)
			if err != nil {
				return err
			}
			result = m.attribute(origins, len(frames), rounds, duration)
			m.mStep(duration)
			if done++; progress != nil {
				progress(done, total)
			}
		}
		return nil
	}
	var m *model
	bestEarly := math.Inf(-1)
	for _, s := range starts {
		trial := newModel(r, s)
		if err := run(trial, earlyPasses, cautiousRounds, sample, span); err != nil {
			return Result{}, err
		}
		if bestEarly = max(bestEarly, trial.logLikelihood); trial.logLikelihood < bestEarly-hopeless*float64(len(sample)) {
			done += cautiousPasses - earlyPasses
			continue
		}
		if err := run(trial, cautiousPasses-earlyPasses, cautiousRounds, sample, span); err != nil {
			return Result{}, err
		}
		if m == nil || trial.logLikelihood > m.logLikelihood && trial.answer.p >= s.leastAnswer {
			m = trial
		}
	}
	if m.answer.p < fewAnswers && m.destinationRelays.p < mostlyRelays {
		m.trustSilence()
	}
	err := run(m, learningPasses, attributionRounds, sample, span)
	if err == nil && len(sample) < len(r.Frames) {
		err = run(m, fullPasses, attributionRounds, r.Frames, r.Duration)
	}
	result.Answered, result.Alike = m.answer.p, m.answerLengths.overlap(m.dataLengths) > alikeOverlap
	result.Clarity = m.clarity.yes / max(m.clarity.yes+m.clarity.no, minRate)
	result.Quartiles = [2]float64{m.relayLag.Quantile(0.25), m.relayLag.Quantile(0.75)}
	return result, err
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
