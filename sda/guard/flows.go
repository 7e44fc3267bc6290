package guard

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/internal/parallel"
	"github.com/mixaudit/mixaudit/sda/internal/totals"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	mostMatches = 100_000_000 // are tried, from the start of the window
	mostFlows   = 100         // are listed for a sender
	mostInRound = 2           // of a sender's dummies, on average; more match any exit
)

// FlowCorrelation is the observer that suits delivered dummies behind a quick mix. A flow is several messages of one
// pair within minutes, such as a chat or the edits of a page. It aligns the times of a sender's packets with those
// of a receiver's. Dummies often match one packet, but seldom several in a row.
//
// It names nobody if a sender's dummies come closer together than the mix blurs them, and never a sender's namesake.
// Its scores rank pairs, and are no numbers of messages.
type FlowCorrelation struct{}

// Estimate implements [trace.Estimator].
func (FlowCorrelation) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	g, err := newGrid(o, opt, countingStep)
	if err != nil {
		return nil, err
	}
	if len(activeSenders(o)) == 1 { // whose packets match whatever leaves
		return Counting{}.Estimate(ctx, o, opt)
	}
	e := totals.New(o.Frame())
	if o.Public().Cover.Rate()*o.Frame().Span().Seconds() > mostInRound*float64(g.rounds) {
		return e, ctx.Err()
	}
	sent := make([][]cell, len(o.Frame().Senders))
	for from := range sent {
		sent[from] = g.series(o.Sent(trace.Sender(from)))
	}
	t, err := newTable(ctx, g, sent)
	if err != nil {
		return nil, err
	}
	entries, names := t.entries(), findNamesakes(o)
	perEntry := t.packets / floats.Sum(t.expected) // packets that leave
	err = parallel.For(ctx, len(sent), opt.Workers, opt.Progress, func(_ context.Context, from int) error {
		model, byReceiver := newFlowModel(o, trace.Sender(from), entries[from]), map[trace.Receiver]*alignment{}
		for to, m := range t.matches(entries[from], perEntry) {
			if byReceiver[to] == nil {
				byReceiver[to] = &alignment{}
			}
			byReceiver[to].add(m, model)
		}
		delete(byReceiver, names.asReceiver[from]) // a chat's replies would pass for mail to oneself
		e.Contacts[from], e.ByEpoch[from] = bestAligned(byReceiver), g.epochShares(sent[from])
		return nil
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

// entries returns each sender's arrivals of one instant, until they have mostMatches.
func (t *table) entries() [][]entry {
	all, matches := make([][]entry, len(t.sent)), 0
	for a := range arrivals(t.grid.o) {
		if a.First != a.Last {
			continue
		}
		e := entry{t.grid.roundOf(a.batch), a.First.Seconds(), float64(a.N)}
		for round := range t.exitsOf(e) {
			matches += int(t.start[round+1] - t.start[round])
		}
		if all[a.User] = append(all[a.User], e); matches > mostMatches {
			break
		}
	}
	return all
}

// exitsOf yields the output's rounds in which an entry may have left, with their probabilities.
func (t *table) exitsOf(e entry) iter.Seq2[int, float64] {
	return t.during(t.grid.leaving([]cell{{e.round, 1}}))
}

// matches yields the exits that some entries may have become, if that is likelier than a receiver's popularity alone makes it.
func (t *table) matches(entries []entry, perEntry float64) iter.Seq2[trace.Receiver, match] {
	return func(yield func(trace.Receiver, match) bool) {
		for k, e := range entries {
			for round, p := range t.exitsOf(e) {
				share := p / (perEntry * t.expected[round]) // of each packet that left
				for i := t.start[round]; i < t.start[round+1]; i++ {
					if ratio := share * t.n[i] * t.packets / t.popularity[t.to[i]]; ratio > 1 && !yield(t.to[i], match{k, i, ratio}) {
						return
					}
				}
			}
		}
	}
}

// bestAligned returns the receivers with the most evidence, in their own order.
func bestAligned(byReceiver map[trace.Receiver]*alignment) (contacts []totals.Contact) {
	for _, to := range slices.Sorted(maps.Keys(byReceiver)) {
		contacts = append(contacts, totals.Contact{To: to, Messages: byReceiver[to].evidence()})
	}
	slices.SortStableFunc(contacts, func(a, b totals.Contact) int { return cmp.Compare(b.Messages, a.Messages) })
	contacts = slices.Clone(contacts[:min(len(contacts), mostFlows)])
	slices.SortFunc(contacts, func(a, b totals.Contact) int { return cmp.Compare(a.To, b.To) })
	return contacts
}
