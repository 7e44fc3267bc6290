package study

import (
	"slices"

	"github.com/mixaudit/mixaudit/metrics/study/internal/progress"
	"github.com/mixaudit/mixaudit/trace"
)

// About how long an audit's parts take, beside an estimator that is quick.
const (
	strongestWeight = 20
	trainerWeight   = 4
	watchesWeight   = 12
	ceilingWeight   = 9
)

// scoringProgress has a part for each estimator, then the shorter watches, and then the ceiling.
func scoringProgress(c AuditConfig, estimators []Estimator) *progress.Meter {
	weights := slices.Repeat([]int{1}, len(estimators)+2)
	watches, ceiling := len(estimators), len(estimators)+1
	for i, e := range estimators {
		if _, trains := e.Estimator.(trace.Trainer); trains {
			weights[i] = trainerWeight
		}
		if e.Strength >= Strongest {
			weights[i] = strongestWeight
		}
		if e.Ceiling != nil {
			weights[ceiling] = ceilingWeight
		}
	}
	if !c.ExposureOnly {
		weights[watches] = min(slices.Max(weights), watchesWeight)
	}
	return progress.New(c.Progress, weights)
}
