package study

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics"
)

func (r Comparison) finding() string {
	text := fmt.Sprintf("After %s, in %d runs with the same traffic and seeds:", words.Span(r.Window.End().Sub(r.Window.Start)), r.Runs)
	for i, diff := range r.Differences {
		d, first := r.Designs[i+1], r.Designs[0]
		switch diff.Safer {
		case "":
			text += fmt.Sprintf(" The data cannot tell whether [%s] leaks less than [%s], as %s.", d.Name, first.Name, diff.Undecided)
		case d.Name:
			text += fmt.Sprintf(" [%s] leaks less than [%s].", d.Name, first.Name)
		default:
			text += fmt.Sprintf(" [%s] leaks more than [%s].", d.Name, first.Name)
		}
		if e := diff.Exposure; e.HasInterval() {
			text += fmt.Sprintf(" Its exposure is %s against %s, a difference of %s points.", words.Percent(d.Exposure.Value), words.Percent(first.Exposure.Value), withInterval(e, points))
		}
	}
	for _, d := range r.Designs {
		if d.Inconclusive != "" && !strings.Contains(text, d.Inconclusive) {
			text += fmt.Sprintf(" The figures of [%s] are no evidence of privacy: %s.", d.Name, d.Inconclusive)
		}
	}
	if slices.ContainsFunc(r.Designs, func(d DesignResult) bool { return d.AlwaysOnline }) {
		text += " Cover that is always online assumes that no user ever goes offline."
	}
	return text + " A better observer may learn more."
}

// Table returns the comparison as rows of text. The header comes first, with a column
// for each design, and after each but the first one for its difference.
func (r Comparison) Table() [][]string {
	seconds := func(s float64) string { return words.Delay(time.Duration(s * float64(time.Second))) }
	number := func(x float64) string { return strconv.FormatFloat(math.Round(100*x)/100, 'f', -1, 64) }
	head := []string{""}
	for i := range r.Designs {
		if head = append(head, fmt.Sprintf("design %d", i+1)); i > 0 {
			head = append(head, "less design 1")
		}
	}
	rows := [][]string{head}
	for _, f := range []struct {
		name          string
		of            func(Figures) metrics.Mean
		level, change func(float64) string
	}{
		{"exposure", func(f Figures) metrics.Mean { return f.Exposure }, words.Percent, points},
		{"at the ceiling", func(f Figures) metrics.Mean { return f.Ceiling }, words.Percent, points},
		{"their messages", func(f Figures) metrics.Mean { return f.Messages }, words.Percent, points},
		{"worst tenth", func(f Figures) metrics.Mean { return f.WorstTenth }, words.Percent, points},
		{"attributed", func(f Figures) metrics.Mean { return f.Attributed }, words.Percent, points},
		{"mean delay", func(f Figures) metrics.Mean { return f.Delay }, seconds, signed(seconds)},
		{"dummies a message", func(f Figures) metrics.Mean { return f.Dummies }, number, signed(number)},
	} {
		row := []string{f.name}
		for i, d := range r.Designs {
			mean := f.of(d.Figures)
			mean.N = min(mean.N, 1) // only a difference shows its interval
			if row = append(row, withInterval(mean, f.level)); i > 0 {
				row = append(row, withInterval(f.of(r.Differences[i-1].Figures), f.change))
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func withInterval(m metrics.Mean, format func(float64) string) string {
	switch {
	case m.N == 0:
		return "-"
	case !m.HasInterval() || format(m.Low) == format(m.High):
		return format(m.Value)
	}
	return fmt.Sprintf("%s (%s to %s)", format(m.Value), format(m.Low), format(m.High))
}

// points writes a difference of two shares, in percentage points.
func points(share float64) string {
	return signed(func(x float64) string { return strings.TrimSuffix(words.Percent(x), "%") })(share)
}

func signed(format func(float64) string) func(float64) string {
	return func(x float64) string {
		switch {
		case x < 0:
			return "-" + format(-x)
		case x > 0:
			return "+" + format(x)
		}
		return "0"
	}
}
