package matching

import (
	"context"
	"math"
	"math/bits"
	"slices"
)

// A propagation fits the screened dyads by loopy belief propagation (Pearl 1988), between
// each dyad's chain of activity and the counts. Unlike the mean field it weighs a dyad as
// a whole, and sees that a burst of three at one user matches one of three at another. It
// errs in other places, so chains that start from the two disagree where either is wrong.
type propagation struct {
	*rounds
	dyads []dyadBelief
	cells [][]cellBelief // by round, and then by dyad
	ratio [][]float32    // by round: for each cell and size, the answer of its receiver's count

	slot    []int32   // of each round, on a clock that counts messages
	length  []float32 // of each round, in slots
	silence []transition
	silent  float32 // the probability that a dyad has no cell in the window

	sizes  bySize       // the law of a cell's size
	class  []uint8      // of each node: the bits of its volume
	degree [33]float32  // the mean number of dyads in each class
	tilt   [2][]float32 // of each count
	novel  []bySize     // by round: the receivers' answers, each times its degree

	singleShare float32 // of the dyads have one cell, and so escape the screen

	roundState
}

// A dyadBelief is a dyad as the sweep has seen it so far.
type dyadBelief struct {
	activity
	slot  int32
	prior float32 // odds
	nodes [2]int32
}

// A cellBelief is a meeting. The two of one dyad and round are adjacent, and the first holds beyond.
type cellBelief struct {
	counts [2]int32
	dyad   int32
	sizes  uint8   // that it can have
	share  float32 // of the dyad's cells that go this way
	reply  float32 // times likelier is a cell here if there is one the other way

	ratio  float32  // the likelihood ratio of a cell here, times its direction's share
	chance float32  // of such a cell, if the dyad exists
	size   float32  // and its mean size
	beyond activity // the message from the rounds that this sweep has yet to visit
}

func newPropagation(p *problem, r *rounds, dyads [][]meeting) *propagation {
	g := &propagation{singleShare: firstSingleShare, rounds: r, silence: silentTransitions(p.slots), novel: make([]bySize, r.len())}
	first := firstActivity()
	first = first.after(&g.silence[p.slots])
	g.silent = first.odds()
	var seen float64
	for round := range int32(r.len()) {
		var messages float64
		for _, c := range r.counts[out][r.of(out, round).lo:r.of(out, round).hi] {
			messages += float64(c.messages) * float64(p.slots) / p.sides[out].total
		}
		g.slot, g.length = append(g.slot, int32(min(seen+messages/2+0.5, float64(p.slots)))), append(g.length, float32(messages))
		seen += messages
	}
	for k := range g.sizes {
		g.sizes[k] = (1 - math.Pow(2, 1-sizeExponent)) * math.Pow(float64(k+1), -sizeExponent)
	}
	for node := range p.nodes {
		g.class = append(g.class, uint8(bits.Len32(uint32(p.sides[in].volume[node]+p.sides[out].volume[node]+0.5))))
	}
	for class := range g.degree {
		g.degree[class] = firstDegree(class)
	}
	for side, counts := range r.counts {
		g.tilt[side] = slices.Repeat([]float32{1}, len(counts))
	}
	g.layOut(p, dyads)
	return g
}

func firstDegree(class int) float32 { return float32(math.Exp2(degreeExponent * float64(class-1))) }

// layOut sorts the dyads' meetings by round.
func (g *propagation) layOut(p *problem, dyads [][]meeting) {
	perRound := make([]int, g.len())
	for _, dyad := range dyads {
		for _, m := range dyad {
			perRound[m.round>>1]++
		}
	}
	g.cells, g.ratio, g.dyads = carve[cellBelief](perRound), make([][]float32, g.len()), make([]dyadBelief, len(dyads))
	clear(perRound)
	for k, dyad := range dyads {
		d := &g.dyads[k]
		u, v := g.counts[in][dyad[0].counts[in]].node, g.counts[out][dyad[0].counts[out]].node
		forth, back := math.Sqrt(p.sides[in].volume[u]*p.sides[out].volume[v]), math.Sqrt(p.sides[in].volume[v]*p.sides[out].volume[u])
		d.nodes = [2]int32{u, v}
		for _, m := range dyad {
			sent, received := g.counts[in][m.counts[in]], g.counts[out][m.counts[out]]
			c := cellBelief{counts: m.counts, dyad: int32(k), sizes: uint8(min(sent.most(), received.most())), reply: bothWays * m.reply, share: float32(forth / (forth + back))}
			if sent.node != u {
				c.share = 1 - c.share
			}
			g.cells[m.round>>1] = append(g.cells[m.round>>1], c)
			perRound[m.round>>1] += int(c.sizes)
		}
	}
	for round, n := range perRound {
		g.ratio[round] = slices.Repeat([]float32{1}, n)
	}
}

// most returns the largest cell that a count may hold.
func (c count) most() int {
	if isExact(c.messages) {
		return min(int(c.messages+0.5), largestCell)
	}
	return min(int(2*c.messages+1), largestCell)
}

// sweep visits every round. Sweep 0 only fills in the messages of silence.
func (g *propagation) sweep(ctx context.Context, number int) error {
	var ends float32
	for _, class := range g.class {
		ends += g.degree[class]
	}
	slots := int32(len(g.silence) - 1)
	for k := range g.dyads {
		d := &g.dyads[k]
		chance := g.degree[g.class[d.nodes[0]]] * g.degree[g.class[d.nodes[1]]] / ends / (1 - g.silent)
		d.activity, d.slot, d.prior = firstActivity(), 0, chance/(1-min(chance, 0.9))
	}
	g.sized, g.singles = bySize{}, [len(g.degree)]float32{}
	for round := range g.len() {
		if err := ctx.Err(); err != nil {
			return err
		}
		slot := g.slot[round]
		if number%2 == 0 {
			round = g.len() - 1 - round
			slot = slots - g.slot[round]
		}
		g.predict(round, slot)
		if number > 0 {
			g.match(round, g.length[round]*g.singleShare/float32(slots)/ends, number == 1)
		}
		g.update(round)
	}
	for k := range g.dyads {
		d := &g.dyads[k]
		d.activity = d.after(&g.silence[slots-d.slot])
	}
	return nil
}

// chance returns the probability that a dyad has a message, after a sweep.
func (g *propagation) chance(d *dyadBelief) float32 {
	odds := d.odds() * d.prior
	return max(odds-g.silent*d.prior, 0) / (1 + odds)
}

// learn is an M step for the degrees, the share of single cells and the sizes. It also drops the
// dyads that have no chance left.
func (g *propagation) learn() {
	dyads, nodes := g.singles, [len(g.degree)]float32{}
	for _, class := range g.class {
		nodes[class]++
	}
	alive := make([]bool, len(g.dyads))
	for k := range g.dyads {
		d := &g.dyads[k]
		chance := g.chance(d)
		dyads[g.class[d.nodes[0]]] += chance
		dyads[g.class[d.nodes[1]]] += chance
		alive[k] = chance > leastChance
	}
	var singles, all float32
	for class, n := range dyads {
		singles, all = singles+g.singles[class], all+n
	}
	g.singleShare = min(max(singles/max(all, 1), leastSingleShare), 1)
	for class := range g.degree {
		g.degree[class] = (max(dyads[class], 0) + degreePrior*firstDegree(class)) / (nodes[class] + degreePrior)
	}
	var cells float64
	for k := range g.sized {
		g.sized[k] += sizePrior * g.sizes[k]
		cells += g.sized[k]
	}
	for k, n := range g.sized {
		g.sizes[k] = n / cells
	}
	for round, cells := range g.cells {
		ratios := g.ratio[round]
		g.cells[round], g.ratio[round] = cells[:0], ratios[:0]
		for _, c := range cells {
			if alive[c.dyad] {
				g.cells[round], g.ratio[round] = append(g.cells[round], c), append(g.ratio[round], ratios[:c.sizes]...)
			}
			ratios = ratios[c.sizes:]
		}
	}
}
