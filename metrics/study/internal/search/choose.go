package search

import (
	"context"
	"fmt"
	"slices"
)

// A search confirms so many settings at most. Each bound fails with probability
// BoundRisk, so the chance that the pick's true mean misses a target is at most
// 5%, however many settings were screened (Bonferroni). The windows, targets and
// observers need no share of it, as a setting has to pass on all of them.
const (
	MaxConfirmations = 5
	BoundRisk        = 0.05 / MaxConfirmations
)

// roomToSpare is the shortfall up to which a confirmation is all but sure to hold.
const roomToSpare = 0.5

// bisect screens each ladder for its weakest promising setting. The ladders go in
// step, so that their runs share the cores.
func (s *Search) bisect(ctx context.Context) error {
	var unknown [][]*Candidate // of each ladder, the rungs that the answer may lie among
	for _, ladder := range s.Ladders {
		unknown = append(unknown, slices.DeleteFunc(slices.Clone(ladder), func(c *Candidate) bool { return !c.eligible }))
	}
	for {
		unknown = slices.DeleteFunc(unknown, func(rungs []*Candidate) bool { return len(rungs) == 0 })
		if len(unknown) == 0 {
			return nil
		}
		var middles []*Candidate
		for _, rungs := range unknown {
			middles = append(middles, rungs[len(rungs)/2])
		}
		if err := s.screen(ctx, middles...); err != nil {
			return err
		}
		for i, rungs := range unknown {
			switch m := len(rungs) / 2; rungs[m].Status {
			case Promising:
				unknown[i] = rungs[:m]
			case Inconclusive: // says nothing of its neighbours
				unknown[i] = slices.Delete(rungs, m, m+1)
			default:
				for _, weaker := range rungs[:m] {
					weaker.eligible, weaker.Reason = false, "a stronger setting of its ladder did not pass"
				}
				unknown[i] = rungs[m+1:]
			}
		}
	}
}

// screen scores the candidates on a few runs, and those that are then borderline
// on as many again.
func (s *Search) screen(ctx context.Context, candidates ...*Candidate) error {
	n := s.ScreenRuns()
	if err := s.screenOn(ctx, candidates, 0, n); err != nil {
		return err
	}
	borderline := slices.DeleteFunc(slices.Clone(candidates), func(c *Candidate) bool { return c.Status != Borderline })
	return s.screenOn(ctx, borderline, n, min(2*n, s.Runs-1))
}

// screenOn adds the runs numbered from first up to end.
func (s *Search) screenOn(ctx context.Context, candidates []*Candidate, first, end int) error {
	var jobs []Job
	for _, c := range candidates {
		jobs = append(jobs, s.jobs(c, 0, "screen", first, end)...)
	}
	for i := range jobs {
		jobs[i].MayStop = true
	}
	samples, err := s.do(ctx, s.Score, jobs, s.tick)
	if err != nil {
		return err
	}
	for i, c := range candidates {
		c.screened = append(c.screened, samples[i*(end-first):(i+1)*(end-first)]...)
		c.Verdict = s.judge(c.screened)
		c.settle(c.Status, c.Reason)
	}
	return nil
}

func (c *Candidate) settle(status Status, reason string) {
	c.Status, c.Reason = status, reason
	c.eligible, c.Undecided = status == Promising, status != Misses
}

// choose goes up the costs until a setting is confirmed. It returns nil if none is.
func (s *Search) choose(ctx context.Context, byCost []*Candidate) (*Candidate, error) {
	left := MaxConfirmations
	for i, c := range byCost {
		if c.eligible && c.Status == Skipped {
			if err := s.screen(ctx, c); err != nil {
				return nil, err
			}
		}
		// So that near misses do not use up every try, the last is kept for a
		// setting with room to spare, or else for the last that is left.
		others := slices.ContainsFunc(byCost[i+1:], func(c *Candidate) bool { return c.eligible })
		if !c.eligible || left == 1 && others && s.Shortfall(c.Leaks) > roomToSpare {
			continue
		}
		if err := s.confirm(ctx, c); err != nil || c.Status == Confirmed {
			return c, err
		}
		if left--; left == 0 {
			break
		}
	}
	for _, c := range byCost {
		if c.eligible && c.Status == Skipped {
			c.Reason, c.Undecided = fmt.Sprintf("the search had used its %d confirmations", MaxConfirmations), true
		}
	}
	return nil, nil
}

// confirm scores a candidate on fresh seeds on every window. It doubles the runs
// until it has them all, and gives up at a clear miss, or if half of them leave the
// bound out of reach. It never stops early with a yes, so the bound keeps its level.
func (s *Search) confirm(ctx context.Context, c *Candidate) error {
	samples := make([][]Sample, len(s.Windows))
	hopeful := func(runs int) bool { return c.Status == Promising || c.Status == Borderline && 2*runs < s.Runs }
	for have, want := 0, s.ScreenRuns(); hopeful(have); have, want = want, min(2*want, s.Runs) {
		var jobs []Job
		for w := range s.Windows {
			runs := s.jobs(c, w, "confirm", have, want)
			runs[0].Thorough = c.thorough || have == 0
			runs[0].MayStop = want == 1 // where a miss ends the confirmation
			jobs = append(jobs, runs...)
		}
		fresh, err := s.do(ctx, s.Score, jobs, s.tick)
		if err != nil {
			return err
		}
		worst := Verdict{Status: Confirmed}
		c.Confirmations = nil
		for w, window := range s.Windows {
			samples[w] = append(samples[w], fresh[w*(want-have):(w+1)*(want-have)]...)
			v := s.judge(samples[w])
			c.Confirmations = append(c.Confirmations, v)
			if have == 0 && slices.ContainsFunc(v.Leaks, func(l Leak) bool { return slices.Contains(s.SecondOpinions, l.Observer) }) {
				c.thorough = true
			}
			if w == 0 {
				c.Verdict = v
			}
			if v.Status > worst.Status {
				worst = Verdict{Status: v.Status, Reason: fmt.Sprintf("on fresh seeds over %s, %s", window, v.Reason)}
			}
		}
		c.settle(worst.Status, worst.Reason)
	}
	return nil
}

// nearest returns the candidate that comes nearest to the targets on its worst
// window, or nil if none has figures that can be trusted.
func (s *Search) nearest(all []*Candidate) (nearest *Candidate) {
	worst := func(c *Candidate) float64 {
		shortfall := s.Shortfall(c.Leaks)
		for _, check := range c.Confirmations {
			shortfall = max(shortfall, s.Shortfall(check.Leaks))
		}
		return shortfall
	}
	for _, c := range all {
		if c.Trusted && (nearest == nil || worst(c) < worst(nearest)) {
			nearest = c
		}
	}
	return nearest
}
