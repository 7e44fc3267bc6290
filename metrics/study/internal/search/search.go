// Package search finds the cheapest setting whose leaks meet some targets, when each
// run of a setting gives only a noisy figure. It prices every setting, screens ladders
// of them by bisection, and confirms the cheapest promising ones on fresh seeds, with
// a confidence bound. It knows nothing of mixes and meshes.
package search

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/mixaudit/mixaudit/internal/parallel"
	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics"
)

// A Search holds the problem. Its fields must not change once it runs.
type Search struct {
	// Ladders holds the candidates of each family, from the weakest to the strongest.
	Ladders [][]*Candidate
	Targets []Target
	// Windows names the data on which a setting must hold. The first is searched.
	Windows []string
	// Observers names those of a sample, and SecondOpinions those of them that take part
	// only in a thorough job.
	Observers, SecondOpinions []string

	// Price runs a setting without an observer, and Score with them.
	Price, Score Runner
	// Expense orders the costs.
	Expense func(Cost) float64
	// OverLimit says why a cost is too high, and Jammed why too little is delivered, or nothing.
	OverLimit func(Cost) string
	Jammed    func(delivery metrics.Mean) string

	Runs, PriceRuns, LeastScreenRuns int // Runs is that of a confirmation
	Seed                             uint64
	Workers                          int
	MostAtOnce                       int // runs in memory; 0 means one for each worker
	Progress                         func(done, total int)

	done, total int // runs
}

// A Job is one run of a setting on a window. All settings get the same seeds, so
// that they are compared on the same traffic.
type Job struct {
	Setting, Window int
	Seed            uint64
	Workers         int
	Thorough        bool // the second opinions take part

	// MayStop lets the run end once it is sure to miss a target, without the figures of
	// some observers. No setting is confirmed on such a run.
	MayStop bool
}

// A Runner does a job.
type Runner func(context.Context, Job) (Sample, error)

// A Cost is what a setting spends and achieves. In a sample, an undefined figure is NaN.
type Cost struct{ Delay, Bandwidth, Delivery, Airtime, PeakAirtime float64 }

// A Sample is the outcome of a job.
type Sample struct {
	Cost
	Leaks    [][]float64 // by target and observer; NaN where undefined
	Subjects int         // the pairs or flows that the leaks are shares of
	Doubt    string      // why the leaks are no evidence of privacy
	Unfit    string      // why the setting misses a target that needs no observer
	Unstable bool        // the doubt is that the setting has no steady cost

	failed bool // the doubt is an error, not a trait of the setting
}

// A Status is what is known of a candidate.
type Status int

// The statuses. Up to Misses, each is worse than the one before.
const (
	Confirmed Status = iota + 1
	Promising
	Borderline
	Inconclusive
	Misses
	TooCostly
	Skipped
)

// A Verdict is what some runs of a setting on one window show.
type Verdict struct {
	Status  Status
	Reason  string
	Runs    int
	Leaks   []Leak // by target; nil if there are no figures
	Trusted bool   // the leaks are in no doubt
}

// A Candidate is a setting, with what the search knows of it so far.
type Candidate struct {
	Index int // its jobs' Setting
	Cost      // 0 if it could not be run, or is unstable
	// Verdict has the status over all windows, and the figures of the first.
	Verdict
	Confirmations []Verdict // by window, as far as they got
	Undecided     bool      // it may meet the targets, for all that the search could tell
	OnFrontier    bool      // no other trusted one is as good in every cost and leak, and better in one

	eligible bool // it may still be put to confirmation
	thorough bool // a second opinion was its best observer
	screened []Sample
}

// An Outcome is the end of a search.
type Outcome struct {
	ByCost  []*Candidate
	Chosen  *Candidate // nil if none was confirmed
	Nearest *Candidate // the chosen one, or else the trusted one nearest to the targets, or nil
}

// rescreenings is the room that the progress leaves for calls of [Search.Rescreen].
const rescreenings = 4

// Run searches. Call [Search.Finish] after any further runs.
func (s *Search) Run(ctx context.Context) (Outcome, error) {
	all := slices.Concat(s.Ladders...)
	s.total = s.Runs*len(s.Windows) + rescreenings*s.ScreenRuns() + len(all)*s.PriceRuns/pricesPerRun
	for _, ladder := range s.Ladders {
		s.total += bits.Len(uint(len(ladder))) * s.ScreenRuns()
	}
	if err := s.priceAll(ctx, all); err != nil {
		return Outcome{}, err
	}
	slices.SortStableFunc(all, s.cheaper)
	if err := s.bisect(ctx); err != nil {
		return Outcome{}, err
	}
	chosen, err := s.choose(ctx, all)
	if err != nil {
		return Outcome{}, err
	}
	s.skipTo(rescreenings * s.ScreenRuns())
	s.markFrontier(all)
	return Outcome{ByCost: all, Chosen: chosen, Nearest: cmp.Or(chosen, s.nearest(all))}, nil
}

// Finish completes the progress.
func (s *Search) Finish() {
	if s.Progress != nil {
		s.Progress(s.total, s.total)
	}
}

// ScreenRuns is less than a whole confirmation, so that no screening counts as one.
func (s *Search) ScreenRuns() int { return min(max((s.Runs+7)/8, s.LeastScreenRuns), s.Runs-1) }

// FirstScreening returns the first job that screened a candidate, with all the workers.
func (s *Search) FirstScreening(c *Candidate) Job {
	j := s.jobs(c, 0, "screen", 0, 1)[0]
	j.Workers = s.Workers
	return j
}

// Rescreen judges a candidate's first screening as another runner does it, or with nil as it was.
func (s *Search) Rescreen(ctx context.Context, c *Candidate, run Runner) (v Verdict, err error) {
	samples := c.screened[:s.ScreenRuns()]
	if run != nil {
		if samples, err = s.do(ctx, run, s.jobs(c, 0, "screen", 0, len(samples)), s.tick); err != nil {
			return v, err
		}
	}
	if v = s.judge(samples); !v.Trusted {
		v.Reason = cmp.Or(firstDoubt(samples), v.Reason)
	}
	return v, nil
}

// jobs returns the runs numbered from first up to end. Each role has its own seeds.
func (s *Search) jobs(c *Candidate, window int, role string, first, end int) (jobs []Job) {
	for run := first; run < end; run++ {
		jobs = append(jobs, Job{Setting: c.Index, Window: window, Seed: seed.Derive(s.Seed, role, window, run), Thorough: c.thorough})
	}
	return jobs
}

// do runs the jobs. One that fails gives a sample in doubt, and the others go on.
func (s *Search) do(ctx context.Context, run Runner, jobs []Job, progress func(done, total int)) ([]Sample, error) {
	workers := parallel.Workers(s.Workers)
	atOnce := max(1, min(workers, len(jobs), cmp.Or(s.MostAtOnce, workers)))
	return parallel.Map(ctx, len(jobs), atOnce, progress, func(ctx context.Context, i int) (Sample, error) {
		j := jobs[i]
		if j.Workers = workers / atOnce; s.Workers == 0 && i >= len(jobs)-atOnce {
			j.Workers = min(2*j.Workers, workers) // the last jobs take up the cores that fall idle
		}
		result, err := run(ctx, j)
		if err != nil {
			nan := math.NaN()
			result = Sample{Cost: Cost{nan, nan, nan, nan, nan}, Doubt: words.Reason(err), failed: true}
		}
		return result, ctx.Err()
	})
}

// skipTo moves the progress past the forecast runs that were not needed, to leave so many.
func (s *Search) skipTo(left int) {
	if s.done < s.total-left {
		s.done = s.total - left - 1
		s.tick(0, 0)
	}
}

// tick counts a run. The total is a forecast, so it is not reached before the end.
func (s *Search) tick(_, _ int) {
	if s.Progress != nil && s.done+1 < s.total {
		s.done++
		s.Progress(s.done, s.total)
	}
}
