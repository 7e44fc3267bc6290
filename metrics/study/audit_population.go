package study

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/study/internal/progress"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/synth"
)

const (
	// crowdMessages is about the most that are replayed. Beyond it the observer is in
	// effect told the traffic of the remaining users; see [Population.Simulated].
	crowdMessages = 1_000_000

	// hugeCrowd is the number of messages past which every second shorter watch is left out.
	// The sampler spends more on each message of a shorter one, so they would take most of the time.
	hugeCrowd = 250_000

	// largeCrowd is the number of messages past which an estimator that is slow in crowds,
	// whose cost grows with the square of a batch, takes longer than the strongest.
	largeCrowd = 50_000

	// curveStep is the ratio of two populations on the curve. All the smaller ones then
	// cost a quarter of the largest.
	curveStep = 5
)

// A Population says among how many users the log's were hidden.
type Population struct {
	Users int `json:"users"` // as asked for
	Own   int `json:"own"`   // the log's, in the window: the names that send or receive

	// Simulated is below Users if they send too many messages to replay. The figures are
	// then those among so many. If the mix delays each packet independently, more users
	// would only lower them, and otherwise they are inconclusive.
	Simulated int `json:"simulated"`

	// Error is how far off such a prediction was, where the answer is known.
	Error PredictionError `json:"error"`

	// Curve holds the figures from the log's users alone up to Simulated.
	Curve []PopulationPoint `json:"curve,omitempty"`

	ownSenders  []string
	independent bool // see [delaysIndependently]
}

// A PopulationPoint is the leak of the log's users among so many in all.
type PopulationPoint struct {
	Users        int              `json:"users"`
	Exposure     metrics.Exposure `json:"exposure"`
	Attributed   float64          `json:"attributed"`
	Ceiling      *Ceiling         `json:"ceiling,omitempty"`
	Inconclusive string           `json:"inconclusive,omitempty"`
}

// A PredictionError comes from predicting real logs from communities of a tenth of their users.
type PredictionError struct {
	Pilots     int    `json:"pilots"`
	Exposure   Ratios `json:"exposure"`
	Attributed Ratios `json:"attributed"`
}

// Ratios sum up a predicted figure over the real one, across the pilots.
type Ratios struct {
	Least  float64 `json:"least"`
	Median float64 `json:"median"`
	Most   float64 `json:"most"`
}

// measuredError is the output of BenchmarkPilots in package catalog; see docs/population.md.
var measuredError = PredictionError{Pilots: 9, Exposure: Ratios{0.87, 1.3, 3.2}, Attributed: Ratios{0.58, 0.96, 2.2}}

// populate hides a window's users in the config's population, if it has one.
func populate(ctx context.Context, pilot trace.Traffic, m mix.Mix, c AuditConfig) (trace.Traffic, *Population, error) {
	if c.Population == 0 {
		return pilot, nil, nil
	}
	own := synth.Users(pilot.Frame)
	if c.Population < own {
		return pilot, nil, fmt.Errorf("a population of %d is smaller than the %d users who send or receive in the window", c.Population, own)
	}
	if c.Network != nil && c.Network.Online != nil {
		return pilot, nil, errors.New("a population cannot be made for listed online times, as its other users have none")
	}
	p := &Population{Users: c.Population, Own: own, Simulated: own, Error: measuredError, ownSenders: pilot.Senders, independent: delaysIndependently(m)}
	size := synth.Crowd{Users: min(c.Population, synth.MaxUsers), MaxMessages: crowdMessages}
	if size.Users <= own {
		return pilot, p, nil
	}
	crowd, err := size.Around(ctx, pilot, seed.Derive(c.Seed, "population"))
	if p.Simulated = size.Users; len(crowd.Messages)+len(pilot.Messages) > crowdMessages {
		p.Simulated = synth.Users(crowd.Frame)
	}
	return crowd, p, err
}

// delaysIndependently reports whether a packet's delay is known not to depend on the other
// packets. Only then is leaving users out the same as telling the observer their traffic:
// a threshold mix fills sooner with more users, and may then leak more.
func delaysIndependently(m mix.Mix) bool {
	switch m := m.(type) {
	case nil, mix.Timed, *mix.Timed, mix.Continuous, *mix.Continuous:
		return true
	case mix.Pool:
		return delaysIndependently(m.Trigger)
	case *mix.Pool:
		return m != nil && delaysIndependently(m.Trigger)
	}
	return false
}

// doubt returns why the users who were replayed cannot stand for all, or nothing.
func (p *Population) doubt() string {
	if p == nil || p.Simulated >= p.Users || p.independent {
		return ""
	}
	return fmt.Sprintf("only %d of the %d users could be replayed, and this mix may leak more with more traffic", p.Simulated, p.Users)
}

// ownSenders returns the senders who are scored, or nil for all.
func (r Record) ownSenders() (senders []trace.Sender) {
	if r.population == nil {
		return nil
	}
	for _, name := range r.population.ownSenders {
		if from, ok := r.Truth.Frame().Sender(name); ok {
			senders = append(senders, from)
		}
	}
	return senders
}

// withoutSlow returns the estimators that suit the record's population and cover, and its notes.
func (r Record) withoutSlow(estimators []Estimator) (kept []Estimator, notes []string) {
	p, among := r.population, "users"
	crowd := p != nil && p.Simulated != p.Own && r.Cost.Messages > largeCrowd
	if !crowd && !r.everyPairMeets() {
		return estimators, r.Notes
	}
	if !crowd {
		among = "delivered dummies"
	}
	var slow []string
	for _, e := range estimators {
		if e.SlowInCrowds && (crowd || e.MaxPairs > 0) {
			slow = append(slow, e.Name)
		} else {
			kept = append(kept, e)
		}
	}
	if slow == nil || kept == nil {
		return estimators, r.Notes
	}
	return kept, append(slices.Clip(r.Notes), fmt.Sprintf("Left out as too slow among so many %s: %s.", among, strings.Join(slow, ", ")))
}

// everyPairMeets reports whether dummies put many pairs in every batch. An observer who
// follows each pair on its own can then pass over none.
func (r Record) everyPairMeets() bool {
	const manyPairs, heavy = 2500, 10 // and dummies for each message
	if r.Observed == nil || r.Observed.Delay().Continuous() {
		return false
	}
	c, frame := r.Observed.Public().Cover, r.Observed.Frame()
	return c.AlwaysOnline && c.Additive().Deliver*r.Cost.Overhead > heavy*c.Rate() && len(frame.Senders)*len(frame.Receivers) > manyPairs
}

// halvingsPerWatch returns how often the time is halved from one shorter watch to the next.
func (r AuditResult) halvingsPerWatch() int {
	if p := r.Population; p != nil && p.Simulated > p.Own && r.Cost.Messages > hugeCrowd {
		return 2
	}
	return 1
}

// auditPopulations audits the population asked for, and then smaller ones for the curve.
func auditPopulations(ctx context.Context, log *trace.Log, estimators []Estimator, c AuditConfig) (AuditResult, error) {
	const largestShare = 85 // of the work, in percent
	meter := progress.Even(c.Progress, 1)
	c.Progress = meter.Within(0, 0, largestShare)
	r, err := auditOnce(ctx, log, estimators, c)
	if err != nil {
		return r, err
	}
	p := r.Population
	p.Curve = []PopulationPoint{r.point()}
	c.ExposureOnly = true
	for left := 100 - largestShare; p.Curve[0].Users > p.Own; left /= curveStep {
		if c.Population = p.Curve[0].Users / curveStep; c.Population < 2*p.Own {
			c.Population = p.Own
		}
		c.Progress = meter.Within(0, 100-left, 100-left/curveStep)
		smaller, err := auditOnce(ctx, log, estimators, c)
		if err != nil {
			return AuditResult{}, err
		}
		p.Curve = slices.Insert(p.Curve, 0, smaller.point())
	}
	meter.Finish()
	return r, nil
}

func (r AuditResult) point() PopulationPoint {
	return PopulationPoint{r.Population.Simulated, r.Exposure, r.Attributed, r.Ceiling, r.Inconclusive}
}

// premise opens a finding with the population.
func (p *Population) premise() string {
	switch {
	case p == nil:
		return ""
	case p.Simulated < p.Users && p.independent:
		return fmt.Sprintf("The log's %d users are hidden among only %d, as the %d asked for are too many to replay. Behind this mix more users hide them better, so the figures can only overstate the leak among %[3]d. ",
			p.Own, p.Simulated, p.Users)
	}
	return fmt.Sprintf("The log's %d users are hidden among %d. ", p.Own, p.Simulated)
}

// accuracy closes a finding with the measured error.
func (p *Population) accuracy() string {
	if p == nil || p.Simulated == p.Own {
		return ""
	}
	return fmt.Sprintf(" This is a prediction. In %d trials that grew a tenth of a real log's users to the whole, behind a daily mix, the predicted exposure was %v times the real one, and the share traced %v times.",
		p.Error.Pilots, p.Error.Exposure, p.Error.Attributed)
}

// String writes the range and the median.
func (r Ratios) String() string {
	return fmt.Sprintf("%.2g to %.2g (median %.2g)", r.Least, r.Most, r.Median)
}
