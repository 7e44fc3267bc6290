package study

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics/guarantee"
	"github.com/mixaudit/mixaudit/metrics/study/internal/rounding"
	"github.com/mixaudit/mixaudit/metrics/study/internal/window"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/mixnet"
)

// A Record is one run of a system: what was seen of it, and what really happened.
// [Replay] makes one from a log, and [Capture] from another simulator's output.
// [Score] needs only the first two fields.
type Record struct {
	Observed *trace.Observed
	Truth    *trace.Truth

	Mix    string // the system's name
	Window trace.Window
	Cost   mix.Cost

	Deployment *Deployment // nil without a network

	// Log, if not nil, is where a [trace.Trainer] learns, from outside the Window.
	Log *trace.Log

	Notes  []string // what was chosen, and what a reader must know
	Doubts []string // why a low score would be no evidence of privacy

	population  *Population
	guarantee   *guarantee.Guarantee
	noGuarantee string
}

// Replay sends a window of the log through the config's mix and cover traffic.
func Replay(ctx context.Context, log *trace.Log, c AuditConfig) (Record, error) {
	if _, err := c.Normal(); err != nil {
		return Record{}, err
	}
	w, period, err := window.Choose(log, c.Window)
	if err != nil {
		return Record{}, err
	}
	traffic, err := log.Traffic(w)
	if err != nil {
		return Record{}, err
	}
	m, tick := c.Mix, rounding.Tick(traffic.Messages)
	if m == nil {
		m = mix.Timed{Period: max(period, tick)}
	}
	r, from := Record{Mix: mix.Name(m), Window: w, Log: log}, seed.Derive(c.Seed, "system")
	written := len(traffic.Messages)
	if traffic, r.population, err = populate(ctx, traffic, m, c); err != nil {
		return Record{}, err
	}
	if c.Network != nil {
		system := mixnet.System{Mix: m, Cover: c.Cover, Network: *c.Network}
		err = r.replayNetwork(ctx, traffic, mixnet.Config{System: system, Start: w.Start, Seed: from}, tick)
	} else {
		err = r.replayMix(ctx, traffic, mix.Config{Mix: m, Cover: c.Cover, Seed: from, TimeEntries: true}, tick, c.Guarantee)
	}
	if err != nil {
		return Record{}, err
	}
	r.Notes, r.Doubts = append(r.choices(c, written), r.Notes...), append(r.Doubts, r.population.doubt())
	return r, nil
}

func (r *Record) replayMix(ctx context.Context, t trace.Traffic, c mix.Config, tick time.Duration, q guarantee.Query) error {
	run, err := mix.Replay(ctx, t, c)
	if err != nil {
		return err
	}
	doubt, err := rounding.Check(ctx, tick, t, c.Mix)
	if err != nil {
		return err
	}
	r.Observed, r.Truth, r.Cost, r.Doubts = run.Observed, run.Truth, run.Cost, []string{doubt}
	return r.prove(c, t, q)
}

// choices says which settings were taken from the log, and which were assumed.
func (r Record) choices(c AuditConfig, written int) []string {
	w, which := r.Window, "the"
	if c.Window.Start.IsZero() {
		which = "the log's busiest"
	}
	start := strings.TrimSuffix(w.Start.UTC().Format(time.DateTime), " 00:00:00")
	notes := []string{fmt.Sprintf("The window is %s %s from %s UTC, in epochs of %s. It holds %d of the log's %s.",
		which, words.Span(w.End().Sub(w.Start)), start, words.Span(w.Epoch), written, words.Count(r.Log.Len(), "message"))}
	if c.Mix == nil {
		notes = append(notes, fmt.Sprintf("No mix was given, so it is %s.", r.Mix))
	}
	if r.Deployment != nil {
		return notes // the finding says who is online
	}
	if cover := r.Observed.Public().Cover; cover.AlwaysOnline {
		notes = append(notes, `"Always online" was chosen: every sender sends cover traffic all the time. Real clients go offline, and leak more.`)
	} else if cover != (trace.Cover{}) {
		notes = append(notes, fmt.Sprintf("A sender sends cover traffic from each real message until %s after it.", words.Span(cover.Idle)))
	}
	return notes
}

// ChooseWindow fills in the fields of w that are zero, as [Audit] does.
func ChooseWindow(log *trace.Log, w trace.Window) (trace.Window, error) {
	w, _, err := window.Choose(log, w)
	return w, err
}
