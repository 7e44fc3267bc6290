package sda_test

import (
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/sda"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/synth"
)

// appendix transcribes the paper's TimedMixSDA.
func appendix(batches []trace.Volumes) (estimate float64) {
	var others, othersToBob float64
	for _, v := range batches {
		if v.A+v.O == 0 {
			continue
		}
		others += float64(v.O)
		othersToBob += float64(v.O*v.B) / float64(v.A+v.O)
		if v.A > 0 {
			estimate += float64(v.B) - othersToBob/max(others, 1)*float64(v.O)
		}
	}
	return estimate
}

// A tally adds up batches, apart by whether Alice is in them.
type tally struct{ a, b, o, bElse, oElse float64 }

func tallyOf(batches []trace.Volumes) (s tally) {
	for _, v := range batches {
		if v.A > 0 {
			s.a, s.b, s.o = s.a+float64(v.A), s.b+float64(v.B), s.o+float64(v.O)
		} else {
			s.bElse, s.oElse = s.bElse+float64(v.B), s.oElse+float64(v.O)
		}
	}
	return s
}

func (s tally) share() float64 { return (s.b + s.bElse) / max(s.a+s.o+s.oElse, 1) }

func TestAgainstFormulas(t *testing.T) {
	static := func(profile func(tally) float64) func([][]trace.Volumes, int) float64 {
		return func(view [][]trace.Volumes, epoch int) float64 {
			if sent := tallyOf(view[epoch]).a; sent > 0 {
				return sent * profile(tallyOf(slices.Concat(view...)))
			}
			return 0
		}
	}
	formulas := map[string]func(view [][]trace.Volumes, epoch int) float64{
		"zero":  func([][]trace.Volumes, int) float64 { return 0 },
		"short": func(view [][]trace.Volumes, epoch int) float64 { return appendix(view[epoch]) },
		"long": func(view [][]trace.Volumes, epoch int) float64 {
			return appendix(slices.Concat(view[:epoch+1]...)) / float64(epoch+1)
		},
		"proportional": func(view [][]trace.Volumes, epoch int) (n float64) {
			for _, v := range view[epoch] {
				n += float64(v.A*v.B) / float64(max(v.A+v.O, 1))
			}
			return n
		},
		"totals":  static(tally.share),
		"classic": static(func(s tally) float64 { return (s.b - s.o/4) / s.a }),
		"md": static(func(s tally) float64 {
			if s.oElse == 0 {
				return s.share()
			}
			return (s.b - s.o*s.bElse/s.oElse) / s.a
		}),
	}
	for name, formula := range formulas {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			o := smallTimed(t)
			e := testenv.Must(estimators[name].Estimate(background, o, trace.Options{}))
			for _, p := range allPairs(o.Frame()) {
				for epoch, got := range testenv.Must(e.Pair(background, p)).Mean {
					if want := formula(o.View(p), epoch); !near(got, want, 1e-9) {
						t.Fatalf("pair %v, epoch %d: got %v, want %v", p, epoch, got, want)
					}
				}
			}
		}))
	}
}

// dense returns U and Y.
func dense(o *trace.Observed) (u, y *mat.Dense) {
	u, y = mat.NewDense(o.Len(), len(o.Frame().Senders), nil), mat.NewDense(o.Len(), len(o.Frame().Receivers), nil)
	for i := range o.Len() {
		for _, c := range o.Batch(i).In {
			u.Set(i, int(c.User), float64(c.N))
		}
		for _, c := range o.Batch(i).Out {
			y.Set(i, int(c.User), float64(c.N))
		}
	}
	return u, y
}

func table(p *sda.Profiles, f trace.Frame) *mat.Dense {
	m := mat.NewDense(len(f.Senders), len(f.Receivers), nil)
	for from := range f.Senders {
		m.SetRow(from, testenv.Must(p.Profile(trace.Sender(from))))
	}
	return m
}

// leastNormError returns the largest difference from the solution by SVD.
func leastNormError(o *trace.Observed, p *sda.Profiles) float64 {
	u, y := dense(o)
	got := table(p, o.Frame())
	var svd mat.SVD
	if svd.Factorize(u, mat.SVDThin); svd.Rank(1e-9) > 0 {
		var want mat.Dense
		svd.SolveTo(&want, y, svd.Rank(1e-9))
		got.Sub(got, &want)
	}
	return max(mat.Max(got), -mat.Min(got))
}

func TestLeastSquaresHasLeastNorm(t *testing.T) {
	check := func(t rapid.TB, o *trace.Observed) {
		for _, p := range []*sda.Profiles{testenv.Must(sda.LeastSquares{}.Profiles(background, o, trace.Options{})), testenv.Must(sda.Factored(background, o))} {
			if worst := leastNormError(o, p); worst > 1e-4 {
				t.Fatalf("off by %v", worst)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) { check(t, smallTimed(t)) })
	for _, size := range []int{10, 100} { // more rounds than senders, and fewer
		traffic := zipfTraffic(synth.Zipf{Users: 70, Messages: 4000})
		check(t, testenv.Must(mix.Replay(background, traffic, mix.Config{Mix: mix.Threshold{Size: size}})).Observed)
	}
}

// At the minimum of a convex function over simplices, moving each sender's whole
// profile to the receiver of least gradient promises no gain.
func TestConstrainedIsOptimal(t *testing.T) {
	check := func(t rapid.TB, o *trace.Observed) {
		u, y := dense(o)
		p := table(testenv.Must(sda.Constrained{}.Profiles(background, o, trace.Options{})), o.Frame())
		var residual, gradient mat.Dense
		residual.Mul(u, p)
		residual.Sub(&residual, y)
		gradient.Mul(u.T(), &residual)
		var gap float64
		for from := range o.Frame().Senders {
			profile, slope := p.RawRowView(from), gradient.RawRowView(from)
			if len(o.Sent(trace.Sender(from))) > 0 && (floats.Min(profile) < 0 || !near(floats.Sum(profile), 1, 1e-9)) {
				t.Fatalf("%v is no profile", profile)
			}
			gap += floats.Dot(profile, slope) - floats.Min(slope)
		}
		if squares := mat.Norm(y, 2) * mat.Norm(y, 2); gap > 0.005*squares {
			t.Fatalf("the sum of squares %v could fall by up to %v", squares, 2*gap)
		}
	}
	rapid.Check(t, func(t *rapid.T) { check(t, smallTimed(t)) })

	// Here few of the pairs that meet are in a profile, so the active set is used.
	traffic := zipfTraffic(synth.Zipf{Users: 300, Messages: 4000})
	check(t, testenv.Must(mix.Replay(background, traffic, mix.Config{Mix: mix.Threshold{Size: 50}})).Observed)
}

// Alice's first message is flushed in the epoch after the one in which she sent it.
func TestCarriedCountsInItsOwnEpoch(t *testing.T) {
	traffic := trace.Traffic{
		Frame:    trace.Frame{Senders: []string{"alice"}, Receivers: []string{"bob"}, Epoch: time.Hour, Epochs: 2},
		Messages: []trace.Message{{Time: 10 * time.Minute}, {Time: 70 * time.Minute}, {Time: 80 * time.Minute}},
	}
	o := testenv.Must(mix.Replay(background, traffic, mix.Config{Mix: mix.Threshold{Size: 3}})).Observed
	for name, e := range estimators {
		want := map[string][]float64{"zero": {0, 0}, "long": {1, 1.5}}[name]
		if want == nil {
			want = []float64{1, 2}
		}
		got := testenv.Must(testenv.Must(e.Estimate(background, o, trace.Options{})).Pair(background, trace.Pair{})).Mean
		if !floats.EqualApprox(got, want, 1e-6) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
