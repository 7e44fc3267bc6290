package guard

import (
	"math"
	"time"

	"github.com/mixaudit/mixaudit/trace"
)

// A spell of a sender who is always online has gaps of at most spellGap times the mean one, and at most longestPause.
const spellGap, longestPause = 0.125, 5 * time.Minute

// spellDeviations is by how many standard deviations a spell's packets must pass its dummies.
const spellDeviations = 4

// A burst is messages that a sender sent together.
type burst struct {
	from     trace.Sender
	messages float64
	rounds   []cell // the share of them that entered in each
	spread   bool   // over a spell, so that their number is rough, and they may be no mailing
}

// bursts returns those of one instant.
func bursts(g *grid) (all []burst) {
	for a := range arrivals(g.o) {
		if a.marked > 1 {
			all = append(all, burst{from: a.User, messages: a.marked, rounds: []cell{{g.roundOf(a.batch), 1}}})
		}
	}
	return all
}

// A spell is a sender's session or, where there are none, packets that follow each other closely.
type spell struct {
	packets     float64
	first, last time.Duration
	rounds      []cell
}

// messages returns the packets beyond a spell's dummies, or 0 if chance explains them. Slots carry messages until the idle time, at most.
func (s spell) messages(c trace.Cover) float64 {
	slots := c.Send + c.Pad
	dummies := (c.Rate() - slots) * (s.last - s.first).Seconds()
	if excess := s.packets - dummies - slots*c.Idle.Seconds(); excess > spellDeviations*math.Sqrt(dummies) {
		return excess
	}
	return 0
}

// largestSpells returns each sender's with the most messages, unless that is a burst of one instant.
func largestSpells(g *grid) []burst {
	c, frame := g.o.Public().Cover, g.o.Frame()
	if c.AlwaysOnline && c.Send+c.Pad > 0 { // all slots are alike
		return nil
	}
	pauses := make([]float64, len(frame.Senders))
	for from := range pauses {
		if pauses[from] = offlineAfter(c); c.AlwaysOnline || c.Rate() == 0 {
			pauses[from] = min(spellGap*frame.Span().Seconds()/packetsSent(g.o, trace.Sender(from)), longestPause.Seconds())
		}
	}
	open, largest := make([]spell, len(pauses)), make([]spell, len(pauses))
	for a := range arrivals(g.o) {
		s := &open[a.User]
		if s.packets == 0 || (a.First-s.last).Seconds() > pauses[a.User] {
			*s = spell{first: a.First}
		}
		s.packets, s.last, s.rounds = s.packets+float64(a.N), a.Last, appendCell(s.rounds, g.roundOf(a.batch), float64(a.N))
		if s.messages(c) > largest[a.User].messages(c) {
			largest[a.User] = *s
		}
	}
	var all []burst
	for from, s := range largest {
		if s.first < s.last {
			b := burst{from: trace.Sender(from), messages: s.messages(c), spread: true}
			var packets float64 // with later ones of its last round
			for _, r := range s.rounds {
				packets += r.n
			}
			for _, r := range s.rounds {
				b.rounds = append(b.rounds, cell{r.round, r.n / packets})
			}
			all = append(all, b)
		}
	}
	return all
}
