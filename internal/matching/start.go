package matching

import (
	"math/rand/v2"
	"slices"

	"github.com/mixaudit/mixaudit/internal/cover"
	"github.com/mixaudit/mixaudit/trace"
)

// sure is the probability from which a packet is surely real.
const sure = 0.99

// A partial is a matching under construction.
type partial struct {
	*problem
	mate [2][]int32

	typical float64 // the likelihood of a link

	oldest, recent int32 // the inputs between these are overdue, and earlier ones have been dealt with

	// Scratch for augment.
	cameFrom []int32 // the output from which each input was reached, or none
	reached  []int32
}

func (p *problem) newPartial() *partial {
	nobody := func(side int) []int32 { return slices.Repeat([]int32{none}, len(p.sides[side].packets)) }
	return &partial{problem: p, mate: [2][]int32{nobody(in), nobody(out)}, cameFrom: nobody(in), typical: p.typicalLikelihood()}
}

// typicalLikelihood returns about the median, over outputs, of the likeliest source's likelihood.
func (p *problem) typicalLikelihood() float64 {
	const sampled = 31
	outputs, tops := p.sides[out].packets, make([]float64, sampled)
	for k := range min(sampled, sampled*len(outputs)) {
		for _, likelihood := range p.delay.Sources(int(outputs[k*len(outputs)/sampled].Batch)) {
			tops[k] = max(tops[k], likelihood)
		}
	}
	slices.Sort(tops)
	return tops[sampled/2]
}

func (m *partial) match(i, j int32) { m.mate[in][i], m.mate[out][j] = j, i }

// firstMates returns each input's output in a random matching that follows the hints
// as far as it can.
func (p *problem) firstMates(contacts []cover.Hint, hints []hint, rng *rand.Rand) []int32 {
	m := p.newPartial()
	settled := [2][]bool{make([]bool, len(m.mate[in])), make([]bool, len(m.mate[out]))}
	rest := float32(max(1-m.linkContacts(contacts, &settled, rng)/(p.messages+1), 0))
	m.playForward(func(p cover.Packet) bool { return p.Free == 0 || rng.Float32() < p.Real*max(rest, p.Real) }, rng)
	for _, h := range hints {
		m.follow(h, &settled, rng)
	}
	return m.mate[in]
}

// follow links a hint's users by a swap of packets that are not yet settled, unless
// the delays speak against it.
func (m *partial) follow(h hint, settled *[2][]bool, rng *rand.Rand) {
	const tries = 32
	for range tries {
		j := m.unsettled(out, h.to, h.outputs, settled, rng)
		if j == none {
			return
		}
		i := m.unsettled(in, h.from, m.reach(out, j).meet(h.inputs), settled, rng)
		if i == none {
			return
		}
		i0, j0 := m.mate[out][j], m.mate[in][i]
		if i0 != i {
			if i0 == none && j0 == none || m.weight(i, j)*m.weight(i0, j0) <= rng.Float64()*m.weight(i, j0)*m.weight(i0, j) {
				continue
			}
			if m.match(i, j); i0 != none {
				m.mate[in][i0] = j0
			}
			if j0 != none {
				m.mate[out][j0] = i0
			}
		}
		settled[in][i], settled[out][j] = true, true
		return
	}
}

// unsettled returns one of a node's packets within a span that no hint has settled, or none.
func (m *partial) unsettled(side int, node int32, within span, settled *[2][]bool, rng *rand.Rand) int32 {
	const tries = 64
	own := m.sides[side].byNode[node]
	lo, _ := slices.BinarySearch(own, within.lo)
	n, _ := slices.BinarySearch(own[lo:], within.hi)
	for k, at := 0, rng.IntN(max(n, 1)); k < min(n, tries); k++ {
		if packet := own[lo+(at+k)%n]; !settled[side][packet] {
			return packet
		}
	}
	return none
}

// weight is what the mix and the cover give to a link, or to the one packet that is not none.
func (p *problem) weight(i, j int32) float64 {
	switch {
	case i == none:
		return float64(p.sides[out].packets[j].Free)
	case j == none:
		return float64(p.sides[in].packets[i].Free)
	}
	return p.delay.Likelihood(int(p.sides[in].packets[i].Batch), int(p.sides[out].packets[j].Batch))
}

// playForward gives each output that is taken for real a random input of those waiting.
//
// An overdue input leaves at once if it must, and otherwise never. A chain cannot mend the
// number of messages in the mix across a quiet night. Too few would force false links whenever
// the mix is nearly empty, and too many would stretch every delay.
func (m *partial) playForward(taken func(cover.Packet) bool, rng *rand.Rand) {
	p := m.problem
	var waiting [2][]int32 // the inputs that are taken for real, and the others

	// Among dummies an input is better left unmatched than linked far off: a chain can give it a dummy's place.
	var least float64
	if slices.ContainsFunc(p.sides[in].packets, func(p cover.Packet) bool { return p.Real < sure }) {
		least = abandonedShare * m.typical
	}
	next := int32(0)
	for j, output := range p.sides[out].packets {
		j, reach := int32(j), p.reach(out, int32(j))
		for ; next < reach.hi; next++ {
			k := 0
			if !taken(p.sides[in].packets[next]) {
				k = 1
			}
			waiting[k] = append(waiting[k], next)
		}
		if m.mate[out][j] != none || !taken(output) {
			continue
		}
		m.findRecent(j, reach)
		if !m.takeOverdue(j, least) && !m.draw(j, &waiting[0], rng) && !m.draw(j, &waiting[1], rng) && !m.augment(j, unlikelyShare*m.typical) {
			m.augment(j, 0)
		}
	}
}

// findRecent moves on to the first input that is not overdue when an output leaves.
func (m *partial) findRecent(j int32, reach span) {
	m.recent = max(m.recent, reach.lo)
	for i := m.recent; i < reach.hi; i++ {
		if m.weight(i, j) > overdueShare*m.typical {
			m.recent = i
			return
		}
	}
}

// takeOverdue matches an output with the oldest overdue input that must leave, if there is one.
func (m *partial) takeOverdue(j int32, least float64) bool {
	for ; m.oldest < m.recent; m.oldest++ {
		i, packet := m.oldest, &m.sides[in].packets[m.oldest]
		if m.mate[in][i] == none && float64(packet.Real)*(1-m.delay.Unseen(int(packet.Batch))) > sure && m.weight(i, j) > least {
			m.match(i, j)
			return true
		}
	}
	return false
}

// draw matches an output with a random recent input that is waiting, if it soon finds one
// that the delay allows.
func (m *partial) draw(j int32, waiting *[]int32, rng *rand.Rand) bool {
	const tries = 8
	least := unlikelyShare * m.typical
	for failed := 0; failed < tries && len(*waiting) > 0; {
		list := *waiting
		pick := rng.IntN(len(list))
		i := list[pick]
		available := i >= m.recent && m.mate[in][i] == none
		if available && m.weight(i, j) <= least {
			failed++
			continue
		}
		list[pick], *waiting = list[len(list)-1], list[:len(list)-1]
		if available {
			m.match(i, j)
			return true
		}
	}
	return false
}

// augment matches an output along a shortest augmenting path, if a short search finds
// one. An output that may well have no input takes only one that is unmatched.
func (m *partial) augment(j int32, least float64) bool {
	const budget = 20_000 // links
	output := m.sides[out].packets[j]
	required := output.Real > sure && m.delay.Stray(int(output.Batch)) == 0
	m.reached = m.reached[:0]
	defer func() {
		for _, i := range m.reached {
			m.cameFrom[i] = none
		}
	}()
	for left, next := budget, 0; ; next++ {
		for entry, likelihood := range m.delay.Sources(int(m.sides[out].packets[j].Batch)) {
			if likelihood <= least {
				continue
			}
			for i := m.sides[in].start[entry]; i < m.sides[in].start[entry+1]; i++ {
				if left--; m.cameFrom[i] != none {
					continue
				}
				m.cameFrom[i], m.reached = j, append(m.reached, i)
				if m.mate[in][i] == none {
					m.flip(i)
					return true
				}
			}
		}
		if !required || left <= 0 || next == len(m.reached) {
			return false
		}
		j = m.mate[in][m.reached[next]]
	}
}

// flip follows an augmenting path back from its unmatched input.
func (m *partial) flip(i int32) {
	for i != none {
		j := m.cameFrom[i]
		displaced := m.mate[out][j]
		m.match(i, j)
		i = displaced
	}
}

// trueMates returns each input's output in the true matching. A message whose path
// is unknown, or that has no candidates, is left out. Packets that are surely real
// then get any partner that is left.
func (p *problem) trueMates(truth *trace.Truth, rng *rand.Rand) []int32 {
	m := p.newPartial()
	for message, path := range truth.Paths() {
		i, j := m.unmatched(in, int32(message.From), int32(path.Entry)), m.unmatched(out, int32(message.To), int32(path.Exit))
		if i != none && j != none && p.weight(i, j) > 0 {
			m.match(i, j)
		}
	}
	m.playForward(func(p cover.Packet) bool { return p.Real > sure && m.delay.Lost() == 0 || p.Free == 0 }, rng)
	return m.mate[in]
}

// unmatched returns a user's first unmatched candidate that was seen in a batch, or none.
func (m *partial) unmatched(side int, user, seen int32) int32 {
	s := &m.sides[side]
	own := s.byNode[s.nodeOf[user]]
	k, _ := slices.BinarySearchFunc(own, seen, func(i, seen int32) int {
		if s.packets[i].Seen == seen && m.mate[side][i] != none {
			return -1
		}
		return int(s.packets[i].Seen - seen)
	})
	if k == len(own) || s.packets[own[k]].Seen != seen {
		return none
	}
	return own[k]
}
