package guard

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/internal/parallel"
	"github.com/mixaudit/mixaudit/sda/internal/totals"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	countingStep  = 0.5  // a round of a continuous mix, in standard deviations of the delay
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
	t, err := newTable(ctx, g, weighInputs(g))
	if err != nil {
		return nil, err
	}
	e := totals.New(o.Frame())
	err = parallel.For(ctx, len(t.sent), opt.Workers, opt.Progress, func(_ context.Context, from int) error {
		e.Contacts[from], e.ByEpoch[from] = t.contacts(from), g.epochShares(t.sent[from])
		return nil
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

// A table is the contingency table of senders and receivers, made a row at a time.
type table struct {
	output
	grid       *grid
	sent       [][]cell  // by weighInputs
	expected   []float64 // all senders' departures in each round
	popularity []float64 // each receiver's packets
	packets    float64
}

func newTable(ctx context.Context, g *grid, sent [][]cell) (*table, error) {
	out, err := g.output(ctx)
	t := &table{output: out, grid: g, sent: sent, expected: make([]float64, len(out.rounds)), popularity: make([]float64, len(g.o.Frame().Receivers))}
	for i, to := range out.to {
		t.popularity[to] += out.n[i]
		t.packets += out.n[i]
	}
	for from := 0; from < len(t.sent) && err == nil; from++ {
		for round, n := range out.during(t.leaving(from)) {
			t.expected[round] += n
		}
		err = ctx.Err()
	}
	return t, err
}

func (t *table) leaving(from int) []cell { return t.grid.leaving(t.sent[from]) }

// An excess is how far a cell of the table is above the product of its margins.
type excess struct {
	totals.Contact
	deviance float64
	certain  float64 // messages: without cover, those of rounds in which the sender was alone
}

// excesses returns those of a sender's row, the most significant first.
func (t *table) excesses(from int) (all []excess) {
	observed, certain := make([]float64, len(t.popularity)), make([]float64, len(t.popularity))
	allReal := t.grid.o.Public().Cover == trace.Cover{}
	var sum, squares float64
	for round, n := range t.during(t.leaving(from)) {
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
	for to, cell := range observed {
		e := excess{Contact: totals.Contact{To: trace.Receiver(to)}, certain: certain[to]}
		if got, expected := cell/unit, sum/unit*t.popularity[to]/t.packets; got > expected {
			e.Messages, e.deviance = got-expected, got*math.Log(got/expected)-got+expected
		}
		if e.Messages > 0 || e.certain > 0 {
			all = append(all, e)
		}
	}
	slices.SortFunc(all, func(a, b excess) int { return cmp.Or(cmp.Compare(b.deviance, a.deviance), cmp.Compare(a.To, b.To)) })
	return all
}

// contacts believes each of a sender's excesses as far as it is significant.
func (t *table) contacts(from int) (contacts []totals.Contact) {
	for rank, e := range t.excesses(from) {
		e.Messages /= 1 + math.Exp(-e.deviance)*float64((rank+1)*(rank+1))/contactOdds
		if e.Messages = max(min(e.Messages, t.popularity[e.To]), e.certain); e.Messages >= leastMessages {
			contacts = append(contacts, e.Contact)
		}
	}
	slices.SortFunc(contacts, func(a, b totals.Contact) int { return cmp.Compare(a.To, b.To) })
	return contacts
}
