package study

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics/study/internal/search"
)

// The values of [Tuning.DelayUnit].
const (
	inSeconds = "seconds"
	inSteps   = "steps"
)

// Format writes a value of the measure, such as "8.5%" or "0.81".
func (m Measure) Format(value float64) string {
	if m == UNorm {
		return fmt.Sprintf("%.2f", value)
	}
	return words.Percent(value)
}

func (m Measure) words(value float64) string { return m.phrase(m.Format(value)) }

func (m Measure) phrase(value string) string {
	switch m {
	case UNorm:
		return "a U_norm of " + value
	case Messages:
		return value + " of messages in named pairs"
	case WorstTenth:
		return value + " of contacts named for the worst tenth of users"
	case Named:
		return value + " of flows named"
	}
	return "an exposure of " + value
}

// String writes the target in words, such as "an exposure of at most 10%".
func (t Target) String() string {
	if t.Measure == UNorm {
		return t.Measure.phrase(fmt.Sprintf("at least %v", t.Limit))
	}
	return t.Measure.phrase("at most " + words.Limit(t.Limit))
}

// FormatTime writes a delay or a time watched, to three digits and with its unit.
func (t Tuning) FormatTime(value float64) string {
	if t.DelayUnit == inSteps {
		return threeDigits(value) + " " + inSteps
	}
	return words.Delay(time.Duration(value * float64(time.Second)))
}

func threeDigits(x float64) string {
	if x >= 100 {
		return fmt.Sprintf("%.0f", x)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

func (s *tuner) notef(format string, args ...any) {
	s.result.Notes = append(s.result.Notes, fmt.Sprintf(format, args...))
}

// conclude fills in the trials, the status and the words.
func (s *tuner) conclude(o search.Outcome) {
	r, all := &s.result, o.ByCost
	for _, c := range all {
		r.Trials = append(r.Trials, s.trial(c))
	}
	r.Seed = s.Seed
	target := joined(r.Targets, Target.String) + " after " + s.span() + s.alsoWanted
	if o.Chosen != nil {
		r.Status, r.Chosen = Confirmed, new(s.trial(o.Chosen))
		r.Finding = s.success(all[:slices.Index(all, o.Chosen)], *r.Chosen, target)
	} else {
		r.Status, r.Finding = s.failure(all, o.Nearest, target)
	}
	if o.Nearest != nil && s.trials[o.Nearest.Index].AlwaysOnline {
		r.Finding += " This assumes that every user is always online; real clients go offline, and leak more."
	}
	if s.weakness != "" && !strings.Contains(r.Finding, s.weakness) {
		r.Finding += fmt.Sprintf(" Besides, %s.", s.weakness)
	}
	r.Finding += " A better observer may learn more."
	s.explain(all)
}

// span is the length of the first window.
func (s *tuner) span() string {
	span, _, _ := strings.Cut(s.engine.Windows[0], " from ")
	return span
}

func (s *tuner) success(cheaper []*search.Candidate, chosen Trial, target string) string {
	text := fmt.Sprintf("The cheapest setting confirmed to give %s is %s, at %s.", target, chosen.Name, s.priceWords(chosen))
	for i, check := range chosen.Confirmations {
		where := fmt.Sprintf("In %s with fresh seeds", words.Count(check.Runs, "run"))
		if i > 0 {
			where = "On another window of the log"
		}
		text += fmt.Sprintf(" %s the best observer gets %s.", where, joined(check.Leaks, leakWords))
	}
	if !s.mesh() && len(s.engine.Windows) == 1 {
		text += " The log has no other window to confirm it on."
	}
	for _, w := range s.result.Growth {
		if slices.ContainsFunc(w.Leaks, s.misses) {
			text += fmt.Sprintf(" In %s watched for %s, it misses the target, with %s.", words.Count(w.Runs, "run"), s.result.FormatTime(w.Time), joined(w.Leaks, leakWords))
			break
		}
	}
	if n := count(cheaper, func(c *search.Candidate) bool { return c.Undecided }); n > 0 {
		text += fmt.Sprintf(" The data cannot tell about %s.", words.Count(n, "cheaper setting"))
	}
	return text
}

func (s *tuner) failure(all []*search.Candidate, nearest *search.Candidate, target string) (Status, string) {
	open := slices.IndexFunc(all, func(c *search.Candidate) bool { return c.Undecided })
	unusable := slices.IndexFunc(all, func(c *search.Candidate) bool { return c.Status == search.Inconclusive })
	if open < 0 && !slices.ContainsFunc(all, func(c *search.Candidate) bool { return c.Status == search.Misses }) {
		open = unusable // nothing was scored
	}
	status, text := Misses, fmt.Sprintf("No setting was found to give %s", target)
	if slices.ContainsFunc(all, func(c *search.Candidate) bool { return c.Status == search.TooCostly }) {
		text += " within the limits on cost"
	}
	text += "."
	if open >= 0 {
		status, text = Inconclusive, fmt.Sprintf("The data cannot tell whether any setting gives %s, so none is recommended.", target)
		if c := all[open]; c.Reason != "" {
			text += fmt.Sprintf(" For %s: %s.", s.trials[c.Index].Name, c.Reason)
		}
	} else if unusable >= 0 {
		n := count(all, func(c *search.Candidate) bool { return c.Status == search.Inconclusive })
		text += fmt.Sprintf(" That leaves out %s that would jam, or deliver too little to tell.", words.Count(n, "setting"))
	}
	if nearest != nil {
		nearest := s.trial(nearest)
		text += fmt.Sprintf(" The nearest is %s, with %s, at %s.", nearest.Name, joined(nearest.Leaks, leakWords), s.priceWords(nearest))
		if nearest.Confirmations != nil {
			text += fmt.Sprintf(" It was not confirmed: %s.", nearest.Reason)
		}
	}
	return status, text
}

// explain notes how the search went about it.
func (s *tuner) explain(all []*search.Candidate) {
	order := [...]string{Balanced: "delay times bandwidth", LeastDelay: "delay", LeastBandwidth: "bandwidth", LeastAirtime: "airtime"}[s.Order]
	if s.Order == Balanced && s.mesh() {
		order = "delay times airtime"
	}
	if s.maxDelay > 0 {
		order += ", with a mean delay of at most " + s.result.FormatTime(s.maxDelay)
	}
	if s.MaxBandwidth > 0 {
		order += fmt.Sprintf(", with at most %v packets a message", s.MaxBandwidth)
	}
	if s.maxAirtime > 0 {
		order += ", with the busiest device on the air for at most " + words.Limit(s.maxAirtime) + " of the time"
	}
	s.notef("Cheapest means the least %s.", order)
	s.notef("Of %s, %d were screened on %s each, by the best of: %s.", words.Count(len(all), "setting"),
		count(all, func(c *search.Candidate) bool { return c.Runs > 0 }), words.Count(s.engine.ScreenRuns(), "run"), strings.Join(s.result.Observers[:len(s.result.Observers)-len(s.engine.SecondOpinions)], ", "))
	if len(s.engine.SecondOpinions) > 0 {
		s.notef("Confirmations also ask: %s.", strings.Join(s.engine.SecondOpinions, ", "))
	}
	s.notef("A confirmation takes %d fresh runs a window. Its bounds are at %s, so that the pick holds at 95%% over the %d confirmations that a search may try.",
		s.Runs, words.Limit(1-search.BoundRisk), search.MaxConfirmations)
	if slices.ContainsFunc(s.trials, func(t Trial) bool { return t.AlwaysOnline }) {
		s.notef(`"Always online" was chosen: under the settings marked so, every sender sends cover traffic all the time. Real clients go offline, and leak more.`)
	}
}

func (s *tuner) priceWords(c Trial) string {
	packets := threeDigits(c.Bandwidth) + " packets"
	if c.Bandwidth == 1 {
		packets = "1 packet"
	}
	text := fmt.Sprintf("a mean delay of %s and %s a message", s.result.FormatTime(c.Delay), packets)
	if s.mesh() {
		text += fmt.Sprintf(", with devices on the air for %s of the time (the busiest for %s)", words.Percent(c.Airtime), words.Percent(c.PeakAirtime))
	}
	return text
}

// misses reports whether a leak is past its target.
func (s *tuner) misses(l Leak) bool {
	t := s.result.Targets[slices.IndexFunc(s.result.Targets, func(t Target) bool { return t.Measure == l.Measure })]
	if t.Measure == UNorm {
		return l.Mean < t.Limit
	}
	return l.Mean > t.Limit
}

func leakWords(l Leak) string {
	if l.Bound == nil {
		return l.Measure.words(l.Mean)
	}
	return fmt.Sprintf("%s (%s at worst)", l.Measure.words(l.Mean), l.Measure.Format(*l.Bound))
}

func joined[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, " and ")
}

func count(all []*search.Candidate, is func(*search.Candidate) bool) (n int) {
	for _, c := range all {
		if is(c) {
			n++
		}
	}
	return n
}
