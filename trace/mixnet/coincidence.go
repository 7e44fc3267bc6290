package mixnet

import (
	"math"
	"time"
)

// Coincidences are compared with those at lags up to this long, which share the
// time of day but not the conversation.
const controlLag = 150 * time.Minute

// mostControls bounds the later activities that one is compared with, and so the time.
const mostControls = 1024

// mostReplies is the longest conversation that is tested for. A longer one passes that test too.
const mostReplies = 81

// A correlogram counts two users' coincidences in each bin of the replyLags, and beyond them.
type correlogram [len(replyLags) + 1]float32

// correlograms returns, for the activities of n users in order, those of a and b at
// both a×n + b and b×n + a. Only the coincidences that fit are counted.
func correlograms(activities []activity, n int, fit func(a, b activity) bool) []correlogram {
	all := make([]correlogram, n*n)
	for i, a := range activities {
		bin := 0
		for _, b := range activities[i+1 : min(i+1+mostControls, len(activities))] {
			if b.at-a.at > controlLag {
				break
			}
			for bin < len(replyLags) && b.at-a.at > replyLags[bin] {
				bin++
			}
			if fit(a, b) {
				all[a.user*n+b.user][bin]++
				all[b.user*n+a.user][bin]++
			}
		}
	}
	return all
}

// controls returns the coincidences beyond the replyLags.
func (c correlogram) controls() float64 { return float64(c[len(replyLags)]) }

// evidence returns the logarithm of about the Bayes factor for a conversation, if so many
// controls are expected. Its replies fall alike into each bin from the first given, and
// their number has a prior that falls as its inverse.
func (c correlogram) evidence(controls float64, first int) float64 {
	rate, best := controls/float64(controlLag-replyLags[len(replyLags)-1]), math.Inf(-1)
	for replies := 1.0; replies <= mostReplies; replies *= 3 {
		sum, inBin := -replies-math.Log(replies), replies/float64(len(replyLags)-first)
		var edge time.Duration
		for bin, next := range replyLags {
			if bin >= first && c[bin] > 0 {
				sum += float64(c[bin]) * math.Log1p(inBin/(rate*float64(next-edge)))
			}
			edge = next
		}
		best = max(best, sum)
	}
	return best
}

// copies returns, at a×n + b, how often two of n users are active at one time, as the
// receivers of one message are. Those who share a message with few others tend to write
// to each other too, so each time counts by the inverse square of their number.
func copies(activities []activity, n int) []float64 {
	shared := make([]float64, n*n)
	for len(activities) > 0 {
		size := 1
		for size < len(activities) && activities[size].at-activities[0].at <= replyLags[0] {
			size++
		}
		for _, a := range activities[:size] {
			for _, b := range activities[:size] {
				shared[a.user*n+b.user] += 1 / float64(size*size)
			}
		}
		activities = activities[size:]
	}
	return shared
}
