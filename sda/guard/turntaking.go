package guard

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/turns"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	// A run has at most longestRun gaps, and over leastExcess times the packets that dummies would give it.
	longestRun, leastExcess = 16, 2

	// Its log likelihood ratio must rise by perLogDummies with the log of a day's dummies, as more runs
	// then come by chance. Its messages are the packets within closeGap mean gaps of another.
	perLogDummies, closeGap = 1.5, 0.125

	mostOfFlush = 4 // of a user's packets are read, to bound the work
)

// TurnTaking is the observer that suits chat, text messages and calls. It names two users who
// often send within minutes of each other. It reads the times at which packets enter the mix,
// so no delay hides anything from it, and no dummy that is delivered.
//
// Under cover it reads the bursts, each session's first packet, and runs of packets that are closer together
// than dummies come. If senders are always online and the mix is quick, it reads the exits likewise.
// It names no contact of a sender who has no namesake among the receivers, unless
// nobody else sent anything. Its scores rank pairs, and are no numbers of messages.
type TurnTaking struct{}

// Estimate implements [trace.Estimator].
func (TurnTaking) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	g, err := newGrid(o, opt, countingStep)
	if err != nil {
		return nil, err
	}
	if len(activeSenders(o)) == 1 { // who has nobody to take turns with
		return Counting{}.Estimate(ctx, o, opt)
	}
	names := findNamesakes(o)
	scores, err := names.scoreExchanges(ctx, turns.Find, likelyEntries(o), likelyExits(o, names, seed.Rand(opt.Seed, "exits")))
	if err != nil {
		return nil, err
	}
	return g.rank(scores), nil
}

// A finder is [turns.Find], or the like.
type finder func(ctx context.Context, sends []turns.Send, messages []float64) ([]turns.Exchange, error)

// scoreExchanges adds up each pair's evidence in some series of sends, among the users who have a namesake.
func (n namesakes) scoreExchanges(ctx context.Context, find finder, series ...[]turns.Send) (map[trace.Pair]float64, error) {
	scores := map[trace.Pair]float64{}
	for _, sends := range series {
		sends = slices.DeleteFunc(sends, func(s turns.Send) bool { return n.asReceiver[s.User] < 0 })
		messages := make([]float64, len(n.asReceiver))
		for _, s := range sends {
			messages[s.User]++
		}
		exchanges, err := find(ctx, sends, messages)
		if err != nil {
			return nil, err
		}
		for _, x := range exchanges {
			for k, from := range x.Users {
				scores[trace.Pair{From: trace.Sender(from), To: n.asReceiver[x.Users[1-k]]}] += math.Log1p(x.Odds)
			}
		}
	}
	return scores, nil
}

// likelyEntries returns the times of the packets that are marked as real, or all of them if there is no cover.
// Among the Poisson dummies of a sender who is always online, those that come in a run count too.
func likelyEntries(o *trace.Observed) (sends []turns.Send) {
	c, unmarked := o.Public().Cover, make([][]float64, len(o.Frame().Senders))
	for a := range arrivals(o) {
		switch at := a.First.Seconds(); {
		case !a.timed:
		case a.marked > 0 || c == trace.Cover{}:
			sends = append(sends, turns.Send{At: at, User: int32(a.User), Real: 1})
		case c.AlwaysOnline && c.Send == 0 && c.Pad == 0 && a.N == 1:
			unmarked[a.User] = append(unmarked[a.User], at)
		}
	}
	return appendRuns(sends, unmarked, c.Rate())
}

// likelyExits returns the times at which users likely got messages, where those may say more than the entries.
func likelyExits(o *trace.Observed, names namesakes, rng *rand.Rand) []turns.Send {
	c, frame := o.Public().Cover.Additive(), o.Frame()
	if !c.AlwaysOnline || !turns.Survive(o) {
		return nil
	}
	times := make([][]float64, len(frame.Senders))
	for b := range o.Len() {
		for _, count := range o.Batch(b).Out {
			for k, user := int32(0), names.asSender[count.User]; user >= 0 && k < min(count.N, mostOfFlush); k++ {
				times[user] = append(times[user], turns.ExitTime(o, b, rng))
			}
		}
	}
	return appendRuns(nil, times, c.Loop+c.Deliver*float64(len(frame.Senders))/float64(len(frame.Receivers)))
}

// appendRuns appends those of each user's times that likely are not dummies, which come at some rate.
func appendRuns(sends []turns.Send, byUser [][]float64, rate float64) []turns.Send {
	least := perLogDummies * (math.Log1p(rate*trace.Day.Seconds()) - 1)
	for user, times := range byUser {
		slices.Sort(times)
		for i, ratio := range scan(times, rate) {
			near := func(j int) bool { return j >= 0 && j < len(times) && rate*math.Abs(times[j]-times[i]) < closeGap }
			if ratio > least && (near(i-1) || near(i+1)) {
				sends = append(sends, turns.Send{At: times[i], User: int32(user), Real: 1})
			}
		}
	}
	return sends
}

// scan gives each time the greatest log likelihood ratio, against a Poisson
// process of some rate, of the runs that hold it. That is Kulldorff's scan statistic.
func scan(times []float64, rate float64) []float64 {
	ratios := slices.Repeat([]float64{math.Inf(-1)}, len(times))
	for first := range times {
		best := math.Inf(-1) // of the runs from first that reach last
		for last := min(first+longestRun, len(times)-1); last > first; last-- {
			if seen, expected := float64(last-first), rate*(times[last]-times[first]); seen > leastExcess*expected {
				best = max(best, seen*math.Log(seen/expected)-seen+expected)
			}
			ratios[last] = max(ratios[last], best)
		}
		ratios[first] = max(ratios[first], best)
	}
	return ratios
}
