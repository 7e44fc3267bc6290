package catalog

import (
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/study"
	"github.com/mixaudit/mixaudit/sda"
	"github.com/mixaudit/mixaudit/sda/combinatorial"
	"github.com/mixaudit/mixaudit/sda/guard"
	"github.com/mixaudit/mixaudit/sda/propagation"
	"github.com/mixaudit/mixaudit/ssd"
	"github.com/mixaudit/mixaudit/ssd/joint"
	"github.com/mixaudit/mixaudit/trace"
)

// estimators lists every observer of a mix, the strongest first. MaxPairs is set
// for those that are slow for each pair, or shortlist every pair that ever met.
var estimators = []study.Estimator{
	{Name: "joint", Estimator: joint.Estimator{}, Ceiling: joint.Ceiling{}, Early: earlyJoint{}, Strength: study.Strongest, Hindsight: true},
	{Name: "joint-past", Estimator: joint.Estimator{PastOnly: true}},
	{Name: "vida", Estimator: combinatorial.Vida{}, Hindsight: true},
	{Name: "ssd", Estimator: ssd.Estimator{}, MaxPairs: 25_000, SlowInCrowds: true},
	{Name: "propagation", Estimator: propagation.Estimator{}, Hindsight: true, OnlyWith: trace.Continuous, SlowInCrowds: true},
	{Name: "balance", Estimator: guard.Balance{}, Hindsight: true, OnlyWith: trace.LoopDummies},
	{Name: "counting", Estimator: guard.Counting{}, Hindsight: true, OnlyWith: trace.DeliveredDummies},
	{Name: "flow-correlation", Estimator: guard.FlowCorrelation{}, Hindsight: true, OnlyWith: trace.DeliveredDummies},
	{Name: "partial-correlation", Estimator: guard.PartialCorrelation{}, Hindsight: true, OnlyWith: trace.Padding | trace.PoissonSlots},
	{Name: "reciprocity", Estimator: guard.Reciprocity{}, Hindsight: true, LeastHeld: 100},
	{Name: "turn-taking", Estimator: guard.TurnTaking{}, Hindsight: true, LeastHeld: 100},
	{Name: "receipts", Estimator: guard.Receipts{}, Hindsight: true, LeastHeld: 1},
	{Name: "mailing", Estimator: guard.Mailing{}, Hindsight: true, LeastHeld: 100},
	{Name: "lsda-constrained", Estimator: sda.Constrained{}, Hindsight: true, SlowInCrowds: true},
	{Name: "pmda", Estimator: combinatorial.PMDA{}, Hindsight: true},
	{Name: "lsda", Estimator: sda.LeastSquares{}, Hindsight: true},
	{Name: "sda-md", Estimator: sda.MathewsonDingledine{}, Hindsight: true},
	{Name: "sda-classic", Estimator: sda.Classic{}, Hindsight: true},
	{Name: "sda-long", Estimator: sda.Long{}, MaxPairs: metrics.DefaultPairs},
	{Name: "sda-short", Estimator: sda.Short{}, MaxPairs: metrics.DefaultPairs},
	{Name: "hitting-set", Estimator: combinatorial.HittingSet{}, Hindsight: true},
	{Name: "intersection", Estimator: combinatorial.Intersection{}, Hindsight: true},

	{Name: "proportional", Estimator: sda.Proportional{}, MaxPairs: metrics.DefaultPairs, Strength: study.Floor},
	{Name: "totals", Estimator: sda.Totals{}, Strength: study.Floor, Hindsight: true, SlowInCrowds: true},
	{Name: "zero", Estimator: sda.Zero{}, Strength: study.Floor},
}

// defaultEstimators are the strongest observer, the three that come nearest to it
// by other means, the guards for its cover model and its search, the first paper's baselines, and the floors.
var defaultEstimators = []string{
	"joint", "ssd", "lsda-constrained", "propagation",
	"balance", "counting", "flow-correlation", "partial-correlation", "reciprocity", "turn-taking", "receipts", "mailing",
	"sda-long", "sda-short", "proportional", "totals",
}

// DefaultEstimators returns the estimators that an audit runs unless told otherwise.
func DefaultEstimators() []study.Estimator {
	list, _ := Estimators() // the default names are known
	return list
}

// Estimators returns the named estimators, or with no names the default ones.
func Estimators(names ...string) ([]study.Estimator, error) {
	list, err := pick("estimator", estimators, EstimatorNames(), names, defaultEstimators)
	if len(names) > 0 {
		for i := range list {
			list[i].OnlyWith, list[i].LeastHeld, list[i].SlowInCrowds = 0, 0, false // one that is asked for by name always runs
		}
	}
	return list, err
}

// EstimatorNames returns the names that [Estimators] takes.
func EstimatorNames() []string {
	return namesOf(estimators, func(e study.Estimator) string { return e.Name })
}
