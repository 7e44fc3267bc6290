package ssd

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/ssd/likelihood"
)

// On the scale of square roots, a Poisson count has a deviation of 1/2 whatever
// its rate. So one cell width suits all rates.
const (
	cellWidth = 0.5
	margin    = 7 // cells beyond the highest rate in sight
)

// defensiveShare of the proposal follows the likelihood alone, in case its guess at the
// posterior is poor (defensive importance sampling).
const defensiveShare = 0.1

// A proposal is a histogram of positive rates, over their square roots. It
// stands for the paper's fixed mixture M, but is fitted to each epoch, so it
// reaches whatever rate the volumes allow and wastes few particles.
type proposal struct {
	cells      []float64 // probabilities
	likelihood []float64
}

// fit makes the proposal a flattened guess at the posterior.
func (p *proposal) fit(counts likelihood.Counts, f *Filter) {
	all := f.particles.Values
	n := len(all)
	typical := [...]state{all[n/8], all[n*3/8], all[n*5/8], all[n*7/8]}
	highest := max(float64(counts.Least+len(counts.Weights)-1), all[n-1].rate)

	p.cells, p.likelihood = p.cells[:0], p.likelihood[:0]
	for cell := range int(math.Sqrt(highest)/cellWidth) + margin {
		root := (float64(cell) + 0.5) * cellWidth
		l := counts.At(root*root) * root
		p.likelihood = append(p.likelihood, l)
		p.cells = append(p.cells, math.Sqrt(l)*math.Sqrt(f.forecast(root*root, typical[:]).all))
	}
	floats.Scale((1-defensiveShare)/floats.Sum(p.cells), p.cells)
	floats.AddScaled(p.cells, defensiveShare/floats.Sum(p.likelihood), p.likelihood)
}

// draws are evenly spaced quantiles of a proposal, in rising order.
type draws struct {
	cells    []float64
	cell     int
	position float64 // the probability between the start of the cell and the next draw
	share    float64 // the probability between draws
}

// draws returns n quantiles, shifted by u in [0, 1).
func (p *proposal) draws(n int, u float64) draws {
	cells := p.cells
	for len(cells) > 1 && cells[len(cells)-1] == 0 {
		cells = cells[:len(cells)-1]
	}
	share := 1 / float64(n)
	return draws{cells: cells, position: (1 - u) * share, share: share}
}

// next returns a positive rate, and the width of the range of rates that it
// stands for: 1 / (n x the proposal's density).
func (d *draws) next() (rate, width float64) {
	for d.position > d.cells[d.cell] && d.cell < len(d.cells)-1 {
		d.position -= d.cells[d.cell]
		d.cell++
	}
	stretch := cellWidth / d.cells[d.cell]
	root := float64(d.cell)*cellWidth + min(d.position*stretch, cellWidth)
	d.position += d.share
	return root * root, 2 * root * stretch * d.share
}
