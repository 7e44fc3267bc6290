package matching

import (
	"context"
	"math/rand/v2"

	"github.com/mixaudit/mixaudit/internal/turns"
)

// findExchanges returns the nodes whose entry times say that they answer each other.
func (p *problem) findExchanges(ctx context.Context) ([]turns.Exchange, error) {
	var sends []turns.Send
	for i, packet := range p.sides[in].packets {
		if node := p.sides[in].node[i]; p.event[i].timed() && packet.Real >= leastCount && p.sides[out].volume[node] > 0 {
			sends = append(sends, turns.Send{At: packet.Time.Seconds(), User: node, Packet: int32(i), Real: packet.Real})
		}
	}
	messages := make([]float64, p.nodes)
	for node := range messages {
		messages[node] = p.sides[in].volume[node] + p.sides[out].volume[node]
	}
	return turns.Find(ctx, sends, messages)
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
