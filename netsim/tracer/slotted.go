package tracer

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mixaudit/mixaudit/internal/parallel"
	"github.com/mixaudit/mixaudit/netsim"
)

// traceCounts infers flows from link counts. It first takes a hop for a whole number of
// steps, as the paper does. If that does not fit, it takes the steps for the ticks of a
// clock, and the counts for frames.
func traceCounts(ctx context.Context, o *netsim.Observed, opt netsim.Options) (result, error) {
	r, progress := newCountReader(o), opt.Progress
	windows, err := r.windows(windowLoad)
	if err != nil {
		return result{}, err
	}
	coarse := r.coarse()
	if coarse && r.broadcast {
		return r.traceCoarseBroadcasts(ctx, progress)
	}
	frames, acked := r.frames(), false
	if !r.broadcast {
		m := newMirror(frames, o.Topology())
		if acked = m.holds(1); acked && m.unmatched(0, 0) < 1-maxTiedAcks {
			return result{}, errMirrored
		}
	}
	slotted, err := r.trace(ctx, windows, coarse, opt)
	if err == nil && !coarse {
		err = r.addSightings(ctx, slotted, frames)
	}
	if err != nil {
		return slotted, err
	}
	echoes := r.echoes(slotted.Estimates, coarse)
	if slotted.misfit <= slightMisfit && !acked && echoes > echoShare {
		timed, err := traceRecord(ctx, o, frames, 1, progress)
		if ctx.Err() != nil || err == nil && timed.duplicates > someDuplicates && timed.misfit <= slightMisfit {
			return timed, err
		}
	}
	switch {
	case coarse && (slotted.misfit > slightMisfit || slotted.phi < leastCoarsePhi || r.onlyTotals(slotted.Estimates) || r.cutShare(slotted.Estimates) > maxCut):
		return result{}, errCoarse
	case coarse && echoes > manyEchoes && r.Steps() >= fewSteps:
		return result{}, errRetries
	case coarse, slotted.misfit <= slightMisfit && !acked, r.broadcast && slotted.misfit <= maxMisfit, r.up < staticLinks && slotted.misfit <= failingLinksMisfit:
		return slotted, nil
	}
	timed, err := traceRecord(ctx, o, frames, 1, progress)
	if slotted.misfit <= maxMisfit && !acked && (errors.Is(err, netsim.ErrMisfit) || err == nil && timed.misfit > slotted.misfit/2) {
		return slotted, nil
	}
	return timed, err
}

const (
	// maxTiedAcks of the acknowledgements may share a step with their frame, which hides which is which.
	maxTiedAcks = 0.1
	// Summed counts give only shortest routes away. Below this φ, the tracer has lost the packets.
	leastCoarsePhi = 0.6
	// Nor may it cut more than maxCut of them in two. The test sees only a few of the cuts.
	maxCut = 0.02
	// Devices that wait for one link send together, which the test of fit takes for cause
	// and effect: up to 0.4 on the paper's grid. Floods give far more.
	failingLinksMisfit = 0.6
)

// Signs of retries, which the slotted model takes for packets that make one hop.
const (
	// echoShare of the packets make one hop, on a link that mostly carries others, or whose
	// counts vary bunched times as much as Poisson counts do, as when a route breaks.
	echoShare, bunched = 0.04, 2
	// Real flows seldom make up manyEchoes of the packets in that way.
	manyEchoes = 0.35
	// A device that sends in more than busyShare of the steps has a queue, whose packets follow each other too.
	busyShare = 0.05
	// someDuplicates of the hops must prove to be retries in continuous time.
	someDuplicates = 0.01
)

var errRetries = misfitf("many packets seem to make one hop, in bunches or beside others: these may be retries, " +
	"which in summed counts cannot be told apart from packets; count in shorter steps, or leave the retries out")

// echoes returns the share of the packets found that may be retries.
func (r *countReader) echoes(e netsim.Estimates, coarse bool) float64 {
	t, steps := r.Topology(), float64(r.Steps())
	echoes, sent, squares := 0.0, make([]float64, t.Devices()), make([]float64, t.Links())
	for step := range r.Steps() {
		for _, c := range r.Step(step) {
			squares[c.Link] += float64(c.Packets) * float64(c.Packets)
		}
	}
	for l, total := range r.Totals() {
		from, to := t.Ends(netsim.Link(l))
		n := float64(total)
		if sent[from] += n; e.At(from, to) < n/2 || squares[l]-n*n/steps > bunched*n {
			echoes += e.At(from, to)
		}
	}
	if r.broadcast || !coarse && slices.Max(sent) >= busyShare*steps {
		return 0
	}
	return echoes / max(floats.Sum(e.Packets), fewestFrames)
}

// A device that sends more than mostInStep packets a step shows little but its totals.
// Those settle the flows only if oneEndShare of the packets have one source or destination.
const mostInStep, oneEndShare = 4, 0.95

// onlyTotals reports whether the steps are so long that other flows would explain them as well.
func (r *countReader) onlyTotals(e netsim.Estimates) bool {
	starts, ends := margins(e)
	c := r.crossCovariance()
	return c.packets > mostInStep*(c.packets-c.extra) && max(slices.Max(starts), slices.Max(ends)) < oneEndShare*floats.Sum(starts)
}

// cutShare returns the share of the packets found in summed counts that are the halves of
// others. If the packets that start at a device owe nothing to those that end there, it
// often sends more in a step than it receives. A relay that passes for both does not.
func (r *countReader) cutShare(e netsim.Estimates) float64 {
	surplus, net := make([]float64, e.Devices), make([]float64, e.Devices)
	for step := range r.Steps() {
		for _, c := range r.Step(step) {
			from, to := r.Topology().Ends(c.Link)
			net[from], net[to] = net[from]+float64(c.Packets), net[to]-float64(c.Packets)
		}
		for _, c := range r.Step(step) {
			from, to := r.Topology().Ends(c.Link)
			surplus[from] += max(0, net[from])
			net[from], net[to] = 0, max(0, net[to])
		}
	}
	starts, ends := margins(e)
	cut, steps := 0.0, float64(r.Steps())
	for d, born := range starts {
		cut += max(0, born-steps*meanOfLesser(born/steps, ends[d]/steps)-surplus[d]-math.Sqrt(born))
	}
	return cut / max(floats.Sum(starts), fewestFrames)
}

// meanOfLesser returns the mean of the lesser of two Poisson counts.
func meanOfLesser(a, b float64) (mean float64) {
	for k, both := 0.0, min(a, b); both > negligible; k++ {
		both = distuv.Poisson{Lambda: a}.Survival(k) * distuv.Poisson{Lambda: b}.Survival(k)
		mean += both
	}
	return mean
}

// margins returns the packets that start, and that end, at each device.
func margins(e netsim.Estimates) (starts, ends []float64) {
	starts, ends = make([]float64, e.Devices), make([]float64, e.Devices)
	for i, packets := range e.Packets {
		starts[i/e.Devices] += packets
		ends[i%e.Devices] += packets
	}
	return starts, ends
}

// traceCoarseBroadcasts refuses broadcasts whose neighbours send in the same step, unless
// those are the relays of a flood.
func (r *countReader) traceCoarseBroadcasts(ctx context.Context, progress func(done, total int)) (result, error) {
	if e := r.crossCovariance(); e.extra > maxBurstShare*e.packets {
		return result{}, errCoarse
	}
	hops, err := newHopRecord(r.Observed, r.frames(), 1)
	if err != nil || len(hops.Hops) == 0 || hops.Addressed {
		return result{}, cmp.Or(err, errCoarse)
	}
	flooded, err := hops.traceFloods(ctx, true, progress)
	if errors.Is(err, netsim.ErrMisfit) {
		err = errCoarse
	}
	return flooded, err
}

// maxWindowsAtOnce bounds the memory.
const maxWindowsAtOnce = 4

// trace adds up the flows of each window.
func (r *countReader) trace(ctx context.Context, windows []window, coarse bool, opt netsim.Options) (result, error) {
	delay, sweeps := 0, 0
	if !coarse {
		delay = r.latency()
	}
	for _, w := range windows {
		sweeps += w.sweeps
	}
	out, swept := newResult(r.Topology(), r.broadcast), counter(opt.Progress, sweeps)
	for batch := range slices.Chunk(windows, min(parallel.Workers(opt.Workers), maxWindowsAtOnce)) {
		models := make([]*model, len(batch))
		for i, w := range batch {
			g, err := newGraph(ctx, r, w, delay)
			if err != nil {
				return out, err
			}
			models[i] = newSlottedModel(g, r)
		}
		err := parallel.For(ctx, len(batch), opt.Workers, nil, func(ctx context.Context, i int) error {
			return models[i].infer(ctx, batch[i].sweeps, swept)
		})
		if err != nil {
			return out, err
		}
		for _, m := range models {
			out.add(m)
		}
	}
	out.testFit(r.Topology(), 1, float64(r.Steps()), false)
	return out, nil
}

// frames returns a frame for each transmission, whose time is its step. It stops
// once they are past the limit.
func (r *countReader) frames() (frames []netsim.Frame) {
	for step := range r.Steps() {
		for sender, counts := range r.senders(step) {
			f := netsim.Frame{Time: float64(step), Transmitter: sender, Receiver: netsim.NoDevice}
			if r.broadcast {
				counts = []netsim.LinkCount{{Link: netsim.NoLink, Packets: int32(r.sent(counts))}}
			}
			for _, c := range counts {
				if c.Link != netsim.NoLink {
					_, f.Receiver = r.Topology().Ends(c.Link)
				}
				for range c.Packets {
					frames = append(frames, f)
				}
			}
		}
		if len(frames) > netsim.MaxFrames {
			break
		}
	}
	return frames
}
