package turns

import (
	"math/rand/v2"

	"github.com/mixaudit/mixaudit/trace"
)

// Survive reports whether a mix is so quick that turns still show in the times of its exits.
func Survive(o *trace.Observed) bool {
	if o.Delay().Continuous() {
		return o.Delay().Mean().Seconds() <= longestReply
	}
	return o.Frame().Span().Seconds() <= longestReply*float64(o.Len())
}

// ExitTime returns the time in seconds that stands for a packet that left with a batch. A flush's
// packets get random times since the flush before, as those of one instant would be no turn.
func ExitTime(o *trace.Observed, batch int, rng *rand.Rand) float64 {
	at := o.Batch(batch).Time
	if batch == 0 || o.Delay().Continuous() {
		return at.Seconds()
	}
	return at.Seconds() - rng.Float64()*(at-o.Batch(batch-1).Time).Seconds()
}
