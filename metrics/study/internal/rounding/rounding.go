// Package rounding finds a log whose times are so coarse that they, and not the mix, gather its crowds.
package rounding

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/clock"
	"github.com/mixaudit/mixaudit/internal/duration"
	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// Tick returns the step to which a log's times are rounded. It is 0 unless
// that matters: over a tenth of the messages must seem to be written at the very
// instant of another sender's. It goes by those, so the rest may have any times.
func Tick(messages []trace.Message) time.Duration {
	var crowded []time.Duration
	for first, end := 0, 0; first < len(messages); first = end {
		alone := true
		for ; end < len(messages) && messages[end].Time == messages[first].Time; end++ {
			alone = alone && messages[end].From == messages[first].From
		}
		if !alone {
			crowded = append(crowded, slices.Repeat([]time.Duration{messages[first].Time}, end-first)...)
		}
	}
	if 10*len(crowded) <= len(messages) {
		return 0
	}
	tick := clock.Tick(len(crowded), func(i int) time.Duration { return crowded[i] })
	if tick == 0 {
		return 0
	}
	return duration.GCD(trace.Week, tick)
}

// Check returns the doubt about a mix that is quicker than the log's clock. The
// rounding then gathers the crowds that the mix is given credit for. It times the mix
// on messages that are spread over their ticks, as they were before the rounding.
func Check(ctx context.Context, tick time.Duration, t trace.Traffic, m mix.Mix) (string, error) {
	if tick == 0 {
		return "", nil
	}
	rng := seed.Rand(0, "spread")
	t.Messages = slices.Clone(t.Messages)
	for i, message := range t.Messages {
		t.Messages[i].Time = (message.Time + time.Duration(rng.Int64N(int64(tick)))) % t.Span()
	}
	t.Sizes = nil
	slices.SortFunc(t.Messages, func(a, b trace.Message) int { return cmp.Compare(a.Time, b.Time) })
	run, err := mix.Replay(ctx, t, mix.Config{Mix: m})
	if err != nil {
		return "", err
	}
	o := run.Observed
	wait := o.Frame().Span() / time.Duration(max(o.Len()-1, 1))
	if o.Delay().Continuous() {
		_, variance := o.Delay().Lag().Moments()
		wait = min(o.Delay().Mean(), time.Duration(2*math.Sqrt(variance)*float64(time.Second))) // a constant delay mixes nothing
	}
	if tick <= wait {
		return "", nil
	}
	return Doubt(tick), nil
}

// Doubt is that about a mix which is quicker than the tick.
func Doubt(tick time.Duration) string {
	return fmt.Sprintf("the log's times are rounded to %s, which hides more than so quick a mix would", words.Span(tick))
}
