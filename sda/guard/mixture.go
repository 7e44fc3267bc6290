package guard

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/trace"
)

// A link is a candidate pair.
type link struct {
	trace.Pair
	reverse  *link   // or nil
	share    float64 // of its sender's packets
	messages float64 // expected, given the shares
	common   float64 // contacts of both ends
	listed   float64 // messages that a list adds to the prior
	z        float64 // its share, in standard errors
}

// A mixture explains what each receiver got by the senders' links, by the rest of their
// messages, which go to receivers by popularity, and by dummies.
type mixture struct {
	namesakes
	sent           [][]cell // each sender's departures, by weighInputs
	links          []link   // in order
	active         []*link  // those that the fit has not dropped
	rest           []float64
	popularity     []float64
	delivered      []float64   // the dummies that any one receiver expects, by round
	loops          [][]cell    // and those that each sender gets back
	received, rate [][]float64 // by receiver and round
}

func newMixture(g *grid, sent [][]cell) *mixture {
	frame := g.o.Frame()
	senders, rounds := len(frame.Senders), min(g.rounds+1, mostRounds, mostCells/int64(len(frame.Receivers)+1)+1)
	merged := func(round int64) int64 { return min(round, g.rounds) / (g.rounds/rounds + 1) }
	m := &mixture{namesakes: findNamesakes(g.o), sent: make([][]cell, senders), rest: make([]float64, senders), popularity: packetsReceived(g.o)}
	m.delivered, m.loops = make([]float64, rounds), make([][]cell, senders)
	leaving := func(sent []cell, scale float64) (series []cell) {
		for _, d := range g.departures(sent) {
			series = appendCell(series, merged(d.round), scale*d.n)
		}
		return series
	}
	cover := g.o.Public().Cover.Additive()
	for from, messages := range sent {
		m.sent[from] = leaving(messages, 1)
		dummies := g.series(g.o.Sent(trace.Sender(from)))
		for i := range dummies {
			dummies[i].n -= messages[i].n
		}
		if cover.Deliver > 0 {
			addScaled(m.delivered, 1/float64(len(frame.Receivers)), leaving(dummies, cover.Deliver/cover.Rate()))
		}
		if cover.Loop > 0 {
			m.loops[from] = leaving(dummies, cover.Loop/cover.Rate())
		}
	}
	for to := range m.popularity {
		m.received, m.rate = append(m.received, make([]float64, rounds)), append(m.rate, make([]float64, rounds))
		for _, c := range g.series(g.o.Received(trace.Receiver(to))) {
			m.received[to][merged(c.round)] += c.n
		}
	}
	for to, packets := range m.popularity {
		dummies := make([]float64, rounds)
		m.addDummies(dummies, to)
		m.popularity[to] = max(packets-floats.Sum(dummies), min(packets, 1))
	}
	floats.Scale(1/max(floats.Sum(m.popularity), 1), m.popularity)
	return m
}

// addDummies adds those that a receiver expects in each round.
func (m *mixture) addDummies(byRound []float64, to int) {
	if floats.Add(byRound, m.delivered); m.asSender[to] >= 0 {
		addScaled(byRound, 1, m.loops[m.asSender[to]])
	}
}

func (m *mixture) reverse(p trace.Pair) trace.Pair {
	return trace.Pair{From: m.asSender[p.To], To: m.asReceiver[p.From]}
}

// link makes a link of each pair. It sorts them in place.
func (m *mixture) link(pairs []trace.Pair) {
	slices.SortFunc(pairs, trace.Pair.Compare)
	pairs = slices.Compact(pairs)
	m.links = make([]link, len(pairs))
	for i, p := range pairs {
		m.links[i].Pair = p
		if j, ok := slices.BinarySearchFunc(pairs, m.reverse(p), trace.Pair.Compare); ok {
			m.links[i].reverse = &m.links[j]
		}
	}
}

// prior returns the messages that a link is given before any is seen.
func (m *mixture) prior(l *link) float64 {
	return m.popularity[l.To]*(1+commonWeight*l.common) + l.listed
}

// fit sets the links' messages, and their z-scores by the diagonal of the Fisher information.
func (m *mixture) fit(ctx context.Context) error {
	m.reset()
	for step := 1; step <= emSteps && len(m.active) > 0 && ctx.Err() == nil; step++ {
		if m.step(); step%pruneEvery == 0 {
			m.active = slices.DeleteFunc(m.active, func(l *link) bool {
				return l.messages < leastKept && (l.reverse == nil || l.reverse.messages < leastKept)
			})
		}
	}
	m.setRates()
	for _, l := range m.active {
		var information float64
		for _, c := range m.sent[l.From] {
			information += c.n * c.n / (m.rate[l.To][c.round] + leastRate)
		}
		l.z = l.share * math.Sqrt(information)
	}
	return ctx.Err()
}

func (m *mixture) reset() {
	for from := range m.rest {
		m.rest[from] = 1
	}
	m.active = m.active[:0]
	for i := range m.links {
		m.links[i].share, m.active = m.prior(&m.links[i]), append(m.active, &m.links[i])
	}
}

// setRates sets the receivers' rates from the shares.
func (m *mixture) setRates() {
	var rest [mostRounds]float64
	for from, sent := range m.sent {
		addScaled(rest[:], m.rest[from], sent)
	}
	for to, rate := range m.rate {
		floats.ScaleTo(rate, m.popularity[to], rest[:len(rate)])
		m.addDummies(rate, to)
	}
	for _, l := range m.active {
		addScaled(m.rate[l.To], l.share, m.sent[l.From])
	}
}

// step shares out the packets by the rates, and fits the shares to that. Each sender's prior is
// one message that goes by popularity, and the replies to what it gets.
func (m *mixture) step() {
	m.setRates()
	var rest [mostRounds]float64
	for to, rate := range m.rate { // which becomes the packets over the rate
		floats.AddConst(leastNoise, rate)
		floats.DivTo(rate, m.received[to], rate)
		floats.AddScaled(rest[:len(rate)], m.popularity[to], rate)
	}
	for _, l := range m.active {
		l.messages = l.share * dot(m.sent[l.From], m.rate[l.To])
	}
	for from, sent := range m.sent {
		m.rest[from] = m.rest[from]*dot(sent, rest[:]) + 1
	}
	sums := slices.Clone(m.rest)
	for _, l := range m.active {
		if l.share = l.messages + m.prior(l); l.reverse != nil {
			l.share += replyShare * min(l.reverse.messages, mostReplied*l.messages+1)
		}
		sums[l.From] += l.share
	}
	floats.Div(m.rest, sums)
	for _, l := range m.active {
		l.share /= sums[l.From]
	}
}

func addScaled(byRound []float64, scale float64, series []cell) {
	for _, c := range series {
		byRound[c.round] += scale * c.n
	}
}

func dot(series []cell, byRound []float64) (sum float64) {
	for _, c := range series {
		sum += c.n * byRound[c.round]
	}
	return sum
}
