package matching

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/tracetest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// observe makes one batch a day from lists of users, one entry a packet. If timed, the
// packets of a batch enter a minute apart.
func observe(public trace.Public, sent, received [][]int, timed bool) *trace.Observed {
	var batches []trace.Batch
	for day := range sent {
		b := trace.Batch{Time: time.Duration(day+1) * trace.Day, In: countsOf[trace.Sender](sent[day]), Out: countsOf[trace.Receiver](received[day])}
		for k, user := range sent[day] {
			if at := b.Time - time.Hour + time.Duration(k)*(time.Minute+time.Second); timed {
				b.Arrivals = append(b.Arrivals, trace.Arrival{Count: trace.Count[trace.Sender]{User: trace.Sender(user), N: 1}, First: at, Last: at})
			}
		}
		batches = append(batches, b)
	}
	names := []string{"a", "b", "c"}
	return testenv.Must(trace.NewObserved(trace.Frame{Senders: names, Receivers: names, Epoch: trace.Week, Epochs: 2}, public, slices.Values(batches)))
}

func countsOf[U trace.User](users []int) (counts []trace.Count[U]) {
	for _, u := range users {
		if n := len(counts); n == 0 || counts[n-1].User != U(u) {
			counts = append(counts, trace.Count[U]{User: U(u)})
		}
		counts[len(counts)-1].N++
	}
	return counts
}

// join makes one node of each sender and its namesake, whatever the evidence.
func join(p *problem, frame trace.Frame) {
	slotOf := func(side, packet int) int32 { return min(p.sides[side].packets[packet].Batch, int32(p.slots-1)) }
	p.numberNodes(frame, namesakes(frame))
	p.sides[in].total, p.sides[out].total = 0, 0
	p.sides[in].index(p.nodes, p.delay.Len(), p.delay.Exits)
	p.sides[out].index(p.nodes, p.delay.Len(), p.delay.Entries)
	p.findHabits([2][][]slotCount{p.activities(in, len(frame.Senders), slotOf), p.activities(out, len(frame.Receivers), slotOf)})
}

// enumerate returns the exact posterior mean of each pair's messages, by summing over
// every partial matching. It weighs each one whole, and not by edits.
func enumerate(m *prior) (mean [9]float64) {
	mates, total := slices.Repeat([]int32{none}, len(m.event)), 0.0
	var extend func(j int32, weight float64)
	extend = func(j int32, weight float64) {
		if weight == 0 {
			return
		}
		if int(j) < len(m.sides[out].packets) {
			extend(j+1, weight*m.weight(none, j))
			for i := range int32(len(mates)) {
				if mates[i] == none {
					mates[i] = j
					extend(j+1, weight*m.weight(i, j))
					mates[i] = none
				}
			}
			return
		}
		c, rate := newChain(m, 0, nil), newRate(m.problem)
		c.adopt(mates)
		for i, j := range mates {
			if sender := m.sides[in].node[i]; j == none {
				weight *= m.weight(int32(i), none)
			} else {
				weight *= rate.perMessage(sender, 0)
				rate.sent[sender]++
			}
		}
		weight *= math.Exp(c.logPrior(m))
		total += weight
		c.addCounts(&mean, weight)
	}
	extend(0, 1)
	for k := range mean {
		mean[k] /= total
	}
	return mean
}

func (c *chain) addCounts(sums *[9]float64, weight float64) {
	for i, j := range c.mate[in] {
		if j != none {
			sums[3*c.sides[in].packets[i].User+c.sides[out].packets[j].User] += weight
		}
	}
}

func TestChainMatchesEnumeration(t *testing.T) {
	for name, c := range map[string]struct {
		public         trace.Public
		sent, received [][]int
	}{
		"timed":    {trace.Public{}, [][]int{{0, 1}, {0, 0, 2}, {0, 1, 2}}, [][]int{{0, 1}, {1, 1, 2}, {0, 1, 2}}},
		"pool":     {trace.Public{Pool: 0.6}, [][]int{{0, 1}, {0, 2}, {1}, {2}}, [][]int{{2}, {0, 1}, {}, {1}}},
		"two hops": {trace.Public{Delay: trace.Day, Hops: 2}, [][]int{{0, 1}, {2}, {0}, {}, {1}, {}}, [][]int{{}, {2}, {1}, {0}, {}, {1}}},
		"dummies":  {trace.Public{Cover: trace.Cover{Drop: 1e-5, Deliver: 1e-5, AlwaysOnline: true}}, [][]int{{0, 0, 1, 1}, {0, 0, 2}}, [][]int{{1, 1, 2}, {1, 2}}},
	} {
		for _, joined := range []bool{false, true} {
			o := observe(c.public, c.sent, c.received, joined && c.public == trace.Public{})
			p := testenv.Must(newProblem(t.Context(), o, false, 1))
			m := dirichletPrior(p, 0.6)
			if joined {
				join(p, o.Frame())
				m = newPrior(p, fitted)
			}
			// Counts have a deviation under 1 and lose their memory within some ten
			// sweeps, so the means have an error of about 0.015.
			const sweeps = 20_000
			var got [9]float64
			chain := newChain(m, 1, seed.Source(1, name))
			if joined { // with an empty dyad on offer, worms that are cut short, and blocks that leave inputs out
				chain.pin(0, 2)
				chain.longestWorm, chain.leastBlock = 1, 1
			}
			chain.adopt(p.firstMates(nil, nil, chain.rng))
			for range sweeps {
				if err := chain.sweep(t.Context()); err != nil {
					t.Fatal(err)
				}
				chain.addCounts(&got, 1.0/sweeps)
			}
			want := enumerate(m)
			if !slices.EqualFunc(got[:], want[:], func(a, b float64) bool { return math.Abs(a-b) < 0.05 }) {
				t.Errorf("%s, joined %v: mean counts %.3f, but enumeration gives %.3f", name, joined, got, want)
			}
		}
	}
}

// The changes that edits report must add up to the log prior of the whole matching,
// and the dyads must hold that matching and nothing else.
func TestEditsAddUpToTheLogPrior(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		o := tracetest.Observed(tracetest.Features().Draw(rt, "features")).Draw(rt, "observed")
		p := testenv.Must(newProblem(t.Context(), o, false, 1))
		if rapid.Bool().Draw(rt, "joined") {
			join(p, o.Frame())
		}
		m := newPrior(p, fitted)
		c := newChain(m, 0, seed.Source(1, "edits"))
		c.adopt(p.firstMates(nil, nil, c.rng))
		for range 3 {
			if err := c.sweep(t.Context()); err != nil {
				rt.Fatal(err)
			}
		}
		sum, pairs := c.logPrior(m), 0
		for _, i := range c.rng.Perm(len(c.mate[in])) {
			if l := (link{int32(i), c.mate[in][i]}); l.whole() {
				if c.mate[out][l[out]] != l[in] || p.weight(l[in], l[out]) == 0 {
					rt.Fatalf("the link %v is not mutual, or is impossible", l)
				}
				sum += c.change(l, -1)
			}
		}
		for _, list := range c.neighbours {
			pairs += len(list)
		}
		if math.Abs(sum) > 1e-4*float64(len(p.event)) || pairs != 0 || c.graph.edges != 0 {
			rt.Fatalf("with every message taken out, a log prior of %v and %d neighbours are left", sum, pairs)
		}
	})
}
