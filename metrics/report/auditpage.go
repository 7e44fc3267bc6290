package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/mixaudit/mixaudit/internal/duration"
	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/study"
	"github.com/mixaudit/mixaudit/trace"
)

// AuditPage reports an audit of a mix. It names the most exposed users of the log.
func AuditPage(r study.AuditResult) Page {
	p := Page{
		Title: "What an observer of this mix learns", headline: auditHeadline(r),
		finding: r.Finding(), inconclusive: r.Inconclusive != "" || r.Best == "", notes: r.Notes,
	}
	best, _ := r.Score(r.Best)
	p.add(section{
		Title: "Which pairs are exposed",
		Text:  "A real pair is a sender and a receiver with at least one message. Exposure is the share of them that the observer names while being right at least 9 times in 10.",
		Figures: []captioned{
			{ExposureOverTime(r), "Each point is the exposure among the pairs that had talked by then."},
			{busiestPair(r, closest(r.Scores)), "The pair with the most messages of those that were scored epoch by epoch. Quieter pairs are harder to follow."},
		},
		Tables: []table{headlineTable(r), volumeTable(best)},
	})
	p.add(usersSection(r.Users, r.Ceiling))
	p.add(populationSection(r.Population))
	p.addGuarantee(r.Guarantee, r.NoGuarantee)
	if r.Cost.Messages > 0 {
		p.add(section{Title: "What the mix costs", Tables: []table{priceTable(r)}})
	}
	// The best comes first, so that it lies on top.
	scores := slices.Clone(r.Scores)
	if i := slices.IndexFunc(scores, func(s study.EstimatorScore) bool { return s.Name == r.Best }); i > 0 {
		scores = slices.Insert(slices.Delete(scores, i, i+1), 0, best)
	}
	const boxes = "A box spans the middle half of the epochs, with the median in black. The dot is the worst epoch."
	p.add(section{
		Title: "The observers compared",
		Figures: []captioned{
			{ConversationErrors(scores...), boxes},
			{SilentErrors(scores...), boxes},
			{ROC(scores...), fmt.Sprintf("An epoch is heavy if the pair sent %d or more messages. The nearer the top left, the better the observer.", r.Threshold)},
			{Calibration(scores...), "Below the diagonal, an observer is surer than it should be."},
		},
		Tables: []table{estimatorTable(scores, r.Baseline)},
	})
	p.set("mix", r.Mix)
	p.setCover(r.Cover)
	if f := r.Fit; f.Fits {
		p.set("model of the mix", f.Model+"; it fits what was seen")
	} else if f.Misfit != "" {
		p.set("model of the mix", f.Model+"; it does not fit: "+f.Misfit)
	}
	if k := r.Known; k != nil {
		p.set("pairs known in advance", fmt.Sprintf("%d, and %d candidates", k.Pairs, k.Candidates))
	}
	if r.Population != nil {
		p.set("population", strconv.Itoa(r.Population.Users))
	}
	p.set("start", r.Window.Start.UTC().Format(time.RFC3339Nano))
	p.set("epochs", fmt.Sprintf("%d of %s", r.Window.Epochs, duration.Format(r.Window.Epoch)))
	p.set("heavy epoch", fmt.Sprintf("%d or more messages", r.Threshold))
	p.set("seed", fmt.Sprint(r.Seed))
	return p
}

// auditHeadline does not let a search that is lost pass for privacy.
func auditHeadline(r study.AuditResult) string {
	headline := words.Percent(r.Exposure.Share) + " of real pairs exposed"
	if c := r.Ceiling; c != nil && !c.Converged && c.Exposure.Share > r.Exposure.Share {
		headline += ", and " + words.Percent(c.Exposure.Share) + " at the search's ceiling"
	}
	return headline
}

func (p *Page) setCover(c trace.Cover) {
	rates := []float64{c.Drop, c.Deliver, c.Loop, c.Pad, c.Send}
	for i, name := range []string{"dummies dropped", "dummies delivered", "dummies looped", "padded to", "Poisson slots, fill " + c.Fill.String()} {
		if rates[i] > 0 {
			p.set(name, fmt.Sprintf("%v packets a second for each sender online", rates[i]))
		}
	}
	switch {
	case slices.Max(rates) == 0:
		p.set("cover traffic", "none")
	case c.AlwaysOnline:
		p.set("senders online", "always")
	default:
		p.set("senders online", "until "+duration.Format(cmp.Or(c.Idle, trace.DefaultIdle))+" after a real message")
	}
}

// closest returns the score with the least error on conversations. An observer that only
// ranks pairs may name the most, and yet follow none of them.
func closest(scores []study.EstimatorScore) (least study.EstimatorScore) {
	for _, s := range scores {
		if s.Conversations != nil && (least.Conversations == nil || s.Conversations.Error.Value < least.Conversations.Error.Value) {
			least = s
		}
	}
	return least
}

func busiestPair(r study.AuditResult, best study.EstimatorScore) Chart {
	if best.Conversations == nil || len(best.Conversations.Outcomes) == 0 || r.Truth == nil {
		return Chart{}
	}
	o := slices.MaxFunc(best.Conversations.Outcomes, func(a, b metrics.Outcome) int { return sum(a.Truth) - sum(b.Truth) })
	c := PairOverTime(best.Name, o)
	c.X.Label = fmt.Sprintf("epoch (%s each)", duration.Format(r.Window.Epoch))
	if frame := r.Truth.Frame(); frame.CheckPair(o.Pair) == nil {
		c.Y.Label = fmt.Sprintf("messages from %s to %s", frame.Senders[o.Pair.From], frame.Receivers[o.Pair.To])
	}
	return c
}

func headlineTable(r study.AuditResult) table {
	t := table{Caption: "What is named", Head: []string{"observer", "pairs", "their messages"}}
	if r.Best != "" {
		t.add(r.Best, words.Percent(r.Exposure.Share), words.Percent(r.Exposure.Messages))
	}
	if c := r.Ceiling; c != nil {
		t.Caption += ". The ceiling is a search that starts from the truth, and no observer."
		verdict := "not reached"
		if c.Converged {
			verdict = "reached"
		}
		t.add(fmt.Sprintf("the ceiling of %s (%s)", c.Estimator, verdict), words.Percent(c.Exposure.Share), words.Percent(c.Exposure.Messages))
	}
	return t
}

func volumeTable(best study.EstimatorScore) table {
	t := table{Caption: "Exposure by how much a pair talks", Head: []string{"messages", "pairs", "exposed"}}
	for _, b := range best.ByVolume {
		volume := strconv.Itoa(b.Least)
		if b.Most > b.Least {
			volume += " to " + strconv.Itoa(b.Most)
		}
		t.add(volume, strconv.Itoa(b.Pairs), words.Percent(b.Share))
	}
	return t
}

func priceTable(r study.AuditResult) table {
	price := r.Cost
	average, p95 := words.Delay(price.MeanDelay), words.Delay(price.P95Delay)
	if price.Held == price.Messages {
		average, p95 = "nothing delivered", "-"
	}
	t := table{Caption: "The price of " + r.Mix, Head: []string{"mean delay", "95th percentile", "still held at the end", "dummies a message"}}
	t.add(average, p95, fmt.Sprintf("%d of %d", price.Held, price.Messages), significant(price.Overhead))
	return t
}

func estimatorTable(scores []study.EstimatorScore, baseline study.EstimatorScore) table {
	t := table{
		Caption: "Errors are mean squared errors in an epoch's messages. Brackets hold 95% intervals. Heavy epochs are found at 1% false positives.",
		Head:    []string{"estimator", "exposure", "messages traced to their sender", "error, pairs that talked", "error, silent pairs", "heavy epochs found"},
	}
	meanError := func(s *study.PairScores) string {
		if s == nil {
			return "-"
		}
		return withInterval(s.Error, significant)
	}
	for _, s := range append(scores, baseline) {
		switch e := s.Exposure; {
		case s.Refusal != "":
			t.add(s.Name, "inconclusive", "-", "-", "-", "-")
		case e != nil:
			exposure := words.Percent(e.Share)
			if e.Sampled {
				exposure += fmt.Sprintf(" (%s to %s)", words.Percent(e.Low), words.Percent(e.High))
			}
			t.add(s.Name, exposure, words.Optional(s.Attributed), meanError(s.Conversations), meanError(s.Silent), words.Optional(s.Detection))
		}
	}
	return t
}
