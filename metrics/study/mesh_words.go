package study

import (
	"fmt"
	"strings"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics"
)

// Shares of its real packets that a mesh delivers within a run.
const (
	leastDelivered = 0.8 // below it a result is inconclusive; the rest may be on their way when the run ends
	wellDelivered  = 0.9 // below it the finding gives the share
)

// jammed returns why a system that delivers too little is no evidence of privacy,
// or nothing: a packet that never arrives hides its destination.
func jammed(delivery metrics.Mean, least float64) string {
	if delivery.N == 0 || delivery.Value >= least {
		return ""
	}
	shown := min(delivery.Value, least-0.001) // never rounded up to the limit
	return fmt.Sprintf("only %s of the packets are delivered, and %s must be", words.Percent(shown), words.Limit(least))
}

// Finding says in plain words what the adversaries learnt.
func (r MeshResult) Finding() string {
	var text []string
	best, scored := r.Best()
	if r.Inconclusive != "" || !scored {
		text = append(text, strings.TrimSuffix("Inconclusive: "+r.Inconclusive, ": ")+". This is no evidence of privacy.")
	}
	if !scored {
		return text[0]
	}
	namer, how := r.bestNamer(), "counting the packets on links"
	if r.Cell.Scenario.Medium != nil || r.Capture != nil && r.Capture.Frames > 0 {
		how = "listening to the frames"
	}
	text = append(text,
		fmt.Sprintf("By %s, an observer (%s) can name %s of the real flows.", how, namer.Name, words.Percent(namer.Named.Value)),
		fmt.Sprintf("U_norm is %.2f against the strongest adversary tried (%s), where 0 means that the flows are known exactly, and 1 a blind guess.", best.UNorm.Value, best.Name))
	if best.Refused == 0 && best.UNorm.Skipped > 0 {
		text = append(text, fmt.Sprintf("It is undefined in %s with too little traffic, which are left out.", words.Count(best.UNorm.Skipped, "run")))
	}
	if r.Delivery.N > 0 && r.Delivery.Value < wellDelivered {
		text = append(text, fmt.Sprintf("Only %s of the real packets arrived within a run. A packet that has not arrived hides its destination, but is of no use.", words.Percent(r.Delivery.Value)))
	}
	return strings.Join(append(text, "A better observer may learn more."), " ")
}

// bestNamer returns the score that names the most flows, which need not be the one
// with the lowest U_norm.
func (r MeshResult) bestNamer() AdversaryScore {
	namer, _ := r.Best()
	for _, s := range r.Scores {
		if s.Named.N > 0 && s.Named.Value > namer.Named.Value {
			namer = s
		}
	}
	return namer
}
