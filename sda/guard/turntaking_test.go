package guard

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"
)

func TestScanAgainstEveryRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gaps := rapid.SliceOfN(rapid.Float64Range(0.01, 2), 0, 40).Draw(t, "gaps")
		times, rate := floats.CumSum(gaps, gaps), rapid.Float64Range(0.1, 2).Draw(t, "rate")
		want := slices.Repeat([]float64{math.Inf(-1)}, len(times))
		for i := range times {
			for first := range i + 1 {
				for last := i; last < len(times) && last-first <= longestRun; last++ {
					if seen, expected := float64(last-first), rate*(times[last]-times[first]); seen > leastExcess*expected {
						want[i] = max(want[i], seen*math.Log(seen/expected)-seen+expected)
					}
				}
			}
		}
		if got := scan(times, rate); !floats.EqualApprox(got, want, 1e-12) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
