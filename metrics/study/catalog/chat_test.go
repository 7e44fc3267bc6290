package catalog_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// chat has as many pairs as users hold four conversations each in two weeks. Those
// have so many messages on average, which go back and forth about a pause apart.
func chat(users int, messages float64, pause time.Duration) trace.Traffic {
	const conversations = 4
	t, rng := trace.Traffic{Frame: trace.Frame{Epoch: trace.Week, Epochs: 2}}, seed.Rand(1, "chat")
	for user := range users {
		t.Senders = append(t.Senders, fmt.Sprintf("u%03d", user))
	}
	t.Receivers = t.Senders
	for range users {
		ends := rng.Perm(users)[:2]
		for range conversations {
			at := time.Duration(rng.Int64N(int64(t.Span() - trace.Day)))
			for turn := 0; turn == 0 || rng.Float64() < 1-1/messages; turn++ {
				at += time.Duration(rng.ExpFloat64() * float64(pause))
				t.Messages = append(t.Messages, trace.Message{Pair: trace.Pair{From: trace.Sender(ends[turn%2]), To: trace.Receiver(ends[1-turn%2])}, Time: at})
			}
		}
	}
	slices.SortFunc(t.Messages, func(a, b trace.Message) int { return cmp.Compare(a.Time, b.Time) })
	return t
}

// The times alone give these pairs away, so neither a delay nor such cover may pass for a defence.
func TestChatIsExposedByItsTimes(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	ctx, pool := t.Context(), mix.Pool{Trigger: mix.Timed{Period: trace.Day}, Stay: 0.7}
	texts, quick := chat(300, 4, 2*time.Minute), chat(60, 16, 15*time.Second)
	for name, c := range map[string]struct {
		trace.Traffic
		mix.Config
		least [2]float64 // for the guard, and for joint
	}{
		"a pool":                           {texts, mix.Config{Mix: pool}, [2]float64{0.8, 0.8}},
		"delivered dummies":                {texts, mix.Config{Cover: trace.Cover{Deliver: 0.005}}, [2]float64{0.8, 0.8}},
		"a pool and ten dummies a message": {texts, mix.Config{Mix: pool, Cover: trace.Cover{Drop: 1.3e-4, AlwaysOnline: true}}, [2]float64{0.45, 0.45}},
		"dummies that are drawn as counts": {quick, mix.Config{Cover: trace.Cover{Deliver: 0.003, AlwaysOnline: true}}, [2]float64{0.6, 0.6}},
		"padding before a quick mix":       {quick, mix.Config{Mix: mix.Timed{Period: 5 * time.Minute}, Cover: trace.Cover{Pad: 0.01, AlwaysOnline: true}}, [2]float64{0.9, 0.25}},
	} {
		c.TimeEntries = true
		run := testenv.Must(mix.Replay(ctx, c.Traffic, c.Config))
		for k, observer := range []string{"turn-taking", "joint"} {
			estimates := testenv.Must(named(t, observer)[0].Estimate(ctx, run.Observed, trace.Options{}))
			got := testenv.Must(metrics.Rank(ctx, estimates, run.Observed, run.Truth, 0, trace.Options{})).Exposure().Share
			if t.Logf("%s, %s: %.2f", name, observer, got); got < c.least[k] {
				t.Errorf("behind %s, %s exposes only %v", name, observer, got)
			}
		}
	}
}
