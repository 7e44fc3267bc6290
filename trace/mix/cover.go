package mix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/slots"
	"github.com/mixaudit/mixaudit/internal/traffic"
	"github.com/mixaudit/mixaudit/trace"
)

// MaxDummies limits the cover traffic that is replayed packet by packet. Behind a
// [Timed] mix, or a [Pool] that one triggers, dummies are drawn as counts. The
// limit is then on the number of counts, and half of [trace.MaxPackets] on the
// dummies expected in one batch, or from one sender.
const MaxDummies = 5_000_000

// ErrTooMuchCover means that cover traffic is over a limit; see [MaxDummies].
var ErrTooMuchCover = errors.New("too much cover traffic to replay")

// The receivers of dummies that do not loop.
const (
	nobody  trace.Receiver = -1 // dropped by the mix
	anybody trace.Receiver = -2 // chosen uniformly as it leaves
)

// A bundle stands for n packets that enter in one period and one epoch, the first
// at its Time.
type bundle struct {
	trace.Message
	last time.Duration
	n    int32
}

// A load is everything that senders transmit.
type load struct {
	written []trace.Message // the real messages
	packets []trace.Message // real or dummy, in order of time
	index   []int32         // each message's packet, or -1; nil if the messages are the packets
	bundles []bundle        // further dummies, in order of time
	silence time.Duration   // see [tap]; 0 without bundles
	runs    []session       // among the bundles; see [generator.splitAtRuns]
	dummies int
}

func (l load) packetOf(message int) int {
	if l.index == nil {
		return message
	}
	return int(l.index[message])
}

func newLoad(ctx context.Context, t trace.Traffic, c Config) (load, error) {
	if c.Cover == (trace.Cover{}) {
		return load{written: t.Messages, packets: t.Messages}, nil
	}
	if c.Cover.Additive().Deliver > 0 && len(t.Receivers) == 0 {
		return load{}, errors.New("there is no receiver to deliver dummies to")
	}
	period := independentPeriod(c.Mix, t.Span())
	t.Messages = traffic.Unround(t, c.Seed)
	rng := seed.Rand(c.Seed, "cover")
	g := generator{newSchedule(t, c.Cover, rng), t.Frame, c.Cover, rng}
	bundled, err := g.plan(period)
	if err != nil {
		return load{}, err
	}
	l := load{written: t.Messages}
	var receipts []bool
	if bundled {
		l.silence, receipts = silence(c.Cover, g.interval), g.findReceipts(t.Messages)
	}
	var dummies []trace.Message
	for _, on := range g.sessions {
		if err := ctx.Err(); err != nil {
			return load{}, err
		}
		if !bundled {
			dummies = g.appendDummies(dummies, on)
			continue
		}
		for part, isRun := range g.splitAtRuns(on, receipts) {
			if isRun {
				dummies, l.runs = g.appendDummies(dummies, part), append(l.runs, part)
			} else {
				l.bundles = g.appendBundles(l.bundles, part, period)
			}
		}
	}
	l.dummies = len(dummies)
	for _, b := range l.bundles {
		l.dummies += int(b.n)
	}
	slices.SortFunc(l.bundles, func(a, b bundle) int { return byTime(a.Message, b.Message) })
	slices.SortFunc(dummies, byTime)
	l.merge(dummies, g.sent, t.Span())
	return l, nil
}

func byTime(a, b trace.Message) int { return cmp.Compare(a.Time, b.Time) }

// merge sets the packets: the dummies, and the messages that are sent in time.
func (l *load) merge(dummies []trace.Message, sent []time.Duration, span time.Duration) {
	order := make([]int32, 0, len(sent))
	l.index = make([]int32, len(sent))
	for i, at := range sent {
		if l.index[i] = -1; at < span {
			order = append(order, int32(i))
		}
	}
	slices.SortFunc(order, func(i, j int32) int { return cmp.Or(cmp.Compare(sent[i], sent[j]), cmp.Compare(i, j)) })
	l.packets = make([]trace.Message, 0, len(order)+len(dummies))
	for _, i := range order {
		for ; len(dummies) > 0 && dummies[0].Time < sent[i]; dummies = dummies[1:] {
			l.packets = append(l.packets, dummies[0])
		}
		l.index[i] = int32(len(l.packets))
		l.packets = append(l.packets, trace.Message{Pair: l.written[i].Pair, Time: sent[i]})
	}
	l.packets = append(l.packets, dummies...)
}

// A periodic mix flushes on a timer, and treats each packet independently of the
// others. So its dummies can be drawn as counts.
type periodic interface {
	// period returns the timer's period, or 0 if there is none after all, and the mix itself.
	period(span time.Duration) (time.Duration, Mix)
}

func (m Timed) period(span time.Duration) (time.Duration, Mix) {
	period, _ := checkPeriod(m.Period, span) // Run reports a bad one
	return period, m
}

func (m Pool) period(span time.Duration) (time.Duration, Mix) {
	return independentPeriod(m.Trigger, span), m
}

// independentPeriod returns the period of a [periodic] mix, and otherwise 0.
func independentPeriod(m Mix, span time.Duration) time.Duration {
	if m == nil {
		m = Timed{}
	}
	if p, ok := m.(periodic); ok {
		// A mix that embeds one of ours inherits the method, but may run otherwise.
		if period, own := p.period(span); reflect.Indirect(reflect.ValueOf(m)).Type() == reflect.TypeOf(own) {
			return period
		}
	}
	return 0
}

// A generator draws the dummies of a schedule.
type generator struct {
	schedule
	frame trace.Frame
	cover trace.Cover
	rng   *rand.Rand
}

// A stream is a Poisson process of dummies.
type stream struct {
	rate  float64 // a second
	to    trace.Receiver
	queue slots.Queue // it runs while this is empty
}

func (g *generator) streams(on session) []stream {
	c := g.cover
	self, _ := g.frame.Receiver(g.frame.Senders[on.from])
	fill := [...]trace.Receiver{trace.FillDrop: nobody, trace.FillLoop: self, trace.FillDeliver: anybody}[c.Fill]
	all := []stream{{rate: c.Drop, to: nobody}, {rate: c.Deliver, to: anybody}, {rate: c.Loop, to: self}, {c.Send, fill, on.queue}}
	return slices.DeleteFunc(all, func(s stream) bool { return s.rate == 0 })
}

// light reports whether the gaps between packets say something, so that the observer must have
// them all. In sessions they show the ends. A sender who is always online gives away a
// conversation by packets that are closer together than dummies come, unless they wait for slots.
func (g *generator) light(period time.Duration) bool {
	const inIdleTime, inDay = 50, 100 // dummies, from which cover is heavy
	if c := g.cover; c.AlwaysOnline {
		return c.Send == 0 && c.Pad == 0 && c.Rate()*trace.Day.Seconds() < inDay
	}
	return g.cover.Additive().Rate()*min(g.cover.Idle, period).Seconds() < inIdleTime
}

// plan reports whether to draw counts in place of single dummies, or refuses both.
func (g *generator) plan(period time.Duration) (bundled bool, err error) {
	c := g.cover.Additive()
	var seconds, counts float64
	for _, on := range g.sessions {
		seconds += (on.end - on.start).Seconds()
		if period > 0 {
			cells := 1 + (on.end-1)/period - on.start/period + time.Duration(len(g.bursts(on)))
			if g.frame.Epoch%period != 0 {
				cells += (on.end-1)/g.frame.Epoch - on.start/g.frame.Epoch
			}
			counts += float64(cells) * float64(len(g.streams(on))+int(min(g.interval, 1)))
		}
	}
	rate := c.Rate()
	dummies := seconds * rate
	size, peak := dummies, 0.0
	if period > 0 {
		flushes := float64(g.frame.Span()/period + 1)
		counts += min(seconds*c.Deliver, flushes*float64(len(g.frame.Receivers)))
		if bundled = counts < dummies && (!g.light(period) || dummies > MaxDummies); bundled {
			size = counts
		}
		peak = min(dummies, rate*max(float64(len(g.frame.Senders))*period.Seconds(), g.frame.Span().Seconds()))
	}
	switch {
	case !(peak <= trace.MaxPackets/2):
		return false, fmt.Errorf("%w: up to %.3g dummies in one batch or from one sender, and the limit is %d; lower the rates",
			ErrTooMuchCover, peak, trace.MaxPackets/2)
	case size > MaxDummies:
		return false, fmt.Errorf("%w: about %.3g dummies take %.3g records behind this mix, and the limit is %d; lower the rates or shorten the window",
			ErrTooMuchCover, dummies, size, MaxDummies)
	}
	return bundled, nil
}

// appendDummies draws a session's dummies one by one.
func (g *generator) appendDummies(dummies []trace.Message, on session) []trace.Message {
	add := func(to trace.Receiver, at time.Duration) {
		dummies = append(dummies, trace.Message{Pair: trace.Pair{From: on.from, To: to}, Time: at})
	}
	for _, s := range g.streams(on) {
		start, end := s.queue.Empty(on.start), s.queue.Empty(on.end)
		for range g.poisson(s, end-start) {
			add(s.to, s.queue.When(start+time.Duration(g.rng.Int64N(int64(end-start)))))
		}
	}
	waiting := on.messages
	for i := range g.slotsBefore(on, on.end) {
		if at := g.slot(on, i); len(waiting) > 0 && g.sent[waiting[0]] == at {
			waiting = waiting[1:]
		} else {
			add(nobody, at)
		}
	}
	return dummies
}

// appendBundles draws a session's dummies as a count for each period and epoch,
// and anew after each burst.
func (g *generator) appendBundles(bundles []bundle, on session, period time.Duration) []bundle {
	streams, waiting, bursts := g.streams(on), on.messages, append(g.bursts(on), on.end)
	add := func(to trace.Receiver, n int, first, last time.Duration) {
		bundles = append(bundles, bundle{trace.Message{Pair: trace.Pair{From: on.from, To: to}, Time: first}, last, int32(n)})
	}
	for start := on.start; start < on.end; {
		if bursts[0] == start {
			bursts = bursts[1:]
		}
		end := min(bursts[0], nextMultiple(start, period), nextMultiple(start, g.frame.Epoch))
		for _, s := range streams {
			from, to := s.queue.Empty(start), s.queue.Empty(end)
			if n := g.poisson(s, to-from); n > 0 {
				first, last := g.extremes(n, to-from)
				add(s.to, n, s.queue.When(from+first), s.queue.When(from+last))
			}
		}
		first, next := g.slotsBefore(on, start), g.slotsBefore(on, end)
		free := next - first
		for ; len(waiting) > 0 && g.sent[waiting[0]] < end; waiting = waiting[1:] {
			free--
		}
		if free > 0 {
			add(nobody, free, g.slot(on, first), g.slot(on, next-1))
		}
		start = end
	}
	return bundles
}

// extremes draws the least and the greatest of n uniform times before d.
func (g *generator) extremes(n int, d time.Duration) (first, last time.Duration) {
	greatest := math.Pow(g.rng.Float64(), 1/float64(n))
	least := greatest
	if n > 1 {
		least *= 1 - math.Pow(g.rng.Float64(), 1/float64(n-1))
	}
	return min(time.Duration(least*float64(d)), d-1), min(time.Duration(greatest*float64(d)), d-1)
}

func (g *generator) poisson(s stream, d time.Duration) int {
	return int(distuv.Poisson{Lambda: s.rate * d.Seconds(), Src: g.rng}.Rand())
}
