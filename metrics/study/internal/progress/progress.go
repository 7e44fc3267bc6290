// Package progress joins the progress of many steps into one count that only rises.
package progress

import "slices"

// A Meter counts work that comes in parts.
type Meter struct {
	report  func(done, total int)
	weights []int // of the parts, so that the count keeps pace with the time
	done    int
}

// New returns a meter whose parts take times in proportion to the weights. report may be nil.
func New(report func(done, total int), weights []int) *Meter {
	return &Meter{report: report, weights: weights}
}

// Even is [New] for parts that take equally long.
func Even(report func(done, total int), parts int) *Meter {
	return New(report, slices.Repeat([]int{1}, parts))
}

// Parts returns their number.
func (p *Meter) Parts() int { return len(p.weights) }

func (p *Meter) total() int { return 100 * len(p.weights) }

// Within returns the callback of a step that takes a part from one percentage to another.
func (p *Meter) Within(part, from, to int) func(done, total int) {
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

// Finish reports that all is done.
func (p *Meter) Finish() {
	if p.report != nil {
		p.report(p.total(), p.total())
	}
}
