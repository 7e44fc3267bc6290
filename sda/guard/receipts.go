package guard

import (
	"context"

	"github.com/mixaudit/mixaudit/internal/turns"
	"github.com/mixaudit/mixaudit/trace"
)

// Receipts is the observer that suits delivery receipts and other automatic replies. It names two users whose packets
// enter the mix at a steady lag from each other, more often than by chance. No delay hides that, and only heavy cover or slots do.
//
// Like [TurnTaking], it names only senders who have a namesake, and its scores only rank pairs.
type Receipts struct{}

// Estimate implements [trace.Estimator].
func (Receipts) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	g, err := newGrid(o, opt, countingStep)
	if err != nil {
		return nil, err
	}
	if len(activeSenders(o)) == 1 { // whom nobody answers
		return Counting{}.Estimate(ctx, o, opt)
	}
	scores, err := findNamesakes(o).scoreExchanges(ctx, turns.FindReceipts, exactEntries(o))
	if err != nil {
		return nil, err
	}
	return g.rank(scores), nil
}

// exactEntries returns the times of the packets that may be messages and waited for no slot.
func exactEntries(o *trace.Observed) (sends []turns.Send) {
	c, unmarked := o.Public().Cover, float32(1)
	if !c.AlwaysOnline { // a session's first packet is worth all its others
		unmarked /= float32(1 + c.Rate()*c.Idle.Seconds())
	}
	for a := range arrivals(o) {
		send := turns.Send{At: a.First.Seconds(), User: int32(a.User), Real: 1}
		switch {
		case !a.timed:
		case a.marked > 0:
			sends = append(sends, send)
		case a.First == a.Last && c.Send == 0 && c.Pad == 0:
			send.Real, send.Dummies = unmarked, unmarked*float32(c.Rate())
			sends = append(sends, send)
		}
	}
	return sends
}
