package trace

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/clock"
	"github.com/mixaudit/mixaudit/trace/delay"
)

// CheckFit tests the model of the mix and its cover traffic against what was seen,
// and returns the cause of a misfit. An observer whose model does not fit finds little,
// so its figures are then no evidence of privacy. The test needs no truth.
func (o *Observed) CheckFit() error {
	if err := o.Check(^Feature(0)); err != nil {
		return err
	}
	counts := o.counts()
	return cmp.Or(o.misfit, o.delay.Check(counts), o.checkCoverRate(counts))
}

func (o *Observed) counts() delay.Counts {
	c := delay.Counts{In: make([]int32, o.Len()), Out: make([]int32, o.Len()), Dropped: o.public.Features()&(DroppedDummies|Padding) != 0}
	c.Patterned = c.Dropped && (!o.public.Cover.AlwaysOnline || o.public.Features()&Padding != 0)
	for b := range o.Len() {
		c.In[b], c.Out[b] = int32(total(o.in.of(b))), int32(total(o.out.of(b)))
	}
	return c
}

// checkCoverRate finds cover that was declared but not sent. An observer would take
// real messages for those dummies.
func (o *Observed) checkCoverRate(c delay.Counts) error {
	const enough = 30 // packets; fewer are an example, and no record of a rate
	cover := o.public.Cover
	if cover.Rate() == 0 || !o.captured || o.Len() == 0 {
		return nil
	}
	from, until := o.delay.Watched()
	if !o.delay.Continuous() {
		until = o.times[o.Len()-1]
		from = max(o.times[0]-(until-o.times[0])/time.Duration(max(o.Len()-1, 1)), 0)
	}
	online := until - from
	if !cover.AlwaysOnline {
		online = min(cover.Idle, online) / 2 // each sender has a session, which the end may cut short
	}
	var packets, senders float64
	for _, n := range c.In {
		packets += float64(n)
	}
	for u := range o.frame.Senders {
		senders += float64(min(len(o.Sent(Sender(u))), 1))
	}
	const leastShare = 0.9 // of the dummies that were declared
	if dummies := cover.Rate() * online.Seconds() * senders; packets >= enough && packets < leastShare*dummies-5*math.Sqrt(dummies)-senders {
		return fmt.Errorf("the declared cover traffic makes at least %.0f packets, but only %.0f entered: the rates are lower, or senders are online for less", dummies, packets)
	}
	return nil
}

// Fitted returns a capture under the model that its records show, starting from its
// public parameters; see [delay.Fit]. If the clock of the exits runs behind that of the
// entries, or drifts, it moves the exits. It leaves out the time before
// both taps had started, and after one had stopped. [ParseBatches] calls it.
func (o *Observed) Fitted() (*Observed, error) {
	if err := o.Check(^Feature(0)); err != nil {
		return nil, err
	}
	f := fitter{records: o}
	if f.fit(); f.shift > 0 {
		f.moved = f.shift
		f.edit(always, always, func(t time.Duration) time.Duration { return t + f.moved })
	}
	if f.err == nil && f.fitted.delay.Independent() {
		f.repair()
	}
	if f.err != nil {
		return nil, f.err
	}
	o, model := f.records, f.fitted.delay
	if c := o.counts(); model.Continuous() && !c.Dropped && o.keepsOrder(model, model.Check(c) == nil) {
		model = model.InOrder(c)
	}
	fitted, err := o.WithDelay(model)
	if err != nil {
		return nil, err
	}
	if fitted.captured = true; model.Independent() {
		t := fitted.taps()
		if fitted.misfit = t.checkGaps(); f.poll == 0 {
			fitted.misfit = cmp.Or(fitted.misfit, t.checkRepeats(model.Lost()))
		}
	}
	if model.Continuous() && fitted.misfit == nil && model.Check(o.counts()) == nil {
		fitted.misfit = fitted.checkLoops(f.poll)
	}
	return fitted, nil
}

// A fitter mends a capture's records, and fits them again after each edit.
type fitter struct {
	records, fitted    *Observed // under the declared delay, and under the fitted one
	poll, shift, moved time.Duration
	drift              float64 // that was undone
	trimmed            bool
	err                error
}

func (f *fitter) fit() {
	counts := f.records.counts()
	f.poll = f.records.pollingPeriod()
	if counts.Poll = f.poll; f.drift != 0 {
		counts.Edits = append(counts.Edits, fmt.Sprintf("the exits' clock drifted by %.0f parts in a million, which was undone", f.drift*1e6))
	}
	if f.trimmed {
		counts.Edits = append(counts.Edits, "the time in which only one side was tapped is left out")
	}
	model, shift := delay.Fit(f.records.delay, counts, f.moved)
	f.shift = shift
	f.fitted, f.err = f.records.WithDelay(model)
}

func (f *fitter) edit(entries, exits interval, move func(time.Duration) time.Duration) {
	if f.records, f.err = f.records.edited(entries, exits, move); f.err == nil {
		f.fit()
	}
}

// repair undoes a large drift, keeps the time for which both taps ran, and then sets the
// clock finely by heavy loops.
func (f *fitter) repair() {
	if !f.isAsDeclared() && !f.records.counts().Dropped {
		trial := *f // loss looks the same, but the delay is then no narrower afterwards
		if drift := f.fitted.backlogDrift(); math.Abs(drift) < mostDrift {
			if trial.undo(drift); trial.err == nil && trial.isAsDeclared() {
				*f = trial
			}
		}
	}
	if f.fitted.delay.Check(f.records.counts()) != nil {
		return // the lag between the two sides is not known
	}
	if entries, exits := f.fitted.taps().overlap(); entries != always || exits != always {
		f.trimmed = true
		if f.edit(entries, exits, func(t time.Duration) time.Duration { return t }); f.err != nil {
			return
		}
	}
	offset, drift := f.fitted.phase()
	if drift != 0 {
		if f.undo(drift); f.err != nil {
			return
		}
		offset, _ = f.fitted.phase()
	}
	if offset != 0 {
		f.fitted, f.err = f.records.WithDelay(f.fitted.delay.Later(fromSeconds(offset)))
	}
}

// isAsDeclared reports whether the model fits, with about the declared spread or less.
func (f *fitter) isAsDeclared() bool {
	const slack = 1.5 // a fitted law has noise, and tails
	_, declared := f.records.delay.Lag().Moments()
	_, fitted := f.fitted.delay.Lag().Moments()
	return fitted <= slack*declared && f.fitted.delay.Check(f.records.counts()) == nil
}

// mostDrift is far beyond any clock's, and keeps the exits in order.
const mostDrift = 0.1

// undo takes a drift out of the exits' clock. No exit moves earlier.
func (f *fitter) undo(drift float64) {
	fixed := f.records.times[0]
	if drift > 0 {
		fixed = f.records.times[f.records.Len()-1]
	}
	f.drift += drift
	f.edit(always, always, func(t time.Duration) time.Duration { return t - time.Duration(drift*float64(t-fixed)) })
}

// pollingPeriod returns the step on which most receivers' exits lie, if senders' entries do not.
func (o *Observed) pollingPeriod() time.Duration {
	const enough, mostUsers = 8, 64 // instants of one user, and users to look at
	typical := func(users int, activity func(int) []Activity) time.Duration {
		var ticks []time.Duration
		for u := 0; u < users && len(ticks) < mostUsers; u++ {
			if own := activity(u); len(own) >= enough {
				ticks = append(ticks, clock.Tick(len(own), func(i int) time.Duration { return o.times[own[i].Batch] }))
			}
		}
		if slices.Sort(ticks); len(ticks) == 0 {
			return 0
		}
		return ticks[len(ticks)/2]
	}
	if !o.delay.Continuous() {
		return 0
	}
	poll := typical(len(o.frame.Receivers), func(u int) []Activity { return o.Received(Receiver(u)) })
	if poll <= typical(len(o.frame.Senders), func(u int) []Activity { return o.Sent(Sender(u)) }) {
		return 0
	}
	return poll
}
