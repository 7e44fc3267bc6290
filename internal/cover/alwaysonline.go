package cover

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mixaudit/mixaudit/trace"
)

// alwaysOnlineReader reads senders who are always online. Times mark only their bursts;
// what remains of each count is set against the dummies' known rate.
func (r *senderReader) alwaysOnlineReader() func(trace.Sender) []segment {
	watched, senders := r.watched(), float64(len(r.in.byUser))
	each := r.rate * watched
	kept := (1 - r.fates.dropped) * each * senders // the dummies that are not dropped
	if c := r.cover; r.mixedPadding() {
		// Slots are no matter of chance, so the input tells how many others there were.
		kept = max(r.in.packets-c.Pad*watched*senders, 0) / (1 + c.Drop/(c.Deliver+c.Loop))
	}
	prior, inBursts := bursty, 0.0
	if (r.timed || r.delay.Continuous()) && !r.queues {
		r.clusters = r.fitClusters()
		prior, inBursts = residual, r.inBursts()
	}
	typical := max((r.exits()-kept-inBursts)/senders, 1)
	burst := typicalBurst
	if prior == residual { // traffic that shows no bursts in its times has none in its counts
		burst = min(1+leastReal+typicalBurst*inBursts/(inBursts+typical*senders), typicalBurst)
	}
	if r.poissonSlots > 0 && r.fates.dropped < 1 {
		typical = r.messagesInSlots(each)
	}
	return func(from trace.Sender) []segment {
		if r.slots != nil {
			return even(r.alwaysOnlineSlots(from), typical/(r.cover.Pad*watched))
		}
		segments, bursts := r.takeBursts(from)
		if r.queues {
			return even(segments, typical/each)
		}
		counts := make([]count, len(segments))
		for i, s := range segments {
			counts[i] = r.count(s)
		}
		prior.fitPosteriors(counts, watched, each, typical, burst)
		for i := range segments {
			segments[i].posterior = counts[i].posterior
		}
		return append(segments, bursts...)
	}
}

// messagesInSlots estimates a typical sender's messages where they take the place of
// dummies that leave the mix too, so that the totals say little. Delivered dummies
// reach everyone alike, so what the receivers get beyond the lowest quarter is real.
func (r *senderReader) messagesInSlots(packets float64) float64 {
	senders := float64(len(r.in.byUser))
	// Each message that takes the slot of a dropped dummy adds an exit.
	messages := (r.exits() - (1-r.fates.dropped)*r.in.packets) / senders
	if !r.fillsWithDrops {
		messages = 0
	}
	if r.fates.looped == 0 && len(r.out.byUser) > 0 {
		totals := make([]float64, len(r.out.byUser))
		for to, entries := range r.out.byUser {
			for _, e := range entries {
				totals[to] += float64(e.n)
			}
		}
		slices.Sort(totals)
		quartile := totals[len(totals)/4]
		dummies := quartile + distuv.UnitNormal.Quantile(0.75)*math.Sqrt(quartile)
		messages = max(messages, (r.out.packets-dummies*float64(len(totals)))/senders)
	}
	return max(messages, leastShareOfSlots*packets)
}

// even gives each segment the same share of real messages. Where there are slots a
// message takes a dummy's slot, and so does not show.
func even(segments []segment, share float64) []segment {
	for i, s := range segments {
		mean := float64(s.n) * min(share, mostShare)
		segments[i].posterior = posterior{mean: mean, variance: mean * (1 + mean)}
	}
	return segments
}

// inBursts returns the real messages in all senders' bursts.
func (r *senderReader) inBursts() (messages float64) {
	for from := range r.in.byUser {
		for _, s := range r.segments(trace.Sender(from)) {
			if r.markBurst(&s) {
				messages += s.mean
			}
		}
	}
	return messages
}

// takeBursts returns each of a sender's inputs as one segment, less its bursts; and those.
func (r *senderReader) takeBursts(from trace.Sender) (rest, bursts []segment) {
	taken := map[int32]int32{}
	for _, s := range r.segments(from) {
		if r.markBurst(&s) {
			bursts, taken[s.index] = append(bursts, s), taken[s.index]+s.n
		}
	}
	for _, e := range r.in.byUser[from] {
		e.n -= taken[e.index]
		rest = append(rest, r.whole(e))
	}
	return rest, bursts
}

// markBurst sets the posterior of a segment whose packets are closer together than
// dummies come, and reports whether it is one.
func (r *senderReader) markBurst(s *segment) bool {
	n, dummies := float64(s.n), r.rate*s.length()
	if s.streamed || s.to-s.from >= r.tick || r.queues {
		return false
	}
	logFactorial, _ := math.Lgamma(n + 1)
	chance := math.Exp((n-1)*math.Log(dummies) - dummies - logFactorial) // for each dummy sent
	switch p := float64(s.burstOdds) / (1 + float64(s.burstOdds)); {
	case n > max(dummies, 1) && chance < burstByChance:
		s.posterior = posterior{1, n - dummies, dummies}
	case p > 0:
		s.posterior = posterior{p, p * n, p * (1 - p) * n * n}
	}
	return s.active > 0
}
