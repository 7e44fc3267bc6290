package metrics

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/mixaudit/mixaudit/internal/radix"
	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
)

// samplePairs returns about budget pairs in two strata, real and false, each
// pair weighted by the inverse of its chance of being chosen.
//
// Exposure turns on the few false pairs that rank high, which a uniform sample
// would miss. So it first draws many pairs from a proposal, and then thins
// them, keeping most surely those that are most often active together.
func samplePairs(ctx context.Context, g *proposal, truth *trace.Truth, budget int, from uint64) ([]candidate, error) {
	rng := seed.Rand(from, "pair sample")
	var talking []unit
	for _, p := range truth.Pairs() {
		talking = append(talking, unit{p, 1, float64(messages(truth, p))})
	}
	sample := thin(talking, max(budget/2, leastSample), rng)

	silent, err := drawPairs(ctx, g, budget, rng)
	if err != nil {
		return nil, err
	}
	silent = slices.DeleteFunc(silent, func(p unit) bool { return truth.Talks(p.Pair) })
	return merge(sample, thin(silent, max(budget-len(sample), leastSample), rng)), nil
}

// merge joins two lists that are in order.
func merge(a, b []candidate) []candidate {
	all := make([]candidate, 0, len(a)+len(b))
	for _, c := range a {
		for ; len(b) > 0 && byPair(b[0], c) < 0; b = b[1:] {
			all = append(all, b[0])
		}
		all = append(all, c)
	}
	return append(all, b...)
}

// leastSample makes it all but impossible for a stratum to come out empty.
const leastSample = 50

func byPair(a, b candidate) int { return a.Compare(b.Pair) }

// busiestPairs returns up to n pairs that are often active together.
func busiestPairs(ctx context.Context, o *trace.Observed, n int, from uint64) ([]candidate, error) {
	units, err := drawPairs(ctx, newProposal(o, Scope{}), n, seed.Rand(from, "pair sample"))
	slices.SortFunc(units, func(a, b unit) int { return cmp.Compare(b.size, a.size) })
	var pairs []candidate
	for _, p := range units[:min(n, len(units))] {
		pairs = append(pairs, candidate{Pair: p.Pair, weight: 1})
	}
	slices.SortFunc(pairs, byPair)
	return pairs, err
}

// drawPairs returns, in order, the distinct pairs among many more than n draws.
func drawPairs(ctx context.Context, g *proposal, n int, rng *rand.Rand) ([]unit, error) {
	drawn := make([]radix.Item, min(100*n, max(2*n, 500_000)))
	for i := range drawn {
		p := g.draw(rng)
		drawn[i].Key = uint64(p.From)<<32 | uint64(p.To)
	}
	new(radix.Sorter).Sort(drawn)
	distinct := slices.Compact(drawn)
	units := make([]unit, 0, len(distinct))
	for _, item := range distinct {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		p := trace.Pair{From: trace.Sender(item.Key >> 32), To: trace.Receiver(uint32(item.Key))}
		q := g.chance(p)
		units = append(units, unit{p, -math.Expm1(float64(len(drawn)) * math.Log1p(-q)), q * q})
	}
	return units, nil
}

// A unit is a pair that may be sampled.
type unit struct {
	trace.Pair
	chance float64 // that it got this far
	size   float64 // its final chance is in proportion to this, as far as possible
}

// thin keeps about n of the units.
func thin(units []unit, n int, rng *rand.Rand) []candidate {
	keep := func(p unit, scale float64) float64 { return min(scale*p.size/p.chance, 1) }
	// Search the scales from 2^-100 up, in steps of 2^(1/16).
	scaleOf := func(step int) float64 { return math.Exp2(float64(step)/16 - 100) }
	scale := scaleOf(sort.Search(1<<12, func(step int) bool {
		var expected float64
		scale := scaleOf(step)
		for _, p := range units {
			expected += keep(p, scale)
		}
		return expected >= float64(n)
	}))
	var kept []candidate
	for _, p := range units {
		if k := keep(p, scale); rng.Float64() < k {
			kept = append(kept, candidate{Pair: p.Pair, weight: float32(1 / (k * p.chance))})
		}
	}
	return kept
}

// A proposal draws a pair in one of two ways, equally often: both users from one
// batch, or each by their activity in the whole window. The second reaches every
// pair, and is the only one if no batch has both a sender and a receiver.
type proposal struct {
	o                  *trace.Observed
	batches            categorical // by packets out, if any came in
	senders, receivers categorical // by packets, plus one
	fromBatch          float64
	perPair            []float64                             // by batch, the chance that a draw from the batches gives one of its pairs
	inScope            map[int32][]trace.Count[trace.Sender] // by batch; nil if all senders are
}

func newProposal(o *trace.Observed, s Scope) *proposal {
	g := &proposal{o: o}
	if s.Senders != nil {
		g.inScope = map[int32][]trace.Count[trace.Sender]{}
	}
	for _, from := range s.Senders {
		for _, a := range o.Sent(from) {
			g.inScope[a.Batch] = append(g.inScope[a.Batch], trace.Count[trace.Sender]{User: from, N: a.N})
		}
	}
	for b := range o.Len() {
		_, out := o.Totals(b)
		g.batches.add(min(len(g.in(b)), 1) * out)
	}
	for b := range o.Len() {
		g.perPair = append(g.perPair, g.batches.chance(b)/float64(len(g.in(b))*len(o.Batch(b).Out)))
	}
	for from := range o.Frame().Senders {
		weight := 0
		if s.hasSender(trace.Sender(from)) {
			weight = 1 + packets(o.Sent(trace.Sender(from)))
		}
		g.senders.add(weight)
	}
	for to := range o.Frame().Receivers {
		g.receivers.add(1 + packets(o.Received(trace.Receiver(to))))
	}
	if g.batches.total() > 0 {
		g.fromBatch = 0.5
	}
	return g
}

// in returns the senders in scope that a batch holds.
func (g *proposal) in(batch int) []trace.Count[trace.Sender] {
	if g.inScope != nil {
		return g.inScope[int32(batch)]
	}
	return g.o.Batch(batch).In
}

func packets(activity []trace.Activity) (n int) {
	for _, a := range activity {
		n += int(a.N)
	}
	return n
}

func (g *proposal) draw(rng *rand.Rand) trace.Pair {
	if rng.Float64() >= g.fromBatch {
		return trace.Pair{From: trace.Sender(g.senders.draw(rng)), To: trace.Receiver(g.receivers.draw(rng))}
	}
	b := g.batches.draw(rng)
	in, out := g.in(b), g.o.Batch(b).Out
	return trace.Pair{From: in[rng.IntN(len(in))].User, To: out[rng.IntN(len(out))].User}
}

// chance returns the probability that one draw gives p.
func (g *proposal) chance(p trace.Pair) float64 {
	var together float64
	few, many := g.o.Sent(p.From), g.o.Received(p.To)
	if len(few) > len(many) {
		few, many = many, few
	}
	for _, a := range few {
		i, ok := slices.BinarySearchFunc(many, a, func(x, y trace.Activity) int { return cmp.Compare(x.Batch, y.Batch) })
		if many = many[i:]; ok {
			together += g.perPair[a.Batch]
		}
	}
	return g.fromBatch*together + (1-g.fromBatch)*g.senders.chance(int(p.From))*g.receivers.chance(int(p.To))
}

// A categorical draws an index in proportion to its weight. It holds the running sums.
type categorical []int

func (u *categorical) add(weight int) { *u = append(*u, u.total()+weight) }

func (u *categorical) total() int { return u.before(len(*u)) }

func (u *categorical) before(i int) int {
	if i == 0 {
		return 0
	}
	return (*u)[i-1]
}

func (u *categorical) chance(i int) float64 {
	return float64(u.before(i+1)-u.before(i)) / float64(u.total())
}

func (u *categorical) draw(rng *rand.Rand) int { return sort.SearchInts(*u, 1+rng.IntN(u.total())) }
