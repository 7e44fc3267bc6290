package cover

import (
	"cmp"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/trace"
)

// A segment is some of one sender's packets, with the time in which they entered,
// as closely as that is known.
type segment struct {
	from, to  time.Duration // both included
	n, index  int32         // its packets, and the input that they are part of
	streamed  bool          // its packets are of a stream: they came singly, at about this time
	burstOdds float32       // the odds of being real that its neighbours give it
	posterior
}

func (s segment) length() float64 { return (s.to - s.from + 1).Seconds() }

// whole returns an input as one segment.
func (r *senderReader) whole(e entry) segment {
	s := segment{from: r.start, n: e.n, index: e.index}
	switch at := r.o.Batch(int(e.batch)).Time; {
	case r.delay.Continuous():
		s.from, s.to = at, at+r.tick-1
	case e.batch > 0:
		s.from = r.o.Batch(int(e.batch) - 1).Time
		fallthrough
	default:
		s.to = max(at-1, s.from)
	}
	return s
}

// arrivals returns the arrivals of an input, if it was timed.
func (r *senderReader) arrivals(from trace.Sender, e entry) []trace.Arrival {
	if !r.timed {
		return nil
	}
	all := r.o.Batch(int(e.batch)).Arrivals
	find := func(u trace.Sender) int {
		i, _ := slices.BinarySearchFunc(all, u, func(a trace.Arrival, u trace.Sender) int { return cmp.Compare(a.User, u) })
		return i
	}
	return all[find(from):find(from+1)]
}

// segments divides a sender's inputs as finely as their times allow.
func (r *senderReader) segments(from trace.Sender) []segment {
	entries, idle := r.in.byUser[from], r.cover.Idle
	var marks []time.Duration // if a session ends with an arrival, its last message came just after this
	for _, e := range entries {
		for _, a := range r.arrivals(from, e) {
			marks = append(marks, a.Last-idle)
		}
	}
	slices.Sort(marks)
	phase, chunks := r.newSlotPhase(), min(maxChunks, 1+senderChunks/max(len(marks), 1))
	segments := make([]segment, 0, max(len(entries), len(marks)))
	for _, e := range entries {
		arrivals := r.arrivals(from, e)
		if len(arrivals) == 0 {
			segments = append(segments, r.whole(e))
		}
		for _, a := range arrivals {
			if r.slots != nil && !r.cover.AlwaysOnline {
				a = phase.slotsOf(a)
			}
			switch {
			case a.N == 0:
			case a.First == a.Last:
				segments = append(segments, segment{from: a.First, to: a.First + r.tick - 1, n: a.N, index: e.index})
			case !r.cover.AlwaysOnline: // or its ends mean nothing
				// A mark serves one stream, even if several overlap.
				first, _ := slices.BinarySearch(marks, a.First)
				end, _ := slices.BinarySearch(marks, a.Last)
				segments, marks = r.appendStream(segments, a, e.index, marks[first:end], chunks), marks[end:]
			}
		}
	}
	// Records from elsewhere need not be in order from batch to batch.
	slices.SortStableFunc(segments, func(a, b segment) int { return cmp.Compare(a.to, b.to) })
	if r.slots != nil {
		return r.keepSlots(segments)
	}
	if r.clusters != nil {
		r.markClusters(from, segments)
	} else if !r.cover.AlwaysOnline {
		r.markBurstOdds(segments)
	}
	return segments
}

// appendStream takes a stream's packets to be evenly spaced, as those of padding
// are. It lists one by one those that may begin a session or be its last message,
// and the others in chunks.
func (r *senderReader) appendStream(segments []segment, a trace.Arrival, index int32, marks []time.Duration, chunks int) []segment {
	n, near := int(a.N), 1
	if r.queues {
		near = queueSlots
	}
	gap := float64(a.Last-a.First) / float64(n-1)
	at := func(packet int) time.Duration { return a.First + time.Duration(float64(packet)*gap+0.5) }
	chunk := max(int(min(float64(r.cover.Idle)/chunksPerIdle/gap, float64(n))), n/chunks, 1)

	next := 0
	list := func(end, most int) {
		for next < min(end, n) {
			size := min(most, min(end, n)-next)
			next += size
			segments = append(segments, segment{from: at(next - 1), to: at(next-1) + r.tick - 1, n: int32(size), index: index, streamed: true})
		}
	}
	list(near, 1)
	for _, mark := range marks {
		after := int(float64(mark-a.First)/gap) + 1
		list(min(after+1-near, n-1), chunk)
		list(after+1, 1)
	}
	list(n-1, chunk)
	list(n, 1)
	return segments
}
