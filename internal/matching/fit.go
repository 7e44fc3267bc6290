package matching

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mixaudit/mixaudit/internal/parallel"
	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
)

// firstFitted is the first term whose weight is free.
const firstFitted = steady + 1

// An Example is a log behind a mix, to which weights are fitted.
type Example struct {
	Observed *trace.Observed
	Truth    *trace.Truth
}

// A lesson is an example's persistent chain.
type lesson struct {
	*chain
	units [Terms]*prior // each with one term
	truth Weights       // the true matching's statistics
}

// Fit returns the weights under which the true matchings are likeliest, given what was
// observed. The gradient is the statistics of the truth less those of a chain that runs
// beside the fit (persistent contrastive divergence, Tieleman 2008). Every example counts
// the same, whatever its size. It starts from the present weights, and the result is the mean of the last third of the steps.
func Fit(ctx context.Context, examples []Example, steps int) (Weights, error) {
	start := fitted
	lessons, err := parallel.Map(ctx, len(examples), 0, nil, func(ctx context.Context, k int) (*lesson, error) {
		return newLesson(ctx, examples[k], start, k)
	})
	kept, lent, mean := start, start, start
	var information mat.Cholesky
	for step := 0; step < steps && err == nil; step++ {
		if step == 0 || step == steps/3 {
			if err = inform(ctx, lessons, &information); err != nil {
				break
			}
		}
		var gradients []Weights
		gradients, err = parallel.Map(ctx, len(lessons), 0, nil, func(ctx context.Context, k int) (Weights, error) {
			return lessons[k].gradient(ctx, lent)
		})
		gradient := mat.NewVecDense(int(Terms-firstFitted), nil)
		gradient.AddScaledVec(gradient, -ridge, free(&kept))
		for _, g := range gradients {
			gradient.AddVec(gradient, free(&g))
		}
		err = errors.Join(err, information.SolveVecTo(gradient, gradient))
		for t := firstFitted; t < Terms; t++ {
			newton := gradient.AtVec(int(t - firstFitted))
			kept[t] += keptStep * newton
			lent[t] = kept[t] + lentStep*newton
		}
		mean = mean.towards(lent, 1/float64(max(step-2*steps/3, 0)+1))
	}
	return mean, err
}

// free returns a view of the weights that are fitted.
func free(w *Weights) *mat.VecDense { return mat.NewVecDense(int(Terms-firstFitted), w[firstFitted:]) }

func newLesson(ctx context.Context, e Example, start Weights, number int) (*lesson, error) {
	p, err := newProblem(ctx, e.Observed, true, 1)
	if err != nil {
		return nil, err
	}
	l := &lesson{chain: newChain(newPrior(p, start), 0, seed.Source(1, "fit", number))}
	l.adopt(p.trueMates(e.Truth, l.rng))
	l.scatterCommunities()
	for range firstRegroups {
		l.regroup()
	}
	for t := firstFitted; t < Terms; t++ {
		var unit Weights
		unit[t] = 1
		l.units[t] = newPrior(p, unit)
		l.truth[t] = l.logPrior(l.units[t])
	}
	return l, nil
}

// gradient makes a sweep with some weights, and returns their gradient for a message.
func (l *lesson) gradient(ctx context.Context, w Weights) (g Weights, err error) {
	l.use(newPrior(l.problem, w))
	l.regroup()
	err = l.sweep(ctx)
	l.pace.adjust(usualWork)
	for t := firstFitted; t < Terms; t++ {
		g[t] = (l.truth[t] - l.logPrior(l.units[t])) / l.messages
	}
	return g, err
}

// inform estimates how the statistics respond to the weights within one sweep. By
// linear response that is half the sum of the outer products of the moves' changes.
func inform(ctx context.Context, lessons []*lesson, information *mat.Cholesky) error {
	sum := mat.NewSymDense(int(Terms-firstFitted), nil)
	for k := range sum.SymmetricDim() {
		sum.SetSym(k, k, ridge)
	}
	for _, l := range lessons {
		var moves []move
		before := slices.Clone(l.mate[in])
		l.moved = func(m move) { moves = append(moves, m) }
		err := l.sweep(ctx)
		if l.moved = nil; err != nil {
			return err
		}
		changes, replay := make([]Weights, len(moves)), newChain(l.prior, 0, l.bits)
		replay.adopt(before)
		for t := firstFitted; t < Terms; t++ { // forwards and backwards in turn
			replay.use(l.units[t])
			for k := range moves {
				if (t-firstFitted)%2 == 0 {
					changes[k][t] = replay.force(moves[k])
				} else {
					back := len(moves) - 1 - k
					changes[back][t] = -replay.force(moves[back].reverse())
				}
			}
		}
		for k := range changes {
			sum.SymRankOne(sum, 1/(2*l.messages), free(&changes[k]))
		}
	}
	if !information.Factorize(sum) {
		return errors.New("the fit has diverged")
	}
	return nil
}
