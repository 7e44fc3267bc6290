package guarantee

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// A Setting is a mix with its cover traffic, and the number of its users.
type Setting struct {
	System mix.Config

	// Senders send cover traffic, and each delivered dummy goes to one of Receivers.
	Senders, Receivers int

	// Waiting is the most senders, Alice included, who ever have a message waiting for a
	// Poisson slot at one time. They send no dummy in that slot. With 0, no slot is counted.
	Waiting int
}

// Unproved is the error for a setting that has no guarantee. It says why, in one line.
type Unproved string

func (u Unproved) Error() string { return string(u) }

const (
	noDummies Unproved = "only dummies delivered to random receivers hide a receiver from an observer who knows everything else, and this setting has none"
	offline   Unproved = "senders go offline, so a message may meet no dummy at all"
	allBusy   Unproved = "real messages may take every sender's slots, so a message may meet no dummy at all"
	threshold Unproved = "real messages alone can fill a threshold mix's batch, so a message may meet no dummy at all"
	unknown   Unproved = "the proof covers only the timed, timed pool and continuous mixes, with plain cover traffic"
	oneUser   Unproved = "with under two receivers there is nobody to be mistaken for"
)

// warmShare is how full a pool or a continuous mix is taken to be. It starts empty.
const warmShare = 0.999

// noise holds the mean numbers of dummies for one receiver that hide a message.
type noise struct {
	entering float64 // in one period; 0 if the mix has no periods
	held     float64 // in a memoryless mix at one time; 0 if the mix empties
	stay     float64 // the share of those that outstays a flush; 1 in a continuous mix
	exact    bool    // no dummy that could hide the message is left uncounted
	assumes  []string

	heldLoss lossDist // of one message among those held; kept for other queries, as it is slow to find
}

// noise refuses whatever it does not know, so that a new kind of mix, cover traffic or
// network has no guarantee until one is proved for it.
func (s Setting) noise() (noise, error) {
	public, err := trace.Public{Cover: s.System.Cover}.Normal()
	if err != nil {
		return noise{}, err
	}
	if s.Senders < 1 || s.Receivers < 1 || s.Waiting < 0 {
		return noise{}, fmt.Errorf("guarantee: Senders (%d) and Receivers (%d) must be positive, and Waiting (%d) not negative", s.Senders, s.Receivers, s.Waiting)
	}
	c, system := public.Cover, s.System
	known := trace.Cover{Drop: c.Drop, Deliver: c.Deliver, Loop: c.Loop, Pad: c.Pad, Idle: c.Idle, AlwaysOnline: c.AlwaysOnline, Send: c.Send, Fill: c.Fill}
	system.Mix, system.Cover, system.Seed, system.TimeEntries = nil, trace.Cover{}, 0, false

	rate, slots := c.Deliver*float64(s.Senders), c.Additive().Deliver > c.Deliver
	if slots && s.Waiting > 0 {
		rate += c.Send * float64(max(s.Senders-s.Waiting, 0))
	}
	switch {
	case c != known || !reflect.ValueOf(system).IsZero():
		return noise{}, unknown
	case c.Additive().Deliver == 0:
		return noise{}, noDummies
	case !c.AlwaysOnline:
		return noise{}, offline
	case rate == 0:
		return noise{}, allBusy
	case s.Receivers < 2:
		return noise{}, oneUser
	}
	n, err := noiseIn(s.System.Mix, rate/float64(s.Receivers))
	if err != nil {
		return noise{}, err
	}
	n.assumes = append(n.assumes,
		fmt.Sprintf("All %d senders are always online, and the observer does not know to which of the %d receivers each dummy was sent.", s.Senders, s.Receivers),
		"The observer is passive, and neither the mix nor the two receivers help it.",
		"Each message is one packet, and nothing else depends on who gets it: there is no reply or acknowledgement.")
	// A tap does not show which packets are loops, or who has a message waiting.
	n.exact = n.exact && !slots && c.Additive().Loop == 0
	if slots && s.Waiting > 0 {
		n.assumes = append(n.assumes, fmt.Sprintf("At most %d of the senders have a message waiting for a slot at one time.", s.Waiting))
	}
	return n, nil
}

// noiseIn returns the noise in a mix, given the dummies a second for one receiver.
func noiseIn(m mix.Mix, rate float64) (noise, error) {
	switch m := builtIn(m).(type) {
	case mix.Timed:
		period := cmp.Or(m.Period, trace.Day)
		if period < 0 || m != (mix.Timed{Period: m.Period}) {
			break
		}
		return noise{entering: rate * period.Seconds(), exact: true, assumes: []string{"Each batch lasts a whole period."}}, nil

	case mix.Pool:
		n, err := noiseIn(m.Trigger, rate)
		trigger, timed := builtIn(m.Trigger).(mix.Timed)
		m.Trigger = nil
		switch {
		case err != nil:
			return noise{}, err
		case !timed || !(m.Stay >= 0 && m.Stay < 1) || m != mix.Pool{Stay: m.Stay}:
			return noise{}, unknown
		case m.Stay > 0:
			flushes := math.Ceil(math.Log(1-warmShare) / math.Log(m.Stay))
			n.held, n.stay, n.exact = warmShare*n.entering/(1-m.Stay), m.Stay, false
			n.assumes = append(n.assumes, warmUp(flushes*cmp.Or(trigger.Period, trace.Day).Seconds()))
		}
		return n, nil

	case mix.Continuous:
		if m.Delay <= 0 || m.Hops < 0 || m != (mix.Continuous{Delay: m.Delay, Hops: m.Hops}) {
			break
		}
		// The last hop fills as the law of the whole delay does.
		warm := distuv.Gamma{Alpha: float64(max(m.Hops, 1)), Beta: 1 / m.Delay.Seconds()}.Quantile(warmShare)
		return noise{held: warmShare * rate * m.Delay.Seconds(), stay: 1, assumes: []string{warmUp(warm)}}, nil

	case mix.Threshold, mix.ThresholdOrTimed:
		return noise{}, threshold
	}
	return noise{}, unknown
}

func warmUp(seconds float64) string {
	const roundUp = 1.01 // the text has three digits
	return "The mix has been running for at least " + words.Delay(time.Duration(min(roundUp*seconds*float64(time.Second), 1<<62))) + ", and it runs on after the last message."
}

// builtIn returns the default mix for nil, and the value of one of ours that is given by pointer.
func builtIn(m mix.Mix) mix.Mix {
	if m == nil {
		return mix.Timed{}
	}
	switch m.(type) {
	case *mix.Timed, *mix.Pool, *mix.Continuous, *mix.Threshold, *mix.ThresholdOrTimed:
		if v := reflect.ValueOf(m); !v.IsNil() {
			return v.Elem().Interface().(mix.Mix)
		}
	}
	return m
}
