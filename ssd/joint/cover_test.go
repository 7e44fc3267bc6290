package joint_test

import (
	"testing"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// Nearly every message of this log opens a session, so times strip these dummies
// off. One seed moves the error by up to a tenth, so it is a mean of three.
func TestCoverThatTimesSeeThroughHidesLittle(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	score := func(c trace.Cover) (mean float64) {
		r := replay(t.Context(), small, mix.Config{Cover: c, TimeEntries: true})
		for seed := range uint64(3) {
			e := testenv.Must(quick.Estimate(t.Context(), r.Observed, trace.Options{Seed: seed}))
			mean += squaredError(t.Context(), e, r.Truth, allPairs(r.Observed.Frame())) / 3
		}
		return mean
	}
	bare := score(trace.Cover{})
	for _, c := range []trace.Cover{{Drop: 0.01}, {Loop: 1}, {Pad: 1, Loop: 1}} {
		got := score(c)
		if t.Logf("%+v: %.4f, and %.4f with no cover", c, got, bare); got > 1.15*bare {
			t.Errorf("%+v looks like a defence", c)
		}
	}
}
