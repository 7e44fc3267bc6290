package cover

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/parallel"
	"github.com/mixaudit/mixaudit/trace"
)

// A senderModel is what each sender's own packets say of which are real.
type senderModel struct {
	sent estimates // for each input

	// slots counts the slots of padding in each input, if times tell them from other
	// dummies. Those others are then the only ones whose fate is left to chance.
	slots []int32
	fates fates // of the dummies that are so left

	epochMeans [][]epochMean // of each sender
	marks      [][]mark      // of each sender, in order
}

// estimates describe the number of real messages in each entry of a side.
type estimates struct {
	mean, variance []float32
	sure           []int32 // the messages that are beyond doubt
}

func newEstimates(entries int) estimates {
	return estimates{make([]float32, entries), make([]float32, entries), make([]int32, entries)}
}

// A mark is some packets of a batch mix's input that entered at a known instant, and
// are likely to be real.
type mark struct {
	index, n int32
	at       time.Duration
	chance   float32 // the probability for each
}

// A senderReader fills in a senderModel.
type senderReader struct {
	*observation
	senderModel
	timing
	clusters *clusters // nil unless senders are always online, and their messages come in clusters
}

func newSenderReader(seen *observation) *senderReader {
	return &senderReader{observation: seen, senderModel: senderModel{fates: fatesOf(seen.cover)}, timing: newTiming(seen)}
}

// read chooses the method that suits the cover and the times, and applies it to each sender.
func (r *senderReader) read(ctx context.Context, workers int) error {
	method, slots := r.readSessions, r.slotsShow()
	switch {
	case r.cover.AlwaysOnline:
		method, slots = r.alwaysOnlineReader(), r.mixedPadding()
	case !r.sessionsShow():
		r.timed = false
		method, slots = r.untimedReader(), false
	}
	if slots {
		r.slots = make([]int32, r.in.entries())
		if err := r.readEach(ctx, workers, method); err != nil {
			return err
		}
		if others := r.cover; r.slotsFit() {
			others.Pad = 0
			r.fates = fatesOf(others)
			return nil
		}
		r.slots = nil
	}
	return r.readEach(ctx, workers, method)
}

func (r *senderReader) readEach(ctx context.Context, workers int, method func(trace.Sender) []segment) error {
	senders := len(r.in.byUser)
	r.sent, r.epochMeans, r.marks = newEstimates(r.in.entries()), make([][]epochMean, senders), make([][]mark, senders)
	return parallel.For(ctx, senders, workers, nil, func(_ context.Context, from int) error {
		if len(r.in.byUser[from]) == 0 {
			return nil
		}
		segments := method(trace.Sender(from))
		for _, s := range segments {
			r.add(s)
		}
		if r.timed {
			r.epochMeans[from], r.marks[from] = r.epochMeansOf(trace.Sender(from), segments), r.marksOf(segments)
		}
		return nil
	})
}

// add adds what a segment holds to its input.
func (r *senderReader) add(s segment) {
	r.sent.mean[s.index] += float32(min(s.mean, float64(s.n)))
	r.sent.variance[s.index] += float32(s.variance)
	if s.active > certain {
		r.sent.sure[s.index] += int32(min(max(wholeBelow(s.mean-sureDeviations*math.Sqrt(s.variance)), 1), float64(s.n)))
	}
}

// wholeBelow rounds down, but takes what is all but a whole number for that.
func wholeBelow(x float64) float64 { return math.Floor(x + 10*(1-certain)) }

func (r *senderReader) marksOf(segments []segment) (marks []mark) {
	for _, s := range segments {
		if s.n > 0 && s.to-s.from < r.tick && s.mean >= markShare*float64(s.n) && (s.n == 1 || !s.streamed) {
			marks = append(marks, mark{s.index, s.n, s.from, float32(min(s.mean/float64(s.n), certain))})
		}
	}
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Or(cmp.Compare(a.index, b.index), cmp.Compare(a.at, b.at)) })
	return marks
}

// sessionsShow reports whether the input's times are finer than a session: those
// of the arrivals, or else those of most batches.
func (r *senderReader) sessionsShow() bool {
	if r.delay.Continuous() || r.timed && r.tick <= r.cover.Idle {
		return true
	}
	var short int
	for b := range r.o.Len() {
		if s := r.whole(entry{batch: int32(b)}); s.to-s.from < r.cover.Idle {
			short++
		}
	}
	return 2*short >= r.o.Len()
}

// count sets a segment's packets against the dummies of a sender who is online.
func (r *senderReader) count(s segment) count {
	dummies := r.rate * s.length()
	return count{n: float64(s.n), dummies: dummies, variance: dummies, length: s.length()}
}

// loose returns how many of an input's packets are dummies whose fate is left to
// chance, if so many are real.
func (m *senderModel) loose(e entry, messages float64) float64 {
	if m.slots != nil {
		return float64(e.n - m.slots[e.index])
	}
	return max(float64(e.n)-messages, 0)
}

// capacity returns how many of an input's packets may be real.
func (m *senderModel) capacity(e entry) int32 {
	if m.slots != nil {
		return m.slots[e.index]
	}
	return e.n
}
