package mix

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/trace"
)

// A run is a part of a session in which messages come so thickly that they stand out among Poisson
// dummies, as those of a chat do. Counts would hide that, so a run's dummies are always drawn singly.
// The observer is spared the runs that dummies make by chance elsewhere, which can only help it.
const (
	widestGap     = 2 // in a run, in mean gaps between dummies
	leastEvidence = 7 // of a run, in nats
)

// gapEvidence is the Kullback-Leibler divergence of two Poisson counts: that of a gap's expected
// dummies and one message, from that of the dummies alone.
func gapEvidence(dummies float64) float64 { return (1+dummies)*math.Log1p(1/dummies) - 1 }

// splitAtRuns yields a session in parts, and whether each is a run. See [generator.findReceipts].
func (g *generator) splitAtRuns(on session, receipts []bool) iter.Seq2[session, bool] {
	return func(yield func(session, bool) bool) {
		for first := 0; first < len(on.messages) && g.cover.Send == 0 && g.cover.Pad == 0; { // slots even out the gaps
			end, evidence := g.runFrom(on.messages, first)
			if evidence < leastEvidence && !slices.ContainsFunc(on.messages[first:end], func(m int32) bool { return receipts[m] }) {
				first = end
				continue
			}
			before, rest := on.cut(g.sent[on.messages[first]], first)
			run, after := rest.cut(g.sent[on.messages[end-1]]+1, end-first)
			if !yield(before, false) || !yield(run, true) {
				return
			}
			on, first = after, 0
		}
		yield(on, false)
	}
}

// runFrom returns the end of the messages that follow one closely, and their evidence.
func (g *generator) runFrom(messages []int32, first int) (end int, evidence float64) {
	for end = first + 1; end < len(messages); end++ {
		dummies := g.cover.Rate() * (g.sent[messages[end]] - g.sent[messages[end-1]]).Seconds()
		if dummies > widestGap {
			break
		}
		if dummies > 0 { // a burst shows in any case
			evidence += gapEvidence(dummies)
		}
	}
	return end, evidence
}

// cut divides a session at a time, before which it sends so many messages.
func (on session) cut(at time.Duration, messages int) (before, after session) {
	before, after = on, on
	before.end, before.messages = at, on.messages[:messages]
	after.start, after.messages = at, on.messages[messages:]
	return before, after
}

// inRun reports whether an arrival begins in one of some runs, which are in order of sender and time.
func inRun(runs []session, a trace.Arrival) bool {
	k, _ := slices.BinarySearchFunc(runs, a, func(run session, a trace.Arrival) int {
		return cmp.Or(cmp.Compare(run.from, a.User), cmp.Compare(run.end-1, a.First))
	})
	return k < len(runs) && runs[k].from == a.User && runs[k].start <= a.First
}
