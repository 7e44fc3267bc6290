package study

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/study/internal/knowledge"
	"github.com/mixaudit/mixaudit/metrics/users"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	// halvings is the number of shorter watches. Each is half the next, so together
	// they hold about as many messages as the whole window.
	halvings = 4

	// nearlyAllPairs is the share of the window's pairs that a shorter watch must hold
	// to be run when no growth is wanted. With fewer, it seldom names more.
	nearlyAllPairs = 0.9

	// nearHeadline is the share of the whole window's exposure from which a stand-in's
	// watch is run again by the estimator itself, which might then name more.
	nearHeadline = 0.75
)

// watchShorter reruns the best and the strongest estimators on the start of the
// window, and fills in the growth. An observer keeps what it learnt, so each one's
// score becomes the best that it reached on the window's pairs.
func (a *auditor) watchShorter(ctx context.Context, estimators []Estimator) {
	r := &a.result
	best, curves := r.best(estimators), make([][]Growth, len(estimators))
	for i, e := range estimators {
		if r.Scores[i].Refusal == "" && (i == best || e.Strength >= Strongest) {
			curves[i] = a.growth(ctx, e, &r.Scores[i])
		}
	}
	if best >= 0 && !a.exposureOnly {
		r.Growth = highest(curves[r.best(estimators)], slices.Concat(curves...))
	}
}

// highest raises a curve to any other point that names more, since the observer that is
// best in the end may be slow to start.
func highest(curve, others []Growth) []Growth {
	for _, g := range others {
		i, found := slices.BinarySearchFunc(curve, g.Epochs, func(at Growth, epochs int) int { return cmp.Compare(at.Epochs, epochs) })
		if !found {
			curve = slices.Insert(curve, i, g)
		} else if g.Exposure.Share > curve[i].Exposure.Share {
			curve[i] = g
		}
	}
	return curve
}

func (a *auditor) growth(ctx context.Context, e Estimator, score *EstimatorScore) (curve []Growth) {
	r := &a.result
	kept := 0
	for _, epochs := range a.shorterWatches() {
		opt, percent := a.options, 100*epochs/r.Window.Epochs
		opt.Progress = a.progress.Within(len(r.Scores), percent, 2*percent)
		early, overall, err := a.rankAfter(ctx, e, epochs, score.Exposure.Share, opt)
		if err != nil {
			a.notef("There is no exposure after %s: %v.", a.watched(epochs), err)
		}
		if err != nil || early == nil {
			continue
		}
		curve = append(curve, Growth{epochs, early.Exposure(), early, e.Name})
		if overall.Exposure().Share > score.Exposure.Share {
			a.rank(score, overall)
			kept = epochs
		}
	}
	if kept > 0 {
		a.notef("%s named the most pairs after %s, and its exposure is from then.", e.Name, a.watched(kept))
	}
	return append(curve, Growth{r.Window.Epochs, *score.Exposure, score.Ranking, e.Name})
}

// shorterWatches returns their numbers of epochs, the shortest first.
func (a *auditor) shorterWatches() (epochs []int) {
	for i := halvings; i > 0; i -= a.result.halvingsPerWatch() {
		if n := a.result.Window.Epochs >> i; n > 0 {
			epochs = append(epochs, n)
		}
	}
	return epochs
}

func (a *auditor) watched(epochs int) string {
	return words.Span(time.Duration(epochs) * a.result.Window.Epoch)
}

// rankAfter returns the ranking after a few epochs, against the pairs that had talked by then
// and against all. Both are nil if they are wanted only to beat an exposure, and are not likely to.
func (a *auditor) rankAfter(ctx context.Context, e Estimator, epochs int, toBeat float64, opt trace.Options) (early, overall *metrics.Ranking, err error) {
	truth, err := a.result.Truth.Prefix(epochs)
	if err != nil {
		return nil, nil, err
	}
	if seen := float64(len(truth.Pairs())) / float64(len(a.result.Truth.Pairs())); a.exposureOnly && (seen < nearlyAllPairs || seen <= toBeat) {
		return nil, nil, nil
	}
	o, err := a.result.Observed.Prefix(epochs)
	if err != nil {
		return nil, nil, err
	}
	opt.Knowledge = knowledge.AsCandidates(opt.Knowledge)
	rank := func(observer trace.Estimator) (early, overall *metrics.Ranking, err error) {
		estimates, err := observer.Estimate(ctx, o, opt)
		if err == nil {
			early, err = a.scope.Rank(ctx, estimates, o, truth, e.MaxPairs, opt)
		}
		if err == nil {
			overall, err = early.Against(ctx, a.result.Truth)
		}
		return early, overall, err
	}
	if e.Early != nil && !a.exposureOnly {
		if early, overall, err := rank(e.Early); err == nil && overall.Exposure().Share < nearHeadline*toBeat {
			return early, overall, nil
		}
	}
	return rank(e.Estimator)
}

func (r AuditResult) watches() (watches []users.Watch) {
	for _, g := range r.Growth {
		watches = append(watches, users.Watch{Time: time.Duration(g.Epochs) * r.Window.Epoch, Ranking: g.Ranking})
	}
	return watches
}
