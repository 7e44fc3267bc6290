package mixnet_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/mixaudit/mixaudit/internal/reallog"
	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/sda/guard"
	"github.com/mixaudit/mixaudit/sda/propagation"
	"github.com/mixaudit/mixaudit/ssd/joint"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/delay"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/mixnet"
)

// noise is how far seeds move an exposure or an attribution over 100 pairs or so.
const noise = 0.07

func skipIfShort(t *testing.T) {
	if t.Parallel(); testing.Short() {
		t.Skip("runs the strongest observer many times")
	}
}

func strongest(tb testing.TB, r mixnet.Result) (exposure, attributed float64) {
	tb.Helper()
	check(tb, r.Observed.CheckFit())
	return score(tb, joint.Estimator{}, r.Observed, r.Truth)
}

func TestSeeingMoreNeverScoresLower(t *testing.T) {
	skipIfShort(t)
	traffic := chat(20, 250, 600*time.Second)
	for name, cover := range map[string]trace.Cover{
		"no cover": {},
		"slots":    {Send: 0.1, Loop: 0.05, AlwaysOnline: true},
	} {
		var exposures, attributions []float64
		for i, threat := range []mixnet.Threat{{Ends: 0.5}, {Ends: 1}, {}, {Mixes: 0.5}, {Mixes: 0.5, Gateways: 0.5}, {Mixes: 1, Gateways: 1}} {
			e, a := strongest(t, replay(t, traffic, mixnet.System{
				Mix: path(5 * time.Second), Cover: cover, Network: mixnet.Network{Width: 6, Gateways: 4, Threat: threat},
			}))
			if i > 0 && (e < exposures[i-1]-noise || a < attributions[i-1]-noise) {
				t.Errorf("%s: %+v scores %.2f and %.2f, after %.2f and %.2f", name, threat, e, a, exposures, attributions)
			}
			exposures, attributions = append(exposures, e), append(attributions, a)
		}
		if exposures[0] > 0.5 || exposures[len(exposures)-1] < 0.97 {
			t.Errorf("%s: the exposures %.2f do not span the range", name, exposures)
		}
	}
}

func TestAnHonestGatewayHidesItsMailboxes(t *testing.T) {
	traffic := chat(30, 300, trace.Week)
	for _, s := range []mixnet.System{mixnet.Loopix(), mixnet.Katzenpost()} {
		s.Cover.AlwaysOnline, s.Network.Gateways, s.Mix = true, 4, path(time.Millisecond)
		s.Cover.Fill = trace.FillDrop // among loops, a packet to another gateway stands out
		for _, s.Network.Threat.Gateways = range []float64{0, 0.5, 1} {
			e, _ := score(t, correlator{2}, replay(t, traffic, s).Observed, replay(t, traffic, s).Truth)
			// The users are spread over the gateways at random, so only the ends are exact.
			if share := s.Network.Threat.Gateways; math.Abs(e-share) > 0.03+share*(1-share) {
				t.Errorf("%s with %v of the gateways corrupt: an exposure of %.2f", s.Network.Name, share, e)
			}
		}
	}
}

// However a user fetches its mail, the links show at which gateway a message is left.
func TestARoundTripDoesNotHideTheGateway(t *testing.T) {
	traffic, s := chat(20, 300, 16*trace.Week), mixnet.Nym()
	s.Network.Mailbox.RoundTrip = true
	many := simpleExposure(t, traffic, s)
	s.Network.Gateways = 1
	if one := simpleExposure(t, traffic, s); many < 0.7 || one > noise {
		t.Errorf("exposures of %.2f with 50 gateways, and %.2f with one", many, one)
	}
}

func simpleExposure(tb testing.TB, t trace.Traffic, s mixnet.System) float64 {
	tb.Helper()
	r := replay(tb, t, s)
	check(tb, r.Observed.CheckFit())
	e, _ := score(tb, correlator{4}, r.Observed, r.Truth)
	return e
}

func TestRepliesShowThroughAnyMailbox(t *testing.T) {
	traffic := chat(20, 300, 16*trace.Week)
	answered := withReplies(traffic, 90*time.Second)
	for _, s := range []mixnet.System{mixnet.Katzenpost(), mixnet.Loopix()} {
		s.Network.Gateways = 1 // or the gateways say something too
		none, replies := simpleExposure(t, traffic, s), simpleExposure(t, answered, s)
		s.Cover.AlwaysOnline = true
		if online := simpleExposure(t, answered, s); none > noise || replies < 0.7 || online > noise {
			t.Errorf("%s: exposures of %.2f without replies, %.2f with them, and %.2f if always online", s.Network.Name, none, replies, online)
		}
	}
}

func TestMoreUsersThanAreComparedIsInDoubt(t *testing.T) {
	skipIfShort(t)
	if r := replay(t, withReplies(chat(700, 10_000, 64*trace.Week), time.Minute), mixnet.Katzenpost()); r.Doubt == "" {
		t.Error("no doubt, though 200 users are as active as those who give their pairs away")
	}
}

// The senders' slots hide everything here, but each receiver's line shows a reply.
func TestRepliesShowAtTheReceivers(t *testing.T) {
	traffic, s := chat(20, 300, 16*trace.Week), mixnet.Nym()
	s.Mix, s.Cover = path(10*time.Second), trace.Cover{Send: 1000, Fill: trace.FillDrop, AlwaysOnline: true}
	if none, replies := simpleExposure(t, traffic, s), simpleExposure(t, withReplies(traffic, 90*time.Second), s); none > noise || replies < 0.7 {
		t.Errorf("exposures of %.2f without replies, and %.2f with them", none, replies)
	}
}

// With loops in the slots, what goes to another gateway is real.
func TestLoopsDoNotHideWritingToAGateway(t *testing.T) {
	traffic, s := withReplies(chat(20, 300, 16*trace.Week), 90*time.Second), mixnet.Loopix()
	s.Cover = trace.Cover{Send: 1, Fill: trace.FillLoop, AlwaysOnline: true}
	if e := simpleExposure(t, traffic, s); e < 0.7 {
		t.Errorf("an exposure of %.2f", e)
	}
}

// Nobody replies here, and nearly everybody has a gateway to itself.
func TestLoopsCancelAtAGateway(t *testing.T) {
	traffic, s := chat(40, 400, 16*trace.Week), mixnet.Katzenpost()
	traffic.Receivers = slices.Clone(traffic.Receivers)
	for i, name := range traffic.Receivers {
		traffic.Receivers[i] = name + "'s list"
	}
	s.Cover.AlwaysOnline, s.Network.Gateways = true, 5000
	if e := simpleExposure(t, traffic, s); e < 0.9 {
		t.Errorf("an exposure of %.2f", e)
	}
}

// However many loops are in flight, each session's balance is exact in the end.
func TestLoopsDoNotHideWhichSessionWrote(t *testing.T) {
	s := mixnet.Nym()
	s.Mix, s.Network.Visits = path(time.Minute), 4
	if e := simpleExposure(t, chat(20, 600, 4*trace.Week), s); e < 0.7 {
		t.Errorf("an exposure of %.2f", e)
	}
}

// A session ends a fixed time after its last message, so no dummy in that time is a rival.
func TestASessionsIdleEndHidesNothing(t *testing.T) {
	s := mixnet.System{Mix: path(time.Minute), Cover: trace.Cover{Send: 1, Idle: 10 * time.Minute}, Network: mixnet.Network{Threat: mixnet.Threat{Ends: 1, Gateways: 1}}}
	r := replay(t, chat(20, 600, trace.Day), s)
	written, entries := map[trace.Sender][]time.Duration{}, 0
	for m, p := range r.Truth.Paths() {
		written[m.From] = append(written[m.From], r.Observed.Batch(p.Entry).Time)
	}
	for b := range r.Observed.Batches() {
		for _, in := range b.In {
			// Some messages are not shown, so a session may go on for a few idle times without one.
			if entries++; !slices.ContainsFunc(written[in.User], func(at time.Duration) bool { return at >= b.Time && at < b.Time+4*s.Cover.Idle }) {
				t.Fatalf("sender %d has an entry at %v, after the last message of its session", in.User, b.Time)
			}
		}
	}
	if entries <= 600 {
		t.Errorf("%d entries for 600 messages, so there may be no decoy", entries)
	}
}

// An acknowledgement is no defence: its way back ties a packet's two ends together again.
func TestAcknowledgementsHelpTheObserver(t *testing.T) {
	var attributed []float64
	for _, acks := range []bool{false, true} {
		r := replay(t, chat(100, 4000, 4000*time.Second), mixnet.System{
			Mix: path(time.Second), Cover: trace.Cover{Drop: 1e-6, AlwaysOnline: true}, // both take the shortcut
			Network: mixnet.Network{Acks: acks, Threat: mixnet.Threat{Ends: 1}},
		})
		_, a := score(t, correlator{}, r.Observed, r.Truth)
		attributed = append(attributed, a)
	}
	if attributed[1] < attributed[0]+0.03 { // three standard errors
		t.Errorf("it traces %.2f of the messages without them, and %.2f with them", attributed[0], attributed[1])
	}
}

// withReplies answers each message after a lag, if no other comes first.
func withReplies(t trace.Traffic, lag time.Duration) trace.Traffic {
	var all []trace.Message
	for i, m := range t.Messages {
		if all = append(all, m); i+1 < len(t.Messages) && m.Time+lag < t.Messages[i+1].Time {
			all = append(all, trace.Message{Pair: trace.Pair{From: trace.Sender(m.To), To: trace.Receiver(m.From)}, Time: m.Time + lag})
		}
	}
	t.Messages = all
	return t
}

// uninformed returns the same packets with a model that knows only the mixes' delay.
func uninformed(tb testing.TB, o *trace.Observed) *trace.Observed {
	tb.Helper()
	var times []time.Duration
	for b := range o.Batches() {
		times = append(times, b.Time)
	}
	plain, err := o.WithDelay(delay.Erlang(times, o.Frame().Span(), o.Public().Delay, o.Public().Hops))
	check(tb, err)
	return plain
}

func TestAnInformedObserverBeatsItselfUninformed(t *testing.T) {
	skipIfShort(t)
	traffic, ends := chat(20, 200, 2000*time.Second), mixnet.Threat{Ends: 1}
	slots := func(rate float64, fill trace.Fill) trace.Cover {
		return trace.Cover{Send: rate, Fill: fill, AlwaysOnline: true}
	}
	for name, s := range map[string]mixnet.System{
		"layers":       {Mix: path(time.Minute), Network: mixnet.Network{Width: 20}},
		"mix loops":    {Mix: path(time.Minute), Network: mixnet.Network{Width: 20, MixLoops: 1e-3}},
		"drop fill":    {Mix: path(5 * time.Second), Cover: slots(0.1, trace.FillDrop), Network: mixnet.Network{Width: 100}},
		"loop fill":    {Mix: path(200 * time.Millisecond), Cover: slots(50, trace.FillLoop), Network: mixnet.Network{Threat: ends}},
		"lost loops":   {Mix: path(200 * time.Millisecond), Cover: slots(20, trace.FillLoop), Network: mixnet.Network{Threat: ends, Loss: 1e-4}},
		"pulls":        {Mix: path(time.Second), Network: mixnet.Network{Threat: ends, Mailbox: mixnet.Mailbox{Pull: 30 * time.Second}}},
		"offline":      {Mix: path(time.Second), Cover: trace.Cover{Idle: 20 * time.Second}, Network: mixnet.Network{Threat: ends, Visits: 2000}},
		"deliver fill": {Mix: path(time.Minute), Cover: slots(0.01, trace.FillDeliver), Network: mixnet.Network{Width: 200}},
		"sizes":        {Mix: path(time.Minute), Cover: slots(0.5, trace.FillDrop), Network: mixnet.Network{Width: 2000, Payload: 100, Size: mixnet.Size{Median: 300, Sigma: 1}}},
		"cover-only":   {Mix: path(5 * time.Second), Cover: slots(0.05, trace.FillDrop), Network: mixnet.Network{Width: 100, CoverOnly: 60}},
	} {
		r := replay(t, traffic, s)
		_, informed := strongest(t, r)
		_, plain := score(t, joint.Estimator{}, uninformed(t, r.Observed), r.Truth)
		if t.Logf("%s: %.2f informed, %.2f uninformed", name, informed, plain); informed < plain+noise {
			t.Errorf("%s: it traces %.2f of the messages informed, and %.2f uninformed", name, informed, plain)
		}
	}
}

// Both are scored by propagation, which is the best observer of steady pairs like these.
// The exception is every packet among heavy loops.
func TestTheShortcutIsNearTheFullReplayAndAbove(t *testing.T) {
	skipIfShort(t)
	traffic := chat(30, 600, 1500*time.Second)
	const ms = time.Millisecond
	for _, c := range []struct {
		delay      time.Duration
		rate, ends float64
		fill       trace.Fill
		seeds      uint64
		observer   trace.Estimator
		above      float64
	}{
		{50 * ms, 1, 1, trace.FillDrop, 4, propagation.Estimator{}, 0.1},
		{200 * ms, 1, 1, trace.FillDrop, 2, propagation.Estimator{}, 0.1},
		{200 * ms, 1, 0, trace.FillDrop, 2, propagation.Estimator{}, 0.1},
		{50 * ms, 0.1, 1, trace.FillDeliver, 4, propagation.Estimator{}, 0.1},
		{200 * ms, 0.1, 0, trace.FillDeliver, 4, propagation.Estimator{}, 0.1},
		{500 * ms, 1, 0, trace.FillLoop, 1, propagation.Estimator{}, 0.1},
		{time.Second, 1, 1, trace.FillLoop, 1, guard.Balance{}, 0.3},
	} {
		s := mixnet.System{
			Mix: path(c.delay), Cover: trace.Cover{Send: c.rate, Fill: c.fill, AlwaysOnline: true},
			Network: mixnet.Network{Width: 10, Threat: mixnet.Threat{Ends: c.ends}},
		}
		exposure := func(everyPacket bool, observer trace.Estimator) (mean float64) {
			for seed := range c.seeds {
				s.Network.EveryPacket = everyPacket
				r := testenv.Must(mixnet.Replay(t.Context(), traffic, mixnet.Config{System: s, Seed: seed + 1}))
				check(t, r.Observed.CheckFit())
				e, _ := score(t, observer, r.Observed, r.Truth)
				mean += e / float64(c.seeds)
			}
			return mean
		}
		short, full := exposure(false, propagation.Estimator{}), exposure(true, c.observer)
		if t.Logf("%v at %v, ends %v: shortcut %.2f, every packet %.2f", c.fill, c.delay, c.ends, short, full); short < full-noise || short > full+c.above+noise {
			t.Errorf("%v at %v: the shortcut gives %.2f, and every packet %.2f", c.fill, c.delay, short, full)
		}
	}
}

// The captures are of Piotrowska's simulator. Their messages are replayed here from
// the times at which they entered, so the wait for a slot comes on top.
func TestAReplayIsLikeAnotherSimulatorsCapture(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]mixnet.System{
		"loopix-plain":     {Mix: path(100 * time.Millisecond)},
		"loopix-loops":     {Mix: path(100 * time.Millisecond), Cover: trace.Cover{Send: 1, Fill: trace.FillLoop, AlwaysOnline: true}},
		"loopix-nym-rates": {Mix: path(50 * time.Millisecond), Cover: trace.Cover{Send: 50, Fill: trace.FillLoop, Loop: 5, AlwaysOnline: true}},
	} {
		window := trace.Window{Start: time.Unix(0, 0), Epoch: 300 * time.Second, Epochs: 3}
		seeds := 2
		if name == "loopix-nym-rates" {
			window.Epochs, seeds = 1, 5
		}
		log, err := trace.ReadLog(testenv.Data(t, "captures/"+name+"/truth.csv"), trace.Format{Dates: trace.Seconds})
		check(t, err)
		traffic, err := log.Traffic(window)
		check(t, err)
		theirs, err := trace.ReadBatches(testenv.Data(t, "captures/"+name+"/capture.csv.gz"), trace.BatchFormat{
			Format: trace.Format{Dates: trace.Seconds}, Start: window.Start, Epoch: window.Epoch, Epochs: window.Epochs,
			Public: trace.Public{Delay: s.Mix.(mix.Continuous).Delay, Hops: 3, Cover: s.Cover},
		})
		check(t, err)
		s.Network = mixnet.Network{Threat: mixnet.Threat{Ends: 1}, EveryPacket: true}
		ours := replay(t, traffic, s)

		var theirDelay, ourDelay float64
		n := float64(log.Len())
		for i := range log.Len() {
			theirDelay += log.Event(i).Exit.Sub(log.Event(i).Time).Seconds() / n
		}
		for _, p := range ours.Truth.Paths() {
			ourDelay += (ours.Observed.Batch(p.Exit).Time - ours.Observed.Batch(p.Entry).Time).Seconds() / n
		}
		if math.Abs(ourDelay/theirDelay-1) > 4*math.Sqrt(2/(3*n)) {
			t.Errorf("%s: a mean delay of %.3f s, and %.3f s in the capture", name, ourDelay, theirDelay)
		}
		theirIn, theirOut := totals(theirs)
		ourIn, ourOut := totals(ours.Observed)
		if math.Abs(float64(ourIn-theirIn))+math.Abs(float64(ourOut-theirOut)) > 8*math.Sqrt(2*float64(theirIn)) {
			t.Errorf("%s: %d packets in and %d out, and %d and %d in the capture", name, ourIn, ourOut, theirIn, theirOut)
		}
		truth, err := testenv.Must(trace.NewTruth(traffic, nil)).In(theirs.Frame())
		check(t, err)
		var observer trace.Estimator = guard.Balance{}
		if s.Cover.Rate() == 0 {
			observer = correlator{4}
		}
		theirExposure, _ := score(t, observer, theirs, truth)
		// With 20 pairs, one false pair near the top halves the exposure. So the capture is one draw, among ours.
		exposures := make([]float64, seeds)
		for i := range exposures {
			r := testenv.Must(mixnet.Replay(t.Context(), traffic, mixnet.Config{System: s, Seed: uint64(i + 1)}))
			exposures[i], _ = score(t, observer, r.Observed, r.Truth)
		}
		mean, deviation := stat.MeanStdDev(exposures, nil)
		t.Logf("%s: delay %.3f and %.3f s, packets %d and %d, exposure %.2f ± %.2f and %.2f", name, ourDelay, theirDelay, ourIn, theirIn, mean, deviation, theirExposure)
		if math.Abs(mean-theirExposure) > 0.01+2*deviation {
			t.Errorf("%s: exposures of %.2f, and %.2f in the capture", name, exposures, theirExposure)
		}
	}
}

func TestLinksTraceMoreOfEnronThanASimpleObserver(t *testing.T) {
	t.Parallel()
	c := reallog.Load(t, "enron")
	c.Window.Epochs = 4
	traffic, err := c.Log.Traffic(c.Window)
	check(t, err)
	for delay, least := range map[time.Duration]float64{time.Hour: 0.94, 8 * time.Hour: 0.73} {
		r := replay(t, traffic, mixnet.System{Mix: path(delay), Network: mixnet.Network{Width: 40}})
		_, simple := score(t, correlator{}, r.Observed, r.Truth)
		_, attributed := strongest(t, r)
		if t.Logf("%v, %d messages: %.3f, and %.3f by the links alone", delay, len(traffic.Messages), attributed, simple); attributed < max(least, simple) {
			t.Errorf("%v a hop: %.3f traced, and %.3f by the links alone", delay, attributed, simple)
		}
	}
}
