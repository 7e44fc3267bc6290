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

// chat has 300 pairs of 300 users hold four conversations each in two weeks. Those have
// four messages on average, which go back and forth about two minutes apart.
func chat() trace.Traffic {
	const users, pairs, conversations = 300, 300, 4
	t, rng := trace.Traffic{Frame: trace.Frame{Epoch: trace.Week, Epochs: 2}}, seed.Rand(1, "chat")
	for user := range users {
		t.Senders = append(t.Senders, fmt.Sprintf("u%03d", user))
	}
	t.Receivers = t.Senders
	for range pairs {
		ends := rng.Perm(users)[:2]
		for range conversations {
			at := time.Duration(rng.Int64N(int64(t.Span() - trace.Day)))
			for turn := 0; turn == 0 || rng.Float64() < 0.75; turn++ {
				at += time.Duration(rng.ExpFloat64() * float64(2*time.Minute))
				t.Messages = append(t.Messages, trace.Message{Pair: trace.Pair{From: trace.Sender(ends[turn%2]), To: trace.Receiver(ends[1-turn%2])}, Time: at})
			}
		}
	}
	slices.SortFunc(t.Messages, func(a, b trace.Message) int { return cmp.Compare(a.Time, b.Time) })
	return t
}

// The entry times alone give these pairs away, so no delay may pass for a defence.
func TestChatIsExposedBehindAnyDelay(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	ctx, traffic, pool := t.Context(), chat(), mix.Pool{Trigger: mix.Timed{Period: trace.Day}, Stay: 0.7}
	for name, c := range map[string]struct {
		mix.Config
		least float64
	}{
		"a pool":            {mix.Config{Mix: pool}, 0.8},
		"delivered dummies": {mix.Config{Cover: trace.Cover{Deliver: 0.005}}, 0.8},
		"a pool, and ten dummies a message from users who are always online": {mix.Config{Mix: pool, Cover: trace.Cover{Drop: 1.3e-4, AlwaysOnline: true}}, 0.45},
	} {
		c.TimeEntries = true
		run := testenv.Must(mix.Replay(ctx, traffic, c.Config))
		for _, observer := range []string{"turn-taking", "joint"} {
			estimates := testenv.Must(named(t, observer)[0].Estimate(ctx, run.Observed, trace.Options{}))
			got := testenv.Must(metrics.Rank(ctx, estimates, run.Observed, run.Truth, 0, trace.Options{})).Exposure().Share
			if t.Logf("%s, %s: %.2f", name, observer, got); got < c.least {
				t.Errorf("behind %s, %s exposes only %v", name, observer, got)
			}
		}
	}
}
