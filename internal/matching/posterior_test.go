package matching

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/cover"
	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/tracetest"
)

// What the store gives back must equal a plain count of the matchings put into it,
// and for the last epoch it must do so after Forget too.
func TestPosteriorFollowsTheDraws(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		ctx, o := t.Context(), tracetest.Observed(tracetest.Features().Draw(rt, "features")).Draw(rt, "observed")
		p, frame := testenv.Must(newProblem(ctx, o, true, 1)), o.Frame()
		const draws = 5
		a := newStore(p, plan{chains: draws, draws: 1})
		messages, votes := map[[3]int]float64{}, map[[3]int]int{} // by sender, receiver, and epoch or batch
		for draw := range draws {
			c := newChain(newPrior(p, fitted), 0, seed.Source(1, "store", draw))
			c.adopt(p.firstMates(nil, nil, c.rng))
			mates := c.mate[out]
			a.keep(draw, mates)
			for j, i := range mates {
				if i != none {
					from, to := p.sides[in].packets[i], p.sides[out].packets[j]
					messages[[3]int{int(from.User), int(to.User), int(from.Epoch)}]++
					votes[[3]int{int(from.User), int(to.User), int(to.Seen)}]++
				}
			}
		}
		post := testenv.Must(summarise(ctx, o, a, trace.Options{Threshold: 2, Workers: 1}))
		for key, n := range votes {
			if best, ok := post.Sender(key[2], trace.Receiver(key[1])); !ok || votes[[3]int{int(best), key[1], key[2]}] < n {
				rt.Fatalf("sender %d is named, though %v has more votes", best, key)
			}
		}
		lastEpochs := func(check func(trace.Pair, trace.Series)) (all []float64) {
			for k := range len(frame.Senders) * len(frame.Receivers) {
				pair := trace.Pair{From: trace.Sender(k / len(frame.Receivers)), To: trace.Receiver(k % len(frame.Receivers))}
				s, e := testenv.Must(post.Pair(ctx, pair)), frame.Epochs-1
				check(pair, s)
				all = append(all, s.Mean[e], s.Low[e], s.High[e], s.PSilent[e], s.PAbove[e])
			}
			return all
		}
		before := lastEpochs(func(pair trace.Pair, s trace.Series) {
			for epoch, mean := range s.Mean {
				if want := messages[[3]int{int(pair.From), int(pair.To), epoch}] / draws; mean != want {
					rt.Fatalf("%v has %v in epoch %d, want %v", pair, mean, epoch, want)
				}
			}
			if slices.Contains(post.Receivers(pair.From), pair.To) != (slices.Max(s.Mean) > 0) {
				rt.Fatalf("the shortlist is wrong about %v", pair)
			}
		})
		if err := post.Forget(ctx); err != nil {
			rt.Fatal(err)
		}
		if !slices.Equal(before, lastEpochs(func(trace.Pair, trace.Series) {})) {
			rt.Fatal("forgetting changed the last epoch")
		}
	})
}

func TestPlanKeepsRecordsInRange(t *testing.T) {
	for _, outputs := range []int{0, 1000, 1 << 20} {
		p := problem{messages: float64(outputs), delay: observe(trace.Public{}, nil, nil, false).Delay()}
		p.sides[in].packets = make([]cover.Packet, cover.MaxCandidates) // never touched, so it takes no memory
		p.sides[out].packets = p.sides[in].packets[:outputs]
		for _, effort := range []float64{1e-9, 1, 1000} {
			pl := newPlan(&p, crowdAnonymity+1, effort)
			if pl.draws < 1 || pl.warmUp+pl.draws > pl.sweeps || int64(pl.chains*pl.draws)*cover.MaxCandidates >= int64(unmatched) {
				t.Errorf("%d outputs at an effort of %v give %+v", outputs, effort, pl)
			}
		}
	}
}

func TestSlotsFollowTheBatches(t *testing.T) {
	for name, c := range map[string]struct {
		start, period         time.Duration
		batches, weeks, slots int
	}{
		"daily":                   {0, trace.Day, 112, 16, 112},
		"hourly":                  {0, time.Hour, 112 * 24, 16, 112},
		"weekly":                  {0, trace.Week, 16, 16, 16},
		"two years":               {0, trace.Day, 728, 104, 728},
		"ten years":               {0, trace.Day, 3640, 520, 2045},
		"an hour, late in a week": {5 * trace.Day, time.Minute, 60, 1, 8},
		"one batch":               {0, trace.Day, 1, 1, 1},
	} {
		batches := make([]trace.Batch, c.batches)
		for b := range batches {
			batches[b].Time = c.start + time.Duration(b+1)*c.period
		}
		o, err := trace.NewObserved(trace.Frame{Epoch: trace.Week, Epochs: c.weeks}, trace.Public{}, slices.Values(batches))
		if err != nil {
			t.Fatal(err)
		}
		if p := testenv.Must(newProblem(t.Context(), o, true, 1)); p.slots < c.slots || p.slots > c.slots+1 {
			t.Errorf("%s: %d slots, want %d or one more", name, p.slots, c.slots)
		}
	}
}
