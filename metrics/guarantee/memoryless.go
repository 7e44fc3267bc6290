package guarantee

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// Each of these tells the observer a little more, so they affect how tight a bound is,
// and never whether it holds.
const (
	mostHeld   = 32   // dummies for one receiver in one class; the work grows as its square
	mostStay   = 0.95 // a mix that keeps more is taken several flushes at a time
	beliefGrid = 256  // steps from an even guess to certainty
	leftOver   = 0.01 // the share of a belief's variance that is not followed to its end
)

// A belief is the law of |P(Bob) - P(Carol)|, the observer's posterior, if the two were
// equally likely. Its i-th entry is the probability of i steps, which are 1/beliefGrid at first.
type belief [beliefGrid + 1]float64

// mostLeftOut bounds what [poisson] leaves out over all of a class's flushes, and what [belief.mean] cuts off.
const mostLeftOut = 200 * tailMass

// memorylessLoss returns the loss for one message in a pool, which holds a Poisson number of
// dummies for each of Bob and Carol before a flush. A continuous hop is a pool whose stay is 1.
func memorylessLoss(held, stay float64) lossDist {
	held = min(held, maxNoise)
	classes := 1
	for held > mostHeld*float64(classes) {
		classes *= 2
	}
	return lossInClasses(held, stay, classes)
}

// lossInClasses deals the packets into classes that start with equally many, and tells the
// observer the class of each that enters later or leaves. The classes are then independent
// pools, each as likely to hold Alice's packet, so the posterior is the mean of theirs.
func lossInClasses(held, stay float64, classes int) lossDist {
	ahead := beliefsByHeld(2*held/float64(classes), stay)
	chances := make([]float64, len(ahead))
	least, p := poisson(2 * held)
	for i, chance := range p {
		chances[min((least+i+1)/classes, len(ahead)-1)] += chance
	}
	var atoms []atom
	for n, chance := range chances {
		if n == 0 || chance == 0 {
			continue
		}
		b, step := ahead[n].mean(classes)
		for i, p := range b {
			d := float64(i) * step
			loss := 2 * math.Atanh(d)
			atoms = append(atoms, atom{loss, chance * p * (1 + d) / 2}, atom{-loss, chance * p * (1 - d) / 2})
		}
	}
	slices.SortFunc(atoms, func(a, b atom) int { return cmp.Compare(a.loss, b.loss) })
	return newLossDist(atoms, chances[0]+mostLeftOut*float64(classes)) // too few to deal give her away
}

// beliefsByHeld returns the belief for each number of packets that are held with Alice's, hers
// included, in a pool that holds so many dummies for Bob and Carol together on average.
//
// The observer knows how many packets for the two are held at each flush. If that is n, each
// that leaves is Alice's with probability 1/n. So the posterior is a weighted mean of the exits'
// receivers, which are fair coins, and its law follows by recursion on the flushes.
func beliefsByHeld(dummies, stay float64) []belief {
	if stay == 1 {
		stay = mostStay
	} else if stay > mostStay {
		stay = math.Pow(stay, math.Ceil(math.Log(mostStay)/math.Log(stay)))
	}

	// ahead[n] is the belief from the flushes to come, if n packets are held, with Alice's.
	// At first it is that of an observer who is told which exits those packets are.
	ahead := make([]belief, int(dummies+3*math.Sqrt(dummies))+6)
	ahead[0][beliefGrid] = 1
	for n := 1; n < len(ahead); n++ {
		ahead[n] = ahead[n-1].afterExit(n)
	}
	for range int(math.Ceil(math.Log(leftOver) / math.Log(stay) / 2)) {
		earlier := make([]belief, len(ahead))
		for stayed := range ahead {
			b := withDummies(ahead[stayed:], dummies*(1-stay))
			for n := max(stayed, 1); n < len(ahead); n++ {
				if n > stayed {
					b = b.afterExit(n)
				}
				floats.AddScaled(earlier[n][:], distuv.Binomial{N: float64(n), P: stay}.Prob(float64(stayed)), b[:])
			}
		}
		earlier[0], ahead = ahead[0], earlier
	}
	return ahead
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

// mean returns the law of the mean of n independent posteriors, and its step. n is a power of two.
func (b belief) mean(n int) (_ belief, step float64) {
	for step = 1.0 / beliefGrid; n > 1; n /= 2 {
		var sum [2*beliefGrid + 1]float64
		for i, p := range b {
			for j, q := range b {
				sum[i+j] += p * q / 2
				sum[max(i-j, j-i)] += p * q / 2
			}
		}
		if floats.Sum(sum[len(b):]) < tailMass {
			b, step = belief(sum[:len(b)]), step/2
		} else {
			b = belief{}
			for i, p := range sum { // an odd value is split between its neighbours
				b[i/2] += p / 2
				b[(i+1)/2] += p / 2
			}
		}
		floats.Scale(1/floats.Sum(b[:]), b[:]) // or each doubling would double the rounding error
	}
	return b, step
}
