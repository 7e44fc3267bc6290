package ssd

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/mixaudit/mixaudit/internal/cover"
	streams "github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/evolution"
)

// MaxParticles limits the size of a filter.
const MaxParticles = 1_000_000

const defaultParticles = 250 // the paper uses 250 to 550

// An Estimator is the filter's settings. It is a [trace.Estimator] and a
// [trace.Trainer], and its zero value is ready to use.
type Estimator struct {
	// Model says how rates evolve. If it is nil, the model is the one that
	// [Estimator.Train] fits, and without training [evolution.Email].
	Model Model

	// Prior, if not nil, is asked for side information about each pair. It must
	// be safe for concurrent use.
	Prior func(sender, receiver string) (p Prior, known bool)

	Particles int // 0 means 250
}

func (e Estimator) normal() (Estimator, error) {
	if e.Particles = cmp.Or(e.Particles, defaultParticles); e.Particles < 1 || e.Particles > MaxParticles {
		return e, fmt.Errorf("%d particles: the number must be from 1 to %d", e.Particles, MaxParticles)
	}
	if e.Model == nil {
		e.Model = evolution.Email()
	}
	if m, ok := e.Model.(*evolution.Model); ok && m == nil {
		return e, fmt.Errorf("the model is a nil %T", m)
	}
	if m, ok := e.Model.(interface{ Check() error }); ok {
		return e, m.Check()
	}
	return e, nil
}

// Train returns the estimator with a model that is fitted to other traffic; see
// [evolution.Fit]. An estimator that has a Model already is returned as it is.
func (e Estimator) Train(ctx context.Context, other []*trace.Truth) (trace.Estimator, error) {
	if e.Model != nil {
		return e, ctx.Err()
	}
	model, err := evolution.Fit(ctx, other...)
	if err != nil {
		return nil, err
	}
	e.Model = model
	return e, nil
}

// Filter returns a filter for one pair. The names select its prior and its
// random numbers, so it agrees exactly with [Estimator.Track] for the same seed.
func (e Estimator) Filter(sender, receiver string, seed uint64) (*Filter, error) {
	e, err := e.normal()
	if err != nil {
		return nil, err
	}
	if e.Prior != nil {
		if prior, known := e.Prior(sender, receiver); known {
			if e.Model, err = prior.apply(e.Model); err != nil {
				return nil, fmt.Errorf("%q to %q: %w", sender, receiver, err)
			}
		}
	}
	return newFilter(e.Model, e.Particles, streams.Rand(seed, "ssd "+sender+receiver, len(sender))), nil
}

// Track returns a pair's posterior in every epoch.
func (e Estimator) Track(ctx context.Context, o *trace.Observed, p trace.Pair, opt trace.Options) ([]Posterior, error) {
	all, err := e.prepare(ctx, o, opt)
	if err != nil {
		return nil, err
	}
	if n := all.Particles * o.Frame().Epochs; n > MaxTracked {
		return nil, fmt.Errorf("%d particles in all epochs together are over the limit of %d: use a Filter", n, MaxTracked)
	}
	posteriors := make([]Posterior, o.Frame().Epochs)
	err = all.follow(ctx, p, func(epoch int, posterior Posterior) { posteriors[epoch] = posterior.clone() })
	if err != nil {
		return nil, err
	}
	return posteriors, nil
}

// MaxTracked limits the particles times the epochs that [Estimator.Track] returns.
const MaxTracked = 50_000_000

// Estimate returns estimates that run the filter when a pair is asked for. Every
// field of a [trace.Series] comes from [Posterior.Messages], not from the rate.
func (e Estimator) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	all, err := e.prepare(ctx, o, opt)
	if err != nil {
		return nil, err
	}
	return all, nil
}

type estimates struct {
	Estimator
	opt   trace.Options
	views *views
	grid  func() *grid
}

func (e Estimator) prepare(ctx context.Context, o *trace.Observed, opt trace.Options) (*estimates, error) {
	if err := o.Check(cover.Features); err != nil {
		return nil, err
	}
	e, err := e.normal()
	if err != nil {
		return nil, err
	}
	if opt, err = opt.Normal(); err != nil {
		return nil, err
	}
	views, err := newViews(ctx, o, opt.Workers)
	return &estimates{e, opt, views, sync.OnceValue(func() *grid { return newGrid(e.Model) })}, err
}

func (e *estimates) Pair(ctx context.Context, p trace.Pair) (trace.Series, error) {
	n := e.views.o.Frame().Epochs
	s := trace.Series{
		Mean: make([]float64, n), Low: make([]float64, n), High: make([]float64, n),
		PSilent: make([]float64, n), PAbove: make([]float64, n),
	}
	record := func(epoch int, posterior Posterior) {
		d := posterior.Messages
		s.Mean[epoch], s.PSilent[epoch], s.PAbove[epoch] = d.Mean(), d.Below(1), d.AtLeast(float64(e.opt.Threshold))
		s.Low[epoch], s.High[epoch] = d.Interval()
		s.PContact = posterior.PContact
	}
	if e.views.apart(p) { // as most pairs of a large system are
		for epoch := range n {
			s.PSilent[epoch] = 1
		}
		return s, cmp.Or(e.views.o.Frame().CheckPair(p), ctx.Err())
	}
	if err := e.follow(ctx, p, record); err != nil {
		return trace.Series{}, err
	}
	return s, nil
}

// follow runs the filter. Each posterior is valid only until visit returns.
func (e *estimates) follow(ctx context.Context, p trace.Pair, visit func(epoch int, p Posterior)) error {
	frame := e.views.o.Frame()
	if err := frame.CheckPair(p); err != nil {
		return err
	}
	sender, receiver := frame.Senders[p.From], frame.Receivers[p.To]
	f, err := e.Filter(sender, receiver, e.opt.Seed)
	if err != nil {
		return err
	}
	for epoch, v := range e.views.of(p) {
		if err := ctx.Err(); err != nil {
			return err
		}
		posterior, err := f.step(v.batches, v.dummies)
		if err != nil {
			return fmt.Errorf("%q to %q in epoch %d: %w", sender, receiver, epoch, err)
		}
		visit(epoch, posterior)
	}
	return nil
}
