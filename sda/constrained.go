package sda

import (
	"context"
	"math"

	"github.com/mixaudit/mixaudit/trace"
)

// The descent stops at the first of these.
const (
	tolerance = 1e-5          // a sweep's gain, as a share of the outputs' sum of squares
	maxSweeps = 200           // over all senders
	maxSteps  = 5_000_000_000 // multiplications, which only very large mixes reach
)

// Constrained is [LeastSquares] over true profiles only: each is at least 0, adds
// up to 1, and is 0 for a receiver who never shared a round with the sender.
type Constrained struct{}

// Estimate implements [trace.Estimator]. The estimates are [*Profiles].
func (c Constrained) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	return estimates(c.Profiles(ctx, o, opt))
}

// Profiles returns each sender's profile. It is all zeros for a sender who shared
// no round with any receiver.
func (Constrained) Profiles(ctx context.Context, o *trace.Observed, opt trace.Options) (*Profiles, error) {
	r, err := newRounds(ctx, o, opt)
	if err != nil {
		return nil, err
	}
	d := descent{profiles: make(matrix, len(r.departures)), others: make([]float64, len(r.frame.Receivers))}
	if d.met, err = sparseProduct(ctx, r.departures, r.out, len(r.frame.Receivers), opt.Workers); err != nil {
		return nil, err
	}
	if d.gram, err = sparseProduct(ctx, r.departures, r.in(), len(r.departures), opt.Workers); err != nil {
		return nil, err
	}
	var squares float64
	for _, row := range r.out {
		squares += dot(row, row)
	}
	order := descending[trace.Sender](r.sent.sums())
	for sweep, done := 1, false; !done; sweep++ {
		var gain float64
		for _, from := range order {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			gain += d.improve(int32(from))
		}
		done = gain <= tolerance*squares || sweep == maxSweeps || d.steps > maxSteps
		if opt.Progress != nil && !done {
			opt.Progress(sweep, maxSweeps)
		}
	}
	if opt.Progress != nil {
		opt.Progress(maxSweeps, maxSweeps)
	}
	profiles := d.profiles
	return &Profiles{
		rounds: r,
		probability: func(p trace.Pair) float64 {
			_, n := seek(profiles[p.From], int32(p.To))
			return n
		},
		shortlist: func(from trace.Sender) []trace.Receiver { return receivers(profiles[from]) },
	}, nil
}

// A descent minimises |Y - UP| over one sender's profile at a time. With the
// others fixed the best profile is a projection on the simplex, so this needs no
// step size, and the profiles stay sparse.
type descent struct {
	gram, met, profiles matrix // U'U, U'Y and P

	others []float64 // by receiver, what the other senders explain
	target []cell
	steps  int64
}

// improve replaces a sender's profile. It returns a lower bound on the fall in
// the sum of squares.
func (d *descent) improve(from int32) float64 {
	if len(d.met[from]) == 0 {
		return 0
	}
	for _, c := range d.met[from] {
		d.others[c.at] = 0
	}
	var own float64
	for _, g := range d.gram[from] {
		if g.at == from {
			own = max(g.n, 1e-12)
			continue
		}
		addTo(d.others, g.n, d.profiles[g.at])
		d.steps += int64(len(d.profiles[g.at]))
	}
	d.target = d.target[:0]
	for _, c := range d.met[from] {
		d.target = append(d.target, cell{at: c.at, n: (c.n - d.others[c.at]) / own})
	}
	d.steps += int64(len(d.target))
	old, profile := d.profiles[from], project(d.target)
	change := dot(old, old) - 2*dot(old, profile) + dot(profile, profile)
	d.profiles[from] = append(old[:0], profile...)
	return own * change
}

// project overwrites a row with the nearest one that is at least 0 and adds up to
// 1, and drops its zeros (Michelot 1986).
func project(row []cell) []cell {
	highest := math.Inf(-1)
	for _, c := range row {
		highest = max(highest, c.n)
	}
	for i := range row {
		row[i].n -= highest
	}
	for level := -1.0; ; {
		kept, total := row[:0], 0.0
		for _, c := range row {
			if c.n > level {
				kept, total = append(kept, c), total+c.n
			}
		}
		row = kept
		next := (total - 1) / float64(len(row))
		if next <= level {
			for i := range row {
				row[i].n -= level
			}
			return row
		}
		level = next
	}
}
