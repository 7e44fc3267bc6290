package trace

import (
	"maps"
	"slices"

	"github.com/mixaudit/mixaudit/internal/seed"
)

// lull is how many epochs may pass without a message: 3 in 16, as in Danezis and
// Troncoso's Section 5.1, and in proportion for other windows.
func (t *Truth) lull() int { return (3*t.traffic.Epochs + 8) / 16 }

// Conversations returns, in order, pairs that talk throughout the window: they
// are never silent for more than 3 epochs running in 16. If there are more than
// limit, it chooses that many at random.
func (t *Truth) Conversations(limit int, randomSeed uint64) []Pair {
	var pairs []Pair
	for _, p := range t.Pairs() {
		silent, longest := 0, 0
		for _, n := range t.Counts(p) {
			if silent++; n > 0 {
				silent = 0
			}
			longest = max(longest, silent)
		}
		if longest <= t.lull() {
			pairs = append(pairs, p)
		}
	}
	return choose(pairs, limit, randomSeed)
}

// SilentPairs returns, in order, pairs that never talk, although each of the two
// is active in at least 13 epochs in 16. A user and themselves are no such pair.
// If there are more than limit, it chooses that many at random.
func (t *Truth) SilentPairs(limit int, randomSeed uint64) []Pair {
	frame := t.Frame()
	senders := regulars(t, len(frame.Senders), func(m Message) Sender { return m.From })
	receivers := regulars(t, len(frame.Receivers), func(m Message) Receiver { return m.To })
	found := map[Pair]bool{}
	try := func(p Pair) {
		if !t.Talks(p) && frame.Senders[p.From] != frame.Receivers[p.To] {
			found[p] = true
		}
	}
	// List them all, unless they are so many that at least half of all draws succeed.
	if len(senders)*len(receivers)/2-len(t.Pairs())-len(senders) < limit {
		for _, from := range senders {
			for _, to := range receivers {
				try(Pair{from, to})
			}
		}
	} else {
		for rng := seed.Rand(randomSeed, "silent pairs"); len(found) < limit; {
			try(Pair{senders[rng.IntN(len(senders))], receivers[rng.IntN(len(receivers))]})
		}
	}
	return choose(slices.SortedFunc(maps.Keys(found), Pair.Compare), limit, randomSeed)
}

// regulars returns the users who are active in nearly every epoch.
func regulars[U User](t *Truth, users int, user func(Message) U) []U {
	active, until := make([]int, users), make([]int, users)
	for _, m := range t.traffic.Messages {
		if u, epoch := user(m), int(m.Time/t.traffic.Epoch); epoch >= until[u] {
			active[u]++
			until[u] = epoch + 1
		}
	}
	var list []U
	for u, n := range active {
		if n >= t.traffic.Epochs-t.lull() {
			list = append(list, U(u))
		}
	}
	return list
}

func choose(pairs []Pair, limit int, from uint64) []Pair {
	if len(pairs) > limit {
		seed.Rand(from, "pairs").Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
		pairs = slices.SortedFunc(slices.Values(pairs[:max(limit, 0)]), Pair.Compare)
	}
	return pairs
}
