package guard

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/sda/internal/totals"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/delay"
)

const (
	tail         = 1e-3 // the share of the longest delays that is ignored
	kernelRounds = 256  // the most rounds over which a continuous mix spreads a packet
)

// A cell is a number of one user's packets in one round.
type cell struct {
	round int64
	n     float64
}

// appendCell adds to a series that is in order of rounds.
func appendCell(series []cell, round int64, n float64) []cell {
	if last := len(series) - 1; last >= 0 && series[last].round == round {
		series[last].n += n
		return series
	}
	return append(series, cell{round, n})
}

// A grid divides an observation into rounds: the flushes of a batch mix, or equal
// steps of time behind a continuous one.
type grid struct {
	o      *trace.Observed
	delay  *delay.Model
	rounds int64

	// Behind a continuous mix, a packet leaves offset+k rounds after it entered
	// with probability kernel[k].
	step   time.Duration
	offset int64
	kernel []float64
}

// newGrid makes a continuous mix's rounds so many standard deviations of the delay long.
func newGrid(o *trace.Observed, opt trace.Options, deviations float64) (*grid, error) {
	if err := o.Check(modelled); err != nil {
		return nil, err
	}
	if _, err := opt.Normal(); err != nil {
		return nil, err
	}
	g := &grid{o: o, delay: o.Delay(), rounds: int64(o.Len())}
	if !g.delay.Continuous() {
		return g, nil
	}
	law := g.delay.Lag()
	_, variance := law.Moments()
	shortest, longest := law.Quantile(0), law.Quantile(1-tail)
	g.step = time.Duration(1e9*max(deviations*math.Sqrt(variance), (longest-shortest)/kernelRounds)) + 1
	g.rounds = int64(o.Frame().Span() / g.step)

	// A packet is anywhere in its round, so the law is averaged over a few places.
	const places = 8
	step, before := g.step.Seconds(), 0.0
	g.offset = int64(shortest / step)
	for k := g.offset; before < 1-tail && len(g.kernel) <= kernelRounds+1; k++ {
		var left float64
		for i := range places {
			left += law.CDF((float64(k)+(float64(i)+0.5)/places)*step) / places
		}
		g.kernel, before = append(g.kernel, left-before), left
	}
	return g, nil
}

func (g *grid) roundOf(batch int) int64 {
	if g.step == 0 {
		return int64(batch)
	}
	return int64(g.o.Batch(batch).Time / g.step)
}

func (g *grid) epochOf(round int64) int {
	if g.step == 0 {
		return g.o.Epoch(int(round))
	}
	frame := g.o.Frame()
	return min(int(time.Duration(max(round-g.offset, 0))*g.step/frame.Epoch), frame.Epochs-1)
}

// series sums a user's activity by round.
func (g *grid) series(activity []trace.Activity) (series []cell) {
	for _, a := range activity {
		series = appendCell(series, g.roundOf(int(a.Batch)), float64(a.N))
	}
	return series
}

// exits yields consecutive rounds, each with the probability that it is when a
// packet leaves that entered in the given one, and was not lost.
func (g *grid) exits(entry int64) iter.Seq2[int64, float64] {
	return func(yield func(int64, float64) bool) {
		if g.step > 0 {
			for k, p := range g.kernel {
				if round := entry + g.offset + int64(k); round >= g.rounds || !yield(round, p) {
					return
				}
			}
			return
		}
		first, end := g.delay.Exits(int(entry))
		for exit, left := first, 0.0; exit < end && left < 1-tail; exit++ {
			p := g.delay.Likelihood(int(entry), exit) / (1 - g.delay.Lost())
			if left += p; !yield(int64(exit), p) {
				return
			}
		}
	}
}

// A departure is what a sender's packets are expected to do in one round.
type departure struct {
	cell             // those that leave
	variance float64 // of the number that has left by its end
}

// departures spreads a sender's packets over the rounds in which they may leave.
func (g *grid) departures(sent []cell) (all []departure) {
	for _, c := range sent {
		at, left := -1, 0.0
		for round, p := range g.exits(c.round) {
			if at < 0 {
				for at = len(all); at > 0 && all[at-1].round >= round; {
					at--
				}
			}
			if at == len(all) || all[at].round != round {
				all = slices.Insert(all, at, departure{cell: cell{round: round}})
			}
			if left += p; left >= 1-tail {
				left, p = 1, p+1-left // so that whole packets leave
			}
			all[at].n += c.n * p
			all[at].variance += c.n * left * (1 - left)
			at++
		}
	}
	return all
}

// leaving returns the departures without their variances.
func (g *grid) leaving(sent []cell) (series []cell) {
	for _, d := range g.departures(sent) {
		series = append(series, d.cell)
	}
	return series
}

// An output lists what every receiver got, by round.
type output struct {
	rounds []int64
	start  []int32 // of each round among the cells, and then their number
	to     []trace.Receiver
	n      []float64
}

// output returns that of all packets.
func (g *grid) output(ctx context.Context) (output, error) {
	received := make([][]cell, len(g.o.Frame().Receivers))
	for to := range received {
		received[to] = g.series(g.o.Received(trace.Receiver(to)))
	}
	return newOutput(ctx, received)
}

func newOutput(ctx context.Context, received [][]cell) (output, error) {
	type exit struct {
		cell
		to trace.Receiver
	}
	var exits []exit
	for to, series := range received {
		for _, c := range series {
			exits = append(exits, exit{c, trace.Receiver(to)})
		}
	}
	slices.SortFunc(exits, func(a, b exit) int { return cmp.Or(cmp.Compare(a.round, b.round), cmp.Compare(a.to, b.to)) })
	var out output
	for i, e := range exits {
		if i == 0 || e.round != exits[i-1].round {
			out.rounds, out.start = append(out.rounds, e.round), append(out.start, int32(i))
		}
		out.to, out.n = append(out.to, e.to), append(out.n, e.n)
	}
	out.start = append(out.start, int32(len(exits)))
	return out, ctx.Err()
}

// during yields the output's rounds in which a series has packets, each with their number.
func (out output) during(series []cell) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		at := 0
		for _, c := range series {
			if at < len(out.rounds) && out.rounds[at] < c.round {
				if at++; at < len(out.rounds) && out.rounds[at] < c.round {
					skip, _ := slices.BinarySearch(out.rounds[at:], c.round)
					at += skip
				}
			}
			if at == len(out.rounds) || out.rounds[at] == c.round && c.n > 0 && !yield(at, c.n) {
				return
			}
		}
	}
}

// epochShares returns the share of a sender's packets in each epoch.
func (g *grid) epochShares(sent []cell) []float64 {
	shares := make([]float64, g.o.Frame().Epochs)
	var total float64
	for _, c := range sent {
		total += c.n
	}
	for _, c := range sent {
		shares[g.epochOf(c.round)] += c.n / total
	}
	return shares
}

// rank returns estimates that have a score in place of each pair's messages.
func (g *grid) rank(scores map[trace.Pair]float64) *totals.Estimates {
	e := totals.New(g.o.Frame())
	for _, p := range slices.SortedFunc(maps.Keys(scores), trace.Pair.Compare) {
		if e.Contacts[p.From] = append(e.Contacts[p.From], totals.Contact{To: p.To, Messages: scores[p]}); e.ByEpoch[p.From] == nil {
			e.ByEpoch[p.From] = g.epochShares(g.series(g.o.Sent(p.From)))
		}
	}
	return e
}
