package guarantee

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// Each of these tells the observer a little more, so they affect how tight a bound is,
// and never whether it holds.
const (
	mostHeld   = 40   // dummies for one receiver that are followed; the work grows as its square
	mostStay   = 0.95 // a mix that keeps more is taken several flushes at a time
	beliefGrid = 256  // steps from an even guess to certainty
	leftOver   = 0.01 // the share of a belief's variance that is not followed to its end
)

// A belief is the law of |P(Bob) - P(Carol)|, the observer's posterior, if the two were
// equally likely. Its i-th entry is the probability of i/beliefGrid.
type belief [beliefGrid + 1]float64

// memorylessLoss returns the loss for one message in a pool, which holds a Poisson number of
// dummies for each of Bob and Carol before a flush. A continuous hop is a pool whose stay is 1.
//
// The observer knows how many packets for the two are held at each flush. If that is n, each
// that leaves is Alice's with probability 1/n. So the posterior is a weighted mean of the exits'
// receivers, which are fair coins, and its law follows by recursion on the flushes.
func memorylessLoss(held, stay float64) lossDist {
	mean := 2 * min(held, mostHeld)
	if stay == 1 {
		stay = mostStay
	} else if stay > mostStay {
		stay = math.Pow(stay, math.Ceil(math.Log(mostStay)/math.Log(stay)))
	}

	// ahead[n] is the belief from the flushes to come, if n packets are held, with Alice's.
	// At first it is that of an observer who is told which exits those packets are.
	ahead := make([]belief, int(mean+3*math.Sqrt(mean))+6)
	ahead[0][beliefGrid] = 1
	for n := 1; n < len(ahead); n++ {
		ahead[n] = ahead[n-1].afterExit(n)
	}
	for range int(math.Ceil(math.Log(leftOver) / math.Log(stay) / 2)) {
		earlier := make([]belief, len(ahead))
		for stayed := range ahead {
			b := withDummies(ahead[stayed:], mean*(1-stay))
			for n := max(stayed, 1); n < len(ahead); n++ {
				if n > stayed {
					b = b.afterExit(n)
				}
				floats.AddScaled(earlier[n][:], distuv.Binomial{N: float64(n), P: stay}.Prob(float64(stayed)), b[:])
			}
		}
		earlier[0], ahead = ahead[0], earlier
	}
	return withDummies(ahead[1:], mean).loss()
}

// withDummies mixes the beliefs for 0, 1, 2... more packets by a Poisson law. The observer
// is told the paths of those past the last.
func withDummies(beliefs []belief, mean float64) (mixed belief) {
	least, p := poisson(mean)
	for i, chance := range p {
		floats.AddScaled(mixed[:], chance, beliefs[min(least+i, len(beliefs)-1)][:])
	}
	return mixed
}

// afterExit returns the belief once it includes an earlier exit, of one of n packets. Each
// value is split between its neighbours so as to keep the mean, which only helps the observer.
func (b *belief) afterExit(n int) (next belief) {
	own := beliefGrid / float64(n)
	for i, p := range b {
		rest := float64(i) * (1 - 1/float64(n))
		for _, at := range [2]float64{min(rest+own, beliefGrid), math.Abs(rest - own)} {
			below := min(int(at), beliefGrid-1)
			upper := p / 2 * (at - float64(below))
			next[below], next[below+1] = next[below]+p/2-upper, next[below+1]+upper
		}
	}
	return next
}

// loss returns the law of the posterior's log-odds, if the message went to Bob.
func (b belief) loss() lossDist {
	const mostLeftOut = 100 * tailMass // by [poisson], over all the flushes
	var right, wrong []atom
	for i, p := range b[:beliefGrid] {
		d := float64(i) / beliefGrid
		loss := 2 * math.Atanh(d)
		right, wrong = append(right, atom{loss, p * (1 + d) / 2}), append(wrong, atom{-loss, p * (1 - d) / 2})
	}
	slices.Reverse(wrong)
	return newLossDist(append(wrong, right...), b[beliefGrid]+mostLeftOut)
}
