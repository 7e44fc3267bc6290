package guard

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/trace"
)

const (
	leastMailing   = 0.1  // of the receivers; a smaller burst says little of any one
	unseenPackets  = 0.01 // are added to each receiver's, as the mix may still hold some
	inclusionSteps = 20   // of Newton's method
	loopDeviations = 3    // by which a receiver's packets must pass its loops

	mostInSlots = 1_000_000 // pairs are named from sessions of slots
)

// Mailing is the observer that suits announcements. It takes the packets of a large burst to go to
// different receivers, and likelier to those who then get more. So a sender whose burst is nearly
// as large as the population wrote to nearly everyone, whatever the delay and the dummies.
// Each sender's busiest spell counts as a burst too, as a mailing may go out piece by piece, or wait for slots.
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
	if err != nil {
		return nil, err
	}
	everyone, beyondLoops := audiences(o)
	messages := map[trace.Pair]float64{}
	for _, b := range append(likeliestSpells(g, len(everyone)), bursts(g)...) {
		audience := beyondLoops
		if b.spread || b.messages > float64(len(audience)) {
			audience = everyone
		}
		if b.messages < max(leastMailing*float64(len(audience)), 2) {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		weight := b.weight(len(audience))
		for k, p := range inclusion(out.shares(g.leaving(b.rounds), audience, len(everyone)), b.messages) {
			messages[trace.Pair{From: b.from, To: audience[k]}] += weight * p
		}
	}
	return g.rank(messages), nil
}

// weight is 1 for a burst of one instant. The nearer a spell is to the whole audience, the likelier it is a mailing.
func (b burst) weight(audience int) float64 {
	if !b.spread {
		return 1
	}
	return min(b.messages/float64(audience), float64(audience)/b.messages)
}

// likeliestSpells bounds the work under slots, where any long session may be a mailing.
func likeliestSpells(g *grid, audience int) []burst {
	spells := largestSpells(g)
	if c := g.o.Public().Cover; c.Send+c.Pad == 0 {
		return spells
	}
	slices.SortStableFunc(spells, func(a, b burst) int { return cmp.Compare(b.weight(audience), a.weight(audience)) })
	return spells[:min(len(spells), 1+mostInSlots/(audience+1))]
}

// audiences returns all receivers, and those who got more than their own loops, as loops make a receiver of every sender.
func audiences(o *trace.Observed) (everyone, beyondLoops []trace.Receiver) {
	c, received := o.Public().Cover.Additive(), packetsReceived(o)
	for to, from := range findNamesakes(o).asSender {
		everyone = append(everyone, trace.Receiver(to))
		if from >= 0 && c.Loop > 0 {
			if share, sent := c.Loop/c.Rate(), packetsSent(o, from); received[to] <= share*sent+loopDeviations*math.Sqrt(share*(1-share)*sent) {
				continue
			}
		}
		beyondLoops = append(beyondLoops, trace.Receiver(to))
	}
	return everyone, beyondLoops
}

// shares returns the packets that some of the receivers got while a series left, weighted by that series.
func (out output) shares(leaving []cell, audience []trace.Receiver, receivers int) []float64 {
	got := make([]float64, receivers)
	for round, share := range out.during(leaving) {
		for i := out.start[round]; i < out.start[round+1]; i++ {
			got[out.to[i]] += share * out.n[i]
		}
	}
	for k, to := range audience { // which is in order
		got[k] = got[to]
	}
	return got[:len(audience)]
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
