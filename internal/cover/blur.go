package cover

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/delay"
)

// blurOf returns the typical error, in seconds, in the time of a step in a user's balance.
// It is 0 if loops are few enough for single packets to be told apart, or if other
// dummies and losses make steps of their own within that time.
//
// Loops of rate λ under a delay of variance σ² put white noise of density λσ² on the
// balance, and the posterior of a unit change point is about three times that wide.
func blurOf(r *observation, f fates) float64 {
	if f.looped == 0 || r.delay.Flushes() || r.cover.Pad > 0 {
		return 0
	}
	_, variance := r.delay.Lag().Moments()
	loops := r.rate * f.looped * (1 - r.delay.Lost())
	blur := blurReach * loops * variance
	if loops*math.Sqrt(variance) < blurFromLoops || (r.rate-loops)*blur > 1 || blur*blurReach > r.watched() {
		return 0
	}
	if !r.cover.AlwaysOnline && blur*blurReach > r.idle { // the sessions' ends say more
		return 0
	}
	return blur
}

// A point is the expected messages in one of a user's entries.
type point struct {
	at              float64 // in seconds
	batch           int32
	mass, intensity float64
}

// A blurredMessage is a candidate whose time is a distribution over some points.
type blurredMessage struct {
	Packet
	first   int       // the first cell of time in which it may lie
	weights []float64 // the probability of each cell, if it is real
}

// blurredCandidates lists one candidate for each step in a user's balance. It reports
// false if their links would be too many.
func (s *Split) blurredCandidates() (*Candidates, bool) {
	o, frame := s.o, s.o.Frame()
	sent, received := make([][]point, len(frame.Senders)), make([][]point, len(frame.Receivers))
	from, until := o.Delay().Watched()
	perSecond := 1.0
	if !o.Delay().Continuous() {
		perSecond = float64(o.Len()) / (until - from).Seconds()
	}
	for b := range o.Len() {
		batch := o.Batch(b)
		at := batch.Time.Seconds()
		for k, c := range batch.In {
			if mass := float64(s.sent.mean[int(s.inStart[b])+k]); mass > leastReal {
				sent[c.User] = append(sent[c.User], point{at, int32(b), mass, 1})
			}
		}
		for k, c := range batch.Out {
			index := int(s.outStart[b]) + k
			noise, mass := s.noise[index], float64(s.received[index])
			if !noise.balanced && noise.intensity > unexplained {
				return nil, false
			}
			if mass > leastReal {
				received[c.User] = append(received[c.User], point{at, int32(b), mass, float64(noise.intensity) * perSecond})
			}
		}
	}

	law := o.Delay().Lag()
	cell, shortest, longest := cellOf(law, transportCell)
	cell = max(cell, s.blur/(blurReach*blurReach))
	in, out := s.blurredMessages(sent, cell), s.blurredMessages(received, cell)

	// An input's distribution of times is convolved with the delay's, and so becomes that of its exit.
	offset := int(shortest / cell)
	kernel := make([]float64, int(longest/cell)-offset+2)
	for k := range kernel {
		lag := float64(k+offset) * cell
		kernel[k] = law.CDF(lag+cell/2) - law.CDF(lag-cell/2)
	}
	for i := range in {
		c := &in[i]
		carried := make([]float64, len(c.weights)+len(kernel)-1)
		for j, w := range c.weights {
			for k, p := range kernel {
				carried[j+k] += w * p
			}
		}
		c.weights, c.Free = carried, c.Free+float32(o.Delay().Unseen(int(c.Seen)))
	}
	return linkBlurred(o, in, out, cell, offset)
}

// blurredMessages gathers each user's points. The likelier half of a message is looked for in
// ever wider windows, and takes with it the rest of the message from around there.
func (s *Split) blurredMessages(users [][]point, cell float64) (all []blurredMessage) {
	for user, points := range users {
		take := func(near []point, mass float64) {
			c := blurredMessageOf(near, min(1/mass, 1), cell)
			c.User, c.Epoch = int32(user), int32(s.o.Epoch(int(c.Seen)))
			all = append(all, c)
		}
		for width := cell / 2; width < 2*blurReach*s.blur; width *= 2 {
			gather(points, width, take)
		}
		for len(points) > 0 { // what is left is spread thinly
			n, mass := 0, 0.0
			for ; n < len(points) && points[n].at <= points[0].at+2*blurReach*s.blur; n++ {
				mass += points[n].mass
			}
			for ; mass >= leastBlurred; mass = max(mass-1, 0) {
				take(points[:n], mass)
			}
			points = points[n:]
		}
	}
	return all
}

// gather calls take around each window that holds half a message, and more than the next.
func gather(points []point, width float64, take func(near []point, mass float64)) {
	massOf := func(points []point) (mass float64) {
		for _, p := range points {
			mass += p.mass
		}
		return mass
	}
	var mass float64
	for first, end := 0, 0; first < len(points); {
		for ; end < len(points) && points[end].at <= points[first].at+width; end++ {
			mass += points[end].mass
		}
		rising := end < len(points) && points[end].mass > points[first].mass && points[end].at <= points[first].at+2*width
		if mass < 0.5 || rising {
			mass, first = mass-points[first].mass, first+1
			continue
		}
		low, high := first, end
		for low > 0 && points[low-1].at >= points[first].at-blurReach*width {
			low--
		}
		for high < len(points) && points[high].at <= points[end-1].at+blurReach*width {
			high++
		}
		take(points[low:high], massOf(points[low:high]))
		mass = massOf(points[first:end])
	}
}

// blurredMessageOf takes a share of the points' mass away from them.
func blurredMessageOf(points []point, share, cell float64) blurredMessage {
	c := blurredMessage{first: int(points[0].at / cell)}
	c.weights = make([]float64, int(points[len(points)-1].at/cell)-c.first+1)
	var mass, intensity, passed float64
	for _, p := range points {
		mass, intensity = mass+share*p.mass, intensity+share*p.mass*p.intensity
	}
	for i, p := range points {
		if passed < mass/2 {
			c.Seen = p.batch
		}
		passed += share * p.mass
		c.weights[int(p.at/cell)-c.first] += share * p.mass / mass
		points[i].mass *= 1 - share
	}
	chance := min(mass, blurredReal)
	c.Time, c.Real, c.Free = -1, float32(chance), float32(odds(1-chance)*intensity/mass+unexplained)
	return c
}

// linkBlurred gives each message a batch: an input's where it begins, and an output's
// where it ends, so that no link runs backwards.
func linkBlurred(o *trace.Observed, in, out []blurredMessage, cell float64, offset int) (*Candidates, bool) {
	last := func(c blurredMessage) int { return c.first + len(c.weights) - 1 }
	slices.SortStableFunc(in, func(a, b blurredMessage) int { return cmp.Compare(a.first, b.first) })
	slices.SortStableFunc(out, func(a, b blurredMessage) int { return cmp.Compare(last(a), last(b)) })
	c, span := &Candidates{}, o.Frame().Span()
	var unseen []float64
	place := func(packets []Packet, p Packet, at int) []Packet {
		p.Batch = int32(len(c.Times))
		c.Times, unseen = append(c.Times, min(time.Duration(float64(at)*cell*1e9), span)), append(unseen, 0)
		return append(packets, p)
	}
	var links []delay.Link
	var longest int
	for len(c.In) < len(in) || len(c.Out) < len(out) {
		if i := len(c.In); len(c.Out) == len(out) || i < len(in) && in[i].first <= last(out[len(c.Out)]) {
			c.In, longest = place(c.In, in[i].Packet, in[i].first), max(longest, len(in[i].weights))
			continue
		}
		exit := out[len(c.Out)]
		c.Out = place(c.Out, exit.Packet, last(exit))
		for i := len(c.In) - 1; i >= 0 && in[i].first+offset+longest > exit.first; i-- {
			var overlap float64
			start := in[i].first + offset
			for at := max(start, exit.first); at < min(start+len(in[i].weights), last(exit)+1); at++ {
				overlap += in[i].weights[at-start] * exit.weights[at-exit.first]
			}
			if overlap > delayTail {
				links = append(links, delay.Link{Entry: int(c.In[i].Batch), Exit: len(c.Times) - 1, Likelihood: overlap / cell})
			}
		}
		if len(links) > mostLinks {
			return nil, false
		}
	}
	var err error
	c.Delay, err = delay.Links(c.Times, span, links, unseen)
	return c, err == nil
}
