package tracer

import (
	"cmp"
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/netsim"
	"github.com/mixaudit/mixaudit/netsim/internal/mac"
)

// seldomHeard is the share of a device's hops that only acknowledgements show, above
// which it is out of range at times, as one that moves is.
const seldomHeard = 0.2

// If someUnheard of the hops touch devices that are never heard, the antennas do not cover
// the network, and any device that is never heard may be out of their range.
const someUnheard = 0.05

// findHidden lists the links whose hops the record lacks: those declared unheard, and
// those of devices that seem to be out of range.
func (r *hopRecord) findHidden() {
	t := r.public.Topology
	sent, inferred, addressed := make([]float64, t.Devices()), make([]float64, t.Devices()), make([]float64, t.Devices())
	for _, h := range r.Hops {
		if sent[h.From]++; h.Inferred {
			inferred[h.From]++
		}
		if h.To != netsim.NoDevice {
			addressed[h.To]++
		}
	}
	outOfRange := 0.0
	for d, audible := range r.Audible {
		if !audible {
			outOfRange += sent[d] + addressed[d]
		}
	}
	partial := outOfRange > someUnheard*float64(len(r.Hops))
	unheard := make([]bool, t.Links())
	for _, l := range r.public.Unheard {
		unheard[l] = true
	}
	missed := func(l netsim.Link) bool {
		from, _ := t.Ends(l)
		return unheard[l] || r.Audible != nil && (!r.Audible[from] && (partial || addressed[from] > 0) || inferred[from] > seldomHeard*sent[from])
	}
	r.hidden = make([][]netsim.Link, t.Devices())
	for l := range netsim.Link(t.Links()) {
		if from, _ := t.Ends(l); missed(l) && (!r.AcksShowHops || missed(t.Reverse(l))) {
			r.hidden[from] = append(r.hidden[from], l)
		}
	}
}

// maxUnheardHops is the longest run of unheard hops that is followed.
const maxUnheardHops = 4

// unheardHops returns hops that may have gone unheard, in order of time. They lie on
// a grid of one hop's time, wherever one could lead to or from a heard hop.
func (r *hopRecord) unheardHops(heard []mac.Hop, t *timing) (hops []mac.Hop) {
	if !slices.ContainsFunc(r.hidden, func(links []netsim.Link) bool { return links != nil }) {
		return nil
	}
	topology := r.public.Topology
	t.blur = max(r.tick, r.Exchange+t.forwarding.Quantile(0.5))
	type slot struct {
		device netsim.Device
		number int
	}
	// By slot, the most hops that may still be followed from it, forward and backward.
	left := map[slot][2]int{}
	var visit func(s slot, direction, hops int)
	visit = func(s slot, direction, hops int) {
		most := left[s]
		if r.hidden[s.device] == nil || most[(direction+1)/2] >= hops {
			return
		}
		most[(direction+1)/2] = hops
		left[s] = most
		for _, l := range r.hidden[s.device] {
			_, to := topology.Ends(l)
			visit(slot{to, s.number + direction}, direction, hops-1)
		}
	}
	var links []netsim.Link
	for i := range heard {
		h := &heard[i]
		number := int(math.Floor(h.Start / t.blur))
		for _, l := range r.receivers(links[:0], h) {
			_, to := topology.Ends(l)
			visit(slot{to, number + 1}, 1, maxUnheardHops)
			visit(slot{to, number + 2}, 1, maxUnheardHops)
		}
		for _, n := range topology.Neighbours(h.From) {
			if l, _ := topology.Link(n, h.From); slices.Contains(r.hidden[n], l) {
				visit(slot{n, number - 1}, -1, maxUnheardHops)
				visit(slot{n, number}, -1, maxUnheardHops)
			}
		}
	}
	for s := range left {
		start := float64(s.number) * t.blur
		hops = append(hops, mac.Hop{Start: start, End: start + r.Exchange, From: s.device, To: netsim.NoDevice, Inferred: true})
	}
	slices.SortFunc(hops, func(a, b mac.Hop) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.From, b.From)) })
	return hops
}
