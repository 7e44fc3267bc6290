package study

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/guarantee"
	"github.com/mixaudit/mixaudit/metrics/study/internal/progress"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// A Design is one of the systems that are compared.
type Design struct {
	Name string // empty means that of its [MixSetting]

	// AuditConfig says what is audited. A nil Mix is a daily one. The comparison sets
	// the window and the options.
	AuditConfig
}

// CompareConfig describes a comparison.
type CompareConfig struct {
	Designs []Design     // at least two; each of the others is set against the first
	Window  trace.Window // each field that is zero is chosen as in [Audit]
	Runs    int          // of each design, at least 2; 0 means 5

	// Options.Progress counts hundredths of a run.
	trace.Options
}

const (
	defaultComparisonRuns = 5
	maxComparisonRuns     = 1 << 12 // of all designs together
)

// A Comparison says how some designs differ on the same traffic.
type Comparison struct {
	Finding     string         `json:"finding"`
	Designs     []DesignResult `json:"designs"`
	Differences []Difference   `json:"differences"` // one for each design after the first

	Window trace.Window `json:"window"`
	Runs   int          `json:"runs"`
	Seed   uint64       `json:"seed"`
	Notes  []string     `json:"notes"`
}

// Figures are means over the runs, with 95% intervals. Each leak is the highest that any
// observer reached in a run. A figure that no run has, has an N of 0.
type Figures struct {
	Exposure   metrics.Mean `json:"exposure"`
	Messages   metrics.Mean `json:"messages"`    // that the named pairs carry
	WorstTenth metrics.Mean `json:"worst_tenth"` // see [metrics.Exposure]
	Attributed metrics.Mean `json:"attributed"`

	// Ceiling is the exposure, or that of the [Ceiling] where the search has not converged.
	Ceiling metrics.Mean `json:"ceiling"`

	Delay   metrics.Mean `json:"delay_seconds"`
	Dummies metrics.Mean `json:"dummies"` // for each message
}

// A DesignResult holds one design's figures.
type DesignResult struct {
	Name string `json:"name"`
	Figures

	// Inconclusive, if not empty, says why some run's figures are no evidence of privacy.
	Inconclusive string `json:"inconclusive,omitempty"`

	// Guarantee is the weakest of any run. If it is nil, NoGuarantee says why.
	Guarantee   *guarantee.Guarantee `json:"guarantee"`
	NoGuarantee string               `json:"no_guarantee,omitempty"`

	AlwaysOnline bool `json:"always_online"`

	runs []runFigures
}

// A Difference is a design's figures less those of the first, run by run (a paired t interval).
type Difference struct {
	Design  string `json:"design"`
	Against string `json:"against"`
	Figures

	// Safer names the one that leaks less. If it is empty, Undecided says why.
	Safer     string `json:"safer"`
	Undecided string `json:"undecided,omitempty"`
}

// runFigures holds one run's [Figures], in the order of their fields. NaN is undefined.
type runFigures [figureCount]float64

const (
	exposureFigure = iota
	messagesFigure
	worstTenthFigure
	attributedFigure
	ceilingFigure
	delayFigure
	dummiesFigure
	figureCount
)

// Compare audits each design on the same window, with the same seeds. Its intervals
// cover the chance in the mixes and the observers, and not that of another log.
func Compare(ctx context.Context, log *trace.Log, estimators []Estimator, c CompareConfig) (Comparison, error) {
	c.Runs = cmp.Or(c.Runs, defaultComparisonRuns)
	switch {
	case len(c.Designs) < 2:
		return Comparison{}, fmt.Errorf("a comparison needs at least two Designs, and has %d", len(c.Designs))
	case c.Runs < 2 || c.Runs > maxComparisonRuns/len(c.Designs):
		return Comparison{}, fmt.Errorf("a comparison's Runs is %d: want at least 2, and at most %d for all designs together", c.Runs, maxComparisonRuns)
	}
	window, err := ChooseWindow(log, c.Window)
	if err != nil {
		return Comparison{}, err
	}
	r := Comparison{Designs: make([]DesignResult, len(c.Designs)), Window: window, Runs: c.Runs, Seed: c.Seed}
	meter := progress.Even(c.Progress, c.Runs*len(c.Designs))
	for run := range c.Runs { // outermost, so that a faulty design fails early
		for i, d := range c.Designs {
			if d.Mix == nil { // an audit would choose the period
				d.Mix = mix.Timed{}
			}
			d.Window, d.Options, d.ExposureOnly = c.Window, c.Options, true
			d.Seed, d.Progress = seed.Derive(c.Seed, "comparison", run), meter.Within(run*len(c.Designs)+i, 0, 100)
			audit, err := Audit(ctx, log, estimators, d.AuditConfig)
			if err != nil {
				return Comparison{}, fmt.Errorf("design %d: %w", i+1, err)
			}
			if r.Designs[i].add(audit); run == 0 {
				r.introduce(i, d, audit)
			}
		}
	}
	for i := range r.Designs {
		if r.Designs[i].Figures = meansOf(r.Designs[i].runs); i > 0 {
			r.Differences = append(r.Differences, difference(r.Designs[i], r.Designs[0]))
		}
	}
	r.Finding = r.finding()
	meter.Finish()
	return r, nil
}

// introduce names a design, and notes what its first audit assumed.
func (r *Comparison) introduce(i int, d Design, audit AuditResult) {
	name := cmp.Or(d.Name, MixSetting{Mix: d.Mix, Cover: d.Cover, Network: d.Network}.String())
	if slices.ContainsFunc(r.Designs[:i], func(d DesignResult) bool { return d.Name == name }) {
		name = fmt.Sprintf("%s (design %d)", name, i+1)
	}
	r.Designs[i].Name, r.Designs[i].AlwaysOnline = name, audit.Cover.AlwaysOnline
	notes := slices.Concat(audit.Notes, []string{audit.Population.premise(), audit.Population.accuracy(), audit.Known.premise()})
	if g := audit.Guarantee; g != nil {
		notes = append(notes, fmt.Sprintf("The guarantee of [%s] assumes: %s", name, strings.Join(g.Assumptions, " ")))
	}
	if audit.Deployment != nil {
		notes = append(notes, name+": "+audit.Deployment.Threat)
	}
	for _, note := range notes {
		if note = strings.TrimSpace(note); note != "" && !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
}

func (d *DesignResult) add(r AuditResult) {
	undefined := math.NaN()
	run := runFigures{undefined, undefined, undefined, undefined, undefined, undefined, r.Cost.Overhead}
	if r.Best != "" {
		var messages, worstTenth float64
		for _, s := range r.Scores {
			if s.Refusal == "" {
				messages, worstTenth = max(messages, s.Exposure.Messages), max(worstTenth, s.Exposure.WorstTenth)
			}
		}
		run[exposureFigure], run[messagesFigure], run[worstTenthFigure] = r.Exposure.Share, messages, worstTenth
	}
	if r.AttributedBy != "" {
		run[attributedFigure] = r.Attributed
	}
	if c := r.Ceiling; c != nil {
		if run[ceilingFigure] = r.Exposure.Share; !c.Converged {
			run[ceilingFigure] = max(run[ceilingFigure], c.Exposure.Share)
		}
	}
	if r.Cost.Held < r.Cost.Messages {
		run[delayFigure] = r.Cost.MeanDelay.Seconds()
	}
	if g := r.Guarantee; d.runs == nil || g == nil || d.Guarantee != nil && g.Noise < d.Guarantee.Noise {
		d.Guarantee, d.NoGuarantee = g, r.NoGuarantee
	}
	d.runs, d.Inconclusive = append(d.runs, run), cmp.Or(d.Inconclusive, r.Inconclusive)
}

func meansOf(runs []runFigures) (f Figures) {
	values := make([]float64, len(runs))
	for i, mean := range []*metrics.Mean{&f.Exposure, &f.Messages, &f.WorstTenth, &f.Attributed, &f.Ceiling, &f.Delay, &f.Dummies} {
		for run := range runs {
			values[run] = runs[run][i]
		}
		*mean, _ = metrics.MeanOf(values) // fails only by being undefined
	}
	return f
}

func difference(d, first DesignResult) Difference {
	paired := slices.Clone(d.runs)
	for run := range paired {
		for i := range paired[run] {
			paired[run][i] -= first.runs[run][i]
		}
	}
	diff := Difference{Design: d.Name, Against: first.Name, Figures: meansOf(paired)}
	safer, direction := d, sign(diff.Exposure)
	if direction > 0 {
		safer = first
	}
	switch {
	case !diff.Exposure.HasInterval():
		diff.Undecided = "no observer gave a result"
	case direction == 0:
		diff.Undecided = "the interval of the difference holds 0"
	case safer.Inconclusive != "":
		diff.Undecided = fmt.Sprintf("the lower figure, that of %s, is no evidence of privacy: %s", safer.Name, safer.Inconclusive)
	case sign(diff.Messages) == -direction:
		diff.Undecided = fmt.Sprintf("%s has fewer pairs named, but they carry more of the messages", safer.Name)
	case sign(diff.WorstTenth) == -direction:
		diff.Undecided = fmt.Sprintf("%s has fewer pairs named, but its worst tenth of users fares worse", safer.Name)
	case sign(diff.Attributed) == -direction:
		diff.Undecided = fmt.Sprintf("%s has fewer pairs named, but more messages traced to their sender", safer.Name)
	case diff.Ceiling.N > 0 && sign(diff.Ceiling) != direction:
		diff.Undecided = fmt.Sprintf("%s has fewer pairs named, but the search has not converged, and its ceiling is not clearly lower", safer.Name)
	default:
		diff.Safer = safer.Name
	}
	return diff
}

// sign returns the side of 0 on which a mean's whole interval lies, or 0.
func sign(m metrics.Mean) int {
	if !m.HasInterval() || m.Low <= 0 && m.High >= 0 {
		return 0
	}
	return cmp.Compare(m.Value, 0)
}
