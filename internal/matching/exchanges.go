package matching

import (
	"context"
	"math/rand/v2"

	"github.com/mixaudit/mixaudit/internal/turns"
	"github.com/mixaudit/mixaudit/trace"
)

// findExchanges returns the nodes whose times say that they answer each other. Those are the entries'
// times, unless cover hides the entries better than a quick mix blurs the exits.
func (p *problem) findExchanges(ctx context.Context, o *trace.Observed, rng *rand.Rand) ([]turns.Exchange, error) {
	side := in
	if turns.Survive(o) && p.sides[in].identified() < min(leastIdentified, p.sides[out].identified()) {
		side = out
	}
	var sends []turns.Send
	for i, packet := range p.sides[side].packets {
		send := turns.Send{At: packet.Time.Seconds(), User: p.sides[side].node[i], Packet: int32(i), Real: packet.Real}
		if packet.Real < leastCount || p.sides[1-side].volume[send.User] == 0 || side == in && !p.event[i].timed() {
			continue
		}
		if side == out {
			send.At = turns.ExitTime(o, int(packet.Seen), rng)
		}
		sends = append(sends, send)
	}
	messages := make([]float64, p.nodes)
	for node := range messages {
		messages[node] = p.sides[in].volume[node] + p.sides[out].volume[node]
	}
	exchanges, err := turns.Find(ctx, sends, messages)
	for k := 0; k < len(exchanges) && side == out; k++ {
		exchanges[k].Turns = nil // which point to no input
	}
	return exchanges, err
}

// drawExchanges returns hints at the very packets that were the turns of some likely exchanges. A chain
// would seldom find those, as a reply gains nothing from its time until both messages are in place.
// Where the counts are inexact they do not lead it to the dyads' other messages, so it gets pseudocounts too.
func (p *problem) drawExchanges(exchanges []turns.Exchange, inexact bool, rng *rand.Rand) (from start) {
	between := func(s, other turns.Send, rank float32) hint {
		return hint{s.User, other.User, span{s.Packet, s.Packet + 1}, p.reach(in, s.Packet), rank}
	}
	for _, e := range exchanges {
		if e.Odds < 1 || rng.Float64() >= e.Chance() {
			continue
		}
		if inexact {
			from.pseudocounts = append(from.pseudocounts, pseudocount{e.Users, float32(messagesPerReply * e.Replies), 1})
		}
		for _, t := range e.Turns {
			if rank := race(t.Chance, rng); rank < 1 {
				from.hints = append(from.hints, between(t.First, t.Answer, rank), between(t.Answer, t.First, rank))
			}
		}
	}
	sortHints(from.hints)
	return from
}
