package cover

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// The oracle goes through every way to call each instant a dummy, a cluster's first message, or the next.
func TestClustersAgainstEnumeration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		weight := rapid.Float64Range(0.01, 5)
		c := clusters{ends: rapid.Float64Range(0.1, 0.9).Draw(t, "ends"), begins: []float64{weight.Draw(t, "begins")}}
		for k := range 8 {
			c.follows[k] = weight.Draw(t, "follows")
		}
		own, at := make([]instant, rapid.IntRange(1, 7).Draw(t, "instants")), 0
		for j := range own {
			at += rapid.IntRange(1, 30).Draw(t, "gap")
			own[j].at = time.Duration(at)
		}
		want, total, begun := make([]float64, len(own)), 0.0, 0.0
		var extend func(j, last int, weight float64, clustered []int, begins float64)
		extend = func(j, last int, weight float64, clustered []int, begins float64) {
			closed := weight
			if last >= 0 {
				closed *= c.ends
			}
			if j == len(own) {
				total, begun = total+closed, begun+closed*begins
				for k, i := range clustered {
					if k == 0 || clustered[k-1] != i {
						want[i] += closed
					}
				}
				return
			}
			extend(j+1, last, weight, clustered, begins)
			extend(j+1, j, closed*c.begins[0], clustered, begins+1)
			if last >= 0 && j-last-1 <= mostBetween {
				extend(j+1, j, weight*c.follows[octave(own[j].at-own[last].at)], append(clustered[:len(clustered):len(clustered)], last, j), begins)
			}
		}
		extend(0, -1, 1, nil, 0)

		got, gotBegun := c.explain(0, own, &tally{})
		for j := range got {
			if math.Abs(got[j]-want[j]/total) > 1e-9 || math.Abs(gotBegun-begun/total) > 1e-9 {
				t.Fatalf("instant %d: %v of %v clusters, want %v of %v", j, got[j], gotBegun, want[j]/total, begun/total)
			}
		}
	})
}
