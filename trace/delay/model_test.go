package delay

import (
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/seed"
)

func TestErlangIsTheGammaLaw(t *testing.T) {
	for _, hops := range []int{1, 3, 100} {
		law, want := erlangLaw(hops, 0.25), distuv.Gamma{Alpha: float64(hops), Beta: 4}
		for _, p := range []float64{0.01, 0.5, 0.999} {
			x := want.Quantile(p)
			if math.Abs(law.Quantile(p)/x-1) > 1e-6 || math.Abs(law.CDF(x)-p) > 1e-8 || math.Abs(law.density(x)/want.Prob(x)-1) > 1e-8 {
				t.Errorf("%d hops at %v: quantile %v, CDF %v and density %v, want %v, %v and %v", hops, p, law.Quantile(p), law.CDF(x), law.density(x), x, p, want.Prob(x))
			}
		}
		if mean, n := law.NearestErlang(); mean != 250*time.Millisecond || n != hops || want.Survival(law.Quantile(1)) > 1e-6 {
			t.Errorf("%d hops are nearest to %d of %v, and are cut off at %v", hops, n, mean, law.Quantile(1))
		}
	}
}

func TestEmpiricalLawKeepsModesAndGaps(t *testing.T) {
	rng := seed.Rand(1, "samples")
	samples := make([]float64, 30_000)
	for i := range samples {
		samples[i] = []float64{60 + rng.Float64(), 600, 40_000 + 10*rng.ExpFloat64()}[i%3]
	}
	law := empiricalLaw(samples, nanosecond)
	for x, want := range map[float64]float64{30: 0, 60.01: 1.0 / 3, 60.99: 1.0 / 3, 300: 0, 20_000: 0, 40_010: math.Exp(-1) / 30} {
		if got := law.density(x); math.Abs(got-want) > 0.2*want { // a bin spans a change of about a third
			t.Errorf("the density at %v is %v, want %v", x, got, want)
		}
	}
	if atom := law.CDF(600.001) - law.CDF(599.999); math.Abs(atom-1.0/3) > 0.001 || law.density(600) < 1000 {
		t.Errorf("the atom has a mass of %v and a density of %v", atom, law.density(600))
	}
}

func TestPoolIsAProductOfShares(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stay := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0.3, 0.9, 1}), 2, 12).Draw(t, "stay")
		m := Pool(make([]time.Duration, len(stay)), time.Hour, stay...)
		for entry := range stay {
			held := 1.0
			for exit := entry; exit < len(stay); exit++ {
				if got, want := m.Likelihood(entry, exit), held*(1-stay[exit]); math.Abs(got-want) > 1e-6 {
					t.Fatalf("from %d to %d: %v, want %v", entry, exit, got, want)
				}
				held *= stay[exit]
				if got := m.Prefix(exit+1, time.Hour).Unseen(entry); math.Abs(got-held) > 1e-6 {
					t.Fatalf("%d is still held after %d with probability %v, want %v", entry, exit, got, held)
				}
			}
		}
	})
}

// The bounds and the list of sources are shortcuts for asking about every entry.
func TestBoundsAgreeWithTheLikelihood(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const span = 100 * time.Second
		rng := seed.Rand(rapid.Uint64().Draw(t, "seed"), "run")
		arrivals, exits := make([]time.Duration, rapid.IntRange(1, 20).Draw(t, "packets")), []time.Duration(nil)
		for i := range arrivals {
			arrivals[i] = time.Duration(rng.IntN(80)) * time.Second
		}
		slices.Sort(arrivals)
		for _, at := range arrivals {
			exits = append(exits, at+time.Duration(rng.IntN(20))*time.Second)
		}
		times := slices.Compact(slices.Sorted(slices.Values(slices.Concat(arrivals, exits))))
		twoModes, r := histogramLaw([]float64{-2, 3, 9, 14}, []float64{1, 0, 2}), newRun(arrivals, exits, span, exits)
		for _, m := range []*Model{
			Flush(times, span), Pool(times, span, 0.1), Erlang(times, span, time.Second, 2),
			r.model(timeLaw, twoModes, times), r.model(hazardLaw, Law{}, times), r.model(roundLaw, twoModes, times), r.model(rankLaw, twoModes, times), r.model(dueLaw, twoModes, times),
		} {
			var before [4]int
			for b := range times {
				var want, got []int
				first, end := m.Entries(b)
				for entry := range times {
					if from, to := m.Exits(entry); m.Likelihood(entry, b) > 0 {
						if want = append(want, entry); entry < first || entry >= end || b < from || b >= to {
							t.Fatalf("kind %d: %d may become %d, outside %d to %d and %d to %d", m.kind, entry, b, first, end, from, to)
						}
					}
				}
				for entry := range m.Sources(b) {
					got = append(got, entry)
				}
				from, to := m.Exits(b)
				now := [4]int{first, end, from, to}
				if !slices.Equal(got, want) || now[0] < before[0] || now[1] < before[1] || now[2] < before[2] || now[3] < before[3] {
					t.Fatalf("kind %d, batch %d: sources %v, want %v; bounds %v after %v", m.kind, b, got, want, now, before)
				}
				before = now
			}
		}
	})
}
