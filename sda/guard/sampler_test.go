package guard

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// Users 0 and 1 each send a message at about the time that 2 and 3 each get one. The
// oracle sums the likelihood of both pairings over all times.
func TestSamplerAgainstEnumeration(t *testing.T) {
	const users, slots, precision = 4, 40, 0.5
	s := &sampler{rng: seed.Rand(1, "sampler"), precision: precision, slots: slots, stray: 1e-3, sent: make([]float64, users)}
	var likelihood [users][slots]float64 // of a user's step in each slot
	for u, at := range [users]int{16, 22, 18, 21} {
		m := message{u, users, at}
		if u >= 2 {
			m = message{users, u, at}
		}
		for slot := range slots {
			likelihood[u][slot] = math.Exp(-precision * math.Abs(float64(slot-at)) / 2)
		}
		s.residual, s.pairs = append(s.residual, make([]float64, slots)), append(s.pairs, make([]float64, users))
		s.messages = append(s.messages, m)
	}
	both := func(from, to int) (sum float64) {
		for slot := range slots {
			sum += likelihood[from][slot] * likelihood[to][slot]
		}
		return sum
	}
	want := 1 / (1 + both(0, 3)*both(1, 2)/(both(0, 2)*both(1, 3)))

	var straight, all float64
	for range 30_000 {
		s.sweep()
		drawn := slices.DeleteFunc(slices.Clone(s.messages), func(m message) bool { return m.from == m.to })
		if len(drawn) == 2 {
			straight, all = straight+s.pairs[0][2], all+1
		}
	}
	if all < 2000 || math.Abs(straight/all-want) > 0.02 {
		t.Errorf("%v of %v draws pair 0 with 2, want a share of %v", straight, all, want)
	}
}

// A user sends or gets a message every 15 seconds, and its time is vague to within about one.
func TestBalanceSeesThroughHeavyLoops(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes two seconds")
	}
	traffic := ring(8, 5)
	traffic.Epoch /= 24
	for i := range traffic.Messages {
		traffic.Messages[i].Time /= 24
	}
	config := mix.Config{Mix: mix.Continuous{Delay: 50 * time.Millisecond, Hops: 3}, Cover: trace.Cover{Loop: 40, AlwaysOnline: true}}
	if got := exposure(Balance{}, traffic, config); got < 0.85 {
		t.Errorf("an exposure of %v", got)
	}
}
