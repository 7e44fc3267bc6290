package guarantee_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics/guarantee"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

func ExampleProve() {
	system := mix.Config{Mix: mix.Timed{Period: trace.Day}, Cover: trace.Cover{Deliver: 0.1, AlwaysOnline: true}}
	setting := guarantee.Setting{System: system, Senders: 150, Receivers: 150}
	g, err := guarantee.Prove(setting, guarantee.Query{Messages: 10})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("sent at any time:", g.Bound)
	fmt.Println("on ten different days:", g.Apart)

	setting.System.Cover.AlwaysOnline = false
	_, err = guarantee.Prove(setting, guarantee.Query{})
	fmt.Println(err)
	// Output:
	// sent at any time: an advantage of at most 6.1% (ε 0.623, δ 1e-06)
	// on ten different days: an advantage of at most 2% (ε 0.182, δ 1e-06)
	// senders go offline, so a message may meet no dummy at all
}

const (
	bob, carol = 0, 1
	users      = 3
)

// likelihoodRatio is the best test's statistic for a mix that empties at each flush,
// from what the replay's tap saw. messages holds Alice's number in each batch.
func likelihoodRatio(o *trace.Observed, messages []int) float64 {
	var likelihood [2]float64
	for to := range likelihood {
		likelihood[to] = 1
		for b, k := range messages {
			for i := range k {
				likelihood[to] *= float64(max(received(o, b, trace.Receiver(to))-i, 0))
			}
		}
	}
	return likelihood[bob] / likelihood[carol]
}

func received(o *trace.Observed, batch int, to trace.Receiver) int {
	out := o.Batch(batch).Out
	if i := slices.IndexFunc(out, func(c trace.Count[trace.Receiver]) bool { return c.User == to }); i >= 0 {
		return int(out[i].N)
	}
	return 0
}

// memorylessRatio is the same for messages that enter a pool, or one continuous hop,
// together. Whatever leaves is a uniform choice of what is held.
func memorylessRatio(o *trace.Observed, sent []trace.Message) float64 {
	var likelihood [2]float64
	for to := range likelihood {
		held, stillIn := 0.0, make([]float64, len(sent)+2) // the likelihood, by Alice's number in the mix
		stillIn[len(sent)] = 1
		for b := range o.Len() {
			in, _ := o.Totals(b)
			held += float64(in)
			for _, c := range o.Batch(b).Out {
				for range c.N {
					for k := 0; k <= len(sent) && o.Batch(b).Time > sent[0].Time; k++ {
						if stillIn[k] *= max(1-float64(k)/held, 0); int(c.User) == to {
							stillIn[k] += stillIn[k+1] * float64(k+1) / held * users
						}
					}
					held--
				}
			}
		}
		likelihood[to] = floats.Sum(stillIn)
	}
	return likelihood[bob] / likelihood[carol]
}

// The likelihood-ratio test on real replays: it comes within 2 points of each bound but those of
// group privacy, which the test of the memoryless loss measures more finely. It passes none by
// over 4 standard errors, either in its advantage or at ε = 1.
func TestTheBestTestOnReplays(t *testing.T) {
	const hour = time.Hour
	runs := 4000
	if testing.Short() {
		runs = 200
	}
	deliver := trace.Cover{Deliver: 4 / hour.Seconds(), AlwaysOnline: true}
	others := trace.Cover{Deliver: deliver.Deliver, Drop: 1 / hour.Seconds(), Pad: 20 / hour.Seconds(), AlwaysOnline: true}
	slots := trace.Cover{Send: 12 / hour.Seconds(), Fill: trace.FillDeliver, AlwaysOnline: true}
	timed := mix.Timed{Period: hour}
	for _, c := range []struct {
		name     string
		system   mix.Config
		messages []int // at the start of each hour
		apart    bool
	}{
		{"one message", mix.Config{Mix: timed, Cover: deliver}, []int{1}, false},
		{"three together", mix.Config{Mix: timed, Cover: deliver}, []int{3}, false},
		{"three apart", mix.Config{Mix: &timed, Cover: deliver}, []int{1, 1, 1}, true},
		{"other dummies too", mix.Config{Mix: timed, Cover: others}, []int{2}, false},
		{"slots", mix.Config{Mix: timed, Cover: slots}, []int{1}, false},
		{"pool", mix.Config{Mix: mix.Pool{Trigger: timed, Stay: 0.3}, Cover: deliver}, []int{6: 1, 12: 0}, false},
		{"three together in a pool", mix.Config{Mix: mix.Pool{Trigger: timed, Stay: 0.3}, Cover: deliver}, []int{6: 3, 12: 0}, false},
		{"continuous", mix.Config{Mix: mix.Continuous{Delay: hour / 2}, Cover: deliver}, []int{4: 1, 7: 0}, false},
		{"three together in a hop", mix.Config{Mix: mix.Continuous{Delay: hour / 2}, Cover: deliver}, []int{4: 3, 7: 0}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			names := []string{"a", "b", "c"}
			var saysBob, sure [2]float64
			var sent []trace.Message
			for to := range saysBob {
				sent = nil
				for h, k := range c.messages {
					sent = append(sent, slices.Repeat([]trace.Message{{Pair: trace.Pair{From: 2, To: trace.Receiver(to)}, Time: time.Duration(h) * hour}}, k)...)
				}
				traffic := trace.Traffic{Frame: trace.Frame{Senders: names, Receivers: names, Epoch: hour, Epochs: len(c.messages)}, Messages: sent}
				if c.system.Cover.Send > 0 { // the worst case: known messages to a third user take Alice's other slots
					traffic.Messages = slices.Concat(sent, slices.Repeat([]trace.Message{{Pair: trace.Pair{From: 2, To: 2}, Time: 1}}, 30))
				}
				for run := range runs {
					c.system.Seed = uint64(2*run + to)
					replay := testenv.Must(mix.Replay(t.Context(), traffic, c.system))
					var ratio float64
					if o := replay.Observed; o.Delay().Flushes() {
						ratio = likelihoodRatio(o, c.messages)
					} else {
						ratio = memorylessRatio(o, sent)
					}
					if ratio > 1 {
						saysBob[to] += 1 / float64(runs)
					}
					if ratio > math.E {
						sure[to] += 1 / float64(runs)
					}
				}
			}
			noise := 4 * math.Sqrt(0.5/float64(runs))
			setting := guarantee.Setting{System: c.system, Senders: users, Receivers: users, Waiting: 1}
			bound := func(delta float64) guarantee.Bound {
				g := testenv.Must(guarantee.Prove(setting, guarantee.Query{Messages: len(sent), Delta: delta}))
				if c.apart {
					return *g.Apart
				}
				return g.Bound
			}
			b := bound(0)
			advantage := saysBob[bob] - saysBob[carol]
			t.Logf("the test's advantage is %.3f, and the bound %.3f", advantage, b.Advantage)
			grouped := len(sent) > 1 && c.system.Mix != timed && !c.apart
			if advantage > b.Advantage+noise || !grouped && !testing.Short() && advantage < b.Advantage-0.02 {
				t.Errorf("the test's advantage is %.3f, and the bound %.3f", advantage, b.Advantage)
			}
			// The test shows that ε = 1 needs at least this δ.
			if delta := sure[bob] - math.E*sure[carol] - noise; delta > 0 {
				if b := bound(delta); b.Delta <= delta && b.Epsilon < 1 {
					t.Errorf("%+v, but the test needs a δ over %v at ε = 1", b, delta)
				}
			}
		})
	}
}

// ownMix behaves as a timed mix does, but nothing says so.
type ownMix struct{ mix.Timed }

func TestNoGuaranteeWithoutAProof(t *testing.T) {
	good := trace.Cover{Deliver: 1, AlwaysOnline: true}
	slots := trace.Cover{Send: 1, Fill: trace.FillDeliver, AlwaysOnline: true}
	for _, c := range []struct {
		mix.Config
		waiting int
		reason  string
	}{
		{mix.Config{}, 0, "has none"},
		{mix.Config{Cover: trace.Cover{Drop: 1, Loop: 1, Pad: 1, AlwaysOnline: true}}, 0, "has none"},
		{mix.Config{Cover: trace.Cover{Send: 1, Fill: trace.FillLoop, AlwaysOnline: true}}, 1, "has none"},
		{mix.Config{Cover: trace.Cover{Deliver: 1, Idle: trace.Week}}, 0, "offline"},
		{mix.Config{Cover: slots}, 0, "every sender's slots"},
		{mix.Config{Cover: slots}, 10, "every sender's slots"},
		{mix.Config{Cover: good, Mix: mix.Threshold{Size: 1000}}, 0, "threshold"},
		{mix.Config{Cover: good, Mix: &mix.ThresholdOrTimed{Size: 1000}}, 0, "threshold"},
		{mix.Config{Cover: good, Mix: mix.Pool{Trigger: mix.Threshold{Size: 10}, Stay: 0.5}}, 0, "threshold"},
		{mix.Config{Cover: good, Mix: ownMix{}}, 0, "covers only"},
		{mix.Config{Cover: good, Mix: mix.Pool{Trigger: ownMix{}, Stay: 0.5}}, 0, "covers only"},
		{mix.Config{Cover: good, Mix: mix.Pool{Trigger: mix.Continuous{Delay: time.Hour}}}, 0, "covers only"},
		{mix.Config{Cover: good, Mix: mix.Pool{Stay: 1}}, 0, "covers only"},
		{mix.Config{Cover: good, Mix: mix.Timed{Period: -1}}, 0, "covers only"},
		{mix.Config{Cover: good, Mix: mix.Continuous{}}, 0, "covers only"},
	} {
		_, err := guarantee.Prove(guarantee.Setting{System: c.Config, Senders: 10, Receivers: 10, Waiting: c.waiting}, guarantee.Query{})
		if reason, ok := errors.AsType[guarantee.Unproved](err); !ok || !strings.Contains(string(reason), c.reason) {
			t.Errorf("%+v: got %v, want %q", c.Config, err, c.reason)
		}
	}
	for _, q := range []guarantee.Query{{Messages: -1}, {Messages: guarantee.MaxMessages + 1}, {Delta: 1}, {Delta: 1e-13}, {Delta: math.NaN()}} {
		if _, err := guarantee.Prove(guarantee.Setting{System: mix.Config{Cover: good}, Senders: 2, Receivers: 2}, q); err == nil {
			t.Errorf("%+v was accepted", q)
		}
	}
}

func TestNoise(t *testing.T) {
	cover := trace.Cover{Deliver: 0.01, Send: 0.1, Fill: trace.FillDeliver, AlwaysOnline: true}
	const rate = (0.01*100 + 0.1*90) / 500
	for m, want := range map[mix.Mix]float64{
		nil:                  rate * 86400,
		mix.Pool{Stay: 0.75}: rate * 86400 * 4 * 0.999,
		mix.Continuous{Delay: time.Minute, Hops: 3}: rate * 60 * 0.999,
	} {
		s := guarantee.Setting{System: mix.Config{Mix: m, Cover: cover}, Senders: 100, Receivers: 500, Waiting: 10}
		if g, err := guarantee.Prove(s, guarantee.Query{}); err != nil || math.Abs(g.Noise/want-1) > 1e-12 || g.Tight {
			t.Errorf("%v: %+v (%v), want a noise of %v", m, g, err, want)
		}
	}
}

func TestABoundIsTightOnlyIfATapShowsWhatTheProofTells(t *testing.T) {
	for cover, tight := range map[trace.Cover]bool{
		{Deliver: 1, Drop: 1, Pad: 1}:                  true,
		{Deliver: 1, Send: 1, Fill: trace.FillDrop}:    true,
		{Deliver: 1, Loop: 1}:                          false,
		{Deliver: 1, Send: 1, Fill: trace.FillLoop}:    false,
		{Deliver: 1, Send: 1, Fill: trace.FillDeliver}: false,
	} {
		cover.AlwaysOnline = true
		g := testenv.Must(guarantee.Prove(guarantee.Setting{System: mix.Config{Cover: cover}, Senders: 9, Receivers: 9}, guarantee.Query{}))
		if g.Tight != tight || g.Noise != 86400 {
			t.Errorf("%+v: %+v", cover, g)
		}
	}
}

func TestLeastNoiseJustMeetsATarget(t *testing.T) {
	prove := func(noise float64, q guarantee.Query) guarantee.Guarantee {
		system := mix.Config{Mix: mix.Timed{Period: time.Second}, Cover: trace.Cover{Deliver: noise, AlwaysOnline: true}}
		first := testenv.Must(guarantee.Prove(guarantee.Setting{System: system, Senders: 9, Receivers: 9}, guarantee.Query{}))
		return testenv.Must(first.For(q))
	}
	for _, target := range []guarantee.Target{{Advantage: 0.05, Query: guarantee.Query{Messages: 10}}, {Epsilon: 1}, {Epsilon: 100}} {
		noise, ok := target.LeastNoise()
		if !ok || !target.MetBy(prove(noise, target.Query)) || target.MetBy(prove(0.99*noise, target.Query)) {
			t.Errorf("%v needs %v (%v)", target, noise, ok)
		}
	}
	if ten := (guarantee.Target{Advantage: 0.5, Query: guarantee.Query{Messages: 10}}); ten.MetBy(prove(1e6, guarantee.Query{})) {
		t.Error("a guarantee for one message meets a target for ten")
	}
	if _, ok := (guarantee.Target{Advantage: 1e-9}).LeastNoise(); ok {
		t.Error("a target that is out of reach is met")
	}
}

func BenchmarkProve(b *testing.B) {
	s := guarantee.Setting{System: mix.Config{Cover: trace.Cover{Deliver: 1, AlwaysOnline: true}}, Senders: 150, Receivers: 150}
	for _, k := range []int{1, 100, guarantee.MaxMessages} {
		b.Run(fmt.Sprint(k), func(b *testing.B) {
			for b.Loop() {
				testenv.Must(guarantee.Prove(s, guarantee.Query{Messages: k}))
			}
		})
	}
}
