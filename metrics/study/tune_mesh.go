package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/study/internal/runscore"
	"github.com/mixaudit/mixaudit/metrics/study/internal/search"
	"github.com/mixaudit/mixaudit/metrics/study/internal/sweep"
	"github.com/mixaudit/mixaudit/netsim"
)

// A MeshSetting is a set of defences for a mesh.
type MeshSetting struct {
	Defences netsim.Defences
	Router   netsim.Router // nil keeps the scenario's
}

// String describes the setting in the words of the mesh program's flags, such as
// "dummy-rate 0.3, hold 2".
func (s MeshSetting) String() string {
	d := s.Defences
	parts := slices.Concat(ifSet("cover-flows", float64(d.CoverFlows)), ifSet("cover-rate", d.CoverRate),
		ifSet("dummy-rate", d.DummyRate), ifSet("dummy-hops", d.DummyHops), ifSet("hold", d.MeanHold))
	if d.Reorder {
		parts = append(parts, "reorder")
	}
	parts = append(parts, ifSet("pad", float64(d.PadTo))...)
	if d.HideDestinations {
		parts = append(parts, "hide-destinations")
	}
	switch r := s.Router.(type) {
	case nil:
	case netsim.Randomised:
		parts = append(parts, fmt.Sprintf("phi %v", r.Phi))
		if r.FixedTies {
			parts = append(parts, "ties fixed")
		}
	default:
		parts = append(parts, sweep.Describe(r))
	}
	return cmp.Or(strings.Join(parts, ", "), "no defence")
}

// Apply returns the scenario with this setting in place of its own.
func (s MeshSetting) Apply(scenario netsim.Scenario) netsim.Scenario {
	if scenario.Defences = s.Defences; s.Router != nil {
		scenario.Router = s.Router
	}
	return scenario
}

// A MeshSearch looks for the cheapest defences that hide a mesh's flows. Package
// catalog fills one in with our adversaries and ladders.
type MeshSearch struct {
	// Scenario is the mesh without defences. The targets are for its last step.
	Scenario netsim.Scenario

	// Adversaries are the observers. No setting is confirmed unless one of them is
	// marked [Strongest], and all of them give a result for it.
	Adversaries []Adversary
	Ladders     []Ladder[MeshSetting]

	// MinUNorm and MaxNamed are the targets, which must hold against every
	// adversary; 0 means 0.8 and 0.1.
	MinUNorm, MaxNamed float64
	// MaxDelay, if not 0, rules out the settings with a longer mean delay, in steps.
	MaxDelay float64
	// MaxAirtime, if not 0, rules out the settings under which the busiest device
	// transmits for a larger share of the time, as a mean over runs.
	MaxAirtime float64

	SearchOptions
}

// A MeshTuning is the result of a [MeshSearch].
type MeshTuning struct {
	Tuning
	Setting *MeshSetting `json:"-"`        // the chosen one, or nil
	Cell    Cell         `json:"scenario"` // without defences
}

// Run prices every setting in its [netsim.SteadyState], bisects each ladder as a [Sweep]
// scores it, and then confirms the cheapest promising settings in turn, on fresh seeds,
// until one holds. A setting is inconclusive if its queues are unstable in any run, or
// less than 80% of the real packets arrive. Not to find one is a result, and no error.
func (m MeshSearch) Run(ctx context.Context) (MeshTuning, error) {
	if err := checkAdversaries(m.Adversaries); err != nil {
		return MeshTuning{}, err
	}
	if m.Scenario.Defences != (netsim.Defences{}) {
		return MeshTuning{}, errors.New("study: the scenario has defences, which each setting would replace: put them in the settings")
	}
	m.Runs = cmp.Or(m.Runs, 32)
	s := &meshSearch{adversaries: m.Adversaries, tuner: tuner{
		SearchOptions: m.SearchOptions, maxDelay: m.MaxDelay, maxAirtime: m.MaxAirtime, leastDelivered: leastDelivered, weakness: weakness(m.Adversaries),
		result: Tuning{Targets: []Target{{UNorm, cmp.Or(m.MinUNorm, 0.8)}, {Named, cmp.Or(m.MaxNamed, 0.1)}}, DelayUnit: inSteps},
	}}
	s.engine, s.watch = search.Search{Price: s.priceRun, Score: s.scoreRun, PriceRuns: max(m.Runs, 32), LeastScreenRuns: 4}, s.growth
	var err error
	if s.settings, err = flatten(&s.tuner, m.Ladders); err != nil {
		return MeshTuning{}, err
	}
	for _, setting := range s.settings {
		if _, err := setting.Apply(m.Scenario).Normal(); err != nil {
			return MeshTuning{}, fmt.Errorf("study: %s: %w", setting, err)
		}
	}
	s.scenario, _ = m.Scenario.Normal() // checked above, with each setting in place of its own
	s.candidates, s.engine.Windows = slices.Concat(s.engine.Ladders...), []string{words.Count(s.scenario.Steps, "step")}
	for _, a := range m.Adversaries {
		s.result.Observers = append(s.result.Observers, a.Name)
	}
	s.notef("Each run has %s of %v packets a step, for %s. Costs are those of the steady state.", words.Count(s.scenario.Flows, "real flow"), s.scenario.Rate, s.span())
	if s.scenario.Medium != nil {
		s.notef("The network has %s.", sweep.Describe(s.scenario.Medium))
	}
	chosen, err := s.run(ctx)
	if err != nil {
		return MeshTuning{}, err
	}
	s.noteLongerWatches()
	result := MeshTuning{Tuning: s.result, Cell: Cell{Scenario: s.scenario}}
	if chosen != nil {
		result.Setting = &s.settings[chosen.Index]
	}
	return result, nil
}

type meshSearch struct {
	tuner
	scenario    netsim.Scenario
	adversaries []Adversary
	settings    []MeshSetting
	candidates  []*search.Candidate // by setting
}

func (s *meshSearch) priceRun(ctx context.Context, j search.Job) (search.Sample, error) {
	cost, err := netsim.SteadyState(ctx, s.settings[j.Setting].Apply(s.scenario), j.Seed)
	r := runscore.NewRecord(0)
	r.SetCost(cost)
	x := search.Sample{Cost: search.Cost{
		Delay: r.Values[runscore.Delay], Bandwidth: r.Values[runscore.Transmissions], Delivery: r.Values[runscore.Delivery],
		Airtime: cost.Airtime, PeakAirtime: cost.PeakAirtime,
	}}
	if errors.Is(err, netsim.ErrUnstable) {
		delivery, _ := metrics.MeanOf([]float64{x.Delivery})
		x.Unstable, x.Doubt = true, joinDoubts([]string{words.Reason(err), jammed(delivery, leastDelivered)})
		return x, nil
	}
	return x, err
}

// delaysWatched is the least length of a scored run, in mean delays. Then all but about
// a seventh of the packets arrive; the others would hide their destinations for nothing.
const delaysWatched = 7

// watched returns the steps for which a setting that has been priced is observed.
func (s *meshSearch) watched(setting int) int {
	return max(s.scenario.Steps, int(math.Ceil(delaysWatched*s.candidates[setting].Delay)))
}

func (s *meshSearch) noteLongerWatches() {
	var longer []string
	for i, c := range s.candidates {
		if steps := s.watched(i); steps > s.scenario.Steps && c.Runs > 0 {
			longer = append(longer, fmt.Sprintf("%s for %d steps", s.trials[i].Name, steps))
		}
	}
	if longer != nil {
		s.notef("Slow settings were watched for longer, so that their packets arrive: %s.", strings.Join(longer, "; "))
	}
}

// scoreRun also tests one more draw of the flows for stability.
func (s *meshSearch) scoreRun(ctx context.Context, j search.Job) (search.Sample, error) {
	steady, err := s.priceRun(ctx, j)
	if err != nil {
		return steady, err
	}
	x, err := s.observe(ctx, j, s.watched(j.Setting))
	x.Doubt = cmp.Or(steady.Doubt, x.Doubt)
	return x, err
}

// observe scores one run of some steps. Its delivery is left to be judged over all the runs.
func (s *meshSearch) observe(ctx context.Context, j search.Job, steps int) (search.Sample, error) {
	scenario := s.settings[j.Setting].Apply(s.scenario)
	scenario.Steps = steps
	plan, err := Sweep{
		Cells: []Cell{{Scenario: scenario}}, Adversaries: s.adversaries, MeshOptions: MeshOptions{Runs: 1, Seed: j.Seed, Workers: j.Workers},
	}.plan(ctx)
	if err != nil {
		return search.Sample{}, err
	}
	records, err := plan.Run(ctx)
	if err != nil {
		return search.Sample{}, err
	}
	r, err := summariseRuns(s.adversaries, records)
	var uNorms, named []float64
	for _, score := range r.Scores {
		uNorms, named = append(uNorms, valueOf(score.UNorm)), append(named, valueOf(score.Named))
	}
	return search.Sample{Cost: search.Cost{Delivery: valueOf(r.Delivery)}, Leaks: [][]float64{uNorms, named}, Subjects: s.scenario.Flows, Doubt: r.Inconclusive}, err
}

func valueOf(m metrics.Mean) float64 {
	if m.N == 0 {
		return math.NaN()
	}
	return m.Value
}

// growth repeats the screening's first runs at a quarter, half and twice the length.
func (s *meshSearch) growth(ctx context.Context, c *search.Candidate) (growth []Watch, err error) {
	whole := s.watched(c.Index)
	for _, steps := range []int{whole / 4, whole / 2, whole, 2 * whole} {
		if steps == 0 {
			continue
		}
		var run search.Runner
		if steps != whole {
			run = func(ctx context.Context, j search.Job) (search.Sample, error) { return s.observe(ctx, j, steps) }
		}
		v, err := s.engine.Rescreen(ctx, c, run)
		if err != nil {
			return nil, err
		}
		if v.Trusted {
			growth = append(growth, Watch{Time: float64(steps), Runs: v.Runs, Leaks: s.measured(v.Leaks)})
		} else {
			s.notef("There are no figures after %s: %s.", words.Count(steps, "step"), v.Reason)
		}
	}
	return growth, nil
}
