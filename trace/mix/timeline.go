package mix

import (
	"slices"
	"time"
)

// A timeline holds the distinct times of the batches, in order.
type timeline struct {
	times []time.Duration
	last  int // where the last search ended, and so where the next is likely to
}

// newTimeline joins two lists of times, and leaves out those after span. It is
// quick if the first list holds most of the second.
func newTimeline(first, second []time.Duration, span time.Duration) *timeline {
	known := timeline{times: distinct(slices.Clone(first), span)}
	all := slices.Clip(known.times)
	for _, t := range second {
		if i := known.find(t); t <= span && (i == len(known.times) || known.times[i] != t) {
			all = append(all, t)
		}
	}
	return &timeline{times: distinct(all, span)}
}

func distinct(times []time.Duration, span time.Duration) []time.Duration {
	slices.Sort(times)
	end, _ := slices.BinarySearch(times, span+1)
	return slices.Compact(times[:end])
}

// find returns the first batch at or after t, or the number of batches if there
// is none. It gallops outward from its last answer.
func (l *timeline) find(t time.Duration) int {
	if l.last < len(l.times) && l.times[l.last] == t {
		return l.last
	}
	low, high := l.last, l.last
	for step := 1; low > 0 && l.times[low-1] >= t; step *= 2 {
		low = max(low-step, 0)
	}
	for step := 1; high < len(l.times) && l.times[high] < t; step *= 2 {
		high = min(high+step, len(l.times))
	}
	i, _ := slices.BinarySearch(l.times[low:high], t)
	l.last = low + i
	return l.last
}
