package skew

import (
	"math"
	"slices"
	"testing"

	"github.com/mixaudit/mixaudit/internal/seed"
)

// Delays are uniform from 0 to 0.3 s, after a further lag.
const longest, seconds = 0.3, 200.0

func loops(run uint64, users int, rate float64, lag func(user int, at float64) float64) []Loops {
	rng, all := seed.Rand(run, "loops"), make([]Loops, users)
	for u := range all {
		for at := -5.0; at < seconds+5; at += rng.ExpFloat64() / rate {
			all[u].Entries, all[u].Exits = append(all[u].Entries, at), append(all[u].Exits, at+longest*rng.Float64()+lag(u, at))
		}
		slices.Sort(all[u].Exits)
	}
	return all
}

func TestOnlyGroupsThatDifferAreAMisfit(t *testing.T) {
	run := func(run uint64, lag func(int, float64) float64) (ofUser, ofTime Misfit) {
		test := Test{Quantile: func(p float64) float64 { return longest * p }, Width: 0.05, Until: seconds}
		groups := make([][]Probe, 10)
		for u, own := range loops(run, len(groups), 0.5, lag) {
			test.Inboxes = append(test.Inboxes, Inbox{own.Exits, []Entries{{own.Entries, 1}}})
			for _, at := range own.Entries {
				groups[u] = append(groups[u], Probe{u, at})
			}
		}
		return test.Run(groups), test.Run(test.ByTime(slices.Concat(groups...)))
	}
	for i := range uint64(20) {
		if ofUser, ofTime := run(i, func(int, float64) float64 { return 0 }); ofUser != (Misfit{}) || ofTime != (Misfit{}) {
			t.Errorf("a true law has the misfits %+v and %+v", ofUser, ofTime)
		}
	}
	if ofUser, ofTime := run(1, func(u int, _ float64) float64 { return 0.2 * float64(u%2) }); ofUser.Distance < ofTime.Distance+matters {
		t.Errorf("users differ by %+v, and times by %+v", ofUser, ofTime)
	}
	if ofUser, ofTime := run(1, func(_ int, at float64) float64 { return 0.2 * math.Round(at/seconds) }); ofTime.Distance < ofUser.Distance+matters {
		t.Errorf("times differ by %+v, and users by %+v", ofTime, ofUser)
	}
}

func TestPhaseFindsMilliseconds(t *testing.T) {
	const rate = 30
	for _, want := range []struct{ offset, drift float64 }{{0, 0}, {0.01, 0}, {-0.008, 0}, {0, 2e-4}, {0, -3e-4}} {
		users := loops(1, 10, rate, func(_ int, at float64) float64 { return want.offset + want.drift*at })
		offset, drift := Phase(users, rate, longest/2, longest*longest/12, 0, seconds)
		if math.Abs(drift-want.drift) > 2e-5 || want.drift == 0 && math.Abs(offset-want.offset) > 0.002 {
			t.Errorf("an offset of %v and a drift of %v, want %+v", offset, drift, want)
		}
	}
}
