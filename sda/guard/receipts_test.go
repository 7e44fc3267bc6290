package guard

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// Each of 100 users writes eight times in two weeks, and a receipt comes back at once.
func TestReceiptsShowAmongDummies(t *testing.T) {
	traffic := ring(100, 8)
	traffic.Epoch, traffic.Epochs = trace.Week, 2
	for i, m := range traffic.Messages {
		traffic.Messages[i].Time = m.Time * 300
		receipt := trace.Message{Pair: trace.Pair{From: trace.Sender(m.To), To: trace.Receiver(m.From)}, Time: m.Time*300 + 200*time.Millisecond}
		traffic.Messages = append(traffic.Messages, receipt)
	}
	slices.SortFunc(traffic.Messages, func(a, b trace.Message) int { return cmp.Compare(a.Time, b.Time) })
	for _, inDay := range []float64{0, 50, 200} { // the last are drawn as counts
		config := mix.Config{TimeEntries: true, Cover: trace.Cover{Deliver: inDay / trace.Day.Seconds(), AlwaysOnline: inDay > 0}}
		if got := exposure(Receipts{}, traffic, config); got < 0.9 {
			t.Errorf("with %v dummies a day it exposes %v", inDay, got)
		}
	}
}
