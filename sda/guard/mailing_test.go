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

// Two of 60 users write to all but three, once. Those are two thirds of the pairs.
func TestMailingNamesAnAnnouncersReceivers(t *testing.T) {
	traffic := ring(60, 100)
	for from := range trace.Sender(2) {
		for to := trace.Receiver(3); to < 60; to++ {
			traffic.Messages = append(traffic.Messages, trace.Message{Pair: trace.Pair{From: from, To: to}, Time: time.Duration(from+1) * 10 * time.Minute})
		}
	}
	slices.SortStableFunc(traffic.Messages, func(a, b trace.Message) int { return cmp.Compare(a.Time, b.Time) })
	for _, m := range []mix.Mix{mix.Pool{Trigger: mix.Timed{Period: 5 * time.Minute}, Stay: 0.5}, mix.Continuous{Delay: 3 * time.Minute, Hops: 3}} {
		for _, c := range []trace.Cover{{}, {Deliver: 0.3, AlwaysOnline: true}} {
			if got := exposure(Mailing{}, traffic, mix.Config{Mix: m, Cover: c, TimeEntries: true}); got < 0.65 {
				t.Errorf("%s, %+v: it exposes %v", mix.Name(m), c, got)
			}
		}
	}
}

func TestInclusionAddsUpToTheBurst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got := rapid.SliceOfN(rapid.Float64Range(0, 1000), 2, 50).Draw(t, "got")
		slices.Sort(got)
		n := float64(rapid.IntRange(1, len(got)-1).Draw(t, "n"))
		if chances := inclusion(got, n); math.Abs(floats.Sum(chances)-n) > 1e-3 || !slices.IsSorted(chances) || floats.Max(chances) > 1 {
			t.Fatalf("the chances are %v", chances)
		}
	})
}
