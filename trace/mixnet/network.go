package mixnet

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// Limits on a network.
const (
	MaxNodes     = 10_000     // in a layer, and gateways
	MaxCoverOnly = 100_000    // users who only send cover
	MaxPackets   = 10_000_000 // that are drawn one by one, and sessions
	MaxRate      = 1e6        // packets a second from one client or mix
)

// A System is a mix, its clients' cover traffic, and the network around them.
type System struct {
	// Mix is a [mix.Continuous], whose hops are the layers. Any other mix is a single
	// node without gateways, and then the Network may hold only a name.
	Mix     mix.Mix
	Cover   trace.Cover
	Network Network
}

// A Network is what lies around a path of mixes. The zero value is a cascade with
// one gateway, no latency and no loss, of which the observer sees every link.
type Network struct {
	Name string `json:"name,omitzero"` // for reports

	Width    int           `json:"width"`      // mixes in each layer; 0 means 1
	Gateways int           `json:"gateways"`   // each user keeps to a random one; 0 means 1
	Latency  time.Duration `json:"latency_ns"` // of each link
	Loss     float64       `json:"loss"`       // the share of packets that is lost on the way
	MixLoops float64       `json:"mix_loops"`  // loops a second from each mix

	// Acks has the last gateway acknowledge each packet. A real one is sent again
	// after 1.5 times its round trip and 1.5 seconds, as in Nym.
	Acks    bool    `json:"acks"`
	Mailbox Mailbox `json:"mailbox"`

	// Payload is the bytes of a message that fit in one packet; 0 means any number.
	// Size is for the messages whose size the log does not give.
	Payload int  `json:"payload"`
	Size    Size `json:"size"`

	// Visits, if positive, parts being online from writing. Each user then has so
	// many random sessions a day, and is online from a random time before each
	// message until one after it. All these times are exponential, with the mean
	// [trace.Cover.Idle].
	Visits float64 `json:"visits"`
	// Online, if not nil, lists every session. A message waits for its sender's next.
	// Under any model, a user who never writes and is not listed is a server: always
	// online, and without cover traffic.
	Online []Session `json:"-"`
	// CoverOnly is a number of further users, who send cover traffic and nothing else.
	CoverOnly int `json:"cover_only"`

	Threat Threat `json:"threat"`

	// EveryPacket asks for the full replay where the shortcut would be taken.
	EveryPacket bool `json:"every_packet"`
}

// A Mailbox says how packets get from a gateway to its client. The zero value
// pushes them at once, or stores them until the client is online.
type Mailbox struct {
	Pull time.Duration `json:"pull_ns"` // if positive, the client asks at this interval
	Pad  int           `json:"pad"`     // with Pull: every answer has exactly so many packets

	// RoundTrip has the client fetch each packet through the mixes, in a slot. Every
	// packet that it sends, dummies too, is then answered by exactly one. The links
	// still show to which gateway a packet goes.
	RoundTrip bool `json:"round_trip"`
}

// opaque reports whether a client's line looks the same whatever it receives.
func (m Mailbox) opaque() bool { return m.Pad > 0 || m.RoundTrip }

// A Size is a log-normal distribution. The zero value makes each message one packet.
type Size struct {
	Median int     `json:"median"` // in bytes
	Sigma  float64 `json:"sigma"`  // the standard deviation of the logarithm
}

// A Threat says what the observer has. The zero value sees every link, between
// clients, gateways and mixes, and the inside of no node.
type Threat struct {
	// Ends, if positive, takes the links between nodes out of view, and leaves the
	// lines of this share of the clients.
	Ends float64 `json:"ends"`

	// The shares of the nodes that are corrupt, rounded up to whole nodes. A corrupt
	// mix tells which packet became which. A corrupt gateway tells when each packet
	// came from each of its clients, and when each reached which mailbox.
	Mixes    float64 `json:"corrupt_mixes"`
	Gateways float64 `json:"corrupt_gateways"`
}

// links reports whether the observer is given the links between nodes. Whoever
// runs a mix sees some of them, and is given all.
func (t Threat) links() bool { return t.Ends == 0 || t.Mixes > 0 }

// A FieldError names the field of a [Network] that is invalid.
type FieldError struct {
	Field string // such as "Loss" or "Threat.Mixes"
	Want  string
}

// Error implements the error interface.
func (e FieldError) Error() string { return fmt.Sprintf("Network.%s: want %s", e.Field, e.Want) }

// path returns the system's path of continuous mixes, if it has one.
func (s System) path() (path mix.Continuous, ok bool) {
	switch m := s.Mix.(type) {
	case mix.Continuous:
		path, ok = m, true
	case *mix.Continuous:
		path, ok = *m, true
	}
	path.Hops = cmp.Or(path.Hops, 1)
	return path, ok
}

// Check returns an error if the system is invalid: a [FieldError] if one field of
// its network is at fault.
func (s System) Check() error {
	path, ok := s.path()
	if !ok {
		if s.Network.changes(Network{}) != nil || s.Network.Threat != (Threat{}) && s.Network.Threat != (Threat{Ends: 1}) {
			return fmt.Errorf("%s is one node, and a network's settings need a continuous mix", mix.Name(s.Mix))
		}
		_, err := trace.Public{Cover: s.Cover}.Normal()
		return err
	}
	if _, err := (trace.Public{Delay: path.Delay, Hops: path.Hops, Cover: s.Cover}).Normal(); err != nil {
		return err
	}
	switch {
	case s.Cover.Pad > 0:
		return errors.New("a network's clients send in Poisson slots, and have no constant padding")
	case s.Cover.Rate() > MaxRate:
		return fmt.Errorf("%v packets a second from one client are over the limit of %v", s.Cover.Rate(), MaxRate)
	}
	return s.Network.check(s.Cover)
}

func (n Network) check(c trace.Cover) error {
	within := func(x, most float64) bool { return x >= 0 && x <= most }
	box, incoming := n.Mailbox, c.Additive().Loop+c.Additive().Deliver
	for _, rule := range []struct {
		holds       bool
		field, want string
	}{
		{n.Width >= 0 && n.Width <= MaxNodes, "Width", fmt.Sprint("1 to ", MaxNodes)},
		{n.Gateways >= 0 && n.Gateways <= MaxNodes, "Gateways", fmt.Sprint("1 to ", MaxNodes)},
		{n.Latency >= 0 && n.Latency <= time.Hour, "Latency", "0 to an hour"},
		{within(n.Loss, 0.5), "Loss", "a share from 0 to a half"},
		{within(n.MixLoops, MaxRate), "MixLoops", fmt.Sprint("a rate from 0 to ", MaxRate)},
		{box.Pull >= 0 && box.Pull <= trace.Week, "Mailbox.Pull", "0 to a week"},
		{box.Pad == 0 || box.Pad > 0 && box.Pull > 0, "Mailbox.Pad", "a positive number, and an interval between pulls"},
		{box.Pad == 0 || incoming*box.Pull.Seconds() < float64(box.Pad), "Mailbox.Pad",
			fmt.Sprintf("more than the %.3g dummies that reach a mailbox between two pulls", incoming*box.Pull.Seconds())},
		{!box.RoundTrip || box.Pull == 0 && c.Send > 0, "Mailbox.RoundTrip", "Poisson slots to fetch in, and no pulls"},
		{n.Payload >= 0, "Payload", "0 or more bytes"},
		{n.Size.Median >= 0 && n.Size.Median <= trace.MaxSize && within(n.Size.Sigma, 5), "Size", "a positive median, and a sigma from 0 to 5"},
		{n.Size == Size{} || n.Payload > 0, "Size", "a payload to cut messages into"},
		{within(n.Visits, 1e6), "Visits", "0 to a million a day"},
		{n.Visits == 0 || !c.AlwaysOnline && n.Online == nil, "Visits", "no other model of who is online"},
		{n.Online == nil || !c.AlwaysOnline, "Online", "no other model of who is online"},
		{n.CoverOnly >= 0 && n.CoverOnly <= MaxCoverOnly, "CoverOnly", fmt.Sprint("0 to ", MaxCoverOnly)},
		{within(n.Threat.Ends, 1), "Threat.Ends", "a share from 0 to 1"},
		{within(n.Threat.Mixes, 1), "Threat.Mixes", "a share from 0 to 1"},
		{within(n.Threat.Gateways, 1), "Threat.Gateways", "a share from 0 to 1"},
	} {
		if !rule.holds {
			return FieldError{rule.field, rule.want}
		}
	}
	return nil
}
