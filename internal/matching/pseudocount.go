package matching

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/sda"
	"github.com/mixaudit/mixaudit/sda/guard"
	"github.com/mixaudit/mixaudit/trace"
)

// A pseudocount is a guess at a dyad's messages in the whole window. It raises the dyad's
// weight while a chain warms up, and leaves it to the chain to find which messages they are.
type pseudocount struct {
	nodes    [2]int32
	messages float32
	chance   float32 // that a chain is given it
}

func drawPseudocounts(all []pseudocount, rng *rand.Rand) (drawn []pseudocount) {
	for _, c := range all {
		if rng.Float32() < c.chance {
			drawn = append(drawn, c)
		}
	}
	return drawn
}

// regress takes the pseudocounts from least squares, which suits users who write nearly
// every day: who is present then says nothing, and only the volumes tell.
func (p *problem) regress(ctx context.Context, o *trace.Observed) (counts []pseudocount, err error) {
	senders, receivers := p.sides[in].nodeOf, p.sides[out].nodeOf
	if len(senders)*max(len(senders), len(receivers)) > mostRegressed {
		return nil, nil
	}
	profiles, err := sda.Constrained{}.Profiles(ctx, o, trace.Options{Workers: 1})
	if err != nil { // it has limits of its own, and the chains can do without it
		return nil, ctx.Err()
	}
	for sender, from := range senders {
		profile, err := profiles.Profile(trace.Sender(sender))
		if err != nil {
			return nil, err
		}
		for receiver, share := range profile {
			if messages := share * p.sides[in].volume[from]; messages > 1 {
				counts = append(counts, pseudocount{[2]int32{from, receivers[receiver]}, float32(messages), 1})
			}
		}
	}
	return counts, nil
}

// A mutualFit is a fit of fixed profiles, in which contacts tend to be mutual.
type mutualFit struct {
	pseudocounts []pseudocount
	contacts     map[[2]int32]float32 // as in [beliefs]; only the pairs of a list have one
}

// fitMutual suits a crowd in which only steady contacts show, and a list of candidates.
// In either a chain would take very long to find what it finds.
func (p *problem) fitMutual(ctx context.Context, o *trace.Observed, k *trace.Knowledge) (mutualFit, error) {
	fit := mutualFit{contacts: map[[2]int32]float32{}}
	estimates, err := guard.Reciprocity{}.Estimate(ctx, o, trace.Options{Workers: 1, Knowledge: k})
	if err != nil {
		return fit, err
	}
	for sender, from := range p.sides[in].nodeOf {
		for _, receiver := range estimates.(trace.Shortlist).Receivers(trace.Sender(sender)) {
			series, err := estimates.Pair(ctx, trace.Pair{From: trace.Sender(sender), To: receiver})
			if err != nil {
				return fit, err
			}
			nodes := [2]int32{from, p.sides[out].nodeOf[receiver]}
			if series.PContact > 0 {
				fit.contacts[nodes] = float32(series.PContact)
			}
			if messages := floats.Sum(series.Mean); messages > leastMutual {
				fit.pseudocounts = append(fit.pseudocounts, pseudocount{nodes, float32(messages), 1})
			}
		}
	}
	return fit, nil
}

// A coincidence is the evidence that a sender and a receiver are in contact, taking the
// pair on its own: one of them is active suspiciously often when the other is, or soon after.
type coincidence struct {
	pseudocount
	odds float64
}

// coincidences tests both directions of the screened dyads, from the side of the less
// active user. It is generous to long shots, since a chain drops those that are wrong.
func (p *problem) coincidences(r *rounds, lifts [2][]float32, dyads [][]meeting) (counts []pseudocount) {
	t := coincidenceTest{problem: p, rounds: r, lifts: lifts}
	var found [2][][]coincidence
	for side := range found {
		found[side], t.counted[side] = make([][]coincidence, p.nodes), make([]float64, p.nodes)
		for _, c := range r.counts[side] {
			t.counted[side][c.node] += float64(min(c.messages, mostCoinciding))
		}
	}
	for _, dyad := range dyads {
		for direction := range int32(2) {
			if c, side := t.weigh(dyad, direction); c.odds >= leastOdds {
				found[side][c.nodes[side]] = append(found[side][c.nodes[side]], c)
			}
		}
	}
	// A user's candidates may be rival explanations of the same messages, so those
	// behind the first count for less.
	for _, own := range slices.Concat(found[in], found[out]) {
		slices.SortStableFunc(own, func(a, b coincidence) int { return cmp.Compare(b.odds, a.odds) })
		for _, c := range own[:min(len(own), mostCoincidences)] {
			c.chance = float32(math.Sqrt(c.odds/(1+c.odds)) * max(leastRivalShare, math.Sqrt(c.odds/own[0].odds)))
			counts = append(counts, c.pseudocount)
		}
	}
	return counts
}

// A coincidenceTest weighs the hypotheses that one contact explains each of contactShares
// of a user's messages, against the hypothesis that the two are unrelated.
type coincidenceTest struct {
	*problem
	*rounds
	counted [2][]float64 // each node's messages, as far as they count
	lifts   [2][]float32 // of each count
}

// weigh tests one direction of a dyad, and returns the side of the less active user.
func (t *coincidenceTest) weigh(dyad []meeting, direction int32) (c coincidence, side int) {
	var logRatios [len(contactShares)]float64
	var prior float64
	met := 0
	for _, m := range dyad {
		if m.round&1 != direction {
			continue
		}
		ends := [2]count{t.counts[in][m.counts[in]], t.counts[out][m.counts[out]]}
		if met++; met == 1 {
			if c.nodes = [2]int32{ends[in].node, ends[out].node}; t.sides[out].volume[c.nodes[out]] < t.sides[in].volume[c.nodes[in]] {
				side = out
			}
			prior = t.sides[1-side].volume[c.nodes[1-side]] / t.sides[1-side].total
		}
		lift := float64(t.lifts[1-side][m.counts[1-side]])
		timing := float64(min(ends[in].messages, ends[out].messages, 1)) * math.Log(float64(m.reply))
		for k, share := range contactShares {
			logRatios[k] += float64(min(ends[in].messages, ends[out].messages, mostCoinciding)) * math.Log1p(lift*share/(1-share))
			logRatios[k] += timing
		}
	}
	if met < 2 {
		return coincidence{}, side
	}
	var explained float64
	counted := t.counted[side][c.nodes[side]]
	for k, share := range contactShares {
		odds := prior / float64(len(contactShares)) * math.Exp(min(logRatios[k]+counted*math.Log1p(-share), 600))
		c.odds, explained = c.odds+odds, explained+odds*share*counted
	}
	c.messages = float32(explained / c.odds)
	return c, side
}
