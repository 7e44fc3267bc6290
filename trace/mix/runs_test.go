package mix

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/mixaudit/mixaudit/trace"
)

func TestRunsKeepTheirTimesAmongCounts(t *testing.T) {
	const messages, gap, rate = 200, 3 * time.Second, 0.2
	traffic, start := uniform(5, 50, trace.Day, 1, 1), 5*time.Hour
	for k := range time.Duration(messages) {
		traffic.Messages = append(traffic.Messages, trace.Message{Pair: trace.Pair{From: 2, To: 1}, Time: start + k*gap})
	}
	slices.SortFunc(traffic.Messages, func(a, b trace.Message) int { return cmp.Compare(a.Time, b.Time) })
	for _, c := range []trace.Cover{{Drop: rate, AlwaysOnline: true}, {Loop: rate, Idle: time.Hour}} {
		var inside, outside int
		for b := range replay(t, traffic, Config{Mix: Timed{6 * time.Hour}, Cover: c}).Observed.Batches() {
			for _, a := range b.Arrivals {
				switch {
				case a.User != 2 || a.First < start || a.First > start+(messages-1)*gap:
					outside++
				case a.N == 1:
					inside++
				default:
					t.Errorf("%+v: %+v sums up a part of the run", c, a)
				}
			}
		}
		// The run has 120 dummies, give or take 11.
		if inside < messages+80 || inside > messages+160 || outside > 100 {
			t.Errorf("%+v: %d arrivals are in the run, and %d outside it", c, inside, outside)
		}
	}
}

func TestOnlyLightCoverFromSendersAlwaysOnlineKeepsEveryTime(t *testing.T) {
	for inDay, want := range map[float64]bool{90: true, 110: false} {
		singly := true
		c := Config{Cover: trace.Cover{Drop: inDay / trace.Day.Seconds(), AlwaysOnline: true}}
		for b := range replay(t, uniform(5, 50, trace.Day, 2, 1), c).Observed.Batches() {
			singly = singly && !slices.ContainsFunc(b.Arrivals, func(a trace.Arrival) bool { return a.First < a.Last })
		}
		if singly != want {
			t.Errorf("with %v dummies a day, that every packet is timed is %v", inDay, singly)
		}
	}
}
