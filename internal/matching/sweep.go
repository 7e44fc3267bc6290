package matching

import (
	"context"
	"iter"
	"math"
)

// A source is a batch of inputs, and the chance that each is offered to a block.
type source struct {
	batch int32
	share float64
}

// sweep visits blocks in order of time, so that each message is in about one. A
// block is the likely sources of one batch of outputs, and their partners. That
// asks nothing of the delay's law, which may be narrow or have several modes.
func (c *chain) sweep(ctx context.Context) error {
	var credit float64 // in messages
	for exit := range int32(c.delay.Len()) {
		outputs := c.sides[out].within(span{exit, exit + 1})
		if outputs.len() == 0 {
			continue
		}
		for _, packet := range c.sides[out].packets[outputs.lo:outputs.hi] {
			credit += float64(packet.Real)
		}
		if credit < 0 && !c.delay.Flushes() {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		messages := c.gather(exit, outputs)
		credit = min(credit, 1) - messages*2*c.rng.Float64()/delayedVisits
		c.shuffle()
		c.close()
	}
	return nil
}

// shuffle makes a block's moves. Their numbers do not depend on its matching.
func (c *chain) shuffle() {
	b := &c.block
	inputs, outputs := len(b.locals[in]), len(b.locals[out])
	fewer, more, doubtful := float64(min(inputs, outputs)), float64(max(inputs, outputs)), c.doubtful()
	if fewer == 0 || doubtful == 0 && inputs == 1 {
		return
	}
	c.prepare()
	if doubtful > 0 {
		for range int(min(relinks, 2*fewer)*min(more, perDoubtful*doubtful)+2*c.rng.Float64()) + 1 {
			c.relink()
		}
	}
	c.pace.links += fewer
	for range int(min(c.pace.worms, 2*fewer) + c.rng.Float64()) {
		c.worm()
	}
}

// doubtful returns about how many of a block's packets may be unmatched. No move changes it.
func (c *chain) doubtful() (n float64) {
	b := &c.block
	for side, unseen := range [2]func(batch int) float64{c.delay.Unseen, c.delay.Stray} {
		for _, l := range b.locals[side] {
			if l.free > 0 {
				n += max(1-float64(c.sides[side].packets[l.packet].Real)*(1-unseen(int(l.batch))), 1e-9) // never quite none
			} else if l.mate == none { // as only a first matching can leave it
				n++
			}
		}
	}
	return n + math.Abs(float64(len(b.locals[in])-len(b.locals[out])))
}

// chooseSources lists the sources of a block, each with a chance in step with its
// likelihood. Where those are few it reaches further, as a small block allows few moves.
func (c *chain) chooseSources(exit int32) []source {
	sources, inputs := c.block.sources[:0], &c.sides[in]
	var top, sum float64
	for entry, likelihood := range c.sourcesOf(exit) {
		sources, top = append(sources, source{int32(entry), likelihood}), max(top, likelihood)
		sum += likelihood * float64(inputs.start[entry+1]-inputs.start[entry])
	}
	scale := max(1/top, c.leastBlock/sum)
	for k := range sources {
		sources[k].share = min(sources[k].share*scale, 1)
	}
	c.block.sources = sources
	return sources
}

// sourcesOf yields the batches that hold an exit's possible inputs, with their likelihoods.
// Among many dummies few batches have a candidate, and the packets are the shorter list.
func (p *problem) sourcesOf(exit int32) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		inputs, hull := &p.sides[in], p.sides[out].hull[exit]
		if reach := inputs.within(hull); p.delay.Regular() && reach.len() < hull.len() {
			for i := reach.lo; i < reach.hi; i = inputs.start[inputs.packets[i].Batch+1] {
				entry := int(inputs.packets[i].Batch)
				if likelihood := p.delay.Likelihood(entry, int(exit)); likelihood > 0 && !yield(entry, likelihood) {
					return
				}
			}
			return
		}
		for entry, likelihood := range p.delay.Sources(int(exit)) {
			if inputs.start[entry] < inputs.start[entry+1] && !yield(entry, likelihood) {
				return
			}
		}
	}
}

// offered is the chance that an unmatched packet joins a block. Among many dummies,
// it keeps the work in step with the messages. The packet's weight of staying
// unmatched is scaled by the same chance, which leaves the posterior as it is.
func offered(actual float32) float32 { return min(4*actual, 1) }

// gather admits a block's packets, and returns how many messages such a block is
// expected to have. Unmatched outputs come from around the exit, and only those can
// become unmatched: the chance of the block is then the same after any move.
func (c *chain) gather(exit int32, outputs span) (messages float64) {
	b, inputs := &c.block, &c.sides[in]
	sources := c.chooseSources(exit)
	if c.delay.Continuous() {
		margin := int32(min(len(sources)*len(c.mate[out])/max(len(c.mate[in]), 1)/2+1, len(c.mate[out])))
		outputs = span{max(outputs.lo-margin, 0), min(outputs.hi+margin, int32(len(c.mate[out])))}
	}
	free := func(side int, packet int32) float32 {
		if p := &c.sides[side].packets[packet]; side == in || outputs.holds(packet) {
			return p.Free * offered(p.Real)
		}
		return 0
	}
	for _, s := range sources {
		for i := inputs.start[s.batch]; i < inputs.start[s.batch+1]; i++ {
			if !c.chance(float32(s.share)) {
				continue
			}
			messages += float64(inputs.packets[i].Real)
			if j := c.mate[in][i]; j != none {
				own, other := c.admit(in, i, free(in, i)), c.admit(out, j, free(out, j))
				b.locals[in][own].mate, b.locals[out][other].mate = other, own
			} else if c.chance(offered(inputs.packets[i].Real)) {
				c.admit(in, i, free(in, i))
			}
		}
	}
	for j := outputs.lo; j < outputs.hi; j++ {
		if c.mate[out][j] == none && c.chance(offered(c.sides[out].packets[j].Real)) {
			c.admit(out, j, free(out, j))
		}
	}
	return messages
}

func (c *chain) chance(p float32) bool { return p >= 1 || c.uniform() < p }
