package guard

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// The oracle weighs every subset of the matches.
func TestAlignmentAgainstEveryFlow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		model := &flowModel{packets: 20, rate: 0.01, slots: rapid.Bool().Draw(t, "slots")}
		for k := range 5 {
			model.entries = append(model.entries, entry{at: 100*float64(k) + rapid.Float64Range(0, 99).Draw(t, "at"), n: float64(1 + k%2)})
		}
		matches := make([]match, rapid.IntRange(0, 8).Draw(t, "matches"))
		for i := range matches {
			matches[i] = match{rapid.IntRange(0, 4).Draw(t, "entry"), rapid.Int32Range(0, 4).Draw(t, "exit"), rapid.Float64Range(1, 50).Draw(t, "ratio")}
		}
		slices.SortFunc(matches, func(a, b match) int { return cmp.Compare(a.entry, b.entry) })
		var want float64
		for subset := range 1 << len(matches) {
			weight, last := 1.0, match{entry: -1}
			for i, m := range matches {
				switch {
				case subset>>i&1 == 0:
					continue
				case last.entry < 0:
					weight *= m.weight * model.begins(m.entry)
				case last.entry < m.entry && last.exit < m.exit:
					weight *= m.weight * model.follows(last.entry, m.entry)
				default:
					weight = 0
				}
				last = m
			}
			want += weight
		}
		var a alignment
		for _, m := range matches {
			a.add(m, model)
		}
		if math.Abs(a.evidence()-math.Log(want)) > 1e-9 {
			t.Fatalf("got %v, want %v", a.evidence(), math.Log(want))
		}
	})
}

// Each of 100 users edits one page ten times in a sitting, among 400 dummies.
func TestFlowCorrelationSeesSittingsThatCountingMisses(t *testing.T) {
	traffic, rng := trace.Traffic{Frame: trace.Frame{Epoch: trace.Week, Epochs: 2}}, seed.Rand(1, "edits")
	for user := range 100 {
		traffic.Senders, traffic.Receivers = append(traffic.Senders, fmt.Sprintf("u%02d", user)), append(traffic.Receivers, fmt.Sprintf("p%02d", user))
		at := time.Duration(rng.Int64N(int64(traffic.Span() - trace.Day)))
		for range 10 {
			at += time.Duration(rng.ExpFloat64() * float64(4*time.Minute))
			traffic.Messages = append(traffic.Messages, trace.Message{Pair: trace.Pair{From: trace.Sender(user), To: trace.Receiver(user)}, Time: at})
		}
	}
	slices.SortFunc(traffic.Messages, func(a, b trace.Message) int { return cmp.Compare(a.Time, b.Time) })
	rate := 30 / trace.Day.Seconds()
	for _, c := range []trace.Cover{{Deliver: rate, AlwaysOnline: true}, {Send: rate, Fill: trace.FillDeliver, AlwaysOnline: true}} {
		config := mix.Config{Mix: mix.Continuous{Delay: time.Minute, Hops: 3}, Cover: c}
		got, counted := exposure(FlowCorrelation{}, traffic, config), exposure(Counting{}, traffic, config)
		if t.Log(got, counted); got < 0.8 || counted > got/2 {
			t.Errorf("%+v: flow correlation exposes %v, and counting %v", c, got, counted)
		}
	}
}
