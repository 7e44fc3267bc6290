package tracer

import "github.com/mixaudit/mixaudit/netsim"

// The ways in which a next hop is chosen.
const (
	anyNearer = iota
	lowestNearer
	highestNearer
	anyNeighbour
	choices
)

// A linkClass says how a link lies towards one label. For a link that leads
// nearer, it is the number of such links times 4, plus isLowest and isHighest.
type linkClass = uint8

const (
	notNearer  linkClass = iota // the link leads no nearer
	impossible                  // the sender is the destination, or has no route to it
	dummyClass                  // the label is the dummy's

	isLowest, isHighest = 1, 2
	maxTies             = 63
)

// classProbabilities holds the probability of a link with each class under each choice.
// That of anyNeighbour is still to be divided among the neighbours.
var classProbabilities = func() (c [256][choices]float32) {
	c[notNearer][anyNeighbour] = 1
	for b := 4; b < len(c); b++ {
		c[b] = [choices]float32{1 / float32(b/4), float32(b & isLowest), float32(b & isHighest / isHighest), 1}
	}
	return c
}()

// A linkClassifier finds the classes of the links that are used.
type linkClassifier struct {
	topology *netsim.Topology
	byLink   map[netsim.Link][]linkClass
	byDevice [][]ties
}

// ties describes a device's neighbours that are nearer to one destination.
type ties struct{ count, lowest, highest int16 }

func newLinkClassifier(t *netsim.Topology) *linkClassifier {
	return &linkClassifier{t, map[netsim.Link][]linkClass{}, make([][]ties, t.Devices())}
}

// classes returns a link's class for each label.
func (c *linkClassifier) classes(l netsim.Link) []linkClass {
	if b, ok := c.byLink[l]; ok {
		return b
	}
	from, to := c.topology.Ends(l)
	here, there := c.topology.Routes(from).Distance, c.topology.Routes(to).Distance
	b := make([]linkClass, len(here)+1)
	b[len(here)] = dummyClass
	for d, t := range c.tiesAt(from) {
		if here[d] <= 0 {
			b[d] = impossible
		} else if there[d] < here[d] {
			b[d] = 4 * linkClass(min(t.count, maxTies))
			if t.lowest == int16(to) {
				b[d] |= isLowest
			}
			if t.highest == int16(to) {
				b[d] |= isHighest
			}
		}
	}
	c.byLink[l] = b
	return b
}

func (c *linkClassifier) tiesAt(from netsim.Device) []ties {
	if c.byDevice[from] == nil {
		here := c.topology.Routes(from).Distance
		all := make([]ties, len(here))
		for _, n := range c.topology.Neighbours(from) {
			for d, distance := range c.topology.Routes(n).Distance {
				if t := &all[d]; distance < here[d] {
					if t.count++; t.count == 1 {
						t.lowest = int16(n)
					}
					t.highest = int16(n)
				}
			}
		}
		c.byDevice[from] = all
	}
	return c.byDevice[from]
}

// routeTables holds, by link class, the probability of choosing a link because it
// leads nearer, and of choosing at random.
type routeTables [256]struct{ nearer, random float32 }

func (t *routeTables) set(choice *[choices]float64) {
	for b, c := range &classProbabilities {
		nearer := 0.0
		for k := range anyNeighbour {
			nearer += choice[k] * float64(c[k])
		}
		t[b].nearer, t[b].random = float32(nearer), float32(choice[anyNeighbour])*c[anyNeighbour]
	}
}

// A router gives the probability of a transmission's next hop, given that it
// was sent. Its factors allow for the links that were up.
type router struct {
	*routeTables
	nearer, random float32
}

func (r router) at(b linkClass) float32 {
	t := &r.routeTables[b]
	return r.nearer*t.nearer + r.random*t.random
}

func (r router) times(factor float32) router {
	return router{r.routeTables, factor * r.nearer, factor * r.random}
}

// route sets the weights of dst to those of prior times the probability of a
// link, and returns their sum.
func (r router) route(dst, prior []entry, classes []linkClass) float64 {
	var total float32
	for i, e := range prior {
		dst[i].weight = e.weight * r.at(classes[e.label])
		total += dst[i].weight
	}
	return float64(total)
}

// router returns the router for a transmission. A broadcast shows which links
// were up, and with unicast only the chances are known.
func (m *model) router(x *transmission) router {
	d := x.sender
	nearer, random := 1-m.down, d.anyUp/float64(d.degree)
	if m.broadcast {
		nearer, random = 1, 1/max(1, x.linksUp)
	}
	if x.linkShare > 0 {
		random = d.anyUp * x.linkShare
	}
	// A dummy takes any link that is up, so the chance of having been sent is its own.
	m.routes[dummyClass].random = float32(d.sends / d.anyUp)
	norm := 1 / d.sends
	if x.unheard {
		norm *= d.missed
	}
	return router{&m.routes, float32(nearer * norm), float32(random * norm)}
}
