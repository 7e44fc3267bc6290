package matching

// worm moves the block's matching along a random alternating path (Prokof'ev and
// Svistunov 2001). It breaks a link, and the input that is freed takes another's output,
// and so on until one takes the output that was freed first. Each step is a
// Metropolis-Hastings move, and unlike a swap it needs only one likely link, not two at once.
func (c *chain) worm() {
	b := &c.block
	first := b.held(below(uint32(c.bits.Uint64()), int32(len(b.locals[out]))))
	if first.i == none {
		return
	}
	c.pace.work++
	usual := c.meanLikelihood(first.j)
	if !c.chance(usual/first.likelihood) || !c.attempt(first, unpaired) {
		return
	}
	b.path = append(b.path[:0], first)
	i := first.i
	for range c.longestWorm * (len(b.locals[out]) + 4) {
		c.pace.work += drawWork
		j, dyad := c.propose(i)
		if j == none {
			continue
		}
		old := b.held(j)
		if old.i == none {
			if j != first.j {
				continue
			}
			old = unpaired
			old.likelihood = usual
		} else if old.dyad == dyad && !c.chance(retime) {
			continue
		}
		next := pairing{i, j, dyad, c.likelihood(i, j)}
		if !c.chance(next.likelihood / old.likelihood) {
			continue
		}
		c.pace.work++
		if !c.attempt(old, next) {
			continue
		}
		if j == first.j {
			return
		}
		b.path, i = append(b.path, old), old.i
	}
	c.retract()
}

// retract undoes a worm that is too long. Its reverse is as long, so detailed balance holds.
func (c *chain) retract() {
	b := &c.block
	for k := len(b.path) - 1; k >= 0; k-- {
		now, then := unpaired, b.path[k]
		if k > 0 {
			now = b.held(then.j)
		}
		c.replace(now, c.pair(then.i, then.j))
	}
}

// meanLikelihood returns that of an output's delay from the block's inputs. It weighs the
// output while it is free, so that worms end about as soon whatever the delay's law.
func (c *chain) meanLikelihood(j int32) (mean float32) {
	if c.delay.Flushes() {
		return 1
	}
	for i := range int32(len(c.block.locals[in])) {
		mean += c.likelihood(i, j)
	}
	return mean / float32(len(c.block.locals[in]))
}

// relink is a Metropolis-Hastings move that changes which packets are unmatched. A link
// is born or dies, or one of its ends moves to an unmatched packet.
func (c *chain) relink() {
	b := &c.block
	i := below(uint32(c.bits.Uint64()), int32(len(b.locals[in])))
	j, dyad := c.propose(i)
	if j == none {
		return
	}
	s, o := &b.locals[in][i], &b.locals[out][j]
	if s.mate != none && o.mate != none && s.mate != j {
		return
	}
	row, column := b.ends(i, j)
	old, next := unpaired, pairing{i, j, dyad, c.likelihood(i, j)}
	after := float64(next.likelihood)
	var before float64
	switch {
	case s.mate == j:
		old, next = next, unpaired
		after, before = float64(s.free)*float64(o.free), after*c.offerOf(old, 1)*c.rate.perMessage(row.node, -1)
	case s.mate != none:
		old = b.held(s.mate)
		o0 := &b.locals[out][old.j]
		after, before = after*float64(o0.free)*b.lines[out][o0.line].scale, float64(old.likelihood)*float64(o.free)*column.scale
	case o.mate != none:
		old = b.held(j)
		s0 := &b.locals[in][old.i]
		after, before = after*float64(s0.free), float64(old.likelihood)*float64(s.free)
		if row0 := &b.lines[in][s0.line]; row0 != row {
			after, before = after*row.scale*c.rate.perMessage(row.node, 0), before*row0.scale*c.rate.perMessage(row0.node, -1)
		}
	default:
		after, before = after*c.offerOf(next, 0)*c.rate.perMessage(row.node, 0), float64(s.free)*float64(o.free)
	}
	if after <= float64(c.uniform())*before || !c.attempt(old, next) {
		return
	}
	if old.i != none {
		c.rate.sent[b.lines[in][b.locals[in][old.i].line].node]--
	}
	if next.i != none {
		c.rate.sent[row.node]++
	}
}

// A pace holds a chain's work steady, though worms are long in one log and short in another.
type pace struct {
	worms       float64 // in a block
	work, links float64 // of all blocks since it was last adjusted
}

// adjust aims at so much work for each link.
func (p *pace) adjust(work float64) {
	factor := min(max(work*p.links/(p.work+1), 0.5), 4)
	*p = pace{worms: min(max(p.worms*factor, 1), mostWorms)}
}
