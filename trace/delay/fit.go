package delay

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/internal/clock"
	"github.com/mixaudit/mixaudit/internal/duration"
)

const (
	// fewestToFit is the number of exits below which a capture cannot overrule its flags.
	fewestToFit = 30

	// fittedTails is the share of a fitted law that is moved beyond its edges.
	fittedTails = 0.01
)

// Fit starts from a declared model, and returns the one that a capture shows. If the
// declared one passes its test, it stays unless the exits are clearly likelier under
// another. Otherwise a pool gets its loss or each round's own share, and a continuous mix
// its latency, its spread, and the shares of the packets that lack an exit or an entry.
// If nothing fits, the model's [Model.Check] says why.
//
// The shift is 0, unless exits seem to come before their entries. Every exit must then be
// moved later by that much, and the fit repeated, with the shift as moved.
func Fit(declared *Model, c Counts, moved time.Duration) (m *Model, shift time.Duration) {
	m = new(*declared)
	if m.kind == flush || m.kind == pool {
		return m.fitRounds(c), 0
	}
	m.moved, m.edits = moved, c.Edits
	if m.Len() > 0 && m.continuous {
		m.from, m.span, m.end = m.times[0], m.times[m.Len()-1], m.times[m.Len()-1]
	}
	var tick, exitTick time.Duration
	given := path{erlang: m.law}
	if least := position(math.Sqrt(m.law.variance) / 4); m.kind == exactPath {
		if tick, exitTick = ticksOf(m.times, c, least); max(exitTick, c.Poll) > max(least, tick) {
			given.wait = units(max(exitTick, c.Poll))
		}
		if tick > 0 || given.wait > 0 {
			m.setLaw(given.law(tick))
		}
	}
	if declared.kind != exactPath || total(c.Out) < fewestToFit || total(c.In) == 0 {
		return m, 0
	}

	if flushing := m.asFlushes(c); flushing != nil && tick == 0 {
		return flushing, 0
	}
	in, out, misfit := newStream(m.times, c.In), newStream(m.times, c.Out), m.Check(c)
	r, found := findResponse(in, out, max(tick, exitTick, time.Microsecond), m.law)
	law, asDeclared := m.law, true
	if found {
		law, asDeclared = r.law(given, tick)
	}
	if misfit == nil && c.Dropped && unrelated(m.law, in, out) { // among dummies, any delay allows a matching
		misfit = errors.New("the exits do not follow the entries as the delay says")
		found = found && !asDeclared && likelier(law, m.law, in, out)
	}
	if misfit == nil && (asDeclared || !m.givesWayTo(law, r, c, in, out)) {
		if walk := m.backlog(in, out); !c.Dropped && tick+exitTick+c.Poll == 0 && walk.wanders() {
			m.setLoss(c, in, out, walk.linked(in, out))
		}
		return m, 0
	}
	if !found {
		m.misfit = fmt.Errorf("%w. %s", misfit, diagnose(in, out, c.Dropped))
		return m, 0
	}
	if early := law.Quantile(0.02); early < -units(max(tick, r.width)) && moved == 0 {
		return m, (position(-law.Quantile(1e-6)) + tick).Truncate(max(tick, 1))
	}
	if m.kind = timeLaw; !asDeclared {
		m.setLaw(withTails(law, fittedTails))
	}
	m.fitLoss(c, r, in, out)
	return m, 0
}

// givesWayTo reports whether a declared law that passes its tests should yield to the one that a
// response shows. Periodic entries give a response false peaks, so it needs a second opinion.
func (m *Model) givesWayTo(law Law, r response, c Counts, in, out stream) bool {
	if c.Patterned {
		return false
	}
	share, standardError, _ := r.explain(m.law.cdf)
	absent := !c.Dropped && share < 0.5 && share+surprise*standardError < 1
	return likelier(law, m.law, in, out) || absent && !likelier(m.law, law, in, out)
}

// packets lists a capture's packets one by one.
func (m *Model) packets(c Counts) run {
	r := run{span: m.span}
	for b, t := range m.times {
		for range c.In[b] {
			r.arrivals = append(r.arrivals, t)
		}
		for range c.Out[b] {
			r.exits = append(r.exits, t)
		}
	}
	return r
}

// InOrder returns the model of the same capture in which no packet overtakes another.
// The counts must allow that, and have an exit.
func (m *Model) InOrder(c Counts) *Model {
	r := m.packets(c)
	var delays []float64
	for i := 0; i < len(r.exits); i += len(r.exits)/mostSamples + 1 {
		delays = append(delays, units(r.exits[i]-r.arrivals[i]))
	}
	ordered := r.model(rankLaw, noLag(), m.times)
	ordered.lag, ordered.from, ordered.moved = empiricalLaw(delays, nanosecond), m.from, m.moved
	return ordered
}

// Later returns the model of [Model.Independent] delays that are each longer by d, which may be negative.
func (m *Model) Later(d time.Duration) *Model {
	h, ok := m.law.shape.(histogram)
	if !ok {
		h = path{erlang: m.law}.law(0).shape.(histogram)
	}
	edges, masses := slices.Clone(h.edges), make([]float64, len(h.densities))
	floats.AddConst(units(d), edges)
	later := new(*m)
	later.setLaw(histogramLaw(edges, floats.SubTo(masses, h.below[1:], h.below[:len(masses)])))
	return later
}

// diagnose says what little can be said of exits that follow the entries at no one lag.
func diagnose(in, out stream, dropped bool) string {
	if dropped {
		return "No other delay fits them clearly: clocks may drift or disagree, the delay be far more spread out than declared, or the two sides not of one run"
	}
	if lag := out.mean - in.mean; math.Abs(in.packets-out.packets) < 0.02*in.packets {
		return fmt.Sprintf("No other delay fits them clearly, though on average they leave %.3g s after the entries: clocks may drift or disagree, the delay be far more spread out than declared, or the two sides not of one run", lag.Seconds())
	}
	return fmt.Sprintf("No other delay fits them, and %.0f packets entered: most users may be untapped, or the two sides not of one run", in.packets)
}

func (m *Model) setLaw(law Law) { m.kind, m.law, m.lag = timeLaw, law, law }

// ticksOf returns the resolution of a capture's clock, up to a minute, and that of its
// exits if only they are rounded. Each is 0 unless it is coarser than the least that matters.
func ticksOf(times []time.Duration, c Counts, least time.Duration) (tick, exitTick time.Duration) {
	exits := newStream(times, c.Out).times
	if len(exits) < fewestToFit { // a few round times may be chance
		return 0, 0
	}
	exitTick = clock.Tick(len(exits), func(i int) time.Duration { return exits[i] })
	tick = duration.GCD(clock.Tick(len(times), func(i int) time.Duration { return times[i] }), duration.GCD(exitTick, time.Minute))
	entries := newStream(times, c.In).times
	switch {
	case tick > least:
		return tick, 0
	case exitTick > least && len(entries) > 0 && clock.Tick(len(entries), func(i int) time.Duration { return entries[i] }) < exitTick:
		return 0, exitTick
	}
	return 0, 0
}
