package matching

import (
	"math/rand/v2"
	"slices"

	"github.com/mixaudit/mixaudit/internal/cover"
	"github.com/mixaudit/mixaudit/trace"
)

// drawContacts draws a chain's contacts from those that stand out among delivered
// dummies, and adds them to what it knows. Moves of one link can neither find such a
// contact nor weigh it against another, so the chains differ in them by their posterior.
func (p *problem) drawContacts(known trace.Knowledge, rng *rand.Rand) (contacts []cover.Hint, all trace.Knowledge) {
	all = trace.Knowledge{Known: slices.Clone(known.Known), Candidates: known.Candidates}
	for _, h := range p.singledOut {
		if rng.Float64() < h.Probability {
			contacts, all.Known = append(contacts, h), append(all.Known, h.Pair)
		}
	}
	return contacts, all
}

// mostlyDoubtful reports whether nearly all messages are hidden among many dummies at
// both ends. A mean field then mistakes chance for contacts, and every chain would follow it.
func (p *problem) mostlyDoubtful() bool {
	return max(p.sides[in].identified(), p.sides[out].identified()) < leastForField
}

// linkContacts gives each contact about its messages, by linking packets as often as
// they would be under its rate. It returns the number of links.
func (m *partial) linkContacts(contacts []cover.Hint, settled *[2][]bool, rng *rand.Rand) (links float64) {
	for _, h := range contacts {
		from, to := m.sides[in].nodeOf[h.From], m.sides[out].nodeOf[h.To]
		sent, share := m.sides[in].byNode[from], min(h.Messages/m.sides[in].volume[from], 1)
		for _, j := range m.sides[out].byNode[to] {
			reach, total, chosen := m.reach(out, j), m.weight(none, j), int32(none)
			first, _ := slices.BinarySearch(sent, reach.lo)
			for _, i := range sent[first:] {
				if i >= reach.hi || settled[out][j] {
					break
				}
				if settled[in][i] {
					continue
				}
				weight := share * m.weight(i, j) / (1 + m.weight(i, none))
				if total += weight; rng.Float64()*total < weight {
					chosen = i
				}
			}
			if chosen != none {
				m.match(chosen, j)
				settled[in][chosen], settled[out][j] = true, true
				links++
			}
		}
	}
	return links
}
