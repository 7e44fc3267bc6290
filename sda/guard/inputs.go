package guard

import (
	"iter"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/trace"
)

const (
	leastUnmarked = 0.01 // the least weight of a packet that its time does not mark as real
	sessionGap    = 10   // mean gaps between dummies, after which a sender was offline
)

// An arrival is some of a sender's packets, and what their times say of them.
type arrival struct {
	trace.Arrival
	batch  int
	timed  bool    // or else it is a count, with its batch's time
	marked float64 // the packets that are real: those of a burst, or the first of a session
}

// offlineAfter returns the seconds of silence that end a session.
func offlineAfter(c trace.Cover) float64 { return min(c.Idle.Seconds(), sessionGap/c.Rate()) }

func packetsSent(o *trace.Observed, from trace.Sender) (n float64) {
	for _, a := range o.Sent(from) {
		n += float64(a.N)
	}
	return n
}

// arrivals yields all of an observation's, batch by batch.
func arrivals(o *trace.Observed) iter.Seq[arrival] {
	return func(yield func(arrival) bool) {
		c := o.Public().Cover
		offline := offlineAfter(c)
		last := slices.Repeat([]time.Duration{-trace.MaxSpan}, len(o.Frame().Senders))
		mark := func(a arrival) bool {
			switch {
			case a.timed && a.N > 1 && a.First == a.Last:
				a.marked = float64(a.N)
			case !c.AlwaysOnline && (a.First-last[a.User]).Seconds() > offline:
				a.marked = 1
			}
			last[a.User] = a.Last
			return yield(a)
		}
		for b := range o.Len() {
			batch := o.Batch(b)
			for _, a := range batch.Arrivals {
				if !mark(arrival{Arrival: a, batch: b, timed: true}) {
					return
				}
			}
			for k := 0; k < len(batch.In) && len(batch.Arrivals) == 0; k++ {
				if !mark(arrival{Arrival: trace.Arrival{Count: batch.In[k], First: batch.Time, Last: batch.Time}, batch: b, timed: o.Delay().Continuous()}) {
					return
				}
			}
		}
	}
}

// weighInputs returns each sender's packets by round, with a weight of 1 for those
// that their times mark as real, and for the others the share that is so marked.
func weighInputs(g *grid) [][]cell {
	senders := len(g.o.Frame().Senders)
	sent, marked := make([][]cell, senders), make([][]cell, senders)
	var packets, marks float64
	for a := range arrivals(g.o) {
		round := g.roundOf(a.batch)
		sent[a.User], marked[a.User] = appendCell(sent[a.User], round, float64(a.N)), appendCell(marked[a.User], round, a.marked)
		packets, marks = packets+float64(a.N), marks+a.marked
	}
	unmarked := max(marks/packets, leastUnmarked)
	if g.o.Public().Cover == (trace.Cover{}) {
		unmarked = 1
	}
	for from, series := range sent {
		for i, mark := range marked[from] {
			series[i].n = mark.n + unmarked*(series[i].n-mark.n)
		}
	}
	return sent
}

// namesakes pairs the senders who sent anything with the receivers of the same names.
type namesakes struct {
	asSender   []trace.Sender   // each receiver's, or -1
	asReceiver []trace.Receiver // and each sender's
}

func findNamesakes(o *trace.Observed) namesakes {
	frame := o.Frame()
	n := namesakes{slices.Repeat([]trace.Sender{-1}, len(frame.Receivers)), slices.Repeat([]trace.Receiver{-1}, len(frame.Senders))}
	for _, from := range activeSenders(o) {
		if to, ok := frame.Receiver(frame.Senders[from]); ok {
			n.asSender[to], n.asReceiver[from] = from, to
		}
	}
	return n
}
