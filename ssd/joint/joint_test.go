package joint_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/ssd/joint"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/synth"
	"github.com/mixaudit/mixaudit/trace/tracetest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var quick = joint.Estimator{Effort: 0.3}

// replay sends a population's first weeks through a mix.
func replay(ctx context.Context, p synth.Population, config mix.Config) mix.Result {
	traffic := testenv.Must(testenv.Must(p.Log(ctx, 1)).Traffic(trace.Window{Start: synth.Start(), Epoch: trace.Week, Epochs: p.Weeks}))
	return testenv.Must(mix.Replay(ctx, traffic, config))
}

// small sends about 25 messages a day.
var small = synth.Population{Senders: 50, Weeks: 10, SenderSkew: 0.5, OfficeHours: true}

func squaredError(ctx context.Context, e trace.Estimates, truth *trace.Truth, pairs []trace.Pair) float64 {
	return stat.Mean(testenv.Must(metrics.EpochErrors(testenv.Must(metrics.Outcomes(ctx, e, truth, pairs, trace.Options{})))), nil)
}

func allPairs(f trace.Frame) (pairs []trace.Pair) {
	for k := range len(f.Senders) * len(f.Receivers) {
		pairs = append(pairs, trace.Pair{From: trace.Sender(k / len(f.Receivers)), To: trace.Receiver(k % len(f.Receivers))})
	}
	return pairs
}

func TestMeansAddUpToTheTotals(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		r := tracetest.Replay(0).Draw(rt, "replay")
		frame, pairs := r.Observed.Frame(), allPairs(r.Observed.Frame())
		series := testenv.Must(trace.Collect(t.Context(), testenv.Must(quick.Estimate(t.Context(), r.Observed, trace.Options{})), pairs, trace.Options{}))
		sent, received := make([]float64, len(frame.Senders)*frame.Epochs), make([]float64, len(frame.Receivers))
		for k, p := range pairs {
			floats.Add(sent[int(p.From)*frame.Epochs:][:frame.Epochs], series[k].Mean)
			received[p.To] += floats.Sum(series[k].Mean)
		}
		for b := range r.Observed.Len() {
			for _, c := range r.Observed.Batch(b).In {
				for epoch, n := range r.Observed.Entered(b, c.User) {
					sent[int(c.User)*frame.Epochs+epoch] -= float64(n)
				}
			}
			for _, c := range r.Observed.Batch(b).Out {
				received[c.User] -= float64(c.N)
			}
		}
		if floats.Norm(sent, 1)+floats.Norm(received, 1) > 1e-9 {
			rt.Fatalf("the means are out by %v for senders and %v for receivers", sent, received)
		}
	})
}

func TestAttributionTendsToAllAsDelayVanishes(t *testing.T) {
	last := 0.0
	for _, delay := range []time.Duration{12 * time.Hour, time.Hour, time.Minute, time.Millisecond} {
		r := replay(t.Context(), small, mix.Config{Mix: mix.Continuous{Delay: delay, Hops: 3}})
		share := testenv.Must(metrics.Attributed(t.Context(), testenv.Must(quick.Estimate(t.Context(), r.Observed, trace.Options{})), r.Truth))
		if share <= last {
			t.Errorf("a delay of %v gives %.3f, after %.3f for a longer one", delay, share, last)
		}
		last = share
	}
	if last < 0.999 {
		t.Errorf("only %.4f is attributed with next to no delay", last)
	}
}

// uninformed returns what an observer makes of a mix who takes it for a plain
// daily one. Each day's larger side is thinned evenly, so that the totals agree.
func uninformed(o *trace.Observed) *trace.Observed {
	days := int(o.Frame().Span() / trace.Day)
	sent, received := make([][]trace.Sender, days), make([][]trace.Receiver, days)
	for b := range o.Batches() {
		day := max(b.Time-1, 0) / trace.Day
		sent[day], received[day] = appendPackets(sent[day], b.In), appendPackets(received[day], b.Out)
	}
	batches := make([]trace.Batch, days)
	for d := range batches {
		n := min(len(sent[d]), len(received[d]))
		batches[d] = trace.Batch{Time: time.Duration(d+1) * trace.Day, In: thin(sent[d], n), Out: thin(received[d], n)}
	}
	return testenv.Must(trace.NewObserved(o.Frame(), trace.Public{}, slices.Values(batches)))
}

func appendPackets[U trace.User](packets []U, counts []trace.Count[U]) []U {
	for _, c := range counts {
		packets = append(packets, slices.Repeat([]U{c.User}, int(c.N))...)
	}
	return packets
}

func thin[U trace.User](packets []U, n int) (counts []trace.Count[U]) {
	slices.Sort(packets)
	for k := range n {
		user := packets[(2*k+1)*len(packets)/(2*n)]
		if len(counts) == 0 || counts[len(counts)-1].User != user {
			counts = append(counts, trace.Count[U]{User: user})
		}
		counts[len(counts)-1].N++
	}
	return counts
}

func TestInformedBeatsUninformed(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for name, config := range map[string]mix.Config{
		"pool":          {Mix: mix.Pool{Stay: 0.4}},
		"continuous":    {Mix: mix.Continuous{Delay: 3 * time.Hour}},
		"dropped":       {Cover: trace.Cover{Drop: 3e-5, AlwaysOnline: true}},
		"delivered":     {Cover: trace.Cover{Deliver: 1e-3}},
		"loops":         {Cover: trace.Cover{Loop: 1e-3}},
		"padding":       {Cover: trace.Cover{Pad: 1e-3, Idle: 8 * time.Hour}},
		"delay + cover": {Mix: mix.Continuous{Delay: time.Hour}, Cover: trace.Cover{Drop: 1e-3, Loop: 1e-3}},
	} {
		r := replay(t.Context(), small, config)
		score := func(o *trace.Observed) float64 {
			return squaredError(t.Context(), testenv.Must(quick.Estimate(t.Context(), o, trace.Options{})), r.Truth, allPairs(o.Frame()))
		}
		informed, blind := score(r.Observed), score(uninformed(r.Observed))
		t.Logf("%s: %.4f informed, %.4f uninformed", name, informed, blind)
		if informed >= blind {
			t.Errorf("%s: knowing the defence does not help", name)
		}
	}
}

func TestPastOnlyIgnoresTheFuture(t *testing.T) {
	short := small
	short.Weeks = 4
	o := replay(t.Context(), short, mix.Config{}).Observed
	opening := func(e joint.Estimator, o *trace.Observed) (means [][]float64) {
		for _, s := range testenv.Must(trace.Collect(t.Context(), testenv.Must(e.Estimate(t.Context(), o, trace.Options{})), allPairs(o.Frame()), trace.Options{})) {
			means = append(means, slices.Concat(s.Mean[:2], s.High[:2], s.PSilent[:2]))
		}
		return means
	}
	past := joint.Estimator{Effort: 0.1, PastOnly: true}
	if !reflect.DeepEqual(opening(past, o), opening(past, testenv.Must(o.Prefix(2)))) {
		t.Error("later epochs changed the estimates of the first two")
	}
	if reflect.DeepEqual(opening(quick, o), opening(quick, testenv.Must(o.Prefix(2)))) {
		t.Error("hindsight changed nothing")
	}
}

func TestRefusals(t *testing.T) {
	observe := func(epochs int, packets int32) *trace.Observed {
		frame := trace.Frame{Senders: []string{"a"}, Receivers: []string{"b"}, Epoch: trace.Day, Epochs: epochs}
		batch := trace.Batch{In: []trace.Count[trace.Sender]{{N: packets}}, Out: []trace.Count[trace.Receiver]{{N: packets}}}
		return testenv.Must(trace.NewObserved(frame, trace.Public{}, slices.Values([]trace.Batch{batch})))
	}
	for cause, c := range map[string]struct {
		joint.Estimator
		o *trace.Observed
	}{
		"effort -1":  {joint.Estimator{Effort: -1}, observe(1, 1)},
		"effort NaN": {joint.Estimator{Effort: math.NaN()}, observe(1, 1)},
		"129 epochs": {joint.Estimator{PastOnly: true}, observe(joint.MaxPastEpochs+1, 1)},
		"packets":    {joint.Estimator{}, observe(1, joint.MaxPackets+1)},
	} {
		if _, err := c.Estimate(t.Context(), c.o, trace.Options{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want an error that names %q, got %v", cause, err)
		}
	}
}

// Epochs are how results are reported. The same batches must teach the same.
func TestEpochLengthChangesNoContact(t *testing.T) {
	short := small
	short.Weeks = 4
	weekly := replay(t.Context(), short, mix.Config{}).Observed
	contacts := func(epoch time.Duration) (chances []float64) {
		frame := weekly.Frame()
		frame.Epoch, frame.Epochs = epoch, int(frame.Span()/epoch)
		o := testenv.Must(trace.NewObserved(frame, trace.Public{}, weekly.Batches()))
		for _, s := range testenv.Must(trace.Collect(t.Context(), testenv.Must(quick.Estimate(t.Context(), o, trace.Options{})), allPairs(frame), trace.Options{})) {
			chances = append(chances, s.PContact)
		}
		return chances
	}
	if !slices.Equal(contacts(trace.Day), contacts(4*trace.Week)) {
		t.Error("one long epoch gives other chances of contact than many short ones")
	}
}

// The counts also allow a to write to both, and b to x.
func TestSteadyContactsAreNotSplit(t *testing.T) {
	var batches []trace.Batch
	for day := range 28 {
		batches = append(batches, trace.Batch{
			Time: time.Duration(day+1) * trace.Day,
			In:   []trace.Count[trace.Sender]{{User: 0, N: 3}, {User: 1, N: 1}}, Out: []trace.Count[trace.Receiver]{{User: 0, N: 3}, {User: 1, N: 1}},
		})
	}
	frame := trace.Frame{Senders: []string{"a", "b"}, Receivers: []string{"x", "y"}, Epoch: trace.Week, Epochs: 4}
	o := testenv.Must(trace.NewObserved(frame, trace.Public{}, slices.Values(batches)))
	for seed := range uint64(6) {
		e := testenv.Must(joint.Estimator{}.Estimate(t.Context(), o, trace.Options{Seed: seed}))
		if s := testenv.Must(e.Pair(t.Context(), trace.Pair{From: 0, To: 1})); s.PContact > 0.9 {
			t.Errorf("seed %d is sure that a writes to y", seed)
		}
	}
}

func TestManySendersAreNoRefusal(t *testing.T) {
	const senders = 5200 // past the limit of least squares
	frame, in := trace.Frame{Receivers: []string{"x", "y"}, Epoch: trace.Week, Epochs: 1}, []trace.Count[trace.Sender]{}
	for from := range trace.Sender(senders) {
		frame.Senders, in = append(frame.Senders, fmt.Sprintf("s%04d", from)), append(in, trace.Count[trace.Sender]{User: from, N: 1})
	}
	batch := trace.Batch{Time: trace.Day, In: in, Out: []trace.Count[trace.Receiver]{{User: 0, N: 200}, {User: 1, N: senders - 200}}}
	o := testenv.Must(trace.NewObserved(frame, trace.Public{}, slices.Values([]trace.Batch{batch})))
	if _, err := quick.Estimate(t.Context(), o, trace.Options{}); err != nil {
		t.Error(err)
	}
}

// A hundred messages share each batch, and each user writes three times. The book adds a false pair to every real one.
func TestAnAddressBookIsSortedOut(t *testing.T) {
	const users, days = 1000, 30
	traffic, book := trace.Traffic{Frame: trace.Frame{Epoch: trace.Day, Epochs: days}}, &trace.Knowledge{}
	rng := seed.Rand(1, "book")
	for u := range users {
		traffic.Senders, traffic.Receivers = append(traffic.Senders, fmt.Sprintf("s%04d", u)), append(traffic.Receivers, fmt.Sprintf("r%04d", u))
		for k := range 6 {
			p := trace.Pair{From: trace.Sender(u), To: trace.Receiver(rng.IntN(users))}
			if book.Candidates = append(book.Candidates, p); k%2 == 0 {
				traffic.Messages = append(traffic.Messages, trace.Message{Pair: p, Time: time.Duration(rng.Int64N(int64(traffic.Span())))})
			}
		}
	}
	slices.SortFunc(traffic.Messages, func(a, b trace.Message) int { return cmp.Compare(a.Time, b.Time) })
	run, opt := testenv.Must(mix.Replay(t.Context(), traffic, mix.Config{})), trace.Options{Knowledge: book}
	estimates := testenv.Must(quick.Estimate(t.Context(), run.Observed, opt))
	if got := testenv.Must(metrics.Rank(t.Context(), estimates, run.Observed, run.Truth, 0, opt)).Exposure().Share; got < 0.8 {
		t.Errorf("the exposure is %v", got)
	}
}
