package delay

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// leastDelivered is the share of the entries that must leave for the counts to show a flush.
// With fewer, no delay would make a flush send more than came since the last.
const leastDelivered = 0.8

// fitRounds is [Fit] for a mix that flushes.
func (m *Model) fitRounds(c Counts) *Model {
	if m.kind == flush && !c.Dropped || total(c.Out) == 0 || total(c.In) == 0 {
		return m
	}
	if m.misfit = checkRounds(c); m.misfit != nil || c.Dropped {
		return m
	}
	if lossy := m.Losing(m.missing(c)); lossy.Check(c) == nil {
		return lossy
	}
	if misfit := m.Check(c); misfit != nil {
		return m.withOwnShares(c, misfit)
	}
	return m
}

// asFlushes returns the model of a mix that empties at each flush but loses packets, if that is
// what the capture of a continuous one shows: no flush sends more than came since the last.
// Any delay would break that rule at about every other flush.
func (m *Model) asFlushes(c Counts) *Model {
	var flushes int
	var waiting int32
	var waits []float64
	for b, first := 0, 0; b < m.Len(); b++ {
		if waiting += c.In[b]; c.Out[b] > waiting {
			return nil
		} else if c.Out[b] == 0 {
			continue
		}
		for ; first <= b; first++ {
			if c.In[first] > 0 && len(waits) < mostSamples {
				waits = append(waits, units(m.times[b]-m.times[first]))
			}
		}
		flushes, waiting = flushes+1, 0
	}
	entries, exits := total(c.In)-float64(waiting), total(c.Out)
	if c.Dropped || flushes < fewestToFit || exits < 2*float64(flushes) || exits < leastDelivered*entries {
		return nil
	}
	flushing := m.packets(c).model(roundLaw, noLag(), m.times)
	flushing.lag, flushing.from, flushing.moved, flushing.lost = empiricalLaw(waits, nanosecond), m.from, m.moved, 1-exits/entries
	return flushing
}

// checkRounds finds exits that follow their entries by whole flushes. A pool of each
// round's own share, or dropped dummies, would explain any counts, and hide that.
func checkRounds(c Counts) error {
	const round = time.Second
	if total(c.Out) < fewestToFit || len(c.In) < 2*fewestLags {
		return nil
	}
	rounds := make([]time.Duration, len(c.In))
	for b := range rounds {
		rounds[b] = time.Duration(b) * round
	}
	r := regress(newStream(rounds, c.In), newStream(rounds, c.Out), round, 0)
	highest, own := slices.Max(r.shares), r.shares[-r.first]
	lag, side := int(r.first)+slices.Index(r.shares, highest), "after"
	if highest < clearly*r.noise || own > highest/2 || !followsAt(c, lag) {
		return nil
	}
	if lag < 0 {
		lag, side = -lag, "before"
	}
	return fmt.Errorf("packets leave about %d flushes %s they enter, and not from the first: correct the exits' clock, or declare a delay, which is fitted at any lag", lag, side)
}

// followsAt reports whether, all through a record, the exits covary more with the entries of
// so many flushes before than with their own. A regression alone can rest on a single round,
// where the entries hardly vary.
func followsAt(c Counts, lag int) bool {
	level := total(c.In) / float64(len(c.In))
	var gains []float64
	for b := max(-lag, 0); b < len(c.In)-max(lag, 0); b++ {
		gains = append(gains, (float64(c.In[b])-level)*float64(c.Out[b+lag]-c.Out[b]))
	}
	mean, standardError := blockMean(gains)
	return mean > confirming*standardError
}

// missing returns the share of the entries that a pool loses, or 0 unless each half of
// the record clearly lacks exits. A pool that only holds more than declared lacks them once.
func (m *Model) missing(c Counts) float64 {
	var due, left, lacked float64
	for _, end := range []int{m.Len() / 2, m.Len()} {
		var held float64
		for b, n := range c.In[:end] {
			held = (held + float64(n)) * m.Stay(b)
		}
		due, left = total(c.In[:end])-held, total(c.Out[:end])
		if due-left-lacked <= surprise*math.Sqrt(held)+fewUnexplained/2 {
			return 0
		}
		lacked = due - left
	}
	return 1 - left/due
}

// withOwnShares returns the pool in which each flush keeps the share that the counts show.
func (m *Model) withOwnShares(c Counts, misfit error) *Model {
	held, level := make([]float64, m.Len()), 0.0 // after each flush, over what it held at the start
	for b := range held {
		level += float64(c.In[b] - c.Out[b])
		held[b] = level
	}
	// A pool that lasts neither fills up nor drains, unless packets bypass the tap.
	const mostHeld = 0.1 // of all entries
	if math.Abs(level) > fewestToFit+mostHeld*total(c.In) || drifts(held) {
		m.misfit = fmt.Errorf("%w: %.0f packets entered and %.0f left, so some are dummies, lost, or of users who are not tapped", misfit, total(c.In), total(c.Out))
		return m
	}
	stay, start := make([]float64, m.Len()), max(-slices.Min(held), 0)
	for b := range stay {
		stay[b] = 1 - float64(c.Out[b])/max(start+held[b]+float64(c.Out[b]), 1)
	}
	return Pool(m.times, m.span, stay...)
}

// drifts reports whether a pool's lowest level keeps rising, or keeps falling, from one
// part of the record to the next. The first part is left out, as the pool then fills.
func drifts(held []float64) bool {
	const parts = 6
	if len(held) < parts {
		return false
	}
	lows := make([]float64, parts-1)
	for k := range lows {
		lows[k] = slices.Min(held[(k+1)*len(held)/parts : (k+2)*len(held)/parts])
	}
	if lows[0] > lows[len(lows)-1] {
		slices.Reverse(lows)
	}
	return slices.IsSorted(lows) && lows[len(lows)-1]-lows[0] > fewestToFit && len(slices.Compact(lows)) == len(lows)
}
