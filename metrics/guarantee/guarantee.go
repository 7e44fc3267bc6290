package guarantee

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mixaudit/mixaudit/internal/words"
)

// MaxMessages limits [Query.Messages].
const MaxMessages = 100_000

const (
	defaultDelta = 1e-6
	minDelta     = 1e-12

	// margin is added, as a share, for the error of floating point, which is far smaller.
	margin = 1e-9
)

// A Query says which bound is wanted.
type Query struct {
	Messages int     // that Alice sends; 0 means 1
	Delta    float64 // from 1e-12 to below 1; 0 means 1e-6
}

// Normal returns the query with its defaults filled in, or an error that names an invalid value.
func (q Query) Normal() (Query, error) {
	q.Messages, q.Delta = cmp.Or(q.Messages, 1), cmp.Or(q.Delta, defaultDelta)
	switch {
	case q.Messages < 1 || q.Messages > MaxMessages:
		return q, fmt.Errorf("guarantee: Messages is %d: want 1 to %d", q.Messages, MaxMessages)
	case !(q.Delta >= minDelta && q.Delta < 1):
		return q, fmt.Errorf("guarantee: Delta is %v: want at least %v and below 1", q.Delta, minDelta)
	}
	return q, nil
}

// A Bound limits every observer's test of whether the messages went to Bob or to Carol.
type Bound struct {
	// Advantage is the most by which the chance of saying "Bob" can differ between the
	// two cases. If they are equally likely, no guess is right more often than
	// (1+Advantage)/2.
	Advantage float64 `json:"advantage"`

	// Anything that is seen in one case with probability p is seen in the other with at
	// most exp(Epsilon)*p + Delta. Delta is the query's, unless the chance of an outcome
	// that gives the answer away is itself higher. It is then added.
	Epsilon float64 `json:"epsilon"`
	Delta   float64 `json:"delta"`
}

// A Guarantee is a proven upper bound on the leak.
type Guarantee struct {
	Messages int `json:"messages"`
	Bound        // whenever the messages are sent, even all at once

	// Apart holds if each message enters in a period of its own. It is nil for a mix
	// that has no periods.
	Apart *Bound `json:"apart"`

	// Noise is the mean number of dummies for one receiver among which a message hides.
	Noise float64 `json:"noise"`

	// Tight says that some observer reaches the bounds. Otherwise the proof tells the
	// observer more than a tap shows, and the best real one does somewhat worse.
	Tight bool `json:"tight"`

	Assumptions []string `json:"assumptions"`

	noise noise
}

// Prove returns the guarantee of a setting. If there is none, the error is an [Unproved].
func Prove(s Setting, q Query) (Guarantee, error) {
	q, err := q.Normal()
	if err != nil {
		return Guarantee{}, err
	}
	n, err := s.noise()
	if err != nil {
		return Guarantee{}, err
	}
	if n.held > 0 {
		n.heldLoss = memorylessLoss(n.held, n.stay)
	}
	return n.guarantee(q), nil
}

// For returns the same setting's guarantee for another query.
func (g Guarantee) For(q Query) (Guarantee, error) {
	q, err := q.Normal()
	if err != nil {
		return Guarantee{}, err
	}
	if g.noise.assumes == nil {
		return Guarantee{}, errors.New("guarantee: For needs a result of Prove")
	}
	return g.noise.guarantee(q), nil
}

func (n noise) guarantee(q Query) Guarantee {
	g := Guarantee{Messages: q.Messages, Noise: max(n.entering, n.held), Tight: n.exact, Assumptions: n.assumes, noise: n}
	g.Bound = Bound{Advantage: 1, Delta: 1}
	if n.entering > 0 {
		// No other timing of the messages leaks more than one batch does.
		g.Bound = batchLoss(n.entering, q.Messages).bound(q.Delta)
		g.Apart = new(repeat(batchLoss(n.entering, 1), q.Messages, compose).bound(q.Delta))
	}
	if n.held > 0 {
		// The first is looser, but for a δ so small that what the second leaves out matters.
		g.Bound = g.better(repeat(batchLoss(n.held, 1), q.Messages, group).bound(q.Delta))
		g.Bound = g.better(repeat(n.heldLoss, q.Messages, group).bound(q.Delta))
	}
	if g.Apart != nil {
		*g.Apart = g.Apart.better(g.Bound)
	}
	return g
}

func (d lossDist) bound(delta float64) Bound {
	if floor := d.infinite * (1 + margin); floor >= delta {
		delta = min(delta+floor, 1)
	}
	return Bound{Advantage: min(d.delta(0)*(1+margin), 1), Epsilon: d.epsilon(max(delta/(1+margin), d.infinite)), Delta: delta}
}

// better combines two bounds that both hold.
func (b Bound) better(c Bound) Bound {
	if cmp.Or(cmp.Compare(c.Delta, b.Delta), cmp.Compare(c.Epsilon, b.Epsilon)) < 0 {
		b.Epsilon, b.Delta = c.Epsilon, c.Delta
	}
	b.Advantage = min(b.Advantage, c.Advantage)
	return b
}

// String writes the bound with every figure rounded up, such as "an advantage of at
// most 5.7% (ε 0.602, δ 1e-06)".
func (b Bound) String() string {
	return fmt.Sprintf("an advantage of at most %s (ε %v, δ %v)", words.Limit(words.RoundUp(b.Advantage, 2)), words.RoundUp(b.Epsilon, 3), words.RoundUp(b.Delta, 2))
}

// String states the guarantee in one line.
func (g Guarantee) String() string {
	return fmt.Sprintf("any observer has %v in telling which of two receivers got %s", g.Bound, messageWords(g.Messages))
}

func messageWords(n int) string {
	if n == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", n)
}
