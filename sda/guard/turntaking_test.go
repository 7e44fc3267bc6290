package guard

import (
	"cmp"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// Each of 100 users writes eight times in two weeks, and a receipt comes back at once.
func TestTurnTakingReadsReceipts(t *testing.T) {
	traffic := ring(100, 8)
	traffic.Epoch, traffic.Epochs = trace.Week, 2
	for i, m := range traffic.Messages {
		traffic.Messages[i].Time = m.Time * 300
		receipt := trace.Message{Pair: trace.Pair{From: trace.Sender(m.To), To: trace.Receiver(m.From)}, Time: m.Time*300 + 200*time.Millisecond}
		traffic.Messages = append(traffic.Messages, receipt)
	}
	slices.SortFunc(traffic.Messages, func(a, b trace.Message) int { return cmp.Compare(a.Time, b.Time) })
	for _, inDay := range []float64{0, 50, 200} { // the last are drawn as counts
		config := mix.Config{TimeEntries: true, Cover: trace.Cover{Deliver: inDay / trace.Day.Seconds(), AlwaysOnline: inDay > 0}}
		if got := exposure(TurnTaking{}, traffic, config); got < 0.9 {
			t.Errorf("with %v dummies a day it exposes %v", inDay, got)
		}
	}
}

func TestScanAgainstEveryRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gaps := rapid.SliceOfN(rapid.Float64Range(0.01, 2), 0, 40).Draw(t, "gaps")
		times, rate := floats.CumSum(gaps, gaps), rapid.Float64Range(0.1, 2).Draw(t, "rate")
		want := slices.Repeat([]float64{math.Inf(-1)}, len(times))
		for i := range times {
			for first := range i + 1 {
				for last := i; last < len(times) && last-first <= longestRun; last++ {
					if seen, expected := float64(last-first), rate*(times[last]-times[first]); seen > leastExcess*expected {
						want[i] = max(want[i], seen*math.Log(seen/expected)-seen+expected)
					}
				}
			}
		}
		if got := scan(times, rate); !floats.EqualApprox(got, want, 1e-12) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
