package propagation

import "math"

const (
	tiny = 1e-12 // keeps a divisor above 0

	// A sum less one of its terms keeps at least this share, which is beyond rounding.
	leastRest = 1e-6
)

func without(sum, term float64) float64 { return max(sum-term, leastRest*sum) }

// cavity returns an edge's likelihood, over the rate of all else that its entry may be.
func (g *graph) cavity(e edge) float64 {
	return float64(e.likelihood) / without(g.entries[e.entry].total, float64(e.message))
}

// claim sets an edge's message. The edge has a rate and a cavity, and its exit a total.
func (g *graph) claim(e *edge, rate, cavity, total float64) {
	message, to := float32(float64(e.likelihood)*rate/without(total, rate*cavity)), &g.entries[e.entry]
	if e.message > 0 {
		to.total = max(to.total+float64(message)-float64(e.message), to.unmatched)
	}
	e.message = message
}

// sweep updates the exits one by one, since doing all at once would oscillate. With
// informed, each suspect takes its rate from the pair's other exits.
func (g *graph) sweep(informed bool) {
	var suspects, edges, loops int32
	for i := range g.exits {
		x := &g.exits[i]
		own, first := g.suspects[suspects:x.suspectsEnd], edges
		others := x.stray
		g.cavities = g.cavities[:0]
		for j := range own {
			s := &own[j]
			if rate := g.rates.remove(s.pair, float64(s.ratio)); informed {
				s.rate = float32(rate)
			}
			for ; edges < s.edgesEnd; edges++ {
				cavity := g.cavity(g.edges[edges])
				others += cavity * (float64(s.rate) + g.deliverRate*g.entries[g.edges[edges].entry].dummy)
				g.cavities = append(g.cavities, cavity)
			}
		}
		total, next := g.matchLoops(g.loops[loops:x.loopsEnd], others), first
		for j := range own {
			s, sum := &own[j], 0.0
			for ; next < s.edgesEnd; next++ {
				e, cavity := &g.edges[next], g.cavities[next-first]
				g.claim(e, float64(s.rate)+g.deliverRate*g.entries[e.entry].dummy, cavity, total)
				sum += cavity
			}
			ratio := sum / without(total, sum*float64(s.rate))
			if s.ratio > 0 {
				ratio = math.Sqrt(ratio * float64(s.ratio)) // damping
			}
			s.ratio = float32(ratio)
			g.rates.include(s.pair, float64(s.ratio))
		}
		suspects, loops = x.suspectsEnd, x.loopsEnd
	}
	g.recount()
}

// matchLoops updates the edges of one exit's loops, and returns the exit's total.
func (g *graph) matchLoops(loops []edge, others float64) (total float64) {
	first := len(g.cavities)
	total = others
	for _, e := range loops {
		cavity := g.cavity(e)
		total += cavity * (g.loopRate + g.deliverRate) * g.entries[e.entry].dummy
		g.cavities = append(g.cavities, cavity)
	}
	for i, cavity := range g.cavities[first:] {
		g.claim(&loops[i], (g.loopRate+g.deliverRate)*g.entries[loops[i].entry].dummy, cavity, total)
	}
	g.cavities = g.cavities[:first]
	return total
}

// recount sums the entries' totals and the pairs' likelihoods afresh, so that
// rounding errors do not build up.
func (g *graph) recount() {
	for i := range g.entries {
		g.entries[i].total = g.entries[i].unmatched
	}
	for _, edges := range [][]edge{g.edges, g.loops} {
		for _, e := range edges {
			g.entries[e.entry].total += float64(e.message)
		}
	}
	for _, s := range g.suspects {
		g.rates.observe(s.pair, float64(s.ratio))
	}
}
