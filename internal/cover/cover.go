package cover

import (
	"context"
	"runtime"
	"sync"
	"weak"

	"github.com/mixaudit/mixaudit/trace"
)

// Features are the kinds of cover traffic that this package models.
const Features = trace.DroppedDummies | trace.DeliveredDummies | trace.LoopDummies | trace.Padding | trace.PoissonSlots

// A model is all that is inferred of an observation's cover. It is immutable.
type model struct {
	inStart, outStart []int32 // where each batch starts among the entries of a side
	epochMeans        [][]epochMean
	marks             [][]mark
	outputModel
}

func newModel(ctx context.Context, o *trace.Observed, workers int) (*model, error) {
	r := newObservation(o)
	senders := newSenderReader(r)
	if err := senders.read(ctx, workers); err != nil {
		return nil, err
	}
	output, err := newOutputModel(ctx, r, &senders.senderModel, workers)
	if err != nil {
		return nil, err
	}
	return &model{r.in.start, r.out.start, senders.epochMeans, senders.marks, output}, nil
}

// models holds a *cached for each observation that is still in use. No model refers
// to its observation, so both are collected together.
var models sync.Map

type cached struct {
	sync.Mutex
	model *model
}

// modelOf returns an observation's model, which is empty if there is no cover.
func modelOf(ctx context.Context, o *trace.Observed, workers int) (*model, error) {
	if err := o.Check(Features | trace.AnyDelay); err != nil {
		return nil, err
	}
	if o.Public().Features()&Features == 0 {
		return &model{}, ctx.Err()
	}
	key := weak.Make(o)
	stored, known := models.LoadOrStore(key, new(cached))
	if !known {
		runtime.AddCleanup(o, func(key weak.Pointer[trace.Observed]) { models.Delete(key) }, key)
	}
	c := stored.(*cached)
	c.Lock()
	defer c.Unlock()
	if c.model != nil {
		return c.model, ctx.Err()
	}
	var err error
	c.model, err = newModel(ctx, o, workers)
	return c.model, err
}

// A Split divides each count into real messages and dummies. It is immutable.
type Split struct {
	o *trace.Observed
	*model
}

// Infer splits the counts of any mix. It costs nothing if there is no cover, or if
// the observation has been split before.
func Infer(ctx context.Context, o *trace.Observed, workers int) (*Split, error) {
	m, err := modelOf(ctx, o, workers)
	if err != nil {
		return nil, err
	}
	return &Split{o, m}, nil
}

// Real returns the expected number of real messages for each entry of a batch's
// In, from 0 to the entry's count. It overwrites dst, which may be nil.
func (s *Split) Real(dst []float64, batch int) []float64 {
	dst = dst[:0]
	for i, c := range s.o.Batch(batch).In {
		n := float64(c.N)
		if s.inStart != nil {
			n = min(n, float64(s.matchedIn[int(s.inStart[batch])+i]))
		}
		dst = append(dst, n)
	}
	return dst
}

// Dummies returns the expected number of delivered and loop dummies for each
// entry of a batch's Out, from 0 to the entry's count. It overwrites dst, which
// may be nil.
func (s *Split) Dummies(dst []float64, batch int) []float64 {
	dst = dst[:0]
	for i, c := range s.o.Batch(batch).Out {
		var n float64
		if s.matchedOut != nil {
			n = max(float64(c.N)-float64(s.matchedOut[int(s.outStart[batch])+i]), 0)
		}
		dst = append(dst, n)
	}
	return dst
}
