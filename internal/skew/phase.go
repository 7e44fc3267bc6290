package skew

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/floats"
)

const (
	// A balance is averaged over so many times its noise density, which leaves a deviation of 0.22.
	windowInNoise = 20
	fewestWindows = 8

	mostTurns, turnStep = 32, 1.0 / 16 // of the phase over the whole capture, in the search for a drift

	// The Rayleigh statistic from which there is a phase, and the gain in it from which the phase
	// turns. Chance reaches either about once in 2,000 captures.
	coherent, turning = 12, 6

	leastOffset = 0.1 // packets in a balance; less does no harm
)

// Loops are the times of one user's entries and exits.
type Loops struct{ Entries, Exits []float64 }

// steps returns the change in the mean balance from each window to the next.
func (u Loops) steps(mean, from, width float64, windows int) []float64 {
	steps := make([]float64, windows)
	for _, t := range u.Entries {
		spread(steps, max((t-from)/width, 0), 1)
	}
	for _, t := range u.Exits {
		spread(steps, max((t-mean-from)/width, 0), -1)
	}
	return steps
}

// Lone returns at least how many loops lack an entry or an exit. Each is a step in
// its user's balance, which so becomes a random walk. The arguments are those of [Phase].
func Lone(users []Loops, rate, mean, variance, from, until float64) float64 {
	width := (until - from) / fewestWindows
	if width < windowInNoise*rate*variance {
		return 0
	}
	var squares float64
	for _, u := range users {
		steps := u.steps(mean, from, width, fewestWindows)[1:]
		squares += floats.Dot(steps, steps)
	}
	n := float64(len(users) * (fewestWindows - 1))
	noise := 2 * rate * variance / width * (n + surprise*math.Sqrt(3*n))
	return 1.5 * max(squares-noise, 0) // two windows' means share a step, and so see 2/3 of its square
}

// Phase returns by how much the mean delay is longer than thought, and by how much it grows in a
// second. Each is 0 unless the balances show it clearly. Users send so many loops a second.
//
// A user's entries, less their exits a mean delay later, rest on whole numbers. An error in the
// mean adds the rate times that error, and half a packet makes an observer see steps everywhere.
// So the error is the phase of the balances, up to whole packets, and a drift is its frequency.
func Phase(users []Loops, rate, mean, variance, from, until float64) (offset, drift float64) {
	width := windowInNoise * rate * variance
	if until-from < fewestWindows*width {
		return 0, 0
	}
	phasors := make([]complex128, int((until-from)/width))
	for _, u := range users {
		var level float64
		for k, step := range u.steps(mean, from, width, len(phasors)) {
			level += step
			phasors[k] += cmplx.Rect(1, 2*math.Pi*level)
		}
	}
	// power gives the Rayleigh statistic, and the phase in packets, if that turns so many times.
	power := func(turns float64) (statistic, phase float64) {
		var sum complex128
		for k, z := range phasors {
			sum += z * cmplx.Rect(1, -2*math.Pi*turns*float64(k)/float64(len(phasors)))
		}
		size, angle := cmplx.Polar(sum)
		return size * size / float64(len(users)*len(phasors)), angle / (2 * math.Pi)
	}
	steady, phase := power(0)
	best, limit := max(steady+turning, coherent), min(mostTurns, float64(len(phasors))/2)
	for turns := -limit; turns <= limit; turns += turnStep {
		if statistic, _ := power(turns); statistic > best {
			best, drift = statistic, turns/rate/(width*float64(len(phasors)))
		}
	}
	if standardError := 1 / (2 * math.Pi * math.Sqrt(2*steady)); steady > coherent && math.Abs(phase) > max(leastOffset, 3*standardError) {
		offset = phase / rate
	}
	return offset, drift
}
