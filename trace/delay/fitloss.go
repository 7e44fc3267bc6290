package delay

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/mixaudit/mixaudit/internal/words"
)

const (
	// leastLinked is the share of the exits that a fitted law must explain.
	leastLinked = 0.2

	// A record's backlog is taken at so many times. Chance then makes a sum of squares
	// so many times too low about once in a thousand records, and too high far more rarely.
	backlogTimes, backlogNoise = 16, 4
)

// fitLoss finds how many packets have both an entry and an exit.
func (m *Model) fitLoss(c Counts, r response, in, out stream) {
	entries, exits := in.packets, out.packets
	share, standardError, _ := r.explain(m.law.cdf)

	// What the response lacks is lost only if the backlog shows it. Otherwise it is in the law's tails.
	if unseen, walk := 1-share*entries/min(entries, exits), m.backlog(in, out); !c.Dropped && unseen > fittedTails &&
		(!walk.wanders() || backlogNoise*walk.squaredSteps(0) < entries+exits-2*share*entries) {
		if _, orphans := m.unmatched(c); orphans > rarelyUnexplained*exits || walk.wanders() { // or it is only noise
			m.widen(c, unseen)
		}
		share = 1
	}
	_, orphans := m.unmatched(c)

	// The matching bounds the linked packets from above, and is exact if one side is whole.
	linked := min(exits-orphans, entries)
	const slack = 0.03 // of that bound, within which it is kept
	if (share+3*standardError)*entries < (1-slack)*linked || tooMany(orphans, 0, exits) && tooMany(entries-linked, 0, entries) {
		linked = min(linked, share*entries)
	}
	if linked < leastLinked*exits {
		m.misfit = fmt.Errorf("%w: only about %s of them have an entry in the records, so most senders are not tapped", ErrUnexplained, words.Percent(linked/exits))
		return
	}
	m.setLoss(c, in, out, linked)
}

// setLoss sets the shares of the entries that have no exit, and of the exits that have no entry.
// Packets whose other end falls outside the records are neither: even a little loss that
// is not there blinds an observer who counts loops.
func (m *Model) setLoss(c Counts, in, out stream, linked float64) {
	m.kind, m.opened, m.end = timeLaw, out.times[0]-1, out.times[len(out.times)-1]
	first, last := in.times[0], in.times[len(in.times)-1]
	outside := func(b int) float64 { // the share of the exits then that entered before or after the records
		return min(1-m.law.cdf(units(m.times[b]-first))+m.law.cdf(units(m.times[b]-last)), 1)
	}
	var cutEntries, cutExits float64
	for b := range m.times {
		cutEntries, cutExits = cutEntries+float64(c.In[b])*m.Unseen(b), cutExits+float64(c.Out[b])*outside(b)
	}
	share := func(packets, cut float64) float64 {
		if rest := packets - linked - cut; rest > surprise*math.Sqrt(cut) {
			return rest / (packets - cut)
		}
		return 0
	}
	if !c.Dropped {
		m.lost = share(in.packets, cutEntries)
	}
	m.untapped, m.stray = share(out.packets, cutExits), make([]float32, m.Len())
	for b, t := range m.times {
		m.stray[b] = float32((m.untapped + (1-m.untapped)*outside(b)) * localRate(out.times, t) * out.packets / float64(len(out.times)))
	}
}

// A backlog is the number of packets that are due to have left but have not, at some times.
// Each packet that lacks an entry or an exit makes it take a step of a random walk,
// whereas a delay, however long its tail, keeps it level.
type backlog struct {
	levels   []float64
	variance float64 // of a level, from the delay alone
}

func (m *Model) backlog(in, out stream) (walk backlog) {
	for k := range backlogTimes {
		at := out.times[(2*k+1)*len(out.times)/(2*backlogTimes)]
		level, settled := -total(out.counts[:upTo(out.times, at)]), before(in.times, at-position(m.law.longest()))
		level += total(in.counts[:settled])
		for i := settled; i < upTo(in.times, at-position(m.law.shortest())); i++ {
			n, p := float64(in.counts[i]), m.law.cdf(units(at-in.times[i]))
			level, walk.variance = level+n*p, walk.variance+n*p*(1-p)/backlogTimes
		}
		walk.levels = append(walk.levels, level)
	}
	return walk
}

// wanders reports whether the delay cannot explain the levels. Among many loops, nothing
// else shows a little loss, or the few messages of users who are not tapped.
func (b backlog) wanders() bool { return stat.Variance(b.levels, nil) > backlogNoise*(b.variance+1) }

// squaredSteps estimates the number of the walk's steps, about a drift.
func (b backlog) squaredSteps(drift float64) (sum float64) {
	for k := 1; k < len(b.levels); k++ {
		step := b.levels[k] - b.levels[k-1] - drift/backlogTimes
		sum += step * step
	}
	return sum
}

// linked estimates the number of packets that have both an entry and an exit.
func (b backlog) linked(in, out stream) float64 {
	drift := in.packets - out.packets
	steps := max(b.squaredSteps(drift)-2*(backlogTimes-1)*b.variance, math.Abs(drift))
	return max((in.packets+out.packets-steps)/2, leastLinked*out.packets)
}

// widen moves a share of the law into tails, each twice as wide and half as heavy as the last.
func (m *Model) widen(c Counts, share float64) {
	if _, ok := m.law.shape.(histogram); !ok {
		m.setLaw(path{erlang: m.law}.law(0))
	}
	for ; share > fittedTails/4 && position(m.law.longest()-m.law.shortest()) < (m.span-m.from)/4; share /= 2 {
		m.setLaw(withTails(m.law, share/2))
		if _, orphans := m.unmatched(c); orphans == 0 && share < 4*fittedTails {
			return
		}
	}
}
