package matching

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mixaudit/mixaudit/trace"
)

// A slotCount is a user's expected number of messages in a slot.
type slotCount struct {
	slot     int32
	messages float32
}

// activities returns each user's active slots, in order.
func (p *problem) activities(side, users int, slotOf func(side, packet int) int32) [][]slotCount {
	all := make([][]slotCount, users)
	for i, packet := range p.sides[side].packets {
		own, slot := all[packet.User], slotOf(side, i)
		if len(own) == 0 || own[len(own)-1].slot < slot {
			own = append(own, slotCount{slot: slot})
		}
		own[len(own)-1].messages += packet.Real
		all[packet.User] = own
	}
	return all
}

// namesakes returns the senders and receivers who share a name, in order.
func namesakes(frame trace.Frame) (pairs []trace.Pair) {
	for to, name := range frame.Receivers {
		if from, ok := frame.Sender(name); ok {
			pairs = append(pairs, trace.Pair{From: from, To: trace.Receiver(to)})
		}
	}
	return pairs
}

// numberNodes numbers the senders and then the receivers, apart from those who are
// the same user as a sender.
func (p *problem) numberNodes(frame trace.Frame, users []trace.Pair) {
	p.joined = len(users) > 0
	senders, receivers := make([]int32, len(frame.Senders)), make([]int32, len(frame.Receivers))
	for from := range senders {
		senders[from] = int32(from)
	}
	p.nodes = len(senders)
	for to := range receivers {
		if len(users) > 0 && int(users[0].To) == to {
			receivers[to], users = int32(users[0].From), users[1:]
			continue
		}
		receivers[to] = int32(p.nodes)
		p.nodes++
	}
	p.sides[in].nodeOf, p.sides[out].nodeOf = senders, receivers
}

// sameUsers decides whether namesakes are one user. The more of the traffic is theirs, the less
// likely it is that their names coincide by chance. Steady loops can make it seem that
// they receive when they do not send, so under those their times count only in favour.
func (p *problem) sameUsers(namesakes []trace.Pair, active [2][][]slotCount, looped bool) bool {
	var named, all [2]float64
	for side := range active {
		for _, own := range active[side] {
			all[side] += total(own)
		}
	}
	for _, pair := range namesakes {
		named[in], named[out] = named[in]+total(active[in][pair.From]), named[out]+total(active[out][pair.To])
	}
	evidence := p.togetherness(namesakes, active)
	if math.IsNaN(evidence) || looped && evidence < 0 {
		evidence = 0
	}
	return evidence+nameOdds*(2*min(named[in]/all[in], named[out]/all[out])-1) > 0
}

func total(counts []slotCount) (messages float64) {
	for _, c := range counts {
		messages += float64(c.messages)
	}
	return messages
}

// togetherness returns the log likelihood ratio that users receive when their namesakes send. It
// correlates the two, less the rhythm that all users share, and weighs the mean correlation.
func (p *problem) togetherness(namesakes []trace.Pair, active [2][][]slotCount) float64 {
	var rhythm, rest [2][]float64
	for side := range rhythm {
		rhythm[side], rest[side] = make([]float64, p.slots), make([]float64, p.slots)
		for _, own := range active[side] {
			addRoots(rhythm[side], own)
		}
		floats.Scale(1/floats.Sum(rhythm[side]), rhythm[side])
	}
	var correlations, weights []float64
	for _, pair := range namesakes {
		for side, user := range [2]int32{int32(pair.From), int32(pair.To)} {
			clear(rest[side])
			addRoots(rest[side], active[side][user])
			floats.AddScaled(rest[side], -floats.Sum(rest[side]), rhythm[side])
		}
		if r := stat.Correlation(rest[in], rest[out], nil); !math.IsNaN(r) {
			slots := min(len(active[in][pair.From]), len(active[out][pair.To]))
			correlations, weights = append(correlations, r), append(weights, math.Sqrt(float64(slots)))
		}
	}
	mean, variance := stat.PopMeanVariance(correlations, weights)
	users := math.Pow(floats.Sum(weights), 2) / floats.Dot(weights, weights)
	expected := sameUserCorrelation * p.sides[in].identified() * p.sides[out].identified() // as dummies weaken it
	return expected * (mean - expected/2) * users / max(variance, 1/float64(p.slots))
}

// addRoots adds the square roots of some counts, whose variance is about constant.
func addRoots(sums []float64, counts []slotCount) {
	for _, a := range counts {
		sums[a.slot] += math.Sqrt(float64(a.messages))
	}
}

// A habit sums up when a node is active.
type habit struct {
	active  float64 // its slots with a message, counting each side
	overlap float64 // its messages that one the other way in the same slot could answer
}

func (p *problem) findHabits(active [2][][]slotCount) {
	p.habits = make([]habit, p.nodes)
	sent := make([][]slotCount, p.nodes)
	for side := range active {
		for user, own := range active[side] {
			node := p.sides[side].nodeOf[user]
			for _, a := range own {
				p.habits[node].active += float64(min(a.messages, 1))
				if k, ok := slices.BinarySearchFunc(sent[node], a, func(a, b slotCount) int { return int(a.slot - b.slot) }); ok {
					p.habits[node].overlap += float64(min(a.messages, sent[node][k].messages))
				}
			}
			sent[node] = own // the inputs' side comes first
		}
	}
	for node := range p.nodes {
		p.largest = max(p.largest, len(p.sides[in].byNode[node])+len(p.sides[out].byNode[node]))
	}
}
