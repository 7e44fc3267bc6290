package guard

import (
	"context"
	"fmt"
	"log"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/sda/internal/totals"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/tracetest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestGuardsConform(t *testing.T) {
	for _, e := range []trace.Estimator{Balance{}, Counting{}, FlowCorrelation{}, Mailing{}, PartialCorrelation{}, Receipts{}, Reciprocity{}, TurnTaking{}} {
		if err := tracetest.TestEstimator(e); err != nil {
			t.Errorf("%T: %v", e, err)
		}
	}
}

// ring has each user write to the next, at random times in an hour.
func ring(users, each int) trace.Traffic {
	t := trace.Traffic{Frame: trace.Frame{Epoch: 15 * time.Minute, Epochs: 4}}
	rng := seed.Rand(1, "ring")
	for u := range users {
		t.Senders = append(t.Senders, fmt.Sprint("u", u))
		for range each {
			t.Messages = append(t.Messages, trace.Message{
				Pair: trace.Pair{From: trace.Sender(u), To: trace.Receiver((u + 1) % users)},
				Time: time.Duration(rng.Int64N(int64(t.Span()))),
			})
		}
	}
	t.Receivers = t.Senders
	slices.SortFunc(t.Messages, func(a, b trace.Message) int { return int(a.Time - b.Time) })
	return t
}

func exposure(e trace.Estimator, traffic trace.Traffic, c mix.Config) float64 {
	ctx := context.Background()
	run := testenv.Must(mix.Replay(ctx, traffic, c))
	estimates := testenv.Must(e.Estimate(ctx, run.Observed, trace.Options{}))
	return testenv.Must(metrics.Rank(ctx, estimates, run.Observed, run.Truth, 0, trace.Options{})).Exposure().Share
}

var mixes = []mix.Mix{
	mix.Timed{Period: time.Second},
	mix.Pool{Trigger: mix.Timed{Period: time.Second}, Stay: 0.5},
	mix.Continuous{Delay: 300 * time.Millisecond, Hops: 3},
}

// There are 700 loops for each message, and the other guard is blind to them.
func TestBalanceSeesThroughLoops(t *testing.T) {
	traffic := ring(10, 5)
	for _, m := range mixes {
		for _, c := range []trace.Cover{{Loop: 1, AlwaysOnline: true}, {Send: 1, Fill: trace.FillLoop, AlwaysOnline: true}} {
			config := mix.Config{Mix: m, Cover: c}
			if got, blind := exposure(Balance{}, traffic, config), exposure(Counting{}, traffic, config); got < 0.9 || blind > 0.2 {
				t.Errorf("%s, %+v: balance exposes %v, and counting %v", mix.Name(m), c, got, blind)
			}
		}
	}
}

// There are about four dummies for each message.
func TestCountingSeesThroughDeliveredDummies(t *testing.T) {
	traffic := ring(20, 60)
	for _, m := range mixes {
		for _, c := range []trace.Cover{{Deliver: 0.06, AlwaysOnline: true}, {Send: 0.08, Fill: trace.FillDeliver, AlwaysOnline: true}, {Deliver: 0.5, Idle: 10 * time.Second}} {
			if got := exposure(Counting{}, traffic, mix.Config{Mix: m, Cover: c}); got < 0.9 {
				t.Errorf("%s, %+v: counting exposes %v", mix.Name(m), c, got)
			}
		}
	}
}

func TestCountingFindsNothingInDummiesAlone(t *testing.T) {
	traffic := ring(20, 1)
	for _, m := range mixes {
		o := testenv.Must(mix.Replay(t.Context(), traffic, mix.Config{Mix: m, Cover: trace.Cover{Send: 0.1, Fill: trace.FillDeliver, AlwaysOnline: true}})).Observed
		var found float64
		for _, contacts := range testenv.Must(Counting{}.Estimate(t.Context(), o, trace.Options{})).(*totals.Estimates).Contacts {
			for _, c := range contacts {
				found += c.Messages
			}
		}
		if packets := 20 * 360.0; found > 0.02*packets {
			t.Errorf("%s: %v messages among %v dummies", mix.Name(m), found, packets)
		}
	}
}

func TestStepsAgainstEveryPath(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const odds = 0.05
		balance := make([]departure, rapid.IntRange(0, 4).Draw(t, "rounds"))
		for i := range balance {
			balance[i].n, balance[i].variance = rapid.Float64Range(-5, 5).Draw(t, "n"), rapid.Float64Range(0, 0.5).Draw(t, "variance")
		}
		c := newChain(balance, 2)
		var total float64
		net := make([]float64, len(balance))
		var walk func(path []float64, weight float64)
		walk = func(path []float64, weight float64) {
			if len(path) == len(c.rounds) {
				for i := range net {
					net[i] += weight * (path[i+1] - path[i])
				}
				total += weight
				return
			}
			for l, i := c.rounds[len(path)], c.rounds[len(path)].first; i < l.end; i++ {
				walk(append(path, l.at(i)), weight*c.fit[i]*transition(l.at(i)-path[len(path)-1], odds))
			}
		}
		walk([]float64{0}, 1)
		up, down := c.steps(odds)
		for i := range net {
			if math.Abs(up[i]-down[i]-net[i]/total) > 1e-9 || up[i] < 0 || down[i] < 0 {
				t.Fatalf("round %d rises by %v and falls by %v, but should change by %v", i, up[i], down[i], net[i]/total)
			}
		}
	})
}

func ExampleBalance() {
	// Ten users each send a loop a second, and five messages in an hour.
	ctx := context.Background()
	run, err := mix.Replay(ctx, ring(10, 5), mix.Config{
		Mix:   mix.Continuous{Delay: 100 * time.Millisecond, Hops: 3},
		Cover: trace.Cover{Loop: 1, AlwaysOnline: true},
	})
	if err != nil {
		log.Fatal(err)
	}
	estimates, err := Balance{}.Estimate(ctx, run.Observed, trace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ranking, err := metrics.Rank(ctx, estimates, run.Observed, run.Truth, 0, trace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("exposure:", ranking.Exposure().Share)
	// Output: exposure: 1
}
