package mix

import (
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/trace"
)

// A tap records when one batch's packets enter, as an observer of the senders'
// lines would.
//
// Where dummies are drawn as counts, it sums up each stream, and keeps what marks
// a real message: the bursts, and the silences. It does that by the times alone,
// so the record of a real packet is no different from that of a dummy. Within
// the runs it keeps every packet's time.
type tap struct {
	epoch    time.Duration
	silence  time.Duration // a longer gap ends a stream; 0 keeps every packet's time
	runs     []session
	arrivals []trace.Arrival
}

// silence returns a gap that a sender who is online leaves twice in a billion
// packets, or less often. Such a sender misses no slot, and outstays no idle time.
func silence(c trace.Cover, slot time.Duration) time.Duration {
	if c.AlwaysOnline {
		return math.MaxInt64
	}
	c = c.Additive()
	gap := time.Duration(min(20*float64(time.Second)/(c.Drop+c.Deliver+c.Loop), float64(trace.MaxSpan)))
	if slot > 0 {
		return min(gap, slot)
	}
	return max(min(gap, c.Idle), 1)
}

func (t *tap) add(b bundle) {
	t.arrivals = append(t.arrivals, trace.Arrival{Count: trace.Count[trace.Sender]{User: b.From, N: b.n}, First: b.Time, Last: b.last})
}

// drain returns the arrivals in order, valid until the next add, and starts afresh.
func (t *tap) drain() []trace.Arrival {
	slices.SortFunc(t.arrivals, trace.Arrival.Compare)
	all := join(t.arrivals, func(a, b trace.Arrival) bool { return a.First == b.Last })
	if t.silence > 0 {
		all = join(all, func(a, b trace.Arrival) bool {
			return b.First < a.Last || b.First-a.Last <= t.silence && !t.standsAlone(a) && !t.standsAlone(b) && a.First/t.epoch == b.First/t.epoch
		})
	}
	t.arrivals = t.arrivals[:0]
	return all
}

// standsAlone reports whether an arrival is a burst, or in a run.
func (t *tap) standsAlone(a trace.Arrival) bool {
	return a.First == a.Last && (a.N > 1 || inRun(t.runs, a))
}

// join merges, in place, those of a sender's arrivals that belong together.
func join(arrivals []trace.Arrival, together func(earlier, later trace.Arrival) bool) []trace.Arrival {
	joined := arrivals[:0]
	for _, a := range arrivals {
		if i := len(joined) - 1; i >= 0 && joined[i].User == a.User && together(joined[i], a) {
			joined[i].N, joined[i].Last = joined[i].N+a.N, max(joined[i].Last, a.Last)
		} else {
			joined = append(joined, a)
		}
	}
	return joined
}
