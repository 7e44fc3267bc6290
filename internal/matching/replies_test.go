package matching

import (
	"math"
	"testing"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/internal/turns"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/synth"
)

func officeWeeks(t *testing.T, users, weeks int) trace.Traffic {
	t.Helper()
	office := synth.Office()
	office.Senders, office.Weeks = users, weeks
	return testenv.Must(testenv.Must(office.Log(t.Context(), 1)).Traffic(trace.Window{Start: synth.Start(), Epoch: trace.Week, Epochs: weeks}))
}

// The oracle goes through every two packets of the batch.
func TestRepliesAgainstAllPackets(t *testing.T) {
	o := testenv.Must(mix.Replay(t.Context(), officeWeeks(t, 60, 2), mix.Config{TimeEntries: true})).Observed
	p := testenv.Must(newProblem(t.Context(), o, true, 1))
	r := p.findRounds()
	screen := newScreen(p, r)
	dyads := testenv.Must(screen.dyads(t.Context(), len(screen.own), manyMeetings, 1))
	p.weighReplies(r, dyads)
	var got, want []float64
	var mean float64
	for _, dyad := range dyads {
		for k := 1; k < len(dyad); k++ {
			if dyad[k-1].round>>1 != dyad[k].round>>1 {
				continue
			}
			a, b := r.counts[in][dyad[k-1].counts[in]], r.counts[in][dyad[k].counts[in]]
			batch, density := p.reach(out, r.outputs[a.round].lo), 0.0
			for _, i := range p.sides[in].byNode[a.node] {
				for _, j := range p.sides[in].byNode[b.node] {
					if batch.holds(i) && batch.holds(j) {
						density += turns.LagDensity((p.sides[in].packets[i].Time - p.sides[in].packets[j].Time).Seconds()) / float64(a.messages*b.messages)
					}
				}
			}
			got, want, mean = append(got, float64(dyad[k].reply)), append(want, density), mean+density
		}
	}
	if len(want) < 1000 {
		t.Fatalf("only %d meetings go both ways", len(want))
	}
	for k := range want {
		if ratio := want[k] * float64(len(want)) / mean; math.Abs(got[k]-ratio) > 1e-4*ratio {
			t.Fatalf("a ratio of %v, want %v", got[k], ratio)
		}
	}
}

func TestNamesakesAreOneUserUnlessTheirTimesDenyIt(t *testing.T) {
	traffic := officeWeeks(t, 120, 16) // fewer users could not outweigh the odds that their names give
	coinciding := traffic
	coinciding.Messages = nil
	for _, m := range traffic.Messages {
		m.To = (m.To + 7) % trace.Receiver(len(traffic.Receivers))
		coinciding.Messages = append(coinciding.Messages, m)
	}
	for name, c := range map[string]struct {
		trace.Traffic
		cover trace.Cover
		want  bool
	}{
		"plain":            {traffic, trace.Cover{}, true},
		"loops in slots":   {traffic, trace.Cover{Send: 2e-4, Fill: trace.FillLoop, AlwaysOnline: true}, true},
		"padding":          {traffic, trace.Cover{Pad: 2e-4, AlwaysOnline: true}, true},
		"coinciding names": {coinciding, trace.Cover{}, false},
		"the same, among dummies that times see through": {coinciding, trace.Cover{Drop: 0.01}, false},
	} {
		o := testenv.Must(mix.Replay(t.Context(), c.Traffic, mix.Config{Cover: c.cover, TimeEntries: true})).Observed
		if p := testenv.Must(newProblem(t.Context(), o, true, 1)); p.joined != c.want {
			t.Errorf("%s: joined is %v", name, p.joined)
		}
	}
}
