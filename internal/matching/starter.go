package matching

import (
	"context"
	"maps"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/internal/memory"
	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/turns"
	"github.com/mixaudit/mixaudit/trace"
)

// A starter draws the starts. A chain seldom gives up a large dyad, so chains that share
// a start share its errors. The first ones therefore take turns among methods that err in
// different places, and the rest use the one whose chains climbed highest. Each method is
// fitted once, by the first chain that needs it.
type starter struct {
	*problem
	seed         uint64
	methods      methods
	best         method // once the trials are over
	exchanges    []turns.Exchange
	inexact      bool // a delay or cover blurs the counts
	beliefs      func() (beliefs, error)
	field        func() (*field, error)
	pseudocounts func() ([]pseudocount, error)
	mutualFit    func() (mutualFit, error)
	beliefWeight float32 // in the second opinion
}

// A method is a set of these.
type method int

const (
	fromBeliefs method = 1 << iota
	fromField
	fromPseudocounts
	fromMutualFit

	anyMethod = ^method(0)
)

// methods are in the order in which chains take them.
type methods [3]method

// trials is how many chains take turns: each method gets one in each of the two priors.
const trials = 2 * len(methods{})

// chooseMethods puts first the one that is the slowest to fit. In a huge crowd the mean field
// mistakes chance for contacts. Where a delay or cover makes a crowd's counts inexact, only
// steady contacts show, so every chain is told of those.
func chooseMethods(p *problem, anonymity float64, inexact, listed bool) methods {
	all, huge := methods{fromBeliefs, fromField, fromPseudocounts}, anonymity > hugeAnonymity
	switch {
	case huge && p.joined:
		all = methods{fromBeliefs, fromPseudocounts, fromPseudocounts}
	case huge:
		all = methods{fromBeliefs | fromPseudocounts, fromPseudocounts, fromBeliefs | fromPseudocounts}
	}
	if listed || p.joined && (huge || inexact && anonymity > inexactAnonymity) {
		for i := range all {
			all[i] |= fromMutualFit
		}
	}
	return all
}

func newStarter(ctx context.Context, o *trace.Observed, p *problem, r *rounds, chains int, opt trace.Options) (*starter, error) {
	listed := opt.Knowledge != nil && len(opt.Knowledge.Candidates) > 0
	s := &starter{problem: p, seed: opt.Seed, inexact: o.Public().Features() != 0}
	s.methods, s.best = chooseMethods(p, r.anonymity, s.inexact, listed), anyMethod
	s.mutualFit = sync.OnceValues(func() (mutualFit, error) { return p.fitMutual(ctx, o, opt.Knowledge) })
	if s.beliefWeight = 1; s.inexact || r.anonymity > hugeAnonymity {
		s.beliefWeight = blurredBelief
	}
	var err error
	if s.exchanges, err = p.findExchanges(ctx, o, seed.Rand(opt.Seed, "exits")); err != nil {
		return nil, err
	}
	screen := newScreen(p, r)
	perMessage := min(max(meetingBudget/p.messages, fewMeetings), manyMeetings)
	dyads, err := screen.dyads(ctx, screen.affordable(screenSteps*p.messages), perMessage, opt.Workers)
	lifts := screen.lifts // the rest of the screen is freed
	p.weighReplies(r, dyads)
	believers := s.using(fromBeliefs, chains)
	s.beliefs = sync.OnceValues(func() (beliefs, error) {
		memory.Reclaim(p.garbage())
		return newPropagation(p, r, dyads).run(ctx, believers, seed.Rand(opt.Seed, "beliefs"))
	})
	if s.using(fromField, chains) > 0 { // else it would keep the dyads from being freed
		s.field = sync.OnceValues(func() (*field, error) { return newField(ctx, p, r, dyads) })
	}
	if s.using(fromPseudocounts, chains) > 0 {
		s.pseudocounts = sync.OnceValues(func() ([]pseudocount, error) {
			regressed, err := p.regress(ctx, o)
			return append(regressed, p.coincidences(r, lifts, dyads)...), err
		})
	}
	return s, err
}

// contacts returns a second opinion on the probability that one node writes to another.
// The first chain has had it fitted.
func (s *starter) contacts() map[[2]int32]float32 {
	b, _ := s.beliefs()
	for nodes := range b.contacts {
		b.contacts[nodes] *= s.beliefWeight
	}
	if s.methods[0]&fromMutualFit != 0 {
		fit, _ := s.mutualFit()
		maps.Copy(b.contacts, fit.contacts)
	}
	for _, e := range s.exchanges {
		for _, nodes := range [2][2]int32{e.Users, {e.Users[1], e.Users[0]}} {
			b.contacts[nodes] = max(b.contacts[nodes], float32(e.Chance()))
		}
	}
	return b.contacts
}

// method returns a chain's method. Until the trials are over, a later chain may use any.
func (s *starter) method(chain int) method {
	if chain < trials {
		return s.methods[chain%len(s.methods)]
	}
	return s.best
}

// judge ends the trials, given each one's log prior for a message.
func (s *starter) judge(scores []float64) {
	sums := make([]float64, len(s.methods))
	for chain, score := range scores {
		sums[chain%len(s.methods)] += score
	}
	s.best = s.methods[floats.MaxIdx(sums)]
}

// using returns how many of the first chains use a method.
func (s *starter) using(m method, chains int) (n int) {
	for chain := range chains {
		if s.method(chain)&m != 0 {
			n++
		}
	}
	return n
}

func (s *starter) start(ctx context.Context, chain int) (from start, err error) {
	rng, method := seed.Rand(s.seed, "hints", chain), s.method(chain)
	if method&fromBeliefs != 0 {
		b, err := s.beliefs()
		if err != nil {
			return from, err
		}
		from.hints = b.hints[s.using(fromBeliefs, chain)]
	}
	if method&fromField != 0 {
		f, err := s.field()
		if err != nil {
			return from, err
		}
		if from.hints, err = f.hints(ctx, rng); err != nil {
			return from, err
		}
	}
	if method&fromPseudocounts != 0 {
		all, err := s.pseudocounts()
		if err != nil {
			return from, err
		}
		from.pseudocounts = drawPseudocounts(all, rng)
	}
	if method&fromMutualFit != 0 {
		var fit mutualFit
		fit, err = s.mutualFit()
		from.pseudocounts = append(from.pseudocounts, fit.pseudocounts...)
	}
	timed := s.drawExchanges(s.exchanges, s.inexact, rng)
	return start{slices.Concat(timed.hints, from.hints), slices.Concat(from.pseudocounts, timed.pseudocounts)}, err
}
