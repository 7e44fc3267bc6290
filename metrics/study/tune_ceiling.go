package study

import (
	"context"
	"errors"
	"slices"

	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/study/internal/search"
	"github.com/mixaudit/mixaudit/trace"
)

// ceilingOf names the column that holds an estimator's ceiling where its search
// has not converged or was not run, and otherwise its own figure.
func ceilingOf(estimator string) string { return estimator + "'s ceiling" }

// audit scores a job. A ceiling costs a small part of its estimator's search, so it goes
// first where the job may stop. If it is past the targets by more than noise, the search
// is spared: it would either miss them itself, or not converge and be judged by the ceiling.
// So are the slow observers, which could not change the verdict.
func (s *mixSearch) audit(ctx context.Context, j search.Job) (AuditResult, error) {
	c, estimators := s.config(j), s.estimators(j)
	record, err := Replay(ctx, s.log, c)
	if err != nil {
		return AuditResult{}, err
	}
	if i := slices.IndexFunc(estimators, hasCeiling); j.MayStop && i >= 0 {
		quick, e := slices.Clone(estimators), estimators[i]
		quick[i] = ceilingAsEstimator(e, record.Truth)
		quick = slices.DeleteFunc(quick, func(e Estimator) bool { return e.SlowInCrowds })
		r, err := Score(ctx, record, quick, c)
		if ceiling, ok := r.Score(ceilingOf(e.Name)); err != nil || ok && !converged(s.mostAllowed(ceiling.Exposure.Pairs), *ceiling.Exposure) {
			return r, err
		}
	}
	return Score(ctx, record, estimators, c)
}

// ceilingGrowth returns the growth of a setting that was judged by its ceiling. It
// ends with the screening's own figures.
func (s *mixSearch) ceilingGrowth(ctx context.Context, j search.Job, e Estimator, screened search.Verdict) (growth []Watch, err error) {
	c := s.config(j)
	record, err := Replay(ctx, s.log, c)
	if err != nil {
		return nil, err
	}
	c.ExposureOnly = false
	a, err := newAuditor(record, c, nil)
	if err != nil {
		return nil, err
	}
	frame := a.whole.Frame()
	for _, frame.Epochs = range a.shorterWatches() {
		truth, err := a.whole.In(frame)
		if err != nil {
			return nil, err
		}
		// As in an audit, a watch that gives no figure is left out.
		if early, _, err := a.rankAfter(ctx, ceilingAsEstimator(e, truth), frame.Epochs, 0, a.options); err == nil {
			growth = append(growth, Watch{Time: frame.Span().Seconds(), Runs: 1, Leaks: s.leaks(ceilingOf(e.Name), early.Exposure())})
		}
	}
	whole := Watch{Time: a.whole.Frame().Span().Seconds(), Runs: screened.Runs, Leaks: s.measured(screened.Leaks)}
	return append(growth, whole), ctx.Err()
}

func hasCeiling(e Estimator) bool { return e.Ceiling != nil }

// mostAllowed returns the highest exposure of so many pairs that meets the targets.
func (s *mixSearch) mostAllowed(pairs int) metrics.Exposure {
	return metrics.Exposure{Share: s.result.Targets[0].Limit, Messages: s.result.Targets[1].Limit, Pairs: pairs}
}

// ceilingAsEstimator lets a ceiling be scored as an estimator is.
func ceilingAsEstimator(e Estimator, truth *trace.Truth) Estimator {
	return Estimator{Name: ceilingOf(e.Name), Estimator: fromTruth{e.Ceiling, truth}, Strength: e.Strength, MaxPairs: e.MaxPairs}
}

type fromTruth struct {
	ceiling trace.Ceiling
	truth   *trace.Truth
}

func (f fromTruth) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	if o.Frame().Epochs != f.truth.Frame().Epochs {
		return nil, errors.New("a ceiling is of the same epochs as its truth")
	}
	return f.ceiling.FromTruth(ctx, o, f.truth, opt)
}
