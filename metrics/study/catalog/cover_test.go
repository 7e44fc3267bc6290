package catalog_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics/study"
	"github.com/mixaudit/mixaudit/metrics/study/catalog"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// A guard alone names most of these pairs, so joint must.
func TestJointSeesThroughCover(t *testing.T) {
	if testing.Short() {
		t.Skip("each case has 150,000 dummies")
	}
	for file, c := range map[string]struct {
		study.AuditConfig
		least float64
	}{
		"fixed-pairs.csv.gz": {study.AuditConfig{Mix: mix.Timed{Period: time.Minute}, Cover: trace.Cover{Deliver: 0.0004, AlwaysOnline: true}}, 0.75},
		"five-minutes.csv.gz": {study.AuditConfig{
			Mix: mix.Continuous{Delay: 50 * time.Millisecond, Hops: 3}, Cover: trace.Cover{Loop: 55, AlwaysOnline: true}, Window: trace.Window{Epoch: time.Minute},
		}, 0.7},
	} {
		joint := named(t, "joint")
		joint[0].Ceiling, c.Seed, c.ExposureOnly = nil, 1, true
		r := testenv.Must(study.Audit(t.Context(), testenv.Must(trace.ReadLog("testdata/"+file, trace.Format{})), joint, c.AuditConfig))
		if r.Exposure.Share < c.least {
			t.Errorf("%s: an exposure of %v", file, r.Exposure.Share)
		}
	}
}

func TestJointCountsTheMessagesAmongLoopixLoops(t *testing.T) {
	public := trace.Public{Delay: 100 * time.Millisecond, Hops: 3, Cover: trace.Cover{Send: 1, Fill: trace.FillLoop, AlwaysOnline: true}}
	o := testenv.Must(trace.ReadBatches(testenv.Data(t, "captures/loopix-loops/capture.csv.gz"), trace.BatchFormat{Public: public}))
	truth := testenv.Must(study.Capture(o, testenv.Must(trace.ReadLog(testenv.Data(t, "captures/loopix-loops/truth.csv"), trace.Format{})))).Truth
	estimates := testenv.Must(named(t, "joint")[0].Estimate(t.Context(), o, trace.Options{}))
	var messages, sure, right float64
	for from := range trace.Sender(len(o.Frame().Senders)) {
		for to := range trace.Receiver(len(o.Frame().Receivers)) {
			p := trace.Pair{From: from, To: to}
			s := testenv.Must(estimates.Pair(t.Context(), p))
			if messages += floats.Sum(s.Mean); s.PContact >= 0.9 {
				sure, right = sure+1, right+float64(min(slices.Max(truth.Counts(p)), 1))
			}
		}
	}
	if math.Abs(messages/float64(truth.Len())-1) > 0.15 || right < 0.88*sure || right < 100 {
		t.Errorf("%.0f messages of %d; %v of the %v pairs at 0.9 are real", messages, truth.Len(), right, sure)
	}
}

func TestHeavyDeliveredCoverLeavesSSDOut(t *testing.T) {
	ssd := slices.DeleteFunc(catalog.DefaultEstimators(), func(e study.Estimator) bool { return e.Name != "ssd" && e.Name != "totals" })
	c := study.AuditConfig{Mix: mix.Timed{Period: trace.Day}, Cover: trace.Cover{Deliver: 0.01, AlwaysOnline: true}, ExposureOnly: true}
	r := testenv.Must(study.Audit(t.Context(), acquaintances(t, 80, 400, trace.Week), ssd, c))
	if len(r.Scores) != 1 || !slices.Contains(r.Notes, "Left out as too slow among so many delivered dummies: ssd.") {
		t.Errorf("%d scores, with the notes %q", len(r.Scores), r.Notes)
	}
}
