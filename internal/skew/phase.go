package skew

import (
	"math"
	"math/cmplx"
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

// Loops are one user's entries and exits, each in order.
type Loops struct{ Entries, Exits []float64 }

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
		steps := make([]float64, len(phasors)) // from each window's mean balance to the next's
		add := func(times []float64, lag, sign float64) {
			for _, t := range times {
				spread(steps, max((t-lag-from)/width, 0), sign)
			}
		}
		add(u.Entries, 0, 1)
		add(u.Exits, mean, -1)
		var level float64
		for k, step := range steps {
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
