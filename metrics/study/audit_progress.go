package study

import "slices"

// About how long an audit's parts take, beside an estimator that is not the strongest.
const (
	strongestWeight = 20
	ceilingWeight   = 4
)

// An auditProgress joins the progress of many steps into one count that only rises.
type auditProgress struct {
	report  func(done, total int)
	weights []int // of the parts, so that the count keeps pace with the time
	done    int
}

// evenProgress is that of parts which take equally long.
func evenProgress(report func(done, total int), parts int) auditProgress {
	return auditProgress{report: report, weights: slices.Repeat([]int{1}, parts)}
}

// scoringProgress has a part for each estimator, then the shorter watches, and then the ceiling.
func scoringProgress(c AuditConfig, estimators []Estimator) auditProgress {
	p := evenProgress(c.Progress, len(estimators)+2)
	watches, ceiling := len(estimators), len(estimators)+1
	for i, e := range estimators {
		if e.Strength >= Strongest {
			p.weights[i] = strongestWeight
		}
		if e.Ceiling != nil {
			p.weights[ceiling] = ceilingWeight
		}
	}
	if !c.ExposureOnly {
		p.weights[watches] = slices.Max(p.weights)
	}
	return p
}

func (p *auditProgress) total() int { return 100 * len(p.weights) }

// within returns the callback of a step that takes a part from one percentage to another.
func (p *auditProgress) within(part, from, to int) func(done, total int) {
	if p.report == nil {
		return nil
	}
	before, all := 0, 0
	for i, weight := range p.weights {
		if all += weight; i < part {
			before += weight
		}
	}
	return func(done, total int) {
		reached := 100*before + p.weights[part]*(from+(to-from)*done/max(total, 1))
		if now := reached * len(p.weights) / all; now > p.done && now < p.total() {
			p.done = now
			p.report(now, p.total())
		}
	}
}

func (p *auditProgress) finish() {
	if p.report != nil {
		p.report(p.total(), p.total())
	}
}
