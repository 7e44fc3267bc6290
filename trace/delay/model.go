package delay

import (
	"iter"
	"math"
	"slices"
	"sort"
	"time"
)

// A Model says how likely it is that an entry became an exit. Both are given as
// the numbers of batches; its methods panic if there is no such batch. It is
// immutable.
//
// Every case but [Flush] and [Links] is a [Law] of the lag between two positions
// on some clock. For a continuous mix that clock is time. For a pool it is the
// cumulative hazard, on which any pool's delay is exponential. A measured mix may
// also count flushes or packets, or start from when an entry is due to leave.
type Model struct {
	kind       kind
	continuous bool
	times      []time.Duration // of each batch
	from, span time.Duration   // when the tap began and ended

	// Positions are durations whatever the clock: a second is one unit of the law.
	exit        []time.Duration // of each batch, never falling
	first, last []time.Duration // the positions between which each batch's entries lie
	floor       []time.Duration // the least of first, from each batch on
	ceiling     []time.Duration // the greatest of last, up to each batch
	end         time.Duration   // the position when observation ends
	law         Law
	scale       []float32 // turns each exit's density into Likelihood's unit; nil means 1

	stay  []float64 // of each batch, in a pool
	links linkTable
	dues  map[int][]time.Duration // of each batch whose entries are due at several times

	lag   Law       // in seconds, whatever the clock
	lost  float64   // the share of the packets that is never seen to leave
	stray []float32 // see Stray; nil means none

	// What [Fit] found besides.
	untapped float64       // the share of the exits that have no entry
	opened   time.Duration // if not 0, the position up to which no exit was recorded
	moved    time.Duration // how much later the exits were moved
	edits    []string
	misfit   error
}

type kind int

const (
	flush     kind = iota
	pool           // a constant share stays
	exactPath      // Erlang
	varyingPool
	timeLaw
	hazardLaw
	roundLaw
	rankLaw
	dueLaw
	linked
)

// Flush models a mix that empties at each of the times. Like the other
// constructors it keeps the times, which must be in order, and within the span
// for which the mix was observed.
func Flush(times []time.Duration, span time.Duration) *Model {
	return &Model{times: times, span: span, lag: waitForFlush(len(times), span, 0)}
}

// waitForFlush is roughly the delay of a batch mix in which a share stays.
func waitForFlush(flushes int, span time.Duration, stay float64) Law {
	period := max(span, 1).Seconds() / float64(max(flushes-1, 1))
	return erlangLaw(1, period*(0.5+stay/(1-stay)))
}

// Pool models a mix that keeps each packet with some probability at each flush.
// There is one for each of the times, or a single one for all.
func Pool(times []time.Duration, span time.Duration, stay ...float64) *Model {
	const emptied = 40 // the hazard of a flush that keeps nothing: beyond any delay that matters
	m := &Model{kind: varyingPool, times: times, span: span, stay: stay, law: erlangLaw(1, 1)}
	if len(stay) == 1 {
		m.kind = pool
	}
	positions := make([]time.Duration, len(times))
	m.scale = make([]float32, len(times))
	var mean float64
	for b := range times {
		positions[b], m.scale[b] = m.end, float32(1-m.Stay(b))
		m.end += position(min(-math.Log(m.Stay(b)), emptied))
		mean += m.Stay(b) / float64(len(times))
	}
	m.lag = waitForFlush(len(times), span, min(mean, 1-1e-6))
	return m.on(positions, positions, positions)
}

// Erlang models a continuous mix: a path of hops, each of which holds a packet for
// an exponential time with the given mean. Each of the times is an instant at
// which a packet entered or left.
func Erlang(times []time.Duration, span, mean time.Duration, hops int) *Model {
	m := overTime(times, span, erlangLaw(hops, mean.Seconds()))
	m.kind = exactPath
	return m
}

// overTime models delays that are independent draws from one law.
func overTime(times []time.Duration, span time.Duration, law Law) *Model {
	m := &Model{kind: timeLaw, continuous: true, times: times, span: span, end: span, law: law, lag: law}
	return m.on(times, times, times)
}

// on sets the clock.
func (m *Model) on(first, last, exit []time.Duration) *Model {
	m.first, m.last, m.exit, m.floor, m.ceiling = first, last, exit, first, last
	if !slices.IsSorted(first) || !slices.IsSorted(last) {
		m.floor, m.ceiling = slices.Clone(first), slices.Clone(last)
		for b := 1; b < len(first); b++ {
			back := len(first) - 1 - b
			m.floor[back], m.ceiling[b] = min(m.floor[back], m.floor[back+1]), max(m.ceiling[b], m.ceiling[b-1])
		}
	}
	return m
}

// position converts from the law's unit, and keeps sums of positions from overflowing.
func position(units float64) time.Duration {
	return time.Duration(math.Round(min(max(units*1e9, -1<<62), 1<<62)))
}

// nanosecond is the resolution of a law of times, which are in seconds.
const nanosecond = 1e-9

func units(position time.Duration) float64 { return float64(position) * nanosecond }

// Len returns the number of batches.
func (m *Model) Len() int { return len(m.times) }

// Watched returns when the tap began and ended. A capture may fill little of its frame.
func (m *Model) Watched() (from, until time.Duration) { return m.from, m.span }

// Continuous reports whether each batch is one instant, at which its packets
// entered or left. Otherwise each is a flush, and its input came since the last.
func (m *Model) Continuous() bool { return m.continuous }

// Independent reports whether each packet's delay is its own draw from [Model.Lag].
func (m *Model) Independent() bool { return m.kind == exactPath || m.kind == timeLaw }

// Flushes reports whether every packet leaves with the batch that it came with.
func (m *Model) Flushes() bool { return m.kind == flush }

// Regular reports whether the model is a plain [Flush], [Erlang] or [Pool] of one
// share, which a few public parameters describe in full.
func (m *Model) Regular() bool { return m.kind <= exactPath && m.lost == 0 && m.stray == nil }

// Lag returns the law of a packet's time in the mix. For a batch mix only its mean
// is to be relied on. Unless the delays are independent, [Model.Likelihood] says more.
func (m *Model) Lag() Law { return m.lag }

// Mean returns the mean time in the mix.
func (m *Model) Mean() time.Duration { return position(m.lag.mean) }

// Stay returns the probability that a packet in a pool outstays a flush. It is 0
// for any other mix.
func (m *Model) Stay(batch int) float64 {
	if len(m.stay) == 0 {
		return 0
	}
	return m.stay[min(batch, len(m.stay)-1)]
}

// Lost returns the share of the packets that the mix loses, or that leave where
// there is no tap. Dummies that it is meant to drop are not among them.
func (m *Model) Lost() float64 { return m.lost }

// Untapped returns the share of the exits whose senders are not tapped.
func (m *Model) Untapped() float64 { return m.untapped }

// Likelihood returns the probability that a packet which entered with one batch
// left with another. For a continuous mix it is a density, per second.
func (m *Model) Likelihood(entry, exit int) float64 {
	switch {
	case exit < entry:
		return 0
	case m.kind == flush:
		if entry == exit {
			return 1
		}
		return 0
	case m.kind == linked:
		return m.links.likelihood(entry, exit)
	}
	most, least := units(m.exit[exit]-m.first[entry]), units(m.exit[exit]-m.last[entry])
	if least > m.law.longest() {
		return 0
	}
	var density float64
	if least == most {
		density = m.law.density(most)
	} else if dues := m.dues[entry]; dues != nil {
		for _, due := range dues {
			density += m.law.density(units(m.exit[exit]-due)) / float64(len(dues))
		}
	} else {
		density = (m.law.cdf(most) - m.law.cdf(least)) / (most - least)
	}
	if m.scale != nil {
		density *= float64(m.scale[exit])
	}
	return density * (1 - m.lost)
}

// Unseen returns the probability that a packet which entered with a batch is not
// seen to leave: it is lost, or still in the mix at the end.
func (m *Model) Unseen(entry int) float64 {
	switch m.kind {
	case flush:
		return 0
	case linked:
		return m.links.unseen[entry]
	}
	return m.lost + (1-m.lost)*min(1-m.leftBy(entry, m.end)+m.missed(entry), 1)
}

// missed returns the probability that an entry left before exits were recorded.
func (m *Model) missed(entry int) float64 {
	if m.opened <= 0 {
		return 0
	}
	return m.leftBy(entry, m.opened)
}

// leftBy returns the probability that an entry is due to leave by a position.
func (m *Model) leftBy(entry int, at time.Duration) float64 {
	lag := units(at - m.first[entry]/2 - m.last[entry]/2)
	if lag > m.law.longest() {
		return 1
	}
	return m.law.cdf(lag)
}

// Stray returns how many packets whose entry was not seen are expected to leave
// with a batch, to all receivers together, in the unit of [Model.Likelihood].
// They come from senders who are not tapped, or from before the records began.
func (m *Model) Stray(exit int) float64 {
	if m.stray == nil {
		return 0
	}
	return float64(m.stray[exit])
}

// Entries returns the batches, from first to end-1, outside which an exit cannot
// have entered. Neither bound falls as the exit rises.
func (m *Model) Entries(exit int) (first, end int) {
	if m.kind == flush {
		return exit, exit + 1
	}
	return m.entriesWithin(exit, interval{m.law.shortest(), m.law.longest()})
}

func (m *Model) entriesWithin(exit int, lag interval) (first, end int) {
	earliest, latest := m.exit[exit]-position(lag.high), m.exit[exit]-position(lag.low)
	end = sort.Search(exit+1, func(b int) bool { return m.floor[b] > latest })
	return sort.Search(end, func(b int) bool { return m.ceiling[b] >= earliest }), end
}

// Exits returns the batches, from first to end-1, outside which an entry cannot
// leave. Neither bound falls as the entry rises.
func (m *Model) Exits(entry int) (first, end int) {
	if m.kind == flush {
		return entry, entry + 1
	}
	earliest, latest := m.floor[entry]+position(m.law.shortest()), m.ceiling[entry]+position(m.law.longest())
	later := m.exit[entry:]
	first = entry + sort.Search(len(later), func(b int) bool { return later[b] >= earliest })
	return first, entry + sort.Search(len(later), func(b int) bool { return later[b] > latest })
}

// Sources yields, in order, each batch with which an exit may have entered, and
// its likelihood. The batch need not have had any input.
func (m *Model) Sources(exit int) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		switch m.kind {
		case flush:
			yield(exit, 1)
			return
		case linked:
			for _, l := range m.links.of(exit) {
				if !yield(l.Entry, l.Likelihood) {
					return
				}
			}
			return
		}
		next := 0
		for _, lag := range slices.Backward(m.law.support) {
			first, end := m.entriesWithin(exit, lag)
			for next = max(next, first); next < end; next++ {
				if l := m.Likelihood(next, exit); l > 0 && !yield(next, l) {
					return
				}
			}
		}
	}
}

// Prefix returns the model of the first few batches, observed for a shorter span.
func (m *Model) Prefix(batches int, span time.Duration) *Model {
	p := *m
	p.times, p.span = m.times[:batches], min(span, m.span)
	p.from = min(p.from, p.span)
	switch m.kind {
	case flush:
		return &p
	case linked:
		p.links = m.links.prefix(batches)
	case exactPath, timeLaw, dueLaw:
		p.end = min(p.span, m.end)
	default:
		if batches < m.Len() {
			p.end = m.exit[batches]
		}
	}
	return p.on(m.first[:batches], m.last[:batches], m.exit[:batches])
}
