package mixnet

import (
	"maps"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
)

// falseDiscoveries is the number of wrong pairs for each right one, up to which a pair's
// count is taken to single it out. Exposure allows 1 in 9; the rest is for what else an
// observer knows.
const falseDiscoveries = 0.15

// countedPairs returns the pairs that stand out from the dummies that reach their
// receivers. Where neither end of a packet shows that it is real, only its pair's
// count does. So that count is drawn, and tested.
func (s *shortcut) countedPairs() map[trace.Pair]bool {
	byPair, places := map[trace.Pair][]*target{}, 0.0
	for i := range s.targets {
		g := &s.targets[i]
		if rate, n := s.exitDummies(g); rate > 0 {
			byPair[g.Pair], places = append(byPair[g.Pair], g), max(places, n)
		}
	}
	sent := map[trace.Pair][]time.Duration{}
	for _, p := range s.packets {
		if pair := s.written[p.message].Pair; !p.lost && byPair[pair] != nil {
			sent[pair] = append(sent[pair], p.sent)
		}
	}
	pValues := map[trace.Pair]float64{}
	for p, messages := range byPair {
		slices.Sort(sent[p])
		pValues[p] = s.pValue(messages, sent[p])
	}
	return discoveries(pValues, float64(len(s.clients))*places)
}

// discoveries returns the real pairs that pass Benjamini and Hochberg's test, among
// so many pairs in all.
func discoveries(pValues map[trace.Pair]float64, tests float64) map[trace.Pair]bool {
	sorted := slices.Sorted(maps.Values(pValues))
	for n := len(sorted); n > 0 && sorted[n-1] > falseDiscoveries*float64(n)/max(tests, float64(len(pValues))); n-- {
		sorted = sorted[:n-1]
	}
	found := map[trace.Pair]bool{}
	for pair, p := range pValues {
		found[pair] = len(sorted) > 0 && p <= sorted[len(sorted)-1]
	}
	return found
}

// scanStep is the ratio of two lengths of time over which a pair's packets are counted.
const scanStep = 4

// pValue draws the dummies between one pair, and returns how likely they alone are to
// reach its count: in the whole window, or in its busiest stretch of any length. That
// is a scan statistic, over the times at which the pair's packets were sent.
func (s *shortcut) pValue(messages []*target, sent []time.Duration) float64 {
	var falseCandidates, online float64
	for _, g := range messages {
		n := s.onlineCount.at(g.sent) / float64(len(messages))
		online += n
		falseCandidates += n * (s.cover.Rate() - s.cover.Additive().Loop) * g.kept * s.lagTo(g, g.entryError).width()
	}
	g := messages[0]
	rate, places := s.exitDummies(g)
	from, rng := s.clients[g.From], seed.Rand(s.seed, "count", int(g.From), int(g.To))
	tail := func(packets int, dummies float64) float64 {
		if dummies > 1e4 {
			return distuv.UnitNormal.Survival(float64(packets)/math.Sqrt(dummies) + rng.NormFloat64())
		}
		return mathext.GammaIncReg(float64(packets)+distuv.Poisson{Lambda: dummies, Src: rng}.Rand(), dummies)
	}
	// Exits that have other candidates blur the count as so many times the dummies would.
	rate, inflation := rate/places, 1+falseCandidates
	whole := from.online.length().Seconds()
	best := tail(len(sent), rate*whole*inflation)
	for length := s.span / scanStep; length.Seconds() > s.lagTo(g, 0).width(); length /= scanStep {
		start, packets := busiest(sent, length)
		if packets < 2 {
			break
		}
		seconds := from.online.within(interval{start, start + length}).Seconds()
		// The receiver's own count rules out most stretches, if the burst shows in it.
		stretches := 1 + (whole/seconds-1)*tail(packets, rate*seconds*online)
		best = min(best, stretches*tail(packets, rate*seconds*inflation))
	}
	return best
}

// busiest returns the start of the stretch of some length that holds the most of the sorted times.
func busiest(times []time.Duration, length time.Duration) (start time.Duration, most int) {
	first := 0
	for i, t := range times {
		for t-times[first] >= length {
			first++
		}
		if i+1-first > most {
			start, most = times[first], i+1-first
		}
	}
	return start, most
}

// guessedPairs returns the pairs that an observer who follows packets only as far as
// a gateway names by guessing among its users. It is told who receives anything, and
// which guesses are right. If the receiver writes back, only those count who also
// write to the sender's gateway.
func (s *shortcut) guessedPairs() map[trace.Pair]bool {
	type toGateway struct {
		from    trace.Receiver
		gateway int
	}
	writes, writers := map[toGateway]bool{}, map[[2]int]int{} // writers at one gateway, to another
	for _, g := range s.targets {
		from := s.clients[g.From]
		if link := (toGateway{from.self, s.users[g.To].gateway}); !writes[link] {
			writes[link] = true
			writers[[2]int{from.gateway, link.gateway}]++
		}
	}
	receivers, counted := make([]int, s.Gateways), map[trace.Receiver]bool{}
	for _, m := range s.written {
		if !counted[m.To] {
			counted[m.To] = true
			receivers[s.users[m.To].gateway]++
		}
	}
	guessed := map[trace.Pair]bool{}
	for _, g := range s.targets {
		from, to := s.clients[g.From], &s.users[g.To]
		anonymitySet := receivers[to.gateway]
		if writes[toGateway{to.self, from.gateway}] {
			anonymitySet = writers[[2]int{to.gateway, from.gateway}]
		}
		guessed[g.Pair] = s.chance("guess", int(g.From), int(g.To))*float64(anonymitySet) <= 1
	}
	return guessed
}
