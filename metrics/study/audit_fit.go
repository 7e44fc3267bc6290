package study

import (
	"context"
	"fmt"
	"math"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/trace"
)

// testFit tests the model against what was seen, as an observer can, and then
// against the real paths, as only an audit can.
func testFit(r Record) Fit {
	model := r.Observed.Delay()
	err := r.Observed.CheckFit()
	if err == nil {
		err = model.CheckPaths(func(yield func(entry, exit int) bool) {
			for _, p := range r.Truth.Paths() {
				if !yield(p.Entry, p.Exit) {
					return
				}
			}
		})
	}
	if err != nil {
		return Fit{Model: model.String(), Misfit: err.Error()}
	}
	return Fit{Model: model.String(), Fits: true}
}

// overconfidence is the doubt about an observer who is sure of many pairs that never
// talked. Either its model is wrong, or the truth is, and the leak may be far larger.
func overconfidence(s EstimatorScore) string {
	const sure, leastReal = 0.95, 0.25
	bins, _ := s.Ranking.Calibration() // there are none without probabilities
	var pairs, right float64
	for _, b := range bins {
		if b.Predicted >= sure {
			pairs, right = pairs+b.Pairs, right+b.Pairs*b.Real
		}
	}
	if right >= leastReal*pairs-math.Sqrt(pairs) { // over two standard errors
		return ""
	}
	return fmt.Sprintf("%s is sure of %.0f pairs, but only %s of them are real, so its model does not fit, or the truth is not that of these records",
		s.Name, pairs, words.Percent(right/pairs))
}

// What seeds alone make of an exposure: a share of it, and then some points or some pairs,
// whichever is more. The share of messages has more, as a few heavy pairs weigh much.
const (
	relativeNoise           = 0.2
	pointsNoise, pairsNoise = 0.02, 2
	messageNoise            = 0.03
)

// beyondNoise reports whether one exposure is higher than another by more than noise.
func beyondNoise(higher, lower float64, pairs int) bool {
	return higher > lower+math.Max(pointsNoise, pairsNoise/float64(pairs))+relativeNoise*min(lower, 1-lower)
}

// checkSearch runs the ceiling of the first estimator that has one.
func (a *auditor) checkSearch(ctx context.Context, estimators []Estimator) {
	r := &a.result
	for i, e := range estimators {
		found := r.Scores[i].Exposure
		if e.Ceiling == nil || found == nil {
			continue
		}
		if !beyondNoise(1, min(found.Share, found.Messages), found.Pairs) {
			r.Ceiling = &Ceiling{e.Name, *found, true} // nothing is left to find
			return
		}
		if r.Deployment == nil && 2*paths(a.whole) < a.whole.Len()-r.Cost.Held {
			a.notef("The search of %s is not checked, as the truth does not say when most messages entered and left.", e.Name)
			return
		}
		exposure, err := a.fromTruth(ctx, e)
		if err != nil {
			a.doubts = append(a.doubts, fmt.Sprintf("the search of %s could not be checked (%s)", e.Name, words.Reason(err)))
			return
		}
		r.Ceiling = &Ceiling{e.Name, exposure, converged(*found, exposure)}
		return
	}
}

func paths(truth *trace.Truth) (n int) {
	for range truth.Paths() {
		n++
	}
	return n
}

// converged reports whether a search found as much as its ceiling, within noise.
func converged(found, ceiling metrics.Exposure) bool {
	return !beyondNoise(ceiling.Share, found.Share, found.Pairs) && !beyondNoise(ceiling.Messages-messageNoise, found.Messages, found.Pairs)
}

func (a *auditor) fromTruth(ctx context.Context, e Estimator) (metrics.Exposure, error) {
	o, truth, opt := a.result.Observed, a.result.Truth, a.options
	opt.Progress = a.progress.Within(a.progress.Parts()-1, 0, 100)
	estimates, err := e.Ceiling.FromTruth(ctx, o, a.whole, opt)
	if err != nil {
		return metrics.Exposure{}, err
	}
	ranking, err := a.scope.Rank(ctx, estimates, o, truth, e.MaxPairs, a.options)
	if err != nil {
		return metrics.Exposure{}, err
	}
	return a.raiseCeiling(ctx, e, ranking.Exposure())
}
