package propagation

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/trace"
)

// levels are the rates that a pair may have, in messages for the window: the spike, and the slab.
var levels = [...]float64{0, 1, 3, 8, 20, 50, 150, 500}

const (
	priorPairs  = 10  // the weight of the first slab, which falls as one over the rate
	priorDegree = 8   // the contacts' worth by which a user's degree is shrunk to the mean
	mostDensity = 0.5 // of the prior that a pair talks
	overflowing = 1e100
)

// A byLevel has a number for each of the levels.
type byLevel [len(levels)]float64

// rates hold the belief in each pair's rate, and the prior that all share. In that, a pair
// talks in proportion to the degrees of its two users.
type rates struct {
	pairs   []pair
	slab    byLevel
	out, in []float64 // the expected degrees
	edges   float64   // the sum of either
}

type pair struct {
	trace.Pair
	belief byLevel
	active float64 // the probability of a rate above 0
	talks  float64 // and of a message

	// The likelihood of each rate is product × exp(logs), but for the messages that it did not send.
	product, logs byLevel
}

var ones = byLevel{1, 1, 1, 1, 1, 1, 1, 1}

// newRates takes a guess at each sender's messages.
func newRates(frame trace.Frame, messages float64) *rates {
	r := &rates{out: make([]float64, len(frame.Senders)), in: make([]float64, len(frame.Receivers))}
	r.setSlab(byLevel{})
	r.edges = messages * float64(len(r.out)) / floats.Dot(r.slab[:], levels[:])
	floats.AddConst(r.edges/float64(len(r.out)), r.out)
	floats.AddConst(r.edges/float64(len(r.in)), r.in)
	return r
}

func (r *rates) setSlab(counts byLevel) {
	for k := 1; k < len(levels); k++ {
		r.slab[k] = counts[k] + priorPairs/levels[k]
	}
	floats.Scale(1/floats.Sum(r.slab[:]), r.slab[:])
}

func (r *rates) add(p trace.Pair) int32 {
	r.pairs = append(r.pairs, pair{Pair: p, belief: byLevel{1}, product: ones})
	return int32(len(r.pairs) - 1)
}

// remove takes an exit out of a pair's belief, and returns the mean rate without it.
func (r *rates) remove(pair int32, ratio float64) (mean float64) {
	belief, total := &r.pairs[pair].belief, 0.0
	for k, rate := range levels {
		belief[k] /= 1 + rate*ratio
		mean, total = mean+rate*belief[k], total+belief[k]
	}
	total = 1 / total
	for k := range belief {
		belief[k] *= total
	}
	return mean * total
}

// include puts it back.
func (r *rates) include(pair int32, ratio float64) {
	belief := &r.pairs[pair].belief
	for k, rate := range levels {
		belief[k] *= 1 + rate*ratio
	}
}

// observe adds an exit to a pair's likelihood, for the next update.
func (r *rates) observe(pair int32, ratio float64) {
	p := &r.pairs[pair]
	for k, rate := range levels {
		p.product[k] *= 1 + rate*ratio
	}
	if p.product[len(levels)-1] > overflowing {
		p.takeLogs()
	}
}

func (p *pair) takeLogs() {
	for k := 1; k < len(levels); k++ {
		p.logs[k] += math.Log(p.product[k])
	}
	p.product = ones
}

// prior returns that of a pair's rate, from what the other pairs say of its users.
func (r *rates) prior(p *pair) byLevel {
	relative := func(degree float64, users int) float64 {
		return (max(degree-p.active, 0) + priorDegree) / (r.edges/float64(users) + priorDegree)
	}
	density := r.edges / float64(len(r.out)) / float64(len(r.in))
	active := min(density*relative(r.out[p.From], len(r.out))*relative(r.in[p.To], len(r.in)), mostDensity)
	prior := r.slab
	floats.Scale(active, prior[:])
	prior[0] = 1 - active
	return prior
}

// update sets each pair's belief from the exits that were observed since the last.
func (r *rates) update() {
	var silence byLevel // the probability of no message at each rate
	for k, rate := range levels {
		silence[k] = math.Exp(-rate)
	}
	for i := range r.pairs {
		p := &r.pairs[i]
		p.takeLogs()
		floats.Sub(p.logs[:], levels[:])
		prior, largest := r.prior(p), floats.Max(p.logs[:])
		for k := range levels {
			p.belief[k] = prior[k] * math.Exp(p.logs[k]-largest)
		}
		total := floats.Sum(p.belief[:])
		floats.Scale(1/total, p.belief[:])
		p.talks, p.logs = max(1-floats.Dot(prior[:], silence[:])*math.Exp(-largest)/total, 0), byLevel{}
	}
}

// learn takes the M step.
func (r *rates) learn() {
	var counts byLevel
	clear(r.out)
	clear(r.in)
	r.edges = 1
	for i := range r.pairs {
		p := &r.pairs[i]
		p.active = 1 - p.belief[0]
		r.out[p.From], r.in[p.To], r.edges = r.out[p.From]+p.active, r.in[p.To]+p.active, r.edges+p.active
		floats.Add(counts[:], p.belief[:])
	}
	r.setSlab(counts)
}
