// Package capture aligns the records of another simulator, or of a test network, with the log
// of what was really sent, and tests whether the two agree.
package capture

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/mixaudit/mixaudit/internal/mailbox"
	"github.com/mixaudit/mixaudit/metrics/study/internal/window"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// An Alignment is a log as the truth of a capture.
type Alignment struct {
	Truth *trace.Truth
	Cost  mix.Cost

	Strangers int    // messages that are left out, as one of their users is not in the capture
	HasExits  bool   // the truth says which exit each message is
	Doubt     string // why a low score would be no evidence of privacy
}

// Align finds the log's messages in a capture that began with the window.
func Align(o *trace.Observed, log *trace.Log, w trace.Window) (Alignment, error) {
	traffic, left, strangers := watchedMessages(o, log, w.Start)
	if len(traffic.Messages) == 0 {
		return Alignment{}, fmt.Errorf("the truth has no message between two of the capture's users in the %s UTC: its first is from %q to %q at %s",
			window.Describe(w), log.Event(0).Sender, log.Event(0).Receiver, log.Event(0).Time.Format(time.DateTime))
	}
	entries := findEntries(o, traffic.Messages)
	exits := entries
	if !o.Delay().Flushes() {
		exits = findExits(o, traffic.Messages, left)
	}
	truth, err := trace.NewTruth(traffic, exits)
	if err == nil {
		truth, err = truth.WithEntries(entries)
	}
	if err != nil {
		return Alignment{}, err
	}
	timed := slices.ContainsFunc(left, func(t time.Duration) bool { return t >= 0 })
	doubt := mismatch(o, traffic.Messages, entries, strangers, timed && exits == nil)
	if doubt == "" {
		doubt = distorted(o, traffic.Messages, entries, strangers)
	}
	return Alignment{truth, capturedCost(o, truth, strangers.sent), strangers.all, exits != nil, doubt}, nil
}

// watchedMessages returns the messages between observed users while the tap ran, the
// time at which each left or -1, and other users' messages in that time.
func watchedMessages(o *trace.Observed, log *trace.Log, start time.Time) (t trace.Traffic, left []time.Duration, strangers unscored) {
	t.Frame = o.Frame()
	from, _ := o.Delay().Watched()
	if first := o.Batch(0).Arrivals; len(first) > 0 {
		from = slices.MinFunc(first, func(a, b trace.Arrival) int { return cmp.Compare(a.First, b.First) }).First
	}
	senders, receivers := byName[trace.Sender](t.Senders), byName[trace.Receiver](t.Receivers)
	until := min(o.Batch(o.Len()-1).Time+1, t.Span())
	for i, end := window.Before(log, start.Add(max(from-sameInstant, 0))), window.Before(log, start.Add(until)); i < end; i++ {
		e := log.Event(i)
		sender, sends := senders[e.Sender]
		receiver, receives := receivers[e.Receiver]
		if !sends || !receives {
			strangers.add(sends, receives)
			continue
		}
		t.Messages, left = append(t.Messages, trace.Message{Pair: trace.Pair{From: sender, To: receiver}, Time: e.Time.Sub(start)}), append(left, -1)
		if !e.Exit.IsZero() {
			left[len(left)-1] = e.Exit.Sub(start)
		}
	}
	return t, left, strangers
}

// unscored counts the messages with an end outside the capture, and those whose other end is in it.
type unscored struct{ all, sent, received int }

func (u *unscored) add(sends, receives bool) {
	if u.all++; sends {
		u.sent++
	} else if receives {
		u.received++
	}
}

// byName finds users by their names, and by the form that a log gives to a mail address.
func byName[U trace.User](names []string) map[string]U {
	users := make(map[string]U, len(names))
	for u, name := range names {
		users[mailbox.Canonical(name)] = U(u)
	}
	for u, name := range names {
		users[name] = U(u)
	}
	return users
}

// capturedCost takes the delays from the messages' paths or, without those, from the model.
func capturedCost(o *trace.Observed, truth *trace.Truth, toStrangers int) mix.Cost {
	cost := mix.Cost{Messages: truth.Len(), MeanDelay: o.Delay().Mean(), P95Delay: time.Duration(o.Delay().Lag().Quantile(0.95) * float64(time.Second))}
	var delays []float64
	for m, exit := range truth.Deliveries() {
		delays = append(delays, float64(o.Batch(exit).Time-m.Time))
	}
	if slices.Sort(delays); len(delays) > 0 {
		cost.MeanDelay, cost.P95Delay = time.Duration(stat.Mean(delays, nil)), time.Duration(stat.Quantile(0.95, stat.Empirical, delays, nil))
	}
	if o.Public().Cover.Rate() > 0 {
		in, _ := packets(o)
		cost.Dummies = max(in-truth.Len()-toStrangers, 0)
		cost.Overhead = float64(cost.Dummies) / float64(truth.Len())
	}
	return cost
}

func packets(o *trace.Observed) (in, out int) {
	for b := range o.Len() {
		entered, left := o.Totals(b)
		in, out = in+entered, out+left
	}
	return in, out
}
