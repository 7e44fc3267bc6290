package mixnet

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
)

// The shortcut gives the observer one entry and one exit for each message, as well
// as it could have found them among the dummies:
//
//   - Loops cancel in a user's balance, but blur the times (balance.go).
//   - Dummies that do not come back are decoys, which are drawn near each exit (decoys.go).
//   - Past what can be drawn, a message is shown with a probability that keeps the
//     information about it the same (thinning.go).
//   - Dummies that reach receivers leave only the counts of pairs to go by (pairs.go).
//   - Users give each other away by when they are online, write and receive (inference.go).
//   - The links rule out a share of an exit's candidates (candidates.go).
type shortcut struct {
	*run
	targets     []target
	onlineCount onlineCount
	writerCount onlineCount // of the clients who may be writing
	withheld    int         // see [Result]
	missed      bool        // too few users were compared to infer the pairs
}

// A target is a real message that the observer tries to trace.
type target struct {
	*delivery
	trace.Message
	index    int32
	inferred bool // its pair shows in the two users' activity
	burst    int  // the packets that its sender wrote at the same time

	entry, exit           time.Duration // as seen
	wait                  time.Duration // how long it may have lain in the mailbox before exit
	entryError, exitError float64       // the mean errors of the two, in seconds

	kept   float64 // the share of its other candidates that the links leave
	decoys float64 // the rate at which they are drawn, for each client who is online
}

func (r *run) shortcut(ctx context.Context) (view, error) {
	s := &shortcut{run: r, writerCount: newOnlineCount(r.clients, r.mayWrite)}
	s.onlineCount = newOnlineCount(r.clients, func(u *user) intervals { return u.online })
	s.listTargets()
	tapped := len(s.targets)
	s.cancelLoops()
	s.dropHidden(s.inferredPairs())
	for i := range s.targets {
		s.targets[i].kept = s.keptByLinks(&s.targets[i])
	}
	s.thin()
	v := view{public: trace.Public{Delay: r.path.Delay, Hops: r.path.Hops}, dummies: int(math.Round(r.expectedDummies())), withheld: s.withheld}
	if s.missed && float64(tapped-len(s.targets)) > mostMissed*float64(tapped) {
		v.doubt = fmt.Sprintf("pairs were inferred only among the %d most active users, and the others may give many more away", mostCompared)
	}
	if err := ctx.Err(); err != nil {
		return view{}, err
	}
	return v, s.listCandidates(ctx, &v, s.drawDecoys())
}

// listTargets lists the messages of the senders who are tapped, and when each could be seen to leave.
func (s *shortcut) listTargets() {
	for i, m := range s.written {
		j, to := &s.deliveries[i], &s.users[m.To]
		if j.arrived == 0 || !s.clients[m.From].tapped {
			continue
		}
		g := target{delivery: j, Message: m, index: int32(i), entry: j.sent, exit: j.left}
		if s.Acks { // the two ways' delays tell as much as their mean would
			g.entry = max(j.left-(j.left-j.sent+j.acked)/2, 0)
		}
		if to.visibility == onCollection {
			since, at := s.collect(to, j.left)
			g.exit, g.wait = at, at-since
		}
		s.targets = append(s.targets, g)
	}
	s.countBursts()
}

// A writing is what one sender wrote at one time.
type writing struct {
	from trace.Sender
	at   time.Duration
}

// countBursts counts every packet, since one whose exit is hidden still shows on its sender's line.
func (s *shortcut) countBursts() {
	bursts := map[writing]int{}
	for _, g := range s.targets {
		bursts[writing{g.From, g.Time}] += g.arrived
	}
	for i, g := range s.targets {
		s.targets[i].burst = bursts[writing{g.From, g.Time}]
	}
}

// dropHidden leaves the messages whose exits are seen, and all those of the pairs that are inferred.
func (s *shortcut) dropHidden(inferred map[trace.Pair]bool) {
	shown := s.targets[:0]
	for _, g := range s.targets {
		to := &s.users[g.To]
		seen := to.visibility != hidden && g.exit < s.span
		if g.inferred = inferred[g.Pair]; g.inferred && !seen {
			g.exit, g.wait = g.left, 0
		}
		if seen || g.inferred {
			shown = append(shown, g)
		} else if inferred != nil && to.tapped && to.visibility == hidden {
			s.withheld++
		}
	}
	s.targets = shown
}

// chance returns a number above 0, and at most 1, that depends on the role and the keys alone.
func (s *shortcut) chance(role string, a, b int) float64 {
	return uniform(seed.Derive(s.seed, role, a, b))
}

// An onlineCount counts the clients who are online.
type onlineCount struct{ starts, ends []time.Duration }

func newOnlineCount(clients []*user, times func(*user) intervals) (c onlineCount) {
	for _, u := range clients {
		for _, on := range times(u) {
			c.starts, c.ends = append(c.starts, on.start), append(c.ends, on.end)
		}
	}
	slices.Sort(c.starts)
	slices.Sort(c.ends)
	return c
}

// at returns the number at a time, but at least 1.
func (c onlineCount) at(t time.Duration) float64 {
	started, _ := slices.BinarySearch(c.starts, t+1)
	ended, _ := slices.BinarySearch(c.ends, t+1)
	return float64(max(started-ended, 1))
}

// sortedBy returns pointers to the targets, in the order of a time of theirs.
func (s *shortcut) sortedBy(at func(*target) time.Duration) []*target {
	order := make([]*target, len(s.targets))
	for i := range order {
		order[i] = &s.targets[i]
	}
	slices.SortFunc(order, func(a, b *target) int { return cmp.Or(cmp.Compare(at(a), at(b)), cmp.Compare(a.index, b.index)) })
	return order
}
