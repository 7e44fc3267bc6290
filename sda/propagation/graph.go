package propagation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mixaudit/mixaudit/trace"
)

const (
	// These bound the time at a few seconds, and the memory at about 500 MB.
	mostEdges, mostSuspects, mostPairs = 20_000_000, 8_000_000, 1_000_000

	// An entry is left out if it is less likely than this share of the exit's likeliest.
	// Loops keep far more, since one that loses its entry looks like two messages.
	leastLikely, leastLikelyLoop = 0.01, 1e-5

	// So about this share of the messages has no edge to its real entry.
	unexplained = 2e-3

	// firstMessages is the guess at each sender's messages, where dummies hide their number.
	firstMessages = 10
)

// A graph joins each exit to the entries that it may be. Its rates are in packets
// for the whole window.
type graph struct {
	entries []entry
	exits   []exit

	// Each exit has a run of suspects, and each suspect a run of edges. The loops stand apart.
	suspects     []suspect
	edges, loops []edge

	loopRate, deliverRate float64 // of one sender's dummies to one receiver
	rates                 *rates
	cavities              []float64 // scratch
}

type entry struct {
	dummy     float64 // scales the rates of dummies, by what its time says
	unmatched float64 // the rate of such entries with no exit
	total     float64 // that, and the messages of all its edges
}

type exit struct {
	stray                 float64 // the rate of such exits with no entry
	suspectsEnd, loopsEnd int32
	epoch                 int32
}

// A suspect is a sender who may have sent an exit.
type suspect struct {
	pair, edgesEnd int32
	rate           float32 // the pair's mean, given the other exits
	ratio          float32 // the exit multiplies the likelihood of a rate by 1 + rate × ratio
}

type edge struct {
	entry      int32
	likelihood float32
	message    float32 // from the exit: the rate with which it claims the entry
}

var errTooLarge = fmt.Errorf("%w: the exits have too many possible entries for this estimator", errors.ErrUnsupported)

// A builder holds what only the making of a graph needs.
type builder struct {
	*graph
	o        *trace.Observed
	first    []int32        // each batch's first entry, and then their number
	senders  []trace.Sender // of each entry
	messages float64        // the guess at one sender's
	real     float64        // and at their share of the entries
	pairs    map[trace.Pair]int32
	sources  []edge
}

func newGraph(ctx context.Context, o *trace.Observed) (*graph, error) {
	frame, cover := o.Frame(), o.Public().Cover.Additive()
	seconds := frame.Span().Seconds()
	b := &builder{o: o, pairs: map[trace.Pair]int32{}, first: make([]int32, 1, o.Len()+1), graph: &graph{
		loopRate: cover.Loop * seconds, deliverRate: cover.Deliver * seconds / float64(len(frame.Receivers)),
	}}
	var entries, exits int
	for batch := range o.Len() {
		in, out := o.Totals(batch)
		if entries, exits = entries+in, exits+out; max(entries, exits) > mostSuspects {
			return nil, errTooLarge
		}
		b.first = append(b.first, int32(entries))
	}
	edges := b.countEdges(exits)
	if edges > mostEdges {
		return nil, errTooLarge
	}
	if b.messages = float64(exits+1) / float64(len(frame.Senders)); cover.Loop+cover.Deliver > 0 {
		b.messages = min(b.messages, firstMessages)
	}
	b.real = min(b.messages*float64(len(frame.Senders))/float64(entries+1), 1)
	b.rates, b.edges = newRates(frame, b.messages), make([]edge, 0, edges)
	b.addEntries(cover.Drop*seconds, (cover.Loop+cover.Deliver)*seconds)
	for batch := range o.Len() {
		for _, out := range o.Batch(batch).Out {
			for range out.N {
				if b.addExit(batch, out.User); len(b.edges) > 2*mostEdges || len(b.suspects) > mostSuspects || len(b.pairs) > mostPairs {
					return nil, errTooLarge
				}
			}
		}
		if batch%1024 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return b.graph, nil
}

// countEdges estimates their number from a sample of the exits.
func (b *builder) countEdges(exits int) (edges int) {
	const sample = 64
	stride, passed := exits/sample+1, 0
	for batch := range b.o.Len() {
		_, out := b.o.Totals(batch)
		sampled := (passed+out)/stride - passed/stride
		if passed += out; sampled == 0 {
			continue
		}
		best := b.findSources(batch)
		for _, e := range b.sources {
			if e.likelihood >= leastLikely*best {
				edges += sampled * stride
			}
		}
	}
	return edges
}

func (b *builder) addEntries(dropRate, keptRate float64) {
	b.entries = make([]entry, b.first[b.o.Len()])
	factors := dummyFactors(b.o, b.messages)
	for batch := range b.o.Len() {
		for _, in := range b.o.Batch(batch).In {
			b.senders = append(b.senders, slices.Repeat([]trace.Sender{in.User}, int(in.N))...)
		}
		for i := b.first[batch]; i < b.first[batch+1]; i++ {
			e := &b.entries[i]
			e.dummy = factors[i]
			kept := e.dummy*keptRate + b.messages
			e.unmatched = e.dummy*dropRate + kept*b.o.Delay().Unseen(batch) + unexplained*b.messages
			e.total = e.dummy*dropRate + kept
		}
	}
}

// findSources lists the entries that an exit may be, and returns the greatest likelihood.
func (b *builder) findSources(batch int) (best float32) {
	b.sources = b.sources[:0]
	for source, l := range b.o.Delay().Sources(batch) {
		for i := b.first[source]; i < b.first[source+1]; i++ {
			b.sources, best = append(b.sources, edge{entry: i, likelihood: float32(l)}), max(best, float32(l))
		}
	}
	return best
}

func (b *builder) addExit(batch int, to trace.Receiver) {
	frame, best := b.o.Frame(), b.findSources(batch)
	self, sends := frame.Sender(frame.Receivers[to])
	var arriving float64
	kept := b.sources[:0]
	for _, e := range b.sources {
		arriving += float64(e.likelihood)
		if isLoop := sends && b.loopRate > 0 && b.senders[e.entry] == self; isLoop && e.likelihood >= leastLikelyLoop*best {
			b.loops = append(b.loops, e)
		} else if !isLoop && e.likelihood >= leastLikely*best {
			kept = append(kept, e)
		}
	}
	slices.SortFunc(kept, func(x, y edge) int {
		return cmp.Or(cmp.Compare(b.senders[x.entry], b.senders[y.entry]), cmp.Compare(x.entry, y.entry))
	})
	for i, e := range kept {
		b.edges = append(b.edges, e)
		if from := b.senders[e.entry]; i+1 == len(kept) || b.senders[kept[i+1].entry] != from {
			pair := trace.Pair{From: from, To: to}
			if _, known := b.pairs[pair]; !known {
				b.pairs[pair] = b.rates.add(pair)
			}
			b.suspects = append(b.suspects, suspect{pair: b.pairs[pair], edgesEnd: int32(len(b.edges)), rate: float32(b.messages / float64(len(frame.Receivers)))})
		}
	}
	b.exits = append(b.exits, exit{
		stray:       (b.o.Delay().Stray(batch)+unexplained*b.real*arriving)/float64(len(frame.Receivers)) + tiny,
		suspectsEnd: int32(len(b.suspects)), loopsEnd: int32(len(b.loops)),
		epoch: int32(b.o.Epoch(batch)),
	})
}
