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
func (s *mixSearch) audit(ctx context.Context, j search.Job) (AuditResult, error) {
	c, estimators := s.config(j), s.estimators(j)
	record, err := Replay(ctx, s.log, c)
	if err != nil {
		return AuditResult{}, err
	}
	if i := slices.IndexFunc(estimators, hasCeiling); j.MayStop && i >= 0 {
		quick, e := slices.Clone(estimators), estimators[i]
		quick[i] = Estimator{Name: ceilingOf(e.Name), Estimator: fromTruth{e.Ceiling, record.Truth}, Strength: e.Strength, MaxPairs: e.MaxPairs}
		r, err := Score(ctx, record, quick, c)
		if ceiling, ok := r.Score(quick[i].Name); err != nil || ok && !converged(s.mostAllowed(ceiling.Exposure.Pairs), *ceiling.Exposure) {
			return r, err
		}
	}
	return Score(ctx, record, estimators, c)
}

func hasCeiling(e Estimator) bool { return e.Ceiling != nil }

// mostAllowed returns the highest exposure of so many pairs that meets the targets.
func (s *mixSearch) mostAllowed(pairs int) metrics.Exposure {
	return metrics.Exposure{Share: s.result.Targets[0].Limit, Messages: s.result.Targets[1].Limit, Pairs: pairs}
}

// fromTruth lets a ceiling be scored as an estimator is.
type fromTruth struct {
	ceiling trace.Ceiling
	truth   *trace.Truth
}

func (f fromTruth) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	if o.Frame().Epochs != f.truth.Frame().Epochs {
		return nil, errors.New("a ceiling is of the whole window")
	}
	return f.ceiling.FromTruth(ctx, o, f.truth, opt)
}
