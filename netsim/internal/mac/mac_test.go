package mac

import (
	"slices"
	"testing"
	"time"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/netsim"
	"github.com/mixaudit/mixaudit/netsim/radio"
)

const microsecond = 1e-6

// TestFindsTheHopsOfARadio checks that each packet along a line of four makes three hops.
func TestFindsTheHopsOfARadio(t *testing.T) {
	line := testenv.Must(netsim.Line(4))
	network := radio.Network{Application: radio.Messages{MinLength: 200}, Beacons: radio.Periodic{Period: time.Second}}
	run := testenv.Must(netsim.Simulate(t.Context(), netsim.Scenario{Topology: line, Medium: network, Given: []netsim.Flow{{Source: 0, Destination: 3}}, Rate: 0.5}, 1))
	for name, edit := range map[string]func(*netsim.Frame){
		"as heard":     func(*netsim.Frame) {},
		"no lengths":   func(f *netsim.Frame) { f.Length = 0 },
		"no receivers": func(f *netsim.Frame) { f.Receiver = netsim.NoDevice },
		"neither":      func(f *netsim.Frame) { f.Length, f.Receiver = 0, netsim.NoDevice },
		"as in 802.11": func(f *netsim.Frame) {
			if f.Length == 14 {
				f.Transmitter = netsim.NoDevice
			}
		},
	} {
		frames := slices.Clone(run.Observed.Frames())
		for i := range frames {
			edit(&frames[i])
		}
		r := Decode(frames, line, microsecond)
		wrong := len(slices.DeleteFunc(slices.Clone(r.Hops), func(h Hop) bool { return h.To == h.From+1 }))
		// A hidden terminal spoils an acknowledgement now and then, and the hop comes twice.
		if want := 3 * run.Cost.Generated; !r.Addressed || wrong > 0 || len(r.Hops) < want-3 || len(r.Hops) > want+want/50 {
			t.Errorf("%s: %d hops, of which %d are wrong; want %d", name, len(r.Hops), wrong, want)
		}
	}
}

// exchanges repeats some frames, whose times are in milliseconds, once a second.
func exchanges(frames ...netsim.Frame) (all []netsim.Frame) {
	for second := range 20 {
		for _, f := range frames {
			f.Time = float64(second) + f.Time/1000
			all = append(all, f)
		}
	}
	return all
}

func frame(ms float64, from, to netsim.Device, length int32) netsim.Frame {
	return netsim.Frame{Time: ms, Transmitter: from, Receiver: to, Length: length}
}

func TestAnExchangeIsOneHop(t *testing.T) {
	const nobody = netsim.NoDevice
	for name, frames := range map[string][]netsim.Frame{
		"a retry":     exchanges(frame(0, 0, 1, 500), frame(5, 0, 1, 500), frame(7, 1, 0, 14)),
		"a handshake": exchanges(frame(0, 0, 1, 20), frame(0.3, 1, 0, 14), frame(0.6, 0, 1, 500), frame(3, 1, 0, 14)),
		"two sniffers": exchanges(frame(0, 0, 1, 500), frame(2, 0, 1, 502), frame(2, 0, 1, 502),
			frame(2.01, nobody, 0, 14), frame(2.3, nobody, 0, 16), frame(2.3, nobody, 0, 16)),
	} {
		hops := Decode(frames, testenv.Must(netsim.Line(2)), microsecond).Hops
		if len(hops) != 20 || hops[0].Start != 0 || hops[0].Length < 500 || hops[0].Failed {
			t.Errorf("%s: got %d hops, the first being %+v", name, len(hops), hops[0])
		}
	}
}

func TestARepeatedHandshakeIsOneHop(t *testing.T) {
	frames := exchanges(frame(0, 0, 1, 20), frame(0.3, 1, 0, 14), frame(5, 0, 1, 20), frame(5.3, 1, 0, 14), frame(5.6, 0, 1, 500), frame(8, 1, 0, 14))
	if hops := Decode(frames, testenv.Must(netsim.Line(2)), microsecond).Hops; len(hops) != 20 || hops[0].Start != 0 || hops[0].Length != 500 {
		t.Errorf("got %d hops, the first being %+v", len(hops), hops[0])
	}
}

// Like a request to send, a timer's short packet comes a fixed time before a longer one.
func TestATimersPacketsAreNoHandshakes(t *testing.T) {
	frames := exchanges(frame(0, 0, 1, 100), frame(1, 1, 0, 14), frame(500, 0, 1, 300), frame(502, 1, 0, 14))
	if hops := Decode(frames, testenv.Must(netsim.Line(2)), microsecond).Hops; len(hops) != 40 {
		t.Errorf("got %d hops of 40", len(hops))
	}
}

func TestRouteRepliesAreDroppedAndDataIsNot(t *testing.T) {
	const all = netsim.NoDevice
	discovery := []netsim.Frame{frame(0, 0, all, 88), frame(4, 1, all, 88), frame(8, 2, 1, 84), frame(8.5, 1, 2, 14), frame(9, 1, 0, 84), frame(9.5, 0, 1, 14)}
	for name, at := range map[string]float64{"later": 600, "as soon as it has a route": 10} {
		data := []netsim.Frame{frame(at, 0, 1, 300), frame(at+2, 1, 0, 14), frame(at+3, 1, 2, 300), frame(at+5, 2, 1, 14)}
		hops := Decode(exchanges(slices.Concat(discovery, data)...), testenv.Must(netsim.Line(3)), microsecond).Hops
		if len(hops) != 40 || slices.ContainsFunc(hops, func(h Hop) bool { return h.Length != 300 }) {
			t.Errorf("data that comes %s: got %d hops, the first being %+v", name, len(hops), hops[0])
		}
	}
}

func TestAnAcknowledgementShowsAnUnheardHop(t *testing.T) {
	hops := Decode(exchanges(frame(0, 1, 0, 14), frame(1, 1, 2, 500), frame(3, 2, 1, 14)), testenv.Must(netsim.Line(3)), microsecond).Hops
	if h := hops[0]; len(hops) != 40 || h.From != 0 || h.To != 1 || !h.Inferred {
		t.Errorf("got %d hops, the first being %+v", len(hops), h)
	}
}

func TestDataIsNotTakenForAcknowledgements(t *testing.T) {
	line := testenv.Must(netsim.Line(5))
	plain := radio.Network{Protocol: radio.Routing{NoAcks: true}}
	for name, s := range map[string]netsim.Scenario{
		"a random walk":    {Medium: plain, Router: netsim.Randomised{}},
		"both ways":        {Medium: plain, Given: []netsim.Flow{{Source: 0, Destination: 1}, {Source: 1, Destination: 0}}, Rate: 0.5},
		"two hidden hops":  {Medium: plain, Given: []netsim.Flow{{Source: 0, Destination: 2}}, Rate: 0.5, Broadcast: true, Defences: netsim.Defences{PadTo: 128}},
		"a flooded answer": {Medium: radio.Network{Protocol: radio.Flooding{}}},
	} {
		s.Topology = line
		frames := testenv.Must(netsim.Simulate(t.Context(), s, 1)).Observed.Frames()
		if r := Decode(frames, line, microsecond); len(r.Hops) != len(frames) {
			t.Errorf("%s: %d of %d frames are hops", name, len(r.Hops), len(frames))
		}
	}
}

func TestAcknowledgementsShowAnUnheardLink(t *testing.T) {
	line := testenv.Must(netsim.Line(4))
	network := radio.Network{Listener: radio.Antennas{Beside: []string{"3"}}}
	run := testenv.Must(netsim.Simulate(t.Context(), netsim.Scenario{Topology: line, Medium: network, Given: []netsim.Flow{{Source: 0, Destination: 3}}}, 1))
	o := testenv.Must(DataOnly(run.Observed))
	unheard, _ := line.Link(0, 1)
	shown, _ := line.Link(1, 2)
	if o.Heard(unheard) || o.Totals()[shown] != run.Cost.Delivered {
		t.Errorf("the totals are %v for %d packets, and the unheard links %v", o.Totals(), run.Cost.Delivered, o.Public().Unheard)
	}
}
