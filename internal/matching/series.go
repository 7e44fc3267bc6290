package matching

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/mixaudit/mixaudit/trace"
)

// Pair summarises the number of messages that the matchings give to a pair.
//
// The mean is the sample's own, so means add up to each batch's totals. The
// probabilities and intervals also allow for the model being wrong. Where the
// observations settle little, it is the prior that makes the chains agree, so
// each probability is scaled down by trust and each interval is widened, but
// never beyond what the counts force.
func (post *Posterior) Pair(ctx context.Context, p trace.Pair) (trace.Series, error) {
	if err := post.frame.CheckPair(p); err != nil {
		return trace.Series{}, err
	}
	seen := post.of(p)
	n, draws := post.frame.Epochs, float64(post.draws)
	s := trace.Series{Mean: make([]float64, n), PSilent: make([]float64, n), PAbove: make([]float64, n)}
	s.Low, s.High = post.bounds(p)
	holding := len(post.counts(seen))
	trust := post.trust(p, len(seen), holding)
	// chance is the probability of at least so many messages, which hits draws had.
	chance := func(hits int, messages, forced float64) float64 {
		if forced >= messages {
			return 1
		}
		return trust * float64(hits) / draws
	}
	s.PContact = chance(holding, 1, slices.Max(s.Low))

	for epoch := range n {
		own := sort.Search(len(seen), func(k int) bool { return int(post.input(seen[k]).Epoch) > epoch })
		counts, least, most := post.counts(seen[:own]), s.Low[epoch], s.High[epoch]
		s.Mean[epoch], seen = float64(own)/draws, seen[own:]
		s.PSilent[epoch] = 1 - chance(len(counts), 1, least)
		s.PAbove[epoch] = chance(len(counts)-sort.SearchInts(counts, post.threshold), float64(post.threshold), least)
		low, high := post.interval(counts)
		if post.cursory {
			high = most
		}
		s.Low[epoch], s.High[epoch] = max(low, least), min(high, most)
	}
	return s, ctx.Err()
}

// trust scales the probabilities of a pair, given its records and the draws that hold them.
// The chains are too few to tell 0.9 from 1. They err alike less often where
// belief propagation agrees, and about a user's main contact. They give up a single
// message freely, so it needs no allowance, unless a list of candidates holds it in place.
func (post *Posterior) trust(p trace.Pair, records, holding int) float64 {
	if post.believed == nil || holding == 0 {
		return 1
	}
	if trust, ok := post.trusted[p]; ok {
		return trust
	}
	messages := float64(records) / float64(holding)
	from, to := post.sides[in].nodeOf[p.From], post.sides[out].nodeOf[p.To]
	belief := min(float64(post.believed[[2]int32{from, to}]), 1)
	share := min(messages/(min(post.sides[in].volume[from], post.sides[out].volume[to])+fewForShare), 1)
	doubt := post.doubt
	if !post.listed {
		doubt *= min(messages-1, 1)
	}
	return 1 - doubt*(unbelievedDoubt*(1-belief)+minorContactDoubt*(1-share))
}

// interval returns the middle 95% of an epoch's counts, given those that are not
// 0 in order. Where the doubt is total, it adds one message and three Poisson
// standard deviations at each end.
func (post *Posterior) interval(counts []int) (low, high float64) {
	ranked := func(rank int) float64 {
		if rank -= post.draws - len(counts); rank >= 0 {
			return float64(counts[rank])
		}
		return 0
	}
	tail := post.draws / 40
	low, high = ranked(tail), ranked(post.draws-1-tail)
	margin := math.Round(post.doubt * post.doubt * (1 + 3*math.Sqrt(high)))
	return low - margin, high + margin
}

// bounds returns the least and the most messages that the counts allow a pair in each epoch.
func (post *Posterior) bounds(p trace.Pair) (least, most []float64) {
	least, most = make([]float64, post.frame.Epochs), make([]float64, post.frame.Epochs)
	inputs, sent, received := post.sides[in].packets, post.sides[in].of(int32(p.From)), post.sides[out].of(int32(p.To))
	var lo, hi int // the receiver's packets in reach
	for len(sent) > 0 {
		s, u := &inputs[sent[0]], 1
		for u < len(sent) && inputs[sent[u]].Batch == s.Batch && inputs[sent[u]].Epoch == s.Epoch {
			u++
		}
		sent = sent[u:]
		w := post.sides[out].within(post.sides[in].hull[s.Batch])
		for lo < len(received) && received[lo] < w.lo {
			lo++
		}
		for hi < len(received) && received[hi] < w.hi {
			hi++
		}
		most[s.Epoch] += float64(min(u, hi-lo))
		if post.plain {
			least[s.Epoch] += float64(max(u+hi-lo-int(w.len()), 0))
		}
	}
	return least, most
}
