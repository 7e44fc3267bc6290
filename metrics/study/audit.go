package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mixaudit/mixaudit/internal/memory"
	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/guarantee"
	"github.com/mixaudit/mixaudit/metrics/study/internal/progress"
	"github.com/mixaudit/mixaudit/metrics/users"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/mixnet"
)

// An Estimator is an observer of a mix, with the name that results give it.
type Estimator struct {
	Name string
	trace.Estimator

	Strength Strength

	// MaxPairs is the budget of [metrics.Rank]. Set it for an estimator that is
	// slow to answer for each pair.
	MaxPairs int

	// Hindsight says that its estimate of an epoch uses later epochs too.
	Hindsight bool

	// Ceiling, if not nil, checks the estimator's search from the true matching.
	Ceiling trace.Ceiling

	// Early, if not nil, is a quicker stand-in for the shorter watches. The estimator
	// itself runs one that Early refuses, or that comes near the whole window's exposure.
	Early trace.Estimator

	// OnlyWith, if not 0, leaves the estimator out of an audit, without a word,
	// unless the mix has one of these features.
	OnlyWith trace.Feature

	// LeastHeld leaves the estimator out of an audit, without a word, if the mix holds
	// fewer real messages at a time on average, unless there is cover or [AuditConfig.Known] has candidates.
	LeastHeld float64

	// SlowInCrowds leaves the estimator out, with a note, where [AuditConfig.Population]
	// makes the traffic large. One with a MaxPairs is also left out where many senders who
	// are always online deliver heavy cover to a batch mix. A [MixSearch] spares it the
	// settings that a ceiling rules out.
	SlowInCrowds bool
}

// AuditConfig describes an audit. The zero value is a daily timed mix over the
// log's busiest 16 weeks; a shorter log gets a period and epochs that suit it.
type AuditConfig struct {
	Mix    mix.Mix
	Cover  trace.Cover
	Window trace.Window // each field that is zero is chosen from the log

	// Network, if not nil, puts the mix in a network of clients, gateways and layers,
	// under a threat model. [mixnet.Nym] and the like return it with its mix and cover.
	Network *mixnet.Network

	// Known is what the observers know before they watch.
	Known Known

	// Population, if not 0, hides the log's users among others who behave like them,
	// for so many users in all. Only the log's own senders are scored.
	Population int

	// Guarantee says for how many messages an upper bound is proved, where there is one.
	Guarantee guarantee.Query

	// ExposureOnly leaves out the growth, the users, the curve of populations, and all
	// of an estimator's scores but Exposure, ByVolume, Attributed and Ranking. It about
	// halves the cost, for comparing many defences.
	ExposureOnly bool

	// Options.Progress counts the work of all stages together.
	trace.Options
}

// Audit replays a window of the log through a mix, and scores each estimator on
// what an observer sees of it. It is [Replay], and then [Score].
func Audit(ctx context.Context, log *trace.Log, estimators []Estimator, c AuditConfig) (AuditResult, error) {
	if err := checkEstimators(estimators); err != nil {
		return AuditResult{}, err
	}
	if c.Population != 0 && !c.ExposureOnly {
		return auditPopulations(ctx, log, estimators, c)
	}
	return auditOnce(ctx, log, estimators, c)
}

func auditOnce(ctx context.Context, log *trace.Log, estimators []Estimator, c AuditConfig) (AuditResult, error) {
	record, err := Replay(ctx, log, c)
	if err != nil {
		return AuditResult{}, err
	}
	return Score(ctx, record, estimators, c)
}

// Score runs each estimator on what was observed, and scores it against the truth.
// The two are aligned by the users' names, and by the time since their start. The
// config's mix, cover, window, population and guarantee are for [Replay] alone.
//
// An estimator that fails, for whatever reason, gets a Refusal in place of its
// scores, and the others go on. The result is inconclusive if one that is marked
// [Strongest] fails, if none is so marked, or if the model of the mix does not fit.
func Score(ctx context.Context, record Record, estimators []Estimator, c AuditConfig) (AuditResult, error) {
	if err := checkEstimators(estimators); err != nil {
		return AuditResult{}, err
	}
	if o := record.Observed; o != nil && record.Truth != nil {
		held := float64(cmp.Or(record.Cost.Messages, record.Truth.Len())) * max(record.Cost.MeanDelay, o.Delay().Mean()).Seconds() / o.Frame().Span().Seconds() // Little's law
		small := func(e Estimator) bool {
			return held < e.LeastHeld && o.Public().Cover == trace.Cover{} && len(c.Known.Candidates) == 0
		}
		estimators = slices.DeleteFunc(slices.Clone(estimators), func(e Estimator) bool {
			return e.OnlyWith != 0 && e.OnlyWith&o.Public().Features() == 0 || small(e)
		})
	}
	estimators, record.Notes = record.withoutSlow(estimators)
	if record.Truth != nil {
		const perMessage = 60 // bytes, to index the truth and to rank its pairs
		n := int64(record.Truth.Len())
		if err := memory.Check(fmt.Sprintf("scoring %d messages", n), perMessage*n); err != nil {
			return AuditResult{}, err
		}
	}
	a, err := newAuditor(record, c, estimators)
	if err != nil {
		return AuditResult{}, err
	}
	r := &a.result
	trained := make([]Estimator, len(estimators))
	for i, e := range estimators {
		var score EstimatorScore
		trained[i], score = a.score(ctx, e, i)
		if err := cmp.Or(ctx.Err(), a.failure); err != nil {
			return AuditResult{}, err
		}
		r.Scores = append(r.Scores, score)
	}
	if !c.ExposureOnly {
		_, r.Baseline = a.score(ctx, Estimator{Name: "always 0", Estimator: silence{}}, len(estimators))
	}
	a.ignoreKnowledge(ctx, trained)
	a.watchShorter(ctx, trained)
	r.summarise(estimators)
	a.checkSearch(ctx, trained)
	if !c.ExposureOnly {
		r.Users = users.NewReport(r.watches())
	}
	if err := ctx.Err(); err != nil {
		return AuditResult{}, err
	}
	a.progress.Finish()
	r.Inconclusive = joinDoubts(append(r.doubts(estimators), a.doubts...))
	r.Notes = append(r.Notes, r.caveats(estimators)...)
	return *r, nil
}

// best returns the place of the estimator with the highest exposure, or -1 if none ran.
func (r *AuditResult) best(estimators []Estimator) int {
	best := -1
	for i, s := range r.Scores {
		if s.Refusal == "" && (best < 0 || cmp.Or(
			cmp.Compare(s.Exposure.Share, r.Scores[best].Exposure.Share),
			cmp.Compare(estimators[i].Strength, estimators[best].Strength)) > 0) {
			best = i
		}
	}
	return best
}

// summarise fills in the headline figures from the scores.
func (r *AuditResult) summarise(estimators []Estimator) {
	if i := r.best(estimators); i >= 0 {
		r.Best, r.Exposure, r.Ranking = r.Scores[i].Name, *r.Scores[i].Exposure, r.Scores[i].Ranking
	}
	for i, s := range r.Scores {
		if share := s.Attributed; share != nil && (r.AttributedBy == "" || *share > r.Attributed) {
			r.AttributedBy, r.Attributed = s.Name, *share
		}
		if s.Refusal == "" && estimators[i].Strength >= Strongest && beyondNoise(r.Exposure.Low, s.Exposure.High, s.Exposure.Pairs) {
			r.Outdone = s.Name
		}
	}
}

func checkEstimators(estimators []Estimator) error {
	if len(estimators) == 0 {
		return errors.New("an audit needs at least one estimator")
	}
	seen := map[string]bool{}
	for i, e := range estimators {
		switch {
		case e.Name == "" || e.Estimator == nil:
			return fmt.Errorf("estimator %d lacks a name or an implementation", i)
		case seen[e.Name]:
			return fmt.Errorf("two estimators are named %q", e.Name)
		}
		seen[e.Name] = true
	}
	return nil
}

// An auditor holds what all estimators of one audit share.
type auditor struct {
	log          *trace.Log    // for training; may be nil
	options      trace.Options // for observers, whose seed is not the mix's
	scope        metrics.Scope
	whole        *trace.Truth // in scope or not
	exposureOnly bool
	progress     *progress.Meter
	result       AuditResult
	doubts       []string // besides those that the result shows
	failure      error    // that ends the audit: a result must not depend on the machine's memory

	conversations, silent []trace.Pair
}

// listedPairs is the most conversations, and silent pairs, that are scored epoch by epoch.
const listedPairs = 200

func newAuditor(record Record, c AuditConfig, estimators []Estimator) (*auditor, error) {
	opt, err := c.Normal()
	if err != nil {
		return nil, err
	}
	if record, err = record.aligned(); err != nil {
		return nil, err
	}
	a := &auditor{
		log: record.Log, exposureOnly: c.ExposureOnly, doubts: slices.Clone(record.Doubts),
		progress: scoringProgress(c, estimators),
	}
	a.options, a.options.Seed, a.options.Progress = opt, seed.Derive(c.Seed, "observer"), nil
	a.result = AuditResult{
		Mix: record.Mix, Cover: record.Observed.Public().Cover, Window: record.Window, Threshold: opt.Threshold, Seed: c.Seed,
		Cost: record.Cost, Notes: slices.Clone(record.Notes), Observed: record.Observed, Truth: record.Truth, Fit: testFit(record),
	}
	if d := record.Deployment; d != nil {
		a.result.Deployment, a.result.Cover = d, d.Cover
		a.doubts = append(a.doubts, d.doubt(c))
	}
	a.result.Population, a.result.Guarantee, a.result.NoGuarantee = record.population, record.guarantee, record.whyNoGuarantee()
	a.whole, a.scope.Senders = record.Truth, record.ownSenders()
	own := a.scope.Truth(record.Truth)
	if err := a.know(c.Known, own); err != nil {
		return nil, err
	}
	if !c.ExposureOnly {
		a.conversations = a.result.Truth.Conversations(listedPairs, c.Seed)
		a.silent = own.SilentPairs(listedPairs, c.Seed)
	}
	return a, nil
}

func (a *auditor) notef(format string, args ...any) {
	a.result.Notes = append(a.result.Notes, fmt.Sprintf(format, args...))
}
