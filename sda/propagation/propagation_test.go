package propagation

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"
	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/tracetest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestConformance(t *testing.T) {
	if err := tracetest.TestEstimator(Estimator{}); err != nil {
		t.Error(err)
	}
}

func names(n int) (list []string) {
	for i := range n {
		list = append(list, fmt.Sprint("u", i))
	}
	return list
}

// exactTalks sums over every matching and every rate, and returns the probability
// that each pair has a message.
func exactTalks(g *graph) []float64 {
	messages, talks, taken := make([]float64, len(g.rates.pairs)), make([]float64, len(g.rates.pairs)), map[int32]bool{}
	var total float64
	var match func(exit int, suspects, edges int32, weight float64)
	match = func(exit int, suspects, edges int32, weight float64) {
		if exit == len(g.exits) {
			for i, e := range g.entries {
				if !taken[int32(i)] {
					weight *= e.unmatched
				}
			}
			for i, n := range messages {
				var mean float64
				for k, p := range g.rates.prior(&g.rates.pairs[i]) {
					mean += p * math.Pow(levels[k], n) * math.Exp(-levels[k])
				}
				weight *= mean
			}
			for i, n := range messages {
				talks[i] += weight * min(n, 1)
			}
			total += weight
			return
		}
		x := g.exits[exit]
		end := g.suspects[x.suspectsEnd-1].edgesEnd
		match(exit+1, x.suspectsEnd, end, weight*x.stray)
		for _, s := range g.suspects[suspects:x.suspectsEnd] {
			for ; edges < s.edgesEnd; edges++ {
				if e := g.edges[edges]; !taken[e.entry] {
					taken[e.entry] = true
					match(exit+1, x.suspectsEnd, end, weight*float64(e.likelihood)*g.deliverRate)
					messages[s.pair]++
					match(exit+1, x.suspectsEnd, end, weight*float64(e.likelihood))
					messages[s.pair]--
					taken[e.entry] = false
				}
			}
		}
	}
	match(0, 0, 0, 1)
	for i := range talks {
		talks[i] /= total
	}
	return talks
}

// One sender precedes every exit, and each other sender one. That makes a tree, on
// which propagation is exact.
func TestATreeAgreesWithEnumeration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var batches []trace.Batch
		senders := 1
		for exit := range rapid.IntRange(1, 4).Draw(t, "exits") {
			at := time.Duration(exit) * time.Minute
			for i := range rapid.IntRange(1, 3).Draw(t, "entries") {
				at += time.Duration(rapid.IntRange(1, 1000).Draw(t, "gap")) * time.Millisecond
				batches = append(batches, trace.Batch{Time: at, In: []trace.Count[trace.Sender]{{User: trace.Sender(senders * min(i, 1)), N: 1}}})
				senders += min(i, 1)
			}
			batches = append(batches, trace.Batch{Time: at + time.Second, Out: []trace.Count[trace.Receiver]{{N: 1}}})
		}
		cover := trace.Cover{Drop: 0.02, Deliver: rapid.SampledFrom([]float64{0, 0.01}).Draw(t, "delivered"), AlwaysOnline: true}
		frame := trace.Frame{Senders: names(senders), Receivers: []string{"a", "b", "c"}, Epoch: 5 * time.Minute, Epochs: 1}
		o := testenv.Must(trace.NewObserved(frame, trace.Public{Delay: time.Second, Hops: 1, Cover: cover}, slices.Values(batches)))
		g := testenv.Must(newGraph(context.Background(), o))
		for sweep := range 60 {
			g.sweep(sweep > 0)
			g.rates.update()
		}
		for i, want := range exactTalks(g) {
			if p := g.rates.pairs[i]; math.Abs(p.talks-want) > 1e-3 {
				t.Fatalf("%v talks with a probability of %v, want %v", p.Pair, p.talks, want)
			}
		}
	})
}

func TestAGapMarksTheMessagesAroundIt(t *testing.T) {
	var times []float64
	for i := range 60 { // the first session ends at about 40, so its last message was at about 10
		times = append(times, float64(i+i/40*100)+0.5)
	}
	odds := sessionOdds(times, 160, 0.01, trace.Cover{Drop: 1, Idle: 30 * time.Second})
	if odds[0] < 1e6 || odds[40] < 1e6 || odds[9] < 100 || slices.Max(odds[15:40]) > 2 || slices.Max(odds[1:9]) > 2 {
		t.Errorf("got %.3g", odds)
	}
}

// Three users send six packets, so every matching can be weighed.
func TestTheSamplerAgreesWithEnumeration(t *testing.T) {
	var batches []trace.Batch
	for i, user := range []trace.Sender{0, 1, 0, 2, 1, 0} {
		batches = append(batches, trace.Batch{Time: time.Duration(i) * time.Second, In: []trace.Count[trace.Sender]{{User: user, N: 1}}})
	}
	for i, user := range []trace.Receiver{1, 0, 2, 1, 2, 0} {
		batches = append(batches, trace.Batch{Time: time.Duration(6+i) * time.Second, Out: []trace.Count[trace.Receiver]{{User: user, N: 1}}})
	}
	public := trace.Public{Delay: 2 * time.Second, Hops: 3, Cover: trace.Cover{Loop: 0.2, AlwaysOnline: true}}
	frame := trace.Frame{Senders: names(3), Receivers: names(3), Epoch: 15 * time.Second, Epochs: 1}
	s := newSampler(testenv.Must(trace.NewObserved(frame, public, slices.Values(batches))), seed.Rand(1, "sampler"))

	want, got, total := make([]float64, 9), make([]float64, 9), 0.0
	for _, entries := range combin.Permutations(6, 6) {
		weight, counts := 1.0, make([]float64, 9)
		for exit, entry := range entries {
			if weight *= s.o.Delay().Likelihood(entry, 6+exit); s.isLoop(int32(entry), int32(exit)) {
				weight *= 0.2 * 15
			} else {
				counts[s.pair(int32(entry), int32(exit))]++
			}
		}
		for _, n := range counts {
			var mean float64
			for k, p := range newRates(frame, firstMessages).prior(&pair{}) {
				mean += p * math.Pow(levels[k], n) * math.Exp(-levels[k])
			}
			weight *= mean
		}
		floats.AddScaled(want, weight, counts)
		total += weight
	}
	floats.Scale(1/total, want)
	const draws = 20_000
	for range draws {
		s.sweep(1, 3)
		for p, n := range s.counts {
			got[p] += float64(n) / draws
		}
	}
	if !floats.EqualApprox(got, want, 0.03) {
		t.Errorf("the pairs have %.3f messages, want %.3f", got, want)
	}
}

// ring has each user write to the next, at random times in an hour.
func ring(users, each int) trace.Traffic {
	t := trace.Traffic{Frame: trace.Frame{Senders: names(users), Receivers: names(users), Epoch: 15 * time.Minute, Epochs: 4}}
	rng := seed.Rand(1, "ring")
	for i := range users * each {
		pair := trace.Pair{From: trace.Sender(i % users), To: trace.Receiver((i + 1) % users)}
		t.Messages = append(t.Messages, trace.Message{Pair: pair, Time: time.Duration(rng.Int64N(int64(t.Span())))})
	}
	slices.SortFunc(t.Messages, func(a, b trace.Message) int { return int(a.Time - b.Time) })
	return t
}

func TestItSeesThroughEachKindOfDummy(t *testing.T) {
	for name, cover := range map[string]trace.Cover{
		"dropped": {Drop: 0.05}, "delivered": {Deliver: 0.05}, "loops": {Loop: 0.05}, "loops that overlap": {Loop: 0.05, Send: 0.05, Fill: trace.FillLoop},
	} {
		cover.AlwaysOnline = true
		c := mix.Config{Mix: mix.Continuous{Delay: 2 * time.Second, Hops: 3}, Cover: cover, Seed: 1}
		run := testenv.Must(mix.Replay(t.Context(), ring(10, 60), c))
		estimates := testenv.Must(Estimator{}.Estimate(t.Context(), run.Observed, trace.Options{}))
		if e := testenv.Must(metrics.Rank(t.Context(), estimates, run.Observed, run.Truth, 0, trace.Options{})).Exposure(); e.Share < 0.9 {
			t.Errorf("%s: an exposure of %.2f", name, e.Share)
		}
	}
}

func TestItRefusesWhatItCannotWeigh(t *testing.T) {
	for name, c := range map[string]mix.Config{
		"padding":     {Mix: mix.Continuous{Delay: time.Second}, Cover: trace.Cover{Pad: 0.01}},
		"heavy loops": {Mix: mix.Continuous{Delay: time.Minute}, Cover: trace.Cover{Loop: 0.05}},
		"many edges":  {Mix: mix.Continuous{Delay: 10 * time.Minute}, Cover: trace.Cover{Deliver: 0.2}},
	} {
		run := testenv.Must(mix.Replay(t.Context(), ring(20, 40), c))
		if _, err := (Estimator{}).Estimate(t.Context(), run.Observed, trace.Options{}); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
