package mixnet

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/slots"
	"github.com/mixaudit/mixaudit/internal/traffic"
	"github.com/mixaudit/mixaudit/trace"
)

// A user has a mailbox at a gateway. One who is a sender too is a client.
type user struct {
	self    trace.Receiver
	client  bool
	gateway int
	phase   time.Duration // of its pulls
	online  intervals
	queue   slots.Queue

	tapped     bool // the observer sees what it sends
	visibility visibility
}

// A visibility is what the observer sees of the packets for one mailbox.
type visibility int

const (
	hidden       visibility = iota
	atGateway               // when each reaches the gateway, but not for which of its users
	onCollection            // when each is pushed or pulled
	onArrival               // when each reaches the mailbox
)

// withUsers adds the users who only send cover to the frame, and gives each sender a mailbox.
func (r *run) withUsers(t trace.Traffic, listed map[string]intervals) trace.Traffic {
	more := slices.Collect(maps.Keys(listed))
	for i := 1; len(more) < len(listed)+r.CoverOnly; i++ {
		name := "cover-" + strconv.Itoa(i)
		_, sends := t.Sender(name)
		_, receives := t.Receiver(name)
		if _, isListed := listed[name]; !sends && !receives && !isListed {
			more = append(more, name)
		}
	}
	return traffic.WithUsers(t, more, slices.Concat(t.Senders, more))
}

// place gives each user a gateway, and the observer its taps and corrupt nodes.
func (r *run) place() {
	frame, rng := r.traffic.Frame, seed.Rand(r.seed, "gateways")
	r.corrupt = r.choose("corrupt mixes", r.Threat.Mixes, r.path.Hops*r.Width)
	gateways := r.choose("corrupt gateways", r.Threat.Gateways, r.Gateways)
	lines := r.choose("taps", r.Threat.Ends, len(frame.Receivers))
	r.users = make([]user, len(frame.Receivers))
	for i := range r.users {
		u := &r.users[i]
		u.self, u.gateway, u.online = trace.Receiver(i), rng.IntN(r.Gateways), intervals{{0, r.span}}
		u.phase = time.Duration(rng.Float64() * float64(r.Mailbox.Pull))
		u.tapped = r.Threat.Ends == 0 || lines[i] || gateways[u.gateway]
		switch {
		case gateways[u.gateway]:
			u.visibility = onArrival
		case !u.tapped || r.Mailbox.RoundTrip && r.Gateways == 1:
			u.visibility = hidden
		case r.Mailbox.opaque() && r.Threat.links():
			u.visibility = atGateway
		case r.Mailbox.opaque():
			u.visibility = hidden
		case r.Threat.links():
			// It sees the gateway keep a packet, and later for whom. It is told the two at once.
			u.visibility = onArrival
		default:
			u.visibility = onCollection
		}
	}
	r.clientsAt = make([]int, r.Gateways)
	for _, name := range frame.Senders {
		self, _ := frame.Receiver(name)
		r.users[self].client, r.users[self].queue.Rate = true, r.cover.Send
		r.clients = append(r.clients, &r.users[self])
		r.clientsAt[r.users[self].gateway]++
	}
}

// choose marks a share of n things. A larger share marks the same ones, and more.
func (r *run) choose(role string, share float64, n int) []bool {
	chosen := make([]bool, n)
	for _, i := range seed.Rand(r.seed, role).Perm(n)[:roundUp(share, n)] {
		chosen[i] = true
	}
	return chosen
}

// roundUp returns a share of n, and does not take 0.1 of 30 for more than 3.
func roundUp(share float64, n int) int { return int(math.Ceil(share * float64(n) * (1 - 1e-12))) }

// collect returns when a packet that reaches a mailbox is pushed or pulled, which
// may be never. All that arrive after since, and by then, go together.
func (r *run) collect(u *user, arrival time.Duration) (since, at time.Duration) {
	pull := r.Mailbox.Pull
	if pull > 0 {
		arrival = r.nextPull(u, arrival)
	}
	i := u.online.find(arrival)
	switch {
	case i == len(u.online):
		return never, never
	case u.online[i].start <= arrival:
		return max(arrival-pull, 0), arrival
	case i == 0:
		return 0, u.online[i].start
	}
	return max(u.online[i-1].end-pull, 0), u.online[i].start
}

func (r *run) nextPull(u *user, t time.Duration) time.Duration {
	return t + (u.phase-t%r.Mailbox.Pull+r.Mailbox.Pull)%r.Mailbox.Pull
}

// seesCollection reports whether the observer sees some packets only after a wait in a mailbox.
func (r *run) seesCollection() bool {
	return slices.ContainsFunc(r.users, func(u user) bool {
		return u.visibility == onCollection && (r.Mailbox.Pull > 0 || u.online.length() < r.span)
	})
}
