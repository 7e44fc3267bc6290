package mixnet

import (
	"cmp"
	"slices"
	"sort"

	"github.com/mixaudit/mixaudit/trace"
)

// falseGuesses is the number of wrong pairs for each right one, down to which a ranking
// is taken to name them. Exposure allows 1 in 9; the rest is for an observer who weighs
// the same signs better.
const falseGuesses = 0.3

// ends are a sender and a receiver, both by their numbers as receivers.
type ends [2]trace.Receiver

// A guess is how highly each of the observer's rankings puts a pair.
type guess struct {
	scores scores
	ends   ends
	talks  bool // for scoring alone
}

// named scores one ranking as an audit would. It returns the places of the guesses that
// talk, down to the lowest score at which no more than falseGuesses for each of them do not.
func named(guesses []guess, ranking int) (right []int) {
	score := func(i int) float64 { return guesses[i].scores[ranking] }
	for i, g := range guesses {
		if g.talks {
			right = append(right, i)
		}
	}
	slices.SortStableFunc(right, func(a, b int) int { return cmp.Compare(score(b), score(a)) })
	ahead := make([]int, len(right)+1) // the silent pairs that rank with each of those, or just before
	for i, g := range guesses {
		if !g.talks {
			ahead[sort.Search(len(right), func(k int) bool { return score(right[k]) <= score(i) })]++
		}
	}
	found, wrong := 0, 0
	for k := range right {
		if wrong += ahead[k]; float64(wrong) <= falseGuesses*float64(k+1) {
			found = k + 1
		}
	}
	return right[:found]
}
