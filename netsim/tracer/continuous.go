package tracer

import (
	"cmp"
	"context"
	"slices"

	"github.com/mixaudit/mixaudit/netsim"
	"github.com/mixaudit/mixaudit/netsim/internal/mac"
)

// A hopRecord is a routed network's hops in continuous time, which is counted in the
// observation's steps.
type hopRecord struct {
	mac.Record
	public   netsim.Public
	tick     float64
	duration float64
	// hidden lists, by device, the links on which its hops are not among Hops.
	hidden [][]netsim.Link
}

// newHopRecord finds the hops in an observation's frames.
func newHopRecord(o *netsim.Observed, frames []netsim.Frame, tick float64) (*hopRecord, error) {
	if len(frames) == 0 {
		return &hopRecord{}, nil
	}
	r, start := mac.Decode(frames, o.Topology(), tick), frames[0].Time
	step := (frames[len(frames)-1].Time - start + tick) / float64(o.Steps())
	for i := range r.Hops {
		h := &r.Hops[i]
		h.Start, h.End = (h.Start-start)/step, (h.End-start)/step
		h.SinceTwin, h.SinceBroadcast, h.Period = h.SinceTwin/step, h.SinceBroadcast/step, h.Period/step
	}
	r.Exchange /= step
	rec := &hopRecord{Record: r, public: o.Public(), tick: tick / step, duration: float64(o.Steps())}
	if r.Addressed && rec.public.Has(netsim.InferredLinks) && rec.public.Has(netsim.Broadcast) && len(rec.public.Unheard) == 0 {
		if err := rec.keepLinksInUse(); err != nil {
			return nil, err
		}
	}
	rec.findHidden()
	return rec, nil
}

// keepLinksInUse replaces links that were guessed from timing with those that acknowledgements prove.
func (r *hopRecord) keepLinksInUse() (err error) {
	names := r.public.Topology.Names()
	var edges []netsim.Edge
	for _, h := range r.Hops {
		if h.To != netsim.NoDevice {
			edges = append(edges, netsim.Edge{A: names[h.From], B: names[h.To]})
		}
	}
	r.public.Topology, err = netsim.NewTopology(edges, names...)
	return err
}

// shortestScale, as a share of the record, bounds the windows that are tried on a very fine clock.
const shortestScale = 1e-7

// Settings of the laws, in terms of the time that a hop takes.
const (
	// The laws resolve this share of it, if the clock does.
	lagResolution = 1.0 / 32
	// A duplicate or a response comes within so many.
	promptHops = 20
	// At most these shares of the hops are duplicates, or responses. An acknowledgement
	// is lost no more often than a frame, which bounds the first where that is known.
	maxDuplicates, maxResponses = 0.3, 0.2
	maxBursts                   = 0.9 // of the packets that follow another from their source
	minDuplicates               = 0.001
	// Without acknowledgements, a radio loses far more packets than the paper's links do. The
	// estimate stays above its first guess, or each place of loss would become a destination.
	firstRadioLoss, maxRadioLoss = 0.05, 0.3
)

// newTiming returns first guesses at the laws.
func (r *hopRecord) newTiming() *timing {
	wait := max(r.usualWait(), r.tick)
	resolution, prompt := max(r.tick, lagResolution*wait), promptHops*(wait+r.Exchange)
	duplicates := maxDuplicates
	if r.Exchange > 0 {
		prompt, duplicates = promptHops*max(r.Exchange, min(wait, promptHops*r.Exchange)), min(maxDuplicates, minDuplicates+2*r.FailedShare)
	}
	longest, usual := r.duration, r.duration
	if !r.public.Has(netsim.Holding) && len(r.Hops) >= fewestFrames {
		scale := r.forwardingScale()
		if usual = promptHops * max(scale, r.Exchange); scale == 0 {
			longest = max(r.tick, usual)
		}
	}
	t := &timing{
		forwarding: newLearntLag(min(resolution, longest), longest, 1), horizon: longest, usual: usual,
		duplicate: newLearntLag(max(r.tick, prompt/promptHops*lagResolution), prompt, duplicates),
		response:  newLearntLag(max(r.tick, prompt/promptHops*lagResolution), prompt, maxResponses),
		burst:     newLearntLag(max(r.tick, prompt/promptHops*lagResolution), prompt, maxBursts), relaying: promptHops * wait,
		prompt: promptHops * max(r.Exchange, r.tick), lengthShare: map[int32]float64{}, keepsLength: ratio{value: firstKeepsLength},
	}
	if t.forwarding.hold = r.longHold(); t.forwarding.hold > 0 {
		t.forwarding.mStep(0)
	}
	sent := make([]float64, r.public.Topology.Devices())
	for _, h := range r.Hops {
		t.lengthShare[h.Length]++
		sent[h.From]++
		if h.Inferred {
			t.blur = r.Exchange
		}
	}
	known := float64(len(r.Hops)) - t.lengthShare[0]
	for length := range t.lengthShare {
		t.lengthShare[length] /= known
	}
	if sent = slices.DeleteFunc(sent, func(n float64) bool { return n == 0 }); len(sent) > 0 {
		t.beaconRate.value = slices.Min(sent) / 2 / r.duration
	}
	return t
}

// longHold returns the declared mean hold if it makes up most of a relay's wait, and otherwise 0.
func (r *hopRecord) longHold() float64 {
	if r.public.MeanHold < r.usualWait() {
		return 0
	}
	return r.public.MeanHold
}

// forwardingScale returns roughly how long forwarding takes, or 0 if the times show none.
func (r *hopRecord) forwardingScale() float64 {
	sample := r.first(routedTrial)
	events := newResiduals(r.public.Topology.Devices(), true)
	var links []netsim.Link
	for i := range sample.Hops {
		h := &sample.Hops[i]
		events.addBirth(h.From, h.Start, 1)
		for _, l := range r.receivers(links[:0], h) {
			_, to := r.public.Topology.Ends(l)
			events.addCause(to, h.End, 1)
		}
	}
	_, _, scale := events.prompted(max(r.tick, r.Exchange/4, shortestScale*sample.duration), sample.duration)
	return scale
}

// usualWait returns the lower quartile of the time from the last hop that a device may have
// received to one that it sends.
func (r *hopRecord) usualWait() float64 {
	t := r.public.Topology
	received := slices.Repeat([]float64{-r.duration}, t.Devices())
	var waits []float64
	for _, h := range r.Hops {
		if wait := h.Start - received[h.From]; wait >= 0 && wait < r.duration {
			waits = append(waits, wait)
		}
		for _, l := range r.receivers(nil, &h) {
			_, to := t.Ends(l)
			received[to] = h.End
		}
	}
	if len(waits) == 0 {
		return 0
	}
	slices.Sort(waits)
	return waits[len(waits)/4]
}

// receivers appends the links that a heard hop may have taken.
func (r *hopRecord) receivers(links []netsim.Link, h *mac.Hop) []netsim.Link {
	t := r.public.Topology
	if l, ok := t.Link(h.From, h.To); ok {
		return append(links, l)
	}
	for i, n := range t.Neighbours(h.From) {
		if !r.Addressed || !r.Audible[n] { // any other would have acknowledged it
			links = append(links, t.FirstLink(h.From)+netsim.Link(i))
		}
	}
	return links
}

// newGraph returns the graph of the hops that were heard and of those that may have
// gone unheard, which are each in order of time.
func (r *hopRecord) newGraph(heard, unheard []mac.Hop, duration float64, classifier *linkClassifier) *graph {
	t := r.public.Topology
	g := &graph{duration: duration, devices: make([]device, t.Devices()), transmissions: make([]transmission, 0, len(heard)+len(unheard))}
	for i := range g.devices {
		id := netsim.Device(i)
		g.devices[i] = device{id: id, degree: len(t.Neighbours(id)), missed: 1}
	}
	var links []netsim.Link
	for len(heard)+len(unheard) > 0 {
		var x transmission
		if x.unheard = len(heard) == 0 || len(unheard) > 0 && unheard[0].Start < heard[0].Start; x.unheard {
			x.hop, unheard = &unheard[0], unheard[1:]
			links = append(links[:0], r.hidden[x.hop.From]...)
		} else {
			x.hop, heard = &heard[0], heard[1:]
			links = r.receivers(links[:0], x.hop)
		}
		if len(links) == 0 {
			continue
		}
		x.sender, x.receptions = &g.devices[x.hop.From], make([]reception, len(links))
		for k, l := range links {
			_, to := t.Ends(l)
			a := g.arrive(&g.devices[to], 0, false)
			a.hop = x.hop
			x.receptions[k] = reception{arrival: a, classes: classifier.classes(l), chance: 1}
		}
		g.transmissions = append(g.transmissions, x)
	}
	for i := range g.devices {
		slices.SortStableFunc(g.devices[i].arrivals, func(a, b *arrival) int { return cmp.Compare(a.hop.End, b.hop.End) })
	}
	g.index()
	return g
}

// newModel returns the model of one window, which ends at the given time.
func (r *hopRecord) newModel(g *graph, t *timing, end float64) *model {
	rules := rules{choice: firstChoice, down: minChance, loss: firstLoss, minLoss: minLoss, maxLoss: maxRadioLoss}
	if r.Exchange == 0 {
		rules.loss, rules.minLoss = firstRadioLoss, firstRadioLoss
	}
	if r.public.DummyRate > 0 {
		rules.dummyRate, rules.dummyEnd = r.public.DummyRate, 1/r.public.DummyHops
	}
	m := newModel(g, rules)
	m.timing, t.end = t, end
	if !r.public.Has(netsim.Holding) { // long holds leave only the routes to go by
		m.findLinkShares()
	}
	return m
}

// trace infers the flows of a routed network, window by window.
func (r *hopRecord) trace(ctx context.Context, progress func(done, total int)) (result, error) {
	topology := r.public.Topology
	out := newResult(topology, !r.Addressed)
	windows, err := r.windows()
	if err != nil {
		return out, err
	}
	resumes, later := !r.public.Has(netsim.Holding|netsim.Dummies), maxSweeps
	if resumes {
		later = laterSweeps
	}
	classifier, t, swept := newLinkClassifier(topology), r.newTiming(), counter(progress, maxSweeps+(len(windows)-1)*later)
	sample := r.first(timingHops)
	if err := r.newModel(r.newGraph(sample.Hops, nil, sample.duration, classifier), t, sample.duration).learnTiming(ctx, firstTimingRounds); err != nil {
		return out, err
	}
	var last *checkpoint
	var evidence pooledEvidence
	for i, hops := range windows {
		start, end, sweeps := hops[0].Start, r.duration, later
		if i == 0 {
			start, sweeps = 0, maxSweeps
		}
		if i+1 < len(windows) {
			end = windows[i+1][0].Start
		}
		duration := max(end-start, r.tick)
		heard := r.newModel(r.newGraph(hops, nil, duration, classifier), t, end)
		if err := heard.learnTiming(ctx, windowTimingRounds); err != nil {
			return out, err
		}
		t.replies = heard.findReplies(topology, t.usual)
		m := r.newModel(r.newGraph(hops, r.unheardHops(hops, t), duration, classifier), t, end)
		m.later = i > 0
		if m.resume(last); r.public.Has(netsim.Dummies) {
			evidence.next(m.flowPrior)
		}
		if err := m.infer(ctx, sweeps, swept); err != nil {
			return out, err
		}
		if out.add(m); resumes {
			last = m.checkpoint()
		}
	}
	out.duplicates = t.duplicate.share
	out.testFit(topology, max(r.tick, t.forwarding.Quantile(shortDelays)), r.duration, r.Exchange > 0)
	return out, r.addSightings(ctx, out.Estimates, t.forwarding.Quantile(0.5), len(t.lengthShare))
}

// shortDelays is the share of the delays that are shorter than the test of fit looks at.
const shortDelays = 0.1
