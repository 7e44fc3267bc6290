package cover

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"sort"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/evolution"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/synth"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func office(epochs int) trace.Traffic {
	people := synth.Population{
		Senders: 60, Weeks: 40, SenderSkew: 0.7, ReceiverSkew: 0.5, OfficeHours: true,
		Model: evolution.Model{Zero: 0.88, Stop: 0.08, StayZero: 0.994, PSmall: 0.9, Small: 0.6, Large: 3},
	}
	return testenv.Must(testenv.Must(people.Log(context.Background(), 1)).Traffic(trace.Window{Start: synth.Start(), Epoch: trace.Week, Epochs: epochs}))
}

func TestExplainAgainstBayes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		mu := rapid.Float64Range(0.01, 200).Draw(t, "dummies")
		n := max(math.Floor(mu+rapid.Float64Range(-3, 7).Draw(t, "deviations")*math.Sqrt(mu)), 0)
		odds, extra := rapid.Float64Range(0.01, 10).Draw(t, "odds"), rapid.Float64Range(0.1, 20).Draw(t, "extra")
		shape := rapid.SampledFrom([]tail{bursty, residual}).Draw(t, "tail")
		alpha, beta := float64(shape), extra*float64(shape-1)
		dummies := distuv.Poisson{Lambda: mu}
		total, mean := dummies.Prob(n), 0.0
		for k := 1.0; k <= n; k++ {
			prior := odds * mathext.Beta(alpha+1, beta+k-1) / mathext.Beta(alpha, beta)
			total, mean = total+prior*dummies.Prob(n-k), mean+k*prior*dummies.Prob(n-k)
		}
		got := shape.posterior(count{n: n, dummies: mu, variance: mu}, odds, extra)
		if math.Abs(got.mean-mean/total) > 1e-3 || math.Abs(got.active-1+dummies.Prob(n)/total) > 1e-5 {
			t.Fatalf("got %+v, want the mean %v", got, mean/total)
		}
	})
}

// lone returns a continuous mix in which one sender's packets enter at the given
// seconds, and none is seen to leave.
func lone(c trace.Cover, seconds []int) *trace.Observed {
	var batches []trace.Batch
	for _, s := range seconds {
		batches = append(batches, trace.Batch{Time: time.Duration(s) * time.Second, In: []trace.Count[trace.Sender]{{N: 1}}})
	}
	frame := trace.Frame{Senders: []string{"a"}, Epoch: 1000 * time.Second, Epochs: 1}
	return testenv.Must(trace.NewObserved(frame, trace.Public{Delay: time.Hour, Cover: c}, slices.Values(batches)))
}

// The oracle weighs every choice of real packets by its likelihood.
func TestSessionsAgainstEnumeration(t *testing.T) {
	const rate, idle, online, offline = 0.02, 100.0, 0.007, 0.002
	rapid.Check(t, func(t *rapid.T) {
		seconds := slices.Sorted(slices.Values(rapid.SliceOfNDistinct(rapid.IntRange(0, 999), 1, 9, rapid.ID).Draw(t, "seconds")))
		want, total := make([]float64, len(seconds)), 0.0
		for choice := range 1 << len(seconds) {
			weight, until, spent := 1.0, -1.0, 0.0
			for i, s := range seconds {
				at, isReal := float64(s), choice>>i&1 == 1
				switch {
				case isReal && at < until:
					weight *= online
				case isReal:
					weight *= offline
				case at < until:
					weight *= rate
				default:
					weight = 0
				}
				if isReal {
					spent += min(at+idle, 1000) - min(max(at, until), 1000)
					until = at + idle
				}
			}
			weight *= math.Exp(-(rate+online)*spent - offline*(1000-spent))
			total += weight
			for i := range want {
				want[i] += weight * float64(choice>>i&1)
			}
		}
		v := newSenderReader(newObservation(lone(trace.Cover{Drop: rate, Idle: idle * time.Second}, seconds)))
		v.tick = 1
		c := v.newSessionChain(v.segments(0))
		c.online, c.offline, c.extra = online, offline, 0
		c.step()
		for i, s := range c.segments {
			if got := s.mean; math.Abs(got-want[i]/total) > 1e-4 {
				t.Fatalf("packet %d: got %v, want %v", i, got, want[i]/total)
			}
		}
	})
}

// Slots come every 10 s. The last is at 140 s, so the last message was at 50 s.
func TestPaddingGivesAwayTheFirstAndLastMessage(t *testing.T) {
	var seconds []int
	for s := 0; s <= 140; s += 10 {
		seconds = append(seconds, s)
	}
	v := newSenderReader(newObservation(lone(trace.Cover{Pad: 0.1, Idle: 95 * time.Second}, seconds)))
	v.tick = 1
	if err := v.read(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	if v.sent.mean[0] < 0.999 || v.sent.mean[5] < 0.999 || slices.Max(v.sent.mean[6:]) > 0.001 {
		t.Errorf("got %.3f", v.sent.mean)
	}
}

func TestDroppedDummiesLeaveTheTotal(t *testing.T) {
	traffic := office(2)
	for _, c := range []trace.Cover{{Drop: 0.01}, {Pad: 0.01}, {Send: 0.01}, {Send: 0.001, AlwaysOnline: true}, {Drop: 0.001, AlwaysOnline: true}, {Pad: 0.001, AlwaysOnline: true}} {
		o := testenv.Must(mix.Replay(t.Context(), traffic, mix.Config{Cover: c})).Observed
		split := testenv.Must(Infer(t.Context(), o, 0))
		for b := range o.Len() {
			if _, out := o.Totals(b); math.Abs(floats.Sum(split.Real(nil, b))-float64(out)) > 0.01 {
				t.Errorf("%+v, batch %d: %v real messages went in, and %d came out", c, b, floats.Sum(split.Real(nil, b)), out)
			}
		}
	}
}

// A fit sums what is needed to compare estimates with multiples of the counts.
type fit struct{ miss, counts, both, truths float64 }

func (f *fit) add(count int32, estimate, truth float64) {
	n := float64(count)
	*f = fit{f.miss + (estimate-truth)*(estimate-truth), f.counts + n*n, f.both + n*truth, f.truths + truth*truth}
}

// overNaive is the squared error, over that of taking every packet for real.
func (f fit) overNaive() float64 { return f.miss / (f.counts - 2*f.both + f.truths) }

// overShare is the squared error, over that of the best fixed share of each count,
// which only someone who knew the truth could choose.
func (f fit) overShare() float64 { return f.miss / (f.truths - f.both*f.both/f.counts) }

// fits scores the inputs and the outputs. Behind a delay, a message's input is taken
// for its sender's first free packet since it was written.
func fits(run mix.Result, split *Split, messages []trace.Message) (in, out fit) {
	o := run.Observed
	sent, received := map[[2]int32]float64{}, map[[2]int32]float64{}
	for m, b := range run.Truth.Deliveries() {
		received[[2]int32{int32(b), int32(m.To)}]++
	}
	for _, m := range messages {
		batches := o.Sent(m.From)
		i := sort.Search(len(batches), func(i int) bool { return o.Batch(int(batches[i].Batch)).Time >= m.Time })
		for ; i < len(batches); i++ {
			if key := [2]int32{batches[i].Batch, int32(m.From)}; sent[key] < float64(batches[i].N) {
				sent[key]++
				break
			}
		}
	}
	if o.Public().Features()&(trace.Pooled|trace.Continuous) == 0 { // it leaves in the batch that it entered
		clear(sent)
		for m, b := range run.Truth.Deliveries() {
			sent[[2]int32{int32(b), int32(m.From)}]++
		}
	}
	for b := range o.Len() {
		batch := o.Batch(b)
		for i, n := range split.Real(nil, b) {
			in.add(batch.In[i].N, n, sent[[2]int32{int32(b), int32(batch.In[i].User)}])
		}
		for i, n := range split.Dummies(nil, b) {
			out.add(batch.Out[i].N, float64(batch.Out[i].N)-n, received[[2]int32{int32(b), int32(batch.Out[i].User)}])
		}
	}
	return in, out
}

func TestAccuracy(t *testing.T) {
	traffic := office(2)
	long := mix.Timed{Period: 6 * time.Hour}
	for _, m := range []mix.Mix{long, mix.Timed{Period: 5 * time.Minute}, mix.Threshold{Size: 20}, mix.Continuous{Delay: 10 * time.Second, Hops: 3}} {
		for always, rate := range map[bool]float64{false: 0.005, true: 0.0002} {
			for _, c := range []trace.Cover{{Drop: rate}, {Deliver: rate}, {Loop: rate}, {Pad: rate}, {Drop: rate / 2, Loop: rate / 2}} {
				c.AlwaysOnline = always
				run := testenv.Must(mix.Replay(t.Context(), traffic, mix.Config{Mix: m, Cover: c}))
				in, out := fits(run, testenv.Must(Infer(t.Context(), run.Observed, 0)), traffic.Messages)
				name := fmt.Sprint(m, c)
				t.Logf("%s: against the best fixed share, inputs %.2f and outputs %.2f", name, in.overShare(), out.overShare())
				if in.overNaive() > 0.2 || c.Deliver+c.Loop > 0 && out.overNaive() > 0.2 {
					t.Errorf("%s: inputs %.2f and outputs %.2f of the naive error", name, in.overNaive(), out.overNaive())
				}

				// Sessions that can be seen, and loops, tell packets apart. Without
				// either, little can be known beyond the share.
				if (!always && m != long || c.Loop > 0) && in.overShare() > 1 || c.Loop > 0 && out.overShare() > 1 {
					t.Errorf("%s: a fixed share does better", name)
				}
			}
		}
	}
}

// The counts need not fit the declared rates, however wild.
func TestBoundsOnAnyCounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate := rapid.SampledFrom([]float64{0, 0, 1e-300, 1e-6, 0.01, 50, math.MaxFloat64})
		public := rapid.SampledFrom([]trace.Public{{Pool: 1e-9}, {Pool: 0.9}, {Delay: 1}, {Delay: time.Minute, Hops: 7}}).Draw(t, "mix")
		public.Cover = trace.Cover{
			Drop: rate.Draw(t, "drop"), Deliver: rate.Draw(t, "deliver"), Loop: rate.Draw(t, "loop"), Pad: rate.Draw(t, "pad"),
			Idle: rapid.SampledFrom([]time.Duration{1, time.Minute, trace.Week}).Draw(t, "idle"), AlwaysOnline: rapid.Bool().Draw(t, "always"),
		}
		if public.Cover.Pad == 0 {
			public.Cover.Send, public.Cover.Fill = rate.Draw(t, "send"), trace.Fill(rapid.IntRange(0, 2).Draw(t, "fill"))
		}
		size := rapid.SampledFrom([]int32{0, 1, 1, 3, 10_000})
		var batches []trace.Batch
		for _, minute := range slices.Sorted(slices.Values(rapid.SliceOfN(rapid.IntRange(0, 60), 0, 12).Draw(t, "minutes"))) {
			b := trace.Batch{Time: time.Duration(minute) * time.Minute}
			for user := range 2 {
				if n := size.Draw(t, "in"); n > 0 {
					b.In = append(b.In, trace.Count[trace.Sender]{User: trace.Sender(user), N: n})
				}
				if n := size.Draw(t, "out"); n > 0 {
					b.Out = append(b.Out, trace.Count[trace.Receiver]{User: trace.Receiver(user), N: n})
				}
			}
			batches = append(batches, b)
		}
		frame := trace.Frame{Senders: []string{"a", "b"}, Receivers: []string{"b", "c"}, Epoch: time.Hour, Epochs: 1}
		o := testenv.Must(trace.NewObserved(frame, public, slices.Values(batches)))
		split := testenv.Must(Infer(t.Context(), o, 1))
		for b := range batches {
			for _, n := range slices.Concat(split.Real(nil, b), split.Dummies(nil, b)) {
				if !(n >= 0 && n <= 10_000) {
					t.Fatalf("batch %d has the estimate %v", b, n)
				}
			}
		}
		if c, err := FindCandidates(t.Context(), o, 1); err == nil { // or they are too many
			for _, p := range slices.Concat(c.In, c.Out) {
				if !(p.Real > 0 && p.Real <= 1 && p.Free >= 0 && p.Free <= math.MaxFloat32) {
					t.Fatalf("%+v is out of range", p)
				}
			}
		}
		if split.inStart != nil && !reflect.DeepEqual(split.model, testenv.Must(newModel(t.Context(), o, 3))) {
			t.Fatal("the number of workers changes the result")
		}
	})
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Infer(ctx, lone(trace.Cover{Drop: 1}, []int{1}), 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// The time for each instant should not grow with their number.
func BenchmarkContinuous(b *testing.B) {
	for _, rate := range []float64{0.005, 0.05} {
		c := mix.Config{Mix: mix.Continuous{Delay: time.Minute}, Cover: trace.Cover{Drop: rate, Loop: rate}}
		o := testenv.Must(mix.Replay(b.Context(), office(16), c)).Observed
		b.Run(fmt.Sprint(o.Len(), "instants"), func(b *testing.B) {
			for b.Loop() {
				testenv.Must(Infer(b.Context(), o, 0))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*o.Len()), "ns/instant")
		})
	}
}
