package matching

import "math"

// A count is a user's expected messages on one side of a round.
type count struct {
	node, round int32
	messages    float32
}

// rounds views any mix as one that empties at each flush. A round is a run of outputs
// with much the same sources, and its input is what each sender is expected to add to it.
type rounds struct {
	counts  [2][]count
	start   [2][]int32 // of each round's counts, and then their number
	outputs []span     // of each round

	// anonymity is the mean, over outputs, of the log of the effective number of sources.
	anonymity float64
}

func (r *rounds) len() int { return len(r.start[in]) - 1 }

func (r *rounds) of(side int, round int32) span {
	return span{r.start[side][round], r.start[side][round+1]}
}

func (p *problem) findRounds() *rounds {
	r := &rounds{start: [2][]int32{{0}, {0}}}
	sums, outputs := make([]float32, p.nodes), &p.sides[out]
	var nodes []int32
	add := func(node int32, messages float32) {
		if sums[node] == 0 && messages > 0 {
			nodes = append(nodes, node)
		}
		sums[node] += messages
	}
	flush := func(side int, scale float32) {
		for _, node := range nodes {
			if messages := sums[node] * scale; messages >= leastCount {
				r.counts[side] = append(r.counts[side], count{node, int32(r.len()), messages})
			}
			sums[node] = 0
		}
		nodes = nodes[:0]
	}
	for j := int32(0); int(j) < len(outputs.packets); {
		var sum, squares float64
		for entry, likelihood := range p.delay.Sources(int(outputs.packets[j].Batch)) {
			for i := p.sides[in].start[entry]; i < p.sides[in].start[entry+1]; i++ {
				weight := likelihood * float64(p.sides[in].packets[i].Real)
				sum, squares = sum+weight, squares+weight*likelihood
				add(p.sides[in].node[i], float32(weight))
			}
		}
		sources := 1.0
		if squares > 0 {
			sources = max(sum*sum/squares, 1)
		}
		first, messages := j, float32(0)
		for j == first || int(j) < len(outputs.packets) && p.delay.Continuous() && float64(messages) < sources/2 {
			for end := outputs.start[outputs.packets[j].Batch+1]; j < end; j++ {
				messages += outputs.packets[j].Real
			}
		}
		flush(in, messages/float32(max(sum, 1e-30)))
		for k := first; k < j; k++ {
			add(outputs.node[k], outputs.packets[k].Real)
		}
		flush(out, 1)
		r.outputs = append(r.outputs, span{first, j})
		r.anonymity += math.Log(sources) * float64(messages) / outputs.total
		for side := range r.start {
			r.start[side] = append(r.start[side], int32(len(r.counts[side])))
		}
	}
	return r
}

// cancelLoops keeps only each user's balance in each round. Behind a mix that empties at each
// flush the loops cancel in it exactly, while each side on its own is a blur.
func (r *rounds) cancelLoops(nodes int) {
	net := rounds{start: [2][]int32{{0}, {0}}}
	messages := [2][]float32{make([]float32, nodes), make([]float32, nodes)}
	for round := range int32(r.len()) {
		var own [2][]count
		for side := range own {
			own[side] = r.counts[side][r.start[side][round]:r.start[side][round+1]]
			for _, c := range own[side] {
				messages[side][c.node] = c.messages
			}
		}
		for side := range own {
			for _, c := range own[side] {
				if c.messages = float32(math.Round(float64(c.messages - messages[1-side][c.node]))); c.messages > 0 {
					net.counts[side] = append(net.counts[side], c)
				}
			}
			net.start[side] = append(net.start[side], int32(len(net.counts[side])))
		}
		for side := range own {
			for _, c := range own[side] {
				messages[side][c.node] = 0
			}
		}
	}
	r.counts, r.start = net.counts, net.start
}
