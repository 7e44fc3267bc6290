// Package sweep simulates and scores the runs of a grid of mesh scenarios, in one
// process or in shards.
package sweep

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/mixaudit/mixaudit/internal/build"
	"github.com/mixaudit/mixaudit/internal/parallel"
	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/metrics/study/internal/fingerprint"
	"github.com/mixaudit/mixaudit/metrics/study/internal/runfile"
	"github.com/mixaudit/mixaudit/metrics/study/internal/runscore"
	"github.com/mixaudit/mixaudit/netsim"
)

// A Plan is the runs of a sweep. Jobs are numbered by cell and then by run.
type Plan struct {
	Cells       []Cell
	Adversaries []runscore.Adversary
	Runs        int
	Seed        uint64
	Workers     int
	Progress    func(done, total int)

	// KeepFirst, if not nil, is given the first job's run. What it returns, if not nil,
	// is given that run's estimates.
	KeepFirst func(netsim.Run) func(adversary int, e netsim.Estimates)

	cellSeeds []uint64
	digest    string // of all that the records depend on
}

// Prepare fills in the scenarios' defaults and checks them. It derives each cell's seed,
// and the digest that tells this sweep's run files from those of any other. Both are
// part of the stored format.
func (p *Plan) Prepare(ctx context.Context) error {
	digest := sha256.New()
	fmt.Fprintln(digest, p.Runs, p.Seed)
	for _, a := range p.Adversaries {
		fmt.Fprintf(digest, "%q %s\n", a.Name, fingerprint.Value(a.Adversary))
	}
	graphs := fingerprint.Graphs{}
	for i := range p.Cells {
		if err := ctx.Err(); err != nil {
			return err
		}
		s, err := p.Cells[i].Scenario.Normal()
		if err != nil {
			return fmt.Errorf("%s: %w", p.describe(i), err)
		}
		graph, err := graphs.Of(s.Topology)
		if err != nil {
			return fmt.Errorf("%s: %w", p.describe(i), err)
		}
		p.Cells[i].Scenario, p.cellSeeds = s, append(p.cellSeeds, seed.Derive(p.Seed, seedKey(graph, s)))

		for _, setting := range (Cell{Scenario: s}).Settings() {
			fmt.Fprint(digest, setting.Value, ",")
		}
		fmt.Fprintln(digest, graph, fingerprint.Value(s.Topology), fingerprint.Value(s.Router), s.Given, s.Unheard)
		if s.Medium != nil {
			positions, radius := positionsOf(s.Topology)
			fmt.Fprintln(digest, Describe(s.Medium), fingerprint.Value(s.Medium), fingerprint.Value(s.Defences), positions, radius)
		}
	}
	p.digest = fmt.Sprintf("s%x", digest.Sum(nil)[:8]) // the letter keeps it text in a spreadsheet
	return nil
}

// seedKey gives cells on the paper's axes independent runs, so that a mean over a grid
// averages their luck. The other settings are compared on equal traffic.
func seedKey(graph string, s netsim.Scenario) string {
	dynamics := netsim.Markov{P: 1}
	if s.Dynamics != nil && s.Dynamics.P < 1 {
		dynamics = *s.Dynamics
	}
	randomised, _ := s.Router.(netsim.Randomised)
	return fmt.Sprintln(graph, randomised.Phi, s.Flows, dynamics.P, dynamics.Q, s.Rate)
}

func positionsOf(layout netsim.Layout) (positions []netsim.Position, radius float64) {
	if t, fixed := layout.(*netsim.Topology); fixed {
		return t.Positions()
	}
	return nil, 0
}

// describe names a cell in an error.
func (p *Plan) describe(cell int) string {
	what := "the scenario"
	if len(p.Cells) > 1 {
		what = fmt.Sprintf("cell %d", cell)
	}
	if name := p.Cells[cell].Name; name != "" {
		what += fmt.Sprintf(" (%q)", name)
	}
	return what
}

// Run returns the record of every job.
func (p *Plan) Run(ctx context.Context) ([]runscore.Record, error) {
	jobs := len(p.Cells) * p.Runs
	if jobs == 1 { // whose only progress is that of its adversaries
		record, err := p.score(ctx, 0, 1, p.Progress)
		return []runscore.Record{record}, err
	}
	return parallel.Map(ctx, jobs, p.Workers, p.Progress, func(ctx context.Context, job int) (runscore.Record, error) {
		return p.score(ctx, job, jobs, nil)
	})
}

// score does one of so many jobs. Its adversaries get more than one goroutine only
// where there are fewer jobs than cores.
func (p *Plan) score(ctx context.Context, job, jobs int, progress func(done, total int)) (record runscore.Record, err error) {
	cell, number := job/p.Runs, job%p.Runs
	run, err := netsim.Simulate(ctx, p.Cells[cell].Scenario, seed.Derive(p.cellSeeds[cell], "simulation", number))
	if err == nil {
		var keep func(int, netsim.Estimates)
		if job == 0 && p.KeepFirst != nil {
			keep = p.KeepFirst(run)
		}
		opt := netsim.Options{Seed: seed.Derive(p.cellSeeds[cell], "adversary", number), Workers: max(1, parallel.Workers(p.Workers)/jobs), Progress: progress}
		record, err = runscore.Score(ctx, run, p.Adversaries, opt, keep)
	}
	if err != nil {
		return record, cmp.Or(ctx.Err(), fmt.Errorf("%s, run %d: %w", p.describe(cell), number, err))
	}
	return record, nil
}

// RunShard does the jobs that a shard's file in dir lacks, and appends each as it finishes.
func (p *Plan) RunShard(ctx context.Context, shard runfile.Shard, dir string) (err error) {
	store := p.store(dir)
	if store.Build, err = build.Digest(); err != nil {
		return fmt.Errorf("shard %v: cannot identify the program: %w", shard, err)
	}
	file, err := store.Resume(ctx, shard)
	if err != nil {
		return fmt.Errorf("shard %v: %w", shard, err)
	}
	err = parallel.For(ctx, len(file.Pending), p.Workers, p.Progress, func(ctx context.Context, i int) error {
		record, err := p.score(ctx, file.Pending[i], len(file.Pending), nil)
		if err != nil {
			return err
		}
		return file.Append(file.Pending[i], record)
	})
	return cmp.Or(err, file.Close())
}

// Merge returns the record of every job from the shards' files in dir.
func (p *Plan) Merge(ctx context.Context, dir string) ([]runscore.Record, error) {
	return p.store(dir).Merge(ctx)
}

func (p *Plan) store(dir string) *runfile.Store {
	store := &runfile.Store{Dir: dir, Cells: len(p.Cells), Runs: p.Runs, Settings: p.digest}
	for _, a := range p.Adversaries {
		store.Adversaries = append(store.Adversaries, a.Name)
	}
	return store
}
