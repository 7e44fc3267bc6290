package evolution

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/trace"
)

const (
	mostRounds           = 40   // of three EM steps each
	leastGain            = 0.05 // in log-likelihood; a round that gains less ends the fit
	longestExtrapolation = 50   // in EM steps
	stepIterations       = 500  // of the EM for Eq. 5 alone, which is cheap
)

// Fit estimates a model for the filter of package ssd from real traffic, by
// expectation maximisation. The windows must have epochs of one length, and the
// model is for that length. With too few messages, the error wraps
// [trace.ErrTooLittleData].
//
// The three probabilities of a zero rate are those of [FitProcess]. The steps are
// fitted to the changes in positive counts, as in the paper's Fig. 2, and the model
// is Eq. 6 as printed. Counts change more than rates do, and the wider steps
// follow real conversations, which come in bursts, far better.
func Fit(ctx context.Context, windows ...*trace.Truth) (Model, error) {
	m, c, err := fitProcess(ctx, windows)
	if err != nil {
		return Model{}, err
	}
	m.Normalised = false
	return fitSteps(m, c.changesBySize()).ordered(), nil
}

// FitProcess is like [Fit], but returns the normalised model under which the
// traffic is most likely. Use it to generate traffic, or for traffic that follows
// the model.
//
// Counts are Poisson draws from a hidden rate that follows [Model.Next], so an
// empty epoch need not mean a rate of zero. An epoch in which the sender sends
// nothing or the receiver receives nothing is left out, as the filter leaves it
// out. Large inputs are thinned to a fixed, weighted sample.
func FitProcess(ctx context.Context, windows ...*trace.Truth) (Model, error) {
	m, _, err := fitProcess(ctx, windows)
	return m, err
}

func fitProcess(ctx context.Context, windows []*trace.Truth) (Model, *trainingSet, error) {
	c, err := newTrainingSet(ctx, windows)
	if err != nil {
		return Model{}, nil, err
	}
	m, err := newHMM(c.sample()).fit(ctx)
	if err != nil {
		return Model{}, nil, err
	}
	m.Normalised = true
	return m.ordered(), c, nil
}

func (m Model) ordered() Model {
	if m.Small > m.Large {
		m.PSmall, m.Small, m.Large = 1-m.PSmall, m.Large, m.Small
	}
	return m
}

// fitSteps is EM for Eq. 5 alone. It takes the number of steps of each size.
func fitSteps(m Model, steps []step) Model {
	m.PSmall, m.Small, m.Large = 0.9, 1, 10 // about those of Table 1
	for range stepIterations {
		var t stepStatistics
		for _, s := range steps {
			odds := (1 - m.PSmall) / m.PSmall * m.Small / m.Large * math.Exp(s.size/m.Small-s.size/m.Large)
			small := s.times / (1 + odds)
			t.add(0, small, small*s.size)
			t.add(1, s.times-small, (s.times-small)*s.size)
		}
		m = t.mStep(m)
	}
	return m
}

// A stepStatistics holds the expected number and total size of small steps, and of large ones.
type stepStatistics struct{ steps, sizes [2]float64 }

func (t *stepStatistics) add(kind int, steps, sizes float64) {
	t.steps[kind] += steps
	t.sizes[kind] += sizes
}

// mStep updates Eq. 5. Half a step of each kind keeps it inside its range.
func (t stepStatistics) mStep(m Model) Model {
	t.add(0, 0.5, m.Small/2)
	t.add(1, 0.5, m.Large/2)
	m.PSmall, m.Small, m.Large = t.steps[0]/(t.steps[0]+t.steps[1]), t.sizes[0]/t.steps[0], t.sizes[1]/t.steps[1]
	return m
}

// fit runs EM, which is slow when so much is hidden. So after every two steps it
// extrapolates along them (SQUAREM; Varadhan and Roland 2008), and keeps the result
// unless that lowers the likelihood.
func (c *hmm) fit(ctx context.Context) (Model, error) {
	var err error
	improve := func(x unconstrained) (next unconstrained, logLikelihood float64) {
		m := x.model()
		if logLikelihood, err = c.eStep(ctx, m); err != nil {
			return x, 0
		}
		return unconstrainedOf(c.mStep(m)), logLikelihood
	}
	guess := Email()
	guess.Large = max(guess.Large, c.rates[len(c.rates)-1]/20)
	x, last := unconstrainedOf(guess), math.Inf(-1)
	for range mostRounds {
		once, before := improve(x)
		twice, after := improve(once)
		if err != nil || before-last < leastGain {
			return twice.model(), err
		}
		last = before
		extrapolated, reached := improve(extrapolate(x, once, twice))
		if x = twice; reached >= after {
			x = extrapolated
		}
	}
	return x.model(), err
}

// An unconstrained is a model on scales that have no bounds: log-odds and logarithms.
type unconstrained [6]float64

func unconstrainedOf(m Model) unconstrained {
	logit := func(p float64) float64 { return math.Log(p / (1 - p)) }
	return unconstrained{logit(m.Zero), logit(m.Stop), logit(m.StayZero), logit(m.PSmall), math.Log(m.Small), math.Log(m.Large)}
}

func (x unconstrained) model() Model {
	probability := func(x float64) float64 { return 1 / (1 + math.Exp(-min(max(x, -30), 30))) }
	mean := func(x float64) float64 { return min(max(math.Exp(x), MinStep), MaxStep) }
	return Model{
		Zero: probability(x[0]), Stop: probability(x[1]), StayZero: probability(x[2]),
		PSmall: probability(x[3]), Small: mean(x[4]), Large: mean(x[5]),
	}
}

func extrapolate(x, once, twice unconstrained) unconstrained {
	var slope, bend unconstrained
	for i := range x {
		slope[i], bend[i] = once[i]-x[i], twice[i]-2*once[i]+x[i]
	}
	length := min(max(floats.Norm(slope[:], 2)/(floats.Norm(bend[:], 2)+1e-300), 1), longestExtrapolation)
	for i := range x {
		x[i] += 2*length*slope[i] + length*length*bend[i]
	}
	return x
}
