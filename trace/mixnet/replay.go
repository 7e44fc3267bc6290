package mixnet

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/traffic"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// Config describes one replay.
type Config struct {
	System
	Start time.Time // of the traffic's window; needed only to place [Network.Online]
	Seed  uint64
}

// Result is one replay. In its frame every sender is a receiver too, and the users
// who only send cover are both.
//
// Its delays run until a receiver who is online has the whole message, and a
// message that is lost counts as held.
type Result struct {
	mix.Result

	// Shortcut says that Observed holds what the observer could not rule out, with
	// one entry and one exit for a message, and not every packet.
	Shortcut bool
	// Withheld counts the messages that the shortcut left out since the evidence for
	// their pair is too weak on its own. Knowledge of likely pairs might make it enough.
	Withheld int
	// Doubt, if not empty, says what the observer should have had, and lacks.
	Doubt string
}

// Replay sends the traffic through a system, and returns what its threat model sees.
// With cover traffic, acknowledgements or a wait in a mailbox it takes the shortcut,
// unless the network asks for every packet.
// A seed gives the real packets the same paths and times either way, and under any threat.
func Replay(ctx context.Context, t trace.Traffic, c Config) (Result, error) {
	if err := errors.Join(t.Check(), c.Check()); err != nil {
		return Result{}, err
	}
	if _, ok := c.path(); !ok {
		run, err := mix.Replay(ctx, t, mix.Config{Mix: c.Mix, Cover: c.Cover, Seed: c.Seed})
		return Result{Result: run}, err
	}
	r, err := newRun(ctx, t, c)
	if err != nil {
		return Result{}, err
	}
	var v view
	shortcut := !r.EveryPacket && (r.cover.Rate() > 0 || r.Acks || r.Mailbox.opaque() || r.seesCollection())
	if !shortcut {
		if v, err = r.everyPacket(ctx); err != nil {
			return Result{}, err
		}
		shortcut = v.doubt != "" && !r.EveryPacket
	}
	if shortcut {
		if v, err = r.shortcut(ctx); err != nil {
			return Result{}, err
		}
	}
	observed, truth, err := v.observe(r.traffic, r.deliveries)
	if err != nil {
		return Result{}, err
	}
	return Result{mix.Result{Observed: observed, Truth: truth, Cost: r.cost(v.dummies)}, shortcut, v.withheld, v.doubt}, ctx.Err()
}

// A run is what the full replay and the shortcut share: the users and the nodes,
// and where the real packets went.
//
// Its times leave out the links' latency, which is constant and public, so that an
// observer subtracts it. It counts in the cost, and in the time-outs.
type run struct {
	Network // with its defaults filled in
	path    mix.Continuous
	cover   trace.Cover
	seed    uint64
	span    time.Duration

	traffic    trace.Traffic
	written    []trace.Message // the traffic's messages, at unrounded times
	users      []user          // by their number as receivers
	clients    []*user         // by their number as senders
	clientsAt  []int           // each gateway
	corrupt    []bool          // of each mix, layer by layer
	deliveries []delivery      // of each message
	packets    []packet        // the real ones

	route   rand.PCG   // scratch: that of the packet which is crossing a layer
	onRoute *rand.Rand // draws from route
}

func newRun(ctx context.Context, t trace.Traffic, c Config) (*run, error) {
	public, err := trace.Public{Cover: c.Cover}.Normal()
	if err != nil {
		return nil, err
	}
	if t.Sizes != nil && len(t.Sizes) != len(t.Messages) {
		return nil, errors.New("the traffic's Sizes are not one for each message")
	}
	r := &run{Network: c.Network, cover: public.Cover, seed: c.Seed, span: t.Span()}
	r.path, _ = c.path()
	r.onRoute = rand.New(&r.route)
	r.Width, r.Gateways = max(r.Width, 1), max(r.Gateways, 1)
	listed, err := listSessions(r.Online, t.Frame, c.Start, r.span)
	if err != nil {
		return nil, err
	}
	r.traffic = r.withUsers(t, listed)
	r.written = traffic.Unround(r.traffic, r.seed)
	r.place()
	return r, r.sendAll(ctx, listed, c.Cover.Idle)
}

func (r *run) cost(dummies int) mix.Cost {
	var delays []time.Duration
	rng := seed.Rand(r.seed, "fetches")
	for i, j := range r.deliveries {
		m := r.written[i]
		if at := r.receive(&r.users[m.To], j.whole, j.parts, rng); j.missing == 0 && at < r.span {
			delays = append(delays, at-m.Time)
		}
	}
	return mix.NewCost(len(r.deliveries), dummies, delays)
}
