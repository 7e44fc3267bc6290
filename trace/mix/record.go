package mix

import (
	"cmp"
	"context"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mixaudit/mixaudit/trace"
)

// A recorder turns packets and their exit times into batches of counts.
type recorder struct {
	load
	frame  trace.Frame
	public trace.Public
	rng    *rand.Rand
	times  []time.Duration // of each batch
	entry  []int32         // each packet's batch, or -1 if it came after the last
	exit   []int32         // each packet's batch, or -1 if it is never seen to leave

	holds  bool // packets may stay past a batch
	prompt bool // a packet that comes at a batch's very time is in it

	joined []time.Duration // if not nil, each packet's first flush

	in      counter[trace.Sender]
	out     counter[trace.Receiver]
	tap     tap
	timeAll bool // or only the batches that span the end of an epoch
	pool    dummyPool
}

func newRecorder(frame trace.Frame, l load, in Input, out Output, rng *rand.Rand) *recorder {
	features := out.Public.Features()
	continuous := features&trace.Continuous != 0
	line := batchTimes(l, in, out, continuous)
	exit, prompt := make([]int32, len(out.Exits)), false
	for i, t := range out.Exits {
		if exit[i] = -1; t <= in.Span && (!continuous || l.packets[i].To != nobody) {
			exit[i], prompt = int32(line.find(t)), prompt || t == in.Arrivals[i]
		}
	}
	return &recorder{
		load: l, frame: frame, public: out.Public, rng: rng, times: line.times, exit: exit,
		tap:   tap{epoch: frame.Epoch, silence: l.silence, runs: l.runs},
		holds: features&trace.AnyDelay != 0, prompt: prompt || continuous,
	}
}

// batchTimes returns the times of the flushes or, for a continuous mix, of all that is
// seen: each arrival, and each exit but those of dropped dummies.
func batchTimes(l load, in Input, out Output, continuous bool) *timeline {
	if !continuous {
		return newTimeline(out.Flushes, out.Exits, in.Span)
	}
	seen := make([]time.Duration, 0, len(out.Exits))
	for i, t := range out.Exits {
		if l.packets[i].To != nobody {
			seen = append(seen, t)
		}
	}
	return newTimeline(in.Arrivals, seen, in.Span)
}

// batches yields the batches in order, reusing their slices. It stops early if ctx ends.
func (r *recorder) batches(ctx context.Context) iter.Seq[trace.Batch] {
	return func(yield func(trace.Batch) bool) {
		if r.entry = r.exit; r.holds || r.joined != nil || !r.inOrder() { // otherwise each enters its own batch
			r.entry = slices.Repeat([]int32{-1}, len(r.exit))
		}
		leaving := r.leaving()
		next, bundles := 0, r.bundles
		for b, at := range r.times {
			// A flush ends its period, so its epoch is that of the instant before.
			epochStart := max(at-1, 0).Truncate(r.frame.Epoch)
			for ; next < len(r.packets) && r.hasEntered(next, b); next++ {
				r.entry[next] = int32(b)
				r.enter(bundle{r.packets[next], r.packets[next].Time, 1}, epochStart)
			}
			for ; len(bundles) > 0 && bundles[0].Time < at; bundles = bundles[1:] {
				r.enter(bundles[0], epochStart)
				r.pool.add(bundles[0])
			}
			scattered := r.pool.flush(r.public.Pool, &r.out, r.rng)
			for _, i := range leaving(b) {
				if to := r.packets[i].To; to == anybody {
					scattered++
				} else if to != nobody {
					r.out.add(to, 1)
				}
			}
			r.scatter(scattered)
			if ctx.Err() != nil || !yield(trace.Batch{Time: at, In: r.in.drain(), Out: r.out.drain(), Arrivals: r.tap.drain()}) {
				return
			}
		}
	}
}

// inOrder reports whether packets leave in the order in which they came, up to some last ones
// that never do. A large replay then needs two lists fewer.
func (r *recorder) inOrder() bool {
	return slices.IsSortedFunc(r.exit, func(a, b int32) int { return cmp.Compare(uint32(a), uint32(b)) })
}

// leaving returns a function that lists the packets that leave with each batch in turn.
func (r *recorder) leaving() func(batch int) []int32 {
	if !r.inOrder() {
		return group(len(r.times), r.exit).of
	}
	var packets []int32
	next := int32(0)
	return func(batch int) []int32 {
		for packets = packets[:0]; int(next) < len(r.exit) && int(r.exit[next]) == batch; next++ {
			packets = append(packets, next)
		}
		return packets
	}
}

// hasEntered reports whether a packet was in the mix by the time of a batch.
func (r *recorder) hasEntered(packet, batch int) bool {
	if r.joined != nil {
		return r.joined[packet] <= r.times[batch]
	}
	arrival, exit := r.packets[packet].Time, int(r.exit[packet])
	return exit == batch || r.holds && (arrival < r.times[batch] || r.prompt && arrival == r.times[batch])
}

func (r *recorder) enter(b bundle, epochStart time.Duration) {
	r.in.add(b.From, b.n)
	// Packets enter in order, so one from an earlier epoch comes first.
	if r.timeAll || b.Time < epochStart || len(r.tap.arrivals) > 0 {
		r.tap.add(b)
	}
}

// scatter hands n dummies to receivers chosen uniformly.
func (r *recorder) scatter(n int32) {
	receivers := len(r.frame.Receivers)
	if int(n) < 8*receivers {
		for range n {
			r.out.add(trace.Receiver(r.rng.IntN(receivers)), 1)
		}
		return
	}
	for to := range receivers {
		k := binomial(n, 1/float64(receivers-to), r.rng)
		r.out.add(trace.Receiver(to), k)
		n -= k
	}
}

// A dummyPool holds the bundled dummies that are yet to leave the mix.
type dummyPool struct {
	loops     counter[trace.Receiver]
	scattered int
}

func (p *dummyPool) add(b bundle) {
	if b.To == anybody {
		p.scattered += int(b.n)
	} else if b.To != nobody {
		p.loops.add(b.To, b.n)
	}
}

// flush adds the loops that leave to out, and returns how many other dummies leave.
func (p *dummyPool) flush(stay float64, out *counter[trace.Receiver], rng *rand.Rand) int32 {
	for _, c := range p.loops.drain() {
		left := binomial(c.N, 1-stay, rng)
		out.add(c.User, left)
		p.loops.add(c.User, c.N-left)
	}
	left := binomial(p.scattered, 1-stay, rng)
	p.scattered -= int(left)
	return left
}

func binomial[N int | int32](n N, p float64, rng *rand.Rand) int32 {
	if n == 0 || p >= 1 {
		return int32(n)
	}
	return int32(distuv.Binomial{N: float64(n), P: p, Src: rng}.Rand())
}
