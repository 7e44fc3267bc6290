package likelihood

import (
	"fmt"
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/internal/decay"
	"github.com/mixaudit/mixaudit/trace"
)

// MaxMessages limits how many messages of one epoch may or may not be Alice's
// to Bob. That is at most the smaller of what she sends and what he receives.
const MaxMessages = 200_000

// Counts is a function of the number of messages from Alice to Bob in an epoch.
type Counts struct {
	Least   int
	Weights []float64 // for Least, Least+1, ... messages; any other number has weight 0
}

// Marginal returns, up to a factor, the probability of an epoch's batches given
// that k of their messages are Alice's to Bob. The largest weight is 1.
//
// Under flat priors on the other three rates, Eq. 4 integrates to the sum over k
// of Poisson(k; lambda_AB) g(k), where
//
//	g(k) = sum over k_1 + ... + k_N = k of prod_n C(A_n, k_n) C(O_n, B_n - k_n)
//	       / (C(A, k) C(O, B - k))
//
// and A, B and O are the epoch's totals. Marginal returns g.
//
// dummies is nil, or has an entry for each batch. With dummies, g is an approximation.
func Marginal(batches []trace.Volumes, dummies []Dummies) (Counts, error) {
	for i, v := range batches {
		if err := check(v); err != nil {
			return Counts{}, fmt.Errorf("batch %d: %w", i, err)
		}
	}
	noise, err := newNoise(batches, dummies)
	if err != nil {
		return Counts{}, err
	}
	var total trace.Volumes
	parts, space := make([]sequence, 0, 8), make([]float64, 0, 32) // enough for most epochs, and on the stack
	forced, open := 0, 0
	for n, v := range batches {
		v, least, most, odds := noise.batch(n, v)
		total.A, total.B, total.O = total.A+v.A, total.B+v.B, total.O+v.O
		forced += least
		if open += most - least; open > MaxMessages {
			return Counts{}, fmt.Errorf("over %d messages of one epoch could be this pair's, which is the limit: use shorter epochs", MaxMessages)
		}
		if most > least {
			for k := least; k < most; k++ {
				space = append(space, odds*ratio(v, k))
			}
			parts = append(parts, space[len(space)-(most-least):])
		}
	}

	logs := make([]float64, open+1)
	for i, r := range convolveAll(parts) {
		logs[i+1] = logs[i] + math.Log(r/ratio(total, forced+i))
	}
	noise.discount(logs, forced, total)
	return fromLogs(forced, logs), nil
}

// fromLogs exponentiates in place, and drops weights at either end that are too
// small for any prior to make up for.
func fromLogs(least int, weights []float64) Counts {
	top := slices.Max(weights)
	for i, l := range weights {
		weights[i] = math.Exp(l - top)
	}
	const hopeless = 1e-130
	for weights[0] < hopeless {
		weights, least = weights[1:], least+1
	}
	for weights[len(weights)-1] < hopeless {
		weights = weights[:len(weights)-1]
	}
	return Counts{least, weights}
}

// At returns the likelihood of a rate: the sum over k of Poisson(k; rate) times
// the weight of k, which must be at most 1. It is 0 for a rate that is not valid.
func (c Counts) At(rate float64) float64 {
	sum, _ := c.Add(nil, rate, 0)
	return sum
}

// Add is [Counts.At], and also adds scale times the i-th term of the sum to
// dst[i], where there is one. Summed over rates, with their prior as the scale,
// dst becomes the posterior of the number of messages. The second result is the
// term for no message.
func (c Counts) Add(dst []float64, rate, scale float64) (sum, none float64) {
	if !(rate >= 0 && rate <= math.MaxFloat64) || len(c.Weights) == 0 || c.Least < 0 {
		return 0, 0
	}
	first := 0
	if deviations := 25.0; rate > deviations*deviations { // further down, Poisson(k; rate) would underflow
		first = int(min(max(rate-deviations*math.Sqrt(rate)-float64(c.Least), 0), float64(len(c.Weights)-1)))
	}
	k, poisson := float64(c.Least+first), decay.Exp(-logPoisson(c.Least+first, rate))
	if k == 0 {
		none = poisson * c.Weights[0]
	}
	for i := first; i < len(c.Weights) && poisson > 1e-12*sum; i++ {
		term := poisson * c.Weights[i]
		sum += term
		if i < len(dst) {
			dst[i] += scale * term
		}
		k++
		poisson *= rate / k
	}
	return sum, none
}
