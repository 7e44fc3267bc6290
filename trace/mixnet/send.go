package mixnet

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
)

// A packet is sent again after this multiple of its round trip, and this much more.
const (
	ackWaitMultiplier = 1.5
	ackWaitAddition   = 1500 * time.Millisecond
)

// A packet is one transmission through the mixes.
type packet struct {
	from       trace.Sender   // or none, for a mix's loop
	to         trace.Receiver // or none, if it is to be dropped
	message    int32          // or none, for a dummy
	lost       bool
	sent, left time.Duration // its client, and the last mix
	route      uint64        // the seed of its nodes and delays
}

const none = -1

// hops yields the mix at each layer of a packet's route, and when the packet leaves it.
func (r *run) hops(route uint64, sent time.Duration) iter.Seq2[int, time.Duration] {
	return func(yield func(int, time.Duration) bool) {
		w := newWalk(route, sent)
		for layer := range r.path.Hops {
			if node := r.cross(&w, layer); !yield(node, w.at) {
				return
			}
		}
	}
}

// A walk is a packet part of the way along its route.
type walk struct {
	source rand.PCG
	at     time.Duration
}

func newWalk(route uint64, sent time.Duration) walk {
	w := walk{at: sent}
	w.source.Seed(route, ^route)
	return w
}

// cross takes a walk through its next layer, and returns the mix.
func (r *run) cross(w *walk, layer int) (node int) {
	r.route = w.source // a generator of the walk's own would be allocated for each packet
	node = layer*r.Width + r.onRoute.IntN(r.Width)
	w.at = after(w.at, r.onRoute.ExpFloat64()*r.path.Delay.Seconds()+1e-9)
	w.source = r.route
	return node
}

// uniform turns random bits into a number above 0, and at most 1.
func uniform(bits uint64) float64 { return float64(bits>>11+1) / (1 << 53) }

// launch draws a packet's route, and whether it is lost.
func (r *run) launch(p packet, rng *rand.Rand) packet {
	p.route, p.lost = rng.Uint64(), rng.Float64() < r.Loss
	for _, left := range r.hops(p.route, p.sent) {
		p.left = left
	}
	return p
}

// A delivery sums up the packets of one message.
type delivery struct {
	parts   int           // the packets that it was cut into
	missing int           // those that have not yet arrived
	arrived int           // the packets that did, copies too
	sent    time.Duration // the mean over those
	left    time.Duration // likewise
	acked   time.Duration // the mean delay of their acknowledgements
	route   uint64        // of the first
	whole   time.Duration // when the last part left the mixes, once none is missing
	evident bool          // its sender's line alone shows that it is real
}

func (j *delivery) arrive(p packet) {
	if j.arrived++; j.arrived == 1 {
		j.route = p.route
	}
	j.sent += (p.sent - j.sent) / time.Duration(j.arrived)
	j.left += (p.left - j.left) / time.Duration(j.arrived)
}

// sendAll sends the real messages, and settles when each client is online.
func (r *run) sendAll(ctx context.Context, listed map[string]intervals, idle time.Duration) error {
	if n := r.Visits * r.span.Hours() / 24 * float64(len(r.clients)); n > MaxPackets {
		return FieldError{"Visits", fmt.Sprintf("at most %d sessions in all, not %.3g", MaxPackets, n)}
	}
	bySender, err := r.cut()
	if err != nil {
		return err
	}
	var writers []*user
	for from, u := range r.clients {
		c := client{run: r, user: u, from: trace.Sender(from), rng: seed.Rand(r.seed, "client", from), idle: cmp.Or(idle, trace.DefaultIdle)}
		name := r.traffic.Senders[from]
		switch own, isListed := listed[name]; {
		case isListed:
			u.online = own
		case r.Online != nil && bySender[from] != nil:
			return FieldError{"Online", fmt.Sprintf("a session of every user who writes, but %q has none", name)}
		case r.Visits > 0 || r.cover.Idle > 0:
			u.online, c.onDemand = nil, true
		}
		if c.sendMessages(bySender[from]); ctx.Err() != nil {
			return ctx.Err()
		}
		if bySender[from] != nil {
			writers = append(writers, u)
		}
	}
	// A user who only sends cover keeps the hours of one who writes, on other days.
	rng := seed.Rand(r.seed, "cover only")
	for from, u := range r.clients {
		if _, isListed := listed[r.traffic.Senders[from]]; bySender[from] == nil && !isListed && writers != nil {
			by := time.Duration(rng.Int64N(int64(r.span)))
			if r.span >= trace.Week {
				by = by.Truncate(trace.Day)
			}
			u.online = writers[rng.IntN(len(writers))].online.rotated(by, r.span)
		}
	}
	return nil
}

// cut counts each message's packets, and returns each sender's messages.
func (r *run) cut() ([][]int32, error) {
	r.deliveries = make([]delivery, len(r.written))
	bySender, packets := make([][]int32, len(r.clients)), 0.0
	for i, m := range r.written {
		// What one sender wrote at one time is one text, to several people.
		size := float64(r.Size.Median)
		if r.traffic.Sizes != nil && r.traffic.Sizes[i] > 0 {
			size = float64(r.traffic.Sizes[i])
		} else if r.Size.Sigma > 0 {
			size *= math.Exp(r.Size.Sigma * seed.Rand(r.seed, "size", int(m.From), int(m.Time)).NormFloat64())
		}
		parts := 1.0
		if r.Payload > 0 {
			parts = max(math.Ceil(size/float64(r.Payload)), 1)
		}
		if packets += parts / (1 - r.Loss) / (1 - r.Loss); packets > MaxPackets {
			return nil, fmt.Errorf("the messages take over the limit of %d packets; shorten the window", MaxPackets)
		}
		r.deliveries[i] = delivery{parts: int(parts), missing: int(parts)}
		bySender[m.From] = append(bySender[m.From], int32(i))
	}
	return bySender, nil
}

// A client sends one user's real packets.
type client struct {
	*run
	*user
	from     trace.Sender
	rng      *rand.Rand
	idle     time.Duration
	onDemand bool // it comes online to send
}

// A part is a packet of a message that waits to be sent.
type part struct {
	ready   time.Duration
	message int32
	arrived bool // though its acknowledgement did not
}

func (c *client) sendMessages(messages []int32) {
	var resends []part // in order
	previous, taken := int32(none), 0
	for len(messages)+len(resends) > 0 {
		var next part
		if len(resends) > 0 && (len(messages) == 0 || resends[0].ready < c.written[messages[0]].Time) {
			next, resends = resends[0], resends[1:]
		} else {
			next = part{ready: c.written[messages[0]].Time, message: messages[0]}
			if taken++; taken == c.deliveries[next.message].parts {
				messages, taken = messages[1:], 0
			}
		}
		at, opens := c.slot(next.ready)
		if at >= c.span {
			continue
		}
		// A session that a message opens ends a fixed time after another, so both show.
		// So do packets that go at once, which Poisson dummies never do.
		if burst := previous != none && c.packets[len(c.packets)-1].sent == at; opens || burst {
			c.deliveries[next.message].evident = true
			c.markLast(previous, burst)
		}
		if previous = next.message; c.transmit(&next, at) {
			i, _ := slices.BinarySearchFunc(resends, next, func(a, b part) int { return cmp.Compare(a.ready, b.ready) })
			resends = slices.Insert(resends, i, next)
		}
	}
	c.markLast(previous, false)
	if c.Visits > 0 {
		c.online = append(c.online, visits(c.Visits, c.idle, c.span, c.rng)...)
	}
	c.online = c.online.merged(c.span)
}

// markLast marks a message as evident if it starts a burst, or its session's end dates it.
func (c *client) markLast(message int32, burst bool) {
	if message != none && (burst || c.onDemand && c.Visits == 0) {
		c.deliveries[message].evident = true
	}
}

// slot returns when a packet goes out, and whether it is the first of a session.
func (c *client) slot(ready time.Duration) (at time.Duration, opens bool) {
	switch last := len(c.online) - 1; {
	case !c.onDemand:
		for at = ready; at < c.span; {
			start := c.online.next(at)
			opens = start > ready
			if at = c.queue.Send(start, c.rng); c.online.holds(at) {
				break
			}
		}
	case c.Visits > 0:
		at = c.queue.Send(ready, c.rng)
		lead, tail := c.rng.ExpFloat64()*c.idle.Seconds(), c.rng.ExpFloat64()*c.idle.Seconds()
		// What is written at one time, or waits behind it, shares a session.
		if last >= 0 && c.online[last].end > ready {
			c.online[last].end = max(c.online[last].end, at+1)
		} else {
			c.online = append(c.online, interval{after(ready, -min(lead, ready.Seconds())), after(at+1, tail)})
		}
	case last < 0 || c.online[last].end <= ready:
		at, opens = ready, true
		c.online = append(c.online, interval{at, at + c.idle})
	default:
		at = c.queue.Send(ready, c.rng)
		c.online[last].end = after(at, c.idle.Seconds())
	}
	return at, opens
}

// transmit sends a part, and reports whether it must be sent again, at its new ready time.
func (c *client) transmit(next *part, at time.Duration) (again bool) {
	j, to := &c.deliveries[next.message], c.written[next.message].To
	p := c.launch(packet{from: c.from, to: to, message: next.message, sent: at}, c.rng)
	c.packets = append(c.packets, p)
	if !p.lost && p.left < c.span {
		if j.arrive(p); !next.arrived {
			j.missing, j.whole = j.missing-1, max(j.whole, p.left)
		}
		next.arrived = true
	}
	if !c.Acks {
		return false
	}
	ack := c.launch(packet{sent: p.left}, c.rng)
	if !p.lost && p.left < c.span {
		j.acked += (ack.left - p.left - j.acked) / time.Duration(j.arrived)
	}
	next.ready = after(at, ackWaitMultiplier*((ack.left-at).Seconds()+2*c.latency().Seconds())+ackWaitAddition.Seconds())
	return p.lost || ack.lost
}

// crossings returns how often a packet and its answer cross the mixes. The way back ties
// the exit to the sender as well as the way there does, and with delays of its own.
func (r *run) crossings() float64 {
	if r.Acks {
		return 2
	}
	return 1
}

// latency is that of all the links from one client to another.
func (r *run) latency() time.Duration { return time.Duration(r.path.Hops+3) * r.Latency }

// receive returns when a user who is online has a message whose last packet left the mixes at t.
func (r *run) receive(u *user, t time.Duration, parts int, rng *rand.Rand) time.Duration {
	switch t += r.latency(); {
	case r.Mailbox.RoundTrip:
		request := r.launch(packet{sent: after(t, (rng.ExpFloat64()+float64(parts-1))/r.cover.Send)}, rng)
		return min(r.launch(packet{sent: request.left}, rng).left+2*r.latency(), never)
	case r.Mailbox.Pad > 0:
		return after(r.nextPull(u, t), float64((parts-1)/r.Mailbox.Pad)*r.Mailbox.Pull.Seconds())
	case r.Mailbox.Pull > 0:
		return r.nextPull(u, t)
	}
	return t
}
