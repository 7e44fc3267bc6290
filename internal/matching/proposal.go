package matching

import (
	"math"

	"github.com/mixaudit/mixaudit/internal/decay"
)

// A proposal draws an output for an input, about as the posterior would. It weighs each
// row and column by the messages outside the block, and scales the columns to their
// packets by Sinkhorn's algorithm. For bursts, some draws copy the column of another
// packet of the row, as from a Pólya urn.
type proposal struct {
	ties    []tie     // by row
	tieSums []float32 // the ties' chances, summed within each row
	newSums []float32 // the columns' chances as a new contact, summed

	prefetched event // only keeps the compiler from dropping the reads
}

// A tie is a column whose dyad with a row has messages outside the block, or is known of.
type tie struct {
	column, dyad int32
	weight       float32
}

// factors are a line's part in the proposal. A row draws a given output with the chance
// of their offer, times the column's scale, over the row's.
type factors struct {
	novel, copied float64 // a row's times a column's: the offer for a new contact, and for each message to copy
	scale         float64
	ties          span // of a row
}

// weightOf turns a gain in the log prior into a weight.
func weightOf(gain float64) float64 {
	const shift, factor = 40, 2.3538526683702e17 // its exponential; decay.Exp is quick for positive numbers
	return factor * decay.Exp(shift-gain)
}

// roughWeight is weightOf to within 6%, which is enough for a proposal. It writes the
// gain in bits straight into a float's exponent and fraction (Schraudolph 1999).
func roughWeight(gain float64) float32 {
	const one, limit = 127 << 23, 60 << 23
	return math.Float32frombits(uint32(one + min(max(int64(gain*(1<<23/math.Ln2)), -limit), limit)))
}

func (c *chain) buildProposal() {
	b := &c.block
	c.weighNewContacts()
	for row := range b.lines[in] {
		c.findTies(&b.lines[in][row])
	}
	c.weighTies()
	for range sinkhornRounds {
		b.scaleRows()
		b.scaleColumns()
	}
	b.scaleRows()
	b.accumulate()
}

func (c *chain) weighNewContacts() {
	b, m := &c.block, c.prior
	shared := (m.whole(summary{messages: [2]int32{1}, cells: 1}, 1) - m.perEdge*math.Log(float64(c.graph.edges+1))) / 2
	for side := range b.lines {
		for k := range b.lines[side] {
			l := &b.lines[side][k]
			degree := c.graph.degree[l.node]
			l.novel, l.scale = float64(roughWeight(shared+float64(m.oneWayBias[side][l.node])+m.byDegree[degree+1]-m.byDegree[degree])), float64(l.members.len())
		}
	}
}

// findTies goes through a row's neighbours, or through the columns if they are far fewer.
func (c *chain) findTies(r *line) {
	b := &c.block
	r.ties.lo = int32(len(b.ties))
	if neighbours := c.neighbours[r.node]; len(neighbours) < 8*len(b.lines[out]) {
		for _, n := range neighbours {
			if column := b.lineOf[out][n.node]; column != none {
				b.ties = append(b.ties, tie{column: column, dyad: n.dyad})
			}
		}
	} else {
		for column, to := range b.lines[out] {
			if dyad := c.find(r.node, to.node); dyad != 0 {
				b.ties = append(b.ties, tie{column: int32(column), dyad: dyad})
			}
		}
	}
	r.ties.hi = int32(len(b.ties))
}

// weighTies weighs one more message for each tie, and drops those whose messages are all in the block.
func (c *chain) weighTies() {
	b := &c.block
	var kept, fetched int32
	for row := range b.lines[in] {
		r := &b.lines[in][row]
		all, first := r.ties, firstOf(b.locals[in][b.members[in][r.members.lo]].event.slot())
		r.ties.lo = kept
		for k := all.lo; k < all.hi; k++ {
			if k == fetched {
				fetched = min(k+prefetchedTies, int32(len(b.ties)))
				c.prefetch(b.ties[k:fetched])
			}
			t := b.ties[k]
			d, to := &c.dyads[t.dyad], b.lines[out][t.column].node
			if d.unused() {
				continue
			}
			direction := directionOf(r.node, to)
			e := edit{from: r.node, to: to, dyad: t.dyad, sign: 1, event: first | event(direction)}
			d.offer[direction] = roughWeight(c.weighEdit(&e))
			if e.degree != 0 {
				c.graph.change(e.from, e.to, -e.degree)
			}
			b.ties[kept] = tie{t.column, t.dyad, d.offer[direction]}
			kept++
		}
		r.ties.hi = kept
	}
	b.ties = b.ties[:kept]
}

// prefetch reads some ties' dyads in loops so short that the processor waits for many at
// once. A small log's are in the cache anyway.
func (c *chain) prefetch(ties []tie) {
	if len(c.dyads) < cachedDyads {
		return
	}
	var sum event
	for _, t := range ties {
		d := &c.dyads[t.dyad]
		sum += event(d.key) + event(d.inBlock[1]) + event(d.cells)
	}
	for _, t := range ties {
		if events := c.dyads[t.dyad].events; len(events) > 0 {
			sum += events[len(events)/2]
		}
	}
	c.block.prefetched = sum
}

// scaleRows sets each row's scale to the sum of its weights. Until accumulate, a
// column's scale is that of all its packets together.
func (b *block) scaleRows() {
	columns := b.lines[out]
	var novel float64
	for k := range columns {
		novel += columns[k].novel * columns[k].scale
	}
	for k := range b.lines[in] {
		r := &b.lines[in][k]
		sum := r.novel * novel
		for _, t := range b.ties[r.ties.lo:r.ties.hi] {
			sum += float64(t.weight) * columns[t.column].scale
		}
		r.scale = sum
	}
}

// scaleColumns makes each column's draws as many as its packets.
func (b *block) scaleColumns() {
	columns := b.lines[out]
	for k := range columns {
		columns[k].scale = 0
	}
	var novel float64
	for k := range b.lines[in] {
		r := &b.lines[in][k]
		draws := float64(r.members.len()) / r.scale
		novel += draws * r.novel
		for _, t := range b.ties[r.ties.lo:r.ties.hi] {
			columns[t.column].scale += draws * float64(t.weight)
		}
	}
	for k := range columns {
		col := &columns[k]
		col.scale = float64(col.members.len()) / (col.scale + novel*col.novel)
	}
}

// accumulate lays each row's chances out from 0 to 1: its ties, then new contacts, then copies.
func (b *block) accumulate() {
	columns := b.lines[out]
	b.tieSums, b.newSums = b.tieSums[:0], b.newSums[:0]
	for k := range b.lines[in] {
		r := &b.lines[in][k]
		if others := r.members.len() - 1; others > 0 {
			r.scale /= 1 - copyShare
			r.copied = copyShare * r.scale / float64(others)
		}
		sum, each := 0.0, 1/r.scale
		for _, t := range b.ties[r.ties.lo:r.ties.hi] {
			sum += float64(t.weight) * columns[t.column].scale * each
			b.tieSums = append(b.tieSums, float32(sum))
		}
	}
	var sum, total float64
	for k := range columns {
		total += columns[k].novel * columns[k].scale
	}
	for k := range columns {
		col := &columns[k]
		sum += col.novel * col.scale
		b.newSums = append(b.newSums, float32(sum/total))
		col.copied, col.scale = 1/col.scale, col.scale/float64(col.members.len())
	}
}

// propose draws an output for an input, and returns their dyad too. The output is none
// if the packet that was to be copied is unmatched.
func (c *chain) propose(i int32) (j, dyad int32) {
	b, bits := &c.block, c.bits.Uint64()
	r, x := &b.lines[in][b.locals[in][i].line], float32(bits>>40)/(1<<24)
	var column int32
	switch sums := b.tieSums[r.ties.lo:r.ties.hi]; {
	case len(sums) > 0 && x < sums[len(sums)-1]:
		t := &b.ties[int(r.ties.lo)+firstAbove(sums, x)]
		column, dyad = t.column, t.dyad
	case r.copied > 0 && x >= 1-float32(copyShare):
		other := b.members[in][r.members.lo+below(uint32(c.bits.Uint64()), r.members.len()-1)]
		if other == i {
			other = b.members[in][r.members.hi-1]
		}
		if j = b.locals[in][other].mate; j == none {
			return none, 0
		}
		column, dyad = b.locals[out][j].line, b.locals[out][j].dyad
	default:
		column = int32(firstAbove(b.newSums, c.uniform()))
		dyad = c.find(r.node, b.lines[out][column].node)
	}
	members := b.lines[out][column].members
	return b.members[out][members.lo+below(uint32(bits), members.len())], dyad
}

// firstAbove returns the position of the first sum that is above x, or else of the last.
func firstAbove(sums []float32, x float32) int {
	lo, key := 0, int64(math.Float32bits(x)) // whose order is that of positive numbers
	for n := len(sums); n > 1; {             // without a branch that cannot be predicted
		half := n / 2
		lo += half &^ int((key-int64(math.Float32bits(sums[lo+half-1])))>>63)
		n -= half
	}
	return lo
}

// below scales 32 random bits to a number under n.
func below(bits uint32, n int32) int32 { return int32(uint64(bits) * uint64(n) >> 32) }

// uniform draws a number between 0 and 1, and never either.
func (c *chain) uniform() float32 { return (float32(c.bits.Uint64()>>41) + 0.5) / (1 << 23) }
