// Package mac undoes a radio's link layer. From a record of frames it learns which
// are acknowledgements, retries, handshakes and beacons, and returns the rest as
// hops: one for each time that a packet went from one device to the next.
package mac

import (
	"cmp"
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/netsim"
)

// A Hop is a packet's passage over one link, with all its attempts.
type Hop struct {
	// Start is when the first attempt began. End is when the receiver had the
	// packet: the time of the acknowledgement, or else of the last attempt.
	Start, End float64
	// To is NoDevice if nothing shows the receiver.
	From, To netsim.Device
	Length   int32
	// Failed says that no attempt was acknowledged, though that would have been heard.
	Failed bool
	// Inferred says that only the acknowledgement was heard.
	Inferred bool
	// SinceTwin is the time since the sender's last hop, if that had the same receiver
	// and length. This one may repeat it, if its acknowledgement did not arrive.
	SinceTwin float64
	// SinceBroadcast is the time since the receiver's last broadcast. This hop may
	// answer it, as ARP and route replies do. Both are +Inf if there is none.
	SinceBroadcast float64
	// Period is that of the hops on this link, if a timer sends them, and otherwise 0.
	Period float64

	airtime float64 // from the last attempt to its acknowledgement; 0 if there is none
}

// A Record is what the link layer carried.
type Record struct {
	Hops []Hop // in order of Start
	// Addressed says that receivers are known, from addresses or acknowledgements.
	Addressed bool
	// AcksShowHops says that an acknowledgement is known for one even if its frame
	// is not heard, so that every hop to an audible device is among the Hops.
	AcksShowHops bool
	// Audible tells, by device, whether any of its frames was heard. It is nil if
	// there are no acknowledgements, as a device may then have nothing to send.
	Audible []bool
	// Exchange is the median time from a frame to its acknowledgement, and FailedShare
	// the share of attempts that get none. Both are 0 if there are no acknowledgements.
	Exchange, FailedShare float64
}

// Decode returns the hops that frames carried. The frames are in order of time, and
// tick is the resolution of their clock.
func Decode(frames []netsim.Frame, t *netsim.Topology, tick float64) Record {
	d := decoder{frames: dropCopies(frames, tick), topology: t, tick: tick}
	d.addressed = slices.ContainsFunc(d.frames, func(f netsim.Frame) bool { return named(f.Transmitter) && named(f.Receiver) })
	d.findAcks()
	r := Record{Addressed: d.addressed || d.acks != nil, AcksShowHops: d.ackLength > 0 && d.addressed, Audible: d.audible()}
	r.Hops = d.hops(r.Audible)
	if d.acks != nil {
		r.measureAttempts()
		r.Hops = dropHandshakes(mergeRetries(r.Hops, t.Devices(), r.Exchange), t.Devices(), tick)
		r.completeTimes()
	}
	if d.addressed {
		r.Hops = d.dropRouting(r.Hops)
	}
	if r.Addressed {
		r.Hops = slices.DeleteFunc(r.Hops, func(h Hop) bool { return !named(h.To) && h.Failed })
	} else {
		r.Hops = dropBeacons(r.Hops)
	}
	findTwins(r.Hops, t.Devices())
	findPeriods(r.Hops)
	return r
}

func (r *Record) measureAttempts() {
	var exchanges []float64
	for _, h := range r.Hops {
		if h.End > h.Start {
			exchanges = append(exchanges, h.End-h.Start)
		}
		if h.Failed {
			r.FailedShare += 1 / float64(len(r.Hops))
		}
	}
	r.Exchange = median(exchanges)
}

// completeTimes gives the usual length to each exchange of which only half was heard.
func (r *Record) completeTimes() {
	for i := range r.Hops {
		if h := &r.Hops[i]; h.Inferred {
			h.Start -= r.Exchange
		} else if h.End == h.Start {
			h.End += r.Exchange
		}
	}
	slices.SortStableFunc(r.Hops, func(a, b Hop) int { return cmp.Compare(a.Start, b.Start) })
}

func named(d netsim.Device) bool { return d != netsim.NoDevice }

type decoder struct {
	frames    []netsim.Frame
	topology  *netsim.Topology
	tick      float64
	addressed bool

	acks      []int32        // by frame, its acknowledgement, or none, or isAck; nil if there are none
	usual     map[lagKey]int // how many acknowledgements have each lag
	ackLength int32          // 0 if no length marks them
}

const (
	none     = -1
	isAck    = -2
	isOrphan = -3 // an acknowledgement whose frame was not heard
)

func (d *decoder) audible() []bool {
	if d.acks == nil {
		return nil
	}
	audible := make([]bool, d.topology.Devices())
	for i, f := range d.frames {
		if named(f.Transmitter) {
			audible[f.Transmitter] = true
		}
		if d.acks[i] >= 0 && named(f.Receiver) {
			audible[f.Receiver] = true
		}
	}
	return audible
}

// hops makes a hop of each attempt.
func (d *decoder) hops(audible []bool) []Hop {
	hops := make([]Hop, 0, len(d.frames)/2)
	lastBroadcast := slices.Repeat([]float64{math.Inf(-1)}, d.topology.Devices())
	for i, f := range d.frames {
		ack := int32(none)
		if d.acks != nil {
			ack = d.acks[i]
		}
		h := Hop{Start: f.Time, End: f.Time, From: f.Transmitter, To: f.Receiver, Length: f.Length, SinceBroadcast: math.Inf(1)}
		switch {
		case !named(f.Transmitter), ack == isAck, ack == isOrphan && !named(f.Receiver):
			continue
		case ack == isOrphan:
			h.From, h.To, h.Length, h.Inferred = f.Receiver, f.Transmitter, 0, true
		case ack >= 0:
			h.End, h.airtime = d.frames[ack].Time, d.frames[ack].Time-f.Time
			if !named(h.To) {
				h.To = d.frames[ack].Transmitter
			}
		case !named(f.Receiver) && d.addressed:
			lastBroadcast[f.Transmitter] = f.Time
			continue
		case d.acks != nil && named(h.To):
			h.Failed = audible[h.To]
		case d.acks != nil:
			h.Failed = !slices.ContainsFunc(d.topology.Neighbours(h.From), func(n netsim.Device) bool { return !audible[n] })
		}
		if named(h.To) {
			h.SinceBroadcast = h.Start - lastBroadcast[h.To]
		}
		hops = append(hops, h)
	}
	return hops
}

// findTwins sets each hop's SinceTwin.
func findTwins(hops []Hop, devices int) {
	last := make([]*Hop, devices)
	for i := range hops {
		h := &hops[i]
		h.SinceTwin = math.Inf(1)
		if p := last[h.From]; p != nil && p.To == h.To && p.Length == h.Length && h.Start >= p.End {
			h.SinceTwin = h.Start - p.End
		}
		last[h.From] = h
	}
}

const (
	// Sniffers that hear the same frame log it within copyTicks of each other.
	copyTicks = 2.5
	// If this share of the acknowledgements are copies, the record is merged.
	mergedShare = 0.1
)

// dropCopies keeps one copy of each frame, if the record merges those of several
// sniffers. Data frames cannot show that, as they may be sent in a burst.
func dropCopies(frames []netsim.Frame, tick float64) []netsim.Frame {
	isCopy := func(i int) bool {
		const lookBack = 8
		for k := i - 1; k >= max(0, i-lookBack) && frames[i].Time-frames[k].Time <= copyTicks*tick; k-- {
			if a, b := frames[i], frames[k]; a.Transmitter == b.Transmitter && a.Receiver == b.Receiver && a.Length == b.Length {
				return true
			}
		}
		return false
	}
	var single, copies float64
	for i, f := range frames {
		if !named(f.Transmitter) {
			if single++; isCopy(i) {
				copies++
			}
		}
	}
	if copies <= mergedShare*single {
		return frames
	}
	var kept []netsim.Frame
	for i, f := range frames {
		if !isCopy(i) {
			kept = append(kept, f)
		}
	}
	return kept
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// commonest returns the key with the highest count, and of several the lowest.
func commonest(counts map[int32]int) (key int32) {
	for k, n := range counts {
		if cmp.Or(cmp.Compare(n, counts[key]), cmp.Compare(key, k)) > 0 {
			key = k
		}
	}
	return key
}

// DataOnly returns an observation whose link counts hold each hop once, and no other
// frame. A link counts as heard if its acknowledgements are. It returns o itself if that has
// no frames, or nothing shows their receivers.
func DataOnly(o *netsim.Observed) (*netsim.Observed, error) {
	if o.Frames() == nil {
		return o, nil
	}
	r := Decode(o.Frames(), o.Topology(), Tick(o.Frames()))
	if !r.Addressed {
		return o, nil
	}
	frames := make([]netsim.Frame, len(r.Hops))
	for i, h := range r.Hops {
		frames[i] = netsim.Frame{Time: h.Start, Transmitter: h.From, Receiver: h.To, Length: h.Length}
	}
	public := o.Public()
	public.Features &^= netsim.Broadcast
	if r.AcksShowHops {
		public.Features &^= netsim.UnheardLinks // implied again if any are left
		public.Unheard = slices.DeleteFunc(slices.Clone(public.Unheard), func(l netsim.Link) bool {
			_, to := public.Topology.Ends(l)
			return r.Audible[to]
		})
	}
	return netsim.ObserveFrames(public, frames, o.Steps())
}
