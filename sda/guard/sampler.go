package guard

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mixaudit/mixaudit/sda/internal/totals"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	heavyLoops = 1.0 // in a standard deviation of the delay, from which no single packet can be followed

	// The prior, which is weak. A sender's rate is Gamma, and their contacts a Dirichlet process.
	priorMessages = 2.0
	concentration = 2.0
	strayMessages = 0.01 // from or to the outside, for each user in the whole window, besides those lost

	// The moves. Lengths are in slots, each of which tells so many nats about a step.
	slotPrecision = 0.5
	windowSlots   = 64
	nullRate      = 0.5 / windowSlots // for each user
	swapsPerShift = 3

	// A run has at most so many sweeps, and visits to a message. With fewer than the least, EM does better.
	mostSweeps, leastSweeps = 12_000, 200
	mostVisits              = 5_000_000
	burnIn                  = 0.2
	mostUsers               = 2000
)

// A message is a step up in one user's balance and, in the same slot, down in another's.
// Users are numbered as receivers. The last is the outside, which has no balance, and stands
// for loss and for what was in flight at the start. A message to oneself is a null: it changes
// nothing, but a swap with it splits a message in two, and the reverse swap merges them.
type message struct{ from, to, slot int }

// A sampler draws the messages from their posterior given all balances at once, by the
// Metropolis-Hastings algorithm. Under heavy loops a step's time is vague, and a step up
// hides a step down that comes soon after, so users who are read one by one lose much.
// Loops of rate λ under a delay of variance σ² put white noise of density λσ² on a balance.
type sampler struct {
	rng       *rand.Rand
	residual  [][]float64 // of each user's balance in each slot, from the level that the messages give
	precision float64     // of a residual
	slots     int
	stray     float64 // the prior rate of a user's messages from or to the outside

	messages []message
	pairs    [][]float64 // the numbers of messages between users
	sent     []float64
}

// newSampler starts from each receiver's own steps, all from or to the outside. It returns
// nil unless loops are heavy, and the steps few enough to be sampled.
func newSampler(g *grid, balances [][]departure, steps [][]cell, rng *rand.Rand) *sampler {
	c, users := g.o.Public().Cover, len(balances)
	_, variance := g.delay.Lag().Moments()
	noise := c.Additive().Loop * variance / g.step.Seconds() // of a round
	if !g.delay.Continuous() || !c.AlwaysOnline || !(noise >= heavyLoops) || users > mostUsers {
		return nil
	}
	_, until := g.delay.Watched()
	rounds := max(int64(slotPrecision*noise), 1) // of a slot
	s := &sampler{rng: rng, precision: float64(rounds) / noise, slots: int(int64(until/g.step) / rounds), sent: make([]float64, users)}
	if s.slots < windowSlots || nullRate*float64(users*s.slots) > mostVisits/leastSweeps {
		return nil
	}
	s.stray = strayMessages/float64(s.slots) + g.delay.Lost()*c.Rate()*g.step.Seconds()*float64(rounds)
	for u, balance := range balances {
		residual, now := make([]float64, s.slots), 0.0
		for round := range int64(s.slots) * rounds {
			if len(balance) > 0 && balance[0].round == round {
				now, balance = balance[0].n, balance[1:]
			}
			residual[round/rounds] += now / float64(rounds)
		}
		s.residual, s.pairs = append(s.residual, residual), append(s.pairs, make([]float64, users))
		var ahead float64 // the expected level, less that of the messages so far
		for _, step := range steps[u] {
			for ahead += step.n; math.Abs(ahead) > 0.75; ahead -= math.Copysign(1, ahead) {
				m := message{u, users, min(int(step.round/rounds), s.slots)}
				if ahead < 0 {
					m.from, m.to = users, u
				}
				if s.messages = append(s.messages, m); len(s.messages) > mostVisits/leastSweeps {
					return nil
				}
				s.move(u, math.Copysign(1, ahead), s.slots, m.slot)
			}
		}
	}
	return s
}

// contacts returns each user's posterior of writing to the others.
func (s *sampler) contacts(ctx context.Context) ([][]totals.Contact, error) {
	users := len(s.sent)
	sweeps := min(mostSweeps, mostVisits/(len(s.messages)+int(nullRate*float64(users*s.slots))+1))
	first := int(burnIn * float64(sweeps))
	sums, share := make([]totals.Contact, users*users), 1/float64(sweeps-first)
	for sweep := range sweeps {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		s.sweep()
		for _, m := range s.messages {
			if sweep >= first && s.isReal(m) {
				sum := &sums[m.from*users+m.to]
				sum.Messages, sum.Chance = sum.Messages+share, sum.Chance+share/s.pairs[m.from][m.to]
			}
		}
	}
	contacts := make([][]totals.Contact, users)
	for i, sum := range sums {
		if sum.Messages >= leastMessages {
			contacts[i/users] = append(contacts[i/users], totals.Contact{To: trace.Receiver(i % users), Messages: sum.Messages, Chance: min(sum.Chance, 1)})
		}
	}
	return contacts, nil
}

// sweep cuts time into windows at a random place, and updates each. The last reach past
// the end, so that a step may come or go there.
func (s *sampler) sweep() {
	slices.SortFunc(s.messages, func(a, b message) int { return cmp.Compare(a.slot, b.slot) })
	rest, done := s.messages, make([]message, 0, len(s.messages)+windowSlots)
	for low, last := -s.rng.IntN(windowSlots), s.slots+windowSlots/4; low < last; low += windowSlots {
		n, _ := slices.BinarySearchFunc(rest, low+windowSlots, func(m message, slot int) int { return cmp.Compare(m.slot, slot) })
		first := len(done)
		done, rest = append(done, rest[:n]...), rest[n:]
		done = append(done[:first], s.update(done[first:], max(low, 0), min(low+windowSlots, last))...)
	}
	s.messages = done
}

// update draws a window's nulls afresh, and then shifts and swaps its messages within it.
func (s *sampler) update(window []message, low, end int) []message {
	window = slices.DeleteFunc(window, func(m message) bool { return m.from == m.to })
	users := len(s.sent) + 1
	for at := s.rng.ExpFloat64(); at < nullRate*float64(users*(end-low)); at += s.rng.ExpFloat64() {
		u := s.rng.IntN(users)
		window = append(window, message{u, u, low + s.rng.IntN(end-low)})
	}
	inside := func(slot int) bool { return slot >= low && slot < end }
	for i := range window {
		if slot := window[i].slot + s.jitter(); inside(slot) {
			s.shift(&window[i], slot)
		}
		for range swapsPerShift {
			a, b := &window[i], &window[s.rng.IntN(len(window))]
			x, y := message{a.from, b.to, a.slot + s.jitter()}, message{b.from, a.to, b.slot + s.jitter()}
			if s.rng.IntN(2) == 0 { // each receiver keeps its time, and not each sender
				x.slot, y.slot = y.slot, x.slot
			}
			if a != b && inside(x.slot) && inside(y.slot) {
				s.swap(a, b, x, y)
			}
		}
	}
	return window
}

// jitter is symmetric about 0, and has several scales.
func (s *sampler) jitter() int {
	reach := 1 << s.rng.IntN(5) / 2
	return s.rng.IntN(2*reach+1) - reach
}

func (s *sampler) shift(m *message, slot int) {
	gain := s.move(m.from, 1, m.slot, slot) + s.move(m.to, -1, m.slot, slot)
	if s.accepts(gain, 1) {
		m.slot = slot
		return
	}
	s.move(m.from, 1, slot, m.slot)
	s.move(m.to, -1, slot, m.slot)
}

// swap proposes x and y for a and b, whose receivers they have exchanged.
func (s *sampler) swap(a, b *message, x, y message) {
	change := func(a, b, x, y message) (gain, odds float64) {
		gain = s.move(a.from, 1, a.slot, x.slot) + s.move(b.from, 1, b.slot, y.slot) + s.move(a.to, -1, a.slot, y.slot) + s.move(b.to, -1, b.slot, x.slot)
		return gain, 1 / s.remove(a) / s.remove(b) * s.add(x) * s.add(y)
	}
	if s.accepts(change(*a, *b, x, y)) {
		*a, *b = x, y
	} else {
		change(x, y, *a, *b)
	}
}

func (s *sampler) accepts(gain, odds float64) bool { return s.rng.Float64() < odds*math.Exp(gain) }

// move takes a user's step of 1 or -1 from one slot to another, and returns the gain in log-likelihood.
func (s *sampler) move(user int, step float64, from, to int) (gain float64) {
	if user == len(s.residual) {
		return 0
	}
	if from < to {
		step, from, to = -step, to, from
	}
	between := s.residual[user][min(to, s.slots):min(from, s.slots)]
	for i, r := range between {
		gain, between[i] = gain+r*step-0.5, r-step
	}
	return gain * s.precision
}

func (s *sampler) isReal(m message) bool { return m.from != m.to && max(m.from, m.to) < len(s.sent) }

// prior returns the rate, in a slot, of one more message of a pair.
func (s *sampler) prior(m message) float64 {
	switch {
	case m.from == m.to:
		return nullRate
	case !s.isReal(m):
		return s.stray
	}
	sent := s.sent[m.from]
	rate := (sent + priorMessages) / float64(s.slots+windowSlots) // longer than a sweep, or the prior would be improper
	return rate * (s.pairs[m.from][m.to] + concentration/float64(len(s.sent)-1)) / (sent + concentration)
}

// add and remove count a message, and return its prior given the others.
func (s *sampler) add(m message) float64 {
	defer s.count(m, 1)
	return s.prior(m)
}

func (s *sampler) remove(m message) float64 {
	s.count(m, -1)
	return s.prior(m)
}

func (s *sampler) count(m message, n float64) {
	if s.isReal(m) {
		s.pairs[m.from][m.to] += n
		s.sent[m.from] += n
	}
}
