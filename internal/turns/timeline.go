package turns

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// A Send is a time at which some of a user's packets entered the mix.
type Send struct {
	At     float64 // in seconds
	User   int32
	Packet int32   // the caller's number for one of them
	Real   float32 // the probability that it was a message, above 0

	Dummies float32 // the rate of the user's dummies at that time, times Real, if those are among the sends
}

// LagDensity returns the density of a reply's lag in seconds, up to a factor. It is a power law.
func LagDensity(lag float64) float64 { return 1 / math.Sqrt(math.Abs(lag)+quickestReply) }

// lagsWithin returns the integral of LagDensity.
func lagsWithin(lag float64) float64 { return 2 * (1/LagDensity(lag) - 1/LagDensity(0)) }

// A timeline holds all users' sends, in order of time.
type timeline struct {
	sends  []Send
	byUser [][]int32
	sent   []float64 // each user's real sends
	passed int       // the sends that usually come within the lags
	lags   band      // of a quick reply

	// For receipts, whose lags are uniform, the width of that law; else 0.
	receiptWidth float64

	// For each send, its user's rate at that time: unprompted, and in reply to others.
	background, prompted []float32

	lastSearch []int32 // scratch: the one that last came upon each user
}

// A turn is two users' sends, with no other of theirs in between.
type turn struct {
	first, answer int32
	rate          float32 // that the first prompts at the answer's time, for each reply that its user gets in all
}

func newTimeline(sends []Send, users int) *timeline {
	slices.SortStableFunc(sends, func(a, b Send) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.User, b.User)) })
	sends = slices.CompactFunc(sends, func(a, b Send) bool { return a.At == b.At && a.User == b.User })
	passed := min(max(passedInAll/(len(sends)+1), fewestPassed), mostPassed)
	window := min(max(windowOf(sends, passed), quickestReply), longestReply)
	t := &timeline{
		sends: sends, byUser: make([][]int32, users), sent: make([]float64, users), passed: passed, lags: band{0, window},
		background: make([]float32, len(sends)), prompted: make([]float32, len(sends)), lastSearch: make([]int32, users),
	}
	for k, s := range sends {
		t.byUser[s.User] = append(t.byUser[s.User], int32(k))
		t.sent[s.User] += float64(s.Real)
	}
	t.fitBackground()
	return t
}

// windowOf returns the median time in which so many sends come.
func windowOf(sends []Send, passed int) float64 {
	var times []float64
	for k := passed; k < len(sends); k += passed {
		times = append(times, sends[k].At-sends[k-passed].At)
	}
	if len(times) == 0 {
		return longestReply
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// fitBackground is an M step for the unprompted rates. Each user has a fixed share of
// everybody's, which follows the sends of the hour around.
func (t *timeline) fitBackground() {
	before, byUser := make([]float64, len(t.sends)+1), make([]float64, len(t.byUser)) // unprompted sends
	for k, s := range t.sends {
		own := float64(s.Real)
		if t.prompted[k] > 0 {
			own *= float64(t.background[k] / (t.background[k] + t.prompted[k]))
		}
		before[k+1], byUser[s.User] = before[k]+own, byUser[s.User]+own
	}
	first, end := 0, 0
	for k, s := range t.sends {
		for end < len(t.sends) && t.sends[end].At <= s.At+hour/2 {
			end++
		}
		for t.sends[first].At < s.At-hour/2 {
			first++
		}
		others := before[end] - before[k+1] + before[k] - before[first]
		t.background[k] = max(float32((byUser[s.User]+0.5)/before[len(t.sends)]*(others+1)/hour), s.Dummies)
	}
}

// density returns that of one of the lags. Nobody types a reply in no time.
func (t *timeline) density(lag float64) float64 {
	switch {
	case t.receiptWidth > 0:
		return 1 / t.receiptWidth
	case lag == 0:
		return 0
	}
	return LagDensity(lag) / lagsWithin(t.lags.most)
}

// nearest returns the first send, going one way from another, whose lag is not too short.
func (t *timeline) nearest(k, step int32) int32 {
	if t.lags.least == 0 {
		return k + step
	}
	j, _ := slices.BinarySearchFunc(t.sends, t.sends[k].At+float64(step)*t.lags.least, func(s Send, at float64) int { return cmp.Compare(s.At, at) })
	return int32(j) + min(step, 0)
}

// turnsOf yields a user's quick turns with each user of a higher number.
func (t *timeline) turnsOf(user int32) iter.Seq2[int32, turn] {
	return func(yield func(int32, turn) bool) {
		for _, k := range t.byUser[user] {
			for way, step := range [2]int32{-1, 1} {
				search, nearest := 2*k+int32(way)+1, t.nearest(k, step)
				for j := nearest; j >= 0 && int(j) < len(t.sends) && int((j-nearest)*step) < 2*t.passed; j += step {
					first, other := &t.sends[min(j, k)], t.sends[j].User
					lag := t.sends[max(j, k)].At - first.At
					if other == user || lag > t.lags.most {
						break
					}
					if other < user || t.lastSearch[other] == search {
						continue
					}
					t.lastSearch[other] = search
					if d := t.density(lag); d > 0 && !yield(other, turn{min(j, k), max(j, k), first.Real * float32(d/t.sent[first.User])}) {
						return
					}
				}
			}
		}
	}
}
