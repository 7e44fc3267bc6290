package catalog_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/study"
	"github.com/mixaudit/mixaudit/trace"
)

// A network has users with two contacts each, behind three hops. Its time runs from 100 s.
type network struct {
	users, messages int
	seconds, hop    float64
	trace.Cover
}

var (
	busy       = network{60, 600, 30, 0.1, trace.Cover{}}
	quiet      = network{40, 500, 600, 0.1, trace.Cover{}}
	dropping   = network{30, 600, 200, 0.1, trace.Cover{Drop: 0.5, AlwaysOnline: true}}
	looping    = network{20, 300, 200, 0.1, trace.Cover{Loop: 1, AlwaysOnline: true}}
	heavyLoops = network{12, 70, 150, 0.05, trace.Cover{Loop: 20, AlwaysOnline: true}}
)

func (n network) start(t *testing.T) {
	if n == heavyLoops && testing.Short() {
		t.Skip("it has 36,000 loops")
	}
	t.Parallel()
}

// A row is one line of a capture, with the share of the capture that had passed by then.
type row struct {
	time, passed float64
	exit         bool
	user, copies int
}

// record returns a capture whose rows were distorted, and a truth that has no exits.
func (n network) record(distort func(*row)) (*trace.Observed, *trace.Log, error) {
	rng := seed.Rand(1, "network")
	var file strings.Builder
	file.WriteString("time,side,user\n")
	write := func(at float64, exit bool, user int) {
		r := row{100 + at, at / n.seconds, exit, user, 1}
		if distort(&r); at < n.seconds {
			file.WriteString(strings.Repeat(fmt.Sprintf("%.6f,%s,u%d\n", r.time, map[bool]string{false: "in", true: "out"}[exit], user), r.copies))
		}
	}
	var events []trace.Event
	for i := range n.messages + int(n.Rate()*n.seconds)*n.users {
		from, at := rng.IntN(n.users), n.seconds*rng.Float64()
		to := from
		if i < n.messages {
			to = (from + 1 + int(seed.Derive(1, "contact", from, rng.IntN(2))%uint64(n.users-1))) % n.users
			events = append(events, trace.Event{Sender: fmt.Sprint("u", from), Receiver: fmt.Sprint("u", to), Time: time.Unix(100, int64(at*1e9))})
		}
		if write(at, false, from); i < n.messages || n.Drop == 0 {
			write(at+n.hop*(rng.ExpFloat64()+rng.ExpFloat64()+rng.ExpFloat64()), true, to)
		}
	}
	public := trace.Public{Delay: time.Duration(n.hop * 1e9), Hops: 3, Cover: n.Cover}
	o, err := trace.ParseBatches(strings.NewReader(file.String()), trace.BatchFormat{Public: public, Epoch: time.Minute})
	if err == nil {
		err = o.CheckFit()
	}
	return o, testenv.Must(trace.NewLog(events)), err
}

// exits moves each exit by some seconds, which may depend on its row.
func exits(by func(row) float64) func(*row) {
	return func(r *row) {
		if r.exit {
			r.time += by(*r)
		}
	}
}

func drifting(seconds float64) func(*row) {
	return exits(func(r row) float64 { return seconds * r.passed })
}

func ownClocks(seconds float64) func(*row) {
	return func(r *row) { r.time += seconds * math.Sin(float64(r.user*r.user)) }
}

// copied writes one side's rows so many times, in a part of the capture.
func copied(exit bool, from, until float64, copies int) func(*row) {
	return func(r *row) {
		if r.exit == exit && r.passed >= from && r.passed < until {
			r.copies = copies
		}
	}
}

func TestDistortedCapturesAreCaught(t *testing.T) {
	set := exits(func(r row) float64 { return math.Round(r.passed) })
	for name, c := range map[string]struct {
		network
		distort func(*row)
		cause   string
	}{
		"own clocks":                    {busy, ownClocks(0.3), "a clock is off"},
		"own clocks that fit one law":   {quiet, ownClocks(0.5), "a clock is off"},
		"own clocks among dropped":      {dropping, ownClocks(0.3), "clocks disagree"},
		"own clocks among loops":        {looping, ownClocks(3), "clocks disagree"},
		"own clocks among heavy loops":  {heavyLoops, ownClocks(3), "clocks disagree"},
		"a drift among dropped":         {dropping, drifting(0.4), "drift"},
		"a clock that is set":           {quiet, set, "was set"},
		"one that is set among loops":   {looping, set, "was set"},
		"polled loops":                  {looping, exits(func(r row) float64 { return math.Ceil(r.time/5)*5 - r.time }), "polled"},
		"a coarse clock":                {busy, func(r *row) { r.time = math.Floor(r.time) }, "rounded to 1 second"},
		"a gap in the exits":            {looping, copied(true, 0.4, 0.5, 0), "no exit is recorded for 20"},
		"a gap in the entries":          {quiet, copied(false, 0.4, 0.5, 0), "no entry is recorded"},
		"rows missed among heavy loops": {heavyLoops, func(r *row) { r.copies = min(int(r.time*1e6)%500, 1) }, "if a tap missed them"},
		"repeated exits":                {looping, copied(true, 0.4, 0.45, 2), "rows are duplicated"},
		"repeated entries":              {looping, copied(false, 0.4, 0.45, 2), "rows are duplicated"},
		"repeated dropped dummies":      {dropping, copied(false, 0.4, 0.45, 2), "rows are duplicated"},
	} {
		t.Run(name, func(t *testing.T) {
			c.start(t)
			o, truth, err := c.record(c.distort)
			said := fmt.Sprint(err)
			if err == nil {
				said = score(t, o, truth, "zero").Inconclusive
			}
			if !strings.Contains(said, c.cause) {
				t.Errorf("no %q in %q", c.cause, said)
			}
		})
	}
}

func TestDistortedCapturesAreMended(t *testing.T) {
	for name, c := range map[string]struct {
		network
		distort func(*row)
		note    string
	}{
		"nothing":                        {busy, func(*row) {}, "0.1s at each of 3 hops"},
		"a drift":                        {quiet, drifting(2), "drifted by 3"},
		"a drift among loops":            {looping, drifting(-1), "drifted by -"},
		"early exits among heavy loops":  {heavyLoops, exits(func(row) float64 { return -1 }), "moved"},
		"half a loop of latency":         {heavyLoops, exits(func(row) float64 { return 0.02 }), "measured delay of 0.1"},
		"a slight drift":                 {heavyLoops, drifting(0.06), "drifted by"},
		"a late tap among heavy loops":   {heavyLoops, copied(true, 0, 0.1, 0), "left out"},
		"a late tap of entries":          {looping, copied(false, 0, 0.2, 0), "left out"},
		"a tap of exits that stops soon": {looping, copied(true, 0.8, 2, 0), "left out"},
	} {
		t.Run(name, func(t *testing.T) {
			c.start(t)
			o, truth, err := c.record(c.distort)
			if err != nil {
				t.Fatal(err)
			}
			if doubts := testenv.Must(study.Capture(o, truth)).Doubts; doubts[0] != "" || !strings.Contains(o.Delay().String(), c.note) {
				t.Fatalf("%v, with the doubts %q", o.Delay(), doubts)
			}
			if testing.Short() {
				return
			}
			least := 0.9
			if c.network == heavyLoops {
				if least = 0.6; !strings.Contains(name, "heavy") {
					return
				}
			}
			joint := named(t, "joint")[0]
			estimates := testenv.Must(joint.Estimate(t.Context(), o, trace.Options{}))
			ranking := testenv.Must(metrics.Rank(t.Context(), estimates, o, testenv.Must(study.Capture(o, truth)).Truth, 0, trace.Options{}))
			if got := ranking.Exposure().Share; got < least {
				t.Errorf("an exposure of %v under %v", got, o.Delay())
			}
		})
	}
}
