package delay

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/numeric"
)

// A Link says that a packet which entered with one batch may have left with another.
type Link struct {
	Entry, Exit int
	Likelihood  float64 // the probability that the packet became one given packet of the exit
}

// Links models a continuous mix of which more is known than its ends, so that each
// exit has few possible entries. It keeps the links, and sorts them. For each of
// the times, unseen is [Model.Unseen].
func Links(times []time.Duration, span time.Duration, links []Link, unseen []float64) (*Model, error) {
	if len(unseen) != len(times) {
		return nil, fmt.Errorf("%d probabilities of leaving unseen for %d batches", len(unseen), len(times))
	}
	slices.SortFunc(links, func(a, b Link) int { return cmp.Or(cmp.Compare(a.Exit, b.Exit), cmp.Compare(a.Entry, b.Entry)) })

	// On a clock that counts batches, an entry lies between its first exit and its last.
	first, last, exit := make([]time.Duration, len(times)), make([]time.Duration, len(times)), make([]time.Duration, len(times))
	for b := range times {
		first[b], last[b], exit[b] = time.Duration(len(times)), -1, time.Duration(b)
	}
	table := linkTable{links, make([]int32, len(times)+1), unseen}
	var weight, sum, squares float64
	for i, l := range links {
		repeated := i > 0 && l.Entry == links[i-1].Entry && l.Exit == links[i-1].Exit
		if repeated || l.Entry < 0 || l.Exit < l.Entry || l.Exit >= len(times) || l.Likelihood <= 0 || !numeric.Finite(l.Likelihood) {
			return nil, fmt.Errorf("the link %v is repeated, runs backwards, is outside the %d batches, or has no positive likelihood", l, len(times))
		}
		first[l.Entry], last[l.Entry] = min(first[l.Entry], exit[l.Exit]), exit[l.Exit]
		table.start[l.Exit+1]++
		lag := (times[l.Exit] - times[l.Entry]).Seconds()
		weight, sum, squares = weight+l.Likelihood, sum+l.Likelihood*lag, squares+l.Likelihood*lag*lag
	}
	for b := range times {
		table.start[b+1] += table.start[b]
	}
	m := &Model{kind: linked, continuous: true, times: times, span: span, links: table, law: Law{support: []interval{{}}}}
	weight = max(weight, 1e-300)
	m.lag = ErlangLike(sum/weight, squares/weight-sum*sum/weight/weight)
	return m.on(first, last, exit), nil
}

// Linked reports whether [Links] made the model.
func (m *Model) Linked() bool { return m.kind == linked }

// Losing returns the same model of a continuous mix's ends, but for a share of the
// packets that is never seen to leave.
func (m *Model) Losing(share float64) *Model {
	lossy := *m
	lossy.lost = share
	return &lossy
}

// A linkTable holds links by exit, and then by entry.
type linkTable struct {
	links  []Link
	start  []int32 // of each exit's links, and then their number
	unseen []float64
}

func (t linkTable) of(exit int) []Link { return t.links[t.start[exit]:t.start[exit+1]] }

func (t linkTable) likelihood(entry, exit int) float64 {
	links := t.of(exit)
	if i, ok := slices.BinarySearchFunc(links, entry, func(l Link, entry int) int { return l.Entry - entry }); ok {
		return links[i].Likelihood
	}
	return 0
}

// prefix takes the packets that leave after the first few batches for unseen.
func (t linkTable) prefix(batches int) linkTable {
	unseen := slices.Clone(t.unseen[:batches])
	for _, l := range t.links[t.start[batches]:] {
		if l.Entry < batches {
			unseen[l.Entry] = min(unseen[l.Entry]+l.Likelihood, 1)
		}
	}
	return linkTable{t.links[:t.start[batches]], t.start[:batches+1], unseen}
}
