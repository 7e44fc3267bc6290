package mixnet

import (
	"cmp"
	"slices"

	"github.com/mixaudit/mixaudit/trace"
)

// An inference collects the pairs that any of the observer's rankings names.
type inference struct {
	talks map[ends]trace.Pair // for scoring alone
	found map[ends]bool
}

func (f inference) guess(from, to *user, s scores) guess {
	_, talks := f.talks[ends{from.self, to.self}]
	return guess{s, ends{from.self, to.self}, talks}
}

// name adds the pairs that the first so many rankings name.
func (f inference) name(guesses []guess, rankings int) {
	for ranking := range rankings {
		for _, i := range named(guesses, ranking) {
			f.found[guesses[i].ends] = true
		}
	}
}

// inferredPairs returns the pairs that show though none of their packets is followed:
// their users are very active, or active together, or write to each other's gateways,
// or one is seen to write back, or to everybody. The observer ranks them in several ways
// without the truth, and is given all that any of its rankings names.
// It returns nil if the observer has nothing to go by, and notes if many pairs may be missed.
func (s *shortcut) inferredPairs() map[trace.Pair]bool {
	f := inference{map[ends]trace.Pair{}, map[ends]bool{}}
	for _, m := range s.written {
		f.talks[ends{s.clients[m.From].self, m.To}] = m.Pair
	}
	writes, receipts := s.activities()
	active := func(u *user) int { return len(writes[u.self]) + len(receipts[u.self]) }
	byActivity := s.usersBy(func(u *user) float64 { return float64(active(u)) })
	s.guessHubs(f)
	s.guessBroadcasts(f, byActivity)
	if s.Threat.Gateways > 0 || slices.ContainsFunc(byActivity, func(u *user) bool { return u.tapped && active(u) > 0 }) {
		users, beyond := compared(byActivity, active)
		s.guessByPresence(f, s.newPresence(users, writes, receipts))
		s.missed = float64(f.marginal(users))*beyond > mostMissed*float64(len(f.talks))
	} else if len(f.found) == 0 {
		return nil
	}
	inferred := map[trace.Pair]bool{}
	for e := range f.found {
		inferred[f.talks[e]] = true
	}
	return inferred
}

// marginal counts the pairs that were found among the users, with one of the leastActive of them.
func (f inference) marginal(users []*user) (n int) {
	for a, from := range users {
		for b, to := range users {
			if max(a, b) >= len(users)-leastActive && f.found[ends{from.self, to.self}] {
				n++
			}
		}
	}
	return n
}

// usersBy returns all users, those with the highest measure first.
func (s *shortcut) usersBy(measure func(*user) float64) []*user {
	users, of := make([]*user, len(s.users)), make([]float64, len(s.users))
	for i := range users {
		users[i], of[i] = &s.users[i], measure(&s.users[i])
	}
	slices.SortStableFunc(users, func(a, b *user) int { return cmp.Compare(of[b.self], of[a.self]) })
	return users
}

func (s *shortcut) guessByPresence(f inference, p *presence) {
	seen := map[ends]float64{}
	for _, m := range s.written {
		if from := s.clients[m.From]; from.visibility < onCollection && s.users[m.To].visibility == onArrival {
			seen[ends{from.self, m.To}]++
		}
	}
	// Other signs count for a receiver whose mailbox is in view, so those are ranked apart.
	guesses := make([]guess, 0, len(p.users)*len(p.users))
	for _, inView := range []bool{false, true} {
		guesses = guesses[:0]
		for a, from := range p.users {
			for b, to := range p.users {
				if a != b && from.client && inView == (to.visibility >= onCollection) {
					guesses = append(guesses, f.guess(from, to, p.scores(a, b, seen[ends{to.self, from.self}])))
				}
			}
		}
		f.name(guesses, len(scores{}))
	}
}

// guessHubs guesses that everybody writes to those who are online the most, and that those
// write to everybody. A server, or a user whose sessions run together, shows no activity to
// be compared by. All servers are always online, so they are ranked apart.
func (s *shortcut) guessHubs(f inference) {
	online := make([]float64, len(s.users))
	for i, u := range s.users {
		online[i] = u.online.length().Seconds()
	}
	users := s.usersBy(func(u *user) float64 { return online[u.self] })
	servers := slices.DeleteFunc(slices.Clone(users), func(u *user) bool { return u.client })
	clients := slices.DeleteFunc(users, func(u *user) bool { return !u.client })
	most := (1 + falseGuesses) * float64(len(f.talks)) // no more could be named
	rank := func(hubs, others []*user, toHubs bool) {
		var guesses []guess
		for i := 0; i < len(hubs) && float64(len(guesses)) <= most; i++ {
			for _, other := range others {
				from, to := hubs[i], other
				if toHubs {
					from, to = to, from
				}
				if from != to {
					guesses = append(guesses, f.guess(from, to, scores{online[from.self] * online[to.self]}))
				}
			}
		}
		f.name(guesses, 1)
	}
	for _, receivers := range [][]*user{servers, clients} {
		rank(receivers, clients, true)
		rank(clients, receivers, false)
	}
}

// guessBroadcasts guesses that a user who is seen to write k messages at once writes to
// the k most active, and is surest of the largest k. Slots do not hide k from a session
// that ends a fixed time after its last packet.
func (s *shortcut) guessBroadcasts(f inference, byActivity []*user) {
	sizes, seen := map[writing]int{}, map[writing]bool{}
	for i := range s.targets {
		g := &s.targets[i]
		if sizes[writing{g.From, g.Time}]++; s.showsWriting(g) {
			seen[writing{g.From, g.Time}] = true
		}
	}
	widest := make([]int, len(s.clients))
	for w := range seen {
		widest[w.from] = max(widest[w.from], sizes[w])
	}
	var guesses []guess
	for from, k := range widest {
		left := k
		for _, to := range byActivity {
			if left == 0 {
				break
			}
			if to != s.clients[from] {
				guesses, left = append(guesses, f.guess(s.clients[from], to, scores{float64(k)})), left-1
			}
		}
	}
	f.name(guesses, 1)
}
