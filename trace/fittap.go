package trace

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/mixaudit/mixaudit/internal/clock"
	"github.com/mixaudit/mixaudit/internal/words"
)

// A tap was off if so many instants in a row, of so many users, have nothing on the other
// side. Fewer may be a conversation with someone who is not tapped.
const gapInstants, gapUsers = 30, 8

func fromSeconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// edited returns the records with only the entries in one span of time and the exits in
// another, and with each exit moved. The move must keep their order.
func (o *Observed) edited(entries, exits interval, move func(time.Duration) time.Duration) (*Observed, error) {
	frame := o.frame
	frame.Epochs = max(frame.Epochs, int(move(o.times[o.Len()-1])/frame.Epoch)+1)
	edited, err := NewObserved(frame, o.public, func(yield func(Batch) bool) {
		for in, out := 0, 0; min(in, out) < o.Len(); {
			b := Batch{Time: math.MaxInt64}
			if out < o.Len() {
				b.Time = move(o.times[out])
			}
			if in < o.Len() && o.times[in] <= b.Time {
				if b.Time = o.times[in]; entries.holds(b.Time) {
					b.In = o.in.of(in)
				}
				in++
			}
			if out < o.Len() && b.Time == move(o.times[out]) {
				if exits.holds(o.times[out]) {
					b.Out = o.out.of(out)
				}
				out++
			}
			if len(b.In)+len(b.Out) > 0 && !yield(b) {
				return
			}
		}
	})
	if err == nil {
		edited.start = o.start
	}
	return edited, err
}

type interval struct{ from, until time.Duration }

var always = interval{math.MinInt64, math.MaxInt64}

func (i interval) holds(t time.Duration) bool { return t >= i.from && t <= i.until }

// A tap lists the instants at which packets entered, or those at which they left.
type tap struct {
	times    []time.Duration
	users    []int32 // the first of each
	packets  float64
	repeated float64 // the packets that share their instant and their user with an earlier one
}

func tapOf[U User](o *Observed, counts func(int) []Count[U]) (s tap) {
	for b, t := range o.times {
		if all := counts(b); len(all) > 0 {
			s.times, s.users = append(s.times, t), append(s.users, int32(all[0].User))
			s.packets, s.repeated = s.packets+float64(total(all)), s.repeated+float64(total(all)-len(all))
		}
	}
	return s
}

// isBusy reports whether a tap has so much in a span of time that the other cannot have nothing.
func (s tap) isBusy(i interval) bool {
	first, _ := slices.BinarySearch(s.times, i.from)
	end, _ := slices.BinarySearch(s.times, i.until)
	return end-first >= gapInstants && len(slices.Compact(slices.Sorted(slices.Values(s.users[first:end])))) >= gapUsers
}

// taps sets the two sides of a continuous mix against each other.
type taps struct {
	in, out                 tap
	shortest, mean, longest time.Duration // of the delay, but for its tails
	dropped                 bool          // so that entries need no exits
}

func (o *Observed) taps() taps {
	lag := o.delay.Lag()
	return taps{
		tapOf(o, o.in.of), tapOf(o, o.out.of), fromSeconds(lag.Quantile(0.01)), o.delay.Mean(), fromSeconds(lag.Quantile(0.99)),
		o.public.Features()&(DroppedDummies|Padding) != 0,
	}
}

// missesExits and missesEntries report whether a tap that recorded nothing for a while was off.
func (t taps) missesExits(silent interval) bool {
	return !t.dropped && t.in.isBusy(interval{silent.from - t.shortest, silent.until - t.longest})
}

func (t taps) missesEntries(silent interval) bool {
	return t.out.isBusy(interval{silent.from + t.longest, silent.until + t.shortest})
}

// overlap returns the entries and the exits of the time for which both taps ran.
func (t taps) overlap() (entries, exits interval) {
	entries, exits = always, always
	if len(t.in.times) == 0 || len(t.out.times) == 0 {
		return entries, exits
	}
	if first := t.out.times[0]; t.missesExits(interval{-MaxSpan, first}) {
		entries.from = first - t.mean
	}
	if last := t.out.times[len(t.out.times)-1]; t.missesExits(interval{last + t.shortest, last + MaxSpan}) { // not merely still in the mix
		entries.until = last - t.mean
	}
	if first := t.in.times[0]; t.missesEntries(interval{-MaxSpan, first}) {
		exits.from = first + t.mean
	}
	if last := t.in.times[len(t.in.times)-1]; t.missesEntries(interval{last, last + MaxSpan}) {
		exits.until = last + t.mean
	}
	return entries, exits
}

// backlogDrift returns by how much the lag from the k-th entry to the k-th exit grows in a
// second. If nothing is lost, that is the drift of the exits' clock. It is NaN for few packets.
func (o *Observed) backlogDrift() float64 {
	c := o.counts()
	var entries, exits []float64
	for b, t := range o.times {
		entries, exits = append(entries, slices.Repeat([]float64{t.Seconds()}, int(c.In[b]))...), append(exits, slices.Repeat([]float64{t.Seconds()}, int(c.Out[b]))...)
	}
	n := min(len(entries), len(exits))
	if n < gapInstants {
		return math.NaN()
	}
	_, slope := stat.LinearRegression(exits[:n], entries[:n], nil, false)
	return 1 - slope
}

// checkGaps finds a tap that paused. An observer would take that for loss at all times.
func (t taps) checkGaps() error {
	check := func(name string, times []time.Duration, wasOff func(interval) bool) error {
		for i := 1; i < len(times); i++ {
			if gap := times[i] - times[i-1]; gap > t.longest-t.shortest && wasOff(interval{times[i-1], times[i]}) {
				return fmt.Errorf("no %s is recorded for %s, from %s after the first, though the other side is busy: a tap paused, so use the part before or after",
					name, words.Delay(gap), words.Delay(times[i-1]-times[0]))
			}
		}
		return nil
	}
	if err := check("exit", t.out.times, t.missesExits); err != nil {
		return err
	}
	return check("entry", t.in.times, t.missesEntries)
}

// checkRepeats finds rows that were written twice. A burst enters in one instant, but independent
// delays part it, and on a fine clock exits then hardly coincide. Some share of the entries is lost.
func (t taps) checkRepeats(lost float64) error {
	const fewest, noticeable = 10, 0.002 // packets, and their share
	// Where a mix flushes, or the clock is coarse, the exits of different users coincide too.
	shared := t.out.packets - t.out.repeated - float64(len(t.out.times))
	if t.out.repeated > fewest+noticeable*t.out.packets+gapUsers*shared && t.isFine() {
		return fmt.Errorf("%s of the exits have the time and the receiver of another: rows are duplicated, or receivers fetch their packets now and then",
			words.Percent(t.out.repeated/t.out.packets))
	}
	if missing := lost * t.in.packets; t.in.repeated > fewest+noticeable*t.in.packets && math.Abs(missing-t.in.repeated) < 0.05*t.in.repeated+math.Sqrt(missing) {
		return fmt.Errorf("%s of the entries have the time and the sender of another, and as many never leave: rows are duplicated", words.Percent(t.in.repeated/t.in.packets))
	}
	return nil
}

// isFine reports whether the exits' clock would part nearly any two packets of a burst.
func (t taps) isFine() bool {
	const ticksInDelay = 2000
	return clock.Tick(len(t.out.times), func(i int) time.Duration { return t.out.times[i] }) < (t.longest-t.shortest)/ticksInDelay
}
