package mixnet

import (
	"math"
	"time"
)

const (
	// errorScale is the mean error of a step's time, in units of rate × variance. By
	// Dufresne's identity, the posterior of such a change point has a mean entropy of
	// log 2 + 1 + γ nats. An exponential error has as much with a mean of 3.56 units.
	errorScale = 3.5
	// mostError, as a share of the window, keeps the blurred times within it.
	mostError = 1.0 / 32
	// sessionError bounds the error as a share of the user's session: once its loops are
	// all back, its balance is exact. At 1/e the entropy would be that of a uniform time.
	sessionError = 1.0 / 4
	// A step up and a step down that are nearer than shortestPulse errors leave a pulse
	// of under 2.7 deviations, of which noise makes many. Their errors grow by pulseError.
	shortestPulse, pulseError = 2, 8
	// mostNeighbours ends the search for steps that add up; more could hardly sharpen one.
	mostNeighbours = 64
)

// cancelLoops moves each entry earlier, and each exit later, by the error with which
// the observer finds it among a user's loops.
//
// A user's packets out, less those in, step up with each message sent and down with
// each received. The loops in flight are noise, whose integral is a random walk:
// each loop adds its delay's variance. So finding a step of k packets is a
// change-point problem for Brownian motion, with the time scale rate × variance / k².
func (s *shortcut) cancelLoops() {
	if s.cover.Additive().Loop == 0 {
		return
	}
	sent, received := make([][]step, len(s.users)), make([][]step, len(s.users))
	for _, g := range s.sortedBy(func(g *target) time.Duration { return g.sent }) {
		if u := s.clients[g.From]; s.seesLoops(u) {
			sent[u.self] = append(sent[u.self], step{g, g.sent})
		}
	}
	for _, g := range s.sortedBy(func(g *target) time.Duration { return g.left }) {
		if u := &s.users[g.To]; u.client && s.seesLoops(u) && u.online.holds(g.left) && g.exit < s.span {
			received[g.To] = append(received[g.To], step{g, g.left})
		}
	}
	for u := range s.users {
		for i, g := range sent[u] {
			if !g.evident {
				g.entryError = s.stepError(&s.users[u], sent[u], i)
			}
		}
		for i, g := range received[u] {
			g.exitError = s.stepError(&s.users[u], received[u], i)
		}
		s.blurOpposites(sent[u], received[u])
		for _, g := range sent[u] {
			g.entry = max(after(g.entry, g.entryError*math.Log(s.chance("entry", u, int(g.Time)))), 0)
		}
		for _, g := range received[u] {
			g.exit = min(after(g.exit, -g.exitError*math.Log(s.chance("exit", u, int(g.index)))), s.span-1)
		}
	}
}

// blurOpposites widens the errors of a step up and a step down that hide each other in one
// user's balance. They stay, since their messages' other ends still show.
func (s *shortcut) blurOpposites(up, down []step) {
	most := mostError * s.span.Seconds()
	for len(up) > 0 && len(down) > 0 {
		switch a, b := up[0], down[0]; {
		case a.arrived == b.arrived && (a.at-b.at).Abs().Seconds() < shortestPulse*min(a.entryError, b.exitError):
			a.entryError, b.exitError = min(pulseError*a.entryError, most), min(pulseError*b.exitError, most)
			up, down = up[1:], down[1:]
		case a.at < b.at:
			up = up[1:]
		default:
			down = down[1:]
		}
	}
}

// A step is a message in one user's balance.
type step struct {
	*target
	at time.Duration
}

// stepError returns the mean error of the time of a user's i-th step. Steps that are
// nearer than that add up to a larger one, which is found more exactly.
func (s *shortcut) stepError(u *user, steps []step, i int) float64 {
	g := steps[i]
	honest := float64(s.honestHops(g.route)) / float64(s.path.Hops)
	variance := float64(s.path.Hops) * math.Pow(s.path.Delay.Seconds(), 2) / s.crossings()
	if s.Threat.links() {
		// The links give away the delay of a loop that has a mix to itself, or meets a corrupt one.
		load := s.load(g.at)
		variance *= math.Pow(min(honest, 1-s.Threat.Mixes)*load/(1+load), 2)
	}
	unit := errorScale * s.cover.Additive().Loop * variance
	packets, low, high := float64(g.arrived), i, i
	best := min(unit/packets/packets, mostError*s.span.Seconds(), sessionError*u.online.around(g.at).Seconds())
	for range mostNeighbours {
		before, behind := never, never
		if low > 0 {
			before = g.at - steps[low-1].at
		}
		if high+1 < len(steps) {
			behind = steps[high+1].at - g.at
		}
		gap := min(before, behind).Seconds()
		switch {
		case gap >= best:
			return best
		case before < behind:
			low--
			packets += float64(steps[low].arrived)
		default:
			high++
			packets += float64(steps[high].arrived)
		}
		best = min(best, max(unit/packets/packets, gap))
	}
	return best
}
