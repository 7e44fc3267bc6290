package guard

import (
	"math"
	"testing"
	"time"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/synth"
)

func TestReciprocitySeesThroughACrowd(t *testing.T) {
	log := testenv.Must(synth.Office().Log(t.Context(), 1))
	pilot := testenv.Must(log.Traffic(testenv.Must(log.Busiest(trace.Week, 16))))
	crowd := testenv.Must(synth.Crowd{Users: 120}.Around(t.Context(), pilot, 1))
	got, counted := exposure(Reciprocity{}, crowd, mix.Config{}), exposure(Counting{}, crowd, mix.Config{})
	if got < counted+0.05 {
		t.Errorf("reciprocity exposes %v, and counting %v", got, counted)
	}
}

// The oracle shares each packet among the senders by their whole profiles.
func TestAStepSharesOutEachPacket(t *testing.T) {
	o := testenv.Must(mix.Replay(t.Context(), ring(8, 30), mix.Config{Mix: mix.Timed{Period: 5 * time.Minute}})).Observed
	g := testenv.Must(newGrid(o, trace.Options{}, countingStep))
	m := newMixture(g, weighInputs(g))
	m.link(testenv.Must(m.screen(t.Context(), g, weighInputs(g), trace.Options{})))
	m.reset()
	m.step()
	shares, want := map[trace.Pair]float64{}, map[trace.Pair]float64{}
	for _, l := range m.links {
		shares[l.Pair] = l.share
	}
	for b := range o.Batches() {
		for _, out := range b.Out {
			var rate float64
			for _, in := range b.In {
				rate += float64(in.N) * (shares[trace.Pair{From: in.User, To: out.User}] + m.rest[in.User]*m.popularity[out.User])
			}
			for _, in := range b.In {
				p := trace.Pair{From: in.User, To: out.User}
				want[p] += float64(out.N) * float64(in.N) * shares[p] / rate
			}
		}
	}
	m.step()
	if len(m.links) < 8 {
		t.Fatalf("only %d pairs are candidates", len(m.links))
	}
	for _, l := range m.links {
		if math.Abs(l.messages-want[l.Pair]) > 1e-3 {
			t.Errorf("%v: got %v messages, want %v", l.Pair, l.messages, want[l.Pair])
		}
	}
}

// A message may be mistaken for 10 or 20 others.
func TestReciprocitySeesThroughALongDelay(t *testing.T) {
	for _, m := range []mix.Mix{
		mix.Pool{Trigger: mix.Timed{Period: 30 * time.Second}, Stay: 0.5},
		mix.Continuous{Delay: 10 * time.Second, Hops: 3},
	} {
		if got := exposure(Reciprocity{}, ring(20, 60), mix.Config{Mix: m}); got < 0.9 {
			t.Errorf("%s: the exposure is %v", mix.Name(m), got)
		}
	}
}

// Each user writes once, and the book adds a false pair to every real one.
func TestReciprocitySortsOutAnAddressBook(t *testing.T) {
	const users = 300
	run, book := testenv.Must(mix.Replay(t.Context(), ring(users, 1), mix.Config{Mix: mix.Timed{Period: 2 * time.Minute}})), &trace.Knowledge{}
	for u := range users {
		for _, to := range []int{(u + 1) % users, (u + 7) % users} {
			book.Candidates = append(book.Candidates, trace.Pair{From: trace.Sender(u), To: trace.Receiver(to)})
		}
	}
	estimates := testenv.Must(Reciprocity{}.Estimate(t.Context(), run.Observed, trace.Options{Knowledge: book}))
	if got := testenv.Must(metrics.Rank(t.Context(), estimates, run.Observed, run.Truth, 0, trace.Options{})).Exposure().Share; got < 0.95 {
		t.Errorf("the exposure is %v", got)
	}
}

// Each session holds a message and 12 dummies. Taking them all for messages exposes under 0.2.
func TestReciprocityDiscountsDummies(t *testing.T) {
	for _, cover := range []trace.Cover{{Deliver: 3, Idle: 4 * time.Second}, {Loop: 3, Idle: 4 * time.Second}} {
		if got := exposure(Reciprocity{}, ring(60, 20), mix.Config{Mix: mix.Timed{Period: 15 * time.Second}, Cover: cover}); got < 0.5 {
			t.Errorf("%+v: the exposure is %v", cover, got)
		}
	}
}
