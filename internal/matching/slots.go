package matching

import (
	"time"

	"github.com/mixaudit/mixaudit/internal/clock"
	"github.com/mixaudit/mixaudit/internal/cover"
	"github.com/mixaudit/mixaudit/trace"
)

// The prior counts time in slots. A slot is a day, unless that would make too few
// or too many, or batches are further apart: the outputs then cannot tell one day from the next.
const (
	fewSlots = 14
	maxSlots = 1 << (32 - phaseBits - 1)

	// A coarser clock than this, in ticks a slot, makes unrelated messages
	// simultaneous, so its times within a slot are not used.
	fewTicks = 1000
)

// An event is one message of a dyad. From the top, its bits are the slot, the phase
// within the slot, and the direction. A phase of 0 means that it is unknown.
type event uint32

const phaseBits = 20

func (e event) slot() int32      { return int32(e >> (phaseBits + 1)) }
func (e event) timed() bool      { return e&(1<<(phaseBits+1)-2) != 0 }
func (e event) time() uint32     { return uint32(e >> 1) }
func (e event) direction() int32 { return int32(e & 1) }

// firstOf returns the least event of a slot.
func firstOf(slot int32) event { return event(slot) << (phaseBits + 1) }

// divideTime sets the number of slots and each input's event, and returns the slot
// of any packet. It goes by the batches and not by the epochs, which are only how
// results are reported: their length must not change what the observer learns.
// If the mix is quick, a batch's time stands for those of its inputs that were not timed.
func (p *problem) divideTime(times []time.Duration, frame trace.Frame, quick bool) (slotOf func(side int, packet int) int32) {
	inputs := p.sides[in].packets
	var first, last time.Duration
	if len(times) > 0 {
		first, last = times[0], times[len(times)-1]
	}
	span := min(frame.Span(), 2*(last-first)) // the batches may fill little of the window
	width := max(min(span/fewSlots, trace.Day), span/(maxSlots-2)+1)
	width = max(width, (last-first)/time.Duration(max(len(times)-1, 1)))
	tick := entryTick(inputs)
	timed, grace := tick > 0 && tick*fewTicks <= width, width/64+1 // a flush ends its period, and may be late
	if p.delay.Continuous() {
		grace = 0
	}
	ofBatch := func(packet cover.Packet) time.Duration { return max(times[packet.Batch]-grace, 0) }
	origin := max(first-grace, 0) / width
	for _, packet := range inputs {
		if packet.Time >= 0 {
			origin = min(origin, packet.Time/width)
		}
	}
	slotAt := func(t time.Duration) int32 { return int32(min(t/width-origin, maxSlots-2)) }

	p.slots, p.event = int(slotAt(max(last-grace, 0)))+1, make([]event, len(inputs))
	for i, packet := range inputs {
		at := packet.Time
		if at < 0 {
			at = ofBatch(packet)
		}
		p.event[i] = firstOf(min(slotAt(at), int32(p.slots-1)))
		if timed && packet.Time >= 0 || quick && packet.Time < 0 {
			p.event[i] |= event(max(float64(at%width)/float64(width)*(1<<phaseBits), 1)) << 1
		}
	}
	return func(side, packet int) int32 {
		if side == in {
			return p.event[packet].slot()
		}
		return slotAt(ofBatch(p.sides[out].packets[packet]))
	}
}

// entryTick returns the resolution of the entry times, or 0 if none is known.
func entryTick(inputs []cover.Packet) time.Duration {
	var known []time.Duration
	for _, packet := range inputs {
		if packet.Time >= 0 {
			known = append(known, packet.Time)
		}
	}
	return clock.Tick(len(known), func(i int) time.Duration { return known[i] })
}
