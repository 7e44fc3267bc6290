package trace

import (
	"fmt"
	"time"

	"github.com/mixaudit/mixaudit/internal/memory"
)

// A Window is a run of epochs of equal wall-clock length.
type Window struct {
	Start  time.Time     `json:"start"`
	Epoch  time.Duration `json:"epoch_ns"` // the length of an epoch
	Epochs int           `json:"epochs"`
}

// End returns the first instant after the window.
func (w Window) End() time.Time { return w.Start.Add(w.Epoch * time.Duration(w.Epochs)) }

// Busiest returns the window of the given shape that holds the most messages,
// among those whose first epoch holds one; the earliest wins a tie. Epochs are
// aligned to the UTC calendar, so days start at midnight and weeks on Monday.
func (l *Log) Busiest(epoch time.Duration, epochs int) (Window, error) {
	if err := checkEpochs(epoch, epochs); err != nil {
		return Window{}, err
	}
	if l.Len() == 0 {
		return Window{}, errEmptyLog
	}
	var best Window
	for first, most := 0, 0; first < l.Len(); {
		w := Window{l.Event(first).Time.Truncate(epoch), epoch, epochs}
		if n := l.search(w.End()) - first; n > most {
			best, most = w, n
		}
		first = l.search(w.Start.Add(epoch))
	}
	return best, nil
}

// A Message is an event within a window.
type Message struct {
	Pair
	Time time.Duration // since the window's start
}

// Traffic is what users hand to a mix: the real messages of one window.
type Traffic struct {
	Frame
	Messages []Message // sorted by time
	Sizes    []int32   // of each message in bytes, or 0 if unknown; nil if none is known
}

// Traffic returns the messages in the window. Its frame lists only the users
// who send or receive there.
func (l *Log) Traffic(w Window) (Traffic, error) {
	if err := checkEpochs(w.Epoch, w.Epochs); err != nil {
		return Traffic{}, err
	}
	if l.Len() == 0 {
		return Traffic{}, errEmptyLog
	}
	entries := l.entries[l.search(w.Start):l.search(w.End())]
	if len(entries) == 0 {
		return Traffic{}, fmt.Errorf("no messages from %s to %s: the log runs from %s to %s",
			w.Start.Format(time.RFC3339), w.End().Format(time.RFC3339),
			l.Event(0).Time.Format(time.RFC3339), l.Event(l.Len()-1).Time.Format(time.RFC3339))
	}
	const perMessage = 20 // bytes, with its size
	if err := memory.Check(fmt.Sprintf("a window of %d messages", len(entries)), perMessage*int64(len(entries))); err != nil {
		return Traffic{}, err
	}
	sends, receives := make([]bool, len(l.senders)), make([]bool, len(l.receivers))
	for _, e := range entries {
		sends[e.From], receives[e.To] = true, true
	}
	senders, from := keep[Sender](l.senders, sends)
	receivers, to := keep[Receiver](l.receivers, receives)

	first := entries[0].micros
	offset := time.UnixMicro(first).Sub(w.Start)
	messages := make([]Message, len(entries))
	for i, e := range entries {
		messages[i] = Message{Pair{from[e.From], to[e.To]}, offset + time.Duration(e.micros-first)*time.Microsecond}
	}
	t := Traffic{Frame: Frame{senders, receivers, w.Epoch, w.Epochs}, Messages: messages}
	if l.details != nil {
		t.Sizes = make([]int32, 0, len(entries))
		for _, d := range l.details[l.search(w.Start):][:len(entries)] {
			t.Sizes = append(t.Sizes, d.size)
		}
	}
	return t, nil
}

// keep returns the names that are used, and the new number of each.
func keep[U User](names []string, used []bool) (kept []string, number []U) {
	kept, number = make([]string, 0, len(names)), make([]U, len(names))
	for i, name := range names {
		if used[i] {
			number[i] = U(len(kept))
			kept = append(kept, name)
		}
	}
	return kept, number
}

// Check returns an error if the frame is invalid, or if a message is outside it
// or out of order.
func (t Traffic) Check() error {
	if err := t.check(); err != nil {
		return err
	}
	last, span := time.Duration(0), t.Span()
	for i, m := range t.Messages {
		if !t.has(m.Pair) {
			return fmt.Errorf("message %d: %w", i, t.CheckPair(m.Pair))
		}
		if m.Time < last || m.Time >= span {
			return fmt.Errorf("message %d at %v is out of order, or outside the %v observed", i, m.Time, span)
		}
		last = m.Time
	}
	return nil
}
