// Package knowledge draws and combines what an observer knows in advance. Every list of
// pairs is sorted.
package knowledge

import (
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
)

// Draw returns a share of the real pairs. With one seed, a larger share holds the smaller.
// Those of own are drawn apart from the rest, so that they are the same in any population.
func Draw(share float64, own, whole *trace.Truth, from uint64) (known []trace.Pair) {
	others := slices.DeleteFunc(slices.Clone(whole.Pairs()), own.Talks)
	for _, pairs := range [][]trace.Pair{slices.Clone(own.Pairs()), others} {
		seed.Rand(from, "known pairs").Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
		known = Union(known, pairs[:int(math.Round(share*float64(len(pairs))))])
	}
	return known
}

// AsCandidates makes candidates of the known pairs. That is what they are to an observer
// who stops watching early, as a pair may talk only later.
func AsCandidates(k *trace.Knowledge) *trace.Knowledge {
	if k == nil {
		return nil
	}
	return &trace.Knowledge{Candidates: Union(k.Known, k.Candidates)}
}

// Union returns the pairs that are in either list.
func Union(a, b []trace.Pair) []trace.Pair {
	all := slices.Concat(a, b)
	slices.SortFunc(all, trace.Pair.Compare)
	return slices.Compact(all)
}

// CountReal returns how many of the pairs exchange a message.
func CountReal(pairs []trace.Pair, truth *trace.Truth) (n int) {
	for _, p := range pairs {
		if truth.Talks(p) {
			n++
		}
	}
	return n
}
