package matching

import (
	"context"
	"math/rand/v2"
	"slices"
)

// beliefs are what a propagation hands on.
type beliefs struct {
	hints    [][]hint             // for each chain
	contacts map[[2]int32]float32 // the probability that one node writes to another, unless it is tiny
}

// run sweeps the rounds forwards and backwards in turn, and draws hints for so many
// chains. Beliefs harden with every sweep, so the chains get those of several, the last first.
func (g *propagation) run(ctx context.Context, chains int, rng *rand.Rand) (beliefs, error) {
	b, last := beliefs{contacts: map[[2]int32]float32{}}, mostBeliefSweeps
	if g.anonymity > hugeAnonymity {
		last = hugeBeliefSweeps
	}
	b.hints = make([][]hint, chains)
	stages, stage := min(chains, beliefStages), 0
	for sweep := 0; stage < stages; sweep++ {
		if err := g.sweep(ctx, sweep); err != nil {
			return b, err
		}
		if sweep == fewestBeliefSweeps+(last-fewestBeliefSweeps)*(stage+1)/stages {
			stage++
			for k := stages - stage; k < chains; k += stages {
				b.hints[k] = g.hints(rng)
			}
			g.addContacts(b.contacts, 1/float32(stages))
		}
		if sweep > 1 {
			g.learn()
		}
	}
	return b, nil
}

// addContacts adds a share of the probability of each direction of each dyad.
func (g *propagation) addContacts(contacts map[[2]int32]float32, share float32) {
	silent := slices.Repeat([][2]float32{{1, 1}}, len(g.dyads)) // by direction, if the dyad exists
	for _, cells := range g.cells {
		for _, c := range cells {
			silent[c.dyad][directionOf(g.counts[in][c.counts[in]].node, g.counts[out][c.counts[out]].node)] *= 1 - c.chance
		}
	}
	for k, neither := range silent {
		d := &g.dyads[k]
		for _, nodes := range [2][2]int32{d.nodes, {d.nodes[1], d.nodes[0]}} {
			if chance := g.chance(d) * (1 - neither[directionOf(nodes[0], nodes[1])]) / (1 - neither[0]*neither[1]); chance > leastContact {
				contacts[nodes] += share * chance
			}
		}
	}
}

// hints draws dyads from the beliefs, and then their messages.
func (g *propagation) hints(rng *rand.Rand) (hints []hint) {
	chances := make([]float32, len(g.dyads)) // or 0 for those not drawn
	for k := range g.dyads {
		if chance := g.chance(&g.dyads[k]); rng.Float32() < chance {
			chances[k] = chance
		}
	}
	for round, cells := range g.cells {
		for _, c := range cells {
			if chances[c.dyad] == 0 || rng.Float32() >= c.chance {
				continue
			}
			from, to := g.counts[in][c.counts[in]].node, g.counts[out][c.counts[out]].node
			for n := range int(c.size + rng.Float32()) {
				hints = append(hints, hint{from, to, anyInput, g.outputs[round], float32(n+1) * race(c.chance*chances[c.dyad], rng)})
			}
		}
	}
	return sortHints(hints)
}
