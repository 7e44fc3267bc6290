package matching

// A rate weighs a message against a dummy, or a packet that is never seen to leave.
// The weights of those take the receiver's probability for normalised, while the prior
// gives a sender's next message a weight that grows with those it has.
type rate struct {
	sent     []int32   // each node's matched inputs
	expected []float64 // and their number before any matching

	// The prior weights of a sender's next message add up to about (sent + offset) / scale.
	scale, offset float64
	fixed         bool // each sender keeps its expected rate
}

func newRate(p *problem) rate {
	return rate{sent: make([]int32, p.nodes), expected: p.sides[in].volume, scale: float64(p.slots) / weightPerSlot, offset: 1}
}

// perMessage turns the prior weight of a sender's next message into the probability
// of its receiver, times the sender's rate against the expected one. That rate is
// integrated out, under a gamma prior that is worth the expected messages.
// With a change of -1 it is for the sender's last message.
func (r *rate) perMessage(sender, change int32) float64 {
	n, expected := float64(r.sent[sender]+change), r.expected[sender]
	if r.fixed {
		return r.scale / (n + r.offset)
	}
	return r.scale / (n + r.offset) * (n + expected + 1) / (2*expected + 1)
}

// calibrate moves the scale so that the links are as many as the counts suggest. It is
// a step of stochastic approximation, on the odds that an input is matched.
func (r *rate) calibrate(p *problem) {
	links := r.links()
	spare := float64(len(p.sides[in].packets)) - links
	r.scale *= min(max((p.messages+1)/(links+1)*(spare+1)/(p.spare+1), 0.5), 2)
}

func (r *rate) links() (links float64) {
	for _, n := range r.sent {
		links += float64(n)
	}
	return links
}
