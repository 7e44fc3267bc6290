// Package skew finds clocks that disagree, in the records of a continuous mix.
//
// [Test] asks whether the lag from an entry to its exit depends on a group, such as the pair
// of users or the part of the capture. [Phase] measures the exits' clock far more finely,
// from the balance of heavy loops, and [Lone] counts the loops that a tap missed. None needs
// to know which exit a packet was. Times are in seconds.
package skew

import (
	"math"
	"sort"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

const (
	reach     = 8 // bins on each side of the mean delay
	bins      = 2*reach + 1
	quantiles = 256 // that stand for the law

	// A misfit must be so many standard errors, and this large. A distance is squared, and taken over
	// the model's squared norm, so a shift of about 0.6 deviations gives that.
	surprise, matters = 4, 0.25
	fewestProbes      = 20

	// A drift is sought among so many stretches of time.
	parts = 8
)

// An Inbox is what one user received, and what was on its way to them. Each list is in order.
type Inbox struct {
	Exits []float64
	Due   []Entries
}

// Entries are packets that each bring an inbox so many exits, on average.
type Entries struct {
	Times  []float64
	Weight float64
}

// A Probe is an entry that is due in an inbox.
type Probe struct {
	Inbox int
	Time  float64
}

// A Test compares the exits that follow some probes with those that a law of delay predicts.
type Test struct {
	Inboxes     []Inbox
	Quantile    func(p float64) float64 // of the delay
	Lost        float64                 // the most that may be, of the probes
	Width       float64                 // of a bin of lags
	From, Until float64                 // when both sides were watched, on the entries' clock
}

// A profile holds packets by their lag after a probe.
type profile [bins]float64

// A Misfit is what a test found. Each figure is 0 if it is within chance, or does not matter.
type Misfit struct {
	Distance float64 // of the groups' laws from the model's
	Missing  float64 // the share of the probes whose exit is not where the law says, and was not lost
}

// Run tests some groups of probes, each of which is in order of time.
//
// If the law holds, the residual exits around two probes are independent. If they share a clock's
// error, the residuals are alike. So the distance is the mean product of two in one group.
func (t Test) Run(groups [][]Probe) (found Misfit) {
	centre, law := t.Quantile(0.5), profile{}
	for k := range quantiles {
		spread(law[:], (t.Quantile((float64(k)+0.5)/quantiles)-centre)/t.Width+reach, 1.0/quantiles)
	}
	shape := law.levelled()
	norm := floats.Dot(shape[:], shape[:])
	residuals := make([][]profile, len(groups))
	var holes []float64
	for g, group := range groups {
		free := map[int]float64{} // from when an inbox's next probe shares no bin with its last
		for _, p := range group {
			if p.Time >= max(t.From+reach*t.Width, free[p.Inbox]) && p.Time <= t.Until-reach*t.Width {
				r := t.residual(p, centre, law).levelled()
				residuals[g], free[p.Inbox] = append(residuals[g], r), p.Time+2*t.Width
				holes = append(holes, -floats.Dot(r[:], shape[:])/norm)
			}
		}
	}
	if len(holes) < fewestProbes {
		return found
	}
	missing, deviation := stat.MeanStdDev(holes, nil)
	if excess := missing - t.Lost; excess > max(matters, surprise*deviation/math.Sqrt(float64(len(holes)))) {
		found.Missing = excess
	}

	var products, variance, pairs float64
	for _, group := range residuals {
		var sum profile
		scatter := mat.NewSymDense(bins, nil)
		for _, r := range group {
			floats.AddScaled(r[:], min(max(missing, 0), t.Lost), shape[:])
			square := floats.Dot(r[:], r[:])
			products, variance = products+floats.Dot(sum[:], r[:]), variance-square*square/2
			floats.Add(sum[:], r[:])
			scatter.SymRankOne(scatter, 1, mat.NewVecDense(bins, r[:]))
		}
		size := mat.Norm(scatter, 2) // its square sums the squared products of every two
		variance, pairs = variance+size*size/2, pairs+float64(len(group)*(len(group)-1)/2)
	}
	if distance := products / pairs / norm; distance > matters && products > surprise*math.Sqrt(variance) {
		found.Distance = distance
	}
	return found
}

// levelled takes away a profile's mean, which is that of dummies and of untapped senders.
func (p profile) levelled() profile {
	floats.AddConst(-floats.Sum(p[:])/bins, p[:])
	return p
}

// residual returns the exits around a probe's, less those that are expected.
func (t Test) residual(p Probe, centre float64, law profile) (r profile) {
	inbox := t.Inboxes[p.Inbox]
	count := func(dst, times []float64, middle, weight float64) {
		first := middle - float64(len(dst)/2)*t.Width
		for _, at := range times[sort.SearchFloat64s(times, first-t.Width):sort.SearchFloat64s(times, first+float64(len(dst))*t.Width)] {
			spread(dst, (at-first)/t.Width, weight)
		}
	}
	count(r[:], inbox.Exits, p.Time+centre, 1)
	var entered [2*bins - 1]float64
	for _, due := range inbox.Due {
		count(entered[:], due.Times, p.Time, due.Weight)
	}
	for b := range r {
		for k, share := range law {
			r[b] -= share * entered[b-k+bins-1]
		}
	}
	return r
}

// spread shares a weight between the two nearest bins. Hard edges would add the
// noise of every loop that crosses one.
func spread(dst []float64, at, weight float64) {
	below := math.Floor(at)
	if below >= 0 && below < float64(len(dst)) {
		dst[int(below)] += weight * (1 - at + below)
	}
	if below >= -1 && below+1 < float64(len(dst)) {
		dst[int(below)+1] += weight * (at - below)
	}
}

// ByTime groups probes into the parts of the time watched.
func (t Test) ByTime(probes []Probe) [][]Probe {
	sort.SliceStable(probes, func(i, j int) bool { return probes[i].Time < probes[j].Time })
	groups := make([][]Probe, parts)
	for _, p := range probes {
		if p.Time >= t.From && p.Time < t.Until {
			part := min(int(parts*(p.Time-t.From)/(t.Until-t.From)), parts-1)
			groups[part] = append(groups[part], p)
		}
	}
	return groups
}

// activity is the shape of trace.Activity, whose package imports this one.
type activity = struct{ Batch, N int32 }

// Times lists the time of each of a user's packets, given those of the batches.
func Times[A ~activity](list []A, at func(batch int) time.Duration) (times []float64) {
	for _, a := range list {
		for range activity(a).N {
			times = append(times, at(int(activity(a).Batch)).Seconds())
		}
	}
	return times
}
