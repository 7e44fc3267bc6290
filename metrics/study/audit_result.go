package study

import (
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/guarantee"
	"github.com/mixaudit/mixaudit/metrics/users"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// An AuditResult says what observers of a mix learn, and what the mix costs.
type AuditResult struct {
	// Best names the estimator with the highest exposure, and Exposure is that
	// estimator's: the one figure to quote. Best is empty if none ran.
	Best     string           `json:"best"`
	Exposure metrics.Exposure `json:"exposure"`

	// Attributed is the highest share of delivered messages that an estimator
	// traces to their sender. AttributedBy is its name, or empty if none tries.
	Attributed   float64 `json:"attributed"`
	AttributedBy string  `json:"attributed_by"`

	// Inconclusive, if not empty, says why the scores are no evidence of privacy.
	// A high exposure still shows a leak.
	Inconclusive string `json:"inconclusive,omitempty"`

	// Fit says whether the observers' model of the mix fits what they saw.
	Fit Fit `json:"fit"`

	// Ceiling is the check of the strongest estimator's search, if it has one.
	Ceiling *Ceiling `json:"ceiling,omitempty"`

	// Outdone names an estimator that is marked [Strongest], but that Best beats
	// by more than noise. Its model then misses something, and so may Best's.
	Outdone string `json:"outdone,omitempty"`

	// Growth is the best estimator's exposure had it stopped watching early, at
	// half the window, a quarter and so on. It ends with the whole window.
	Growth []Growth `json:"growth,omitempty"`

	// Users says who is worst off, and how soon. It is nil if no estimator ran.
	Users *users.Report `json:"users,omitempty"`

	// Known and Population are nil unless the config asked for them.
	Known      *KnownPairs `json:"known,omitempty"`
	Population *Population `json:"population,omitempty"`

	// Guarantee is a proven upper bound on the leak. If it is nil, NoGuarantee says why.
	Guarantee   *guarantee.Guarantee `json:"guarantee"`
	NoGuarantee string               `json:"no_guarantee,omitempty"`

	Scores   []EstimatorScore `json:"estimators"` // in the order given
	Baseline EstimatorScore   `json:"baseline"`   // of guessing 0 for everything

	// The settings, with all that was chosen filled in.
	Mix       string       `json:"mix"`
	Cover     trace.Cover  `json:"cover"`
	Window    trace.Window `json:"window"`
	Threshold int          `json:"threshold"`
	Seed      uint64       `json:"seed"`

	// Deployment is the network and the threat model, if the audit had a network.
	Deployment *Deployment `json:"deployment,omitempty"`

	Cost  mix.Cost `json:"cost"`
	Notes []string `json:"notes"` // what was chosen, and what a reader must know

	// Observed and Truth are what was scored, in one frame: Truth lacks the messages of
	// known pairs, and of a population's other users. Ranking is the best estimator's,
	// and answers for any one user.
	Observed *trace.Observed  `json:"-"`
	Truth    *trace.Truth     `json:"-"`
	Ranking  *metrics.Ranking `json:"-"`
}

// Growth is the exposure after some epochs, among the pairs that had talked by then.
type Growth struct {
	Epochs   int              `json:"epochs"`
	Exposure metrics.Exposure `json:"exposure"`
	Ranking  *metrics.Ranking `json:"-"`
	Best     string           `json:"best"` // the estimator that named the most by then
}

// A Fit is the outcome of the test of the observers' model; see [trace.Observed.CheckFit].
type Fit struct {
	Model  string `json:"model"` // of the delay, in words, with all that was measured
	Fits   bool   `json:"fits"`
	Misfit string `json:"misfit,omitempty"` // the cause, if it does not
}

// A Ceiling is what an estimator finds when its search starts from the true
// matching. It bounds that search, and not every observer, and is no observer's score.
type Ceiling struct {
	Estimator string           `json:"estimator"`
	Exposure  metrics.Exposure `json:"exposure"`

	// Converged says that the estimator's own exposure is as high, within noise.
	Converged bool `json:"converged"`
}

// Score returns the named estimator's score. It reports false if there is none,
// or if that estimator refused.
func (r AuditResult) Score(name string) (EstimatorScore, bool) {
	for _, s := range r.Scores {
		if s.Name == name {
			return s, s.Refusal == ""
		}
	}
	return EstimatorScore{}, false
}
