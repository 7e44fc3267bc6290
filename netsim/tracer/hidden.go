package tracer

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/netsim"
	"github.com/mixaudit/mixaudit/netsim/tracer/internal/flood"
)

// A model of floods can explain single paths too, but then misses their destinations. So
// it is chosen only where the routed model fails, and either fails badly or about half the
// devices that hear a packet relay it, where on a path only one of them does.
const (
	floodMisfit, floodRelayShare = 0.45, 0.45
	// A busy channel hides a misfit. The branches of floods then pass for packets that
	// make fewer than branchHops, from more than branchSources of the transmitters.
	branchHops, branchSources = 4, 0.6
	// Frames within quickWaits of the usual wait are in quick succession, and are erratic if the same
	// third follows two in under erraticShare of the cases.
	quickWaits, erraticShare = 4, 0.4
)

// tracePaths infers the flows of a routed network whose frames name no receiver.
func (r *hopRecord) tracePaths(ctx context.Context, progress func(done, total int)) (result, error) {
	routed, err := r.trace(ctx, progress)
	if err == nil && routed.misfit > maxMisfit {
		err = errNeither
	}
	return routed, err
}

// traceEither infers the flows of a network whose frames name no receiver, and which may
// be routed or flooded. It chooses on a sample.
func (r *hopRecord) traceEither(ctx context.Context, progress func(done, total int)) (result, error) {
	sample, sampleProgress := r.first(routedTrial), progress
	if sample != r {
		sampleProgress = nil
	}
	routed, err := sample.trace(ctx, sampleProgress)
	if err != nil {
		return routed, err
	}
	branches := sample.onlyBranches(routed.Estimates)
	if routed.misfit > maxMisfit || branches {
		flooded, err := r.traceFloods(ctx, true, progress)
		if ctx.Err() != nil || routed.misfit > floodMisfit || err != nil && routed.misfit > maxMisfit || err == nil && flooded.relayShare > floodRelayShare {
			return flooded, err
		}
	}
	// Where nearly all devices hear each other, one relay silences the rest, and a flood is as
	// narrow as a random walk. Only the length of its acknowledgements then tells it from one.
	t := r.public.Topology
	if erratic := sample.erratic(); erratic || branches || t.Links() == t.Devices()*(t.Devices()-1) {
		flooded, err := r.traceFloods(ctx, false, nil)
		switch {
		case ctx.Err() != nil, err == nil && flooded.acknowledged:
			return flooded, err
		case erratic:
			return result{}, errEither
		}
	}
	if sample == r && routed.misfit <= maxMisfit {
		return routed, nil
	}
	return r.tracePaths(ctx, progress)
}

var errEither = misfitf("no frame names its receiver, and the frames may be floods or random walks: say which with Public.Forwarding")

// erratic reports whether two transmitters in quick succession leave the third in doubt, as
// they do in a flood or a random walk, and not on a route.
func (r *hopRecord) erratic() bool {
	quick := quickWaits * r.usualWait()
	pairs, triples := map[[2]netsim.Device]float64{}, map[[3]netsim.Device]float64{}
	var alike, comparisons float64
	for i := 2; i < len(r.Hops); i++ {
		if a, b, c := r.Hops[i-2], r.Hops[i-1], r.Hops[i]; max(b.Start-a.Start, c.Start-b.Start) <= quick {
			pair, triple := [2]netsim.Device{a.From, b.From}, [3]netsim.Device{a.From, b.From, c.From}
			alike, comparisons = alike+triples[triple], comparisons+pairs[pair]
			pairs[pair]++
			triples[triple]++
		}
	}
	return comparisons >= fewestFrames && alike < erraticShare*comparisons
}

// onlyBranches reports whether the packets that a routed model finds are short, and start nearly everywhere.
func (r *hopRecord) onlyBranches(e netsim.Estimates) bool {
	const sourceShare = 0.1 // of a device's frames, above which it is a source
	sent := make([]float64, e.Devices)
	for _, h := range r.Hops {
		sent[h.From]++
	}
	starts, _ := margins(e)
	var transmitters, sources float64
	for d, n := range sent {
		if n > 0 {
			transmitters++
		}
		if n > 0 && starts[d] > sourceShare*n {
			sources++
		}
	}
	return sources > branchSources*transmitters && float64(len(r.Hops)) < branchHops*floats.Sum(starts)
}

const (
	// narrowestFlood is the least [flood.Result.Width] of a flood. Crossing paths give a little over 1.
	narrowestFlood = 1.2
	// Floods are acknowledged if more than mostAnswered get an answer. Chance gives up to fewAnswered.
	fewAnswered, mostAnswered = 0.3, 0.7
	// If under fewRelays of the devices that hear a flood relay it, a silence says little.
	fewRelays = 1.0 / 3
	// Below this [flood.Result.Clarity] EM no longer finds the protocol, and the test of fit has no power.
	leastClarity = 0.15
	// Relays wait at random, so their quartiles differ by leastJitter, if the clock has
	// jitterTicks to show it. Acknowledgements, which also branch off a path, do not.
	leastJitter, jitterTicks = 1.15, 100
)

// traceFloods infers the flows of a flooded network, or refuses if it is none. Floods
// that must branch are refused if single paths would look the same.
func (r *hopRecord) traceFloods(ctx context.Context, mustBranch bool, progress func(done, total int)) (result, error) {
	t := r.public.Topology
	if len(r.public.Unheard) > 0 {
		return result{}, misfitf("the frames seem to be flooded, and floods are not followed through devices that are not heard")
	}
	record := flood.Record{
		Topology: t, Frames: r.Hops, Duration: r.duration, Tick: r.tick, Wait: r.usualWait(), Hold: r.longHold(),
		NoAcks: r.public.NoAcks, DestinationsRelay: r.public.HideDestinations,
	}
	if p := r.public; p.Has(netsim.Dummies) { // one that makes a single hop is a beacon to the model
		record.DummyRate, record.BeaconRate = p.DummyRate*(1-1/p.DummyHops), p.DummyRate/p.DummyHops
	}
	floods, err := flood.Infer(ctx, record, progress)
	if err != nil {
		return result{}, err
	}
	out := result{Estimates: floods.Estimates, relayShare: floods.RelayShare, acknowledged: floods.Answered > mostAnswered && !floods.Alike, residuals: newResiduals(t.Devices(), true)}
	for i, h := range r.Hops {
		out.residuals.addBirth(h.From, h.Start, floods.Unprompted[i])
		for _, n := range t.Neighbours(h.From) {
			out.residuals.addCause(n, h.Start, 1)
		}
	}
	out.testFit(t, max(r.tick, record.Wait), r.duration, true)
	steady := floods.Quartiles[0] > jitterTicks*r.tick && floods.Quartiles[1] < leastJitter*floods.Quartiles[0]
	switch {
	case floods.Quartiles[0] < r.tick:
		err = misfitf("no frame names its receiver, and the clock is too coarse to show which frame follows which")
	case mustBranch && (floods.Width < narrowestFlood && !out.acknowledged || steady):
		err = errNeither
	case floods.Relayed < fewRelays && floods.Answered < mostAnswered && (floods.Alike || r.public.NoAcks || floods.Answered < fewAnswered):
		err = misfitf("the floods have so few relays that a silence says little, and an answer may pass for a relay")
	case floods.Clarity < leastClarity:
		err = misfitf("so many floods and other frames look alike at once that the tracer cannot follow them, though a better observer may")
	case out.misfit > maxMisfit && r.public.Has(netsim.Holding):
		err = errMixed
	case out.misfit > maxMisfit:
		err = misfitf("the frames seem to be flooded, but %s of the floods start just after their source heard another frame: "+
			"the topology may lack links or change, relays may wait long, or a packet's length may change on its way", words.Percent(min(1, out.misfit)))
	}
	return out, err
}
