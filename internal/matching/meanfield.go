package matching

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

// A field is a mean-field fit of the matchings: collapsed variational Bayes (CVB0,
// Asuncion et al. 2009) for a Pólya urn, with Sinkhorn scaling to each round's counts.
// It has no sampling noise, so it finds the regular pairs far sooner than a chain does.
// It is also far too sure of them, so it only gives hints for a chain's first matching.
type field struct {
	*rounds
	fade     []float32 // how much a message says of the rate so many rounds away
	meetings []meeting // by dyad, and then by round
	ends     []int32   // of each dyad's meetings

	// Of each count: its Sinkhorn factor, and its factor in the weight of a new contact.
	scale, novel [2][]float32
}

// A meeting is a round in which one user of a dyad sends and the other receives.
type meeting struct {
	counts   [2]int32
	round    int32 // times two, plus the direction
	messages float32
	reply    float32 // the likelihood ratio of the entry times, if it and the meeting the other way are both real
}

// newField makes the first steps, which all chains share.
func newField(ctx context.Context, p *problem, r *rounds, dyads [][]meeting) (*field, error) {
	f := &field{rounds: r, meetings: slices.Concat(dyads...), fade: make([]float32, r.len())}
	for d := range f.fade {
		if x := float64(d*p.slots) / float64(r.len()) / fadeSlots; x < 20 { // keeps clear of denormal numbers
			f.fade[d] = float32(math.Exp(-x))
		}
	}
	end := int32(0)
	for _, dyad := range dyads {
		end += int32(len(dyad))
		f.ends = append(f.ends, end)
	}
	for side, counts := range r.counts {
		var sum float64
		for _, volume := range p.sides[side].volume {
			sum += math.Sqrt(volume)
		}
		for _, c := range counts {
			f.novel[side] = append(f.novel[side], float32(math.Sqrt(p.sides[side].volume[c.node]*novelShare*p.messages)/sum))
		}
		f.scale[side] = slices.Repeat([]float32{1}, len(counts))
	}
	f.balance(1) // with no dyad's weight yet, each round is shared out in proportion
	for k := range f.meetings {
		m := &f.meetings[k]
		m.messages = f.scale[in][m.counts[in]] * f.novel[in][m.counts[in]] * f.scale[out][m.counts[out]] * f.novel[out][m.counts[out]]
	}
	return f, f.iterate(ctx, sharedSteps, slices.Repeat([]float32{1}, r.len()))
}

// hints continues a copy of the fit, with the rounds weighted at random. That is the
// Bayesian bootstrap (Rubin 1981), and sends each chain to a mode of its own. It draws
// messages from the result, the surest first.
func (f *field) hints(ctx context.Context, rng *rand.Rand) (hints []hint, err error) {
	own := *f
	own.meetings, own.ends = slices.Clone(f.meetings), slices.Clone(f.ends)
	own.scale = [2][]float32{slices.Clone(f.scale[in]), slices.Clone(f.scale[out])}
	weights := make([]float32, f.len())
	for round := range weights {
		weights[round] = float32(1 - bootstrapShare + bootstrapShare*rng.ExpFloat64())
	}
	err = own.iterate(ctx, ownSteps, weights)
	for _, m := range own.meetings {
		for left := m.messages; left > leastHint; left-- {
			if rank := race(left, rng); rank < lastHint {
				hints = append(hints, hint{f.counts[in][m.counts[in]].node, f.counts[out][m.counts[out]].node, anyInput, f.outputs[m.round>>1], rank})
			}
		}
	}
	return sortHints(hints), err
}

// iterate updates every dyad so many times, and drops those that dwindle.
func (f *field) iterate(ctx context.Context, steps int, weights []float32) error {
	var past []float32
	for range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		first, kept, dyads := int32(0), 0, 0
		for _, end := range f.ends {
			dyad := f.meetings[first:end]
			past, first = slices.Grow(past[:0], len(dyad))[:len(dyad)], end
			if f.predict(dyad, weights, past) >= leastDyad {
				kept += copy(f.meetings[kept:], dyad)
				f.ends[dyads] = int32(kept)
				dyads++
			}
		}
		f.meetings, f.ends = f.meetings[:kept], f.ends[:dyads]
		f.balance(sinkhornSteps)
	}
	return nil
}

// predict replaces the messages of each of a dyad's meetings by its weight, given the
// other meetings. It returns the messages that the dyad had.
func (f *field) predict(dyad []meeting, weights, past []float32) float32 {
	var all, near [2]float32
	last := int32(0)
	for k := range dyad {
		m := &dyad[k]
		round, way := m.round>>1, m.round&1
		fade := f.fade[round-last]
		near[0], near[1], last = near[0]*fade, near[1]*fade, round
		past[k] = near[way] + replyShare*near[1-way]
		m.messages *= weights[round]
		near[way], all[way] = near[way]+m.messages, all[way]+m.messages
	}
	near = [2]float32{}
	var later float32 // the messages that the next meeting had
	for k := len(dyad) - 1; k >= 0; k-- {
		m := &dyad[k]
		round, way, own := m.round>>1, m.round&1, m.messages
		fade := f.fade[last-round]
		near[0], near[1], last = near[0]*fade, near[1]*fade, round
		m.messages = all[way] - own + replyShare*all[1-way] + nearWeight*(past[k]+near[way]+replyShare*near[1-way])
		var answered float32 // the messages that go the other way in the round
		if k > 0 && dyad[k-1].round>>1 == round {
			answered = dyad[k-1].messages
		} else if k+1 < len(dyad) && dyad[k+1].round>>1 == round {
			answered = later
		}
		m.messages *= 1 + promptShare*min(answered, 1)*(m.reply-1)
		near[way], later = near[way]+own, own
	}
	return all[0] + all[1]
}

// balance turns the meetings' weights into messages, which with those of new contacts
// add up to about each count.
func (f *field) balance(steps int) {
	for step := range 2 * steps {
		side := step % 2
		scale, others := f.scale[side], f.scale[1-side] // scale holds the sums at first
		for round := range int32(f.len()) {
			var novel float32
			for k, there := f.of(1-side, round).lo, f.of(1-side, round); k < there.hi; k++ {
				novel += f.novel[1-side][k] * others[k]
			}
			for k, here := f.of(side, round).lo, f.of(side, round); k < here.hi; k++ {
				scale[k] = novel*f.novel[side][k] + 1e-15
			}
		}
		for k := range f.meetings {
			m := &f.meetings[k]
			scale[m.counts[side]] += m.messages * others[m.counts[1-side]]
		}
		for k, c := range f.counts[side] {
			scale[k] = c.messages / scale[k]
		}
	}
	for k := range f.meetings {
		m := &f.meetings[k]
		m.messages *= f.scale[in][m.counts[in]] * f.scale[out][m.counts[out]]
	}
}
