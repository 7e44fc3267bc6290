// Package propagation is an observer, meant for a continuous mix, that weighs every
// packet, dummies too, by expectation propagation (Minka 2001).
//
// Each pair sends messages as a Poisson process, whose rate has a spike-and-slab prior.
// Each exit is one entry: a message of that pair, a loop, or a delivered dummy. Belief
// propagation over this matching gives each pair a likelihood ratio for each exit,
// and these update the pair's rate. The prior is fitted by EM.
//
// That adds up faint evidence which a sampler loses in its own noise. But it is biased
// where a user's loops overlap, and there the matching is sampled instead.
// It knows nothing of replies, bursts or rates that change, as package joint does.
package propagation

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	sweeps = 24 // over every edge; the ranking of the pairs has settled by then

	// The rates and the prior wait for the first beliefs, which are poor.
	warmUp = 3

	// With more of a user's loops than fewLoops in a standard deviation of the delay, belief
	// propagation takes chance gaps among them for messages. Past mostLoops the sampler mixes too slowly.
	fewLoops, mostLoops = 0.25, 1
)

const modelled = trace.AnyDelay | trace.DroppedDummies | trace.DeliveredDummies | trace.LoopDummies | trace.PoissonSlots

// Estimator is the observer. It refuses padding, and exits with over 20 million possible
// entries in all. Where loops overlap, and only the ends are seen, it takes up to 100,000
// packets, and no other dummies. Behind a batch mix it does not read when packets entered.
type Estimator struct{}

// Estimate implements [trace.Estimator].
func (Estimator) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	if err := o.Check(modelled); err != nil {
		return nil, err
	}
	opt, err := opt.Normal()
	if err != nil {
		return nil, err
	}
	if opt.Progress == nil {
		opt.Progress = func(_, _ int) {}
	}
	_, variance := o.Delay().Lag().Moments()
	if loops := o.Public().Cover.Additive().Loop * math.Sqrt(variance); loops <= fewLoops || o.Delay().Linked() {
		return propagate(ctx, o, opt.Progress)
	} else if s := newSampler(o, seed.Rand(opt.Seed, "propagation")); s != nil && loops <= mostLoops {
		return s.run(ctx, opt.Progress)
	}
	return nil, fmt.Errorf("%w: this estimator cannot follow so many loops without a view of the links", errors.ErrUnsupported)
}

func propagate(ctx context.Context, o *trace.Observed, progress func(done, total int)) (trace.Estimates, error) {
	g, err := newGraph(ctx, o)
	if err != nil {
		return nil, err
	}
	for sweep := range sweeps {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		g.sweep(sweep >= warmUp)
		if g.rates.update(); sweep >= warmUp {
			g.rates.learn()
		}
		progress(sweep+1, sweeps)
	}
	e, messages, first := newEstimates(o.Frame()), make([]float64, len(g.rates.pairs)), int32(0)
	for _, x := range g.exits {
		for _, s := range g.suspects[first:x.suspectsEnd] {
			odds := float64(s.rate) * float64(s.ratio)
			messages[s.pair] += odds / (1 + odds)
			e.date(g.rates.pairs[s.pair].From, int(x.epoch), odds/(1+odds))
		}
		first = x.suspectsEnd
	}
	for i, p := range g.rates.pairs {
		e.add(p.Pair, messages[i], p.talks)
	}
	return e.sorted(), nil
}
