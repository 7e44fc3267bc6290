package trace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mixaudit/mixaudit/internal/parallel"
)

// An Estimator is an observer of a mix. It infers who wrote to whom from the
// Observed alone, and is not told which pairs will be scored.
//
// Estimate begins with [Observed.Check], leaves o unchanged, gives the same
// result for the same seed with any number of workers, and stops when ctx ends.
// Package tracetest checks all of this.
type Estimator interface {
	Estimate(ctx context.Context, o *Observed, opt Options) (Estimates, error)
}

// Estimates answer for any pair in the frame. They may do their work only when
// asked, and are safe for concurrent use.
type Estimates interface {
	Pair(ctx context.Context, p Pair) (Series, error)
}

// A Series estimates the number of real messages that a pair sent in each epoch.
type Series struct {
	Mean []float64 // raw, so some estimators go below 0; package metrics clips it

	// The rest is nil, or 0, from an estimator that gives no uncertainty.
	Low, High []float64 // a 95% interval
	PSilent   []float64 // the probability of no message
	PAbove    []float64 // the probability of at least Options.Threshold messages
	PContact  float64   // the probability of at least one message in the whole window
}

// A Shortlist is an optional extension of [Estimates], which saves asking about
// every pair. Receivers returns, in order, a sender's likely receivers; every
// pair that is left out ranks below every pair that is listed.
type Shortlist interface {
	Receivers(from Sender) []Receiver
}

// An Attribution is an optional extension of [Estimates]. Sender names the most
// likely sender of a packet that left for a receiver in a batch.
type Attribution interface {
	Sender(batch int, to Receiver) (from Sender, ok bool)
}

// A Trainer is an optional extension of [Estimator], for one that can learn from
// traffic outside the window that it will be scored on. Train returns the trained
// estimator, or an error that wraps [ErrTooLittleData].
type Trainer interface {
	Train(ctx context.Context, other []*Truth) (Estimator, error)
}

// A Ceiling checks an estimator's search by starting it from what really happened.
// If it then stays far from where the search ended, a better search may find more.
// It sees the truth, so it is no [Estimator], and never gives an observer's score.
// Where o is a prefix of a longer watch, some of the truth's paths end after its last batch.
type Ceiling interface {
	FromTruth(ctx context.Context, o *Observed, truth *Truth, opt Options) (Estimates, error)
}

// ErrTooLittleData means that a result cannot be computed from so few messages.
var ErrTooLittleData = errors.New("too little data")

// Options are the settings that every estimator takes.
type Options struct {
	Seed      uint64
	Threshold int                   // the number of messages for Series.PAbove; 0 means 5
	Workers   int                   // 0 means all cores
	Progress  func(done, total int) // if not nil, called as work gets done, one call at a time

	// Knowledge is what the observer knows in advance, or nil. An estimator may ignore it.
	Knowledge *Knowledge
}

// Knowledge is what an observer knows of the pairs before it watches the mix.
type Knowledge struct {
	// Known pairs exchange at least one message in the window.
	Known []Pair

	// Candidates are likelier than other pairs, as those of an address book are.
	// Some may be false, and some real pairs may be missing. The observer is not
	// told how many.
	Candidates []Pair
}

// Knowledge looks up known pairs and candidates by name, and puts them in order. It
// leaves out, and counts, those that name a user who is not in the frame.
func (f Frame) Knowledge(known, candidates []NamedPair) (k *Knowledge, unknown int) {
	find := func(named []NamedPair) (pairs []Pair) {
		for _, n := range named {
			if p, err := f.Pair(n.Sender, n.Receiver); err == nil {
				pairs = append(pairs, p)
			} else {
				unknown++
			}
		}
		slices.SortFunc(pairs, Pair.Compare)
		return slices.Compact(pairs)
	}
	k = &Knowledge{Known: find(known), Candidates: find(candidates)}
	return k, unknown
}

// Check returns an error if a pair names a user outside the frame. A nil
// Knowledge is valid.
func (k *Knowledge) Check(f Frame) error {
	if k == nil {
		return nil
	}
	for _, p := range slices.Concat(k.Known, k.Candidates) {
		if err := f.CheckPair(p); err != nil {
			return fmt.Errorf("the observer's knowledge: %w", err)
		}
	}
	return nil
}

// Normal returns the options with their defaults filled in, or an error that
// names an invalid value.
func (o Options) Normal() (Options, error) {
	if o.Threshold < 0 {
		return o, fmt.Errorf("the threshold %d is negative", o.Threshold)
	}
	if o.Threshold == 0 {
		o.Threshold = 5
	}
	o.Workers = parallel.Workers(o.Workers)
	return o, nil
}

// Collect returns the series of many pairs, computed in parallel.
func Collect(ctx context.Context, e Estimates, pairs []Pair, opt Options) ([]Series, error) {
	if e == nil {
		return nil, errors.New("no estimates were given")
	}
	return parallel.Map(ctx, len(pairs), opt.Workers, opt.Progress, func(ctx context.Context, i int) (Series, error) {
		return e.Pair(ctx, pairs[i])
	})
}
