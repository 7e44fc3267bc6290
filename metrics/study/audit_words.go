package study

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics/study/internal/window"
)

// mostHeld is the share of the messages, still in the mix at the end, past which a low
// exposure is no evidence of privacy.
const mostHeld = 0.1

// doubts returns what in the result makes it inconclusive. Some may be empty.
func (r AuditResult) doubts(estimators []Estimator) []string {
	doubts := []string{r.Fit.Misfit, weakness(estimators)}
	for i, e := range estimators {
		if refusal := r.Scores[i].Refusal; refusal != "" && (e.Strength >= Strongest || r.Best == "") {
			doubts = append(doubts, fmt.Sprintf("%s gave no result (%s)", e.Name, refusal))
		} else if refusal == "" && e.Strength >= Strongest {
			doubts = append(doubts, overconfidence(r.Scores[i]))
		}
	}
	if n := len(r.Truth.Pairs()); n < window.LeastPairs {
		doubts = append(doubts, fmt.Sprintf("the window holds only %s", words.Count(n, "real pair")))
	}
	if held := float64(r.Cost.Held) / float64(r.Cost.Messages); held > mostHeld {
		doubts = append(doubts, fmt.Sprintf("the mix still holds %s of the messages when the window ends", words.Percent(held)))
	} else if n := r.busyBatches(); n < window.LeastBatches && (r.Deployment == nil || !r.Observed.Delay().Continuous()) { // a mailbox may hide every exit
		doubts = append(doubts, fmt.Sprintf("packets left the mix only %s, so a longer log may show much more", words.Count(n, "time")))
	}
	return doubts
}

// joinDoubts leaves out those that are empty.
func joinDoubts(doubts []string) string {
	return strings.Join(slices.DeleteFunc(doubts, func(doubt string) bool { return doubt == "" }), "; ")
}

// busyBatches counts the batches in which something left, as far as window.LeastBatches.
func (r AuditResult) busyBatches() (n int) {
	for b := 0; b < r.Observed.Len() && n < window.LeastBatches; b++ {
		n += min(len(r.Observed.Batch(b).Out), 1)
	}
	return n
}

// Finding says in plain words what the audit found.
func (r AuditResult) Finding() string {
	var text string
	if r.Inconclusive != "" || r.Best == "" {
		text = strings.TrimSuffix("Inconclusive: "+r.Inconclusive, ": ") + ". This is no evidence of privacy."
		if r.Best == "" {
			return text
		}
		text += " "
	}
	e := r.Exposure
	share := words.Percent(e.Share)
	if e.Sampled {
		share = fmt.Sprintf("about %s (%s to %s, from a sample)", share, words.Percent(e.Low), words.Percent(e.High))
	}
	text += r.Population.premise() + r.Known.premise()
	text += fmt.Sprintf("After watching for %s, the best observer (%s) can name %s of the %s that really talked while being right at least 9 times in 10. Those pairs carry %s of the messages.",
		words.Span(r.Window.End().Sub(r.Window.Start)), r.Best, share, words.Count(e.Pairs, r.Known.noun()), words.Percent(e.Messages))
	if outdone, ok := r.Score(r.Outdone); ok {
		text += fmt.Sprintf(" It beats %s (%s), which should be the strongest, so neither has found all that there is.", r.Outdone, words.Percent(outdone.Exposure.Share))
	}
	if r.AttributedBy == r.Best {
		text += fmt.Sprintf(" It traces %s of messages to their sender.", words.Percent(r.Attributed))
	} else if r.AttributedBy != "" {
		text += fmt.Sprintf(" Another (%s) traces %s of messages to their sender.", r.AttributedBy, words.Percent(r.Attributed))
	}
	if c := r.Ceiling; c != nil && c.Converged && r.Best != c.Estimator && r.Exposure.Share > c.Exposure.Share {
		text += fmt.Sprintf(" That is more than %s keeps even from the truth, so its ceiling says nothing here.", c.Estimator)
	} else if c != nil && c.Converged {
		text += fmt.Sprintf(" The search of %s has converged.", c.Estimator)
	} else if c != nil {
		text += fmt.Sprintf(" The search of %s has not converged: started from the truth it keeps %s of the pairs, with %s of the messages, and a longer search may get there.",
			c.Estimator, words.Percent(c.Exposure.Share), words.Percent(c.Exposure.Messages))
	}
	text += r.Population.accuracy()
	if d := r.Deployment; d != nil {
		text += " " + d.Threat
	} else if r.Cover.AlwaysOnline {
		text += " This assumes that every user is always online."
	}
	return text + " A better observer may learn more."
}

// caveats says what a reader must know to compare the scores.
func (r AuditResult) caveats(estimators []Estimator) []string {
	var notes, sampled, later, past []string
	for i, e := range estimators {
		switch s := r.Scores[i]; {
		case s.Refusal != "":
			notes = append(notes, fmt.Sprintf("%s gave no result: %s.", e.Name, s.Refusal))
			continue
		case s.Exposure.Sampled:
			sampled = append(sampled, e.Name)
		}
		if e.Hindsight {
			later = append(later, e.Name)
		} else {
			past = append(past, e.Name)
		}
	}
	if sampled != nil {
		notes = append(notes, fmt.Sprintf("Exposure is from a weighted sample of pairs, which tends to overstate it, for %s.", strings.Join(sampled, ", ")))
	}
	if later != nil && past != nil {
		notes = append(notes, fmt.Sprintf("Looking back over the whole window: %s. Using only the past: %s.", strings.Join(later, ", "), strings.Join(past, ", ")))
	}
	return notes
}
