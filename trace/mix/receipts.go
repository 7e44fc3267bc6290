package mix

import (
	"time"

	"github.com/mixaudit/mixaudit/trace"
)

// A receipt is a reply that a program sends at once. Two users who exchange many of them send at the same moments
// more often than their dummies do, which counts would hide. So each such message begins a run.
const (
	quickestReceipt, slowestReceipt = time.Second / 4, 16 * time.Second

	leastReceiptEvidence = 3 // of a dyad, in nats; with less, an observer of every packet names hardly any
)

// findReceipts reports which messages are receipts or have one, in the dyads that those give away.
func (g *generator) findReceipts(messages []trace.Message) []bool {
	found, online := make([]bool, len(messages)), make([]float64, len(g.frame.Senders))
	for _, on := range g.sessions {
		online[on.from] += (on.end - on.start).Seconds()
	}
	for users, turns := range g.quickTurns(messages) {
		for window := quickestReceipt; window <= slowestReceipt; window *= 2 {
			var within []int
			for _, turn := range turns {
				if (g.sent[turn[1]] - g.sent[turn[0]]).Abs() <= window {
					within = append(within, turn[:]...)
				}
			}
			byChance := 2 * window.Seconds() * g.cover.Rate() * g.cover.Rate() * min(online[users[0]], online[users[1]])
			if n := float64(len(within) / 2); n > 0 && n*gapEvidence(byChance/n) >= leastReceiptEvidence {
				for _, message := range within {
					found[message] = true
				}
				break
			}
		}
	}
	return found
}

// quickTurns returns each dyad's messages that are soon followed by one the other way, with that one.
func (g *generator) quickTurns(messages []trace.Message) map[[2]trace.Sender][][2]int {
	asSender := make([]trace.Sender, len(g.frame.Receivers))
	for to, name := range g.frame.Receivers {
		from, ok := g.frame.Sender(name)
		if asSender[to] = from; !ok {
			asSender[to] = -1
		}
	}
	turns, last := map[[2]trace.Sender][][2]int{}, map[[2]trace.Sender]int{}
	for i, m := range messages {
		other := asSender[m.To]
		if other < 0 || other == m.From {
			continue
		}
		dyad := [2]trace.Sender{min(m.From, other), max(m.From, other)}
		if before, ok := last[dyad]; ok && messages[before].From == other && g.sent[i]-g.sent[before] <= slowestReceipt {
			turns[dyad] = append(turns[dyad], [2]int{before, i})
		}
		last[dyad] = i
	}
	return turns
}
