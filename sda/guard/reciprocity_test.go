package guard

import (
	"math"
	"testing"
	"time"

	"github.com/mixaudit/mixaudit/internal/testenv"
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
	m := newMixture(g, testenv.Must(count(t.Context(), g, 2, trace.Options{})).Contacts)
	m.reset()
	m.step()
	shares, want := map[trace.Pair]float64{}, map[trace.Pair]float64{}
	for from, links := range m.links {
		for _, l := range links {
			shares[trace.Pair{From: trace.Sender(from), To: l.to}] = l.share
		}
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
	for from, links := range m.links {
		for _, l := range links {
			if want := want[trace.Pair{From: trace.Sender(from), To: l.to}]; math.Abs(l.messages-want) > 1e-3 {
				t.Errorf("%d to %d: got %v messages, want %v", from, l.to, l.messages, want)
			}
		}
	}
}
