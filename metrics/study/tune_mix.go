package study

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mixaudit/mixaudit/internal/duration"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/guarantee"
	"github.com/mixaudit/mixaudit/metrics/study/internal/search"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/mixnet"
)

// A MixSetting is a mix with its cover traffic.
type MixSetting struct {
	Mix   mix.Mix // nil means a daily [mix.Timed]; several runs share it at once
	Cover trace.Cover

	Network *mixnet.Network // around the mix, or nil; see [AuditConfig]
}

// String describes the setting in the words of the audit program's flags, such
// as "timed:1d, drop 0.01, idle 30m".
func (s MixSetting) String() string {
	c := s.Cover
	parts := slices.Concat([]string{mix.Name(s.Mix)},
		ifSet("drop", c.Drop), ifSet("deliver", c.Deliver), ifSet("loop", c.Loop), ifSet("pad", c.Pad))
	if c.Send > 0 {
		parts = append(parts, fmt.Sprintf("send %v, fill %v", c.Send, c.Fill))
	}
	if s.alwaysOnline() {
		parts = append(parts, "always online")
	} else if len(parts) > 1 && (s.Network == nil || s.Network.Online == nil) {
		parts = append(parts, "idle "+duration.Format(cmp.Or(c.Idle, trace.DefaultIdle)))
	}
	if s.Network != nil {
		parts = slices.Insert(parts, 0, s.Network.String())
	}
	return strings.Join(parts, ", ")
}

func (s MixSetting) alwaysOnline() bool {
	return s.Cover.AlwaysOnline && s.Cover.Rate() > 0
}

func ifSet(name string, value float64) []string {
	if value == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s %v", name, value)}
}

// A MixSearch looks for the cheapest mix and cover traffic that keep a log's
// exposure under a target. Package catalog fills one in with our estimators and
// ladders.
type MixSearch struct {
	Log    *trace.Log
	Window trace.Window // the target is for its end; each field that is zero is chosen as in [Audit]

	// Estimators are the observers. No setting is confirmed unless one of them is
	// marked [Strongest], and all that are so marked give a result for it. If the
	// search of one has not converged, the setting must meet the targets at its [Ceiling].
	Estimators []Estimator
	// SecondOpinions are observers that are slow, and seldom the best. They join
	// the first run of a confirmation on each window and, if one is the best
	// there, the other runs too.
	SecondOpinions []Estimator

	Ladders []Ladder[MixSetting]

	// MaxExposure is the target for the share of pairs named; 0 means 0.1.
	MaxExposure float64
	// MaxMessages is the target for the share of messages that those pairs carry;
	// 0 means MaxExposure, and 1 lifts it.
	MaxMessages float64
	// MaxWorstTenth, if not 0, is a further target, for [metrics.Exposure.WorstTenth].
	MaxWorstTenth float64
	// Guarantee, if it is set, rules out the settings that lack it on the first window.
	Guarantee guarantee.Target
	// MaxDelay, if not 0, rules out the settings with a longer mean delay.
	MaxDelay time.Duration

	// Known and Population apply to every audit; see [AuditConfig].
	Known      Known
	Population int

	SearchOptions
}

// A MixTuning is the result of a [MixSearch].
type MixTuning struct {
	Tuning
	Setting *MixSetting `json:"-"` // the chosen one, or nil
	// Windows holds the window that was searched and, if the log has another,
	// the second one of each confirmation.
	Windows []trace.Window `json:"windows"`

	// Guarantee is the chosen setting's, or nil. Known and Population are as in an
	// [AuditResult] of the first window.
	Guarantee  *guarantee.Guarantee `json:"guarantee"`
	Known      *KnownPairs          `json:"known,omitempty"`
	Population *Population          `json:"population,omitempty"`
}

// Run prices every setting, bisects each ladder with [Audit], and then confirms
// the cheapest promising settings in turn, on fresh seeds and on another window,
// until one holds. Not to find one is a result, and no error.
func (m MixSearch) Run(ctx context.Context) (MixTuning, error) {
	observers := slices.Concat(m.Estimators, m.SecondOpinions)
	if err := cmp.Or(checkEstimators(m.Estimators), checkEstimators(observers)); err != nil {
		return MixTuning{}, err
	}
	if _, err := m.Guarantee.Normal(); err != nil {
		return MixTuning{}, err
	}
	m.Runs = cmp.Or(m.Runs, 4)
	s := &mixSearch{log: m.Log, observers: observers, tuner: tuner{
		SearchOptions: m.SearchOptions, maxDelay: m.MaxDelay.Seconds(), weakness: weakness(m.Estimators),
		result: Tuning{Targets: m.targets(), DelayUnit: inSeconds},
	}}
	s.shared, s.target = AuditConfig{Known: m.Known, Population: m.Population, Guarantee: m.Guarantee.Query}, m.Guarantee
	if m.Guarantee.IsSet() {
		s.alsoWanted = " (and " + m.Guarantee.String() + ")"
	}
	s.engine, s.watch = search.Search{Price: s.priceRun, Score: s.scoreRun, PriceRuns: 1, MostAtOnce: 4}, s.growth
	settings, err := flatten(&s.tuner, m.Ladders)
	if err != nil {
		return MixTuning{}, err
	}
	for i, setting := range settings {
		if _, err := (trace.Public{Cover: setting.Cover}).Normal(); err != nil {
			return MixTuning{}, fmt.Errorf("study: %s: %w", setting, err)
		}
		s.trials[i].AlwaysOnline = setting.alwaysOnline()
	}
	s.settings, s.guarantees = settings, make([]*guarantee.Guarantee, len(settings))
	for _, e := range observers {
		s.result.Observers = append(s.result.Observers, e.Name)
	}
	if i := slices.IndexFunc(m.Estimators, hasCeiling); i >= 0 {
		s.result.Observers = slices.Insert(s.result.Observers, len(m.Estimators), ceilingOf(m.Estimators[i].Name))
	}
	s.engine.SecondOpinions = s.result.Observers[len(s.result.Observers)-len(m.SecondOpinions):]
	if err := s.chooseWindows(m.Window); err != nil {
		return MixTuning{}, err
	}
	premises, err := s.premises(ctx)
	if err != nil {
		return MixTuning{}, err
	}
	chosen, err := s.run(ctx)
	if err != nil {
		return MixTuning{}, err
	}
	for _, setting := range settings {
		if setting.Network == nil {
			continue
		}
		threat := mixnet.System{Mix: setting.Mix, Cover: setting.Cover, Network: *setting.Network}.ThreatModel()
		for sentence := range strings.SplitAfterSeq(threat+" ", ". ") {
			if sentence = strings.TrimSpace(sentence); !strings.Contains(s.result.Finding, sentence) {
				s.result.Finding += " " + sentence
			}
		}
	}
	result := MixTuning{Tuning: s.result, Windows: s.spans}
	var proved *guarantee.Guarantee
	if chosen != nil {
		result.Setting, proved = &settings[chosen.Index], s.guarantees[chosen.Index]
	}
	result.state(premises, proved)
	return result, nil
}

func (m MixSearch) targets() []Target {
	exposure := cmp.Or(m.MaxExposure, 0.1)
	targets := []Target{{Exposure, exposure}, {Messages, cmp.Or(m.MaxMessages, exposure)}}
	if m.MaxWorstTenth != 0 {
		targets = append(targets, Target{WorstTenth, m.MaxWorstTenth})
	}
	return targets
}

type mixSearch struct {
	tuner
	log       *trace.Log
	observers []Estimator
	settings  []MixSetting
	spans     []trace.Window

	shared     AuditConfig // what all audits have
	target     guarantee.Target
	guarantees []*guarantee.Guarantee // by setting, from its one pricing
}

// estimators returns the observers that take part in a job.
func (s *mixSearch) estimators(j search.Job) []Estimator {
	if j.Thorough {
		return s.observers
	}
	return s.observers[:len(s.observers)-len(s.engine.SecondOpinions)]
}

func (s *mixSearch) config(j search.Job) AuditConfig {
	setting := s.settings[j.Setting]
	if setting.Mix == nil { // an audit would choose the period
		setting.Mix = mix.Timed{}
	}
	c := s.shared
	c.Mix, c.Cover, c.Network, c.Window, c.ExposureOnly = setting.Mix, setting.Cover, setting.Network, s.spans[j.Window], true
	c.Options = trace.Options{Seed: j.Seed, Workers: j.Workers}
	return c
}

// premises audits a plain mix with no observer, so that a fault in the knowledge or the
// population is one error, and not a doubt about every setting.
func (s *mixSearch) premises(ctx context.Context) (AuditResult, error) {
	c := s.shared
	if !c.Known.isSet() && c.Population == 0 {
		return AuditResult{}, nil
	}
	c.Window, c.ExposureOnly = s.spans[0], true
	return auditOnce(ctx, s.log, []Estimator{{Name: "always 0", Estimator: silence{}}}, c)
}

// priceRun marks its guess Strongest, so that only the setting's own doubts remain.
func (s *mixSearch) priceRun(ctx context.Context, j search.Job) (search.Sample, error) {
	r, err := auditOnce(ctx, s.log, []Estimator{{Name: "always 0", Estimator: silence{}, Strength: Strongest}}, s.config(j))
	if err != nil {
		return search.Sample{}, err
	}
	p := r.Cost
	s.guarantees[j.Setting] = r.Guarantee
	return search.Sample{
		Cost:  search.Cost{Delay: p.MeanDelay.Seconds(), Bandwidth: 1 + p.Overhead, Delivery: 1 - float64(p.Held)/float64(p.Messages)},
		Doubt: r.Inconclusive, Unfit: lacksGuarantee(r, s.target),
	}, nil
}

func (s *mixSearch) scoreRun(ctx context.Context, j search.Job) (search.Sample, error) {
	r, err := s.audit(ctx, j)
	if err != nil {
		return search.Sample{}, err
	}
	x := search.Sample{Subjects: len(r.Truth.Pairs()), Doubt: r.Inconclusive}
	for range s.result.Targets {
		x.Leaks = append(x.Leaks, slices.Repeat([]float64{math.NaN()}, len(s.result.Observers)))
	}
	record := func(observer string, e metrics.Exposure) {
		if o := slices.Index(s.result.Observers, observer); o >= 0 {
			for i, leak := range s.leaks(observer, e) {
				x.Leaks[i][o] = leak.Mean
			}
		}
	}
	for _, score := range r.Scores {
		if score.Refusal == "" {
			record(score.Name, *score.Exposure)
		}
	}
	if c := r.Ceiling; c != nil {
		reached := c.Exposure
		if own, ok := r.Score(c.Estimator); ok && c.Converged {
			reached = *own.Exposure
		}
		record(ceilingOf(c.Estimator), reached)
	}
	return x, nil
}

// leaks returns an exposure's figure for each target.
func (s *mixSearch) leaks(observer string, e metrics.Exposure) (leaks []Leak) {
	figures := map[Measure]float64{Exposure: e.High, Messages: e.Messages, WorstTenth: e.WorstTenth}
	for _, t := range s.result.Targets {
		leaks = append(leaks, Leak{Measure: t.Measure, Observer: observer, Mean: figures[t.Measure]})
	}
	return leaks
}

// growth audits the screening's first run again, this time in full. Where the ceiling gave
// the setting's figures it gives the growth too, which would otherwise look safer than they do.
func (s *mixSearch) growth(ctx context.Context, c *search.Candidate) (growth []Watch, err error) {
	j := s.engine.FirstScreening(c)
	screened, err := s.engine.Rescreen(ctx, c, nil)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(s.observers, hasCeiling); i >= 0 {
		if e := s.observers[i]; slices.ContainsFunc(screened.Leaks, func(l search.Leak) bool { return l.Observer == ceilingOf(e.Name) }) {
			return s.ceilingGrowth(ctx, j, e, screened)
		}
	}
	estimators, config := slices.Clone(s.estimators(j)), s.config(j)
	for i := range estimators {
		estimators[i].Ceiling = nil // the growth has none
	}
	config.ExposureOnly = false
	r, err := auditOnce(ctx, s.log, estimators, config)
	for _, g := range r.Growth {
		watched := time.Duration(g.Epochs) * r.Window.Epoch
		growth = append(growth, Watch{Time: watched.Seconds(), Runs: 1, Leaks: s.leaks(g.Best, g.Exposure)})
	}
	return growth, err
}
