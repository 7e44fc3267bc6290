package mixnet

import (
	"context"
	"slices"

	"github.com/mixaudit/mixaudit/trace/delay"
)

const (
	// leastShare is the smallest probability that is followed. Summed over all that
	// are dropped, a few packets in a thousand lose their real entry.
	leastShare = 1e-4
	// mostShares bounds the memory of one layer, and the links that an observer gets.
	mostShares = 5_000_000
	// mostCandidates bounds the time: on average, a packet may be so many entries.
	mostCandidates = 500
)

// A share is the probability that a packet is a given entry, or the number of times
// that a mix is expected to hold it. Lists of shares are sorted, and never changed.
type share struct {
	entry int32
	p     float32
}

// traceLinks follows the packets, which are in order, through the layers, given each one's
// place among the entries and the exits. It returns nils if the mixes are too busy.
//
// An exponential delay has no memory, so the packet that leaves a mix is equally
// likely to be any that it holds. That makes the probabilities exact.
func (r *run) traceLinks(ctx context.Context, packets []packet, entry, exit []int32, entries int) (links []delay.Link, unseen []float64) {
	candidates := make([][]share, len(packets))
	own := make([]share, len(packets))
	for i, e := range entry {
		if e != none {
			own[i] = share{e, 1}
			candidates[i] = own[i : i+1]
		}
	}
	walks, moves, order := make([]walk, len(packets)), make([]event, len(packets)), make([]key, len(packets))
	for i, p := range packets {
		walks[i], order[i] = newWalk(p.route, p.sent), key{at: p.sent, place: int32(i)}
	}
	for layer := range r.path.Hops {
		for i := range walks {
			node := r.cross(&walks[i], layer)
			moves[i] = event{at: walks[i].at, user: int32(node)}
		}
		arrivals := order // the departures from the layer before
		if order = byTime(moves); ctx.Err() != nil || !r.traceLayer(moves, arrivals, order, candidates) {
			return nil, nil
		}
	}
	unseen = slices.Repeat([]float64{1}, entries)
	total := 0
	for _, s := range candidates {
		total += len(s)
	}
	links = make([]delay.Link, 0, total)
	for _, k := range order { // the model of the delay wants the links in this order
		x := exit[k.place]
		if x == none {
			continue
		}
		for _, s := range candidates[k.place] {
			links = append(links, delay.Link{Entry: int(s.entry), Exit: int(x), Likelihood: float64(s.p)})
			unseen[s.entry] = max(unseen[s.entry]-float64(s.p), 0)
		}
	}
	return links, unseen
}

// traceLayer replaces each packet's candidates by those with which it leaves a layer.
// moves holds each packet's mix.
func (r *run) traceLayer(moves []event, arrivals, departures []key, candidates [][]share) (ok bool) {
	pools, budget := make([]pool, r.Width), min(mostShares, mostCandidates*len(moves))
	var free []share
	for _, out := range departures {
		for ; len(arrivals) > 0 && arrivals[0].at <= out.at; arrivals = arrivals[1:] {
			if i := arrivals[0].place; !r.corrupt[moves[i].user] {
				pools[int(moves[i].user)%r.Width].add(candidates[i])
			}
		}
		if !r.corrupt[out.user] {
			candidates[out.place] = pools[int(out.user)%r.Width].take(&free)
			if budget -= len(candidates[out.place]); budget < 0 {
				return false
			}
		}
	}
	return true
}

// A pool is what an observer knows of the packets in one mix.
type pool struct {
	packets       int
	lone          []share // of a packet that has had the mix to itself, and so leaves as it came
	shares, spare []share // otherwise
}

func (p *pool) add(more []share) {
	if p.packets++; p.packets == 1 {
		p.lone, p.shares = more, p.shares[:0]
		return
	}
	sum, held := p.spare[:0], p.shares
	if p.lone != nil {
		held, p.lone = p.lone, nil
	}
	for _, s := range more {
		for ; len(held) > 0 && held[0].entry <= s.entry; held = held[1:] {
			if held[0].entry == s.entry {
				s.p += held[0].p
			} else {
				sum = append(sum, held[0])
			}
		}
		sum = append(sum, s)
	}
	sum = append(sum, held...)
	p.shares, p.spare = sum, p.shares
}

// take returns the shares of a packet that leaves. It cuts them from free, to spare the allocator.
func (p *pool) take(free *[]share) (taken []share) {
	const block = 1 << 14
	if p.packets--; p.lone != nil {
		taken, p.lone = p.lone, nil
		return taken
	}
	if len(*free) < len(p.shares) {
		*free = make([]share, max(len(p.shares), block))
	}
	taken = (*free)[:0]
	kept := p.shares[:0]
	for _, s := range p.shares {
		part := s.p / float32(p.packets+1)
		if part >= leastShare {
			taken = append(taken, share{s.entry, part})
		}
		if s.p -= part; s.p >= leastShare {
			kept = append(kept, s)
		}
	}
	p.shares, *free = kept, (*free)[len(taken):]
	return taken
}
