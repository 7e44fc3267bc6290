package study

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/mixaudit/mixaudit/internal/mailbox"
	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// Capture sets the records of another simulator, or of a test network, beside the log
// of what was really sent, for [Score]. Users are matched by name, and times by
// [trace.Observed.Start] or, if there is none, by the batches' totals. Attribution can
// be scored behind a mix that empties at each flush, or if the log has [trace.Event.Exit].
func Capture(o *trace.Observed, log *trace.Log) (Record, error) {
	if err := o.Check(^trace.Feature(0)); err != nil {
		return Record{}, err
	}
	if o.Len() == 0 || log.Len() == 0 {
		return Record{}, errors.New("the capture or its truth is empty")
	}
	frame := o.Frame()
	r := Record{Observed: o, Window: trace.Window{Start: o.Start(), Epoch: frame.Epoch, Epochs: frame.Epochs}}
	var err error
	if r.Window.Start.IsZero() {
		if r.Window.Start, err = findStart(o, log); err != nil {
			return Record{}, err
		}
	}
	traffic, left, strangers := watchedMessages(o, log, r.Window.Start)
	if len(traffic.Messages) == 0 {
		return Record{}, fmt.Errorf("the truth has no message between two of the capture's users in the %s UTC: its first is from %q to %q at %s",
			windowWords(r.Window), log.Event(0).Sender, log.Event(0).Receiver, log.Event(0).Time.Format(time.DateTime))
	}
	entries := findEntries(o, traffic.Messages)
	exits := entries
	if !o.Delay().Flushes() {
		exits = findExits(o, traffic.Messages, left)
	}
	if r.Truth, err = trace.NewTruth(traffic, exits); err == nil {
		r.Truth, err = r.Truth.WithEntries(entries)
	}
	if err != nil {
		return Record{}, err
	}

	r.Log, r.Cost = log, capturedCost(o, r.Truth, strangers.sent)
	r.Notes = []string{fmt.Sprintf("The capture lies in the %s UTC, in epochs of %s, with %s of the truth.",
		windowWords(r.Window), spanWords(frame.Epoch), counted(r.Truth.Len(), "message"))}
	if !o.Delay().Flushes() {
		r.Notes = append(r.Notes, fmt.Sprintf("The records fit %v.", o.Delay()))
	}
	if strangers.all > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("Not scored: %s from or to a user who is not in the capture.", counted(strangers.all, "further message")))
	}
	if exits == nil {
		r.Notes = append(r.Notes, "The truth does not say which exit each message is, so attribution is not scored.")
	}
	timed := slices.ContainsFunc(left, func(t time.Duration) bool { return t >= 0 })
	if r.Doubts = []string{mismatch(o, traffic.Messages, entries, strangers, timed && exits == nil)}; r.Doubts[0] == "" {
		r.Doubts[0] = distorted(o, traffic.Messages, entries, strangers)
	}
	return r, nil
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
	for i, end := before(log, start.Add(max(from-sameInstant, 0))), before(log, start.Add(until)); i < end; i++ {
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

// aligned returns the record with its truth in the observation's frame, and with
// what a record made by hand may lack.
func (r Record) aligned() (Record, error) {
	if r.Observed == nil || r.Truth == nil {
		return r, errors.New("a record needs what was observed and the truth")
	}
	frame, all := r.Observed.Frame(), r.Truth.Len()
	truth, err := r.Truth.In(frame)
	if err != nil {
		return r, err
	}
	if r.Truth = truth; truth.Len() == 0 {
		return r, fmt.Errorf("none of the truth's %s is between two of the observed users, within the time observed", counted(all, "message"))
	}
	if left := all - truth.Len(); left > 0 {
		r.Notes = append(r.Notes[:len(r.Notes):len(r.Notes)], fmt.Sprintf("%s of the truth's messages are not scored: they name a user who was not observed, or come after the end.",
			words.Percent(float64(left)/float64(all))))
	}
	r.Window.Epoch, r.Window.Epochs = frame.Epoch, frame.Epochs
	r.Mix, r.Cost.Messages = cmp.Or(r.Mix, "the captured mix"), cmp.Or(r.Cost.Messages, truth.Len())
	return r, nil
}
