package guard

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/parallel"
	"github.com/mixaudit/mixaudit/sda/internal/totals"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	countingStep  = 0.5  // a round of a continuous mix, in standard deviations of the delay
	leastUnmarked = 0.01 // the least weight of a packet that its time does not mark as real
	sessionGap    = 10   // mean gaps between dummies, after which a sender was offline
	contactOdds   = 0.05 // the prior odds of a sender's best pair; they fall as the square of the rank
	leastMessages = 1e-3 // a pair with fewer is left out
)

// Counting is the observer that suits delivered dummies. It shares each packet that
// leaves among the senders of those that may have become it, sums the shares by
// pair, and subtracts the product of the table's margins. That is Pearson's test of
// independence, and a pair is believed as far as its excess is significant.
//
// A packet that begins a session, or is one of a burst, counts for more than others.
type Counting struct{}

// Estimate implements [trace.Estimator].
func (Counting) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	g, err := newGrid(o, opt, countingStep)
	if err != nil {
		return nil, err
	}
	e, err := count(ctx, g, 0, opt)
	if err != nil {
		return nil, err
	}
	return e, nil
}

// count lists at least so many of each sender's receivers, if it has an excess with so many.
func count(ctx context.Context, g *grid, listed int, opt trace.Options) (*totals.Estimates, error) {
	o := g.o
	received := make([][]cell, len(o.Frame().Receivers))
	for to := range received {
		received[to] = g.series(o.Received(trace.Receiver(to)))
	}
	out, err := newOutput(ctx, received)
	if err != nil {
		return nil, err
	}
	t := table{output: out, expected: make([]float64, len(out.rounds)), popularity: make([]float64, len(received))}
	for i, to := range out.to {
		t.popularity[to] += out.n[i]
		t.packets += out.n[i]
	}
	e, sent := totals.New(o.Frame()), weighInputs(g)
	leaving := func(from int) (series []cell) {
		for _, d := range g.departures(sent[from]) {
			series = append(series, d.cell)
		}
		return series
	}
	for from := range sent {
		for round, n := range out.during(leaving(from)) {
			t.expected[round] += n
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	err = parallel.For(ctx, len(sent), opt.Workers, opt.Progress, func(_ context.Context, from int) error {
		e.Contacts[from] = t.row(leaving(from), listed, o.Public().Cover == trace.Cover{})
		e.ByEpoch[from] = g.epochShares(sent[from])
		return nil
	})
	return e, err
}

// weighInputs returns each sender's packets by round, with a weight of 1 for those
// that their times mark as real, and for the others the share that is so marked.
func weighInputs(g *grid) [][]cell {
	c, senders := g.o.Public().Cover, len(g.o.Frame().Senders)
	offline := min(c.Idle.Seconds(), sessionGap/c.Rate())
	sent, marked := make([][]cell, senders), make([][]cell, senders)
	last := slices.Repeat([]time.Duration{-trace.MaxSpan}, senders)
	var packets, marks float64
	see := func(round int64, a trace.Arrival) {
		n, mark := float64(a.N), 0.0
		switch {
		case a.N > 1 && a.First == a.Last:
			mark = n
		case !c.AlwaysOnline && (a.First-last[a.User]).Seconds() > offline:
			mark = 1
		}
		sent[a.User], marked[a.User] = appendCell(sent[a.User], round, n), appendCell(marked[a.User], round, mark)
		last[a.User], packets, marks = a.Last, packets+n, marks+mark
	}
	for b := range g.o.Len() {
		batch, round := g.o.Batch(b), g.roundOf(b)
		for _, a := range batch.Arrivals {
			see(round, a)
		}
		if len(batch.Arrivals) == 0 {
			first := batch.Time
			if !g.delay.Continuous() {
				first-- // counted, not timed: no burst
			}
			for _, in := range batch.In {
				see(round, trace.Arrival{Count: in, First: first, Last: batch.Time})
			}
		}
	}
	unmarked := max(marks/packets, leastUnmarked)
	if c == (trace.Cover{}) {
		unmarked = 1
	}
	for from, series := range sent {
		for i, mark := range marked[from] {
			series[i].n = mark.n + unmarked*(series[i].n-mark.n)
		}
	}
	return sent
}

// A table is the contingency table of senders and receivers, made a row at a time.
type table struct {
	output
	expected   []float64 // all senders' departures in each round
	popularity []float64 // each receiver's packets
	packets    float64
}

// row returns the contacts of a sender with the given departures. If there is no
// cover, a sender who is alone in a round gets its packets beyond doubt.
func (t table) row(leaving []cell, listed int, allReal bool) (contacts []totals.Contact) {
	observed, certain := make([]float64, len(t.popularity)), make([]float64, len(t.popularity))
	var sum, squares float64
	for round, n := range t.during(leaving) {
		share := n / t.expected[round]
		for i := t.start[round]; i < t.start[round+1]; i++ {
			observed[t.to[i]] += share * t.n[i]
			sum, squares = sum+share*t.n[i], squares+share*share*t.n[i]
			if allReal && share == 1 {
				certain[t.to[i]] += t.n[i]
			}
		}
	}
	// A message adds this much to its pair's cell, on average. In that unit a cell is
	// about a Poisson count, whose deviance is safer than a z-score where it is small.
	unit := squares / sum
	type excess struct {
		totals.Contact
		deviance float64
	}
	var all []excess
	for to, cell := range observed {
		got, expected := cell/unit, sum/unit*t.popularity[to]/t.packets
		if got > expected {
			all = append(all, excess{totals.Contact{To: trace.Receiver(to), Messages: got - expected}, got*math.Log(got/expected) - got + expected})
		} else if certain[to] > 0 {
			all = append(all, excess{Contact: totals.Contact{To: trace.Receiver(to)}})
		}
	}
	slices.SortStableFunc(all, func(a, b excess) int { return cmp.Compare(b.deviance, a.deviance) })
	for rank, e := range all {
		e.Messages /= 1 + math.Exp(-e.deviance)*float64((rank+1)*(rank+1))/contactOdds
		if e.Messages = max(min(e.Messages, t.popularity[e.To]), certain[e.To]); e.Messages >= leastMessages || rank < listed {
			contacts = append(contacts, e.Contact)
		}
	}
	slices.SortFunc(contacts, func(a, b totals.Contact) int { return cmp.Compare(a.To, b.To) })
	return contacts
}
