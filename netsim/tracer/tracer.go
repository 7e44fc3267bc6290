package tracer

import (
	"context"
	"fmt"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/internal/numeric"
	"github.com/mixaudit/mixaudit/netsim"
)

// Adversary infers flows by following packets through the queues. It has no
// settings, and its result depends on no seed.
type Adversary struct{}

// modelled lists the features that the tracer accepts. Cover flows are flows
// like any other. A custom router is taken for the mixture of shortest routes
// and random hops that fits it best.
const modelled = netsim.Broadcast | netsim.FixedTies | netsim.CustomRouting | netsim.CoverFlows |
	netsim.Dummies | netsim.Holding | netsim.Reordering | netsim.UnheardLinks | netsim.InferredLinks

// Estimate returns the expected number of packets that each flow generated,
// dummies left out. It uses the frames if there are any, and otherwise the link
// counts. Its time is in proportion to the transmissions; in link counts, a device
// with an unheard link counts as sending in every step.
//
// If no model fits the record, the error wraps [netsim.ErrMisfit] and gives the cause.
// One past [MaxBurst], [MaxLoad], [MaxBearings] or [MaxListeners] is refused too. Each
// refusal wraps [errors.ErrUnsupported].
func (Adversary) Estimate(ctx context.Context, o *netsim.Observed, opt netsim.Options) (netsim.Estimates, error) {
	if err := o.Check(modelled); err != nil {
		return netsim.Estimates{}, err
	}
	if err := ctx.Err(); err != nil {
		return netsim.Estimates{}, err
	}
	trace := traceCounts
	if o.Frames() != nil {
		trace = traceFrames
	}
	r, err := trace(ctx, o, opt)
	switch {
	case err != nil:
		return netsim.Estimates{}, err
	case !numeric.Finite(floats.Sum(r.Packets)):
		return netsim.Estimates{}, misfitf("the estimates overflowed, as no forwarding explains the record")
	}
	return r.Estimates, nil
}

func misfitf(format string, args ...any) error {
	return fmt.Errorf("tracer: %w: %s", netsim.ErrMisfit, fmt.Sprintf(format, args...))
}

// counter returns a function that tells progress of one more piece of work.
func counter(progress func(done, total int), total int) func() {
	var mu sync.Mutex
	done := 0
	return func() {
		mu.Lock()
		defer mu.Unlock()
		if done++; progress != nil {
			progress(done, total)
		}
	}
}

// averagedShare is the share of the sweeps, the last, whose estimates are averaged.
const averagedShare = 0.25

// infer finds the flows of one window. It calls swept after each sweep.
func (m *model) infer(ctx context.Context, sweeps int, swept func()) error {
	counted := int(averagedShare*float64(sweeps)) + 1
	for i := range sweeps {
		if err := m.sweep(ctx, i); err != nil {
			return err
		}
		if i >= sweeps-counted {
			m.count(1 / float64(counted))
		}
		swept()
	}
	return nil
}
