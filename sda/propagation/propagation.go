// Package propagation is an observer, meant for a continuous mix, that weighs every
// packet, dummies too, by expectation propagation (Minka 2001).
//
// Each pair sends messages as a Poisson process, whose rate has a spike-and-slab prior.
// Each exit is one entry: a message of that pair, a loop, or a delivered dummy. Belief
// propagation over this matching gives each pair a likelihood ratio for each exit,
// and these update the pair's rate. The prior is fitted by EM.
//
// It draws nothing, so it adds up faint evidence that a sampler loses in its own noise.
// It knows nothing of replies, bursts or rates that change, as package joint does.
package propagation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/trace"
)

const (
	sweeps = 24 // over every edge; the ranking of the pairs has settled by then

	// The rates and the prior wait for the first beliefs, which are poor.
	warmUp = 3

	// With more of a user's loops than this in a standard deviation of the delay, belief
	// propagation takes chance gaps among them for messages.
	mostLoops = 0.25
)

const modelled = trace.AnyDelay | trace.DroppedDummies | trace.DeliveredDummies | trace.LoopDummies | trace.PoissonSlots

// Estimator is the observer. It refuses padding, loops that overlap and are seen only at
// the ends, and exits with over 20 million possible entries in all. Behind a batch mix
// it does not read when packets entered.
type Estimator struct{}

// Estimate implements [trace.Estimator].
func (Estimator) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	if err := o.Check(modelled); err != nil {
		return nil, err
	}
	if _, variance := o.Delay().Lag().Moments(); !o.Delay().Linked() && o.Public().Cover.Additive().Loop*math.Sqrt(variance) > mostLoops {
		return nil, fmt.Errorf("%w: this estimator cannot follow so many loops without a view of the links", errors.ErrUnsupported)
	}
	opt, err := opt.Normal()
	if err != nil {
		return nil, err
	}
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
		if opt.Progress != nil {
			opt.Progress(sweep+1, sweeps)
		}
	}
	return g.estimates(o.Frame()), nil
}

// A contact is a receiver of one sender.
type contact struct {
	to              trace.Receiver
	messages, talks float64
}

// estimates divide each pair's messages among the epochs as its sender's are. They
// are a [trace.Shortlist].
type estimates struct {
	frame    trace.Frame
	contacts [][]contact // of each sender, in order
	byEpoch  [][]float64 // each sender's shares
}

func (g *graph) estimates(frame trace.Frame) *estimates {
	e := &estimates{frame, make([][]contact, len(frame.Senders)), make([][]float64, len(frame.Senders))}
	messages, totals := make([]float64, len(g.rates.pairs)), make([]float64, len(frame.Senders))
	first := int32(0)
	for _, x := range g.exits {
		for _, s := range g.suspects[first:x.suspectsEnd] {
			odds, from := float64(s.rate)*float64(s.ratio), g.rates.pairs[s.pair].From
			if e.byEpoch[from] == nil {
				e.byEpoch[from] = make([]float64, frame.Epochs)
			}
			p := odds / (1 + odds)
			messages[s.pair], totals[from] = messages[s.pair]+p, totals[from]+p
			e.byEpoch[from][x.epoch] += p
		}
		first = x.suspectsEnd
	}
	for i, p := range g.rates.pairs {
		if messages[i] > 0 {
			e.contacts[p.From] = append(e.contacts[p.From], contact{p.To, messages[i], p.talks})
		}
	}
	for from, contacts := range e.contacts {
		slices.SortFunc(contacts, func(a, b contact) int { return cmp.Compare(a.to, b.to) })
		for epoch := range e.byEpoch[from] {
			e.byEpoch[from][epoch] /= totals[from]
		}
	}
	return e
}

func (e *estimates) Pair(ctx context.Context, p trace.Pair) (trace.Series, error) {
	if err := cmp.Or(ctx.Err(), e.frame.CheckPair(p)); err != nil {
		return trace.Series{}, err
	}
	s, contacts := trace.Series{Mean: make([]float64, e.frame.Epochs)}, e.contacts[p.From]
	if i, ok := slices.BinarySearchFunc(contacts, p.To, func(c contact, to trace.Receiver) int { return cmp.Compare(c.to, to) }); ok {
		for epoch, share := range e.byEpoch[p.From] {
			s.Mean[epoch] = share * contacts[i].messages
		}
		s.PContact = contacts[i].talks
	}
	return s, nil
}

func (e *estimates) Receivers(from trace.Sender) (list []trace.Receiver) {
	if from < 0 || int(from) >= len(e.contacts) {
		return nil
	}
	for _, c := range e.contacts[from] {
		list = append(list, c.to)
	}
	return list
}
