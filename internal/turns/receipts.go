package turns

import (
	"context"
	"math"
)

// FindReceipts is like [Find], for replies that a program sends at once, such as delivery receipts. One such turn
// can give a pair away. Of several windows it takes the one in which the exchanges have the most evidence.
// It finds none if that is no more than their prior gives them.
func FindReceipts(ctx context.Context, sends []Send, messages []float64) ([]Exchange, error) {
	t := newTimeline(sends, len(messages))
	var best []Exchange
	var most float64
	for _, own := range t.byUser {
		most += exchangesPerUser / 2.0 * float64(min(len(own), 1))
	}
	tick, crowded := t.tick(), windowOf(t.sends, t.passed/2) // a longer window would take too long
	for _, window := range receiptLags {
		t.window, t.receiptWidth = window, window+tick
		exchanges, err := t.screen(ctx, messages, 1)
		if err != nil {
			return nil, err
		}
		var evidence float64
		for _, e := range exchanges {
			evidence += math.Log1p(e.Odds)
		}
		if evidence > most {
			best, most = exchanges, evidence
		}
		if 2*window > crowded {
			break
		}
	}
	return t.settle(best), ctx.Err()
}

// tick returns the shortest gap between sends. Those of one instant may have been so far apart.
func (t *timeline) tick() float64 {
	tick := float64(longestReply)
	for k := 1; k < len(t.sends); k++ {
		if gap := t.sends[k].At - t.sends[k-1].At; gap > 0 {
			tick = min(tick, gap)
		}
	}
	return tick
}
