package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/mixaudit/mixaudit/internal/memory"
	"github.com/mixaudit/mixaudit/internal/table"
)

// An Event is one message: who wrote to whom, and when.
type Event struct {
	Sender, Receiver string
	Time             time.Time
	Size             int       // in bytes, up to [MaxSize]; 0 if unknown
	Exit             time.Time // when it left the system, in the truth of a capture; zero if unknown
}

// String gives the event's fields in braces, less those that are unknown.
func (e Event) String() string {
	s := fmt.Sprint("{", e.Sender, " ", e.Receiver, " ", e.Time)
	if e.Size != 0 {
		s += fmt.Sprintf(" %d bytes", e.Size)
	}
	if !e.Exit.IsZero() {
		s += " exit " + e.Exit.String()
	}
	return s + "}"
}

// MaxSize is the size of the largest message, in bytes.
const MaxSize = math.MaxInt32

// A Log is a list of events, sorted by time. Times are kept to the microsecond.
// Equal events are separate messages.
type Log struct {
	senders, receivers []string
	entries            []entry
	details            []detail // beside entries; nil if no event has a size or an exit
}

type entry struct {
	Pair
	micros int64 // since 1970; a Duration would not reach a stray date in 9999
}

// A detail holds the fields of an event that most logs lack.
type detail struct {
	exit   int64 // as micros, if exited
	size   int32
	exited bool
}

func newDetail(size int, exit time.Time) detail {
	if exit.IsZero() {
		return detail{size: int32(size)}
	}
	return detail{exit.UnixMicro(), int32(size), true}
}

func (d detail) compare(e detail) int {
	return cmp.Or(cmp.Compare(d.size, e.size), cmp.Compare(d.exit, e.exit))
}

// NewLog makes a log of the events, which may come in any order.
func NewLog(events []Event) (*Log, error) {
	var b logBuilder
	detailed := slices.ContainsFunc(events, func(e Event) bool { return e.Size != 0 || !e.Exit.IsZero() })
	for i, e := range events {
		if e.Sender == "" || e.Receiver == "" {
			return nil, fmt.Errorf("event %d lacks a sender or a receiver", i)
		}
		if year := e.Time.Year(); e.Time.IsZero() || year < 1 || year > 9999 {
			return nil, fmt.Errorf("event %d has no time in the years 1 to 9999: %v", i, e.Time)
		}
		if e.Size < 0 || e.Size > MaxSize {
			return nil, fmt.Errorf("event %d has a Size of %d: want 0 to %d bytes", i, e.Size, MaxSize)
		}
		if year := e.Exit.Year(); !e.Exit.IsZero() && (year < 1 || year > 9999) {
			return nil, fmt.Errorf("event %d has an Exit outside the years 1 to 9999: %v", i, e.Exit)
		}
		b.add(e.Sender, e.Receiver, e.Time.UnixMicro())
		if detailed {
			b.details.Add(newDetail(e.Size, e.Exit))
		}
	}
	return b.log()
}

// Len returns the number of events.
func (l *Log) Len() int {
	if l == nil {
		return 0
	}
	return len(l.entries)
}

// Event returns the i-th earliest event, with its time in UTC. It panics unless
// 0 <= i < Len().
func (l *Log) Event(i int) Event {
	e := l.entries[i]
	event := Event{Sender: l.senders[e.From], Receiver: l.receivers[e.To], Time: time.UnixMicro(e.micros).UTC()}
	if l.details != nil {
		d := l.details[i]
		if event.Size = int(d.size); d.exited {
			event.Exit = time.UnixMicro(d.exit).UTC()
		}
	}
	return event
}

// search returns the number of events before t.
func (l *Log) search(t time.Time) int {
	i, _ := slices.BinarySearchFunc(l.entries, t, func(e entry, t time.Time) int {
		return time.UnixMicro(e.micros).Compare(t)
	})
	return i
}

var errEmptyLog = errors.New("the log has no messages")

// A logBuilder collects events one at a time.
type logBuilder struct {
	userIndex
	entries table.List[entry]
	details table.List[detail] // one for each entry, or none
}

func (b *logBuilder) add(sender, receiver string, micros int64) {
	b.entries.Add(entry{Pair{Sender(b.senders.Add(sender)), Receiver(b.receivers.Add(receiver))}, micros})
}

// log returns the events in order, and empties the builder.
func (b *logBuilder) log() (*Log, error) {
	if b.entries.Len() == 0 {
		return nil, errEmptyLog
	}
	const perEntry, perDetail = 32, 48 // bytes, for the copies that sorting makes
	need := perEntry*int64(b.entries.Len()) + perDetail*int64(b.details.Len())
	if err := memory.Check(fmt.Sprintf("sorting %d messages", b.entries.Len()), need); err != nil {
		return nil, err
	}
	// Ordering the names and grouping by time each take a core.
	var (
		l        Log
		from, to []int32
		naming   sync.WaitGroup
	)
	naming.Go(func() {
		l.senders, from = b.senders.Sorted()
		l.receivers, to = b.receivers.Sorted()
		b.userIndex = userIndex{}
	})
	renumber := func(entries []entry) {
		naming.Wait()
		for i, e := range entries {
			entries[i].Pair = Pair{Sender(from[e.From]), Receiver(to[e.To])}
		}
	}
	if b.details.Len() > 0 {
		entries := b.entries.Take()
		renumber(entries)
		l.entries, l.details = sortWithDetails(entries, b.details.Take())
	} else {
		l.entries = sortBlocks(b.entries.TakeBlocks(), renumber)
	}
	return &l, nil
}
