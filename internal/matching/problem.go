package matching

import (
	"context"
	"math"

	"github.com/mixaudit/mixaudit/internal/cover"
	"github.com/mixaudit/mixaudit/internal/turns"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/delay"
)

// The two sides of the mix.
const (
	in  = 0
	out = 1
)

// none stands for a missing packet, user or dyad.
const none = -1

// A span is a run of packets, from lo to hi-1.
type span struct{ lo, hi int32 }

func (s span) len() int32         { return s.hi - s.lo }
func (s span) holds(i int32) bool { return s.lo <= i && i < s.hi }

// meet returns the packets of both.
func (s span) meet(t span) span { return span{max(s.lo, t.lo), min(s.hi, t.hi)} }

// A side holds the candidate packets that enter the mix, or those that leave it.
type side struct {
	packets []cover.Packet
	node    []int32   // of each packet
	nodeOf  []int32   // of each user
	byNode  [][]int32 // each node's packets, in order
	volume  []float64 // each node's expected number of messages
	total   float64

	start []int32 // each batch's first packet, and then the number of packets
	hull  []span  // for each batch, the batches of the other side that its packets can be matched in
}

// A problem is what every chain shares: the packets, their users, and how the mix
// can link them. A node of the contact graph is a sender, a receiver, or a user
// who is both.
type problem struct {
	sides [2]side
	delay *delay.Model

	nodes   int
	joined  bool // some nodes both send and receive
	largest int  // the most packets of any node

	slots  int
	event  []event // of each input
	habits []habit // of each node

	// messages is how many links a matching is expected to have, and spare how many
	// inputs it leaves unmatched.
	messages, spare float64

	blurred    bool         // loops blur the times of the messages
	singledOut []cover.Hint // the pairs that stand out among delivered dummies
}

// newProblem sets up a problem. Unless replies is set, no node is on both sides.
func newProblem(ctx context.Context, o *trace.Observed, replies bool, workers int) (*problem, error) {
	candidates, err := cover.FindCandidates(ctx, o, workers)
	if err != nil {
		return nil, err
	}
	p, frame := &problem{delay: candidates.Delay}, o.Frame()
	p.sides[in].packets, p.sides[out].packets = candidates.In, candidates.Out
	p.singledOut, p.blurred = candidates.Hints, candidates.Delay != o.Delay()
	slotOf := p.divideTime(candidates.Times, frame, o.Public().Cover.AlwaysOnline && turns.Survive(o))
	active := [2][][]slotCount{p.activities(in, len(frame.Senders), slotOf), p.activities(out, len(frame.Receivers), slotOf)}
	var users []trace.Pair
	if named := namesakes(frame); replies && p.sameUsers(named, active, steadyLoops(o.Public())) {
		users = named
	}
	p.numberNodes(frame, users)
	p.sides[in].index(p.nodes, p.delay.Len(), p.delay.Exits)
	p.sides[out].index(p.nodes, p.delay.Len(), p.delay.Entries)
	p.findHabits(active)
	for _, packet := range candidates.In {
		p.messages += float64(packet.Real) * (1 - p.delay.Unseen(int(packet.Batch)))
	}
	p.messages = min(p.messages, p.sides[out].total)
	p.spare = float64(len(candidates.In)) - p.messages
	return p, ctx.Err()
}

// steadyLoops reports whether senders are always online, and send loops.
func steadyLoops(public trace.Public) bool {
	return public.Cover.AlwaysOnline && public.Features()&trace.LoopDummies != 0
}

// identified returns the probability of a typical message's packet: 1 if there are no dummies.
func (s *side) identified() float64 {
	var sum, squares float64
	for _, packet := range s.packets {
		sum, squares = sum+float64(packet.Real), squares+float64(packet.Real*packet.Real)
	}
	return squares / max(sum, math.SmallestNonzeroFloat64)
}

func (s *side) index(nodes, batches int, hull func(batch int) (first, end int)) {
	s.node, s.volume = make([]int32, len(s.packets)), make([]float64, nodes)
	s.start, s.hull = make([]int32, batches+1), make([]span, batches)
	sizes := make([]int, nodes)
	for i, packet := range s.packets {
		node := s.nodeOf[packet.User]
		s.node[i] = node
		sizes[node]++
		s.volume[node] += float64(packet.Real)
		s.total += float64(packet.Real)
		s.start[packet.Batch+1]++
	}
	for b := range batches {
		if s.start[b+1] > 0 {
			first, end := hull(b)
			s.hull[b] = span{int32(first), int32(max(first, end))}
		}
		s.start[b+1] += s.start[b]
	}
	s.byNode = carve[int32](sizes)
	for i, node := range s.node {
		s.byNode[node] = append(s.byNode[node], int32(i))
	}
}

// garbage returns about how many bytes each stage leaves behind: the screen, the starts and the chains.
func (p *problem) garbage() int { return 200 * int(p.messages) }

// carve returns empty lists of the given capacities, from one allocation.
func carve[T any](sizes []int) [][]T {
	total := 0
	for _, n := range sizes {
		total += n
	}
	lists, space := make([][]T, len(sizes)), make([]T, total)
	for k, n := range sizes {
		lists[k], space = space[:0:n], space[n:]
	}
	return lists
}

// of returns a user's packets, in order.
func (s *side) of(user int32) []int32 { return s.byNode[s.nodeOf[user]] }

// within returns the packets of a run of batches.
func (s *side) within(batches span) span { return span{s.start[batches.lo], s.start[batches.hi]} }

// reach returns the packets of the other side that the delay may link a packet with.
func (p *problem) reach(side int, packet int32) span {
	own := &p.sides[side]
	return p.sides[1-side].within(own.hull[own.packets[packet].Batch])
}

// A link is an input and an output, by side. A missing end leaves the other unmatched.
type link [2]int32

func (l link) whole() bool { return l[in]|l[out] >= 0 }
