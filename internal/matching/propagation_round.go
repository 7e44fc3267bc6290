package matching

import "slices"

// A roundState is a propagation's scratch space for one round, and its sums over a sweep.
type roundState struct {
	rate, exists []float32 // of each cell's dyad, by the other rounds: see activity.meet
	unscreened   []float32
	odds         []float64    // of each cell, apart from its size and the counts
	answers      [2][]float64 // of each side's counts, by cell and size
	factors      []countFactor
	space        []float64
	cellsOf      []int       // each factor's number
	likely       [][]float64 // holds the factors' single cells

	sized   bySize      // the expected cells of each size
	singles [33]float32 // and the dyads that were not screened, by class
}

// mirrored reports whether a cell and the next are the two directions of one dyad.
func mirrored(cells []cellBelief, k int) bool {
	return k+1 < len(cells) && cells[k+1].dyad == cells[k].dyad
}

// predict moves each of a round's dyads on to its slot.
func (g *propagation) predict(round int, slot int32) {
	cells := g.cells[round]
	g.rate, g.exists = g.rate[:0], g.exists[:0]
	for k := range cells {
		if k > 0 && mirrored(cells, k-1) {
			g.rate, g.exists = append(g.rate, g.rate[k-1]), append(g.exists, g.exists[k-1])
			continue
		}
		c, d := &cells[k], &g.dyads[cells[k].dyad]
		d.activity, d.slot = d.after(&g.silence[slot-d.slot]), slot
		rate, odds := d.meet(&c.beyond, d.prior)
		g.rate, g.exists, c.beyond = append(g.rate, rate*g.length[round]), append(g.exists, 1-1/(1+odds)), d.activity
	}
}

// match passes messages between a round's cells and its counts. Dyads that were not
// screened have cells at the rate novel, times both nodes' degrees.
func (g *propagation) match(round int, novel float32, first bool) {
	g.answers[out] = g.answers[out][:0]
	for _, ratio := range g.ratio[round] {
		g.answers[out] = append(g.answers[out], float64(ratio))
	}
	g.unscreened = g.unscreened[:0]
	for _, c := range g.cells[round] {
		d := &g.dyads[c.dyad]
		g.unscreened = append(g.unscreened, novel*g.degree[g.class[d.nodes[0]]]*g.degree[g.class[d.nodes[1]]])
	}
	steps := 2
	if first {
		for _, c := range g.counts[out][g.of(out, int32(round)).lo:g.of(out, int32(round)).hi] {
			for k := range c.most() {
				g.novel[round][k] += float64(g.degree[g.class[c.node]])
			}
		}
		steps += 2
	}
	for step := range steps {
		g.weighCells(round)
		g.solve(step%2, round, novel, step >= steps-2)
		g.combine(round, step == steps-1)
	}
	for k, answer := range g.answers[out] {
		g.ratio[round][k] = float32(answer)
	}
}

// weighCells sets each cell's odds, given its dyad and the cell that goes the other way.
func (g *propagation) weighCells(round int) {
	cells := g.cells[round]
	g.odds = g.odds[:0]
	for k := range cells {
		odds, other := g.rate[k]*g.exists[k], float32(0)
		if mirrored(cells, k) {
			other = cells[k+1].ratio
		} else if k > 0 && mirrored(cells, k-1) {
			other = cells[k-1].ratio
		}
		g.odds = append(g.odds, float64(max(odds*cells[k].share*(1+cells[k].reply*other)/(1+odds*other)-g.unscreened[k], 0)))
	}
}

// combine sets each cell's likelihood ratio, from the answers of both its counts.
func (g *propagation) combine(round int, last bool) {
	cells, sent, received := g.cells[round], g.answers[in], g.answers[out]
	for k := range cells {
		c := &cells[k]
		var weights bySize
		var sum, messages float64
		for size := range int(c.sizes) {
			weights[size] = g.sizes[size] * sent[size] * received[size]
			sum, messages = sum+weights[size], messages+float64(size+1)*weights[size]
		}
		c.ratio, sent, received = float32(min(sum, mostRatio))*c.share, sent[c.sizes:], received[c.sizes:]
		if last {
			c.size = float32(messages / sum)
			for _, node := range g.dyads[c.dyad].nodes {
				x := float64(g.unscreened[k]) * sum
				g.singles[g.class[node]] -= float32(x / (1 + x + g.odds[k]*sum))
			}
			for size, weight := range weights[:c.sizes] {
				g.sized[size] += g.odds[k] * weight / (1 + g.odds[k]*sum)
			}
		}
	}
}

// solve finds the answers of one side's counts, given those of the other's.
func (g *propagation) solve(side, round int, novel float32, last bool) {
	cells, all := g.cells[round], g.of(side, int32(round))
	g.clearFactors(cells, side, all)
	g.answers[side] = append(g.answers[side][:0], g.answers[1-side]...)
	rest := g.answers[side]
	for k := range cells {
		c := &cells[k]
		f, own := &g.factors[c.counts[side]-all.lo], rest[:c.sizes]
		if rest = rest[c.sizes:]; c.chance*g.exists[k] < likelyCell {
			for size, answer := range own {
				f.pooled[size] += g.odds[k] * g.sizes[size] * answer
			}
			continue
		}
		for size := range own {
			own[size] *= g.odds[k] * g.sizes[size]
		}
		f.single = append(f.single, own)
	}

	others := g.novel[round]
	g.novel[round] = bySize{}
	for k, c := range g.counts[side][all.lo:all.hi] {
		f, class, most := &g.factors[k], g.class[c.node], c.most()
		var unscreened bySize
		for size := range most {
			unscreened[size] = float64(novel*g.degree[class]) * g.sizes[size] * others[size]
			f.pooled[size] += unscreened[size]
		}
		if tilt := &g.tilt[side][int(all.lo)+k]; isExact(c.messages) {
			g.space = f.solveExact(int(c.messages+0.5), g.space)
		} else {
			*tilt = float32(f.solveMean(float64(c.messages), float64(*tilt)))
		}
		for size, answer := range f.answer[:most] {
			if g.novel[round][size] += float64(g.degree[class]) * answer; last {
				g.singles[class] += float32(unscreened[size] * answer)
				g.sized[size] += unscreened[size] * answer / 2
			}
		}
	}

	rest = g.answers[side]
	for k := range cells {
		c := &cells[k]
		if c.chance*g.exists[k] < likelyCell {
			copy(rest[:c.sizes], g.factors[c.counts[side]-all.lo].answer[:])
		}
		rest = rest[c.sizes:]
	}
}

// update tells each of a round's dyads what the counts make of it.
func (g *propagation) update(round int) {
	cells := g.cells[round]
	for k := 0; k < len(cells); k++ {
		c, rate := &cells[k], g.rate[k]
		ratio := c.ratio
		if mirrored(cells, k) {
			k++
			other, both := &cells[k], c.reply*c.ratio*cells[k].ratio
			ratio += other.ratio + both
			c.chance, other.chance = rate*(c.ratio+both)/(1+rate*ratio), rate*(other.ratio+both)/(1+rate*ratio)
		} else {
			c.chance = rate * ratio / (1 + rate*ratio)
		}
		g.dyads[c.dyad].observe(ratio * g.length[round])
	}
}

// clearFactors gives each of a side's counts an empty factor, with room for all its cells.
// The room is shared, or each factor would grow to the largest that any round gives it.
func (g *propagation) clearFactors(cells []cellBelief, side int, all span) {
	g.factors = slices.Grow(g.factors[:0], int(all.len()))[:all.len()]
	g.cellsOf, g.likely = append(g.cellsOf[:0], make([]int, all.len())...), slices.Grow(g.likely[:0], len(cells))
	for k := range cells {
		g.cellsOf[cells[k].counts[side]-all.lo]++
	}
	first := 0
	for k, n := range g.cellsOf {
		g.factors[k].pooled, g.factors[k].single = bySize{}, g.likely[first:first:first+n]
		first += n
	}
}
