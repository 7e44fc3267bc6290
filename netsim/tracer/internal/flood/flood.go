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
	"math"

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
