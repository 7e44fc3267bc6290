package mixnet

import (
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/delay"
)

func TestRadixSortAgreesWithComparing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var events []event
		for i, at := range rapid.SliceOfN(rapid.Int64Range(0, int64(never)), 0, 300).Draw(t, "times") {
			events = append(events, event{at: time.Duration(at), user: int32(i % 3)})
		}
		var want []key
		for i, e := range events {
			want = append(want, key{e.at, e.user, int32(i)})
		}
		if slices.SortFunc(want, key.compare); !slices.Equal(byTime(events), want) {
			t.Fatalf("got %v, want %v", byTime(events), want)
		}
	})
}

func TestALagAgreesWithItsIntegrals(t *testing.T) {
	for _, l := range []lag{
		{delay.ErlangLike(2, 4), 0}, {delay.ErlangLike(2, 2), 0}, {delay.ErlangLike(0.045, 6.75e-4), 0}, {delay.ErlangLike(300, 300), 0},
		{delay.ErlangLike(3, 3), 5}, {delay.ErlangLike(1.4, 1.4), 100},
	} {
		const steps = 20_000
		step := (l.longest() - l.shortest()) / steps
		var mass, squares float64
		for i := range steps {
			d := l.density(l.shortest() + (float64(i)+0.5)*step)
			mass, squares = mass+d*step, squares+d*d*step
		}
		// With a wait, the width may fall a little short, which favours the observer.
		if short := 1 - l.width()*squares; math.Abs(mass-1) > 1e-3 || short < -1e-3 || short > 1e-3+0.1*min(l.wait, 1) {
			t.Errorf("%v: a mass of %v, and a width of %v that should be %v", l, mass, l.width(), 1/squares)
		}
	}
}

func TestHawkesCountsPlantedReplies(t *testing.T) {
	const users, planted = 5, 100
	rng := seed.Rand(1, "hawkes")
	byUser, all := make([][]activity, users), make([]*user, users)
	for u := range all {
		all[u] = &user{self: trace.Receiver(u)}
		for i := range 300 {
			at := time.Duration(rng.Int64N(int64(4 * trace.Week)))
			if byUser[u] = append(byUser[u], activity{at: at}); u == 0 && i < planted {
				byUser[1] = append(byUser[1], activity{at: after(at, 60*rng.ExpFloat64())})
			}
		}
	}
	for i, got := range newTimeline(all, byUser).replies {
		want := map[int]float64{1: planted}[i]
		if math.Abs(got-want) > planted/5 {
			t.Errorf("user %d answers user %d %.0f times, want %.0f", i%users, i/users, got, want)
		}
	}
}

func TestTheCutAgreesWithTryingEveryThreshold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var rows []guess
		for _, x := range rapid.SliceOf(rapid.IntRange(0, 9)).Draw(t, "scores") {
			rows = append(rows, guess{scores: scores{float64(x)}, talks: rapid.IntRange(0, 9).Draw(t, "talks") <= x})
		}
		want := 0
		for _, least := range rows {
			above := map[bool]int{}
			for _, o := range rows {
				if o.scores[0] >= least.scores[0] {
					above[o.talks]++
				}
			}
			if float64(above[false]) <= falseGuesses*float64(above[true]) {
				want = max(want, above[true])
			}
		}
		if got := named(rows, 0); len(got) != want {
			t.Fatalf("%d named, want %d", len(got), want)
		}
	})
}

// An acknowledgement moves a message's entry, perhaps to after its session's start.
func TestTheMessageThatOpensASessionKeepsItsGateway(t *testing.T) {
	traffic := trace.Traffic{Frame: trace.Frame{Senders: []string{"a"}, Receivers: []string{"b"}, Epoch: trace.Week, Epochs: 1}}
	for i := range 50 {
		traffic.Messages = append(traffic.Messages, trace.Message{Time: time.Duration(i+1) * time.Hour})
	}
	nym := Nym()
	nym.Network.Mailbox.RoundTrip = true
	r, err := newRun(t.Context(), traffic, Config{System: nym, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	s := &shortcut{run: r}
	s.listTargets()
	writes, _ := s.activities()
	seen := newTimeline(r.clients, writes).activities
	if len(seen) != len(traffic.Messages) || slices.ContainsFunc(seen, func(a activity) bool { return a.gateway == none }) {
		t.Errorf("the writes are %v", seen)
	}
}

func TestCorrelationsAgreeWithBinningByHand(t *testing.T) {
	const users, bins = 3, 50
	rng := seed.Rand(1, "correlations")
	var activities []activity
	var counts [users + 1][bins + 4*trendBins]float64 // the last is everybody's
	for range 200 {
		a := activity{at: time.Duration(rng.IntN(bins))*time.Hour + time.Minute, user: rng.IntN(users)}
		activities = append(activities, a)
		counts[a.user][2*trendBins+a.at/time.Hour]++
		counts[users][2*trendBins+a.at/time.Hour]++
	}
	var series [users][]float64
	for u := range series {
		x := floats.AddScaledTo(make([]float64, len(counts[u])), counts[u][:], -floats.Sum(counts[u][:])/200, counts[users][:])
		for i := trendBins; i < len(x)-trendBins; i++ {
			series[u] = append(series[u], (x[i-1]+2*x[i]+x[i+1])/4-stat.Mean(x[i-trendBins:i+trendBins+1], nil))
		}
	}
	pairs := 0
	newBandPass(activities, bins*time.Hour, bins).correlate(activities, func(a, b int, got float64) {
		if pairs++; math.Abs(got-stat.Correlation(series[a], series[b], nil)) > 1e-9 {
			t.Errorf("users %d and %d: %v, want %v", a, b, got, stat.Correlation(series[a], series[b], nil))
		}
	})
	if pairs != users*users {
		t.Errorf("%d pairs", pairs)
	}
}
