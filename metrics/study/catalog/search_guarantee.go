package catalog

import (
	"fmt"
	"time"

	"github.com/mixaudit/mixaudit/internal/duration"
	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics/guarantee"
	"github.com/mixaudit/mixaudit/metrics/study"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// guaranteeLadders has a ladder for each period, which starts at the least rate of
// delivered dummies that gives the guarantee. For one mean delay, a pool or a continuous
// mix needs at least as many as a timed one, so those are left out.
func guaranteeLadders(frame trace.Frame, periods []time.Duration, target guarantee.Target) ([]study.Ladder[study.MixSetting], error) {
	if _, err := target.Normal(); err != nil {
		return nil, err
	}
	noise, ok := target.LeastNoise()
	if !ok {
		return nil, fmt.Errorf("no rate of dummies gives %v", target)
	}
	var ladders []study.Ladder[study.MixSetting]
	for _, period := range periods {
		least := noise * float64(len(frame.Receivers)) / float64(len(frame.Senders)) / period.Seconds()
		ladders = append(ladders, ladder("guaranteed at "+duration.Format(period), func(times float64) study.MixSetting {
			return study.MixSetting{Mix: mix.Timed{Period: period}, Cover: trace.Cover{Deliver: words.RoundUp(times*least, 2), AlwaysOnline: true}}
		}, 1, 1.25, 8))
	}
	return ladders, nil
}
