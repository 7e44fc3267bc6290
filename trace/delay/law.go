package delay

import (
	"math"
	"sort"
	"time"

	"github.com/mixaudit/mixaudit/internal/decay"
)

// A Law is the distribution of a delay, in seconds.
type Law struct {
	shape
	support        []interval // where the density is not negligible, in order
	mean, variance float64
}

// A shape is a family of laws: erlang, or a histogram.
type shape interface {
	density(x float64) float64
	cdf(x float64) float64
}

type interval struct{ low, high float64 }

// CDF returns the probability of a delay of at most so many seconds.
func (l Law) CDF(seconds float64) float64 { return l.cdf(seconds) }

// Density returns that of a delay of so many seconds, per second.
func (l Law) Density(seconds float64) float64 { return l.density(seconds) }

// Moments returns the mean and the variance.
func (l Law) Moments() (mean, variance float64) { return l.mean, l.variance }

// Quantile returns the least delay whose CDF is at least p. For 0 and 1 it returns
// the shortest and the longest delay that matter.
func (l Law) Quantile(p float64) float64 {
	low, high := l.shortest(), l.longest()
	if p <= 0 {
		return low
	}
	for step := 0; step < 64 && p < 1; step++ {
		if middle := (low + high) / 2; l.cdf(middle) >= p {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

// NearestErlang returns the path of exponential hops that has the law's mean, and
// about its variance.
func (l Law) NearestErlang() (meanAtHop time.Duration, hops int) {
	like := ErlangLike(l.mean, l.variance).shape.(erlang)
	return max(position(1/like.rate), 1), like.hops
}

func (l Law) shortest() float64 { return l.support[0].low }
func (l Law) longest() float64  { return l.support[len(l.support)-1].high }

// An erlang is the sum of so many exponential delays.
type erlang struct {
	hops     int
	rate     float64 // of one hop
	constant float64 // rate / (hops-1)!
}

// erlangLaw cuts the tail off where about one delay in a million is longer.
func erlangLaw(hops int, meanAtHop float64) Law {
	k := float64(hops)
	longest := (k + 5*math.Sqrt(k) + 10) * meanAtHop
	return Law{erlang{hops, 1 / meanAtHop, 1 / meanAtHop / math.Gamma(k)}, []interval{{0, longest}}, k * meanAtHop, k * meanAtHop * meanAtHop}
}

// ErlangLike returns the Erlang law of at most 100 hops with a mean, and about a variance.
func ErlangLike(mean, variance float64) Law {
	const mostHops = 100
	mean = max(mean, 1e-9)
	hops := int(min(max(mean*mean/max(variance, 1e-300), 1), mostHops) + 0.5)
	return erlangLaw(hops, mean/float64(hops))
}

func (e erlang) density(x float64) float64 {
	// Rounded times can make a delay 0, which must stay possible.
	const leastLag = 1e-3
	if x *= e.rate; !(x >= 0 && x < 700) {
		return 0
	}
	density := e.constant * decay.Exp(x)
	for range e.hops - 1 {
		density *= max(x, leastLag)
	}
	return density
}

func (e erlang) cdf(x float64) float64 {
	if x *= e.rate; x <= 0 {
		return 0
	}
	if x > 700 {
		return 1
	}
	sum, term := 0.0, 1.0 // of the Poisson probabilities of fewer events than hops
	for k := range e.hops {
		sum, term = sum+term, term*x/float64(k+1)
	}
	return max(1-sum*decay.Exp(x), 0)
}

// A histogram has a constant density between each two edges.
type histogram struct{ edges, below, densities []float64 }

// histogramLaw scales the masses, one for each bin, to add up to 1.
func histogramLaw(edges, masses []float64) Law {
	var total, first, second float64
	for _, m := range masses {
		total += m
	}
	h := histogram{edges: edges, below: make([]float64, 1, len(edges))}
	var support []interval
	for i, m := range masses {
		low, high := edges[i], edges[i+1]
		m /= total
		h.below, h.densities = append(h.below, h.below[i]+m), append(h.densities, m/(high-low))
		middle := (low+high)/2 - edges[0] // from there, so that a long, narrow delay keeps its variance
		first, second = first+m*middle, second+m*(middle*middle+(high-low)*(high-low)/12)
		if last := len(support) - 1; m > 0 && last >= 0 && support[last].high == low {
			support[last].high = high
		} else if m > 0 {
			support = append(support, interval{low, high})
		}
	}
	return Law{h, support, edges[0] + first, max(second-first*first, 0)}
}

// noLag is the law of a lag of 0, on a clock that counts.
func noLag() Law { return histogramLaw([]float64{-0.25, 0.25}, []float64{1}) }

// bin returns the bin that holds x: -1 before the first, and their number after the last.
func (h histogram) bin(x float64) int {
	return sort.Search(len(h.edges), func(i int) bool { return h.edges[i] > x }) - 1
}

func (h histogram) density(x float64) float64 {
	if i := h.bin(x); i >= 0 && i < len(h.densities) {
		return h.densities[i]
	}
	return 0
}

func (h histogram) cdf(x float64) float64 {
	switch i := h.bin(x); {
	case i < 0:
		return 0
	case i < len(h.densities):
		return min(h.below[i]+h.densities[i]*(x-h.edges[i]), 1)
	}
	return 1
}
