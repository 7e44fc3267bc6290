package mixnet

import (
	"math"

	"github.com/mixaudit/mixaudit/trace/delay"
)

// A lag is the seconds from an entry to an exit, as the observer sees them: a delay,
// and then a uniform wait in a mailbox.
type lag struct {
	delay.Law
	wait float64
}

// lagTo returns that of a target's exit, and an entry that is blurred so much.
// It has the moments of the sum of the delay and both errors, and is exact without them.
func (s *shortcut) lagTo(g *target, entryError float64) lag {
	hops, atHop := float64(s.path.Hops), s.path.Delay.Seconds()
	mean := hops*atHop + entryError + g.exitError
	variance := hops*atHop*atHop/s.delaySamples(g) + entryError*entryError + g.exitError*g.exitError
	return lag{delay.ErlangLike(mean, variance), g.wait.Seconds()}
}

// delaySamples returns the number of independent delays that tie a target's two ends together.
func (s *shortcut) delaySamples(g *target) float64 { return float64(g.arrived) * s.crossings() }

func (l lag) density(x float64) float64 {
	if l.wait > 0 {
		return (l.CDF(x) - l.CDF(x-l.wait)) / l.wait
	}
	return l.Density(x)
}

// width returns the length of the uniform law under which two draws are as likely
// to coincide: one over the integral of the squared density.
func (l lag) width() float64 {
	mean, variance := l.Moments()
	width := 2 * variance / mean // of one hop
	for hop := 1.0; hop+0.5 < mean*mean/variance; hop++ {
		width *= 2 * hop / (2*hop - 1)
	}
	return math.Hypot(l.wait, width)
}

// longest returns a lag that about one in ten thousand exceeds.
func (l lag) longest() float64 {
	mean, variance := l.Moments()
	return l.wait + mean + 4*math.Sqrt(variance) + 4*variance/mean
}

// shortest returns a lag that about as few fall short of.
func (l lag) shortest() float64 {
	mean, variance := l.Moments()
	return max(mean-4*math.Sqrt(variance), 0)
}
