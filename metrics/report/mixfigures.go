package report

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/duration"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/study"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/evolution"
)

func shareAxis(label string) Axis { return Axis{Label: label, Percent: true, Include: []float64{0, 1}} }

func exposureAxis() Axis { return shareAxis("real pairs named at 90% precision") }

func diagonal(name string) Line {
	return Line{Name: name, X: []float64{0, 1}, Y: []float64{0, 1}, Style: Reference}
}

func (l *Line) add(x, y float64) { l.X, l.Y = append(l.X, x), append(l.Y, y) }

func (l *Line) addBetween(x, y, low, high float64) {
	l.add(x, y)
	l.Low, l.High = append(l.Low, low), append(l.High, high)
}

// PairOverTime draws what the named estimator inferred about one pair, with its
// 95% band if it gives one, and the truth. A negative estimate is drawn as 0.
func PairOverTime(name string, o metrics.Outcome) Chart {
	truth := Line{Name: "really sent", Style: Truth}
	estimate := Line{Name: name, Low: o.Estimate.Low, High: o.Estimate.High}
	for epoch, n := range o.Truth {
		truth.add(float64(epoch+1), float64(n))
	}
	for epoch, mean := range o.Estimate.Mean {
		estimate.add(float64(epoch+1), max(mean, 0))
	}
	title := "Messages of one pair"
	if len(estimate.Low) > 0 {
		title += ", with the 95% band"
	}
	return Chart{
		Title: title, X: Axis{Label: "epoch"}, Y: Axis{Label: "messages", Include: []float64{0}},
		Lines: []Line{truth, estimate},
	}
}

// ConversationErrors draws each estimator's squared errors in the epochs of pairs that talked.
func ConversationErrors(scores ...study.EstimatorScore) BoxPlot {
	return errorBoxes("Error on pairs that talked", scores, func(s study.EstimatorScore) *study.PairScores { return s.Conversations })
}

// SilentErrors is [ConversationErrors] for pairs that never talked.
func SilentErrors(scores ...study.EstimatorScore) BoxPlot {
	return errorBoxes("Error on pairs that never talked", scores, func(s study.EstimatorScore) *study.PairScores { return s.Silent })
}

func errorBoxes(title string, scores []study.EstimatorScore, pairs func(study.EstimatorScore) *study.PairScores) BoxPlot {
	b := BoxPlot{Title: title, X: Axis{Label: "squared error in an epoch's messages", Log: true}, Label: "estimator"}
	for _, s := range scores {
		if p := pairs(s); p != nil {
			b.Boxes = append(b.Boxes, NamedBox{s.Name, p.ByEpoch})
		}
	}
	return b
}

// ROC draws how well each estimator finds the epochs in which a pair talks much.
// Set X.Log to see the low false-positive rates.
func ROC(scores ...study.EstimatorScore) Chart {
	c := Chart{Title: "Finding a pair's heavy epochs", X: shareAxis("light epochs called heavy"), Y: shareAxis("heavy epochs found")}
	for _, s := range scores {
		l := Line{Name: s.Name}
		for i, p := range s.ROC {
			// A point too near the last to be seen, even on a log axis, is left out.
			if last := len(l.X) - 1; i == 0 || i == len(s.ROC)-1 || p.TruePositives > l.Y[last]+0.002 || p.FalsePositives > 1.01*l.X[last] {
				l.add(p.FalsePositives, p.TruePositives)
			}
		}
		c.Lines = append(c.Lines, l)
	}
	return c
}

// Calibration draws how often pairs really talked, against the probability that each estimator gave them.
func Calibration(scores ...study.EstimatorScore) Chart {
	c := Chart{Title: "Are the observer's probabilities right?", X: shareAxis("stated probability of contact"), Y: shareAxis("pairs that really talked")}
	for _, s := range scores {
		l := Line{Name: s.Name}
		for _, b := range s.Calibration {
			l.add(b.Predicted, b.Real)
		}
		c.Lines = append(c.Lines, l)
	}
	return c.with(diagonal("exactly right"))
}

// with adds a reference line, unless there is nothing to refer it to.
func (c Chart) with(reference Line) Chart {
	if xs, _ := c.values(); len(xs) > 0 {
		c.Lines = append(c.Lines, reference)
	}
	return c
}

// ExposureOverTime draws the Growth of each audit, named after its best estimator.
func ExposureOverTime(audits ...study.AuditResult) Chart {
	c := Chart{Title: "Exposure by time watched", Y: exposureAxis()}
	var longest time.Duration
	for _, r := range audits {
		longest = max(longest, r.Window.End().Sub(r.Window.Start))
	}
	unit, name := timeUnit(longest / 2)
	c.X = Axis{Label: name + " watched", Include: []float64{0}}
	for _, r := range audits {
		l := Line{Name: r.Best}
		for _, g := range r.Growth {
			if g.Best != r.Best && g.Best != "" {
				l.Name = r.Best + ", or " + g.Best + " where that names more"
			}
			l.addBetween(float64(g.Epochs)*float64(r.Window.Epoch)/float64(unit), g.Exposure.Share, g.Exposure.Low, g.Exposure.High)
		}
		c.Lines = append(c.Lines, l)
	}
	return c
}

// timeUnit returns the largest unit that is no longer than d.
func timeUnit(d time.Duration) (time.Duration, string) {
	for i, unit := range []time.Duration{trace.Week, trace.Day, time.Hour, time.Minute} {
		if d >= unit {
			return unit, []string{"weeks", "days", "hours", "minutes"}[i]
		}
	}
	return time.Second, "seconds"
}

// BatchSizes draws the packets that leave in each batch, for one log under
// several mixes. delays[i] is the delay, or period, that gave observed[i].
// Batches in which nothing leaves are not counted.
func BatchSizes(delays []time.Duration, observed []*trace.Observed) (BoxPlot, error) {
	if len(delays) != len(observed) || slices.Contains(observed, nil) {
		return BoxPlot{}, fmt.Errorf("report: each of the %d delays needs one observation, which is not nil", len(delays))
	}
	b := BoxPlot{Title: "Batch sizes by delay", X: Axis{Label: "packets in a batch", Log: true}, Label: "delay"}
	for i, o := range observed {
		var sizes []float64
		for batch := range o.Len() {
			if _, out := o.Totals(batch); out > 0 {
				sizes = append(sizes, float64(out))
			}
		}
		box, err := metrics.BoxOf(sizes)
		if err != nil {
			return BoxPlot{}, fmt.Errorf("report: the batches at a delay of %s: %w", duration.Format(delays[i]), err)
		}
		b.Boxes = append(b.Boxes, NamedBox{duration.Format(delays[i]), box})
	}
	return b, nil
}

// EvolutionFit draws how much a pair's count changes between two epochs in which
// it talks, beside the steps of a model (Danezis and Troncoso, Fig. 2). The
// model's step is rounded to a whole number, and large changes share a bin.
func EvolutionFit(truth *trace.Truth, m evolution.Model) (Chart, error) {
	if truth == nil {
		return Chart{}, errors.New("report: the truth is nil")
	}
	if err := m.Check(); err != nil {
		return Chart{}, fmt.Errorf("report: %w", err)
	}
	var changes []float64
	for _, pair := range truth.Pairs() {
		counts := truth.Counts(pair)
		for e := 1; e < len(counts); e++ {
			if counts[e-1] > 0 && counts[e] > 0 {
				changes = append(changes, math.Abs(float64(counts[e]-counts[e-1])))
			}
		}
	}
	if changes == nil {
		return Chart{}, fmt.Errorf("report: no pair talks in two epochs running: %w", trace.ErrTooLittleData)
	}
	slices.Sort(changes)
	beyond := func(size float64) float64 { // Eq. 5, integrated
		size = max(size, 0)
		return m.PSmall*math.Exp(-size/m.Small) + (1-m.PSmall)*math.Exp(-size/m.Large)
	}
	seen, model := Line{Name: "in the log", Style: Truth}, Line{Name: "model"}
	for from, first := 0.0, 0; first < len(changes); {
		width := max(1, math.Floor(from/5))
		end, _ := slices.BinarySearch(changes, from+width)
		middle := from + (width-1)/2
		if end > first {
			seen.add(middle, float64(end-first)/float64(len(changes))/width)
		}
		model.add(middle, (beyond(from-0.5)-beyond(from+width-0.5))/width)
		from, first = from+width, end
	}
	return Chart{
		Title: "Fit of the evolution model", X: Axis{Label: "change in a pair's messages between epochs"},
		Y: Axis{Label: "probability", Log: true}, Lines: []Line{seen, model},
	}, nil
}
