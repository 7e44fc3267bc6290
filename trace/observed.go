package trace

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/mixaudit/mixaudit/trace/delay"
)

// Limits on what is observed.
const (
	MaxBatches = 25_000_000    // each instant of a continuous mix counts as one
	MaxPackets = math.MaxInt32 // on each side of one batch
)

// A User is either end of a message.
type User interface{ Sender | Receiver }

// A Count is a number of packets from or to one user, dummies included.
type Count[U User] struct {
	User U
	N    int32
}

// A Batch is one flush of a mix, or one instant of a continuous mix. With delay
// or cover traffic the totals of its two sides may differ.
type Batch struct {
	Time time.Duration     // since the window's start
	In   []Count[Sender]   // entered since the last batch; sorted by user
	Out  []Count[Receiver] // left at Time; sorted by user

	// Arrivals says when In entered, in the order of [Arrival.Compare]. It covers
	// all of In, or is empty if the input was only counted; all of it is then
	// credited to the batch's own epoch. Times matter under cover traffic, where
	// they mark real messages, and in a batch that spans the end of an epoch.
	Arrivals []Arrival
}

// Observed is all that an observer of a mix sees.
type Observed struct {
	frame  Frame
	public Public
	delay  *delay.Model

	// Of a capture only.
	captured bool
	start    time.Time // of epoch 0, if the records have times
	misfit   error

	// Batches are stored column by column, as a continuous mix has millions.
	times    []time.Duration
	in       side[Sender]
	out      side[Receiver]
	arrivals map[int][]Arrival
	starts   []int // the first batch of each epoch, and then the number of batches
}

// NewObserved checks and copies the batches, which come in order of time and
// within the frame's span; for a slice, pass [slices.Values] of it. A flush at
// the very end of an epoch belongs to that epoch. Totals that the mix could not
// have produced are an error.
func NewObserved(frame Frame, public Public, batches iter.Seq[Batch]) (*Observed, error) {
	return NewObservedSized(frame, public, batches, 0)
}

// NewObservedSized is [NewObserved] for a caller who knows about how many [Count]s
// each side has in all. It then needs half the memory.
func NewObservedSized(frame Frame, public Public, batches iter.Seq[Batch], counts int) (*Observed, error) {
	if err := frame.check(); err != nil {
		return nil, err
	}
	public, err := public.Normal()
	if err != nil {
		return nil, err
	}
	if batches == nil {
		return nil, errors.New("no batches were given")
	}
	o := &Observed{frame: frame.clone(), public: public, arrivals: map[int][]Arrival{}}
	o.in.start, o.out.start = []int32{0}, []int32{0}
	counts = min(max(counts, 0), MaxRows)
	o.in.counts, o.out.counts = slices.Grow(o.in.counts, counts), slices.Grow(o.out.counts, counts)
	for b := range batches {
		i := o.Len()
		if err := o.add(b); err != nil {
			return nil, fmt.Errorf("batch %d: %w", i, err)
		}
	}
	for len(o.starts) <= frame.Epochs {
		o.starts = append(o.starts, o.Len())
	}
	o.delay = public.model(o.times, frame.Span())
	return o, nil
}

func (o *Observed) add(b Batch) error {
	i := o.Len()
	if i == MaxBatches {
		return fmt.Errorf("over the limit of %d batches", MaxBatches)
	}
	if b.Time < 0 || b.Time > o.frame.Span() || i > 0 && b.Time < o.times[i-1] {
		return fmt.Errorf("its time %v is out of order, or outside the %v observed", b.Time, o.frame.Span())
	}
	o.times = extend(o.times, b.Time)
	for len(o.starts) <= o.Epoch(i) {
		o.starts = append(o.starts, i)
	}
	if err := errors.Join(o.in.add(b.In, len(o.frame.Senders)), o.out.add(b.Out, len(o.frame.Receivers))); err != nil {
		return err
	}
	if isTimed(b) {
		if err := o.checkArrivals(b); err != nil {
			return err
		}
		o.arrivals[i] = slices.Clone(b.Arrivals)
	}

	if o.public.Pool > 0 || o.public.continuous() {
		return nil // the mix may have held packets when observation began
	}
	if in, out := total(b.In), total(b.Out); out > in || out < in && o.public.Features()&(DroppedDummies|Padding) == 0 {
		return fmt.Errorf("%d packets went in and %d came out: declare the mix's delay or cover traffic, and check that every user is tapped", in, out)
	}
	return nil
}

// Frame returns the users and the epochs.
func (o *Observed) Frame() Frame { return o.frame }

// Public returns the mix's public parameters, with their defaults filled in.
func (o *Observed) Public() Public { return o.public }

// Start returns when epoch 0 began, for records that were read with their times
// or with a [BatchFormat.Start]. Otherwise it is zero.
func (o *Observed) Start() time.Time { return o.start }

// Delay returns how likely each entry is to have become each exit. It is what
// [Observed.Public] declares, unless the mix was measured.
func (o *Observed) Delay() *delay.Model { return o.delay }

// WithDelay returns the same observation under another model of the mix, which
// must have the same batches, and be continuous if and only if this one is.
func (o *Observed) WithDelay(m *delay.Model) (*Observed, error) {
	if m == nil || m.Len() != o.Len() || m.Continuous() != o.public.continuous() {
		return nil, errors.New("the model of the delay is not one of these batches")
	}
	other := o.head(o.frame.Epochs)
	other.delay = m
	return other, nil
}

// Check is the first call of an estimator. It returns an error if o was not
// made by this package, and otherwise as [Public.Check] does, with [IrregularDelay]
// among the features if it applies.
func (o *Observed) Check(modelled Feature) error {
	if o == nil || o.frame.Epochs == 0 {
		return errors.New("nothing was observed")
	}
	features := o.public.Features()
	if !o.delay.Regular() {
		features |= IrregularDelay
	}
	return features.check(modelled)
}

// Len returns the number of batches.
func (o *Observed) Len() int { return len(o.times) }

// Batch returns a batch. It panics unless 0 <= i < Len().
func (o *Observed) Batch(i int) Batch {
	return Batch{o.times[i], o.in.of(i), o.out.of(i), o.arrivals[i]}
}

// Batches yields every batch in order.
func (o *Observed) Batches() iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		for i := range o.Len() {
			if !yield(o.Batch(i)) {
				return
			}
		}
	}
}

// Epoch returns the epoch of a batch. It panics unless 0 <= batch < Len().
func (o *Observed) Epoch(batch int) int {
	t := o.times[batch]
	if !o.public.continuous() && t > 0 {
		t-- // a flush ends its period
	}
	return min(int(t/o.frame.Epoch), o.frame.Epochs-1)
}

// Range returns the batches of an epoch: those from first to end-1. It panics
// if there is no such epoch.
func (o *Observed) Range(epoch int) (first, end int) { return o.starts[epoch], o.starts[epoch+1] }

// Prefix returns what had been seen after the first few epochs.
func (o *Observed) Prefix(epochs int) (*Observed, error) {
	if epochs < 1 || epochs > o.frame.Epochs {
		return nil, fmt.Errorf("cannot take %d epochs of %d", epochs, o.frame.Epochs)
	}
	p := o.head(epochs)
	p.delay = o.delay.Prefix(p.Len(), p.frame.Span())
	return p, nil
}

// head shares the batches of the first few epochs with a new Observed, which lacks a delay.
func (o *Observed) head(epochs int) *Observed {
	n := o.starts[epochs]
	p := &Observed{frame: o.frame, public: o.public, captured: o.captured, start: o.start, misfit: o.misfit, times: o.times[:n], arrivals: o.arrivals, starts: o.starts[:epochs+1]}
	p.frame.Epochs = epochs
	p.in.counts, p.in.start = o.in.counts[:o.in.start[n]], o.in.start[:n+1]
	p.out.counts, p.out.start = o.out.counts[:o.out.start[n]], o.out.start[:n+1]
	return p
}

// A side holds the inputs, or the outputs, of all batches.
type side[U User] struct {
	counts []Count[U]
	start  []int32 // batch i has counts[start[i]:start[i+1]]

	once   sync.Once // builds the two below
	byUser [][]Activity
	totals []int32
}

func (s *side[U]) of(batch int) []Count[U] {
	return slices.Clip(s.counts[s.start[batch]:s.start[batch+1]])
}

func (s *side[U]) add(counts []Count[U], users int) error {
	if len(counts) > math.MaxInt32-len(s.counts) {
		return fmt.Errorf("over the limit of %d counts", math.MaxInt32)
	}
	packets := 0
	for i, c := range counts {
		if c.User < 0 || int(c.User) >= users || i > 0 && c.User <= counts[i-1].User {
			return fmt.Errorf("user %d is out of order, repeated, or not one of the %d named", c.User, users)
		}
		if c.N <= 0 || int(c.N) > MaxPackets-packets {
			return fmt.Errorf("user %d has a count of %d: counts must be positive, and %d at most in a batch", c.User, c.N, MaxPackets)
		}
		packets += int(c.N)
	}
	s.counts = extend(s.counts, counts...)
	s.start = extend(s.start, int32(len(s.counts)))
	return nil
}

// extend is append, but doubles a full slice however long it is. Append's
// smaller steps copy a long one five times over.
func extend[T any](list []T, more ...T) []T {
	if len(list)+len(more) > cap(list) {
		list = append(make([]T, 0, 2*len(list)+len(more)), list...)
	}
	return append(list, more...)
}

func total[U User](counts []Count[U]) (n int) {
	for _, c := range counts {
		n += int(c.N)
	}
	return n
}

func countOf[U User](counts []Count[U], user U) int {
	i, ok := slices.BinarySearchFunc(counts, user, func(c Count[U], u U) int { return cmp.Compare(c.User, u) })
	if !ok {
		return 0
	}
	return int(counts[i].N)
}
