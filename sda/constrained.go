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

// Between two sweeps over all pairs come so many over the active set, the pairs above 0,
// where these take less work in all than one of those. Each gains nearly as much as a full
// sweep, and so counts as one towards maxSteps.
const activeSweeps = 5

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
	d := descent{profiles: make(matrix, len(r.departures)), others: make([]float64, len(r.frame.Receivers)), overlap: make([]float64, len(r.departures))}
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
		before := d.steps
		gain, err := d.sweep(ctx, order, d.allTargets)
		done = gain <= tolerance*squares || sweep == maxSweeps || d.steps > maxSteps
		if full := d.steps - before; !done && activeSweeps*d.activeSteps() < full {
			d.columns = d.profiles.transpose(len(d.others))
			for range activeSweeps {
				_, err = d.sweep(ctx, order, d.activeTargets)
			}
			d.columns, d.steps = nil, d.steps+activeSweeps*full
		}
		if err != nil {
			return nil, err
		}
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
	columns             matrix // P transposed, during the sweeps of the active set

	others  []float64 // by receiver, what the other senders explain
	overlap []float64 // a row of U'U, by sender
	target  []cell
	steps   int64
}

// sweep replaces each sender's profile by the projection of its targets. It returns a
// lower bound on the fall in the sum of squares.
func (d *descent) sweep(ctx context.Context, order []trace.Sender, targets func(from int32, own float64)) (gain float64, err error) {
	for _, sender := range order {
		from := int32(sender)
		if len(d.met[from]) == 0 || ctx.Err() != nil {
			continue
		}
		_, own := seek(d.gram[from], from)
		own, d.target = max(own, 1e-12), d.target[:0]
		targets(from, own)
		old, profile := d.profiles[from], project(d.target)
		gain += own * (dot(old, old) - 2*dot(old, profile) + dot(profile, profile))
		if d.columns != nil {
			rest := profile
			for _, c := range old {
				column, _ := seek(d.columns[c.at], from)
				rest, column[0].n = seek(rest, c.at)
			}
		}
		d.profiles[from] = append(old[:0], profile...)
	}
	return gain, ctx.Err()
}

// allTargets lists a sender's best profile without the constraints.
func (d *descent) allTargets(from int32, own float64) {
	for _, c := range d.met[from] {
		d.others[c.at] = 0
	}
	for _, g := range d.gram[from] {
		if g.at != from {
			addTo(d.others, g.n, d.profiles[g.at])
			d.steps += int64(len(d.profiles[g.at]))
		}
	}
	for _, c := range d.met[from] {
		d.target = append(d.target, cell{at: c.at, n: (c.n - d.others[c.at]) / own})
	}
	d.steps += int64(len(d.target))
}

// activeTargets is allTargets for the receivers that are in the profile already.
func (d *descent) activeTargets(from int32, own float64) {
	addTo(d.overlap, 1, d.gram[from])
	met := d.met[from]
	for _, c := range d.profiles[from] {
		var unexplained float64
		met, unexplained = seek(met, c.at)
		for _, other := range d.columns[c.at] {
			unexplained -= d.overlap[other.at] * other.n
		}
		d.target = append(d.target, cell{at: c.at, n: c.n + unexplained/own})
	}
	addTo(d.overlap, -1, d.gram[from])
}

// activeSteps returns the work of a sweep of the active set.
func (d *descent) activeSteps() (steps int64) {
	senders := make([]int64, len(d.others))
	for from, profile := range d.profiles {
		steps += 2 * int64(len(d.gram[from]))
		for _, c := range profile {
			steps += 2*senders[c.at] + 1
			senders[c.at]++
		}
	}
	return steps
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
