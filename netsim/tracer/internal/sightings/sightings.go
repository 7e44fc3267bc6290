// Package sightings infers flows in a routed mesh of which only parts are heard.
//
// A sighting is all that was heard of one packet. Given the packet's flow, its probability
// on the shortest routes is exact, however long the unheard stretches are. The number of
// sightings of each kind is then Poisson, and a Gibbs sampler averages over the sets of
// flows that explain those numbers.
package sightings

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/mixaudit/mixaudit/netsim"
	"github.com/mixaudit/mixaudit/netsim/internal/mac"
)

// A Record is what was heard of a network.
type Record struct {
	Topology *netsim.Topology
	// Hops are in order of time.
	Hops []mac.Hop
	// Receivers appends the links that a hop may have taken.
	Receivers func([]netsim.Link, *mac.Hop) []netsim.Link
	// Hidden lists, by device, the links on which its hops are not heard.
	Hidden [][]netsim.Link
	// HopTime is seldom exceeded between two hops of a packet, nor RepeatTime between two copies of a hop.
	HopTime, RepeatTime float64
	// Each device starts so many Dummies, which walk at random for DummyHops on average.
	Dummies, DummyHops float64
	// Held says that packets overtake each other, so that each hop is a sighting of its own.
	Held bool
	// FixedTies is as in [netsim.Randomised].
	FixedTies bool
}

// A Result holds the flows, and how far their model fits.
type Result struct {
	netsim.Estimates
	// Straight is the share of the hops that seem to forward another and keep to a shortest
	// route. Detours, movement, and the chance meetings of held packets and dummies lower it.
	Straight float64
}

// Infer estimates the flows. If too many could explain the sightings for all to be weighed, the
// error wraps [errors.ErrUnsupported].
func Infer(ctx context.Context, r Record) (Result, error) {
	all, straight := r.join()
	if r.Held {
		all = slices.Collect(slices.Chunk(slices.Concat(all...), 1))
	}
	kinds := r.tally(all)
	flows, err := r.candidates(ctx, kinds)
	if err != nil {
		return Result{}, err
	}
	e := netsim.NewEstimates(r.Topology)
	return Result{e, straight}, sample(ctx, kinds, flows, e)
}

// A kind is the sightings with the same transmitters and receivers.
type kind struct {
	sighting
	count, expected float64
	flows           []*flow // those that can be sighted so
}

// straySightings are expected of any kind with no flow behind them, as hops can be joined wrongly.
const straySightings = 0.05

func (r Record) tally(all []sighting) (kinds []*kind) {
	byKey := map[string]*kind{}
	var key []byte
	for _, s := range all {
		key = key[:0]
		for _, h := range s {
			key = binary.AppendVarint(binary.AppendVarint(key, int64(h.From)), int64(h.To))
		}
		k := byKey[string(key)]
		if k == nil {
			k = &kind{sighting: s, expected: straySightings + r.dummies(s)}
			byKey[string(key)], kinds = k, append(kinds, k)
		}
		k.count++
	}
	return kinds
}

// dummies returns about how many dummies are sighted so.
func (r Record) dummies(s sighting) float64 {
	walks := r.Dummies * r.DummyHops
	for i, h := range s {
		if walks *= float64(len(r.Receivers(nil, h))) / float64(len(r.Topology.Neighbours(h.From))); i > 0 && walks > 0 {
			walks *= 1 - 1/r.DummyHops
		}
	}
	return walks
}

// A flow is a pair of devices that may be behind some sightings.
type flow struct {
	netsim.Flow
	sighted float64 // the mean sightings of a packet
	chances []chance
}

// A chance is the probability that a flow's packet makes a kind of sighting.
type chance struct {
	*kind
	p float64
}

// mostChances bounds the memory, and mostSweepWork the time.
const mostChances, mostSweepWork = 1 << 22, 1 << 26

var errTooMany = fmt.Errorf("too many flows could be behind what the antennas heard to weigh them all; "+
	"give a shorter record or a smaller network: %w", errors.ErrUnsupported)

// candidates returns the flows that can explain a sighting, and lists them in each kind.
func (r Record) candidates(ctx context.Context, kinds []*kind) (flows []*flow, err error) {
	n, chances, work := r.Topology.Devices(), 0, 0
	for d := range netsim.Device(n) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		routes, bySource := newRoutes(r, d), make([]*flow, n)
		sighted := routes.sighted()
		for _, k := range kinds {
			p := routes.onward(k.sighting)
			if p == 0 {
				continue
			}
			for source, reaches := range routes.between(k.sighting[0].From) {
				if reaches == 0 {
					continue
				}
				if bySource[source] == nil {
					bySource[source] = &flow{Flow: netsim.Flow{Source: netsim.Device(source), Destination: d}, sighted: sighted[source]}
				}
				f := bySource[source]
				f.chances, k.flows = append(f.chances, chance{k, reaches * p}), append(k.flows, f)
				chances++
			}
		}
		bySource = slices.DeleteFunc(bySource, func(f *flow) bool { return f == nil })
		if flows, work = append(flows, bySource...), work+sweepWork(bySource); chances > mostChances || work > mostSweepWork {
			return nil, errTooMany
		}
	}
	return flows, nil
}
