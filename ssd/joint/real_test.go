package joint_test

import (
	"context"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/mixaudit/mixaudit/internal/direct"
	"github.com/mixaudit/mixaudit/internal/reallog"
	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/ssd"
	"github.com/mixaudit/mixaudit/ssd/joint"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/evolution"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/synth"
)

func TestRealLogs(t *testing.T) {
	// The paper's filter, by an independent program.
	filter := map[string]struct{ talk, silent, found float64 }{
		"enron": {5.20, 0.084, 0.61}, "w3c-lists": {3.78, 0.027, 0.60}, "gowalla-nyc": {2.96, 0.007, 0.27}, "radoslaw": {25.48, 0.803, 0.12},
		"calls": {16.11, 0.751, 0.26}, "forum": {4.70, 0.064, 0.46},
	}
	// About four fifths of what is usual, as seeds differ by a tenth.
	leastExposure := map[string]float64{"enron": 0.3, "w3c-lists": 0.06, "gowalla-nyc": 0.0015, "radoslaw": 0.065, "calls": 0.12, "forum": 0.035}
	ctx, opt := t.Context(), trace.Options{Seed: 1}
	errorRatio, missRatio := 1.0, 1.0
	for _, name := range reallog.Names() {
		c, paper := reallog.Load(t, name), filter[name]
		e := testenv.Must(joint.Estimator{}.Estimate(ctx, c.Timed, opt))
		talk, silent := testenv.Must(metrics.Outcomes(ctx, e, c.Truth, c.Conversations, opt)), testenv.Must(metrics.Outcomes(ctx, e, c.Truth, c.Silent, opt))
		byPair, silentError := testenv.Must(metrics.Bootstrap(testenv.Must(metrics.TraceErrors(talk)), 1)), squaredError(ctx, e, c.Truth, c.Silent)
		talkError, found := byPair.Value/16, testenv.Must(metrics.Detection(slices.Concat(talk, silent), 5, 0.01))
		intervals, ranking := testenv.Must(metrics.Intervals(talk)), testenv.Must(metrics.Rank(ctx, e, c.Timed, c.Truth, 0, opt))
		sure := nineTenthsOrMore(ctx, e, c.Truth)
		paperIntervals := testenv.Must(metrics.Intervals(testenv.Must(metrics.Outcomes(ctx, testenv.Must(ssd.Estimator{}.Estimate(ctx, c.Observed, opt)), c.Truth, c.Conversations, opt))))
		t.Logf("%s: error %.2f (%.2f to %.2f), ratio %.2f; silent %.3f; found %.0f%%; coverage %.1f%%; interval score %.1f (ssd %.1f); exposure %.2f%%; of %.0f pairs at %.2f, %.2f are real",
			name, talkError, byPair.Low/16, byPair.High/16, talkError/paper.talk, silentError, 100*found,
			100*intervals.Coverage, intervals.Score, paperIntervals.Score, 100*ranking.Exposure().Share, sure.Pairs, sure.Predicted, sure.Real)

		if talkError > 0.55*paper.talk || silentError > max(paper.silent, 0.02) {
			t.Errorf("%s: the error is too high", name)
		}
		if got := ranking.Exposure().Share; got < leastExposure[name] {
			t.Errorf("%s: the exposure is only %v", name, got)
		}
		if intervals.Coverage < 0.9 || intervals.Score >= paperIntervals.Score {
			t.Errorf("%s: the intervals are poor", name)
		}
		if sure.Pairs < 40 || sure.Real < 0.88-math.Sqrt(0.88*0.12/sure.Pairs) { // less one binomial deviation
			t.Errorf("%s: the probabilities are not calibrated", name)
		}
		errorRatio *= math.Pow(talkError/paper.talk, 1/float64(len(filter)))
		missRatio *= math.Pow(max(1-found, 0.01)/(1-paper.found), 1/float64(len(filter))) // one perfect log must not decide the mean
	}
	t.Logf("geometric means: error %.3f, misses %.3f", errorRatio, missRatio)
	if errorRatio > 0.3 || missRatio > 0.5 {
		t.Error("want at most 0.30 and 0.5")
	}
}

// nineTenthsOrMore sums up the pairs that were given a probability of at least 0.9.
func nineTenthsOrMore(ctx context.Context, e trace.Estimates, truth *trace.Truth) (b metrics.Bin) {
	for from := range trace.Sender(len(truth.Frame().Senders)) {
		for _, to := range e.(trace.Shortlist).Receivers(from) {
			p := trace.Pair{From: from, To: to}
			if chance := testenv.Must(e.Pair(ctx, p)).PContact; chance >= 0.9 {
				b.Pairs, b.Predicted, b.Real = b.Pairs+1, b.Predicted+chance, b.Real+float64(min(slices.Max(truth.Counts(p)), 1))
			}
		}
	}
	b.Predicted, b.Real = b.Predicted/b.Pairs, b.Real/b.Pairs
	return b
}

// BenchmarkAgainstDirect times all pairs of the Enron window, beside the paper's
// filter as it is written for 1,000 pairs, each on one core.
func BenchmarkAgainstDirect(b *testing.B) {
	c := reallog.Load(b, "enron")
	o, opt := c.Observed, trace.Options{Workers: 1}
	pairs, rng := allPairs(o.Frame()), seed.Rand(1, "direct")
	listed := slices.Concat(c.Conversations, c.Silent)
	for b.Loop() {
		start := time.Now()
		testenv.Must(trace.Collect(b.Context(), testenv.Must(joint.Estimator{}.Estimate(b.Context(), o, opt)), pairs, opt))
		b.ReportMetric(time.Since(start).Seconds(), "joint-s")
		for unit, from := range map[string][]trace.Pair{"direct-listed-s": listed, "direct-random-s": pairs} {
			start = time.Now()
			for range 1000 {
				testenv.Must(direct.Filter(o.View(from[rng.IntN(len(from))]), evolution.Email(), 500, rng))
			}
			b.ReportMetric(time.Since(start).Seconds(), unit)
		}
	}
}

// BenchmarkLocation runs a log of the paper's largest size, and scores 1,000 of
// its conversations beside the filter.
func BenchmarkLocation(b *testing.B) {
	ctx := b.Context()
	r := replay(ctx, synth.Location(), mix.Config{})
	var e trace.Estimates
	for b.Loop() {
		e = testenv.Must(joint.Estimator{}.Estimate(ctx, r.Observed, trace.Options{}))
	}
	filter, pairs := testenv.Must(ssd.Estimator{Model: evolution.Location()}.Estimate(ctx, r.Observed, trace.Options{})), r.Truth.Conversations(1000, 1)
	b.ReportMetric(squaredError(ctx, e, r.Truth, pairs), "joint-error")
	b.ReportMetric(squaredError(ctx, filter, r.Truth, pairs), "ssd-error")
	b.ReportMetric(testenv.Must(metrics.Intervals(testenv.Must(metrics.Outcomes(ctx, e, r.Truth, pairs, trace.Options{})))).Coverage, "coverage")
	b.ReportMetric(nineTenthsOrMore(ctx, e, r.Truth).Real, "real-from-0.9")
}
