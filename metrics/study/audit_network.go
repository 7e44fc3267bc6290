package study

import (
	"context"
	"fmt"
	"time"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics/study/internal/rounding"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mixnet"
)

// A Deployment is the network around an audit's mix, and what was assumed of it.
type Deployment struct {
	Network mixnet.Network `json:"network"`
	Cover   trace.Cover    `json:"-"`      // what clients send, which the shortcut's Observed does not declare
	Threat  string         `json:"threat"` // the threat model, in sentences

	// Shortcut says that not every packet was replayed; see [mixnet.Result].
	Shortcut bool `json:"shortcut"`

	withheld int // messages
}

// doubt says why observers with some knowledge might learn more than they were shown.
func (d *Deployment) doubt(c AuditConfig) string {
	if d.withheld == 0 || !c.Known.isSet() && c.Knowledge == nil {
		return ""
	}
	return fmt.Sprintf("the replay withheld %s whose traces are too faint on their own, but may not be beside what the observer knows", words.Count(d.withheld, "message"))
}

// replayNetwork fills in a record from a replay through a whole network.
func (r *Record) replayNetwork(ctx context.Context, t trace.Traffic, c mixnet.Config, tick time.Duration) error {
	run, err := mixnet.Replay(ctx, t, c)
	if err != nil {
		return err
	}
	declared, err := trace.Public{Cover: c.Cover}.Normal()
	if err != nil {
		return err
	}
	r.Observed, r.Truth, r.Cost, r.Mix = run.Observed, run.Truth, run.Cost, fmt.Sprintf("%v, %s", c.Network, r.Mix)
	r.Deployment = &Deployment{c.Network, declared.Cover, c.ThreatModel(), run.Shortcut, run.Withheld}
	r.Doubts = []string{run.Doubt}
	// The replay spreads rounded times over a minute at most.
	if tick > time.Minute && tick > run.Cost.MeanDelay {
		r.Doubts = append(r.Doubts, rounding.Doubt(tick))
	}
	if run.Shortcut {
		r.Notes = append(r.Notes, "Not every dummy was drawn. The observers got the messages as well as they could have found them among the dummies, or better.")
	}
	return nil
}
