package guarantee

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mixaudit/mixaudit/internal/seed"
)

// drawBelief follows a mix with two receivers from Alice's entry, and returns the size of
// the observer's posterior. Its mean is the best advantage.
func drawBelief(held, stay float64, rng *rand.Rand) float64 {
	n, stillIn, belief := 1+distuv.Poisson{Lambda: 2 * held, Src: rng}.Rand(), 1.0, 0.0
	for stillIn > 1e-3 {
		leave, enter := 1.0, 0.0
		if stay < 1 {
			leave, enter = distuv.Binomial{N: n, P: 1 - stay, Src: rng}.Rand(), distuv.Poisson{Lambda: 2 * held * (1 - stay), Src: rng}.Rand()
		} else if rng.Float64()*(n+2*held) > n {
			leave, enter = 0, 1
		}
		for range int(leave) {
			belief, stillIn, n = belief+float64(2*rng.IntN(2)-1)*stillIn/n, stillIn*(1-1/n), n-1
		}
		n += enter
	}
	return math.Abs(belief)
}

func TestMemorylessLossAgainstSimulation(t *testing.T) {
	rng := seed.Rand(1, "beliefs")
	for _, c := range []struct{ held, stay float64 }{{0.3, 1}, {2, 1}, {12, 1}, {1, 0.4}, {6, 0.3}, {2, 0.97}, {mostHeld, 0.5}} {
		beliefs := make([]float64, 20_000)
		for i := range beliefs {
			beliefs[i] = drawBelief(c.held, c.stay, rng)
		}
		best, deviation := stat.MeanStdDev(beliefs, nil)
		bound, noise := memorylessLoss(c.held, c.stay).delta(0), 4*deviation/math.Sqrt(float64(len(beliefs)))
		t.Logf("%+v: the best advantage is %.4f, and the bound %.4f", c, best, bound)
		if best > bound+noise || best < 0.98*bound-noise {
			t.Errorf("%+v: the best advantage is %v, and the bound %v", c, best, bound)
		}
	}
}
