package sightings

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mixaudit/mixaudit/netsim"
)

const (
	// Each chain starts with no flow. In a sweep every kind of sighting gets a step.
	chains, mostSweeps, fewestSweeps = 8, 40, 6
	// A large problem gets only as many chains and sweeps as weigh mostWork chances.
	mostWork = 1 << 22
	// The likelihood's power rises from firstPower to 1 in the first half of the sweeps,
	// so that a flow that was pieced together from several can come apart. The rest are averaged.
	firstPower = 0.2
	// newtonSteps find a flow's likeliest size.
	newtonSteps = 3
)

// A sampler holds a set of flows. A priori their number is Poisson and their sizes exponential.
type sampler struct {
	rng     *rand.Rand
	present []sized
	// The prior's odds of any one pair being a flow, and its mean size.
	odds, meanSize float64
}

type sized struct {
	*flow
	packets float64
}

// sweepWork returns the chances of the given flows that a sweep weighs.
func sweepWork(flows []*flow) (work int) {
	for _, f := range flows {
		work += len(f.chances) * len(f.chances)
	}
	return work
}

// sample adds the posterior mean of each flow's packets to e.
func sample(ctx context.Context, kinds []*kind, flows []*flow, e netsim.Estimates) error {
	work, busiest := 1+sweepWork(flows), 1.0
	for _, k := range kinds {
		busiest = max(busiest, k.count)
	}
	sweeps := min(mostSweeps, max(fewestSweeps, mostWork/work))
	runs, burnIn := min(chains, max(1, mostWork/work/sweeps)), sweeps/2
	s := sampler{rng: rand.New(rand.NewPCG(1, 1))}
	for range runs {
		s.odds, s.meanSize = 1/float64(e.Devices*e.Devices), busiest
		for sweep := range sweeps {
			power := min(1, firstPower+(1-firstPower)*float64(sweep)/float64(burnIn))
			for _, i := range s.rng.Perm(len(kinds)) {
				if err := ctx.Err(); err != nil {
					return err
				}
				s.step(kinds[i], power)
			}
			s.learnPrior(e.Devices)
			if sweep >= burnIn {
				for _, f := range s.present {
					e.Packets[int(f.Source)*e.Devices+int(f.Destination)] += f.packets / float64(runs*(sweeps-burnIn))
				}
			}
		}
		for _, f := range s.present {
			f.expect(-1)
		}
		s.present = nil
	}
	return nil
}

// expect adds a multiple of the flow's sightings to those expected.
func (f sized) expect(times float64) {
	for _, c := range f.chances {
		c.expected += times * f.packets * c.p
	}
}

// step takes out one of the present flows that can explain a kind of sighting, or none. It
// draws what takes its place from all that can, or none.
func (s *sampler) step(k *kind, power float64) {
	var rivals []int
	for i, f := range s.present {
		if slices.ContainsFunc(f.chances, func(c chance) bool { return c.kind == k }) {
			rivals = append(rivals, i)
		}
	}
	others := len(rivals)
	if i := s.rng.IntN(others + 1); i < others {
		s.present[rivals[i]].expect(-1)
		s.present = slices.Delete(s.present, rivals[i], rivals[i]+1)
		others--
	}
	// The Gumbel-max trick draws by log weights. That of none allows for how the flow was picked.
	drawn, best := sized{}, math.Log(float64(others+2)/float64(others+1)/s.odds/s.rng.ExpFloat64())
	for _, f := range k.flows {
		packets, gain, prior := s.weigh(f)
		if w := power*gain + prior - math.Log(s.rng.ExpFloat64()); w > best {
			drawn, best = sized{f, packets}, w
		}
	}
	if drawn.flow != nil {
		drawn.expect(1)
		s.present = append(s.present, drawn)
	}
}

// weigh returns a new flow's likeliest size, the log-likelihood that it gains, and the log of
// the prior's mass near that size, by Laplace's approximation in the log of the size.
func (s *sampler) weigh(f *flow) (packets, gain, prior float64) {
	cost, curvature := f.sighted+1/s.meanSize, 1.0
	packets = 1 / cost
	for _, c := range f.chances {
		packets += max(0, c.count-c.expected) / cost
	}
	for range newtonSteps {
		explained := 1.0
		curvature = 1
		for _, c := range f.chances {
			share := packets * c.p / (c.expected + packets*c.p)
			explained, curvature = explained+c.count*share, curvature+c.count*share*share
		}
		packets = max(1/cost, packets*(1+explained/curvature*(explained/(packets*cost)-1)))
	}
	for _, c := range f.chances {
		gain += c.count * math.Log(1+packets*c.p/c.expected)
	}
	size := packets / s.meanSize
	return packets, gain - packets*f.sighted, math.Log(size*math.Sqrt(2*math.Pi/curvature)) - size
}

// learnPrior fits the prior to the present flows. Its mean size is that of a packet's flow, which
// the small flows that explain stray sightings hardly move.
func (s *sampler) learnPrior(devices int) {
	var sighted, sizes float64
	for _, f := range s.present {
		sighted, sizes = sighted+f.sighted*f.packets, sizes+f.sighted*f.packets*f.packets
	}
	if sighted > 0 {
		s.odds, s.meanSize = float64(len(s.present))/float64(devices*devices), sizes/sighted
	}
}
