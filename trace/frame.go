package trace

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/mailbox"
	"github.com/mixaudit/mixaudit/internal/natural"
)

// Day and Week are the papers' mix period and epoch.
const (
	Day  = 24 * time.Hour
	Week = 7 * Day
)

// Limits on the time that is observed.
const (
	MaxEpochs = 10_000
	MaxSpan   = 5200 * Week
)

// A Sender is an index into [Frame.Senders].
type Sender int32

// A Receiver is an index into [Frame.Receivers].
type Receiver int32

// A Pair is a sender and a receiver: the papers' Alice and Bob.
type Pair struct {
	From Sender
	To   Receiver
}

// Compare orders pairs by sender, then by receiver.
func (p Pair) Compare(q Pair) int {
	if p.From != q.From {
		return cmp.Compare(p.From, q.From)
	}
	return cmp.Compare(p.To, q.To)
}

// A Frame says who is observed, and for how long.
type Frame struct {
	Senders, Receivers []string      // names, each list in natural order (2 before 10)
	Epoch              time.Duration // the length of an epoch
	Epochs             int
}

// Span returns the length of all epochs together.
func (f Frame) Span() time.Duration { return f.Epoch * time.Duration(f.Epochs) }

// Sender finds a sender by name.
func (f Frame) Sender(name string) (Sender, bool) {
	i, ok := findUser(f.Senders, name)
	return Sender(i), ok
}

// Receiver finds a receiver by name.
func (f Frame) Receiver(name string) (Receiver, bool) {
	i, ok := findUser(f.Receivers, name)
	return Receiver(i), ok
}

// findUser also tries a mail address in the form that [ParseLog] gives it.
func findUser(names []string, name string) (int, bool) {
	if i, ok := natural.Find(names, name); ok {
		return i, true
	}
	return natural.Find(names, mailbox.Canonical(name))
}

// Pair finds a pair by its names.
func (f Frame) Pair(sender, receiver string) (Pair, error) {
	from, ok := f.Sender(sender)
	if !ok {
		return Pair{}, fmt.Errorf("no sender is named %q", sender)
	}
	to, ok := f.Receiver(receiver)
	if !ok {
		return Pair{}, fmt.Errorf("no receiver is named %q", receiver)
	}
	return Pair{from, to}, nil
}

// CheckPair returns an error if the pair names a user outside the frame.
func (f Frame) CheckPair(p Pair) error {
	if !f.has(p) {
		return fmt.Errorf("pair %d to %d is outside the %d senders and %d receivers", p.From, p.To, len(f.Senders), len(f.Receivers))
	}
	return nil
}

func (f *Frame) has(p Pair) bool {
	return uint(p.From) < uint(len(f.Senders)) && uint(p.To) < uint(len(f.Receivers))
}

func (f Frame) check() error {
	for _, names := range [][]string{f.Senders, f.Receivers} {
		for i := 1; i < len(names); i++ {
			if natural.Compare(names[i-1], names[i]) >= 0 {
				return fmt.Errorf("names must be distinct and in natural order, but %q comes before %q", names[i-1], names[i])
			}
		}
	}
	return checkEpochs(f.Epoch, f.Epochs)
}

func (f Frame) clone() Frame {
	f.Senders, f.Receivers = slices.Clone(f.Senders), slices.Clone(f.Receivers)
	return f
}

func checkEpochs(epoch time.Duration, epochs int) error {
	switch {
	case epoch < time.Microsecond:
		return fmt.Errorf("an epoch of %v is too short: the least is 1µs", epoch)
	case epochs < 1 || epochs > MaxEpochs:
		return fmt.Errorf("%d epochs: the number must be from 1 to %d", epochs, MaxEpochs)
	case epoch > MaxSpan/time.Duration(epochs):
		return fmt.Errorf("%d epochs of %v are over the limit of %d weeks", epochs, epoch, MaxSpan/Week)
	}
	return nil
}
