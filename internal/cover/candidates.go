package cover

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/memory"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/delay"
)

// MaxCandidates limits the packets, on either side of the mix, that may be real.
const MaxCandidates = 12_000_000

// Candidates are the packets that may be real messages. A matching of inputs to outputs
// has the weight
//
//	Π over its links of P(receiver | sender) × Delay.Likelihood(in.Batch, out.Batch)
//	× Π over the unmatched packets of Free.
//
// Among many dummies a user has fewer candidates than packets, since the real ones
// cannot be many.
type Candidates struct {
	In, Out []Packet // by batch, then by user, and then by time

	// Delay is the observation's own, unless loops blur the times of the messages. Each
	// candidate is then one message at about some time, and has a batch of its own.
	Delay *delay.Model
	Times []time.Duration // of Delay's batches

	Hints []Hint // for a first matching, by sender
}

// A Packet is a candidate.
type Packet struct {
	User, Batch int32
	Seen        int32         // the observation's batch in which it most likely was
	Epoch       int32         // in which it entered or left
	Time        time.Duration // at which an input entered, or -1 if that is not known
	Real        float32       // the probability that it is a message, whoever its partner is
	Free        float32       // the weight of leaving it unmatched; 0 if it must be matched
}

// FindCandidates lists the candidates of any mix, with or without cover.
func FindCandidates(ctx context.Context, o *trace.Observed, workers int) (*Candidates, error) {
	split, err := Infer(ctx, o, workers)
	if err != nil {
		return nil, err
	}
	if split.blur > 0 {
		if c, ok := split.blurredCandidates(); ok {
			return c, ctx.Err()
		}
	}
	l := lister{Split: split, delay: o.Delay(), nextMark: make([]int, len(o.Frame().Senders))}
	c := &Candidates{Delay: l.delay, Times: make([]time.Duration, o.Len())}
	l.findStrays()

	// Runs of like packets come first, so that too many are refused before any is made.
	var in, out []run
	for b := range o.Len() {
		if b%4096 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		c.Times[b], in, out = o.Batch(b).Time, l.appendInputs(in, b), l.appendOutputs(out, b)
	}
	if split.inStart != nil {
		t := newTransport(l.delay, c.Times, l.inStart, l.outStart)
		c.Hints = l.findHints(in, out, t)
		followHints(c.Hints, in, out)
		in, out = l.prune(in, out, t)
	}
	if n := max(packetsOf(in), packetsOf(out)); n > MaxCandidates {
		return nil, fmt.Errorf("%d packets may be real messages, which is over the limit of %d", n, MaxCandidates)
	}
	if err := CheckMemory(max(packetsOf(in), packetsOf(out)), workers); err != nil {
		return nil, err
	}
	c.In, c.Out = expand(in), expand(out)
	return c, ctx.Err()
}

// CheckMemory refuses candidates that could be listed, but not then matched.
func CheckMemory(candidates, workers int) error {
	const shared, perChain, perDraws, mostDraws = 100, 130, 160, 256 << 20 // bytes for a candidate on each side; and for all draws
	n := int64(candidates)
	return memory.Check(fmt.Sprintf("matching %d packets", n), n*(shared+perChain*int64(min(max(workers, 1), 8)))+min(n*perDraws, mostDraws))
}

// A run is so many candidates that nothing tells apart.
type run struct {
	Packet
	n int
}

func (r run) messages() float64 { return float64(r.n) * float64(r.Real) }

// prior returns the messages of a run of inputs, before any partner is considered.
func (r run) prior() float64 { return float64(r.n) / (1 + float64(r.Free)) }

func packetsOf(runs []run) (n int) {
	for _, r := range runs {
		n += r.n
	}
	return n
}

func expand(runs []run) []Packet {
	packets := make([]Packet, 0, packetsOf(runs))
	for _, r := range runs {
		for range r.n {
			packets = append(packets, r.Packet)
		}
	}
	return packets
}

// candidatesFor returns the number of candidates for some packets, of which so many
// are expected to be real.
func candidatesFor(packets int32, messages float64) int {
	if messages < leastReal {
		return 0
	}
	return int(min(float64(packets), math.Ceil(2*messages+sureDeviations*math.Sqrt(messages)+1)))
}

// A lister turns counts into candidates, batch by batch.
type lister struct {
	*Split
	delay       *delay.Model
	nextMark    []int     // of each sender
	share       []float64 // each receiver's, of the packets that left
	unexplained float64   // as an intensity
}

func (l *lister) findStrays() {
	l.share = make([]float64, len(l.o.Frame().Receivers))
	var total float64
	for b := range l.o.Batches() {
		for _, c := range b.Out {
			l.share[c.User] += float64(c.N)
			total += float64(c.N)
		}
	}
	for to := range l.share {
		l.share[to] /= total
	}
	switch {
	case l.delay.Continuous():
		l.unexplained = unexplained / max(l.delay.Mean(), 1).Seconds()
	case !l.delay.Flushes():
		l.unexplained = unexplained
	}
}

func (l *lister) appendInputs(runs []run, b int) []run {
	batch := l.o.Batch(b)
	if len(batch.In) == 0 {
		return runs
	}
	unseen := l.delay.Unseen(b)
	if !l.delay.Flushes() {
		unseen += unexplained
	}
	p := Packet{Batch: int32(b), Seen: int32(b), Epoch: int32(l.o.Epoch(b)), Time: -1, Real: 1, Free: float32(unseen)}
	if l.delay.Linked() && l.inStart == nil { // its entries that lead nowhere are the dummies
		p.Real = float32(max(1-unseen, unexplained))
	}
	if l.delay.Continuous() {
		p.Time = batch.Time
	}
	if l.inStart == nil && len(batch.Arrivals) > 0 {
		for _, a := range batch.Arrivals {
			p.User, p.Epoch, p.Time = int32(a.User), int32(l.epochAt(a.First)), a.First
			if a.First < a.Last {
				p.Time = -1
			}
			runs = append(runs, run{p, int(a.N)})
		}
		return runs
	}
	for k, c := range batch.In {
		if p.User = int32(c.User); l.inStart == nil {
			runs = append(runs, run{p, int(c.N)})
		} else {
			runs = l.appendCovered(runs, p, k, c.N)
		}
	}
	return runs
}

func (l *lister) epochAt(t time.Duration) int {
	return min(int(t/l.o.Frame().Epoch), l.o.Frame().Epochs-1)
}

// appendCovered lists the k-th input of p's batch: its marked packets, those of the
// rest that are sure, and the doubtful ones.
func (l *lister) appendCovered(runs []run, p Packet, k int, packets int32) []run {
	index := l.inStart[p.Batch] + int32(k)
	mean, sure, unseen := float64(l.sent.mean[index]), l.sent.sure[index], float64(p.Free)
	matched := float64(l.matchedIn[index]) / max(mean, tiny)
	add := func(p Packet, n int, chance float64) {
		if chance = min(chance, certain); n > 0 && chance*matched >= leastReal/float64(n) {
			p.Real, p.Free = float32(min(chance*matched, certain)), float32(odds(1-chance)+unseen)
			runs = append(runs, run{p, n})
		}
	}

	marks := l.marks[p.User][l.nextMark[p.User]:]
	if end := slices.IndexFunc(marks, func(m mark) bool { return m.index != index }); end >= 0 {
		marks = marks[:end]
	}
	l.nextMark[p.User] += len(marks)
	var marked, doubt float64
	for _, m := range marks {
		marked, doubt = marked+float64(m.n)*float64(m.chance), doubt+float64(m.n)*float64(m.chance*(1-m.chance))
	}
	// What the output adds or takes away is shared by the variances.
	change := min(mean-marked, 0) / max(doubt, tiny)
	if surplus := float64(sure) - marked; surplus > 0 {
		change = surplus / max(doubt+mean-marked, tiny)
	}
	first := len(runs)
	for _, m := range marks {
		timed, chance := p, float64(m.chance)
		timed.Time, timed.Epoch = m.at, int32(l.epochAt(m.at))
		chance = min(max(chance+min(max(change, -2), 2)*chance*(1-chance), leastReal), certain)
		add(timed, int(m.n), chance)
		mean, packets = mean-float64(m.n)*chance, packets-m.n
		sure -= m.n
	}

	rest := len(runs)
	sure = int32(max(min(float64(min(sure, packets)), wholeBelow(mean)), 0))
	add(p, int(sure), certain)
	mean -= float64(sure)
	if n := candidatesFor(packets-sure, mean*max(matched, 1)); n > 0 {
		add(p, n, mean/float64(n))
	}
	if len(l.o.Batch(int(p.Batch)).Arrivals) > 0 {
		runs = l.spread(runs, first, rest, k)
	}
	return runs
}

// spread divides an input's runs from rest on among the epochs of its messages, less
// the marked ones, which are the runs from first to rest-1.
func (l *lister) spread(runs []run, first, rest, k int) []run {
	if rest == len(runs) {
		return runs
	}
	var messages float64
	for _, r := range runs[first:] {
		messages += r.messages()
	}
	waiting := slices.Clone(runs[rest:])
	runs = runs[:rest]
	var due float64
	for epoch, share := range l.Epochs(int(waiting[0].Batch), k) {
		due += share * messages
		for _, r := range runs[first:rest] {
			if int(r.Epoch) == epoch {
				due -= r.messages()
			}
		}
		for i := range waiting {
			r := &waiting[i]
			r.Epoch = int32(epoch)
			if n := int(min(max(math.Round(due/float64(r.Real)), 0), float64(r.n))); n > 0 {
				runs, due, r.n = append(runs, run{r.Packet, n}), due-float64(n)*float64(r.Real), r.n-n
			}
		}
	}
	return append(runs, slices.DeleteFunc(waiting, func(r run) bool { return r.n == 0 })...)
}

func (l *lister) appendOutputs(runs []run, b int) []run {
	for k, c := range l.o.Batch(b).Out {
		p := Packet{User: int32(c.User), Batch: int32(b), Seen: int32(b), Epoch: int32(l.o.Epoch(b)), Time: -1, Real: 1}
		if l.noise == nil {
			p.Free = float32(l.delay.Stray(b)*l.share[c.User] + l.unexplained)
			runs = append(runs, run{p, int(c.N)})
			continue
		}
		index := l.outStart[b] + int32(k)
		noise := l.noise[index]
		sure := min(noise.sure, c.N)
		if sure > 0 {
			p.Real, p.Free = certain, float32(noise.free(1, certain)+l.unexplained)
			runs = append(runs, run{p, int(sure)})
		}
		own, matched := float64(l.received[index])-float64(sure), float64(l.matchedOut[index])-float64(sure)
		if n := candidatesFor(noise.packets-sure, matched); n > 0 {
			p.Real, p.Free = float32(min(matched/float64(n), 1)), float32(noise.free(n, min(own/float64(n), certain))+l.unexplained)
			runs = append(runs, run{p, n})
		}
	}
	return runs
}
