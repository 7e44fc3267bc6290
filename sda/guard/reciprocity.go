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
	candidates   = 100         // receivers of each sender, besides the reverse pairs
	mostScreened = 100_000_000 // senders times receivers
	mostRounds   = 256         // more are merged
	mostCells    = 25_000_000  // receivers times rounds; past it they are merged further, to bound the memory
	emSteps      = 30          // stopping early shrinks the weak pairs
	pruneEvery   = 5           // steps
	leastKept    = 0.1         // a pair with fewer messages either way is pruned
	replyShare   = 0.1         // of a pair's messages, which the prior expects of the reverse pair
	mostReplied  = 2           // the reverse pair counts for at most so many times a pair's messages, plus one: some never answer
	oneWay       = 0.3         // is added to the reverse pair's z-score, as not all mail is answered
	leastRate    = 0.05        // is added to a receiver's expected packets, so that a silent round is no proof
	surePairs    = 2           // for each sender, are taken for contacts
	mostCommon   = 3           // contacts in common that count
	commonWeight = 10          // of each in a pair's prior, beside 1 for its receiver's popularity
	halvingScore = 25          // a pair with this score keeps half its messages
)

// Reciprocity is the observer that suits large batches and delays of days, through which
// only steady, mutual contacts show. It takes each receiver's packets in a round for a
// Poisson count, whose mean is linear in the senders' packets, and fits the senders' profiles
// by expectation-maximisation. Its candidates are those of [Counting], in both directions.
// It weighs the senders' packets as Counting does, and takes the remainder for dummies.
//
// People answer each other, and share contacts. So a pair's score is its z-score times that
// of the reverse pair, and is raised for each contact that the two have in common. A pair's
// messages are shrunk as far as its score is low.
//
// It names no contact of a sender who has no namesake among the receivers, unless nobody else
// sent anything. Given the candidates of a [trace.Knowledge], it fits those instead, whatever
// their names, and gives each a rough probability of contact.
type Reciprocity struct{}

// Estimate implements [trace.Estimator].
func (Reciprocity) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	g, err := newGrid(o, opt, countingStep)
	if err != nil {
		return nil, err
	}
	if err := opt.Knowledge.Check(o.Frame()); err != nil {
		return nil, err
	}
	if len(activeSenders(o)) == 1 { // who has no rival to explain away, and gets no reply
		return Counting{}.Estimate(ctx, o, opt)
	}
	sent := weighInputs(g)
	m, e := newMixture(g, sent), totals.New(o.Frame())
	if k := opt.Knowledge; k != nil && len(k.Candidates) > 0 {
		err = m.fitListed(ctx, slices.Concat(k.Known, k.Candidates), e)
	} else {
		err = m.fitScreened(ctx, g, sent, opt, e)
	}
	if err != nil {
		return nil, err
	}
	for from := range trace.Sender(len(e.ByEpoch)) {
		e.ByEpoch[from] = g.epochShares(g.series(o.Sent(from)))
	}
	return e, nil
}

// fitListed fits the pairs of a list. A sender's together get as much of the prior as all other pairs.
func (m *mixture) fitListed(ctx context.Context, pairs []trace.Pair, e *totals.Estimates) error {
	m.link(pairs)
	listed := make([]float64, len(m.sent))
	for _, l := range m.links {
		listed[l.From]++
	}
	for i, l := range m.links {
		m.links[i].listed = 1 / listed[l.From]
	}
	err := m.fit(ctx)
	for _, l := range m.active {
		e.Contacts[l.From] = append(e.Contacts[l.From], totals.Contact{To: l.To, Messages: l.messages, Chance: -math.Expm1(-l.z)})
	}
	return err
}

// fitScreened fits the pairs that stand out in the table of [Counting].
func (m *mixture) fitScreened(ctx context.Context, g *grid, sent [][]cell, opt trace.Options, e *totals.Estimates) error {
	pairs, err := m.screen(ctx, g, sent, opt)
	m.link(pairs)
	if err = cmp.Or(err, m.fit(ctx)); err != nil {
		return err
	}
	m.countCommon()
	err = m.fit(ctx)
	m.countCommon()
	for _, l := range m.active {
		score := l.score() * math.Sqrt(1+l.common)
		if messages := l.messages * score / (score + halvingScore); messages >= leastMessages {
			e.Contacts[l.From] = append(e.Contacts[l.From], totals.Contact{To: l.To, Messages: messages})
		}
	}
	return err
}

// screen returns the candidates of the busiest senders who have a namesake, and their reverses.
func (m *mixture) screen(ctx context.Context, g *grid, sent [][]cell, opt trace.Options) ([]trace.Pair, error) {
	t, err := newTable(ctx, g, sent)
	if err != nil {
		return nil, err
	}
	senders := slices.DeleteFunc(activeSenders(g.o), func(from trace.Sender) bool { return m.asReceiver[from] < 0 })
	slices.SortStableFunc(senders, func(a, b trace.Sender) int { return len(m.sent[b]) - len(m.sent[a]) })
	senders = senders[:min(len(senders), mostScreened/max(len(m.received), 1))]
	rows, err := parallel.Map(ctx, len(senders), opt.Workers, opt.Progress, func(_ context.Context, k int) (pairs []trace.Pair, _ error) {
		from := senders[k]
		all := t.excesses(int(from))
		for _, e := range all[:min(len(all), candidates)] {
			if p := (trace.Pair{From: from, To: e.To}); p.To != m.asReceiver[from] {
				if pairs = append(pairs, p); m.asSender[p.To] >= 0 {
					pairs = append(pairs, m.reverse(p))
				}
			}
		}
		return pairs, nil
	})
	return slices.Concat(rows...), err
}

func (l *link) score() float64 {
	if l.reverse == nil {
		return l.z * oneWay
	}
	return l.z * (l.reverse.z + oneWay)
}

// countCommon takes the pairs of the highest scores for contacts, and counts those that each link's ends share.
func (m *mixture) countCommon() {
	best := slices.SortedStableFunc(slices.Values(m.active), func(a, b *link) int { return cmp.Compare(b.score(), a.score()) })
	friends := make([][]trace.Sender, len(m.sent))
	for _, l := range best[:min(len(best), surePairs*len(m.sent))] {
		if other := m.asSender[l.To]; other >= 0 && !slices.Contains(friends[other], l.From) {
			friends[l.From], friends[other] = append(friends[l.From], other), append(friends[other], l.From)
		}
	}
	for i := range m.links {
		l := &m.links[i]
		l.common = 0
		for _, friend := range friends[l.From] {
			if l.reverse != nil && slices.Contains(friends[l.reverse.From], friend) {
				l.common = min(l.common+1, mostCommon)
			}
		}
	}
}
