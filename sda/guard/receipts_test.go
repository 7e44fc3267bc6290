package guard

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// answered has each of 100 users write so often in two weeks, and a receipt come back within a range of lags.
func answered(each int, least, most time.Duration) trace.Traffic {
	traffic, rng := ring(100, each), seed.Rand(1, "receipts")
	traffic.Epoch, traffic.Epochs = trace.Week, 2
	for i, m := range traffic.Messages {
		traffic.Messages[i].Time = m.Time * 300
		lag := least + time.Duration(rng.Float64()*float64(most-least))
		traffic.Messages = append(traffic.Messages, trace.Message{Pair: trace.Pair{From: trace.Sender(m.To), To: trace.Receiver(m.From)}, Time: m.Time*300 + lag})
	}
	slices.SortFunc(traffic.Messages, func(a, b trace.Message) int { return cmp.Compare(a.Time, b.Time) })
	return traffic
}

func amongDummies(inDay float64) mix.Config {
	return mix.Config{TimeEntries: true, Cover: trace.Cover{Deliver: inDay / trace.Day.Seconds(), AlwaysOnline: inDay > 0}}
}

func TestReceiptsShowAmongDummies(t *testing.T) {
	for name, traffic := range map[string]trace.Traffic{
		"at once":           answered(8, 200*time.Millisecond, 200*time.Millisecond),
		"after ten minutes": answered(16, 600*time.Second, 600*time.Second+50*time.Millisecond),
		"within a minute":   answered(200, 20*time.Second, time.Minute),
	} {
		for _, inDay := range []float64{0, 50, 200} { // the last are drawn as counts
			if got := exposure(Receipts{}, traffic, amongDummies(inDay)); got < 0.9 {
				t.Errorf("%s, with %v dummies a day, it exposes %v", name, inDay, got)
			}
		}
	}
}

// Two busy contacts often send together by chance. A record of counts must not single those times out.
func TestChanceMakesNoReceipts(t *testing.T) {
	traffic := ring(40, 2800)
	traffic.Epoch, traffic.Epochs = trace.Week, 8
	for i, m := range traffic.Messages {
		traffic.Messages[i].To, traffic.Messages[i].Time = trace.Receiver(m.From^1), m.Time*8*7*24
	}
	config := amongDummies(110)
	config.Mix = mix.Timed{Period: trace.Week}
	if got := exposure(Receipts{}, traffic, config); got > 0.1 {
		t.Errorf("it exposes %v", got)
	}
}
