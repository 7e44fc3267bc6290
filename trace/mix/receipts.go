package mix

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/trace"
)

// A receipt is a reply that a program sends, after a lag that varies little. Two users who exchange many of them send
// at that lag more often than their other packets do, which counts would hide. So each such message begins a run.
const (
	narrowestBand, widestBand = time.Second / 32, 256 * time.Second // of their lags
	slowestReceipt            = 15 * time.Minute

	leastReceiptEvidence = 3 // of a dyad, in nats; with less, an observer of every packet names hardly any
)

// A turn is a message, and the next one of its dyad, which goes the other way.
type turn struct {
	first, answer int
	lag           time.Duration
}

// findReceipts reports which messages are receipts or have one, in the dyads that those give away.
func (g *generator) findReceipts(messages []trace.Message) []bool {
	found := make([]bool, len(messages))
	online, sent := make([]float64, len(g.frame.Senders)), make([]float64, len(g.frame.Senders))
	for _, on := range g.sessions {
		online[on.from] += (on.end - on.start).Seconds()
		sent[on.from] += float64(len(on.messages))
	}
	for users, turns := range g.quickTurns(messages) {
		a, b := users[0], users[1]
		both, rateA, rateB := min(online[a], online[b]), sent[a]/online[a], sent[b]/online[b]
		ofMessages, ofPackets := 2*both*rateA*rateB, 2*both*(rateA+g.cover.Rate())*(rateB+g.cover.Rate())
		for _, x := range clearestBand(turns, ofMessages, ofPackets) {
			found[x.first], found[x.answer] = true, true
		}
	}
	return found
}

// clearestBand returns the turns in the band of lags with the most evidence, if that is enough. By chance, a
// second of lags holds so many coincidences of the users' messages, and of all their packets. A late band
// is one of many, and pays for that choice.
func clearestBand(turns []turn, ofMessages, ofPackets float64) (best []turn) {
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Compare(a.lag, b.lag) })
	most := float64(leastReceiptEvidence)
	for width := narrowestBand; width <= widestBand; width *= 2 {
		first := 0
		for last, x := range turns {
			for x.lag-turns[first].lag > width {
				first++
			}
			excess, choice := float64(last+1-first)-ofMessages*width.Seconds(), math.Log(max(x.lag.Seconds()/width.Seconds(), 1))
			if evidence := excess*gapEvidence(ofPackets*width.Seconds()/excess) - choice; excess > 0 && evidence > most {
				best, most = turns[first:last+1], evidence
			}
		}
	}
	return best
}

// quickTurns returns each dyad's turns that may be receipts.
func (g *generator) quickTurns(messages []trace.Message) map[[2]trace.Sender][]turn {
	asSender := make([]trace.Sender, len(g.frame.Receivers))
	for to, name := range g.frame.Receivers {
		from, ok := g.frame.Sender(name)
		if asSender[to] = from; !ok {
			asSender[to] = -1
		}
	}
	turns, last := map[[2]trace.Sender][]turn{}, map[[2]trace.Sender]int{}
	for i, m := range messages {
		other := asSender[m.To]
		if other < 0 || other == m.From {
			continue
		}
		dyad := [2]trace.Sender{min(m.From, other), max(m.From, other)}
		if before, ok := last[dyad]; ok && messages[before].From == other && g.sent[i]-g.sent[before] <= slowestReceipt {
			turns[dyad] = append(turns[dyad], turn{before, i, (g.sent[i] - g.sent[before]).Abs()})
		}
		last[dyad] = i
	}
	return turns
}
