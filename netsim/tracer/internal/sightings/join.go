package sightings

import (
	"slices"

	"github.com/mixaudit/mixaudit/netsim"
	"github.com/mixaudit/mixaudit/netsim/internal/mac"
)

// A sighting is the hops that were heard of one packet.
type sighting []*mac.Hop

// mostOpen is the number of recent sightings that a hop may continue.
const mostOpen = 64

// join puts each hop in the sighting that it continues most promptly, or else in a new one.
func (r Record) join() (all []sighting, straight float64) {
	j := joiner{Record: r, unheard: make([]map[netsim.Device]int16, r.Topology.Devices())}
	var joined, turned float64
	for i := range r.Hops {
		h := &r.Hops[i]
		if h.SinceTwin < r.RepeatTime {
			continue
		}
		best, least, turns := -1, r.HopTime, false
		for k := max(0, len(all)-mostOpen); k < len(all); k++ {
			last := all[k][len(all[k])-1]
			if h.Length != last.Length && h.Length != 0 && last.Length != 0 {
				continue
			}
			wait := h.Start - last.Start
			if hops := j.hopsTo(all[k], h); hops > 0 && wait/hops < least {
				best, least = k, wait/hops
			}
			turns = turns || wait < r.HopTime && j.hears(h.From, last)
		}
		if best >= 0 {
			all[best], joined = append(all[best], h), joined+1
		} else if all = append(all, sighting{h}); turns {
			turned++
		}
	}
	return all, (joined + 1) / (joined + turned + 1)
}

type joiner struct {
	Record
	unheard []map[netsim.Device]int16 // by device, the result of unheardFrom
	links   []netsim.Link
}

// hears reports whether a device may have received a hop.
func (j *joiner) hears(d netsim.Device, h *mac.Hop) bool {
	l, _ := j.Topology.Link(h.From, d)
	j.links = j.Receivers(j.links[:0], h)
	return slices.Contains(j.links, l)
}

// hopsTo returns the hops from a sighting's last transmitter to the next, if a shortest
// route leads through the sighting and on to that hop unheard. Otherwise it returns 0.
func (j *joiner) hopsTo(s sighting, next *mac.Hop) float64 {
	last, distance := s[len(s)-1], j.Topology.Routes(s[0].From).Distance
	if next.To != netsim.NoDevice && distance[next.To] <= distance[next.From] {
		return 0
	}
	j.links = j.Receivers(j.links[:0], last)
	for _, l := range j.links {
		_, to := j.Topology.Ends(l)
		if j.unheard[to] == nil {
			j.unheard[to] = j.unheardFrom(to)
		}
		if hops, ok := j.unheard[to][next.From]; ok && distance[next.From] == distance[last.From]+1+hops {
			return float64(1 + hops)
		}
	}
	return 0
}

// unheardFrom returns the devices that a packet can reach unheard, with the fewest hops to each.
func (r Record) unheardFrom(d netsim.Device) map[netsim.Device]int16 {
	hops := map[netsim.Device]int16{d: 0}
	for queue := []netsim.Device{d}; len(queue) > 0; queue = queue[1:] {
		for _, l := range r.Hidden[queue[0]] {
			from, to := r.Topology.Ends(l)
			if _, reached := hops[to]; !reached {
				hops[to], queue = hops[from]+1, append(queue, to)
			}
		}
	}
	return hops
}
