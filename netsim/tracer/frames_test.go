package tracer_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/netsim"
	"github.com/mixaudit/mixaudit/netsim/netsimtest"
	"github.com/mixaudit/mixaudit/netsim/radio"
	"github.com/mixaudit/mixaudit/netsim/simple"
	"github.com/mixaudit/mixaudit/netsim/tomography"
	"github.com/mixaudit/mixaudit/netsim/tracer"
)

var (
	padded = netsim.Defences{PadTo: 128}
	noAcks = radio.Routing{NoAcks: true}
	lora   = radio.Network{Modem: radio.LoRa{}, Protocol: radio.Flooding{HopLimit: 7}}
)

func onGrid(s netsim.Scenario) source {
	if s.Topology == nil {
		s.Topology = grid
	}
	return simulated(s)
}

// edited changes each frame of a source's runs.
func edited(from source, edit func(*netsim.Frame)) source {
	return func(t *testing.T, seed uint64) netsim.Run {
		run := from(t, seed)
		frames := slices.Clone(run.Observed.Frames())
		for i := range frames {
			edit(&frames[i])
		}
		run.Observed = testenv.Must(netsim.ObserveFrames(run.Observed.Public(), frames, run.Observed.Steps()))
		return run
	}
}

// inferred makes the observer find the topology from the frames.
func inferred(from source) source {
	return func(t *testing.T, seed uint64) netsim.Run {
		run := from(t, seed)
		names := run.Observed.Topology().Names()
		var edges []netsim.Edge
		for _, f := range run.Observed.Frames() {
			edges = append(edges, netsim.Edge{A: names[f.Transmitter], B: names[f.Receiver]})
		}
		public := netsim.Public{Topology: testenv.Must(netsim.NewTopology(edges, names...)), Features: netsim.InferredLinks}
		run.Observed = testenv.Must(netsim.ObserveFrames(public, run.Observed.Frames(), 0))
		return run
	}
}

// undeclared leaves it to the observer to tell floods from routes.
func undeclared(from source) source {
	return func(t *testing.T, seed uint64) netsim.Run {
		run := from(t, seed)
		public := run.Observed.Public()
		public.Forwarding = 0
		run.Observed = testenv.Must(netsim.ObserveFrames(public, run.Observed.Frames(), run.Observed.Steps()))
		return run
	}
}

func noLength(f *netsim.Frame) { f.Length = 0 }

// counted gives the observer only link counts, in steps of so many seconds.
func counted(from source, step float64) source {
	return func(t *testing.T, seed uint64) netsim.Run {
		run := from(t, seed)
		frames := run.Observed.Frames()
		run.Observed = testenv.Must(netsim.ObserveFrames(run.Observed.Public(), frames, int((frames[len(frames)-1].Time-frames[0].Time)/step)+1))
		return summed(func(*testing.T, uint64) netsim.Run { return run }, 1)(t, seed)
	}
}

func TestFollowsRoutedFrames(t *testing.T) {
	lossy := radio.Network{Loss: radio.RandomLoss(0.2), Beacons: radio.Periodic{Period: time.Second}}
	for name, c := range map[string]struct {
		from source
		most float64
	}{
		"plain":                {onGrid(netsim.Scenario{Medium: radio.Network{}}), 0.01},
		"retries, beacons":     {edited(onGrid(netsim.Scenario{Medium: lossy}), noLength), 0.05},
		"loss, no retries":     {onGrid(netsim.Scenario{Medium: radio.Network{Protocol: noAcks, Loss: radio.RandomLoss(0.1)}, Defences: padded}), 0.05},
		"replies":              {onGrid(netsim.Scenario{Medium: radio.Network{Application: radio.Messages{Replies: 1}}, Defences: padded}), 0.03},
		"movement":             {onGrid(netsim.Scenario{Medium: radio.Network{Mobility: radio.Waypoint{Speed: 0.1}}, Defences: padded}), 0.1},
		"holding":              {onGrid(netsim.Scenario{Medium: radio.Network{}, Defences: netsim.Defences{PadTo: 128, MeanHold: 4}}), 0.08},
		"one hop":              {onGrid(netsim.Scenario{Topology: complete, Flows: 20, Medium: radio.Network{}, Defences: padded}), 0.03},
		"dense, links unknown": {inferred(onGrid(netsim.Scenario{Topology: netsim.Geometric{Devices: 15, Radius: 0.8}, Flows: 14, Rate: 0.2, Medium: radio.Network{}, Defences: padded})), 0.05},
		"hidden receivers":     {onGrid(netsim.Scenario{Medium: lossy, Broadcast: true}), 0.08},
		"hidden, no acks":      {undeclared(onGrid(netsim.Scenario{Medium: radio.Network{Protocol: noAcks}, Broadcast: true, Defences: padded})), 0.3},
		"three antennas":       {onGrid(netsim.Scenario{Medium: radio.Network{Listener: radio.Antennas{Beside: []string{"6", "16", "18"}}}}), 0.4},
		"epoch time, in ms":    {edited(onGrid(netsim.Scenario{Medium: radio.Network{}}), func(f *netsim.Frame) { f.Time = 1.7e12 + 1000*f.Time }), 0.01},
	} {
		if u := meanU(t, tracer.Adversary{}, c.from, 2); u > c.most {
			t.Errorf("%s: U_norm is %.3f, want at most %v", name, u, c.most)
		}
	}
}

// Flows that meet at a device, and that timers send, keep a fixed lag as forwarding does.
func TestTimersAreNotTakenForForwarding(t *testing.T) {
	var frames []netsim.Frame
	for i := range 40 {
		for hop, phase := range []float64{0, 0.131, 0.377}[:min(3, 1+i/8)] {
			at, from := float64(i)/2+phase+float64(i%3)*1e-6, netsim.Device(hop)
			frames = append(frames, netsim.Frame{Time: at, Transmitter: from, Receiver: from + 1, Length: 200},
				netsim.Frame{Time: at + 0.001, Transmitter: from + 1, Receiver: from, Length: 14})
		}
	}
	o := testenv.Must(netsim.ObserveFrames(netsim.Public{Topology: testenv.Must(netsim.Complete(4))}, frames, 0))
	e := testenv.Must(tracer.Adversary{}.Estimate(t.Context(), o, netsim.Options{}))
	if got := min(e.At(0, 1)/40, e.At(1, 2)/32, e.At(2, 3)/24); got < 0.95 {
		t.Errorf("one of the three flows has %.2f of its packets", got)
	}
}

// A later window starts from the flows of the one before, and must still find new ones.
func TestALongRecordsFlowsMayChange(t *testing.T) {
	heavy(t)
	s := netsim.Scenario{Topology: grid, Medium: radio.Network{Protocol: noAcks, NoInterference: true}, Rate: 1, Steps: 2600, Defences: padded}
	run, more := onGrid(s)(t, 1), onGrid(s)(t, 2)
	frames := slices.Clone(run.Observed.Frames())
	for _, f := range more.Observed.Frames() {
		f.Time += 260
		frames = append(frames, f)
	}
	run.Observed = testenv.Must(netsim.ObserveFrames(run.Observed.Public(), frames, 0))
	run.Truth.Flows = append(run.Truth.Flows, more.Truth.Flows...)
	if u := meanU(t, tracer.Adversary{}, func(*testing.T, uint64) netsim.Run { return run }, 1); len(frames) < 70_000 || u > 0.02 {
		t.Errorf("U_norm is %.3f on %d frames, which must fill two windows", u, len(frames))
	}
}

func TestFollowsFloods(t *testing.T) {
	heavy(t)
	silent := radio.Network{Modem: radio.LoRa{}, Protocol: radio.Flooding{HopLimit: 7, NoAcks: true}}
	for name, s := range map[string]netsim.Scenario{
		"with lengths":         {Medium: lora},
		"padded":               {Medium: lora, Defences: padded},
		"by the silent device": {Medium: silent, Defences: padded},
		"all in range":         {Medium: lora, Topology: testenv.Must(netsim.Complete(6)), Steps: 100},
	} {
		if u := meanU(t, tracer.Adversary{}, undeclared(onGrid(s)), 2); u > 0.15 {
			t.Errorf("%s: U_norm is %.3f", name, u)
		}
	}
}

// Each of these once passed for private.
func TestDefencesThatOnlySeemToHide(t *testing.T) {
	heavy(t)
	dummies := func(rate, hold float64) netsim.Defences {
		return netsim.Defences{PadTo: 120, DummyRate: rate, DummyHops: 1, MeanHold: hold, Reorder: hold > 0}
	}
	lossy := lora
	lossy.Loss = radio.RandomLoss(0.2)
	moving := radio.Network{Modem: radio.LoRa{}, Protocol: radio.Flooding{HopLimit: 7, NoAcks: true}, Mobility: radio.Waypoint{Speed: 0.002}}
	movingAcks := lora
	movingAcks.Mobility = moving.Mobility
	unanswered := radio.Network{Modem: radio.LoRa{}, Protocol: moving.Protocol}
	answered := lora
	answered.Application = radio.Messages{Replies: 1, ReplyDelay: 30 * time.Second}
	for name, c := range map[string]struct {
		netsim.Scenario
		by   netsim.Adversary
		most float64
	}{
		"moving floods":         {netsim.Scenario{Medium: moving}, tracer.Adversary{}, 0.25},
		"moving, padded":        {netsim.Scenario{Medium: movingAcks, Defences: padded, Steps: 120}, tracer.Adversary{}, 0.25},
		"padded replies":        {netsim.Scenario{Topology: geometric, Medium: answered, Defences: netsim.Defences{PadTo: 120, HideDestinations: true}}, tracer.Adversary{}, 0.25},
		"floods among dummies":  {netsim.Scenario{Medium: lora, Defences: dummies(0.3, 0)}, tracer.Adversary{}, 0.15},
		"held floods":           {netsim.Scenario{Medium: lora, Defences: netsim.Defences{PadTo: 120, MeanHold: 0.3}}, tracer.Adversary{}, 0.3},
		"padded dense floods":   {netsim.Scenario{Topology: geometric, Medium: lora, Defences: padded}, tracer.Adversary{}, 0.15},
		"lossy dense floods":    {netsim.Scenario{Topology: complete, Medium: lossy, Defences: padded}, simple.Flooded{}, 0.2},
		"holds among dummies":   {netsim.Scenario{Medium: radio.Network{}, Defences: dummies(1, 2), Steps: 800}, tracer.Adversary{}, 0.3},
		"suppressed relays":     {netsim.Scenario{Topology: netsim.Geometric{Devices: 25, Radius: 0.4}, Medium: unanswered}, tracer.Adversary{}, 0.15},
		"many dummies, watched": {netsim.Scenario{Medium: radio.Network{}, Defences: dummies(3, 2), Steps: 4000}, tomography.Sparse{}, 0.7},
	} {
		if u := meanU(t, c.by, onGrid(c.Scenario), 1); u > c.most {
			t.Errorf("%s: U_norm is %.3f, want at most %v", name, u, c.most)
		}
	}
}

// Belief propagation alone scores 0.68, and 0.81 with hidden receivers.
func TestTwoAntennasNameFlowsWithoutAcknowledgements(t *testing.T) {
	heavy(t)
	medium := radio.Network{Protocol: noAcks, Listener: radio.Antennas{Beside: []string{"6", "18"}}}
	for broadcast, most := range map[bool]float64{false: 0.5, true: 0.65} {
		if u := meanU(t, tracer.Adversary{}, onGrid(netsim.Scenario{Medium: medium, Broadcast: broadcast, Defences: padded}), 3); u > most {
			t.Errorf("with Broadcast %v, U_norm is %.3f, want at most %v", broadcast, u, most)
		}
	}
}

// Only the middle of a line is heard, and the record does not say so. The packets may come from 0, 1 or 2.
func TestDevicesThatAreNeverHeardMayBeSources(t *testing.T) {
	var frames []netsim.Frame
	for i := range 40 {
		frames = append(frames, sent(float64(i*i), 200, []netsim.Device{0, 1, 2, 3, 4, 5})...)
	}
	frames = slices.DeleteFunc(frames, func(f netsim.Frame) bool { return f.Transmitter < 3 })
	o := testenv.Must(netsim.ObserveFrames(netsim.Public{Topology: testenv.Must(netsim.Line(6))}, frames, 0))
	if e := testenv.Must(tracer.Adversary{}.Estimate(t.Context(), o, netsim.Options{})); e.At(0, 5) < 8 {
		t.Errorf("%.1f of 40 packets are put down to the true source, want about a third", e.At(0, 5))
	}
}

func TestFloodsShowTheirLinks(t *testing.T) {
	o := onGrid(netsim.Scenario{Topology: netsim.Geometric{Devices: 25, Radius: 0.4}, Medium: lora})(t, 1).Observed
	var file strings.Builder
	if err := netsim.WriteFrames(&file, o); err != nil {
		t.Fatal(err)
	}
	guessed, found := testenv.Must(netsim.ParseFrames(strings.NewReader(file.String()), netsim.Public{}, 0)).Topology(), 0
	for l := range netsim.Link(o.Topology().Links()) {
		if _, ok := guessed.Link(o.Topology().Ends(l)); ok {
			found++
		}
	}
	if links := o.Topology().Links(); 10*found < 9*links || guessed.Links() > 2*links {
		t.Errorf("%d of the %d links are among the %d guessed", found, links, guessed.Links())
	}
}

// A sender that has lost its next hop repeats each frame several times, within a step.
func TestBunchedRetriesAreNoFlow(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var frames []netsim.Frame
	for i := range 200 {
		start := 100 * rng.Float64()
		frames = append(frames, netsim.Frame{Time: start, Transmitter: 0, Receiver: 1}, netsim.Frame{Time: start + 0.002, Transmitter: 1, Receiver: 2})
		for attempt := 0; attempt < 7 && i%4 == 0; attempt++ {
			frames = append(frames, netsim.Frame{Time: 100 - start + 0.003*float64(attempt), Transmitter: 3, Receiver: 4})
		}
	}
	run := netsim.Run{Observed: testenv.Must(netsim.ObserveFrames(netsim.Public{Topology: testenv.Must(netsim.Line(5))}, frames, 0))}
	for _, step := range []float64{0.05, 0.4} {
		e, err := tracer.Adversary{}.Estimate(t.Context(), counted(func(*testing.T, uint64) netsim.Run { return run }, step)(t, 0).Observed, netsim.Options{})
		if err == nil && e.At(3, 4) > e.At(0, 2) || err != nil && !strings.Contains(err.Error(), "retries") {
			t.Errorf("in steps of %v s the retries pass for packets: %v", step, err)
		}
	}
}

// sent returns the acknowledged frames of packets that each take a path, one after another.
func sent(start float64, length int32, paths ...[]netsim.Device) (frames []netsim.Frame) {
	for _, path := range paths {
		for i, to := range path[1:] {
			frames = append(frames, netsim.Frame{Time: start, Transmitter: path[i], Receiver: to, Length: length},
				netsim.Frame{Time: start + 0.001, Transmitter: to, Receiver: path[i], Length: 14})
			start += 0.0013
		}
	}
	return frames
}

func TestBurstsAndEchoesKeepTheirPackets(t *testing.T) {
	type path = []netsim.Device
	rng := rand.New(rand.NewPCG(1, 1))
	var frames []netsim.Frame
	for range 50 {
		first, second := path{0, 1}, path{1, 2}
		frames = slices.Concat(frames,
			sent(60*rng.Float64(), 200, first, first, first, second, second, second),
			sent(60*rng.Float64(), 300, path{3, 4}, path{4, 3}),
			sent(60*rng.Float64(), 400, path{5, 6}))
	}
	o := testenv.Must(netsim.ObserveFrames(netsim.Public{Topology: testenv.Must(netsim.Line(7))}, frames, 0))
	e := testenv.Must(tracer.Adversary{}.Estimate(t.Context(), o, netsim.Options{}))
	if burst, echo := e.At(0, 2), min(e.At(3, 4), e.At(4, 3)); burst < 135 || echo < 45 {
		t.Errorf("found %.0f of 150 packets in bursts, and %.0f of 50 echoes", burst, echo)
	}
}

func TestHalvesTheSimpleRuleWhereFloodsOverlap(t *testing.T) {
	heavy(t)
	from := onGrid(netsim.Scenario{Medium: lora, Flows: 20, Steps: 100})
	if ours, rule := meanU(t, tracer.Adversary{}, from, 1), meanU(t, simple.Flooded{}, from, 1); ours > min(0.15, rule/2) {
		t.Errorf("U_norm is %.3f, and the rule's %.3f", ours, rule)
	}
}

func TestAnyStepFindsTheFlowsOrRefuses(t *testing.T) {
	heavy(t)
	// A hop takes about 1.6 ms, and its acknowledgement comes after 1.
	long := radio.Messages{MinLength: 200}
	for _, c := range []struct {
		protocol radio.Routing
		step     float64
		cause    string
	}{
		{noAcks, 0.0001, ""}, {noAcks, 0.0002, ""}, {noAcks, 0.001, ""}, {noAcks, 0.002, ""}, {noAcks, 0.01, ""}, {noAcks, 5, "summed"},
		{radio.Routing{}, 0.0002, ""}, {radio.Routing{}, 0.002, "acknowledgements"}, {radio.Routing{}, 0.1, "acknowledgements"},
	} {
		from := counted(onGrid(netsim.Scenario{Medium: radio.Network{Protocol: c.protocol, Application: long}, Rate: 0.3}), c.step)
		run := from(t, 1)
		e, err := tracer.Adversary{}.Estimate(t.Context(), run.Observed, netsim.Options{})
		if err != nil {
			if c.cause == "" || !errors.Is(err, netsim.ErrMisfit) || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("%+v: %v", c, err)
			}
		} else if s := testenv.Must(metrics.Unlinkability(e, run.Truth)); s.U > 0.12 || s.Named < 1 {
			t.Errorf("%+v: U is %.3f, and %.0f%% are named", c, s.U, 100*s.Named)
		}
	}
}

func TestRefusesWhatNoModelFits(t *testing.T) {
	skewed := func(f *netsim.Frame) { f.Time += 0.05 * math.Sin(7*float64(f.Transmitter)) }
	oneAntenna := radio.Antennas{Beside: []string{"12"}}
	partly := lora
	partly.Listener = radio.Antennas{Beside: []string{"6", "8", "12", "16", "18"}}
	for cause, from := range map[string]source{
		"differ between devices": edited(onGrid(netsim.Scenario{Medium: radio.Network{Protocol: noAcks}}), skewed),
		"never heard":            inferred(onGrid(netsim.Scenario{Medium: radio.Network{Listener: oneAntenna}})),
		"the data may be in either kind": edited(onGrid(netsim.Scenario{Medium: lora, Steps: 50, Defences: padded}), func(f *netsim.Frame) {
			if f.Transmitter == 0 {
				f.Receiver = 1
			}
		}),
		"cannot follow them":              onGrid(netsim.Scenario{Medium: lora, Steps: 60, Defences: netsim.Defences{PadTo: 120, MeanHold: 2}}),
		"may pass for a relay":            onGrid(netsim.Scenario{Topology: complete, Medium: lora, Steps: 60, Defences: netsim.Defences{PadTo: 120, HideDestinations: true}}),
		"a silence says little":           onGrid(netsim.Scenario{Topology: geometric, Medium: radio.Network{Modem: radio.LoRa{}, Protocol: radio.Flooding{NoAcks: true}}}),
		"floods or random walks":          undeclared(onGrid(netsim.Scenario{Topology: complete, Medium: lora, Steps: 100, Defences: padded})),
		"floods are not followed through": onGrid(netsim.Scenario{Medium: partly, Steps: 100}),
	} {
		_, err := tracer.Adversary{}.Estimate(t.Context(), from(t, 1).Observed, netsim.Options{})
		if !errors.Is(err, netsim.ErrMisfit) || !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want a refusal with %q", err, cause)
		}
	}
}

func TestAnyFramesGivePossibleFlowsOrARefusal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o := netsimtest.Frames(netsimtest.Topology(6)).Draw(t, "frames")
		e, err := tracer.Adversary{}.Estimate(context.Background(), o, netsim.Options{})
		if err != nil && (!errors.Is(err, netsim.ErrMisfit) || strings.Contains(err.Error(), "overflowed")) {
			t.Fatal(err)
		}
		for i, packets := range e.Packets {
			if !(packets >= 0) || packets > 0 && i/e.Devices == i%e.Devices {
				t.Fatalf("%v packets from %d to %d", packets, i/e.Devices, i%e.Devices)
			}
		}
	})
}

func TestCaptures(t *testing.T) {
	heavy(t)
	read := func(name string) source {
		return func(t *testing.T, _ uint64) netsim.Run {
			dir := testenv.Data(t, filepath.Join("captures", name))
			var public netsim.Public
			if strings.HasPrefix(name, "meshtastic") {
				public.Topology = testenv.Must(netsim.ReadTopology(filepath.Join(dir, "topology.csv"), netsim.TopologyFormat{}))
			}
			o := testenv.Must(netsim.ReadFrames(filepath.Join(dir, "frames.csv.gz"), public, 0))
			return netsim.Run{Observed: o, Truth: testenv.Must(netsim.ReadTruth(filepath.Join(dir, "truth.csv"), o.Topology()))}
		}
	}
	for name, most := range map[string]float64{
		"ns3-olsr": 0.05, "ns3-aodv": 0.05, "ns3-lossy": 0.05, "ns3-replies": 0.05, "ns3-moving": 0.05, "ns3-busy": 0.05,
		// One flow of the first, with 14% of its packets, never gets past the source's neighbours.
		"meshtastic-1": 0.18, "meshtastic-2": 0.05, "meshtastic-3": 0.05,
	} {
		u, bare := meanU(t, tracer.Adversary{}, read(name), 1), meanU(t, tracer.Adversary{}, edited(read(name), noLength), 1)
		t.Logf("%s: U_norm %.3f, and %.3f without lengths", name, u, bare)
		if u > most || strings.HasPrefix(name, "ns3") && bare > 0.15 {
			t.Errorf("%s: want at most %v, and for ns-3 without lengths 0.15", name, most)
		}
	}
}
