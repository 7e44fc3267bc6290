package evolution

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// Cells are even in the square root of the rate, where Poisson noise is; past a rate of 25 they widen.
	cellWidth, cellGrowth = 0.2, 0.04

	// A rate is left out of an epoch if it makes the count so much less likely than the best
	// rate does. A thousandth of this takes twice as long, and moves a fit by about 1%.
	negligible = 1e-3
)

// An hmm is the two-stage process as a hidden Markov model. State 0 is the rate
// 0; state i is a cell of positive rates, which its centre stands for. A last
// row of each matrix is for the start of a history.
type hmm struct {
	edges, rates []float64 // state i > 0 covers edges[i-1] to edges[i]
	histories    []history
	emissions    map[int]band // by count

	moves    [][]float64 // transition probabilities
	expected [][]float64 // how often each transition is taken, given the histories
}

// A band holds the values of states first, first+1, ...; the others' are negligible.
type band struct {
	first  int
	values []float64
}

func newHMM(histories []history) *hmm {
	c := &hmm{edges: []float64{0}, rates: []float64{0}, histories: histories, emissions: map[int]band{}}
	highest := 0
	for _, h := range histories {
		for _, n := range h.counts {
			highest, c.emissions[n] = max(highest, n), band{}
		}
	}
	for root := 0.0; root < math.Sqrt(float64(highest))+3; {
		last := root * root
		root += max(cellWidth, cellGrowth*root)
		c.edges, c.rates = append(c.edges, root*root), append(c.rates, (last+root*root)/2)
	}
	for n := range c.emissions {
		c.emissions[n] = c.emission(n)
	}
	for range len(c.rates) + 1 {
		c.moves, c.expected = append(c.moves, make([]float64, len(c.rates))), append(c.expected, make([]float64, len(c.rates)))
	}
	return c
}

// emission returns the Poisson probability of a count, up to a factor.
func (c *hmm) emission(count int) band {
	values := make([]float64, len(c.rates))
	for i, rate := range c.rates {
		if values[i] = -rate; count > 0 {
			values[i] += float64(count) * math.Log(rate)
		}
	}
	top := floats.Max(values)
	for i, l := range values {
		values[i] = math.Exp(l - top)
	}
	b := band{values: values}
	for b.values[0] < negligible {
		b.first, b.values = b.first+1, b.values[1:]
	}
	for b.values[len(b.values)-1] < negligible {
		b.values = b.values[:len(b.values)-1]
	}
	return b
}

func (c *hmm) start() int { return len(c.rates) }

// steps returns the probability that an exponential step takes a row's rate
// into a cell, and that probability times the step's mean size there.
func (c *hmm) steps(row, cell int, mean float64) (mass, moment float64) {
	from := 0.0
	if row != c.start() {
		from = c.rates[row]
	}
	low, high := c.edges[cell-1], c.edges[cell]
	for _, sizes := range [...][2]float64{{low - from, high - from}, {from - high, from - low}, {from + low, from + high}} { // up, down, reflected
		a, b := max(sizes[0], 0), max(sizes[1], 0)
		beyondA, beyondB := math.Exp(-a/mean), math.Exp(-b/mean)
		mass += (beyondA - beyondB) / 2
		moment += ((a+mean)*beyondA - (b+mean)*beyondB) / 2
	}
	return mass, moment
}

// eStep fills c.expected, and returns the log-likelihood up to a constant.
func (c *hmm) eStep(ctx context.Context, m Model) (float64, error) {
	for row, moves := range c.moves {
		switch row {
		case 0:
			moves[0] = m.StayZero
		case c.start():
			moves[0] = m.Zero
		default:
			moves[0] = m.Stop
		}
		for cell := 1; cell < len(moves); cell++ {
			small, _ := c.steps(row, cell, m.Small)
			large, _ := c.steps(row, cell, m.Large)
			moves[cell] = (1-moves[0])*(m.PSmall*small+(1-m.PSmall)*large) + 1e-100 // no jump is impossible
		}
		clear(c.expected[row])
	}
	var logLikelihood float64
	var forward [stretch + 1]band
	for _, h := range c.histories {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		logLikelihood += h.pairs * c.smooth(h, forward[:])
	}
	for row, expected := range c.expected {
		floats.Mul(expected, c.moves[row])
	}
	return logLikelihood, nil
}

// smooth is the scaled forward-backward algorithm. It leaves out each
// transition's own probability, which eStep multiplies in once for all.
func (c *hmm) smooth(h history, forward []band) (logLikelihood float64) {
	var scales [stretch]float64
	forward[0] = band{c.start(), append(forward[0].values[:0], 1)}
	for t, count := range h.counts {
		emission, from := c.emissions[count], forward[t]
		to := slices.Grow(forward[t+1].values[:0], len(emission.values))[:len(emission.values)]
		clear(to)
		for i, p := range from.values {
			floats.AddScaled(to, p, c.moves[from.first+i][emission.first:][:len(to)])
		}
		floats.Mul(to, emission.values)
		scales[t] = floats.Sum(to)
		floats.Scale(1/scales[t], to)
		forward[t+1] = band{emission.first, to}
		logLikelihood += math.Log(scales[t])
	}

	// Each forward band gives way to the backward one of the same epoch.
	backward := forward[len(h.counts)].values
	for i := range backward {
		backward[i] = h.pairs
	}
	for t := len(h.counts) - 1; t >= 0; t-- {
		emission, from := c.emissions[h.counts[t]], forward[t]
		floats.Mul(backward, emission.values)
		floats.Scale(1/scales[t], backward)
		for i, p := range from.values {
			floats.AddScaled(c.expected[from.first+i][emission.first:][:len(backward)], p, backward)
			from.values[i] = floats.Dot(c.moves[from.first+i][emission.first:][:len(backward)], backward)
		}
		backward = from.values
	}
	return logLikelihood
}

// mStep maximises the expected log-likelihood under m. Half an observation of
// each outcome keeps every parameter inside its range.
func (c *hmm) mStep(m Model) Model {
	type transitions struct{ zero, all float64 }
	var first, fromZero, fromPositive transitions
	means, shares := [2]float64{m.Small, m.Large}, [2]float64{m.PSmall, 1 - m.PSmall}
	var steps stepStatistics
	for row, expected := range c.expected {
		t := &fromPositive
		switch row {
		case 0:
			t = &fromZero
		case c.start():
			t = &first
		}
		t.zero, t.all = t.zero+expected[0], t.all+floats.Sum(expected)
		for cell := 1; cell < len(expected); cell++ {
			weight := expected[cell] / c.moves[row][cell] * (1 - c.moves[row][0])
			for kind, mean := range means {
				mass, moment := c.steps(row, cell, mean)
				steps.add(kind, weight*shares[kind]*mass, weight*shares[kind]*moment)
			}
		}
	}
	share := func(t transitions) float64 { return (t.zero + 0.5) / (t.all + 1) }
	m.Zero, m.StayZero, m.Stop = share(first), share(fromZero), share(fromPositive)
	return steps.mStep(m)
}
