package propagation

import (
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/trace"
)

// longestGap, in mean gaps between dummies, is as sure a break as any longer one.
const longestGap = 30

// dummyFactors returns, for each entry in order, how its time scales the odds that it is
// a dummy, if each sender has about so many messages.
func dummyFactors(o *trace.Observed, messages float64) (factors []float64) {
	times, senders := make([][]float64, len(o.Frame().Senders)), []trace.Sender(nil)
	for batch := range o.Batches() {
		for _, in := range batch.In {
			for range in.N {
				senders, times[in.User] = append(senders, in.User), append(times[in.User], batch.Time.Seconds())
			}
		}
	}
	odds, span, cover := make([][]float64, len(times)), o.Frame().Span().Seconds(), o.Public().Cover
	cover.AlwaysOnline = cover.AlwaysOnline || !o.Delay().Continuous() // a flush's time shows no gaps
	for from := range times {
		odds[from] = sessionOdds(times[from], span, messages/span, cover)
	}
	for _, from := range senders {
		factors, odds[from] = append(factors, 1/odds[from][0]), odds[from][1:]
	}
	return factors
}

// sessionOdds returns the factor by which the gaps between one sender's packets raise
// the odds that each is real. Its times are in seconds, and it writes at some rate.
//
// A session ends a fixed time after a message, and only a message begins the next. So
// a gap is either chance, or the packet after it is real, and so is one of those
// whose time-out falls within it. Each gap is weighed on its own.
func sessionOdds(times []float64, span, rate float64, c trace.Cover) []float64 {
	odds := slices.Repeat([]float64{1}, len(times))
	dummies, idle := c.Rate(), c.Idle.Seconds()
	if c.AlwaysOnline || dummies == 0 || len(times) == 0 {
		return odds
	}
	prior, first := rate/dummies, 0
	odds[0] = math.Exp(longestGap)
	for before, start := range times {
		end, opens := span, 1.0
		if before+1 < len(times) {
			end, opens = times[before+1], prior
		}
		for times[first]+idle < start {
			first++
		}
		end = min(end, times[first]+idle+longestGap/dummies)
		// The likelihood ratio of a session that ends after a packet is that of no dummies since.
		ratio := func(last int) float64 { return math.Expm1(dummies * (end - times[last] - idle)) }
		sum, beyond := 0.0, first
		for ; beyond <= before && times[beyond]+idle < end; beyond++ {
			sum += ratio(beyond)
		}
		for last := first; last < beyond; last++ {
			odds[last] *= 1 + opens*ratio(last)/(1+opens*prior*max(sum-ratio(last), 0))
		}
		if before+1 < len(times) {
			odds[before+1] *= 1 + prior*sum
		}
	}
	return odds
}
