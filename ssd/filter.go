package ssd

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/ssd/likelihood"
	"github.com/mixaudit/mixaudit/ssd/particle"
	"github.com/mixaudit/mixaudit/trace"
)

// surprise is added to every density of the model. When the volumes force a rate
// that the model rules out, or whose density underflows, the volumes win.
const surprise = 1e-100

// A Filter follows one pair, an epoch at a time. Make one with
// [Estimator.Filter]. It is not safe for concurrent use.
//
// It is the filter of Section 4, with less left to chance. The three rates that
// are of no interest are integrated out, and the rate 0, which most pairs have
// and which would take up most of the particles, is kept as one exact weight.
type Filter struct {
	model Model
	rng   *rand.Rand

	started         bool
	zero            state
	pZero, pTalking float64             // the weights of zero, and of all particles together
	particles       particle.Set[state] // by rising rate; equally weighted between epochs
	next            particle.Set[state]
	pContact        float64

	proposal       proposal
	rate, messages Distribution // storage for the latest Posterior
}

// A state is a rate, and how it came about.
type state struct {
	rate   float64
	unsent float64 // the probability, given the rate, that the pair has never sent a message
}

func newFilter(model Model, particles int, rng *rand.Rand) *Filter {
	newSet := func() particle.Set[state] {
		return particle.Set[state]{Values: make([]state, particles), Weights: make([]float64, particles)}
	}
	return &Filter{
		model: model, rng: rng, particles: newSet(), next: newSet(),
		rate: Distribution{make([]float64, particles+1), make([]float64, particles+1)},
	}
}

// Step takes the pair's volumes in each batch of the next epoch; see
// [trace.Observed.View]. The mix must empty at each flush. After an error the
// filter believes what it did before.
func (f *Filter) Step(batches []trace.Volumes) (Posterior, error) {
	for i, v := range batches {
		if v.A+v.O != v.B+v.OPrime {
			return Posterior{}, fmt.Errorf("batch %d: %d packets went in and %d came out: for cover traffic use StepCovered", i, v.A+v.O, v.B+v.OPrime)
		}
	}
	return f.StepCovered(batches, nil)
}

// StepCovered is [Filter.Step] for a mix with cover traffic. It also takes the
// expected dummies of each batch.
func (f *Filter) StepCovered(batches []trace.Volumes, dummies []likelihood.Dummies) (Posterior, error) {
	if f == nil || f.model == nil {
		return Posterior{}, errors.New("the filter was not made by Estimator.Filter")
	}
	p, err := f.step(batches, dummies)
	return p.clone(), err
}

// step returns a Posterior that is valid until the next step.
func (f *Filter) step(batches []trace.Volumes, dummies []likelihood.Dummies) (Posterior, error) {
	counts, err := likelihood.Marginal(batches, dummies)
	if err != nil {
		return Posterior{}, err
	}
	if idle(batches) {
		return Posterior{PContact: f.pContact, Idle: true}, nil
	}
	if err := f.update(counts); err != nil {
		return Posterior{}, err
	}
	p := Posterior{Rate: f.rate, Messages: f.messages, PContact: f.pContact, ESS: f.particles.ESS()}
	return p, f.particles.Resample(f.rng.Float64())
}

// idle reports whether Alice sent nothing in an epoch, or Bob received nothing.
func idle(batches []trace.Volumes) bool {
	return !slices.ContainsFunc(batches, func(v trace.Volumes) bool { return v.A > 0 }) ||
		!slices.ContainsFunc(batches, func(v trace.Volumes) bool { return v.B > 0 })
}

// update replaces the particles with a weighted sample of the next epoch's rate.
func (f *Filter) update(counts likelihood.Counts) error {
	messages := make([]float64, len(counts.Weights))
	var invalid error
	// weigh turns a forecast into a weight, by the likelihood of the rate.
	weigh := func(rate float64, prior forecast, scale float64) (state, float64) {
		if !(prior.all > 0 && prior.all <= math.MaxFloat64) {
			invalid = fmt.Errorf("the model gives the rate %v a density that is negative or not finite", rate)
		}
		l, none := counts.Add(messages, rate, scale*prior.all)
		s := state{rate: rate}
		if none > 0 {
			s.unsent = prior.unsent / prior.all * (none / l)
		}
		return s, scale * prior.all * l
	}

	ancestors := f.particles.Values
	zero, pZero := weigh(0, f.forecast(0, ancestors), 1)

	// New rates and their ancestors are paired on a randomly shifted lattice,
	// which covers the pairs far more evenly than independent draws would.
	n := len(ancestors)
	f.proposal.fit(counts, f)
	draws := f.proposal.draws(n, f.rng.Float64())
	ancestor, stride := f.rng.IntN(n), latticeStride(n)
	for i := range n {
		rate, width := draws.next()
		f.next.Values[i], f.next.Weights[i] = weigh(rate, f.forecast(rate, ancestors[ancestor:ancestor+1]), width)
		if ancestor += stride; ancestor >= n {
			ancestor -= n
		}
	}
	if invalid != nil {
		return invalid
	}
	pTalking, err := f.next.Normalise()
	if err != nil {
		return err
	}

	total := pZero + pTalking
	f.started, f.zero, f.pZero, f.pTalking = true, zero, pZero/total, pTalking/total
	f.particles, f.next = f.next, f.particles
	f.summarise(counts.Least, messages)
	return nil
}

// A forecast is the density of a rate before the epoch's batches are seen, and
// the part of it in which the pair has never sent a message.
type forecast struct{ all, unsent float64 }

// forecast sums over the rate 0, and over ancestors that stand for all particles.
func (f *Filter) forecast(rate float64, ancestors []state) forecast {
	if !f.started {
		d := f.model.Prior(rate) + surprise
		return forecast{d, d}
	}
	d := f.pZero * (f.model.Density(0, rate) + surprise)
	sum := forecast{d, d * f.zero.unsent}
	share := f.pTalking / float64(len(ancestors))
	for i, a := range ancestors {
		if i == 0 || a.rate != ancestors[i-1].rate { // resampling leaves copies side by side
			d = share * (f.model.Density(a.rate, rate) + surprise)
		}
		sum.all += d
		sum.unsent += d * a.unsent
	}
	return sum
}

func (f *Filter) summarise(least int, messages []float64) {
	f.rate.weights[0] = f.pZero
	unsent := f.pZero * f.zero.unsent
	for i, s := range f.particles.Values {
		w := f.pTalking * f.particles.Weights[i]
		f.rate.values[i+1], f.rate.weights[i+1] = s.rate, w
		unsent += w * s.unsent
	}
	// A float64 near 1 cannot tell 1 - 1e-20 from 1 - 1e-40, nor either from a
	// forced 1. Squeezing the smallest doubts keeps the pairs in order.
	if small := 1e-9; unsent < small {
		unsent = small / (1 - math.Log(unsent/small))
	}
	f.pContact = max(1-unsent, 0)

	total := floats.Sum(messages)
	f.messages = Distribution{f.messages.values[:0], messages}
	for i := range messages {
		messages[i] /= total
		f.messages.values = append(f.messages.values, float64(least+i))
	}
}

// latticeStride returns a number near n over the golden ratio that has no factor
// in common with n, so that stepping by it visits each of n places once.
func latticeStride(n int) int {
	for stride := int(float64(n) / math.Phi); ; stride++ {
		a, b := n, stride
		for b > 0 {
			a, b = b, a%b
		}
		if a == 1 {
			return stride
		}
	}
}
