package sightings

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/netsim"
	"github.com/mixaudit/mixaudit/netsim/internal/mac"
	"github.com/mixaudit/mixaudit/netsim/netsimtest"
)

// partlyHeard returns a record with no hops yet, in which only some devices are heard.
func partlyHeard(t *netsim.Topology, heard func(netsim.Device) bool) Record {
	r := Record{Topology: t, Hidden: make([][]netsim.Link, t.Devices()), HopTime: 2}
	r.Receivers = func(links []netsim.Link, h *mac.Hop) []netsim.Link {
		l, _ := t.Link(h.From, h.To)
		return append(links, l)
	}
	for l := range netsim.Link(t.Links()) {
		if from, _ := t.Ends(l); !heard(from) {
			r.Hidden[from] = append(r.Hidden[from], l)
		}
	}
	return r
}

// walk visits what is heard of each shortest path, with the path's probability.
func (r Record) walk(at, to netsim.Device, heard sighting, p float64, visit func(sighting, float64)) {
	distance := r.Topology.Routes(to).Distance
	var nearer []netsim.Device
	for _, next := range r.Topology.Neighbours(at) {
		if distance[next] < distance[at] && (!r.FixedTies || nearer == nil) {
			nearer = append(nearer, next)
		}
	}
	if at == to {
		visit(heard, p)
	}
	for _, next := range nearer {
		longer := heard[:len(heard):len(heard)]
		if r.Hidden[at] == nil {
			longer = append(longer, &mac.Hop{From: at, To: next})
		}
		r.walk(next, to, longer, p/float64(len(nearer)), visit)
	}
}

func (s sighting) String() (text string) {
	for _, h := range s {
		text += fmt.Sprint(h.From, ">", h.To, " ")
	}
	return text
}

func TestChancesMatchASumOverAllPaths(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		topology := netsimtest.Topology(8).Draw(rt, "topology")
		heard := rapid.SliceOfN(rapid.Bool(), topology.Devices(), topology.Devices()).Draw(rt, "heard")
		r := partlyHeard(topology, func(d netsim.Device) bool { return heard[d] })
		r.Held, r.FixedTies = rapid.Bool().Draw(rt, "held"), rapid.Bool().Draw(rt, "fixed ties")
		var all []sighting
		want, sighted := map[string]float64{}, map[netsim.Flow]float64{}
		for i := range topology.Devices() * topology.Devices() {
			f := netsim.Flow{Source: netsim.Device(i / topology.Devices()), Destination: netsim.Device(i % topology.Devices())}
			r.walk(f.Source, f.Destination, nil, 1, func(s sighting, p float64) {
				for len(s) > 0 {
					part := s
					if r.Held {
						part = s[:1]
					}
					all, s = append(all, part), s[len(part):]
					want[fmt.Sprint(f, part)] += p
					sighted[f] += p
				}
			})
		}
		for _, f := range testenv.Must(r.candidates(t.Context(), r.tally(all))) {
			for _, c := range f.chances {
				want[fmt.Sprint(f.Flow, c.sighting)] -= c.p
			}
			if math.Abs(f.sighted-sighted[f.Flow]) > 1e-9 {
				rt.Errorf("%v is sighted %v times, want %v", f.Flow, f.sighted, sighted[f.Flow])
			}
		}
		for key, rest := range want {
			if math.Abs(rest) > 1e-9 {
				rt.Errorf("the chance of %s is short by %v", key, rest)
			}
		}
	})
}

// On a line, packets are heard from 2 to 3 and from 5 to 6, and never from 7. So their
// source is 0, 1 or 2, and their destination 6 or 7.
func TestFlowsThatFitAlikeShareThePackets(t *testing.T) {
	r := partlyHeard(testenv.Must(netsim.Line(9)), func(d netsim.Device) bool { return d == 2 || d == 5 || d == 7 })
	for i := range 60 {
		start := 100 * float64(i)
		r.Hops = append(r.Hops, mac.Hop{Start: start, From: 2, To: 3}, mac.Hop{Start: start + 3, From: 5, To: 6})
	}
	got := testenv.Must(Infer(t.Context(), r))
	for i, packets := range got.Packets {
		want := 0.0
		if source, destination := i/9, i%9; source <= 2 && (destination == 6 || destination == 7) {
			want = 10
		}
		if math.Abs(packets-want) > 1+want/2 {
			t.Errorf("%.1f packets from %d to %d, want about %v", packets, i/9, i%9, want)
		}
	}
}
