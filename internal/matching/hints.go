package matching

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// A hint is a guess at one message, for a chain's first matching.
type hint struct {
	from, to        int32
	inputs, outputs span    // among which it entered and left
	rank            float32 // hints that are lower come first
}

var anyInput = span{0, math.MaxInt32}

// race ranks a hint of some probability, by an exponential race on its odds.
func race(chance float32, rng *rand.Rand) float32 {
	return float32(rng.ExpFloat64()) * (1/min(chance, 0.999) - 1)
}

func sortHints(hints []hint) []hint {
	slices.SortFunc(hints, func(a, b hint) int { return cmp.Compare(a.rank, b.rank) })
	return hints
}

// A start is what a chain is told before its first sweep.
type start struct {
	hints        []hint
	pseudocounts []pseudocount
}
