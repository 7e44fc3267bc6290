// Package window chooses stretches of a log: the one to audit, those to train on, and another
// to confirm a result on.
package window

import (
	"cmp"
	"sort"
	"strings"
	"time"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/trace"
)

// With less than these in a window, a low exposure is no evidence of privacy.
const (
	LeastPairs   = 20 // with 90% precision, fewer allow the observer one mistake at most
	LeastBatches = 4
)

// paperEpochs is the length of the first paper's traces.
const paperEpochs = 16

// A timescale is an epoch, and a mix period that gives it about as many batches
// as the paper's week has.
type timescale struct{ epoch, period time.Duration }

var timescales = []timescale{
	{trace.Week, trace.Day},
	{2 * trace.Day, 6 * time.Hour},
	{trace.Day, 3 * time.Hour},
	{6 * time.Hour, time.Hour},
	{time.Hour, 10 * time.Minute},
	{10 * time.Minute, time.Minute},
	{time.Minute, 10 * time.Second},
	{10 * time.Second, time.Second},
	{time.Second, 100 * time.Millisecond},
}

// longestScale returns the longest timescale that fits, or else the shortest.
func longestScale(fits func(timescale) bool) timescale {
	for _, s := range timescales {
		if fits(s) {
			return s
		}
	}
	return timescales[len(timescales)-1]
}

// scaleOf returns the timescale that cuts a span into at least eight epochs.
func scaleOf(span time.Duration) timescale {
	return longestScale(func(s timescale) bool { return span > 7*s.epoch })
}

// Choose fills in the fields of w that are zero, and suggests a mix period.
func Choose(log *trace.Log, w trace.Window) (trace.Window, time.Duration, error) {
	busiest, err := log.Busiest(trace.Week, paperEpochs)
	if err != nil {
		return w, 0, err
	}
	first, last := bulk(log, busiest)
	scale := scaleOf(last.Sub(first))
	w.Epoch = cmp.Or(w.Epoch, scale.epoch)

	// A shorter epoch comes in larger numbers, so that it still covers the log.
	most := paperEpochs
	if w.Epoch > 0 && scale.epoch < trace.Week {
		most = min(max(most, int(2*last.Sub(first)/w.Epoch)+2), 4*paperEpochs)
	}
	chosen, err := log.Busiest(w.Epoch, cmp.Or(w.Epochs, most))
	if err != nil {
		return w, 0, err
	}
	switch {
	case !w.Start.IsZero():
		if chosen.Start = w.Start; w.Epochs == 0 {
			chosen.Epochs = int(occupied(log, chosen).End().Sub(w.Start) / w.Epoch)
		}
	case w.Epochs == 0:
		chosen = occupied(log, chosen)
	}
	// The period is the log's own, unless the window given is far shorter or longer.
	span := chosen.End().Sub(chosen.Start)
	period := longestScale(func(s timescale) bool { return s.period <= min(scale.period, span/LeastBatches) }).period
	return chosen, max(period, scaleOf(span/2).period), nil
}

// Before returns the number of events before t.
func Before(log *trace.Log, t time.Time) int {
	return sort.Search(log.Len(), func(i int) bool { return !log.Event(i).Time.Before(t) })
}

// bulk returns the times of the first and last messages of a window that is not
// empty, leaving out a hundredth at each end as possible strays.
func bulk(log *trace.Log, w trace.Window) (first, last time.Time) {
	start, end := Before(log, w.Start), Before(log, w.End())
	strays := (end - start + 90) / 100
	return log.Event(start + strays).Time, log.Event(end - 1 - strays).Time
}

// occupied drops epochs from the ends of a window: the empty ones, and those that
// an empty one parts from the bulk of its messages.
func occupied(log *trace.Log, w trace.Window) trace.Window {
	if Messages(log, w) == 0 {
		return w
	}
	at := func(epoch int) time.Time { return w.Start.Add(time.Duration(epoch) * w.Epoch) }
	active := func(epoch int) bool {
		return epoch >= 0 && epoch < w.Epochs && Before(log, at(epoch)) < Before(log, at(epoch+1))
	}
	first, last := bulk(log, w)
	from, to := int(first.Sub(w.Start)/w.Epoch), int(last.Sub(w.Start)/w.Epoch)
	for active(from - 1) {
		from--
	}
	for active(to + 1) {
		to++
	}
	return trace.Window{Start: at(from), Epoch: w.Epoch, Epochs: to + 1 - from}
}

// Outside returns the traffic just before the window and just after it, in epochs
// of the same length, and the number of its messages.
func Outside(log *trace.Log, w trace.Window) (truths []*trace.Truth, messages int, err error) {
	epochs := int(min(8*paperEpochs, trace.MaxSpan/w.Epoch))
	for _, start := range []time.Time{w.Start.Add(-time.Duration(epochs) * w.Epoch), w.End()} {
		side := occupied(log, trace.Window{Start: start, Epoch: w.Epoch, Epochs: epochs})
		if side.Epochs < 2 || Messages(log, side) < 10 {
			continue // strays, or nothing
		}
		traffic, err := log.Traffic(side)
		if err != nil {
			return nil, 0, err
		}
		truth, err := trace.NewTruth(traffic, nil)
		if err != nil {
			return nil, 0, err
		}
		truths, messages = append(truths, truth), messages+truth.Len()
	}
	return truths, messages, nil
}

// Other returns the busiest window that has the shape of w, shares no time
// with it, and has messages in at least half as many epochs. It reports false if
// there is none, or if that one has too few pairs to show anything.
func Other(log *trace.Log, w trace.Window) (best trace.Window, ok bool) {
	most, needed := 0, (ActiveEpochs(log, w)+1)/2
	consider := func(start time.Time) {
		other := trace.Window{Start: start, Epoch: w.Epoch, Epochs: w.Epochs}
		apart := !other.End().After(w.Start) || !start.Before(w.End())
		if n := Messages(log, other); apart && n > most && ActiveEpochs(log, other) >= needed {
			best, most = other, n
		}
	}
	consider(w.End())
	consider(w.Start.Add(-w.End().Sub(w.Start)))
	for i := 0; i < log.Len(); { // by the epochs that hold a message, so that a stray date costs nothing
		start := log.Event(i).Time.Truncate(w.Epoch)
		consider(start)
		i = Before(log, start.Add(w.Epoch))
	}
	if most == 0 {
		return best, false
	}
	traffic, err := log.Traffic(best)
	if err != nil {
		return best, false
	}
	truth, err := trace.NewTruth(traffic, nil)
	return best, err == nil && len(truth.Pairs()) >= LeastPairs
}

// Messages counts those in a window.
func Messages(log *trace.Log, w trace.Window) int {
	return Before(log, w.End()) - Before(log, w.Start)
}

// ActiveEpochs counts those that hold a message.
func ActiveEpochs(log *trace.Log, w trace.Window) (n int) {
	for e := range w.Epochs {
		n += min(1, Messages(log, trace.Window{Start: w.Start.Add(time.Duration(e) * w.Epoch), Epoch: w.Epoch, Epochs: 1}))
	}
	return n
}

// Describe writes a window such as "16 weeks from 2001-08-27".
func Describe(w trace.Window) string {
	return words.Span(w.End().Sub(w.Start)) + " from " + strings.TrimSuffix(w.Start.UTC().Format(time.DateTime), " 00:00:00")
}
