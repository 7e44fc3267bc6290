package ssd

import (
	"math"

	"github.com/mixaudit/mixaudit/ssd/likelihood"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	// gridRates counts the rate 0 and the cells of positive rates, which reach about 40.
	gridRates = 14
	// Cells are even in the square root of the rate, where Poisson noise is, and then widen.
	gridWidth, gridGrowth = 0.3, 0.2
	// gridCounts is more messages in an epoch than the highest rate makes likely.
	gridCounts = 64
	// likelyContact is the probability of contact from which a pair gets the particle
	// filter. A ranking must be right 9 times in 10, so it seldom names a pair below it.
	likelyContact = 0.5
)

// A byRate has a value for each rate of a grid.
type byRate [gridRates]float64

// A grid is the filter's model as a hidden Markov chain over a few low rates. Its
// forward algorithm (a point-mass filter) gives the particle filter's answers for pairs that
// seem silent, as nearly all do, for a small part of the work.
type grid struct {
	prior   byRate
	into    [gridRates]byRate  // transition probabilities, by the new rate and then the old
	poisson [gridCounts]byRate // by count
}

func newGrid(m Model) *grid {
	var edges, rates byRate
	for i, root := 1, 0.0; i < gridRates; i++ {
		root += max(gridWidth, gridGrowth*root)
		edges[i], rates[i] = root*root, (edges[i-1]+root*root)/2
	}
	mass := func(cell int, density func(rate float64) float64) (sum float64) {
		if cell == 0 {
			return density(0)
		}
		const points = 16
		width := (edges[cell] - edges[cell-1]) / points
		for i := range points {
			sum += width * density(edges[cell-1]+(float64(i)+0.5)*width)
		}
		return sum
	}
	g := new(grid)
	for to, rate := range rates {
		g.prior[to] = mass(to, m.Prior)
		for from := range rates {
			g.into[to][from] = mass(to, func(rate float64) float64 { return m.Density(rates[from], rate) })
		}
		g.poisson[0][to] = math.Exp(-rate)
		for k := 1; k < gridCounts; k++ {
			g.poisson[k][to] = g.poisson[k-1][to] * rate / float64(k)
		}
	}
	return g
}

// Screen returns a pair's messages in all epochs and its probability of contact, which are
// all that package metrics ranks by. It reports false for a pair that needs the particles.
func (e *estimates) Screen(p trace.Pair) (messages, contact float64, ok bool) {
	if e.Prior != nil {
		return 0, 0, false
	}
	if e.views.apart(p) {
		return 0, 0, true
	}
	g := e.grid()
	all, unsent := g.prior, g.prior // the forecast, and its part in which no message was ever sent
	for _, v := range e.views.of(p) {
		if idle(v.batches) {
			continue
		}
		counts, err := likelihood.Marginal(v.batches, v.dummies)
		if err != nil || counts.Least > 0 {
			return 0, 0, false
		}
		mean, silence := g.update(&all, &unsent, counts.Weights)
		if messages, contact = messages+mean, max(1-silence, 0); !(contact < likelyContact) {
			return 0, 0, false
		}
	}
	return messages, contact, true
}

// update takes an epoch's likelihood of each count, and turns its forecast into the next
// one's. It returns the epoch's expected messages, and the probability of none so far.
func (g *grid) update(all, unsent *byRate, counts []float64) (mean, silence float64) {
	var after, afterUnsent byRate
	var total float64
	for k, weight := range counts[:min(len(counts), gridCounts)] {
		var sum float64
		for i, p := range &g.poisson[k] {
			term := weight * p * all[i]
			after[i], sum = after[i]+term, sum+term
		}
		total, mean = total+sum, mean+float64(k)*sum
	}
	for i, p := range &g.poisson[0] {
		afterUnsent[i] = counts[0] * p * unsent[i]
		silence += afterUnsent[i]
	}
	for to := range g.into {
		var a, u float64
		for from, p := range &g.into[to] {
			a, u = a+p*after[from], u+p*afterUnsent[from]
		}
		all[to], unsent[to] = a/total, u/total
	}
	return mean / total, silence / total
}
