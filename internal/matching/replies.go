package matching

import (
	"math"

	"github.com/mixaudit/mixaudit/internal/turns"
)

// An entry is a time at which some of a sender's packets entered the mix.
type entry struct {
	at     float64 // in seconds
	weight float64 // of those packets, as sources of a round
}

// entries returns those behind each input count of the rounds, apart from the unlikely ones.
func (p *problem) entries(r *rounds) (all []entry, ofCount []span) {
	inputs, own := &p.sides[in], make([][]entry, p.nodes)
	var senders []int32
	for round := range int32(r.len()) {
		for batch, likelihood := range p.sourcesOf(p.sides[out].packets[r.outputs[round].lo].Batch) {
			for i := inputs.start[batch]; i < inputs.start[batch+1]; i++ {
				if !p.event[i].timed() {
					continue
				}
				node, e := inputs.node[i], entry{inputs.packets[i].Time.Seconds(), likelihood * float64(inputs.packets[i].Real)}
				switch last := len(own[node]) - 1; {
				case last < 0:
					senders, own[node] = append(senders, node), append(own[node], e)
				case own[node][last].at == e.at:
					own[node][last].weight += e.weight
				default:
					own[node] = append(own[node], e)
				}
			}
		}
		for _, c := range r.counts[in][r.start[in][round]:r.start[in][round+1]] {
			first := int32(len(all))
			all = appendLikely(all, own[c.node], float64(c.messages))
			ofCount = append(ofCount, span{first, int32(len(all))})
		}
		for _, node := range senders {
			own[node] = own[node][:0]
		}
		senders = senders[:0]
	}
	return all, ofCount
}

// appendLikely appends the entries that account for leastCount of some messages.
func appendLikely(all, own []entry, messages float64) []entry {
	var sum float64
	for _, e := range own {
		sum += e.weight
	}
	for _, e := range own {
		if e.weight*messages > leastCount*sum {
			all = append(all, e)
		}
	}
	return all
}

// weighReplies sets the likelihood ratio that the entry times give to each two meetings of one dyad
// and round. Most screened dyads are no contacts, so it is scaled to a mean of 1 among them.
func (p *problem) weighReplies(r *rounds, dyads [][]meeting) {
	var sum, weighed float64
	if p.joined {
		all, ofCount := p.entries(r)
		of := func(m *meeting) []entry { return all[ofCount[m.counts[in]].lo:ofCount[m.counts[in]].hi] }
		for _, dyad := range dyads {
			for k := 1; k < len(dyad); k++ {
				if a, b := &dyad[k-1], &dyad[k]; a.round>>1 == b.round>>1 {
					density := meanLagDensity(of(a), of(b))
					a.reply, b.reply = float32(density), float32(density)
					sum, weighed = sum+density, weighed+indicator(density > 0)
				}
			}
		}
	}
	for _, dyad := range dyads {
		for k, m := range dyad {
			if dyad[k].reply = 1; m.reply > 0 {
				dyad[k].reply = m.reply * float32(weighed/sum)
			}
		}
	}
}

// meanLagDensity averages the density of a reply's lag over two senders' entries. It is 0 if
// either has none, or if they have so many that some are close by chance.
func meanLagDensity(a, b []entry) float64 {
	if len(a)*len(b) > mostLags {
		return 0
	}
	sum, weights := 0.0, math.SmallestNonzeroFloat64
	for _, x := range a {
		for _, y := range b {
			sum, weights = sum+x.weight*y.weight*turns.LagDensity(x.at-y.at), weights+x.weight*y.weight
		}
	}
	return sum / weights
}
