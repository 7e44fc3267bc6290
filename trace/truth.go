package trace

import (
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/mixaudit/mixaudit/internal/mailbox"
)

// Truth is what really happened: the real messages, by the epoch in which they
// were sent. It is for scoring, and for training on another window.
type Truth struct {
	traffic Traffic
	exits   []int32
	entries []int32 // beside exits, if they are known

	once   sync.Once // builds the three below
	pairs  []Pair
	start  []int32 // pairs[i] sent a message in each of epochs[start[i]:start[i+1]]
	epochs []uint16
}

// NewTruth records the traffic. exits gives, for each message, the batch in
// which it left the mix, or -1 if it never did; it is nil if there was no mix.
// The Truth keeps both arguments, so they must not change afterwards.
func NewTruth(t Traffic, exits []int32) (*Truth, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	if exits != nil && len(exits) != len(t.Messages) {
		return nil, fmt.Errorf("%d exits for %d messages", len(exits), len(t.Messages))
	}
	return &Truth{traffic: t, exits: exits}, nil
}

// WithEntries returns the same truth, with the batch in which each message entered
// the mix, or -1 if it never did. It keeps the slice.
func (t *Truth) WithEntries(entries []int32) (*Truth, error) {
	if len(entries) != t.Len() {
		return nil, fmt.Errorf("%d entries for %d messages", len(entries), t.Len())
	}
	return &Truth{traffic: t.traffic, exits: t.exits, entries: entries}, nil
}

// Frame returns the users and the epochs.
func (t *Truth) Frame() Frame { return t.traffic.Frame }

// Len returns the number of messages.
func (t *Truth) Len() int { return len(t.traffic.Messages) }

// Pairs returns, in order, every pair that exchanged a message.
func (t *Truth) Pairs() []Pair {
	t.once.Do(t.index)
	return t.pairs
}

// Talks reports whether a pair exchanged a message.
func (t *Truth) Talks(p Pair) bool {
	_, found := slices.BinarySearchFunc(t.Pairs(), p, Pair.Compare)
	return found
}

// Counts returns the number of messages that a pair sent in each epoch.
func (t *Truth) Counts(p Pair) []int {
	counts := make([]int, t.traffic.Epochs)
	if i, ok := slices.BinarySearchFunc(t.Pairs(), p, Pair.Compare); ok {
		for _, epoch := range t.epochs[t.start[i]:t.start[i+1]] {
			counts[epoch]++
		}
	}
	return counts
}

// Deliveries yields each message that left the mix, with its batch.
func (t *Truth) Deliveries() iter.Seq2[Message, int] {
	return func(yield func(Message, int) bool) {
		for i, batch := range t.exits {
			if batch >= 0 && !yield(t.traffic.Messages[i], int(batch)) {
				return
			}
		}
	}
}

// A Path is the batch with which a message entered a mix, and that with which it left.
type Path struct{ Entry, Exit int }

// Paths yields each message of which both ends are known.
func (t *Truth) Paths() iter.Seq2[Message, Path] {
	return func(yield func(Message, Path) bool) {
		for i := range min(len(t.entries), len(t.exits)) {
			if p := (Path{int(t.entries[i]), int(t.exits[i])}); p.Entry >= 0 && p.Exit >= 0 && !yield(t.traffic.Messages[i], p) {
				return
			}
		}
	}
}

// In returns the truth in another frame, which starts at the same time. Users are
// matched by name. It leaves out the messages of those who are not there, and any
// that come after that frame's end.
func (t *Truth) In(f Frame) (*Truth, error) {
	own := t.traffic.Frame
	if own.Epoch == f.Epoch && own.Epochs == f.Epochs && slices.Equal(own.Senders, f.Senders) && slices.Equal(own.Receivers, f.Receivers) {
		return t, nil
	}
	if err := f.check(); err != nil {
		return nil, err
	}
	from, to := renumber[Sender](own.Senders, f.Senders), renumber[Receiver](own.Receivers, f.Receivers)
	return t.mapped(f.clone(), func(m Message) (Message, bool) {
		m.Pair = Pair{from[m.From], to[m.To]}
		return m, m.From >= 0 && m.To >= 0 && m.Time < f.Span()
	}), nil
}

// Only returns the truth about some of the pairs, in the same frame.
func (t *Truth) Only(keep func(Pair) bool) *Truth {
	return t.mapped(t.traffic.Frame, func(m Message) (Message, bool) { return m, keep(m.Pair) })
}

// mapped returns the messages that f keeps, as it changes them.
func (t *Truth) mapped(frame Frame, f func(Message) (Message, bool)) *Truth {
	other := &Truth{traffic: Traffic{Frame: frame}}
	for i, m := range t.traffic.Messages {
		m, ok := f(m)
		if !ok {
			continue
		}
		other.traffic.Messages = append(other.traffic.Messages, m)
		if t.exits != nil {
			other.exits = append(other.exits, t.exits[i])
		}
		if t.entries != nil {
			other.entries = append(other.entries, t.entries[i])
		}
	}
	return other
}

// renumber returns each name's place among others, or -1. A mail address matches in any spelling.
func renumber[U User](names, others []string) []U {
	respelt := map[string]int{}
	for i, other := range others {
		if address := mailbox.Canonical(other); address != other {
			respelt[address] = i
		}
	}
	numbers := make([]U, len(names))
	for i, name := range names {
		at, ok := findUser(others, name)
		if !ok {
			at, ok = respelt[mailbox.Canonical(name)]
		}
		if numbers[i] = U(at); !ok {
			numbers[i] = -1
		}
	}
	return numbers
}

// Prefix returns the truth of the first few epochs, to go with [Observed.Prefix].
// It has no deliveries.
func (t *Truth) Prefix(epochs int) (*Truth, error) {
	if epochs < 1 || epochs > t.traffic.Epochs {
		return nil, fmt.Errorf("cannot take %d epochs of %d", epochs, t.traffic.Epochs)
	}
	part := t.traffic
	part.Epochs = epochs
	if n := slices.IndexFunc(part.Messages, func(m Message) bool { return m.Time >= part.Span() }); n >= 0 {
		part.Messages = part.Messages[:n]
	}
	return &Truth{traffic: part}, nil
}

func (t *Truth) index() {
	sorted := slices.Clone(t.traffic.Messages)
	slices.SortFunc(sorted, func(a, b Message) int { return a.Compare(b.Pair) })
	t.epochs = make([]uint16, len(sorted))
	for i, m := range sorted {
		if i == 0 || m.Pair != sorted[i-1].Pair {
			t.pairs, t.start = append(t.pairs, m.Pair), append(t.start, int32(i))
		}
		t.epochs[i] = uint16(m.Time / t.traffic.Epoch)
	}
	t.start = append(t.start, int32(len(sorted)))
}
