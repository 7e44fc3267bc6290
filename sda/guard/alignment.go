package guard

import (
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/trace"
)

const (
	// A flow goes on with this probability, after a pause whose log is about uniform between these seconds.
	flowGoesOn, shortestFlowPause, longestFlowPause = 0.7, 10, 7200

	queued     = 0.4   // the probability that a flow has its sender's next slot too
	mostBefore = 12    // of a pair's matches, that a new one may follow
	mostWeight = 1e100 // a greater likelihood ratio might overflow
)

// An entry is some packets that a sender sent at one instant.
type entry struct {
	round int64
	at    float64 // in seconds
	n     float64
}

// A match is that one of a sender's entries became one of an output's cells.
type match struct {
	entry  int
	exit   int32
	weight float64 // a likelihood ratio, against chance
}

// A flowModel is the prior of the entries that a flow of one sender takes.
type flowModel struct {
	entries []entry
	packets float64
	rate    float64 // of the sender's packets, while online
	slots   bool
}

func newFlowModel(o *trace.Observed, from trace.Sender, entries []entry) *flowModel {
	c, packets := o.Public().Cover, packetsSent(o, from)
	return &flowModel{entries, packets, max(c.Rate(), packets/o.Frame().Span().Seconds()), c.Send+c.Pad > 0}
}

// begins returns the weight of a flow's first entry.
func (f *flowModel) begins(k int) float64 { return f.entries[k].n / f.packets }

// follows returns the weight of a flow's next entry: the density of its pause, over that of a dummy then.
func (f *flowModel) follows(before, next int) (weight float64) {
	if pause := f.entries[next].at - f.entries[before].at; pause < longestFlowPause {
		weight = flowGoesOn / math.Log(longestFlowPause/shortestFlowPause) / ((pause + shortestFlowPause) * f.rate)
	}
	if f.slots && next == before+1 {
		weight += queued
	}
	return weight
}

// An alignment is the forward algorithm over a pair's matches. It sums over the flows
// that take entries and exits in order, in stretches that no flow can join.
type alignment struct {
	recent []match // each with the weight of all flows that end in it
	sum    float64 // of the present stretch's flows
	closed float64 // the evidence of the earlier stretches
}

// add takes the matches in order of their entries.
func (a *alignment) add(next match, model *flowModel) {
	if n := len(a.recent); n > 0 && a.recent[n-1].entry < next.entry && model.follows(a.recent[n-1].entry, next.entry) == 0 {
		*a = alignment{recent: a.recent[:0], closed: a.evidence()}
	}
	ways := model.begins(next.entry)
	for _, m := range a.recent {
		if m.entry < next.entry && m.exit < next.exit {
			ways += m.weight * model.follows(m.entry, next.entry)
		}
	}
	if len(a.recent) == mostBefore {
		a.recent = slices.Delete(a.recent, 0, 1)
	}
	next.weight = min(next.weight*ways, mostWeight)
	a.recent, a.sum = append(a.recent, next), a.sum+next.weight
}

// evidence returns the log likelihood ratio of at most one flow in each stretch.
func (a *alignment) evidence() float64 { return a.closed + math.Log1p(a.sum) }
