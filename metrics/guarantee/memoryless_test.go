package guarantee

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mixaudit/mixaudit/internal/seed"
)

// A watchedPool has two receivers, and Alice writes to the first. Its observer keeps the exact
// likelihood of each receiver, by the number of her packets that are held.
type watchedPool struct {
	held, alices float64
	likelihood   [2][]float64
}

func (w *watchedPool) send() {
	w.held, w.alices = w.held+1, w.alices+1
	for to, l := range w.likelihood {
		w.likelihood[to] = append([]float64{0}, l...)
	}
}

func (w *watchedPool) exit(rng *rand.Rand) {
	receiver := rng.IntN(2)
	if rng.Float64()*w.held < w.alices {
		receiver, w.alices = 0, w.alices-1
	}
	for to, l := range w.likelihood {
		for k := range l {
			if l[k] *= max(1-float64(k)/w.held, 0); to == receiver && k+1 < len(l) {
				l[k] += 2 * l[k+1] * float64(k+1) / w.held
			}
		}
	}
	w.held--
}

// drawLoss follows a mix from Alice's first message, and returns the best test's statistic.
// times are when she sends: in flushes, or for a continuous hop in mean delays.
func drawLoss(held, stay float64, times []float64, rng *rand.Rand) float64 {
	const delays = 4 // after the last message, which leave under a thousandth of the variance
	dummies := func(mean float64) float64 { return distuv.Poisson{Lambda: 2 * mean, Src: rng}.Rand() }
	w, end := watchedPool{held: dummies(held), likelihood: [2][]float64{{1}, {1}}}, times[len(times)-1]+delays
	if stay < 1 {
		end = times[len(times)-1] - delays/math.Log(stay)
	}
	for now := 0.0; now < end; {
		for ; len(times) > 0 && times[0] <= now; times = times[1:] {
			w.send()
		}
		if stay < 1 {
			for range int(w.held) {
				if rng.Float64() > stay {
					w.exit(rng)
				}
			}
			w.held, now = w.held+dummies(held*(1-stay)), now+1
			continue
		}
		rate := w.held + 2*held
		switch now += rng.ExpFloat64() / rate; {
		case len(times) > 0 && times[0] <= now:
			now = times[0]
		case rng.Float64()*rate < w.held:
			w.exit(rng)
		default:
			w.held++
		}
	}
	return math.Log(floats.Sum(w.likelihood[0]) / floats.Sum(w.likelihood[1]))
}

// The best test needs no higher δ than the bound, however the messages are timed.
func TestMemorylessLossAgainstTheBestTest(t *testing.T) {
	together := func(k int) []float64 { return make([]float64, k) }
	for _, c := range []struct {
		held, stay float64
		times      []float64
		gap        float64 // the most by which the bound on the advantage may be too high
	}{
		{0.3, 1, together(1), 0.015}, {2, 1, together(1), 0.01}, {12, 1, together(1), 0.005},
		{1, 0.4, together(1), 0.005}, {6, 0.3, together(1), 0.005}, {2, 0.97, together(1), 0.01},
		{mostHeld, 0.5, together(1), 0.002}, {4 / 0.7, 0.3, together(3), 0.02},
		{100, 1, together(10), 0.02}, {300, 0.5, together(10), 0.01}, // in classes
		{2, 1, together(3), 0.05}, // where her other messages are much of the cover
		{2, 1, []float64{0, 0.1, 0.2}, 1}, {4 / 0.7, 0.3, []float64{0, 0, 1}, 1},
	} {
		t.Run(fmt.Sprintf("noise %.3g, stay %v, at %v", c.held, c.stay, c.times), func(t *testing.T) {
			t.Parallel()
			rng, losses := seed.Rand(1, "losses"), make([]float64, min(20_000, int(4e5/c.held)))
			if testing.Short() {
				losses = losses[:len(losses)/10]
			}
			for i := range losses {
				losses[i] = drawLoss(c.held, c.stay, c.times, rng)
			}
			bound := repeat(memorylessLoss(c.held, c.stay), len(c.times), group)
			for _, epsilon := range []float64{0, 1, 3} {
				deltas := make([]float64, len(losses))
				for i, loss := range losses { // each stands for its mirror image too, which lowers the variance
					loss = math.Abs(loss)
					deltas[i] = max(-math.Expm1(epsilon-loss), 0) / (1 + math.Exp(-loss))
				}
				best, deviation := stat.MeanStdDev(deltas, nil)
				got, noise := bound.delta(epsilon), 4*deviation/math.Sqrt(float64(len(deltas)))
				if best > got+noise || epsilon == 0 && best < got-c.gap-noise {
					t.Errorf("at ε = %v the best test needs a δ of %v, and the bound is %v", epsilon, best, got)
				}
				if epsilon == 0 {
					t.Logf("the best advantage is %.4f ± %.4f, and the bound %.4f", best, noise/4, got)
				}
			}
		})
	}
}

// One class is checked against enumeration, and each further split tells the observer more.
func TestClassesOnlyHelpTheObserver(t *testing.T) {
	for _, held := range []float64{0.5, 1 / 0.6, 8} {
		for classes := 1; classes < 8; classes *= 2 {
			fewer, more := lossInClasses(held, 0.4, classes), lossInClasses(held, 0.4, 2*classes)
			for _, epsilon := range []float64{0, 0.3, 1, 2.5} {
				if more.delta(epsilon) < fewer.delta(epsilon) {
					t.Errorf("noise %v: δ(%v) falls from %v to %v past %d classes", held, epsilon, fewer.delta(epsilon), more.delta(epsilon), classes)
				}
			}
		}
	}
}

// The mean of n fair signs is binomial. Its excess over any level is at most the rounded one's.
func TestTheMeanOfBeliefsAgainstEnumeration(t *testing.T) {
	for _, n := range []int{1, 2, 16, 1 << 12} {
		b, step := (belief{beliefGrid: 1}).mean(n)
		for _, deviations := range []float64{0, 0.5, 2, 5} {
			var got, want float64
			level := deviations / math.Sqrt(float64(n))
			for i, p := range b {
				got += p * max(float64(i)*step-level, 0)
			}
			for heads := range n + 1 {
				want += distuv.Binomial{N: float64(n), P: 0.5}.Prob(float64(heads)) * max(math.Abs(2*float64(heads)/float64(n)-1)-level, 0)
			}
			if got < want*(1-1e-9) || got > 1.05*want {
				t.Errorf("%d signs: the excess over %v is %v, and by enumeration %v", n, level, got, want)
			}
		}
	}
}

// With much noise the posterior is normal, and a pool hides a message as a batch of (1+stay) times what it holds does.
func TestTheNormalLimitOfAPool(t *testing.T) {
	for _, c := range []struct{ held, stay float64 }{{1e4, 1}, {1e6, 0.5}, {maxNoise, 0.3}} {
		k := int(math.Sqrt(c.held))
		got, want := repeat(memorylessLoss(c.held, c.stay), k, group).delta(0), 2*distuv.UnitNormal.CDF(float64(k)/math.Sqrt(2*(1+c.stay)*c.held))-1
		if got < want || got > want+0.02 {
			t.Errorf("%+v: the bound for %d messages is %v, and the normal limit %v", c, k, got, want)
		}
	}
}
