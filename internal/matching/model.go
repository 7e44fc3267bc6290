package matching

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
)

// A Model is a prior over who writes to whom.
type Model struct {
	weights Weights
	static  bool
}

// Dynamic returns contacts that start and end, with bursts, replies and communities.
func Dynamic() Model { return Model{weights: fitted} }

// WithWeights returns [Dynamic] with other weights.
func WithWeights(w Weights) Model { return Model{weights: w} }

// Static returns fixed profiles with a symmetric Dirichlet prior, as in Vida.
func Static() Model { return Model{static: true} }

// priors returns the prior in which a chain warms up, and the model's own. Logs differ in
// how large their bursts are, and the counts do not tell, so every other chain keeps
// bursts in the urn too: among regular senders, only while it warms up.
func (m Model) priors(p *problem, chain int) (warm, own *prior) {
	if m.static {
		own = dirichletPrior(p, firstConcentration)
		return own, own
	}
	regular := min(max((usualBurstiness-p.burstiness())/(usualBurstiness-regularBurstiness), 0), 1)
	mixed := func(share, bursts float64) *prior {
		urn := Weights{steady: 1, dyads: steadyDyads, largeCells: bursts * float64(chain%2)}
		return newPrior(p, m.weights.towards(urn, max(share, regularShare*regular)))
	}
	return mixed(warmShare, urnBursts), mixed(ownShare, urnBursts*(1-regular))
}

// burstiness returns how many pairs of messages share a sender and a slot, over how many
// would at steady rates. The prior of bursts would split a steady contact in two. Dummies
// that pass for messages smooth the counts, so among them it is taken to be usual.
func (p *problem) burstiness() float64 {
	if p.sides[in].identified() <= leastIdentified {
		return usualBurstiness
	}
	inputs, perSlot := &p.sides[in], make([]float64, p.slots)
	var together, bySender float64
	for node, own := range inputs.byNode {
		var earlier float64 // in the slot
		for k, i := range own {
			if k > 0 && p.event[i].slot() != p.event[own[k-1]].slot() {
				earlier = 0
			}
			chance := float64(inputs.packets[i].Real)
			together, earlier = together+2*chance*earlier, earlier+chance
			perSlot[p.event[i].slot()] += chance
		}
		bySender += inputs.volume[node] * inputs.volume[node]
	}
	return together * inputs.total * inputs.total / (bySender * floats.Dot(perSlot, perSlot))
}

// dirichletPrior gives each sender's profile a total concentration.
func dirichletPrior(p *problem, concentration float64) *prior {
	m, each := newPrior(p, Weights{}), concentration/float64(len(p.sides[out].nodeOf))
	m.byMessages = tabulate(p.largest+2, func(n float64) float64 { return lgamma(n+each) - lgamma(each) })
	return m
}

// concentrate refits a static chain's concentration, by Minka's fixed point for the
// Dirichlet-multinomial law, with each pair as one draw from the base measure.
func (c *chain) concentrate() {
	old, draws := c.rate.offset, 1.0
	for _, n := range c.rate.sent {
		draws += old * (mathext.Digamma(float64(n)+old) - mathext.Digamma(old))
	}
	c.rate.offset = min(old*float64(c.graph.edges+1)/draws, float64(len(c.sides[out].nodeOf)))
	c.use(dirichletPrior(c.problem, c.rate.offset))
}
