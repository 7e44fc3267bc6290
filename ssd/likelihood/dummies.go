package likelihood

import (
	"fmt"
	"math"

	"github.com/mixaudit/mixaudit/trace"
)

// Dummies are the expected numbers of dummy packets among a batch's
// [trace.Volumes]: from Alice, to Bob, and from other senders.
type Dummies struct{ A, B, O float64 }

// noise extends the model to cover traffic, as Section 3.1 suggests. A packet of
// Alice's can be a message to Bob only as far as it is real, and dummies add to
// what Bob receives anyway. Both tilt the odds, batch by batch, that one of Bob's
// packets is her message. The zero value is no cover traffic.
type noise struct {
	dummies []Dummies
	total   Dummies
	toBob   float64 // the share of real messages that go to Bob
	odds    float64 // the epoch's own odds, to which each batch's are relative
}

func newNoise(batches []trace.Volumes, dummies []Dummies) (noise, error) {
	if dummies == nil {
		return noise{}, nil
	}
	if len(dummies) != len(batches) {
		return noise{}, fmt.Errorf("%d entries of dummies for %d batches", len(dummies), len(batches))
	}
	z := noise{dummies: dummies}
	for n, d := range dummies {
		if !(min(d.A, d.B, d.O) >= 0 && max(d.A, d.B, d.O) <= 1e18) {
			return noise{}, fmt.Errorf("batch %d: the dummies %v are negative or too many", n, d)
		}
		z.total.A, z.total.B = z.total.A+min(d.A, float64(batches[n].A)), z.total.B+d.B
	}
	z.toBob = shareToBob(batches, dummies)

	var total trace.Volumes
	var fromAlice, background float64
	for n, v := range batches {
		v, a, b := z.expect(n, v)
		total.A, total.O, fromAlice, background = total.A+v.A, total.O+v.O, fromAlice+a, background+b
	}
	z.odds = odds(total, fromAlice, background)
	return z, nil
}

// shareToBob estimates the share of real messages that go to Bob, by maximum
// likelihood with one message added. His total less his dummies will not do: its
// noise swamps what the batches with few dummies show.
func shareToBob(batches []trace.Volumes, dummies []Dummies) float64 {
	slope := func(share float64) float64 {
		sum := 1 / share
		for n, v := range batches {
			if messages := realPart(v.A, dummies[n].A) + realPart(v.O, dummies[n].O); messages > 0 {
				sum += float64(v.B)*messages/(share*messages+dummies[n].B) - messages
			}
		}
		return sum
	}
	low, high := 1e-10, 1.0
	for range 16 {
		if middle := math.Sqrt(low * high); slope(middle) > 0 {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}

// realPart never quite reaches 0, as the dummies are only an expectation.
func realPart(packets int, dummies float64) float64 {
	return max(float64(packets)-dummies, 1e-9*float64(packets))
}

// expect returns Alice's expected real messages in a batch, and the packets that
// Bob would get without her. In the volumes, O becomes the packets that those
// could be, which include Alice's own dummies.
func (z *noise) expect(n int, v trace.Volumes) (_ trace.Volumes, fromAlice, background float64) {
	d := z.dummies[n]
	fromAlice, background = realPart(v.A, d.A), z.toBob*realPart(v.O, d.O)+d.B
	if d.B > 0 {
		v.O += int(math.Ceil(min(d.A, float64(v.A))))
	}
	return v, fromAlice, background
}

// odds compares the chances of a packet of Alice's, and of another, to reach Bob.
func odds(v trace.Volumes, fromAlice, background float64) float64 {
	if v.A == 0 || v.O == 0 {
		return 1
	}
	return (fromAlice / float64(v.A)) / (background / float64(v.O))
}

// batch returns the volumes to use for batch n, the range of the number of
// Alice's messages to Bob, and the factor by which each one more is favoured.
func (z *noise) batch(n int, v trace.Volumes) (_ trace.Volumes, least, most int, tilt float64) {
	if z.dummies == nil {
		least, most = bounds(v)
		return v, least, most, 1
	}
	v, fromAlice, background := z.expect(n, v)
	least, most = bounds(v)
	// Heavy cover would otherwise make every dummy a term of the sum.
	plausible := int(3*fromAlice + 6*math.Sqrt(fromAlice) + 10)
	return v, least, max(least, min(most, plausible)), odds(v, fromAlice, background) / z.odds
}

// discount lowers the log-likelihood of each number of messages, from least up,
// by the chance that so many leave room for Alice's dummies and for Bob's.
func (z *noise) discount(logs []float64, least int, total trace.Volumes) {
	if z.dummies == nil {
		return
	}
	for i := range logs {
		logs[i] += logAtMost(total.A-least-i, z.total.A) + logAtMost(total.B-least-i, z.total.B)
	}
}

// logAtMost approximates log Pr[Poisson(mean) <= n]: the square root of such a
// count is nearly normal, with a deviation of 1/2.
func logAtMost(n int, mean float64) float64 {
	if mean == 0 {
		return 0
	}
	deviations := 2 * (math.Sqrt(float64(n+1)) - math.Sqrt(mean))
	return math.Log(max(math.Erfc(-deviations/math.Sqrt2)/2, 1e-30))
}
