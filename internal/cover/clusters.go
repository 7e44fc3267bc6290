package cover

import (
	"math"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/trace"
)

// clusters model the messages of senders who are always online, among their Poisson dummies, as a
// Bartlett-Lewis process: a cluster begins at a random time, and each of its messages may be followed
// by another soon after. So a conversation shows as packets that are closer together than dummies come.
//
// A weight is a likelihood over that of the same packets being dummies.
type clusters struct {
	dummies float64 // that a sender expects in all

	follows [64]float64 // the weight of a next message, by the octave of its lag
	ends    float64     // the probability that there is none
	begins  []float64   // the weight of each sender's first
}

// A tally sums what the senders are expected to have had.
type tally struct {
	messages float64
	lags     [64]float64
}

// fitClusters learns the law of lags by EM. It returns nil if no lag is more common than by chance.
func (r *senderReader) fitClusters() *clusters {
	c := &clusters{dummies: r.rate * r.watched(), begins: make([]float64, len(r.in.byUser))}
	all := make([][]instant, len(c.begins))
	var found tally
	var byChance [64]float64
	for from := range all {
		all[from] = r.instantsOf(r.segments(trace.Sender(from)))
		n := float64(len(all[from]))
		messages := max(n-c.dummies, math.Sqrt(c.dummies)/2)
		c.begins[from], found.messages = messages/c.dummies/2, found.messages+messages
		for i := 1; i < len(all[from]); i++ {
			found.lags[octave(all[from][i].at-all[from][i-1].at)]++
		}
		for k := range byChance {
			shortest, width := r.octaveOf(k)
			byChance[k] += n * math.Exp(-n*shortest/r.watched()) * -math.Expm1(-n*width/r.watched())
		}
	}
	// EM cannot raise a weight from 0, so the longer lags, which chance hides, start as the commonest shorter one.
	var excess float64
	for k, n := range found.lags {
		found.lags[k] = 0
		if shortest, _ := r.octaveOf(k); r.rate*shortest < longestLag {
			if n > byChance[k]+clusterDeviations*math.Sqrt(byChance[k])+burstGapCount {
				excess = max(excess, n-byChance[k])
			}
			found.lags[k] = excess
		}
	}
	if excess == 0 {
		return nil
	}
	for range clusterSteps {
		r.learnClusters(c, &found)
		found = tally{}
		for from, own := range all {
			_, begun := c.explain(trace.Sender(from), own, &found)
			c.begins[from] = (begun + pseudocount) / c.dummies
		}
	}
	return c
}

// octaveOf returns the shortest lag of an octave and its width, in seconds.
func (t *timing) octaveOf(k int) (shortest, width float64) {
	shortest = math.Ldexp(time.Nanosecond.Seconds(), k-1)
	return shortest, max(shortest, t.tick.Seconds())
}

func (r *senderReader) learnClusters(c *clusters, found *tally) {
	followed := floats.Sum(found.lags[:])
	messages := max(found.messages, followed/mostShare)
	c.ends = 1 - followed/messages
	for k, n := range found.lags {
		_, width := r.octaveOf(k)
		c.follows[k] = n / messages / (r.rate * width)
	}
}

// An instant is a time at which some of a sender's packets entered.
type instant struct {
	at      time.Duration
	segment int32
	burst   bool // that is real by its size
}

func (r *senderReader) instantsOf(segments []segment) (all []instant) {
	for k, s := range segments {
		if s.to-s.from < r.tick && !s.streamed {
			all = append(all, instant{s.from, int32(k), r.markBurst(&s)})
		}
	}
	return all
}

// explain is the forward-backward algorithm for one sender. It returns the probability that each instant is of a cluster
// of several messages, and the expected number of all clusters. It adds their messages and lags to a tally.
func (c *clusters) explain(from trace.Sender, own []instant, found *tally) (clustered []float64, begun float64) {
	// open[j] weighs the ways in which j is a message, over all the ways in which no cluster is open before it.
	open, begins := make([]float64, len(own)), c.begins[from]
	growth := func(j int) float64 { return 1 + open[j]*c.ends }
	// earlier yields the weight of each recent message that j may follow.
	earlier := func(j int, yield func(i, octave int, weight float64)) {
		for i, scale := j-1, 1.0; i >= max(j-1-mostBetween, 0); i-- {
			k := octave(own[j].at - own[i].at)
			scale /= growth(i)
			if yield(i, k, open[i]*scale*c.follows[k]); own[i].burst {
				break
			}
		}
	}
	ways := make([]float64, len(own)) // to reach each
	for j, at := range own {
		ways[j] = begins
		earlier(j, func(_, _ int, weight float64) { ways[j] += weight })
		if open[j] = ways[j]; at.burst {
			open[j] *= mostBurstOdds
		}
	}

	clustered = make([]float64, len(own)) // at first, the probability of being followed
	for j, closed := len(own)-1, 1.0; j >= 0; j-- {
		last := closed * (1 - 1/growth(j))
		message := clustered[j] + last
		first := message * begins / ways[j]
		earlier(j, func(i, octave int, weight float64) {
			clustered[i] += message * weight / ways[j]
			found.lags[octave] += message * weight / ways[j]
		})
		clustered[j] = message - last*begins/ways[j]
		closed, begun, found.messages = closed-last+first, begun+first, found.messages+message
	}
	return clustered, begun
}

// markClusters sets the burst odds of a sender's segments.
func (r *senderReader) markClusters(from trace.Sender, segments []segment) {
	own := r.instantsOf(segments)
	clustered, _ := r.clusters.explain(from, own, &tally{})
	for j, p := range clustered {
		if p >= leastClustered {
			segments[own[j].segment].burstOdds = float32(min(odds(p), mostBurstOdds))
		}
	}
}
