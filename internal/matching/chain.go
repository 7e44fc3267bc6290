package matching

import (
	"math/rand/v2"
	"slices"

	"github.com/mixaudit/mixaudit/trace"
)

// A chain is one Markov chain over the matchings of inputs to outputs.
type chain struct {
	*problem
	prior *prior
	bits  *rand.PCG
	rng   *rand.Rand

	mate [2][]int32 // each packet's partner, or none
	dyadTable
	graph graph
	rate  rate
	pace  pace

	perPseudocount float32 // what a dyad's weight gains for each, while the chain warms up

	longestWorm int
	leastBlock  float64

	block block
	moved func(move) // if not nil, is told of each move in the dyads

	knowledge trace.Knowledge // the observer's, and the contacts that this chain drew
}

// newChain returns a chain with no links, and with room for so many pinned dyads.
func newChain(m *prior, pinned int, bits *rand.PCG) *chain {
	p := m.problem
	c := &chain{
		problem: p, prior: m, bits: bits, rng: rand.New(bits),
		graph: newGraph(m), rate: newRate(p), pace: pace{worms: usualWork}, block: newBlock(p.nodes),
		longestWorm: longestWorm, leastBlock: leastBlock,
	}
	for side := range p.sides {
		c.mate[side] = slices.Repeat([]int32{none}, len(p.sides[side].packets))
	}
	pairs := min(len(c.mate[in]), len(c.mate[out]), len(p.sides[in].nodeOf)*len(p.sides[out].nodeOf))
	c.dyadTable = newDyadTable(p.nodes, pairs+pinned)
	return c
}

// use changes the chain's prior.
func (c *chain) use(m *prior) {
	if m == c.prior {
		return
	}
	c.prior, c.graph.prior = m, m
	for k := range c.dyads {
		d := &c.dyads[k]
		d.whole = m.whole(d.summary, d.span())
	}
}

// logPrior returns the log weight that a prior gives to the chain's matching, apart
// from the communities and the observer's knowledge.
func (c *chain) logPrior(m *prior) float64 {
	v := -m.perEdge * lgamma(float64(c.graph.edges+1))
	for k := range c.dyads {
		if d := &c.dyads[k]; len(d.events) > 0 {
			v += m.dyad(d)
		}
	}
	for _, degree := range c.graph.degree {
		v += m.byDegree[degree]
	}
	return v
}

// change puts a link's message into the dyads or takes it out, and returns the change
// in the log prior. It leaves the mates alone.
func (c *chain) change(l link, sign int32) float64 {
	if !l.whole() {
		return 0
	}
	e := edit{from: c.sides[in].node[l[in]], to: c.sides[out].node[l[out]], sign: sign}
	e.event, e.dyad = c.event[l[in]]|event(directionOf(e.from, e.to)), c.find(e.from, e.to)
	gain := c.prior.weigh(&c.dyads[e.dyad], &e) + c.graph.change(e.from, e.to, e.degree)
	c.apply(&e)
	return gain
}

// A move replaces one link by another.
type move struct{ drop, add link }

func (m move) reverse() move { return move{m.add, m.drop} }

// force makes a move in the dyads, and returns the change in the log prior. It adds
// first, so that a dyad which both links are in keeps its place.
func (c *chain) force(m move) float64 { return c.change(m.add, 1) + c.change(m.drop, -1) }

// adopt takes the links of a first matching.
func (c *chain) adopt(mates []int32) {
	for i, j := range mates {
		if c.mate[in][i] = j; j != none {
			c.mate[out][j] = int32(i)
			c.rate.sent[c.sides[in].node[i]]++
			c.change(link{int32(i), j}, 1)
		}
	}
}
