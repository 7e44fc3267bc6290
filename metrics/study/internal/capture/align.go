package capture

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/mixaudit/mixaudit/internal/clock"
	"github.com/mixaudit/mixaudit/metrics/study/internal/window"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	// sameInstant is how far two records of one event may differ by their rounding.
	sameInstant = time.Millisecond

	// With fewer of the truth's exits found in the capture, they are taken for another run's.
	leastExitsFound = 0.9
)

// FindStart returns the start, on the grid of their period, at which the log's totals are those of
// numbered batches. It is the zero time if there is none.
func FindStart(o *trace.Observed, log *trace.Log) time.Time {
	const compared, alike = 256, 0.9
	if o.Len() == 0 || o.Batch(0).Time <= 0 {
		return time.Time{}
	}
	period, first := o.Batch(0).Time, 0
	for first < o.Len()-1 && len(o.Batch(first).In) == 0 {
		first++
	}
	var start time.Time
	best := alike
	for i := 0; i < log.Len(); {
		at := log.Event(i).Time.Truncate(period)
		var shared, all int
		for b, from := first, i; b < min(first+compared, o.Len()); b++ {
			end := window.Before(log, at.Add(o.Batch(b).Time-time.Duration(first)*period))
			in, _ := o.Totals(b)
			shared, all, from = shared+min(in, end-from), all+max(in, end-from), end
			if b == first+8 && 2*shared < all {
				break
			}
		}
		if match := float64(shared) / float64(max(all, 1)); match > best {
			best, start = match, at.Add(-time.Duration(first)*period)
		}
		i = window.Before(log, at.Add(period))
	}
	return start
}

// findEntries returns the batch in which each message entered, or -1. That is its
// sender's next packet which no earlier message took. Among the dummies of a continuous
// mix the next packet could be any, so the times must then agree.
func findEntries(o *trace.Observed, messages []trace.Message) []int32 {
	continuous := o.Delay().Continuous()
	exact := continuous && o.Public().Cover.Rate() > 0
	rounding := max(sameInstant, clock.Tick(o.Len(), func(b int) time.Duration { return o.Batch(b).Time }))
	type place struct{ next, taken int32 }
	places, entries := make([]place, len(o.Frame().Senders)), make([]int32, len(messages))
	for i, m := range messages {
		earliest := m.Time + 1 // a message that is written at a flush waits for the next
		if continuous {
			earliest = m.Time - rounding
		}
		sent, p := o.Sent(m.From), &places[m.From]
		at := func(k int32) time.Duration { return o.Batch(int(sent[k].Batch)).Time }
		for int(p.next) < len(sent) && (at(p.next) < earliest || p.taken == sent[p.next].N ||
			continuous && int(p.next)+1 < len(sent) && at(p.next+1) <= m.Time) {
			*p = place{next: p.next + 1}
		}
		if entries[i] = -1; int(p.next) < len(sent) && (!exact || at(p.next) <= m.Time+rounding) {
			entries[i] = sent[p.next].Batch
			p.taken++
		}
	}
	return entries
}

// findExits returns the batch in which each message left, or -1, from the times that
// the truth gives, which are negative where it has none. The capture's exits may be on
// another clock, or later by a latency. It returns nil unless nearly all are found.
func findExits(o *trace.Observed, messages []trace.Message, left []time.Duration) []int32 {
	// near returns a receiver's batches around a time.
	near := func(to trace.Receiver, t time.Duration, each int) []trace.Activity {
		received := o.Received(to)
		i := sort.Search(len(received), func(i int) bool { return o.Batch(int(received[i].Batch)).Time >= t })
		return received[max(i-each, 0):min(i+each, len(received))]
	}
	var timed []int
	var lags []time.Duration
	for i, t := range left {
		if t >= 0 {
			timed, lags = append(timed, i), append(lags, t-messages[i].Time)
		}
	}
	if len(timed) == 0 {
		return nil
	}

	// The offset is the commonest difference between the two records of an exit.
	slices.Sort(lags)
	guess := time.Duration(o.Delay().Lag().Quantile(0.5)*float64(time.Second)) - lags[len(lags)/2]
	votes, offset := map[time.Duration]int{}, time.Duration(0)
	for k := 0; k < len(timed); k += len(timed)/256 + 1 {
		i := timed[k]
		for _, a := range near(messages[i].To, left[i]+guess, 16) {
			d := (o.Batch(int(a.Batch)).Time - left[i]).Round(sameInstant / 10)
			if votes[d]++; votes[d] > votes[offset] {
				offset = d
			}
		}
	}
	exits, found, due := slices.Repeat([]int32{-1}, len(messages)), 0, 0
	for _, i := range timed {
		t := left[i] + offset
		if t > o.Batch(o.Len()-1).Time {
			continue
		}
		due++
		miss := func(a trace.Activity) time.Duration { return (o.Batch(int(a.Batch)).Time - t).Abs() }
		if around := near(messages[i].To, t, 1); len(around) > 0 {
			if a := slices.MinFunc(around, func(a, b trace.Activity) int { return cmp.Compare(miss(a), miss(b)) }); miss(a) <= sameInstant {
				exits[i], found = a.Batch, found+1
			}
		}
	}
	if float64(found) < leastExitsFound*(1-o.Delay().Lost())*float64(due) {
		return nil
	}
	return exits
}
