package guard

import (
	"context"
	"math"

	"github.com/mixaudit/mixaudit/trace"
)

const (
	leastMailing   = 0.1  // of the receivers; a smaller burst says little of any one
	unseenPackets  = 0.01 // are added to each receiver's, as the mix may still hold some
	inclusionSteps = 20   // of Newton's method
)

// Mailing is the observer that suits announcements. It takes the packets of a large burst to go to
// different receivers, and likelier to those who then get more. So a sender whose burst is nearly
// as large as the population wrote to nearly everyone, whatever the delay and the dummies.
//
// It names no contact of a sender who has no such burst, unless nobody else sent anything.
type Mailing struct{}

// Estimate implements [trace.Estimator].
func (Mailing) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	g, err := newGrid(o, opt, countingStep)
	if err != nil {
		return nil, err
	}
	if len(activeSenders(o)) == 1 {
		return Counting{}.Estimate(ctx, o, opt)
	}
	out, err := g.output(ctx)
	receivers, messages := len(o.Frame().Receivers), map[trace.Pair]float64{}
	for a := range arrivals(o) {
		if err != nil {
			break
		}
		if a.marked < max(leastMailing*float64(receivers), 2) {
			continue
		}
		got := make([]float64, receivers)
		for round, share := range out.during(g.leaving([]cell{{g.roundOf(a.batch), 1}})) {
			for i := out.start[round]; i < out.start[round+1]; i++ {
				got[out.to[i]] += share * out.n[i]
			}
		}
		for to, p := range inclusion(got, a.marked) {
			messages[trace.Pair{From: a.User, To: trace.Receiver(to)}] += p
		}
		err = ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return g.rank(messages), nil
}

// inclusion returns each receiver's probability of being among n that are drawn without replacement, in
// proportion to the packets that they got. It is Rosén's approximation: 1 − exp(−t × packets), with a sum of n.
func inclusion(got []float64, n float64) []float64 {
	chances, t := make([]float64, len(got)), 0.0
	for range inclusionSteps { // the sum is concave in t, so the steps never pass the root
		var sum, slope float64
		for to, packets := range got {
			weight := packets + unseenPackets
			chances[to] = -math.Expm1(-t * weight)
			sum, slope = sum+chances[to], slope+weight*(1-chances[to])
		}
		t += (min(n, float64(len(got))-0.5) - sum) / slope // all of them would take for ever
	}
	return chances
}
