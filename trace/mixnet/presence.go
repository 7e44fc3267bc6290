package mixnet

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/trace"
)

const (
	// Only so many of the most active users are compared, on so many activities of each
	// kind, which bounds the time and memory. Others seldom coincide often enough to tell.
	mostCompared, mostActivities = 500, 500_000

	// The result is in doubt if the users who are left out may hold this share of the pairs
	// that could be inferred, to judge by the least active of those who are compared.
	mostMissed, leastActive = 0.05, mostCompared / 10

	// A user's activities that are nearer than this are one.
	sameActivity = 3 * time.Second

	// An activity is of use if it stands out from the dummies of about a reply's lag.
	activityWindow = 2 * time.Minute

	// These were chosen on two logs of mail and one of calls.
	marginWeight, leastControls = 16, 0.02 // see controls
	priorWrites                 = 0.2      // to each gateway
	replyWeight                 = 2        // in nats, of the root of a number of replies
)

// A presence holds what shows of each user alone, with no packet followed from end to end.
type presence struct {
	users []*user // the most active that are tapped

	writes, receipts timeline

	// Of the writes in which each of two users wrote to the other's gateway.
	crossedReplies []float64
	crossed        []correlogram

	slow [2 * len(correlationBins)][]float64 // see correlations

	toGateway map[[2]int]float64 // writes, by a user's place and a gateway; empty if none is seen
}

// A timeline is one kind of activity of the users who are compared.
type timeline struct {
	activities []activity // in order
	totals     []float64  // by user

	// Two measures of each two users' activity together, each of which finds pairs that the other misses.
	replies  []float64
	together []correlogram
	copies   []float64 // see copies

	margins     []float64 // each user's controls with all others
	allControls float64
}

// compared returns the most active users that are tapped, and the others' activities
// over those of the leastActive of these.
func compared(byActivity []*user, active func(*user) int) (users []*user, beyond float64) {
	users = slices.DeleteFunc(slices.Clone(byActivity), func(u *user) bool { return !u.tapped })
	if len(users) <= mostCompared {
		return users, 0
	}
	sum := func(users []*user) (n float64) {
		for _, u := range users {
			n += float64(active(u))
		}
		return n
	}
	return users[:mostCompared], sum(users[mostCompared:]) / (1 + sum(users[mostCompared-leastActive:mostCompared]))
}

// newPresence takes each user's activities, by its number as a receiver.
func (r *run) newPresence(users []*user, writes, receipts [][]activity) *presence {
	p := &presence{users: users, toGateway: map[[2]int]float64{}}
	for place, u := range p.users {
		for _, a := range writes[u.self] {
			if a.gateway != none {
				p.toGateway[[2]int{place, a.gateway}]++
			}
		}
	}
	p.writes, p.receipts = newTimeline(users, writes), newTimeline(users, receipts)
	for i, bins := range correlationBins {
		p.slow[2*i], p.slow[2*i+1] = p.correlations(r.span, bins)
	}
	towards := func(a, b activity) float64 {
		switch {
		case a.gateway == none || a.user == b.user:
			return 1
		case a.gateway == p.users[b.user].gateway:
			return float64(r.Gateways)
		}
		return 0
	}
	p.crossed = correlograms(p.writes.activities, len(p.users), func(a, b activity) bool {
		return a.gateway == p.users[b.user].gateway && b.gateway == p.users[a.user].gateway
	})
	p.crossedReplies = replies(p.writes.activities, len(p.users), func(a, b activity) float64 { return towards(a, b) * towards(b, a) })
	return p
}

func newTimeline(users []*user, byUser [][]activity) (t timeline) {
	inOrder := func(a, b activity) int { return cmp.Compare(a.at, b.at) }
	for place, u := range users {
		own := slices.SortedStableFunc(slices.Values(byUser[u.self]), inOrder)
		own = slices.CompactFunc(own, func(a, b activity) bool { return (a.at - b.at).Abs() < sameActivity })
		if t.totals = append(t.totals, float64(len(own))); len(t.activities) < mostActivities {
			for _, a := range own {
				t.activities = append(t.activities, activity{a.at, place, a.gateway})
			}
		}
	}
	slices.SortStableFunc(t.activities, inOrder)
	t.replies = replies(t.activities, len(users), func(_, _ activity) float64 { return 1 })
	t.together = correlograms(t.activities, len(users), func(_, _ activity) bool { return true })
	t.copies = copies(t.activities, len(users))
	t.margins = make([]float64, len(users))
	for i, c := range t.together {
		if a, b := i/len(users), i%len(users); a != b {
			t.margins[a], t.allControls = t.margins[a]+c.controls(), t.allControls+c.controls()
		}
	}
	return t
}

// controls returns the mean of two users' coincidences at long lags. Their own count is
// mostly noise, so it is shrunk to the product of the margins.
func (t *timeline) controls(a, b int) float64 {
	margins := t.margins[a] * t.margins[b] / (t.allControls + 1)
	return (t.together[a*len(t.totals)+b].controls() + marginWeight*margins + leastControls) / (1 + marginWeight)
}

// scores rank a pair in several ways, each of which finds some that the others miss.
type scores [8 + len(presence{}.slow)]float64

// scores returns what speaks for one user's writing to another, who is seen to write back so often.
func (p *presence) scores(a, b int, seenBack float64) scores {
	n, w, r := len(p.users), &p.writes, &p.receipts
	activeA, activeB := math.Log1p(max(w.totals[a], r.totals[a])), math.Log1p(max(w.totals[b], r.totals[b]))
	busy, writing := (activeA+activeB)/2, w.together[a*n+b].evidence(w.controls(a, b), 0)
	if len(p.toGateway) > 0 {
		there, back := p.toGateway[[2]int{a, p.users[b].gateway}], p.toGateway[[2]int{b, p.users[a].gateway}]
		crossing := min((there+priorWrites)/(w.totals[a]+1), 1) * min((back+priorWrites)/(w.totals[b]+1), 1)
		busy = math.Log(min(there, back) + priorWrites*priorWrites)
		writing = p.crossed[a*n+b].evidence(crossing*w.controls(a, b), 0)
	}
	// Receipts at one time are copies of a third user's message.
	odds := busy + writing + r.together[a*n+b].evidence(r.controls(a, b), 1)
	var replies, mutual float64
	for _, counts := range [][]float64{w.replies, p.crossedReplies, r.replies} {
		replies += math.Sqrt(counts[a*n+b] + counts[b*n+a])
		mutual += math.Sqrt(min(counts[a*n+b], counts[b*n+a]))
	}
	quiet := odds - (activeA+activeB)/2 // where all have few contacts, a busy user's chance partners mislead
	all := scores{activeA + activeB + busy, odds, quiet, replies, mutual, seenBack, r.copies[a*n+b], odds + replyWeight*(replies+math.Sqrt(seenBack))}
	for i, c := range p.slow {
		all[len(all)-1-i] = c[a*n+b] * math.Exp(busy/2)
	}
	return all
}

// activities returns when each user is seen to write or to come online, and when to receive.
func (s *shortcut) activities() (writes, receipts [][]activity) {
	writes, receipts = make([][]activity, len(s.users)), make([][]activity, len(s.users))
	for i := range s.targets {
		g := &s.targets[i]
		from, to := s.clients[g.From], &s.users[g.To]
		if s.showsWriting(g) {
			a := activity{at: g.entry, gateway: none}
			if g.evident { // or the start of its session, which has no gateway, may stand for it
				a.at = g.sent
			}
			if s.Mailbox.opaque() && s.Threat.links() && s.Gateways > 1 {
				a.gateway = to.gateway
			}
			writes[from.self] = append(writes[from.self], a)
		}
		rate, places := s.exitDummies(g)
		if to.visibility >= onCollection && g.exit < s.span && s.standsOut(g, "receipt", g.arrived, s.onlineCount.at(g.sent)*rate/places) {
			receipts[g.To] = append(receipts[g.To], activity{at: g.exit, gateway: none})
		}
	}
	for _, u := range s.clients {
		for _, on := range u.online {
			if at := on.start; at > 0 {
				if s.Visits > 0 { // a message is anywhere in its session
					at += (on.end - on.start) / 2
				}
				writes[u.self] = append(writes[u.self], activity{at: at, gateway: none})
			}
		}
	}
	return writes, receipts
}

// showsWriting reports whether the observer sees that a message's sender wrote. A
// message adds to the packets on its line, unless it takes a slot from a dummy that
// looks the same, and it adds to those from its sender to one gateway.
func (s *shortcut) showsWriting(g *target) bool {
	from, c := s.clients[g.From], s.cover.Additive()
	adds := s.cover.Send == 0 || s.cover.Fill == trace.FillLoop
	if g.evident || adds && (s.cover.Send == 0 || s.seesLoops(from)) && s.standsOut(g, "write", g.burst, s.decoyRate(from)+c.Deliver) {
		return true
	}
	if s.users[g.To].visibility != atGateway || s.Gateways == 1 {
		return false
	}
	return s.standsOut(g, "write", g.arrived, (c.Drop+c.Deliver)/float64(s.Gateways)) || adds && s.standsOut(g, "write", g.burst, c.Drop+c.Deliver)
}

// standsOut draws whether so many packets show among dummies at a rate. The chance is
// the square of their signal-to-noise ratio.
func (s *shortcut) standsOut(g *target, role string, packets int, rate float64) bool {
	return s.chance(role, int(g.From), int(g.Time))*(1+rate*activityWindow.Seconds()) <= float64(packets)*float64(packets)
}
