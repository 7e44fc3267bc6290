package study

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics/study/internal/capture"
	"github.com/mixaudit/mixaudit/metrics/study/internal/window"
	"github.com/mixaudit/mixaudit/trace"
)

// ErrNoStart means that a capture's batches are only numbered, and that their totals
// do not show where in the log they begin. Set [trace.BatchFormat.Start].
var ErrNoStart = errors.New("the batches have no times, and their totals do not show when in the log they start")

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
	if r.Window.Start.IsZero() {
		if r.Window.Start = capture.FindStart(o, log); r.Window.Start.IsZero() {
			return Record{}, ErrNoStart
		}
	}
	found, err := capture.Align(o, log, r.Window)
	if err != nil {
		return Record{}, err
	}
	r.Log, r.Truth, r.Cost, r.Doubts = log, found.Truth, found.Cost, []string{found.Doubt}
	r.Notes = []string{fmt.Sprintf("The capture lies in the %s UTC, in epochs of %s, with %s of the truth.",
		window.Describe(r.Window), words.Span(frame.Epoch), words.Count(r.Truth.Len(), "message"))}
	if !o.Delay().Flushes() {
		r.Notes = append(r.Notes, fmt.Sprintf("The records fit %v.", o.Delay()))
	}
	if found.Strangers > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("Not scored: %s from or to a user who is not in the capture.", words.Count(found.Strangers, "further message")))
	}
	if !found.HasExits {
		r.Notes = append(r.Notes, "The truth does not say which exit each message is, so attribution is not scored.")
	}
	return r, nil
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
		return r, fmt.Errorf("none of the truth's %s is between two of the observed users, within the time observed", words.Count(all, "message"))
	}
	if left := all - truth.Len(); left > 0 {
		r.Notes = append(r.Notes[:len(r.Notes):len(r.Notes)], fmt.Sprintf("%s of the truth's messages are not scored: they name a user who was not observed, or come after the end.",
			words.Percent(float64(left)/float64(all))))
	}
	r.Window.Epoch, r.Window.Epochs = frame.Epoch, frame.Epochs
	r.Mix, r.Cost.Messages = cmp.Or(r.Mix, "the captured mix"), cmp.Or(r.Cost.Messages, truth.Len())
	return r, nil
}
