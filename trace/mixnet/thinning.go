package mixnet

import (
	"math"
	"slices"
)

// So many decoys are drawn in a lag's width, and about twice as many in all of it. With
// the fewest, the exposure can be 20 points too high, and with the most about 10. The
// observers' time bounds those of all targets together.
const fewestDecoys, mostDecoys, allDecoys = 5, 20, 200_000

func (s *shortcut) decoysPerWidth() float64 {
	return min(max(allDecoys/float64(len(s.targets)), fewestDecoys), mostDecoys)
}

// thin sets the rate of each target's decoys, and drops the targets
// that too many dummies would hide. Drawing fewer dummies makes a message stand out
// more, so it is shown with the ratio of the real information about it to the
// information then given. The real one is taken at an upper bound.
func (s *shortcut) thin() {
	counted, guessed := s.countedPairs(), s.guessedPairs()
	for i := range s.targets {
		g := &s.targets[i]
		shown := true
		rate, places := s.exitDummies(g)
		switch {
		case g.inferred:
			continue
		case rate > 0:
			shown = counted[g.Pair] || g.evident && s.chance("exit noise", int(g.index), 0) <= s.exitEvidence(g, rate, places)
		case !g.evident:
			shown = s.chance("entry noise", int(g.From), int(g.Time)) <= s.thinDecoys(g)
		}
		if s.users[g.To].visibility == atGateway && !guessed[g.Pair] || rate > 0 && !shown {
			s.withheld++
			shown = false
		}
		if !shown {
			g.delivery = nil
		}
	}
	s.targets = slices.DeleteFunc(s.targets, func(g target) bool { return g.delivery == nil })
}

// information bounds the nats that an event's time gives about which of n users
// caused it, if each has so many dummies within the lag's width. It is the Rényi
// divergence of order 2, which under heavy cover is twice the mutual information.
func information(dummies, n float64) float64 { return math.Log((dummies + 1) * n / (dummies*n + 1)) }

// thinDecoys sets the rate of a target's decoys, and returns the probability of showing it.
func (s *shortcut) thinDecoys(g *target) float64 {
	online, width := s.writerCount.at(g.sent), s.lagTo(g, g.entryError).width()
	dummies := s.decoyRate(s.clients[g.From]) * g.kept * width
	if dummies == 0 {
		return 1
	}
	dummies = 1 / math.Expm1(s.delaySamples(g)*math.Log1p(1/dummies)) // its packets' evidence adds up
	drawn := min(dummies, s.decoysPerWidth()/online)
	if g.decoys = drawn / width; drawn == dummies {
		return 1
	}
	presence := math.Log(float64(len(s.clients)) / online) // what it tells just to be online
	together := float64(g.burst) / float64(g.arrived)
	return together * (presence + information(dummies, online)) / (presence + information(drawn, online) + 1e-12)
}

// decoyRate returns the rate of a client's dummies that no balance cancels.
func (s *shortcut) decoyRate(u *user) float64 {
	switch c := s.cover.Additive(); {
	case u.visibility == hidden:
		return c.Drop + c.Loop
	case !s.seesLoops(u):
		// Loops cancel in the gateway's balance, which leaves only its other clients as rivals.
		return c.Drop + c.Loop*float64(s.clientsAt[u.gateway]-1)/float64(max(len(s.clients)-1, 1))
	case s.Acks:
		return c.Drop // a loop that is lost is not acknowledged, and a real packet is
	default:
		return c.Drop + c.Loop*s.Loss
	}
}

// exitDummies returns the rate at which one client sends dummies that look like a
// target's exit, and the number of places over which they spread.
func (s *shortcut) exitDummies(g *target) (rate, places float64) {
	c := s.cover.Additive()
	if s.users[g.To].visibility == atGateway {
		return c.Deliver + c.Drop, float64(s.Gateways)
	}
	return c.Deliver, float64(len(s.users))
}

// exitEvidence returns the share of the information that names a message's exit,
// among dummies, when its entry is known.
func (s *shortcut) exitEvidence(g *target, rate, places float64) float64 {
	dummies := s.onlineCount.at(g.sent) * rate / places * g.kept * s.lagTo(g, 0).width()
	return (s.delaySamples(g)*information(dummies, places) + 1e-12) / (math.Log(places) + 1e-12)
}
