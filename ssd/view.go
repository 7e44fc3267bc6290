package ssd

import (
	"cmp"
	"context"
	"slices"

	"github.com/mixaudit/mixaudit/internal/cover"
	"github.com/mixaudit/mixaudit/ssd/likelihood"
	"github.com/mixaudit/mixaudit/trace"
)

// A view is one pair's batches in one epoch. Unlike [trace.Observed.View], it
// lists the batches that hold what Alice sent in the epoch, whenever they left.
// The epoch's other batches matter only through their totals, and are merged
// into a last entry. So its cost does not grow with the number of batches.
type view struct {
	batches []trace.Volumes
	dummies []likelihood.Dummies // nil without cover traffic
}

// views holds what the views of all pairs share.
type views struct {
	o       *trace.Observed
	packets []int // that entered, by the epoch of their batch

	// Expected dummies that entered; all nil without cover traffic.
	byBatch, byEpoch []float64
	bySender         [][]float32 // for each entry of Observed.Sent

	delivered, looped float64 // the share of anyone's dummies, and of his own, that reach a receiver
}

func newViews(ctx context.Context, o *trace.Observed, workers int) (*views, error) {
	frame, c := o.Frame(), o.Public().Cover.Additive()
	v := &views{o: o, packets: make([]int, frame.Epochs)}
	for batch := range o.Len() {
		in, _ := o.Totals(batch)
		v.packets[o.Epoch(batch)] += in
	}
	rate := c.Rate()
	if rate == 0 {
		return v, ctx.Err()
	}
	split, err := cover.Infer(ctx, o, workers)
	if err != nil {
		return nil, err
	}
	v.delivered, v.looped = c.Deliver/rate/float64(max(len(frame.Receivers), 1)), c.Loop/rate
	v.byBatch, v.byEpoch, v.bySender = make([]float64, o.Len()), make([]float64, frame.Epochs), make([][]float32, len(frame.Senders))
	var messages []float64
	for batch := range o.Len() {
		messages = split.Real(messages, batch)
		for i, in := range o.Batch(batch).In {
			dummies := float64(in.N) - messages[i]
			v.bySender[in.User] = append(v.bySender[in.User], float32(dummies))
			v.byBatch[batch] += dummies
		}
		v.byEpoch[o.Epoch(batch)] += v.byBatch[batch]
	}
	return v, ctx.Err()
}

// apart reports whether a pair never shared a batch.
func (v *views) apart(p trace.Pair) bool {
	received := v.o.Received(p.To)
	return !slices.ContainsFunc(v.o.Sent(p.From), func(a trace.Activity) bool { return countIn(received, a.Batch) > 0 })
}

func countIn(activity []trace.Activity, batch int32) int {
	i, ok := slices.BinarySearchFunc(activity, batch, func(a trace.Activity, b int32) int { return cmp.Compare(a.Batch, b) })
	if !ok {
		return 0
	}
	return int(activity[i].N)
}

// of returns a pair's view of each epoch.
func (v *views) of(p trace.Pair) []view {
	o := v.o
	all, rest := make([]view, len(v.packets)), make([]trace.Volumes, len(v.packets))
	for epoch, n := range v.packets {
		rest[epoch].O = n
	}
	sent, received := o.Sent(p.From), o.Received(p.To)
	for _, a := range received {
		rest[o.Epoch(int(a.Batch))].B += int(a.N)
	}
	// One allocation holds the entries, unless Alice's packets wait past their epoch.
	space, later := make([]trace.Volumes, len(sent)+len(all)), sent
	for epoch := range all {
		n := 0
		for n < len(later) && o.Epoch(int(later[n].Batch)) == epoch {
			n++
		}
		all[epoch].batches, space, later = space[:0:n+1], space[n+1:], later[n:]
	}
	for _, a := range sent {
		batch, toBob := int(a.Batch), countIn(received, a.Batch)
		in, _ := o.Totals(batch)
		// What Alice sent in another epoch counts as other people's here.
		for epoch, packets := range o.Entered(batch, p.From) {
			all[epoch].batches = append(all[epoch].batches, trace.Volumes{A: packets, B: toBob, O: in - packets})
			if epoch == o.Epoch(batch) {
				rest[epoch].B -= toBob
				rest[epoch].O -= in
			}
		}
	}
	for epoch := range all {
		all[epoch].batches = append(all[epoch].batches, rest[epoch])
	}
	if v.byBatch != nil {
		v.addDummies(all, p)
	}
	return all
}
