package matching

import (
	"cmp"
	"fmt"
	"math"
)

// NormalEffort returns an effort, with 1 for 0, or an error if it is out of range.
func NormalEffort(effort float64) (float64, error) {
	const most = 1000
	if !(effort >= 0 && effort <= most) {
		return 0, fmt.Errorf("the effort %v is outside [0, %d]", effort, most)
	}
	return cmp.Or(effort, 1), nil
}

// A plan says how long to sample.
type plan struct {
	chains, sweeps int
	warmUp         int     // the first sweeps, in the smoother prior
	draws          int     // from each chain, one after each of its last sweeps
	work           float64 // of the worms, for each link of a block
}

// usualPlan returns the chains, and their sweeps in all, at an effort of 1. In a crowd
// the chains fall into different modes, and it is their disagreement that shows the
// uncertainty, so many short ones beat a long one. Among few they all climb to one mode,
// but slowly. A delay slows every chain, as only some moves fit it, and a small pool most.
func usualPlan(p *problem, anonymity float64) (chains, sweeps float64) {
	chains, sweeps = fewChains, usualSweeps
	crowded := anonymity > crowdAnonymity
	if crowded || p.messages < tinyMessages || p.mostlyDoubtful() {
		chains = manyChains
	}
	switch delayed := !p.delay.Flushes() && anonymity > leastAnonymity; {
	case delayed && crowded:
		chains, sweeps = chains/2, sweeps*delayedWork
	case delayed && !p.delay.Continuous():
		sweeps *= poolWork
	case delayed:
		sweeps *= delayedWork
	case anonymity < easyAnonymity && chains == fewChains:
		sweeps *= easyWork
	}
	return chains, sweeps
}

// newPlan shares an effort between more chains and longer ones. The chains are even in
// number, so that two cores finish together.
func newPlan(p *problem, anonymity, effort float64) plan {
	const (
		fewSweeps  = 6
		maxRecords = 64_000_000
	)
	if p.blurred { // finding so few messages took far longer than matching them
		effort *= min(max(blurredMessages/(p.messages+1), 1), mostBlurredEffort)
	}
	draws := min(maxDraws, maxRecords/max(len(p.sides[out].packets), 1), int(int64(unmatched)/int64(len(p.sides[in].packets)+1))) // at most, over all chains
	size := max(p.messages, float64(len(p.sides[in].packets)+len(p.sides[out].packets))/candidatesPerMessage)
	scale := effort * min(1, math.Pow(ampleMessages/(size+1), 0.6))
	usualChains, allSweeps := usualPlan(p, anonymity)
	chains := max(2*min(int(math.Round(usualChains/2*math.Sqrt(effort)*scale/effort)), draws/2), 2)
	scale *= min(max(fewMessages/(size+1), 1), longestFactor, 1+p.messages/100) // a tiny problem needs no more
	sweeps := max(int(math.Round(allSweeps*scale/float64(chains))), fewSweeps)
	warmUp := min(max(int(warmUpShare*float64(sweeps)), warmUpSweeps), sweeps/2)
	pl := plan{chains, sweeps, warmUp, max(min(sweeps-warmUp, draws/chains), 1), usualWork}
	if anonymity > hugeAnonymity {
		pl.work = hugeWork
	}
	return pl
}

// fromTruth returns the plan for chains that start at the truth, with half the work. They
// need no warming up, and no others to show them another mode, but long to forget their start.
func (pl plan) fromTruth() plan {
	chains := max(pl.chains/8*2, 2)
	sweeps := max(pl.sweeps*pl.chains/(2*chains), 2)
	return plan{chains: chains, sweeps: sweeps, draws: min(sweeps/2, pl.draws*pl.chains/chains), work: usualWork}
}
