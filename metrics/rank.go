package metrics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/mixaudit/mixaudit/internal/parallel"
	"github.com/mixaudit/mixaudit/trace"
)

// Numbers of pairs that [Rank] asks about.
const (
	DefaultPairs = 250_000    // at most, if the estimates have no shortlist
	MaxPairs     = 10_000_000 // at most, in any case
)

// A Ranking is an observer's ranking of all pairs, set beside the truth.
type Ranking struct {
	truth      *trace.Truth
	candidates []candidate
	named      []candidate // those that the observer can name
	namesAll   bool        // every pair in scope, listed or not, is named
	possible   int         // pairs in scope, listed or not
	exposure   Exposure
}

// A candidate is a pair that the observer was asked about.
type candidate struct {
	trace.Pair
	weight            float32 // how many pairs it stands for
	real              bool
	contact, sum, raw float64 // the probability of contact, and the means' sum with and without clipping
}

// Rank asks an observer about all pairs, and ranks them. It is exact if the
// estimates' [trace.Shortlist], or else the list of all pairs, is no longer than
// budget; a budget of 0 means [MaxPairs] and [DefaultPairs] respectively.
// Otherwise it asks about a weighted sample of roughly that many pairs.
//
// It is undefined if no message was sent.
func Rank(ctx context.Context, e trace.Estimates, o *trace.Observed, truth *trace.Truth, budget int, opt trace.Options) (*Ranking, error) {
	return Scope{}.Rank(ctx, e, o, truth, budget, opt)
}

// Rank is the function [Rank], for the pairs in scope alone.
func (s Scope) Rank(ctx context.Context, e trace.Estimates, o *trace.Observed, truth *trace.Truth, budget int, opt trace.Options) (*Ranking, error) {
	switch {
	case e == nil || o == nil || truth == nil:
		return nil, errors.New("a ranking needs the estimates, what was observed and the truth")
	case !sameFrame(o.Frame(), truth.Frame()):
		return nil, errors.New("what was observed and the truth differ in their users or epochs")
	}
	if err := s.check(o.Frame()); err != nil {
		return nil, err
	}
	if truth = s.Truth(truth); truth.Len() == 0 {
		return nil, fmt.Errorf("%w: exposure without messages", ErrUndefined)
	}
	candidates, complete, err := s.askAll(ctx, e, o.Frame(), budget, opt, func(n int) ([]candidate, error) {
		return samplePairs(ctx, newProposal(o, s), truth, n, opt.Seed)
	})
	if err != nil {
		return nil, err
	}
	return newRanking(ctx, truth, candidates, s.size(o.Frame()), !complete, opt.Seed)
}

// Against scores the same ranking against a longer truth of the same users: what an
// observer who stopped watching early names, of all the pairs that ever talked.
func (r *Ranking) Against(ctx context.Context, longer *trace.Truth) (*Ranking, error) {
	if r.truth == nil || longer == nil || !sameUsers(r.truth.Frame(), longer.Frame()) || longer.Len() < r.truth.Len() {
		return nil, errors.New("a ranking can be scored only against more of the same users' messages")
	}
	candidates := slices.Clone(r.candidates)
	for i := range candidates {
		candidates[i].real = false
	}
	again, err := newRanking(ctx, longer, candidates, r.possible, false, 0)
	if err == nil && r.exposure.Sampled {
		again.exposure.Sampled = true
	}
	return again, err
}

// LikelyPairs returns, in order, the pairs that an observer believes talked: those
// with a Series.PContact of at least a half or, if it gives no probabilities,
// with at least half a message in all. It needs no truth.
//
// The budget is that of [Rank]. If the pairs are too many, it asks only about
// those that are most often active together, and complete is false.
func LikelyPairs(ctx context.Context, e trace.Estimates, o *trace.Observed, budget int, opt trace.Options) (pairs []trace.NamedPair, complete bool, err error) {
	if e == nil || o == nil {
		return nil, false, errors.New("no estimates or no observation were given")
	}
	frame := o.Frame()
	candidates, complete, err := Scope{}.askAll(ctx, e, frame, budget, opt, func(n int) ([]candidate, error) {
		return busiestPairs(ctx, o, n, opt.Seed)
	})
	probable := hasProbabilities(candidates)
	likely := slices.DeleteFunc(candidates, func(c candidate) bool { return c.contact < 0.5 && (probable || c.sum < 0.5) })
	pairs = slices.Grow(pairs, len(likely)) // there may be millions
	for _, c := range likely {
		pairs = append(pairs, trace.NamedPair{Sender: frame.Senders[c.From], Receiver: frame.Receivers[c.To]})
	}
	return pairs, complete, err
}

func hasProbabilities(candidates []candidate) bool {
	return slices.ContainsFunc(candidates, func(c candidate) bool { return c.contact > 0 })
}

func sameFrame(a, b trace.Frame) bool {
	return a.Epoch == b.Epoch && a.Epochs == b.Epochs && sameUsers(a, b)
}

func sameUsers(a, b trace.Frame) bool {
	return slices.Equal(a.Senders, b.Senders) && slices.Equal(a.Receivers, b.Receivers)
}

// askAll asks about every pair that matters or, if those are over the budget,
// about the ones that choose returns; either way they are in order. It decides by
// counts alone, so that the result never depends on the machine.
func (s Scope) askAll(ctx context.Context, e trace.Estimates, frame trace.Frame, budget int, opt trace.Options,
	choose func(n int) ([]candidate, error),
) (pairs []candidate, complete bool, err error) {
	if budget < 0 || budget > MaxPairs {
		return nil, false, fmt.Errorf("a budget of %d pairs is outside 0 to %d", budget, MaxPairs)
	}
	if list, ok := e.(trace.Shortlist); ok {
		pairs, complete, err = s.shortlisted(ctx, list, frame, cmp.Or(budget, MaxPairs), opt.Workers)
	}
	switch budget = cmp.Or(budget, DefaultPairs); {
	case complete || err != nil:
	case Scope{Senders: s.Senders}.size(frame) <= budget:
		pairs, complete, err = s.shortlisted(ctx, everyone(len(frame.Receivers)), frame, budget, opt.Workers)
	default:
		pairs, err = choose(budget)
	}
	if err == nil {
		pairs = slices.DeleteFunc(pairs, func(c candidate) bool { return !s.has(c.Pair) })
		err = ask(ctx, e, frame.Epochs, pairs, opt)
	}
	if err != nil {
		return nil, false, err
	}
	return pairs, complete, nil
}

// everyone is the shortlist of that many receivers which leaves nobody out.
type everyone int

func (n everyone) Receivers(trace.Sender) []trace.Receiver {
	all := make([]trace.Receiver, n)
	for i := range all {
		all[i] = trace.Receiver(i)
	}
	return all
}

// shortlisted returns the listed pairs, and whether they are within the budget.
func (s Scope) shortlisted(ctx context.Context, list trace.Shortlist, frame trace.Frame, budget, workers int) ([]candidate, bool, error) {
	var size atomic.Int64
	lists, err := parallel.Map(ctx, len(frame.Senders), workers, nil, func(_ context.Context, from int) ([]trace.Receiver, error) {
		if size.Load() > int64(budget) || !s.hasSender(trace.Sender(from)) {
			return nil, nil
		}
		receivers := slices.Clone(list.Receivers(trace.Sender(from)))
		slices.Sort(receivers)
		receivers = slices.Compact(receivers)
		size.Add(int64(len(receivers)))
		return receivers, nil
	})
	if err != nil || size.Load() > int64(budget) {
		return nil, false, err
	}
	pairs := make([]candidate, 0, size.Load())
	for from, receivers := range lists {
		for _, to := range receivers {
			p := trace.Pair{From: trace.Sender(from), To: to}
			if err := frame.CheckPair(p); err != nil {
				return nil, false, fmt.Errorf("the shortlist is wrong: %w", err)
			}
			pairs = append(pairs, candidate{Pair: p, weight: 1})
		}
	}
	return pairs, true, nil
}

// A screener has a quick way to what a ranking needs, for most pairs: the sum of the
// means, none of which is negative, and the probability of contact.
type screener interface {
	Screen(p trace.Pair) (sum, contact float64, ok bool)
}

// ask fills in each candidate's scores.
func ask(ctx context.Context, e trace.Estimates, epochs int, candidates []candidate, opt trace.Options) error {
	const chunk = 32
	return parallel.For(ctx, (len(candidates)+chunk-1)/chunk, opt.Workers, opt.Progress, func(ctx context.Context, job int) error {
		for i := job * chunk; i < min((job+1)*chunk, len(candidates)); i++ {
			c := &candidates[i]
			if quick, ok := e.(screener); ok {
				if sum, contact, ok := quick.Screen(c.Pair); ok {
					c.sum, c.raw, c.contact = sum, sum, contact
					continue
				}
			}
			s, err := e.Pair(ctx, c.Pair)
			if err != nil {
				return err
			}
			if err := checkSeries(c.Pair, trace.Series{Mean: s.Mean, PContact: s.PContact}, epochs); err != nil {
				return err
			}
			for _, mean := range s.Mean {
				c.sum, c.raw = c.sum+max(mean, 0), c.raw+mean
			}
			c.contact = s.PContact
		}
		return nil
	})
}

func messages(truth *trace.Truth, p trace.Pair) (n int) {
	for _, count := range truth.Counts(p) {
		n += count
	}
	return n
}
