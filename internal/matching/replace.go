package matching

import "math"

// weigh completes the edit that makes a pairing or breaks it, and makes it in the contact
// graph. It returns the change in the log prior.
func (c *chain) weigh(e *edit, p pairing, sign int32) float64 {
	row, column := c.block.ends(p.i, p.j)
	e.from, e.to, e.dyad, e.sign = row.node, column.node, p.dyad, sign
	e.event = c.block.locals[in][p.i].event | event(directionOf(e.from, e.to))
	return c.weighEdit(e)
}

// weighEdit is weigh for an edit whose message is filled in.
func (c *chain) weighEdit(e *edit) float64 {
	d := &c.dyads[e.dyad]
	gain := c.prior.weigh(d, e)
	if e.degree != 0 {
		gain += c.graph.change(e.from, e.to, e.degree)
	}
	if guess := c.perPseudocount * d.pseudocount; guess > 0 {
		gain = float64(e.sign) * math.Log(weightOf(float64(e.sign)*gain)+float64(guess))
	}
	return gain
}

// offerOf returns the weight that the proposal gives to a pairing. If own is 1 the pairing
// is a present link, which does not count as one to copy.
func (c *chain) offerOf(p pairing, own int32) float64 {
	row, column := c.block.ends(p.i, p.j)
	d, direction := &c.dyads[p.dyad], directionOf(row.node, column.node)
	return float64(d.offer[direction]) + row.novel*column.novel + float64(d.inBlock[direction]-own)*row.copied*column.copied
}

// attempt replaces one pairing by another, with the probability of the ratio of their
// importance weights: each one's prior weight over its offer. It is the second stage of
// delayed acceptance (Christen and Fox 2005), for a move that has passed on its offers,
// delays and unmatched packets.
func (c *chain) attempt(old, next pairing) bool {
	return c.replaceIf(old, next, float64(c.uniform()))
}

// replace replaces one pairing by another, whatever their weights.
func (c *chain) replace(old, next pairing) { c.replaceIf(old, next, 0) }

// replaceIf replaces one pairing by another if the ratio of their importance weights is not below least.
func (c *chain) replaceIf(old, next pairing, least float64) bool {
	var drop, add edit
	if old.i != none && old.dyad == next.dyad {
		if !c.retime(old, next, least) {
			return false
		}
	} else {
		gain, odds := 0.0, 1.0
		if old.i != none {
			gain, odds = c.weigh(&drop, old, -1), c.offerOf(old, 1)
		}
		if next.i != none {
			gain, least = gain+c.weigh(&add, next, 1), least*c.offerOf(next, 0)
		}
		if weightOf(gain)*odds < least {
			c.graph.change(add.from, add.to, -add.degree)
			c.graph.change(drop.from, drop.to, -drop.degree)
			return false
		}
		if old.i != none {
			c.dyads[old.dyad].inBlock[drop.event.direction()]--
			c.apply(&drop)
		}
		if next.i != none {
			next.dyad = c.apply(&add)
			c.dyads[next.dyad].inBlock[add.event.direction()]++
		}
	}
	b := &c.block
	if old.i != none {
		b.locals[in][old.i].mate, b.locals[out][old.j].mate = none, none
	}
	if next.i != none {
		o := &b.locals[out][next.j]
		b.locals[in][next.i].mate, o.mate, o.dyad, o.likelihood = next.j, next.i, next.dyad, next.likelihood
	}
	if c.moved != nil {
		c.moved(move{b.linkOf(old.i, old.j), b.linkOf(next.i, next.j)})
	}
	return true
}

// retime is replaceIf for two links of the same users, which differ at most in when they entered.
func (c *chain) retime(old, next pairing, least float64) bool {
	b := &c.block
	if b.locals[in][old.i].event == b.locals[in][next.i].event {
		return true
	}
	m := move{b.linkOf(old.i, old.j), b.linkOf(next.i, next.j)}
	if weightOf(c.force(m)) >= least {
		return true
	}
	c.force(m.reverse())
	return false
}
