package matching

import (
	"math"
	"math/bits"
)

// A prior is the log prior of a matching, as tables that have the weights folded in.
// A dyad has n messages in k cells, which span s slots.
type prior struct {
	*problem

	// A dyad as a whole.
	byCells, byMessages   []float64 // by k, and by n
	byRepeats, perRepeat  []float64 // by n-k, and for each repeat by k
	bySpan, byIdle        []float64 // by s, and by s-k
	perGap                []float64 // for each gap, by s
	oneWay, twoWay, byWay []float64 // by n, and by each direction's messages

	byCellSize []float64
	selfMail   float64

	// Two successive messages, by whether the direction changes.
	gap                     []float32 // by the slots between them
	across, within, untimed [2]float32
	lag                     [2][33]float32 // by the bits of the lag
	timeOfDay               [1 << hourBits]float32

	// The users, by node.
	oneWayBias             [2][]float32
	twoWayBias, repeatBias []float32

	// The contact graph.
	byDegree []float64
	perEdge  float64 // the weight of -log(edges!)
}

// hourBits is the resolution of the time of day.
const hourBits = 6

// tabulate returns f from 1 to n, and 0 at 0.
func tabulate(n int, f func(x float64) float64) []float64 {
	t := make([]float64, n+1)
	for i := 1; i <= n; i++ {
		t[i] = f(float64(i))
	}
	return t
}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func lgamma(x float64) float64 {
	v, _ := math.Lgamma(x)
	return v
}

func newPrior(p *problem, w Weights) *prior {
	m := &prior{problem: p, perEdge: w[bursty] + w[steady]}
	m.selfMail = m.perEdge * math.Log(selfMailOdds)
	m.byDegree = tabulate(min(p.largest, p.nodes)+4, func(d float64) float64 {
		return m.perEdge*lgamma(d) + w[logDegree]*math.Log(d) + w[secondContact]*indicator(d > 1)
	})
	m.tabulateCells(&w)
	m.tabulateMessages(&w)
	m.tabulateSteps(&w)
	m.tabulateUsers(&w)
	return m
}

// tabulateCells fills in which slots a dyad is active in. Under the bursty law they
// are any k of all T. With a lifetime the span is uniform, and so are the start and
// the k-2 slots in between.
func (m *prior) tabulateCells(w *Weights) {
	T := float64(m.slots)
	m.byCells = tabulate(m.slots, func(k float64) float64 {
		logSubsets := lgamma(T+1) - lgamma(k+1) - lgamma(T-k+1)
		v := w[bursty]*(lgamma(k+priorCells)-logSubsets) - w[evenCells]*lgamma(k) +
			w[dyads] + w[joinedDyads]*indicator(m.joined) + w[cells]*k + w[logCells]*math.Log(k)
		if k > 1 {
			v += w[secondCell] + w[lifetime]*(logSubsets-math.Log(T-k+1)+lgamma(k-1)) + w[unevenGaps]*(k-1)*math.Log(k-1)
		}
		return v
	})
	m.bySpan = tabulate(m.slots, func(s float64) float64 {
		if s == 1 {
			return 0
		}
		return w[logSpan]*math.Log(s/T) - w[lifetime]*(math.Log(T-s+1)+lgamma(s-1))
	})
	m.byIdle = tabulate(m.slots, func(idle float64) float64 { return w[lifetime] * lgamma(idle+1) })
	m.perGap = tabulate(m.slots, func(s float64) float64 { return -w[unevenGaps] * math.Log(max(s-1, 1)) })
	m.perRepeat = tabulate(m.slots, func(k float64) float64 { return -w[evenCells] * math.Log(k) })
}

// tabulateMessages fills in how a dyad's messages are divided among its cells and its
// directions. The messages are labelled, which gives each cell a factorial.
func (m *prior) tabulateMessages(w *Weights) {
	most, logSlots := m.largest+2, math.Log(float64(m.slots))
	m.byMessages = tabulate(most, func(n float64) float64 {
		return (w[steady]+w[evenCells])*lgamma(n) - w[steady]*n*logSlots - w[bursty]*lgamma(n+priorCells+priorRepeats) +
			w[logMessages]*math.Log(n) + w[secondMessage]*indicator(n > 1)
	})
	m.byRepeats = tabulate(most, func(r float64) float64 { return w[bursty] * (lgamma(r+priorRepeats) - lgamma(priorRepeats)) })
	m.byCellSize = tabulate(most, func(c float64) float64 {
		return (w[bursty]-w[evenCells]+w[largeCells])*lgamma(c) + (w[bursty]+w[logCellSize])*math.Log(c) + w[secondInCell]*indicator(c > 1)
	})
	if !m.joined {
		m.oneWay = make([]float64, most+1)
		return
	}
	m.oneWay = tabulate(most, func(n float64) float64 { return w[oneWayLength] * math.Log(n) })
	m.twoWay = tabulate(most, func(n float64) float64 {
		return w[mutual] - m.perEdge*lgamma(n+2) + w[mutualLength]*math.Log(n) - 2*w[balance]*math.Log(n/2)
	})
	m.byWay = tabulate(most, func(n float64) float64 { return m.perEdge*lgamma(n+1) + w[balance]*math.Log(n) })
}

func (m *prior) tabulateSteps(w *Weights) {
	m.gap = make([]float32, m.slots)
	for d := 1; d < m.slots; d++ {
		m.gap[d] = float32(w[unevenGaps]*math.Log(float64(d)) + w[nextSlot]*indicator(d == 1))
	}
	m.across[1], m.within[1] = float32(w[turnAcross]), float32(w[turnInSlot])
	m.untimed = [2]float32{float32(w[untimedRepeat]), float32(w[untimedRepeat] + w[untimedTurn])}
	knots := [...]float64{7, 11, 14, 17, phaseBits} // in bits; the spline is 0 from the last on
	for turn, first := range [2]Term{againSeconds, replySeconds} {
		values := [len(knots)]float64{w[first], w[first+1], w[first+2], w[first+3]}
		for n, k := 0, 0; n < phaseBits; n++ {
			if float64(n) == knots[k+1] {
				k++
			}
			m.lag[turn][n] = float32(values[k] + (values[k+1]-values[k])*max(float64(n)-knots[k], 0)/(knots[k+1]-knots[k]))
		}
	}
	m.lag[0][0] = 0 // packets of one instant are one mail to several users, or parts of one message
	for k := range m.timeOfDay {
		angle := 2 * math.Pi * (float64(k) + 0.5) / float64(len(m.timeOfDay))
		m.timeOfDay[k] = float32(w[sameHour] * math.Exp(hourConcentration*(math.Cos(angle)-1)))
	}
}

func (m *prior) tabulateUsers(w *Weights) {
	m.twoWayBias, m.repeatBias = make([]float32, m.nodes), make([]float32, m.nodes)
	m.oneWayBias = [2][]float32{make([]float32, m.nodes), make([]float32, m.nodes)}
	for node, habit := range m.habits {
		volume := [2]float64{m.sides[in].volume[node], m.sides[out].volume[node]}
		logVolume, logActive := math.Log(volume[in]+volume[out]+1), math.Log(habit.active+1)
		common, repeat := w[activeEnds]*logActive+w[burstyEnds]*(logVolume-logActive), w[burstyUsers]*(logVolume-logActive)
		for side, v := range volume {
			m.oneWayBias[side][node] = float32(common + w[oneWayShare]*(math.Log(v+1)-logVolume))
			if v > 0 {
				repeat += w[sentInAll+Term(side)] * math.Log((v+1)/float64(m.slots))
			}
		}
		m.repeatBias[node] = float32(repeat)
		m.twoWayBias[node] = float32(common + w[mutualOverlap]*(habit.overlap+0.5)/(min(volume[in], volume[out])+1))
	}
}

// A summary is what the prior needs to know of a dyad as a whole.
type summary struct {
	messages [2]int32 // in each direction
	cells    int32
}

func (s summary) total() int32 { return s.messages[0] + s.messages[1] }

// whole is the term of a dyad's summary and span.
func (m *prior) whole(s summary, span int32) float64 {
	n, k := s.total(), s.cells
	if n == 0 {
		return 0
	}
	v := m.byCells[k] + m.byMessages[n] + m.byRepeats[n-k] + float64(n-k)*m.perRepeat[k] +
		m.bySpan[span] + m.byIdle[span-k] + float64(k-1)*m.perGap[span]
	if s.messages[0] == 0 || s.messages[1] == 0 {
		return v + m.oneWay[n]
	}
	return v + m.twoWay[n] + m.byWay[s.messages[0]] + m.byWay[s.messages[1]]
}

// step is the term of two successive events of a dyad.
func (m *prior) step(a, b event) float32 {
	slots, turn, lag := b.slot()-a.slot(), (a ^ b).direction(), b.time()-a.time()
	switch timed := a.timed() && b.timed(); {
	case slots > 0 && timed:
		return m.gap[slots] + m.across[turn] + m.lag[turn][bits.Len32(lag)] + m.timeOfDay[lag>>(phaseBits-hourBits)%(1<<hourBits)]
	case slots > 0:
		return m.gap[slots] + m.across[turn]
	case timed:
		return m.within[turn] + m.lag[turn][bits.Len32(lag)]
	}
	return m.within[turn] + m.untimed[turn]
}

// ends is the term of a dyad's users, given that it has a message from one to the other.
func (m *prior) ends(from, to int32, answered bool) float32 {
	if answered {
		return m.twoWayBias[from] + m.twoWayBias[to]
	}
	return m.oneWayBias[in][from] + m.oneWayBias[out][to]
}

// dyad is the whole term of a dyad that has messages.
func (m *prior) dyad(d *dyad) float64 {
	from, to := d.ends()[0], d.ends()[1]
	if d.messages[0] == 0 {
		from, to = to, from
	}
	v := m.whole(d.summary, d.span()) + float64(m.ends(from, to, min(d.messages[0], d.messages[1]) > 0))
	if from == to {
		v += m.selfMail * float64(d.total())
	}
	size := 1
	for k, e := range d.events[1:] {
		if v += float64(m.step(d.events[k], e)); e.slot() > d.events[k].slot() {
			v, size = v+m.byCellSize[size], 1
			continue
		}
		v, size = v+float64(m.repeatBias[from]+m.repeatBias[to]), size+1
	}
	return v + m.byCellSize[size]
}
