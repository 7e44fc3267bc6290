package matching

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/mixaudit/mixaudit/internal/memory"
	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
)

// A hint is a guess at one message, for a chain's first matching.
type hint struct {
	from, to int32
	outputs  span    // among which it left
	rank     float32 // hints that are lower come first
}

// race ranks a hint of some probability, by an exponential race on its odds.
func race(chance float32, rng *rand.Rand) float32 {
	return float32(rng.ExpFloat64()) * (1/min(chance, 0.999) - 1)
}

func sortHints(hints []hint) []hint {
	slices.SortFunc(hints, func(a, b hint) int { return cmp.Compare(a.rank, b.rank) })
	return hints
}

// A start is what a chain is told before its first sweep.
type start struct {
	hints        []hint
	pseudocounts []pseudocount
}

// A starter draws the starts. A chain seldom gives up a large dyad, so chains that share
// a start share its errors. They therefore take turns among methods that err in different
// places. Each method is fitted once, by the first chain that needs it.
type starter struct {
	seed         uint64
	methods      []method // in the order in which chains take them
	beliefs      func() (beliefs, error)
	field        func() (*field, error)
	pseudocounts func() ([]pseudocount, error)
	mutualFit    func() (mutualFit, error)
}

// A method is a set of these.
type method int

const (
	fromBeliefs method = 1 << iota
	fromField
	fromPseudocounts
	fromMutualFit
)

// chooseMethods puts first the one that is the slowest to fit. In a huge crowd the mean field
// mistakes chance for contacts. Where a delay or cover makes a crowd's counts inexact, only
// steady contacts show, so every chain is told of those.
func chooseMethods(p *problem, anonymity float64, inexact, listed bool) []method {
	methods := []method{fromBeliefs, fromField, fromPseudocounts}
	switch huge := anonymity > hugeAnonymity; {
	case huge && p.joined:
		return []method{fromBeliefs | fromMutualFit, fromPseudocounts | fromMutualFit}
	case huge:
		methods = []method{fromBeliefs | fromPseudocounts, fromPseudocounts, fromBeliefs}
	}
	if listed || p.joined && inexact && anonymity > inexactAnonymity {
		for i := range methods {
			methods[i] |= fromMutualFit
		}
	}
	return methods
}

func newStarter(ctx context.Context, o *trace.Observed, p *problem, r *rounds, chains int, opt trace.Options) (*starter, error) {
	listed := opt.Knowledge != nil && len(opt.Knowledge.Candidates) > 0
	s := &starter{seed: opt.Seed, methods: chooseMethods(p, r.anonymity, o.Public().Features() != 0, listed)}
	s.mutualFit = sync.OnceValues(func() (mutualFit, error) { return p.fitMutual(ctx, o, opt.Knowledge) })
	screen := newScreen(p, r)
	perMessage := min(max(meetingBudget/p.messages, fewMeetings), manyMeetings)
	dyads, err := screen.dyads(ctx, screen.affordable(screenSteps*p.messages), perMessage, opt.Workers)
	lifts := screen.lifts // the rest of the screen is freed
	s.beliefs = sync.OnceValues(func() (beliefs, error) {
		memory.Reclaim(p.garbage())
		return newPropagation(p, r, dyads).run(ctx, using(s.methods, fromBeliefs, chains), seed.Rand(opt.Seed, "beliefs"))
	})
	if using(s.methods, fromField, chains) > 0 { // else it would keep the dyads from being freed
		s.field = sync.OnceValues(func() (*field, error) { return newField(ctx, p, r, dyads) })
	}
	if using(s.methods, fromPseudocounts, chains) > 0 {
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
	if s.methods[0]&fromMutualFit != 0 {
		fit, _ := s.mutualFit()
		maps.Copy(b.contacts, fit.contacts)
	}
	return b.contacts
}

// using returns how many of the first chains use a method.
func using(methods []method, m method, chains int) (n int) {
	for k := range chains {
		if methods[k%len(methods)]&m != 0 {
			n++
		}
	}
	return n
}

func (s *starter) start(ctx context.Context, chain int) (from start, err error) {
	rng, method := seed.Rand(s.seed, "hints", chain), s.methods[chain%len(s.methods)]
	if method&fromBeliefs != 0 {
		b, err := s.beliefs()
		if err != nil {
			return from, err
		}
		from.hints = b.hints[using(s.methods, fromBeliefs, chain)]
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
	return from, err
}
