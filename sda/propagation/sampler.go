package propagation

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/trace"
)

const (
	// A message moves by about one loop a sweep, and needs so many to find its place.
	samplerSweeps, burnIn = 1500, 500

	mostSampled = 100_000 // exits, which bounds the time at about 20 seconds

	nearby     = 3  // packets on a user's line, with which a message is swapped
	shifts     = 8  // tries of that at each end, for each message and sweep
	exchanges  = 24 // tries with any exit around its own
	overdue    = 4  // mean delays, after which the first matching takes an entry for a message
	learnEvery = 25 // sweeps, in the second half of the burn-in

	leastFactor = 1e-30 // of a delay, so that the first matching may be impossible
	leastLevel  = 1e-3  // of the pairs, so that no rate is ruled out
)

// A sampler draws the matching under the same prior, by Metropolis-Hastings. Every
// packet is a loop or a message, and every move swaps the entries of two exits.
type sampler struct {
	o       *trace.Observed
	rng     *rand.Rand
	in, out line
	self    []int32   // each sender's number as a receiver, or -1
	loop    []float64 // of each entry: the rate of loops, given what its time says
	prior   byLevel   // of a pair's rate, but for a factor
	next    []float64 // the mean rate of a pair that has so many messages

	entry, exit []int32   // of each exit and each entry; -1 if still in the mix
	likelihood  []float64 // of each exit's delay
	counts      []int32   // of the messages, by sender and then receiver
	real        []int32   // the exits that are messages
	place       []int32   // of each exit in real
}

// A line lists one side's packets, in order.
type line struct {
	user, batch, rank []int32 // rank is the place in byUser
	byUser            [][]int32
}

func (l *line) add(user, batch, n int) {
	for range n {
		l.user, l.batch, l.rank = append(l.user, int32(user)), append(l.batch, int32(batch)), append(l.rank, int32(len(l.byUser[user])))
		l.byUser[user] = append(l.byUser[user], int32(len(l.user)-1))
	}
}

// neighbour returns the packet of the same user that is so many later, or -1.
func (l *line) neighbour(packet int32, later int) int32 {
	own := l.byUser[l.user[packet]]
	if i := int(l.rank[packet]) + later; i >= 0 && i < len(own) {
		return own[i]
	}
	return -1
}

// newSampler returns nil if there are too many packets, or some that are neither loops nor messages.
func newSampler(o *trace.Observed, rng *rand.Rand) *sampler {
	frame, cover := o.Frame(), o.Public().Cover.Additive()
	if !o.Delay().Continuous() || o.Delay().Lost()+o.Delay().Untapped()+cover.Drop+cover.Deliver > 0 || len(frame.Senders)*len(frame.Receivers) > mostPairs {
		return nil
	}
	s := &sampler{o: o, rng: rng, counts: make([]int32, len(frame.Senders)*len(frame.Receivers))}
	s.in.byUser, s.out.byUser = make([][]int32, len(frame.Senders)), make([][]int32, len(frame.Receivers))
	for b := range o.Len() {
		if in, out := o.Totals(b); len(s.in.user)+in > mostSampled || len(s.out.user)+out > len(s.in.user)+in {
			return nil
		}
		for _, c := range o.Batch(b).In {
			s.in.add(int(c.User), b, int(c.N))
		}
		for _, c := range o.Batch(b).Out {
			s.out.add(int(c.User), b, int(c.N))
		}
	}
	for _, name := range frame.Senders {
		if self, ok := frame.Receiver(name); ok {
			s.self = append(s.self, int32(self))
		} else {
			s.self = append(s.self, -1)
		}
	}
	s.loop = dummyFactors(o, firstMessages)
	floats.Scale(cover.Loop*frame.Span().Seconds(), s.loop)
	s.prior = newRates(frame, firstMessages).prior(&pair{})
	s.learn(nil)
	s.matchInOrder()
	return s
}

// learn takes a step of EM for the prior from the pairs' counts, and tabulates next.
func (s *sampler) learn(counts []int32) {
	pairsWith := make([]float64, len(s.out.user)+1)
	for _, n := range counts {
		pairsWith[n]++
	}
	belief := s.prior
	for k, rate := range levels {
		belief[k] *= math.Exp(-rate)
	}
	floats.Scale(priorPairs/floats.Sum(s.prior[:]), s.prior[:])
	s.next = s.next[:0]
	for _, pairs := range pairsWith {
		floats.Scale(1/floats.Sum(belief[:]), belief[:])
		floats.AddScaled(s.prior[:], pairs, belief[:])
		floats.Mul(belief[:], levels[:])
		s.next = append(s.next, floats.Sum(belief[:]))
	}
	floats.AddConst(leastLevel, s.prior[:])
}

// matchInOrder gives each exit its user's oldest entry. If there is none, or another's is overdue, it takes the oldest of all.
func (s *sampler) matchInOrder() {
	exits := len(s.out.user)
	s.entry, s.exit = make([]int32, exits), slices.Repeat([]int32{-1}, len(s.in.user))
	s.likelihood, s.place = make([]float64, exits), make([]int32, exits)
	waiting := make([][]int32, len(s.out.byUser))
	for from, self := range s.self {
		if self >= 0 {
			waiting[self] = s.in.byUser[from]
		}
	}
	taken, oldest := func(entry int32) bool { return s.exit[entry] >= 0 }, int32(0)
	for x, to := range s.out.user {
		for taken(oldest) {
			oldest++
		}
		for len(waiting[to]) > 0 && taken(waiting[to][0]) {
			waiting[to] = waiting[to][1:]
		}
		entry, batch := oldest, s.out.batch[x]
		wait := s.o.Batch(int(batch)).Time - s.o.Batch(int(s.in.batch[oldest])).Time
		if len(waiting[to]) > 0 && s.in.batch[waiting[to][0]] <= batch && wait < overdue*s.o.Delay().Mean() {
			entry = waiting[to][0]
		}
		s.entry[x], s.exit[entry], s.likelihood[x] = entry, int32(x), s.delay(entry, int32(x))
		s.count(entry, int32(x), 1)
		s.list(int32(x))
	}
}

func (s *sampler) delay(entry, exit int32) float64 {
	return max(s.o.Delay().Likelihood(int(s.in.batch[entry]), int(s.out.batch[exit])), leastFactor)
}

func (s *sampler) isLoop(entry, exit int32) bool { return s.self[s.in.user[entry]] == s.out.user[exit] }

func (s *sampler) pair(entry, exit int32) int {
	return int(s.in.user[entry])*len(s.out.byUser) + int(s.out.user[exit])
}

// count adds a packet to its pair's count, or with a change of -1 removes it. It returns the
// rate of such a packet given all others, and the number of messages that it is.
func (s *sampler) count(entry, exit, change int32) (rate float64, messages int) {
	if s.isLoop(entry, exit) {
		return s.loop[entry], 0
	}
	n := &s.counts[s.pair(entry, exit)]
	*n += change
	return s.next[min(*n, *n-change)], 1
}

func (s *sampler) list(exit int32) {
	if !s.isLoop(s.entry[exit], exit) {
		s.place[exit], s.real = int32(len(s.real)), append(s.real, exit)
	}
}

func (s *sampler) unlist(exit int32) {
	if last := len(s.real) - 1; !s.isLoop(s.entry[exit], exit) {
		s.real[s.place[exit]], s.place[s.real[last]] = s.real[last], s.place[exit]
		s.real = s.real[:last]
	}
}

// trySwap proposes that two exits swap entries. If that changes the number of messages, one of
// the two must have been drawn from among them.
func (s *sampler) trySwap(x, y int32) {
	if x < 0 || y < 0 || int(y) >= len(s.entry) || x == y {
		return
	}
	a, b := s.entry[x], s.entry[y]
	oldX, wasX := s.count(a, x, -1)
	oldY, wasY := s.count(b, y, -1)
	newX, isX := s.count(b, x, 1)
	newY, isY := s.count(a, y, 1)
	ratio := newX * newY / (oldX * oldY * s.likelihood[x] * s.likelihood[y])
	if was, is := wasX+wasY, isX+isY; was != is {
		ratio *= float64(is*len(s.real)) / float64(was*max(len(s.real)+is-was, 1))
	}
	if delayX, delayY := s.delay(b, x), s.delay(a, y); s.rng.Float64() < ratio*delayX*delayY {
		s.unlist(x)
		s.unlist(y)
		s.entry[x], s.entry[y], s.exit[b], s.exit[a], s.likelihood[x], s.likelihood[y] = b, a, x, y, delayX, delayY
		s.list(x)
		s.list(y)
		return
	}
	s.count(b, x, -1)
	s.count(a, y, -1)
	s.count(a, x, 1)
	s.count(b, y, 1)
}

// sweep reshuffles the loops, and moves so many messages: along their users' lines, and among the exits within a reach.
func (s *sampler) sweep(messages, reach int) {
	for x := s.rng.IntN(2); x < len(s.entry); x += 1 + s.rng.IntN(4) {
		s.trySwap(int32(x), s.out.neighbour(int32(x), 1+s.rng.IntN(nearby)))
	}
	within := func(n int) int { return s.rng.IntN(2*n+1) - n }
	for i := 0; i < messages*(2*shifts+exchanges) && len(s.real) > 0; i++ {
		switch x := s.real[s.rng.IntN(len(s.real))]; {
		case i%(2*shifts+exchanges) < shifts:
			s.trySwap(x, s.out.neighbour(x, within(nearby)))
		case i%(2*shifts+exchanges) < 2*shifts:
			if other := s.in.neighbour(s.entry[x], within(nearby)); other >= 0 {
				s.trySwap(x, s.exit[other])
			}
		default:
			s.trySwap(x, x+int32(within(reach)))
		}
	}
}

// reach returns the mean number of exits within a mean delay after one.
func (s *sampler) reach() int {
	sum, first := 0, 0
	for x, batch := range s.out.batch {
		for s.o.Batch(int(batch)).Time-s.o.Batch(int(s.out.batch[first])).Time > s.o.Delay().Mean() {
			first++
		}
		sum += x - first
	}
	return sum/max(len(s.out.batch), 1) + 1
}

func (s *sampler) run(ctx context.Context, progress func(done, total int)) (trace.Estimates, error) {
	frame, reach, messages := s.o.Frame(), s.reach(), 0
	totals, talks, counted := make([]float64, len(s.counts)), make([]float64, len(s.counts)), make([]int, len(s.counts))
	e := newEstimates(frame)
	for sweep := range samplerSweeps {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if sweep < burnIn {
			messages = min(len(s.real), len(s.entry)/exchanges+1)
			if sweep >= burnIn/2 && sweep%learnEvery == 0 {
				s.learn(s.counts)
			}
		}
		s.sweep(messages, reach)
		if progress(sweep+1, samplerSweeps); sweep < burnIn {
			continue
		}
		const weight = 1.0 / (samplerSweeps - burnIn)
		for _, x := range s.real {
			p := s.pair(s.entry[x], x)
			if totals[p] += weight; counted[p] != sweep {
				talks[p], counted[p] = talks[p]+weight, sweep
			}
			e.date(trace.Sender(s.in.user[s.entry[x]]), s.o.Epoch(int(s.out.batch[x])), weight)
		}
	}
	for p, messages := range totals {
		e.add(trace.Pair{From: trace.Sender(p / len(frame.Receivers)), To: trace.Receiver(p % len(frame.Receivers))}, messages, min(talks[p], 1))
	}
	return e.sorted(), nil
}
