package matching

import "slices"

// A block is the packets among which partners are exchanged for a while. Its
// senders are its rows, and its receivers its columns.
type block struct {
	locals  [2][]local
	lines   [2][]line
	lineOf  [2][]int32 // each node's line, or none
	members [2][]int32 // the locals of each side, grouped by line
	proposal

	sources []source  // scratch
	removed []edit    // scratch
	path    []pairing // the links that the present worm has broken
}

// A local is a packet of the block.
type local struct {
	line, mate    int32 // its mate is among the locals, or none
	packet, batch int32
	free          float32 // the weight of leaving it unmatched

	event      event   // of an input
	dyad       int32   // of an output's link
	likelihood float32 // of its delay
}

// A line is one node's part of one side of the block.
type line struct {
	node    int32
	members span
	factors
}

// A pairing is a link between two locals, or a pair of which one or both are none.
type pairing struct {
	i, j       int32
	dyad       int32 // 0 if its users have none
	likelihood float32
}

var unpaired = pairing{i: none, j: none}

func newBlock(nodes int) block {
	return block{lineOf: [2][]int32{slices.Repeat([]int32{none}, nodes), slices.Repeat([]int32{none}, nodes)}}
}

// admit adds a packet to the block, and returns its local number.
func (c *chain) admit(side int, packet int32, free float32) int32 {
	b, s := &c.block, &c.sides[side]
	node := s.node[packet]
	if b.lineOf[side][node] == none {
		b.lineOf[side][node] = int32(len(b.lines[side]))
		b.lines[side] = append(b.lines[side], line{node: node})
	}
	l := local{line: b.lineOf[side][node], mate: none, packet: packet, batch: s.packets[packet].Batch, free: free}
	if side == in {
		l.event = c.event[packet]
	}
	b.lines[side][l.line].members.hi++
	b.locals[side] = append(b.locals[side], l)
	return int32(len(b.locals[side]) - 1)
}

// prepare sets up a block whose packets have been admitted. The proposal must not depend
// on the block's own messages, so they leave the dyads while it is built.
func (c *chain) prepare() {
	b := &c.block
	for side := range b.lines {
		b.members[side] = slices.Grow(b.members[side][:0], len(b.locals[side]))[:len(b.locals[side])]
		placed := int32(0)
		for k := range b.lines[side] {
			l := &b.lines[side][k]
			l.members, placed = span{placed, placed}, placed+l.members.hi
		}
		for k, packet := range b.locals[side] {
			l := &b.lines[side][packet.line]
			b.members[side][l.members.hi] = int32(k)
			l.members.hi++
		}
	}
	b.removed = b.removed[:0]
	for i, s := range b.locals[in] {
		if s.mate == none {
			continue
		}
		p, o := c.pair(int32(i), s.mate), &b.locals[out][s.mate]
		o.dyad, o.likelihood = p.dyad, p.likelihood
		b.removed = append(b.removed, edit{})
		e, d := &b.removed[len(b.removed)-1], &c.dyads[p.dyad]
		c.weigh(e, p, -1)
		d.apply(e)
		d.inBlock[e.event.direction()]++
	}
	c.buildProposal()
	for k := range slices.Backward(b.removed) {
		e := &b.removed[k]
		c.graph.change(e.from, e.to, e.degree)
		c.dyads[e.dyad].apply(e)
	}
}

// linkOf returns the packets of two locals, of which either may be none.
func (b *block) linkOf(i, j int32) link {
	if i == none || j == none {
		return link{none, none}
	}
	return link{b.locals[in][i].packet, b.locals[out][j].packet}
}

// ends returns the row and the column of two locals.
func (b *block) ends(i, j int32) (row, column *line) {
	return &b.lines[in][b.locals[in][i].line], &b.lines[out][b.locals[out][j].line]
}

// pair returns the pairing of two locals.
func (c *chain) pair(i, j int32) pairing {
	row, column := c.block.ends(i, j)
	return pairing{i, j, c.find(row.node, column.node), c.likelihood(i, j)}
}

// held returns an output's present link.
func (b *block) held(j int32) pairing {
	o := &b.locals[out][j]
	return pairing{o.mate, j, o.dyad, o.likelihood}
}

func (c *chain) likelihood(i, j int32) float32 {
	if c.delay.Flushes() {
		return 1
	}
	return float32(c.delay.Likelihood(int(c.block.locals[in][i].batch), int(c.block.locals[out][j].batch)))
}

// close stores the block's matching in the chain, and empties the block.
func (c *chain) close() {
	b := &c.block
	for side := range b.locals {
		for _, l := range b.locals[side] {
			if c.mate[side][l.packet] = none; l.mate != none {
				c.mate[side][l.packet] = b.locals[1-side][l.mate].packet
				c.dyads[l.dyad].inBlock = [2]int32{}
			}
		}
	}
	for _, t := range b.ties {
		c.dyads[t.dyad].offer = [2]float32{}
	}
	for side := range b.lines {
		for _, l := range b.lines[side] {
			b.lineOf[side][l.node] = none
		}
		b.locals[side], b.lines[side] = b.locals[side][:0], b.lines[side][:0]
	}
	b.ties = b.ties[:0]
}
