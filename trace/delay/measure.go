package delay

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// An Experiment is a mix that an observer has watched, and can run again.
type Experiment struct {
	Arrivals []time.Duration // of each packet, in order
	Exits    []time.Duration // in any order, so that they do not say whose they are
	Span     time.Duration   // a later exit is of a packet that the mix still holds

	// The times of the batches, if the mix is taken for a pool, or else for continuous.
	Flushes, Instants []time.Duration

	// Declared is what the mix says of itself, on either list of times. It may be nil.
	Declared *Model

	// Rerun runs the mix on the arrivals with a fresh seed, and returns each one's exit time.
	Rerun func() ([]time.Duration, error)
}

// How much is measured.
const (
	fewestRuns, mostRuns = 5, 25
	packetsInAllRuns     = 300_000
	mostSamples          = 60_000 // from which a law is estimated
	mostSwaps            = 20_000 // on which a model is scored

	// fewestLost is the number of packets in a run from which a mix is taken to lose them. One
	// or two may only have outlasted every delay that was measured.
	fewestLost = 3

	// surprise is the number of standard errors from which a difference counts.
	surprise = 4
)

// Measure returns the model that best predicts the observer's own runs of a mix. It
// tries independent delays of any law, a pool of any share, a number of flushes, an order
// that is roughly kept, a delay that depends on when a packet comes, and one that each run
// draws anew. The declared model is returned only if it does as well as those, and the
// delays have its law.
func Measure(ctx context.Context, e Experiment, rng *rand.Rand) (*Model, error) {
	runs := make([][]time.Duration, min(max(packetsInAllRuns/max(len(e.Arrivals), 1), fewestRuns), mostRuns))
	for i := range runs {
		var err error
		if runs[i], err = e.Rerun(); err != nil {
			return nil, err
		}
		if i == 1 && slices.Equal(runs[0], runs[1]) {
			return e.foreseen(runs[0]), nil
		}
	}
	heldOut, training := runs[0], runs[1:]
	due := medians(training[:len(training)/2], e.Span)
	laws, lost := e.learn(training, due)
	if laws == nil { // nothing ever leaves, so any model will do
		return Pool(e.Flushes, e.Span, 0.5), nil
	}

	seen, test := newRun(e.Arrivals, e.Exits, e.Span, due), newSwapTest(newRun(e.Arrivals, heldOut, e.Span, due), heldOut, rng)
	if lost > 0 {
		seen.backlog = e.backlog(training[:fewestRuns-1])
		test.backlog = seen.backlog
	}
	inFlushes := seen.inFlushes()
	best, least := test.choose(laws, inFlushes)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if e.differs(heldOut, laws[timeLaw]) {
		if law, ok := test.ownLaw(laws[timeLaw]); ok && !clearlyLess(least, test.losses(timeLaw, law)) &&
			clearlyLess(test.surprisals(timeLaw, law), test.surprisals(best, laws[best])) {
			return e.drawnAnew(seen, laws[timeLaw], lost), nil
		}
	}

	switch d := e.Declared; {
	case d != nil && d.kind == exactPath && sameLaw(d.law, laws[timeLaw], len(e.Arrivals)*len(training)) && lost == 0 && !clearlyLess(least, test.losses(timeLaw, d.law)):
		return d, nil
	case d != nil && d.kind == pool && lost == 0 && seen.binomial(d.stay[0], e.Flushes) && !clearlyLess(least, test.losses(hazardLaw, Law{})):
		return d, nil
	case best == hazardLaw && inFlushes:
		return Pool(e.Flushes, e.Span, seen.stays(e.Flushes)...).Losing(lost), nil
	}
	m := seen.model(best, laws[best], e.Instants)
	m.lag, m.lost = laws[timeLaw], lost
	return m, nil
}

// foreseen models a mix that does the same in every run.
func (e Experiment) foreseen(exits []time.Duration) *Model {
	due := medians([][]time.Duration{exits}, e.Span)
	laws, _ := e.learn([][]time.Duration{exits}, due)
	if laws == nil {
		return Pool(e.Flushes, e.Span, 0.5)
	}
	m := newRun(e.Arrivals, e.Exits, e.Span, due).model(dueLaw, laws[dueLaw], e.Instants)
	m.lag = laws[timeLaw]
	return m
}

// differs reports whether the delays of one run do not have the law of all runs.
func (e Experiment) differs(exits []time.Duration, all Law) bool {
	var delays []float64
	for i := 0; i < len(exits); i += len(exits)/mostSamples + 1 {
		if exits[i] <= 2*e.Span {
			delays = append(delays, units(exits[i]-e.Arrivals[i]))
		}
	}
	return len(delays) >= fewestToFit && !sameLaw(all, empiricalLaw(delays, nanosecond), len(delays))
}

// drawnAnew models a mix whose law is a secret of each run. The observer's own runs then
// say little, so the run that was seen is fitted as a capture is.
func (e Experiment) drawnAnew(seen run, all Law, lost float64) *Model {
	law, ok := seen.ownLaw(all)
	m := overTime(e.Instants, e.Span, law).Losing(lost)
	if !ok {
		m.misfit = errors.New("the mix draws another delay in each run, and that of this run could not be found")
	}
	return m
}

// ownLaw returns the law that a run's response shows, or else the given one.
func (r run) ownLaw(given Law) (law Law, ok bool) {
	if len(r.exits) < fewestToFit {
		return given, false
	}
	in, out, like := streamOf(r.arrivals), streamOf(r.exits), ErlangLike(given.mean, given.variance)
	response, found := findResponse(in, out, time.Microsecond, like)
	if !found {
		return given, false
	}
	law, _ = response.law(path{erlang: like}, 0)
	return withTails(law, fittedTails), true
}

// medians returns each packet's median exit time, or just past the span.
func medians(runs [][]time.Duration, span time.Duration) []time.Duration {
	due, exits := make([]time.Duration, len(runs[0])), make([]time.Duration, len(runs))
	for i := range due {
		for k, run := range runs {
			exits[k] = min(run[i], 2*span+1)
		}
		slices.Sort(exits)
		due[i] = exits[len(exits)/2]
	}
	return due
}

// learn returns the law of the lag on each clock, or nil if no packet left, and the
// share of the packets that had ample time to leave, but never did.
func (e Experiment) learn(runs [][]time.Duration, due []time.Duration) (laws map[kind]Law, lost float64) {
	var times, flushes, ranks, residuals []float64
	stride := len(runs)*len(e.Arrivals)/mostSamples + 1
	for k, exits := range runs {
		r := newRun(e.Arrivals, exits, e.Span, due)
		rounds := r.rounds()
		for i := k % stride; i < len(exits); i += stride {
			if exits[i] <= 2*e.Span {
				times = append(times, units(exits[i]-e.Arrivals[i]))
			}
			if exits[i] <= e.Span {
				flushes = append(flushes, float64(upTo(rounds, exits[i])-1-before(rounds, e.Arrivals[i])))
				ranks = append(ranks, units(r.exitRank(exits[i]))-float64(i))
			}
			if exits[i] <= e.Span && k >= len(runs)/2 { // the others gave the medians
				residuals = append(residuals, units(exits[i]-due[i]))
			}
		}
	}
	if len(residuals) == 0 {
		return nil, 0
	}
	laws = map[kind]Law{
		timeLaw: empiricalLaw(times, nanosecond), roundLaw: empiricalLaw(flushes, 1), rankLaw: empiricalLaw(ranks, 1), dueLaw: empiricalLaw(residuals, nanosecond),
	}
	early := upTo(e.Arrivals, e.Span-position(laws[timeLaw].longest()))
	for _, exits := range runs {
		for _, exit := range exits[:early] {
			if exit > 2*e.Span {
				lost += 1 / float64(len(runs)*(early+1))
			}
		}
	}
	if lost*float64(len(e.Arrivals)) < fewestLost {
		return laws, 0
	}
	return laws, lost
}

// backlog returns the mean number of packets, over some runs, that are in the mix just after
// a time and will leave. Where packets are lost, the counts of the run that was seen cannot tell.
func (e Experiment) backlog(runs [][]time.Duration) func(time.Duration) float64 {
	var entries, exits []time.Duration
	for _, run := range runs {
		for i, exit := range run {
			if exit <= 2*e.Span {
				entries, exits = append(entries, e.Arrivals[i]), append(exits, exit)
			}
		}
	}
	slices.Sort(entries)
	slices.Sort(exits)
	return func(t time.Duration) float64 { return float64(upTo(entries, t)-upTo(exits, t)) / float64(len(runs)) }
}

// sameLaw is a Kolmogorov-Smirnov test of a law against one that was estimated from
// so many packets, with room for the bins of the estimate.
func sameLaw(declared, measured Law, packets int) bool {
	limit := 0.01 + 2/math.Sqrt(float64(min(packets, mostSamples)))
	for p := 0.005; p < 1; p += 0.01 {
		if math.Abs(declared.cdf(measured.Quantile(p))-p) > limit {
			return false
		}
	}
	return true
}

// binomial is a chi-squared test of each flush keeping each packet with one probability.
func (r run) binomial(stay float64, flushes []time.Duration) bool {
	var excess, variance float64
	for _, t := range flushes {
		gone := before(r.exits, t)
		held, left := float64(before(r.arrivals, t)-gone), float64(upTo(r.exits, t)-gone)
		v, d := held*stay*(1-stay), left-held*(1-stay)
		excess, variance = excess+d*d-v, variance+2*v*v+v
	}
	return math.Abs(excess) <= surprise*math.Sqrt(variance)
}
