package mixnet

import (
	"cmp"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/seed"
)

// drawDecoys returns the dummies that enter where they could be taken for a
// target's entry. Any other has no exit after it, and so is ruled out.
func (s *shortcut) drawDecoys() (decoys []event) {
	type session struct {
		interval
		from int32
	}
	var sessions, open []session
	for from, u := range s.clients {
		if !u.tapped || s.decoyRate(u) == 0 {
			continue
		}
		for _, on := range s.mayWrite(u) {
			sessions = append(sessions, session{on, int32(from)})
		}
	}
	slices.SortStableFunc(sessions, func(a, b session) int { return cmp.Compare(a.start, b.start) })

	rng := seed.Rand(s.seed, "decoys")
	var covered time.Duration // so that exits which are near each other share their decoys
	for _, g := range s.sortedBy(func(g *target) time.Duration { return s.reach(g, 0).start }) {
		w := s.reach(g, 0)
		if w.start = max(w.start, covered); g.decoys == 0 || w.start >= w.end {
			continue
		}
		for covered = w.end; len(sessions) > 0 && sessions[0].start < w.end; sessions = sessions[1:] {
			open = append(open, sessions[0])
		}
		open = slices.DeleteFunc(open, func(on session) bool { return on.end <= w.start })
		var length float64
		for _, on := range open {
			length += (min(on.end, w.end) - max(on.start, w.start)).Seconds()
		}
		// One Poisson process runs through the sessions, laid end to end.
		rate := min(g.decoys, widthsOfDecoys*s.decoysPerWidth()/length)
		next := rng.ExpFloat64() / rate
		for _, on := range open {
			start := max(on.start, w.start)
			seconds := (min(on.end, w.end) - start).Seconds()
			for ; next < seconds; next += rng.ExpFloat64() / rate {
				decoys = append(decoys, event{after(start, next), on.from, none})
			}
			next -= seconds
		}
	}
	return decoys
}

// mayWrite returns when a user's packets may be real. A session that messages keep
// open has none in its last idle time.
func (r *run) mayWrite(u *user) (times intervals) {
	if r.Visits > 0 || r.Online != nil {
		return u.online
	}
	for _, on := range u.online {
		if on.end < r.span {
			on.end -= r.cover.Idle
		}
		if on.start < on.end {
			times = append(times, on)
		}
	}
	return times
}

// widthsOfDecoys bounds those of one exit, where more users come online before it than
// were when its message entered.
const widthsOfDecoys = 4

// reach returns the times at which an entry that is blurred so much may have become an exit.
func (s *shortcut) reach(g *target, entryError float64) interval {
	return interval{max(after(g.exit, -s.lagTo(g, entryError).longest()), 0), max(after(g.exit, -s.lagTo(g, 0).shortest()), 0)}
}
