package guard

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/sda/internal/totals"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	candidates   = 100  // receivers of each sender, besides the reverse pairs
	mostRounds   = 256  // more are merged
	emSteps      = 30   // stopping early shrinks the weak pairs
	replyShare   = 0.1  // of a pair's messages, which the prior expects of the reverse pair
	oneWay       = 0.3  // is added to the reverse pair's z-score, as not all mail is answered
	leastRate    = 0.05 // is added to a receiver's expected packets, so that a silent round is no proof
	surePairs    = 2    // for each sender, are taken for contacts
	mostCommon   = 3    // contacts in common that count
	commonWeight = 10   // of each in a pair's prior, beside 1 for its receiver's popularity
)

// Reciprocity is the observer that suits large batches, among which a search over matchings
// gets lost. It takes each receiver's packets in a round for a Poisson count, whose mean is
// linear in the senders' packets, and fits the senders' profiles by expectation maximisation.
// Its candidates are those of [Counting], in both directions.
//
// People answer each other, and share contacts. So a pair's score is its z-score times that
// of the reverse pair, and is raised for each contact that the two have in common. The score
// ranks pairs, and is only a rough number of messages.
type Reciprocity struct{}

// Estimate implements [trace.Estimator].
func (Reciprocity) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	g, err := newGrid(o, opt, countingStep)
	if err != nil {
		return nil, err
	}
	e, err := count(ctx, g, candidates, opt)
	if err != nil {
		return nil, err
	}
	if len(activeSenders(o)) == 1 { // who has no rival to explain away, and gets no reply
		return e, nil
	}
	m := newMixture(g, e.Contacts)
	for range 2 { // the second fit knows the contacts in common
		m.reset()
		for range emSteps {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			m.step()
		}
		m.score()
		m.countCommon()
	}
	for from, links := range m.links {
		e.Contacts[from] = e.Contacts[from][:0]
		for _, l := range links {
			if score := l.score * math.Sqrt(1+l.common); score >= leastMessages {
				e.Contacts[from] = append(e.Contacts[from], totals.Contact{To: l.to, Messages: math.Sqrt(score)})
			}
		}
	}
	return e, nil
}

// A link is a candidate pair.
type link struct {
	to       trace.Receiver
	reverse  *link   // nil unless both ends have namesakes
	share    float64 // of its sender's packets
	messages float64 // expected, given the shares
	common   float64 // contacts of both ends
	z, score float64
}

// A mixture explains what each receiver got by the senders' links, and by the rest of their
// packets, which go to receivers by popularity.
type mixture struct {
	sent           [][]cell // each sender's departures
	links          [][]link // of each sender, in order of receivers
	rest           []float64
	namesake       []trace.Sender // of each receiver, or -1
	popularity     []float64
	received, rate [][]float64 // by receiver and round
}

func newMixture(g *grid, counted [][]totals.Contact) *mixture {
	frame, rounds := g.o.Frame(), min(g.rounds+1, mostRounds)
	merged := func(round int64) int64 { return min(round, g.rounds) / (g.rounds/rounds + 1) }
	m := &mixture{sent: make([][]cell, len(frame.Senders)), rest: make([]float64, len(frame.Senders)), popularity: packetsReceived(g.o)}
	for from := range m.sent {
		for _, d := range g.departures(g.series(g.o.Sent(trace.Sender(from)))) {
			m.sent[from] = appendCell(m.sent[from], merged(d.round), d.n)
		}
	}
	var packets float64
	for to := range m.popularity {
		m.received, m.rate = append(m.received, make([]float64, rounds)), append(m.rate, make([]float64, rounds))
		for _, c := range g.series(g.o.Received(trace.Receiver(to))) {
			m.received[to][merged(c.round)] += c.n
			packets += c.n
		}
	}
	for to := range m.popularity {
		m.popularity[to] /= max(packets, 1)
	}
	m.link(frame, counted)
	return m
}

// link makes the links of the candidates and of their reverses.
func (m *mixture) link(frame trace.Frame, counted [][]totals.Contact) {
	self := slices.Repeat([]trace.Receiver{-1}, len(frame.Senders))
	m.namesake = slices.Repeat([]trace.Sender{-1}, len(frame.Receivers))
	for from, name := range frame.Senders {
		if to, ok := frame.Receiver(name); ok {
			self[from], m.namesake[to] = to, trace.Sender(from)
		}
	}
	receivers := make([][]trace.Receiver, len(frame.Senders))
	for from, contacts := range counted {
		for _, c := range contacts {
			if c.To == self[from] {
				continue
			}
			receivers[from] = append(receivers[from], c.To)
			if other := m.namesake[c.To]; other >= 0 && self[from] >= 0 {
				receivers[other] = append(receivers[other], self[from])
			}
		}
	}
	m.links = make([][]link, len(receivers))
	for from, all := range receivers {
		slices.Sort(all)
		for _, to := range slices.Compact(all) {
			m.links[from] = append(m.links[from], link{to: to})
		}
	}
	for from, links := range m.links {
		for i, l := range links {
			if other := m.namesake[l.to]; other >= 0 && self[from] >= 0 {
				j, _ := slices.BinarySearchFunc(m.links[other], self[from], func(l link, to trace.Receiver) int { return cmp.Compare(l.to, to) })
				links[i].reverse = &m.links[other][j]
			}
		}
	}
}

// prior returns the messages that a link is given before any is seen.
func (m *mixture) prior(l *link) float64 { return m.popularity[l.to] * (1 + commonWeight*l.common) }

func (m *mixture) reset() {
	for from, links := range m.links {
		m.rest[from] = 1
		for i := range links {
			links[i].share = m.prior(&links[i])
		}
	}
}

// expect sets the receivers' rates from the shares.
func (m *mixture) expect() {
	rest := make([]float64, mostRounds)
	for from, sent := range m.sent {
		for _, c := range sent {
			rest[c.round] += c.n * m.rest[from]
		}
	}
	for to, rate := range m.rate {
		for round := range rate {
			rate[round] = rest[round]*m.popularity[to] + leastNoise
		}
	}
	for from, links := range m.links {
		for _, l := range links {
			for _, c := range m.sent[from] {
				m.rate[l.to][c.round] += c.n * l.share
			}
		}
	}
}

// step shares out the packets by the rates, and fits the shares to that. Each sender's prior is
// one message that goes by popularity, and the replies to what it gets.
func (m *mixture) step() {
	m.expect()
	rest := make([]float64, mostRounds)
	for to, rate := range m.rate {
		for round, n := range m.received[to] {
			rate[round] = n / rate[round]
			rest[round] += m.popularity[to] * rate[round]
		}
	}
	for from, links := range m.links {
		for i, l := range links {
			links[i].messages = l.share * dot(m.sent[from], m.rate[l.to])
		}
	}
	for from, links := range m.links {
		m.rest[from] = m.rest[from]*dot(m.sent[from], rest) + 1
		total := m.rest[from]
		for i := range links {
			l := &links[i]
			if l.share = l.messages + m.prior(l); l.reverse != nil {
				l.share += replyShare * min(l.reverse.messages, 2*l.messages+1)
			}
			total += l.share
		}
		m.rest[from] /= total
		for i := range links {
			links[i].share /= total
		}
	}
}

func dot(series []cell, byRound []float64) (sum float64) {
	for _, c := range series {
		sum += c.n * byRound[c.round]
	}
	return sum
}

func (m *mixture) score() {
	m.expect()
	for from, links := range m.links {
		for i, l := range links {
			var information float64
			for _, c := range m.sent[from] {
				information += c.n * c.n / (m.rate[l.to][c.round] + leastRate)
			}
			links[i].z = l.share * math.Sqrt(information)
		}
	}
	for _, links := range m.links {
		for i, l := range links {
			if links[i].score = l.z * oneWay; l.reverse != nil {
				links[i].score += l.z * l.reverse.z
			}
		}
	}
}

// countCommon takes the pairs of the highest scores for contacts, and counts those that each link's ends share.
func (m *mixture) countCommon() {
	var scores []float64
	for _, links := range m.links {
		for _, l := range links {
			scores = append(scores, l.score)
		}
	}
	if len(scores) == 0 {
		return
	}
	slices.Sort(scores)
	sure, friends := scores[max(len(scores)-surePairs*len(m.links), 0)], make([][]trace.Sender, len(m.links))
	for from, links := range m.links {
		for _, l := range links {
			if l.reverse != nil && max(l.score, l.reverse.score) >= sure {
				friends[from] = append(friends[from], m.namesake[l.to])
			}
		}
	}
	for from, links := range m.links {
		for i, l := range links {
			common := 0
			for _, friend := range friends[from] {
				if l.reverse != nil && slices.Contains(friends[m.namesake[l.to]], friend) {
					common++
				}
			}
			links[i].common = float64(min(common, mostCommon))
		}
	}
}
