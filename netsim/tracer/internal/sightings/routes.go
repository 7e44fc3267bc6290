package sightings

import (
	"slices"

	"github.com/mixaudit/mixaudit/netsim"
)

// routes are the shortest routes to one destination.
type routes struct {
	Record
	*netsim.Routes
	taken  [][]netsim.Link // by device, the links that they take from it
	passes [][]float64     // by device, the result of between
	links  []netsim.Link
}

func newRoutes(r Record, destination netsim.Device) *routes {
	n := r.Topology.Devices()
	x := &routes{Record: r, Routes: r.Topology.Routes(destination), taken: make([][]netsim.Link, n), passes: make([][]float64, n)}
	for l := range netsim.Link(r.Topology.Links()) {
		if from, _ := r.Topology.Ends(l); x.takes(l) {
			x.taken[from] = append(x.taken[from], l)
		}
	}
	return x
}

func (x *routes) takes(l netsim.Link) bool {
	from, to := x.Topology.Ends(l)
	return x.Distance[to] < x.Distance[from] && (!x.FixedTies || l == x.Next[from])
}

// through returns the probability that a packet takes one of a device's links, each
// weighted by a figure of the device that it leads to.
func (x *routes) through(links []netsim.Link, then []float64) (p float64) {
	for _, l := range links {
		if from, to := x.Topology.Ends(l); x.takes(l) {
			p += then[to] / float64(len(x.taken[from]))
		}
	}
	return p
}

// between returns, by device, the probability that a packet goes from there to the given one
// without adding to a sighting: unheard, or in any way if each hop is a sighting of its own.
func (x *routes) between(target netsim.Device) []float64 {
	if x.passes[target] == nil {
		p := make([]float64, len(x.taken))
		p[target] = 1
		for _, d := range x.Order {
			if x.Distance[d] > x.Distance[target] {
				p[d] = x.through(x.passing(d), p)
			}
		}
		x.passes[target] = p
	}
	return x.passes[target]
}

func (x *routes) passing(d netsim.Device) []netsim.Link {
	if x.Held {
		return x.taken[d]
	}
	return x.Hidden[d]
}

// sighted returns, by source, the mean number of sightings of a packet.
func (x *routes) sighted() []float64 {
	mean, ones := make([]float64, len(x.taken)), slices.Repeat([]float64{1}, len(x.taken))
	for _, d := range x.Order[1:] {
		mean[d] = 1 - x.through(x.Hidden[d], ones) + x.through(x.passing(d), mean)
	}
	return mean
}

// onward returns the probability of a sighting, given a packet at its first transmitter.
func (x *routes) onward(s sighting) float64 {
	p, next := 1.0, x.Order[0]
	for _, h := range slices.Backward(s) {
		x.links = x.Receivers(x.links[:0], h)
		if p *= x.through(x.links, x.between(next)); p == 0 {
			break
		}
		next = h.From
	}
	return p
}
