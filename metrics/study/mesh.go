package study

import (
	"context"
	"errors"
	"fmt"

	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/study/internal/runscore"
	"github.com/mixaudit/mixaudit/netsim"
)

// An Adversary is an observer of a mesh, with the name that results give it.
type Adversary struct {
	Name string
	netsim.Adversary

	Strength Strength
}

// MeshOptions control the scoring of mesh scenarios.
type MeshOptions struct {
	// Runs is the number of simulations of each scenario; 0 means 100.
	Runs int
	// Seed fixes every run. Scenarios that differ only in medium, link type, length,
	// defences or unheard links get the same graphs, flows and real packets.
	Seed uint64
	// Workers bounds the goroutines used; 0 means all cores. It changes no result.
	Workers int
	// Progress, if not nil, is told of the runs done, or of the parts of a single run, one call at a time.
	Progress func(done, total int)
}

// A MeshResult summarises the runs of one scenario. A mean leaves out the runs
// in which it is undefined, and has no value if its N is 0.
type MeshResult struct {
	Cell Cell   `json:"scenario,omitzero"`
	Runs int    `json:"runs"`
	Seed uint64 `json:"seed"`
	// Capture stands in for Cell in a result of [ScoreMeshCapture].
	Capture *MeshCapture `json:"capture,omitempty"`

	// Devices is the mean number of devices, which few layouts vary.
	Devices float64 `json:"devices"`
	// Connectivity is the algebraic connectivity λ2.
	Connectivity metrics.Mean `json:"connectivity"`
	// Delivery is the share of real packets delivered.
	Delivery metrics.Mean `json:"delivery"`
	// Delay and Queue are the MeanDelay and MeanQueue of [netsim.Cost].
	Delay metrics.Mean `json:"delay"`
	Queue metrics.Mean `json:"queue"`
	// Transmissions counts those of any kind for each real packet delivered.
	Transmissions metrics.Mean `json:"transmissions_per_delivery"`
	// Airtime and PeakAirtime are those of [netsim.Cost].
	Airtime     metrics.Mean `json:"airtime"`
	PeakAirtime metrics.Mean `json:"peak_airtime"`

	// Scores has an entry for each adversary, in the order given.
	Scores []AdversaryScore `json:"adversaries"`
	// Inconclusive, if not empty, says why the scores are no evidence of
	// privacy: the strongest adversary was left out, one refused, no run could be
	// scored, under 80% of the real packets arrived, or on a radio another adversary did
	// much better than the strongest. A low score still shows a leak.
	Inconclusive string `json:"inconclusive,omitempty"`

	// Example is the first run in full. Only [ScoreMesh] keeps it.
	Example *MeshExample `json:"-"`
}

// An AdversaryScore holds one adversary's means of [metrics.FlowScore] and
// [metrics.Efficiency].
type AdversaryScore struct {
	Name         string       `json:"name"`
	UNorm        metrics.Mean `json:"u_norm"`
	U            metrics.Mean `json:"u"`
	Sources      metrics.Mean `json:"u_sources"`
	Destinations metrics.Mean `json:"u_destinations"`
	Named        metrics.Mean `json:"named"`
	Efficiency   metrics.Mean `json:"efficiency"`
	// Refused counts the runs in which the adversary gave no result, and
	// Refusal is its first reason.
	Refused int    `json:"refused,omitempty"`
	Refusal string `json:"refusal,omitempty"`
}

// MaxExampleDevices bounds the topologies whose flows a [MeshExample] keeps.
const MaxExampleDevices = 1024

// A MeshExample is one run, for figures. Its link loads are Run.Observed.Totals().
// True and Inferred are left out above [MaxExampleDevices].
type MeshExample struct {
	Run netsim.Run
	// True is [metrics.TrueFlows], or nil if the run had no real traffic.
	True []float64
	// Inferred holds each adversary's [metrics.InferredFlows], or nil where it
	// has no score.
	Inferred [][]float64
}

// Best returns the score with the lowest mean U_norm, which is the one
// figure to quote for the scenario. It reports false if no adversary has one.
func (r MeshResult) Best() (best AdversaryScore, ok bool) {
	for _, s := range r.Scores {
		if s.UNorm.N > 0 && (!ok || s.UNorm.Value < best.UNorm.Value) {
			best, ok = s, true
		}
	}
	return best, ok
}

// Jammed reports whether under 80% of the real packets arrived, which makes the
// result inconclusive.
func (r MeshResult) Jammed() bool { return jammed(r.Delivery, leastDelivered) != "" }

// Score returns the named adversary's score. It reports false if there is none,
// or if that adversary scored no run.
func (r MeshResult) Score(name string) (AdversaryScore, bool) {
	for _, s := range r.Scores {
		if s.Name == name {
			return s, s.UNorm.N > 0
		}
	}
	return AdversaryScore{}, false
}

// ScoreMesh simulates a scenario several times, and scores every adversary on
// the same runs. The figures are those that the scenario gets in any [Sweep]
// with the same options.
//
// An adversary that fails, for whatever reason, gets a Refusal for that run, and
// the others go on. The result is then inconclusive, as a mean over only the runs
// that it answered is biased. So it is if no adversary is marked [Strongest].
func ScoreMesh(ctx context.Context, scenario netsim.Scenario, adversaries []Adversary, opt MeshOptions) (MeshResult, error) {
	s := Sweep{Cells: []Cell{{Scenario: scenario}}, Adversaries: adversaries, MeshOptions: opt}
	plan, err := s.plan(ctx)
	if err != nil {
		return MeshResult{}, err
	}
	example := &MeshExample{Inferred: make([][]float64, len(adversaries))}
	plan.KeepFirst = example.keep
	results, err := s.run(ctx, plan)
	if err != nil {
		return MeshResult{}, err
	}
	results[0].Example = example
	return results[0], nil
}

// keep takes a run, and returns what takes its estimates.
func (e *MeshExample) keep(run netsim.Run) func(int, netsim.Estimates) {
	if e.Run = run; run.Truth.Devices > MaxExampleDevices {
		return nil
	}
	e.True, _ = metrics.TrueFlows(run.Truth) // nil without traffic
	return func(adversary int, estimates netsim.Estimates) {
		e.Inferred[adversary], _ = metrics.InferredFlows(estimates, run.Truth) // as True
	}
}

// summariseRuns averages the records of one cell, in order of run. It leaves the
// cell, the seed and the doubt about delivery to the caller.
func summariseRuns(adversaries []Adversary, records []runscore.Record) (MeshResult, error) {
	var failure error
	values := make([]float64, len(records))
	mean := func(column int) metrics.Mean {
		for i, r := range records {
			values[i] = r.Values[column]
		}
		m, err := metrics.MeanOf(values)
		if err != nil && !errors.Is(err, metrics.ErrUndefined) {
			failure = err
		}
		return m
	}
	r := MeshResult{
		Runs:    len(records),
		Devices: mean(runscore.Devices).Value, Connectivity: mean(runscore.Connectivity), Delivery: mean(runscore.Delivery),
		Delay: mean(runscore.Delay), Queue: mean(runscore.Queue), Transmissions: mean(runscore.Transmissions),
		Airtime: mean(runscore.Airtime), PeakAirtime: mean(runscore.PeakAirtime),
	}
	var doubt string
	for a, adversary := range adversaries {
		first := runscore.FirstColumn(a)
		s := AdversaryScore{
			Name: adversary.Name, UNorm: mean(first + runscore.UNorm), U: mean(first + runscore.U),
			Sources: mean(first + runscore.Sources), Destinations: mean(first + runscore.Destinations),
			Named: mean(first + runscore.Named), Efficiency: mean(first + runscore.Efficiency),
		}
		for _, record := range records {
			if reason := record.Refusals[a]; reason != "" {
				if s.Refused++; s.Refused == 1 {
					s.Refusal = reason
				}
			}
		}
		if s.Refused > 0 && (doubt == "" || adversary.Strength >= Strongest) {
			doubt = fmt.Sprintf("%s refused %d of %d runs: %s", s.Name, s.Refused, r.Runs, s.Refusal)
		}
		r.Scores = append(r.Scores, s)
	}
	if _, ok := r.Best(); !ok && doubt == "" {
		doubt = "no run had enough real traffic to score"
	}
	r.Inconclusive = joinDoubts([]string{weakness(adversaries), doubt})
	return r, failure
}
