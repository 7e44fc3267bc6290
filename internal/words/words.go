// Package words writes figures for people to read.
package words

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/mixaudit/mixaudit/internal/duration"
)

// Percent writes a share. It never rounds a leak down to nothing.
func Percent(share float64) string {
	if share > 0 && share < 0.001 {
		return fmt.Sprintf("%.2g%%", max(100*share, 0.0001))
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// Limit writes a share that was set and not measured, with just the digits that it has.
func Limit(share float64) string { return fmt.Sprintf("%.10g%%", 100*share) }

// Optional is [Percent] for a share that may be undefined.
func Optional(share *float64) string {
	if share == nil {
		return "-"
	}
	return Percent(*share)
}

// Delay writes a length of time to three digits, in the largest unit that it exceeds.
func Delay(d time.Duration) string {
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute} {
		if d > unit {
			return fmt.Sprintf("%.3g%c", float64(d)/float64(unit), "dhm"[i])
		}
	}
	return fmt.Sprintf("%.3gs", d.Seconds())
}

// RoundUp rounds up to some significant digits.
func RoundUp(x float64, digits int) float64 {
	nearest := func(x float64) float64 {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64) // reads what it wrote
		return rounded
	}
	if rounded := nearest(x); rounded < x {
		return nearest(rounded + math.Pow(10, math.Floor(math.Log10(x))-float64(digits-1)))
	}
	return nearest(x)
}

// Count writes a number of things, such as "1 pair" or "2 pairs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Span writes a length of time such as "16 weeks".
func Span(d time.Duration) string {
	names := []string{"week", "day", "hour", "minute", "second"}
	for i, unit := range []time.Duration{7 * 24 * time.Hour, 24 * time.Hour, time.Hour, time.Minute, time.Second} {
		if d%unit == 0 {
			return Count(int(d/unit), names[i])
		}
	}
	return duration.Format(d)
}
