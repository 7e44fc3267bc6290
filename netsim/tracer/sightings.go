package tracer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/netsim"
	"github.com/mixaudit/mixaudit/netsim/internal/mac"
	"github.com/mixaudit/mixaudit/netsim/tracer/internal/sightings"
)

const (
	// With fewer of the links hidden than this share, belief propagation bridges the gaps.
	// Below mostlyHidden it still stands alone if the sightings are too many to weigh.
	leastHidden, mostlyHidden = 0.1, 0.5
	// Links that are down for more than this share of the time make packets wait.
	seldomDown = 0.1
	// A hop seldom takes slowHops times the usual, nor its repeat repeatExchanges.
	slowHops, repeatExchanges = 6, 3
	// With fewer lengths than this, they do not tell held packets apart.
	manyLengths = 8
	// The sightings' weight is [sightings.Result.Straight] to this power.
	straightPower = 3
)

// addSightings blends the flows that the sightings show into e, if much is unheard. Belief
// propagation then loses packets between the heard parts, and settles on one of the flows that fit
// alike. The sightings do neither, but need shortest routes, and count as far as packets keep to them.
func (r *hopRecord) addSightings(ctx context.Context, e netsim.Estimates, usualWait float64, lengths int) error {
	p := r.public
	hidden := float64(len(slices.Concat(r.hidden...))) / float64(p.Topology.Links())
	if hidden < leastHidden {
		return nil
	}
	sighted, err := sightings.Infer(ctx, sightings.Record{
		Topology: p.Topology, Hops: r.Hops, Receivers: r.receivers, Hidden: r.hidden,
		HopTime: slowHops * (r.Exchange + max(p.MeanHold, usualWait)), RepeatTime: repeatExchanges * r.Exchange,
		Dummies: p.DummyRate * r.duration, DummyHops: p.DummyHops,
		Held: p.Has(netsim.Holding) && lengths < manyLengths, FixedTies: p.Has(netsim.FixedTies),
	})
	switch {
	case errors.Is(err, errors.ErrUnsupported) && hidden < mostlyHidden:
		return nil
	case err != nil:
		return fmt.Errorf("tracer: %w", err)
	}
	weight := math.Pow(sighted.Straight, straightPower)
	floats.Scale(1-weight, e.Packets)
	floats.AddScaled(e.Packets, weight, sighted.Packets)
	return nil
}

// addSightings does the same for unicast counts, whose transmissions are the given frames. Where
// packets wait only for each other, the alignment of the queues loses none, and is better alone.
func (r *countReader) addSightings(ctx context.Context, slotted result, frames []netsim.Frame) error {
	if p := r.Public(); r.broadcast || !p.Has(netsim.UnheardLinks) || !p.Has(netsim.Holding) && slotted.down < seldomDown {
		return nil
	}
	hops := hopRecord{public: r.Public(), duration: float64(r.Steps())}
	for _, f := range frames {
		hops.Hops = append(hops.Hops, mac.Hop{Start: f.Time, End: f.Time, From: f.Transmitter, To: f.Receiver})
	}
	hops.findHidden()
	return hops.addSightings(ctx, slotted.Estimates, 1, 0)
}
