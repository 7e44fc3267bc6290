package turns

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// An Exchange is two users who may be answering each other.
type Exchange struct {
	Users   [2]int32
	Odds    float64
	Replies float64 // the quick ones each way, if it is real
	Turns   []Turn

	prior float64 // odds
	turns []turn
}

// A Turn is a send, and one of the other user's soon after it.
type Turn struct {
	First, Answer Send
	Chance        float32 // that it is a reply, if the exchange is real
}

// Chance returns the probability that the exchange is real.
func (e *Exchange) Chance() float64 { return e.Odds / (1 + e.Odds) }

// Find returns the exchanges that have some chance, given how many messages each user sends
// and receives in all. It reorders the sends.
func Find(ctx context.Context, sends []Send, messages []float64) ([]Exchange, error) {
	t := newTimeline(sends, len(messages))
	exchanges, err := t.screen(ctx, messages, 2)
	if err != nil {
		return nil, err
	}
	return t.settle(exchanges), ctx.Err()
}

// settle refits the screened exchanges, and returns those that keep some chance.
func (t *timeline) settle(exchanges []Exchange) []Exchange {
	for range refits {
		t.refit(exchanges)
	}
	exchanges = slices.DeleteFunc(exchanges, func(e Exchange) bool { return e.Chance() <= leastChance })
	for k := range exchanges {
		e := &exchanges[k]
		for _, x := range e.turns {
			rate := float32(e.Replies) * x.rate
			e.Turns = append(e.Turns, Turn{t.sends[x.first], t.sends[x.answer], rate / (rate + t.background[x.answer])})
		}
		e.turns = nil
	}
	return exchanges
}

// screen weighs each two users who took so many turns, as if neither had another contact. The
// prior is a configuration model, with degrees in step with the users' messages.
func (t *timeline) screen(ctx context.Context, messages []float64, leastTurns int) (exchanges []Exchange, err error) {
	clear(t.lastSearch)
	var users, total float64
	for user, own := range t.byUser {
		if len(own) > 0 {
			users, total = users+1, total+messages[user]
		}
	}
	turns := make([][]turn, len(messages)) // with each other user
	var others []int32
	for user := range int32(len(messages)) {
		for other, x := range t.turnsOf(user) {
			if len(turns[other]) == 0 {
				others = append(others, other)
			}
			turns[other] = append(turns[other], x)
		}
		for _, other := range others {
			e := Exchange{Users: [2]int32{user, other}, prior: exchangesPerUser * users * messages[user] * messages[other] / (total * total), turns: turns[other]}
			if turns[other] = turns[other][:0]; len(e.turns) < leastTurns {
				continue
			}
			if t.weigh(&e); e.Chance() > leastChance {
				e.turns = slices.Clone(e.turns)
				exchanges = append(exchanges, e)
			}
		}
		if others = others[:0]; ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return exchanges, nil
}

// unanswered is the prior of each of replyCounts, times the chance that no reply came either way.
var unanswered = func() (weights [len(replyCounts)]float64) {
	var sum float64
	for k, n := range replyCounts {
		weights[k], sum = math.Exp(-2*n)/n, sum+1/n
	}
	floats.Scale(1/sum, weights[:])
	return weights
}()

// weigh sets an exchange's posterior, given the rates without it.
func (t *timeline) weigh(e *Exchange) {
	const certain = 1e100 // a greater likelihood ratio might overflow
	ratios := unanswered
	for _, x := range e.turns {
		lift := float64(t.sends[x.answer].Real * x.rate / (t.background[x.answer] + max(t.prompted[x.answer], 0)))
		for k, n := range replyCounts {
			ratios[k] *= 1 + n*lift
		}
		if top := floats.Max(ratios[:]); top > certain {
			floats.Scale(certain/top, ratios[:])
		}
	}
	ratio := floats.Sum(ratios[:])
	e.Odds, e.Replies = e.prior*ratio, floats.Dot(ratios[:], replyCounts[:])/ratio
}

// refit lets the exchanges explain each other's turns away, from the weakest on.
func (t *timeline) refit(exchanges []Exchange) {
	prompt := func(e *Exchange, sign float64) {
		for _, x := range e.turns {
			t.prompted[x.answer] += float32(sign*e.Chance()*e.Replies) * x.rate
		}
	}
	clear(t.prompted)
	for k := range exchanges {
		prompt(&exchanges[k], 1)
	}
	t.fitBackground()
	slices.SortStableFunc(exchanges, func(a, b Exchange) int { return cmp.Compare(a.Chance()*a.Replies, b.Chance()*b.Replies) })
	for k := range exchanges {
		prompt(&exchanges[k], -1)
		t.weigh(&exchanges[k])
		prompt(&exchanges[k], 1)
	}
}
