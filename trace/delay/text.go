package delay

import (
	"fmt"

	"github.com/mixaudit/mixaudit/internal/words"
)

// String describes the model in words, with all that was measured.
func (m *Model) String() string {
	var text string
	switch m.kind {
	case flush:
		return "every packet leaves with its own batch"
	case pool:
		text = fmt.Sprintf("a pool in which %s of the packets stay at each flush", words.Percent(m.stay[0]))
	case varyingPool:
		text = "a pool that keeps another share of its packets at each flush"
	case exactPath:
		path := m.law.shape.(erlang)
		if text = "an exponential delay of " + words.Delay(position(1/path.rate)); path.hops > 1 {
			text += fmt.Sprintf(" at each of %d hops", path.hops)
		}
	case linked:
		text = "the paths that the tapped links allow"
	default:
		text = fmt.Sprintf("a measured delay of %s on average, and from %s to %s for nine packets in ten",
			words.Delay(m.Mean()), words.Delay(position(m.lag.Quantile(0.05))), words.Delay(position(m.lag.Quantile(0.95))))
		text += map[kind]string{
			hazardLaw: ", in which any packet that is held may be the next to leave",
			roundLaw:  ", which lasts some number of flushes",
			rankLaw:   ", in which packets roughly keep their order",
			dueLaw:    ", which depends on when a packet comes",
		}[m.kind]
	}
	if m.moved > 0 {
		text += fmt.Sprintf("; the exits' clock ran behind, so they were moved %s later", words.Delay(m.moved))
	}
	for _, edit := range m.edits {
		text += "; " + edit
	}
	if m.lost > 0 {
		text += fmt.Sprintf("; %s of the entries are lost, or leave where there is no tap", words.Percent(m.lost))
	}
	if m.untapped > 0 {
		text += fmt.Sprintf("; %s of the exits are from senders who are not tapped", words.Percent(m.untapped))
	}
	return text
}
