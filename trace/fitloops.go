package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/clock"
	"github.com/mixaudit/mixaudit/internal/skew"
	"github.com/mixaudit/mixaudit/internal/words"
)

// loops returns the packets of each user who both sends and receives.
func (o *Observed) loops() (users []skew.Loops) {
	at := func(batch int) time.Duration { return o.times[batch] }
	for to, name := range o.frame.Receivers {
		if from, ok := o.frame.Sender(name); ok {
			users = append(users, skew.Loops{Entries: skew.Times(o.Sent(from), at), Exits: skew.Times(o.Received(Receiver(to)), at)})
		}
	}
	return users
}

// bothWatched returns the seconds between which an entry and its exit would both be seen.
func (o *Observed) bothWatched() (from, until float64) {
	t := o.taps()
	if len(t.in.times) == 0 || len(t.out.times) == 0 {
		return 0, 0
	}
	return max(t.in.times[0], t.out.times[0]-t.mean).Seconds(), min(t.in.times[len(t.in.times)-1], t.out.times[len(t.out.times)-1]-t.mean).Seconds()
}

// phase returns the error in the mean delay, and its drift, if heavy loops show them.
func (o *Observed) phase() (offset, drift float64) {
	mean, variance := o.delay.Lag().Moments()
	hop := o.public.Delay.Seconds()
	variance = min(variance, hop*hop*float64(o.public.Hops)) // a drift widens the fitted law
	rate := o.public.Cover.Additive().Loop
	if !o.public.Cover.AlwaysOnline || rate*math.Sqrt(variance) < 1 {
		return 0, 0
	}
	from, until := o.bothWatched()
	return skew.Phase(o.loops(), rate, mean, variance, from, until)
}

// checkLoops tests the declared loops, or else that there are none.
func (o *Observed) checkLoops(poll time.Duration) error {
	if o.public.Features()&LoopDummies == 0 {
		return o.checkNoLoops()
	}
	_, variance := o.delay.Lag().Moments()
	if wait := poll.Seconds(); wait*wait/12 > variance/2 && wait*o.public.Cover.Additive().Loop > 0.5 {
		return fmt.Errorf("each receiver's packets come only every %s, as from a mailbox that is polled, and the observers cannot follow loops through that: record when they reach the mailbox",
			words.Delay(poll))
	}
	return o.checkLoopsKeepTime(variance)
}

// checkLoopsKeepTime finds a delay that changes over the capture. One law fitted to all of it
// would be far too wide.
func (o *Observed) checkLoopsKeepTime(variance float64) error {
	const mostProbes = 20_000
	users, c := o.loops(), o.public.Cover
	test := skew.Test{Quantile: o.delay.Lag().Quantile, Lost: 1} // an entry need not be a loop
	test.From, test.Until = o.bothWatched()
	test.Width = max(math.Sqrt(variance)/2, 2*clock.Tick(o.Len(), func(b int) time.Duration { return o.times[b] }).Seconds())
	var probes []skew.Probe
	for i, u := range users {
		test.Inboxes = append(test.Inboxes, skew.Inbox{Exits: u.Exits, Due: []skew.Entries{{Times: u.Entries, Weight: 1}}})
		for k := 0; k < len(u.Entries); k += o.Len()/2/mostProbes + 1 {
			probes = append(probes, skew.Probe{Inbox: i, Time: u.Entries[k]})
		}
	}
	if c.AlwaysOnline && test.Run(test.ByTime(probes)).Distance > 0 {
		return errors.New("the time that a loop takes changes over the capture: a clock drifts or was set, or the load slows the mix")
	}
	return nil
}

// checkNoLoops finds loops that were not declared, which an observer would take for
// messages. A user's own entries then crowd the usual delay before each of their exits,
// and not the same length of time after that.
func (o *Observed) checkNoLoops() error {
	const noticeable = 0.25     // of all packets; people do write to themselves now and then
	const replied = time.Minute // a prompt reply looks like a loop, if delays vary by more
	soon, late := fromSeconds(o.delay.Lag().Quantile(0.05)), fromSeconds(o.delay.Lag().Quantile(0.95))
	if late-soon > replied {
		return nil
	}
	var excess, variance, exits float64
	for to, name := range o.frame.Receivers {
		var sent []Activity
		if from, ok := o.frame.Sender(name); ok {
			sent = o.Sent(from)
		}
		within := func(low, high time.Duration) float64 {
			find := func(t time.Duration) int {
				i, _ := slices.BinarySearchFunc(sent, t, func(a Activity, t time.Duration) int { return cmp.Compare(o.times[a.Batch], t) })
				return i
			}
			return float64(find(high+1) - find(low))
		}
		for _, a := range o.Received(Receiver(to)) {
			t := o.times[a.Batch]
			d := within(t-late, t-soon) - within(t-soon+1, t-soon+1+late-soon)
			excess, variance, exits = excess+d, variance+d*d, exits+1
		}
	}
	if excess < noticeable*exits+5*math.Sqrt(variance) || excess == 0 {
		return nil
	}
	from, until := o.delay.Watched()
	share := min(excess/0.9/exits, 1)
	return fmt.Errorf("about %s of the packets come back to their sender, some %.2g a second for each, but no loop dummies are declared",
		words.Percent(share), share*exits/(until-from).Seconds()/float64(len(o.frame.Senders)))
}
