package capture

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/clock"
	"github.com/mixaudit/mixaudit/internal/skew"
	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	// Under loops of rate λ and a delay of variance σ², lags are told apart to so many times λσ².
	loopsResolve = 8

	hidingLoops = 0.25 // for each message, from which those with only one end hide the messages
	mostProbes  = 20_000
)

// distorted is the doubt about a capture whose clocks are coarse or disagree, or whose rows repeat or are missing.
// The records as a whole may then fit the model, but a better tap would show far more.
func distorted(o *trace.Observed, messages []trace.Message, entries []int32, strangers unscored) string {
	if !o.Delay().Independent() {
		return ""
	}
	tick, declared := clock.Tick(o.Len(), func(b int) time.Duration { return o.Batch(b).Time }), o.Public()
	if deviation := declared.Delay.Seconds() * math.Sqrt(float64(declared.Hops)); tick.Seconds() > 2*deviation && tick > o.Delay().Mean() {
		return fmt.Sprintf("the capture's times are rounded to %s, which hides more than so quick a mix would", words.Span(tick))
	}
	if share := falseBursts(o, messages, strangers, tick); share > 0 {
		return fmt.Sprintf("%s of the entries have the time and the sender of another, but are no burst in the truth: rows are duplicated", words.Percent(share))
	}
	test, times := skewTest(o, messages, entries, tick)
	var all []skew.Probe
	var byPair [][]skew.Probe
	groups := map[trace.Pair]int{}
	for i, m := range messages {
		if int(m.From)%(len(messages)/mostProbes+1) != 0 {
			continue
		}
		if _, ok := groups[m.Pair]; !ok {
			groups[m.Pair], byPair = len(byPair), append(byPair, nil)
		}
		probe := skew.Probe{Inbox: int(m.To), Time: times[i]}
		all, byPair[groups[m.Pair]] = append(all, probe), append(byPair[groups[m.Pair]], probe)
	}
	switch ofPair, ofTime := test.Run(byPair), test.Run(test.ByTime(all)); {
	case ofTime.Distance > 1.25*ofPair.Distance && ofTime.Distance > 2*ofTime.Missing*ofTime.Missing:
		return "the time that a message takes changes over the capture: a clock drifts or was set, or the taps paused"
	case ofPair != (skew.Misfit{}) || ofTime != (skew.Misfit{}):
		return "many messages do not take the time that the records as a whole show: the users' clocks disagree or drift, their links differ in latency, or the taps missed them"
	}
	if lone := loneLoops(o, test) - 2*float64(strangers.all); lone > hidingLoops*float64(len(messages)) {
		return fmt.Sprintf("about %.0f loops lack an entry or an exit, and pass for messages beside the %d real ones: if a tap missed them, and the mix did not lose them, the leak is larger",
			lone, len(messages))
	}
	return ""
}

// loneLoops counts the packets with only one end, given the truth. It is 0 unless all dummies
// are loops, and they are so heavy that only a user's balance shows a message.
func loneLoops(o *trace.Observed, test skew.Test) float64 {
	mean, variance := o.Delay().Lag().Moments()
	c := o.Public().Cover
	if c.Additive().Loop < c.Rate() || c.Rate()*math.Sqrt(variance) < 1 {
		return 0
	}
	users := make([]skew.Loops, len(test.Inboxes))
	for i, inbox := range test.Inboxes {
		users[i].Exits = slices.Clone(inbox.Exits)
		for _, due := range inbox.Due {
			for _, at := range due.Times {
				if due.Weight > 0 {
					users[i].Entries = append(users[i].Entries, at)
				} else { // a message that the user sent
					users[i].Exits = append(users[i].Exits, at+mean)
				}
			}
		}
	}
	return skew.Lone(users, c.Rate(), mean, variance, test.From, test.Until)
}

// falseBursts returns the share of the entries that repeat another, or 0 if the truth and
// chance explain them. An observer takes a burst among dummies for real messages.
func falseBursts(o *trace.Observed, messages []trace.Message, strangers unscored, tick time.Duration) float64 {
	const fewest = 10
	var entries, repeats float64
	for b := range o.Batches() {
		for _, c := range b.In {
			entries, repeats = entries+float64(c.N), repeats+float64(c.N-1)
		}
	}
	explained, last := fewest+float64(strangers.sent)+entries*o.Public().Cover.Rate()*tick.Seconds(), map[trace.Sender]time.Duration{}
	for _, m := range messages {
		if before, ok := last[m.From]; ok && m.Time-before <= max(tick, sameInstant) {
			explained++
		}
		last[m.From] = m.Time
	}
	if repeats > explained+float64(len(messages))*(1-complete) {
		return repeats / entries
	}
	return 0
}

// skewTest lists what is due to each receiver, and returns when each message entered.
func skewTest(o *trace.Observed, messages []trace.Message, entries []int32, tick time.Duration) (skew.Test, []float64) {
	model, frame, c := o.Delay(), o.Frame(), o.Public().Cover
	_, variance := model.Lag().Moments()
	from, until := model.Watched()
	test := skew.Test{
		Quantile: model.Lag().Quantile, Lost: model.Lost(), From: from.Seconds(), Until: (until - model.Mean()).Seconds(),
		Width: max(math.Sqrt(variance)/2, loopsResolve*c.Additive().Loop*variance, 2*tick.Seconds()),
	}
	times, sent, due := make([]float64, len(messages)), make([][]float64, len(frame.Senders)), make([][]float64, len(frame.Receivers))
	var unplaced int
	for i, m := range messages {
		if times[i] = m.Time.Seconds(); c.Send+c.Pad > 0 && entries[i] >= 0 {
			times[i] = o.Batch(int(entries[i])).Time.Seconds()
		} else if c.Send+c.Pad > 0 { // it waited for a slot
			times[i], unplaced = times[i]+1/(c.Send+c.Pad), unplaced+1
		}
		sent[m.From], due[m.To] = append(sent[m.From], times[i]), append(due[m.To], times[i])
	}
	if float64(unplaced) > (1-agreeing)*float64(len(messages)) {
		test.Width = max(test.Width, loopsResolve/(c.Send+c.Pad))
	}
	at := func(batch int) time.Duration { return o.Batch(batch).Time }
	delivered := deliveredDummies(o, times)
	for to, name := range frame.Receivers {
		slices.Sort(due[to])
		inbox := skew.Inbox{Exits: skew.Times(o.Received(trace.Receiver(to)), at), Due: append([]skew.Entries{{Times: due[to], Weight: 1}}, delivered...)}
		if self, ok := frame.Sender(name); ok && c.Additive().Loop > 0 {
			looped := c.Additive().Loop / c.Rate()
			slices.Sort(sent[self])
			inbox.Due = append(inbox.Due, skew.Entries{Times: skew.Times(o.Sent(self), at), Weight: looped}, skew.Entries{Times: sent[self], Weight: -looped})
		}
		test.Inboxes = append(test.Inboxes, inbox)
	}
	return test, times
}

// deliveredDummies returns what each receiver gets of all entries but the messages. Dummies
// follow the users' sessions, and so crowd around messages. Every so many stand for the rest.
func deliveredDummies(o *trace.Observed, messages []float64) []skew.Entries {
	const weight = 0.1 // of one that is kept
	c := o.Public().Cover
	if c.Additive().Deliver == 0 {
		return nil
	}
	each := c.Additive().Deliver / c.Rate() / float64(len(o.Frame().Receivers))
	due := []skew.Entries{{Weight: weight}, {Weight: -weight}}
	var sums [2]float64
	add := func(list int, at, packets float64) {
		for sums[list] += each * packets; sums[list] >= weight; sums[list] -= weight {
			due[list].Times = append(due[list].Times, at)
		}
	}
	for b := range o.Len() {
		in, _ := o.Totals(b)
		add(0, o.Batch(b).Time.Seconds(), float64(in))
	}
	for _, at := range slices.Sorted(slices.Values(messages)) {
		add(1, at, 1)
	}
	return due
}
