package study_test

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics/guarantee"
	"github.com/mixaudit/mixaudit/metrics/study"
	"github.com/mixaudit/mixaudit/metrics/users"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/mixnet"
)

// A scripted observer is sure of the pairs that its function lists, and of no other.
type scripted func(o *trace.Observed, opt trace.Options) []trace.Pair

func (s scripted) Estimate(_ context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	return surePairs{s(o, opt), o.Frame().Epochs}, nil
}

func (s scripted) strongest() study.Estimator {
	return study.Estimator{Name: "scripted", Estimator: s, Strength: study.Strongest}
}

type surePairs struct {
	pairs  []trace.Pair
	epochs int
}

func (s surePairs) Pair(_ context.Context, p trace.Pair) (trace.Series, error) {
	series := trace.Series{Mean: make([]float64, s.epochs)}
	if slices.Contains(s.pairs, p) {
		series.PContact = 1
	}
	return series, nil
}

func TestWhoIsWorstOffAndHowSoon(t *testing.T) {
	var events []trace.Event
	contacts := map[string]int{"busy": 30, "open": 8, "once": 1, "safe": 4}
	for sender, n := range contacts {
		for week := range 16 * n {
			events = append(events, trace.Event{Sender: sender, Receiver: strconv.Itoa(week / 16), Time: logStart.Add(time.Duration(week%16) * trace.Week)})
		}
	}
	// It names one more of open's contacts with each week watched, and the others' at the end.
	observer := scripted(func(o *trace.Observed, _ trace.Options) (pairs []trace.Pair) {
		weeks := o.Frame().Epochs
		for sender, n := range map[string]int{"open": min(weeks, 7), "busy": 9 * (weeks / 16), "once": weeks / 16} {
			for i := range n {
				pairs = append(pairs, testenv.Must(o.Frame().Pair(sender, strconv.Itoa(i))))
			}
		}
		return pairs
	})
	r := audit(t, testenv.Must(trace.NewLog(events)), study.AuditConfig{}, observer.strongest())
	var table strings.Builder
	if err := users.WriteCSV(&table, r.Users); err != nil {
		t.Fatal(err)
	}
	const want = `user,role,contacts,contacts_named,contact_share,messages,messages_exposed,message_share,first_named_seconds,half_named_seconds
open,sender,8,7,0.875,128,112,0.875,604800,2419200
once,sender,1,1,1,16,16,1,9676800,9676800
busy,sender,30,9,0.3,480,144,0.3,9676800,
safe,sender,4,0,0,64,0,0,,
4,receiver,2,2,1,32,32,1,4838400,4838400
`
	if got := table.String(); !strings.HasPrefix(got, want) || strings.Count(got, "\n") != 1+4+30 {
		t.Errorf("got\n%s", got)
	}
	s := r.Users.Senders
	if s.Users != 4 || len(s.Worst) != 3 || s.Median.Contacts != 0.875 || *s.Median.First != 16*trace.Week || s.WorstTenth.Contacts != 1 || *s.WorstTenth.Half != 4*trace.Week {
		t.Errorf("got %s", asJSON(t, r))
	}
	at := func(weeks time.Duration, none, underHalf float64) users.Survival {
		return users.Survival{Watched: weeks * trace.Week, NoneNamed: none, UnderHalf: underHalf}
	}
	survival := []users.Survival{at(1, 0.75, 1), at(2, 0.75, 1), at(4, 0.75, 0.75), at(8, 0.75, 0.75), at(16, 0.25, 0.5)}
	if !slices.Equal(s.Survival, survival) || r.Users.Receivers.Median.First != nil {
		t.Errorf("got %v, want %v", s.Survival, survival)
	}
}

func steadyPairs(first, end int) (pairs []trace.NamedPair) {
	for i := first; i < end; i++ {
		pairs = append(pairs, trace.NamedPair{Sender: "s" + strconv.Itoa(i), Receiver: "r" + strconv.Itoa(i)})
	}
	return pairs
}

func TestKnownPairsAreToldAndNotScored(t *testing.T) {
	log := steadyLog(t, 2000, 16*trace.Week)
	var told *trace.Knowledge
	parrot := scripted(func(o *trace.Observed, opt trace.Options) []trace.Pair {
		if opt.Knowledge == nil {
			return nil
		}
		if o.Frame().Epochs == 16 {
			told = opt.Knowledge
		} else if len(opt.Knowledge.Known) > 0 {
			t.Error("a pair is promised to talk within a shorter watch")
		}
		return slices.Concat(opt.Knowledge.Known, opt.Knowledge.Candidates)
	}).strongest()
	wrong := []trace.NamedPair{{Sender: "s1", Receiver: "r2"}, {Sender: "nobody", Receiver: "r2"}}

	var smaller []trace.Pair
	for _, c := range []struct {
		study.Known
		want    study.KnownPairs
		exposed int
	}{
		{study.Known{Share: 0.2}, study.KnownPairs{Pairs: 6}, 0},
		{study.Known{Share: 0.5}, study.KnownPairs{Pairs: 15}, 0},
		{study.Known{Pairs: append(steadyPairs(0, 10), wrong[1]), Candidates: steadyPairs(8, 14)}, study.KnownPairs{Pairs: 10, Candidates: 6, RealCandidates: 6}, 4},
		{study.Known{Pairs: append(steadyPairs(0, 10), wrong...)}, study.KnownPairs{Candidates: 11, RealCandidates: 10}, 10},
	} {
		r := audit(t, log, study.AuditConfig{Known: c.Known}, parrot)
		scored := 30 - c.want.Pairs
		if *r.Known != c.want || len(told.Known) != c.want.Pairs || r.Exposure.Pairs != scored || r.Exposure.Share != float64(c.exposed)/float64(scored) || r.Users.Senders.Users != scored {
			t.Errorf("%+v: told %v, and got %s", c.Known, told, asJSON(t, r))
		}
		for _, o := range slices.Concat(r.Scores[0].Silent.Outcomes, r.Scores[0].Conversations.Outcomes) {
			if slices.Contains(told.Known, o.Pair) {
				t.Errorf("the known pair %v is scored epoch by epoch", o.Pair)
			}
		}
		if c.Share > 0 && slices.ContainsFunc(smaller, func(p trace.Pair) bool { return !slices.Contains(told.Known, p) }) {
			t.Error("a larger share does not hold the smaller")
		}
		smaller = told.Known
	}
	for _, k := range []study.Known{{Share: 1}, {Share: math.NaN()}, {Pairs: steadyPairs(0, 30)}, {Candidates: wrong[1:]}} {
		if _, err := study.Audit(t.Context(), log, []study.Estimator{parrot}, study.AuditConfig{Known: k}); err == nil {
			t.Errorf("%+v was accepted", k)
		}
	}
}

// The observer names 20 real pairs and 2 false ones. Among the unknown pairs alone, that
// is short of 90% precision.
func TestKnowingMoreNeverScoresLower(t *testing.T) {
	log := steadyLog(t, 2000, 16*trace.Week)
	stubborn := scripted(func(o *trace.Observed, _ trace.Options) []trace.Pair {
		k, _ := o.Frame().Knowledge(append(steadyPairs(0, 20), trace.NamedPair{Sender: "s1", Receiver: "r2"}, trace.NamedPair{Sender: "s2", Receiver: "r1"}), nil)
		return k.Known
	}).strongest()
	r := audit(t, log, study.AuditConfig{Known: study.Known{Pairs: steadyPairs(10, 25)}}, stubborn)
	if e := r.Exposure; e.Share != 10.0/15 || e.Pairs != 15 || math.Abs(e.Messages-e.Share) > 0.05 || len(r.Users.Senders.Worst) != 10 || !strings.Contains(strings.Join(r.Notes, ""), "ignores what it knows") {
		t.Errorf("got %s", asJSON(t, r))
	}
}

func TestKnowledgeNeverLowersTheCeilingOrMisleads(t *testing.T) {
	log := steadyLog(t, 2000, 16*trace.Week)
	misled := func(otherwise int) scripted {
		return func(o *trace.Observed, opt trace.Options) []trace.Pair {
			if opt.Knowledge != nil {
				return nil
			}
			k, _ := o.Frame().Knowledge(steadyPairs(0, otherwise), nil)
			return k.Known
		}
	}
	e := misled(6).strongest()
	e.Ceiling = scriptedCeiling{misled(24)}
	r := audit(t, log, study.AuditConfig{Known: study.Known{Candidates: steadyPairs(0, 3)}}, e)
	if r.Exposure.Share != 0.2 || r.Ceiling.Exposure.Share != 0.8 || r.Ceiling.Converged {
		t.Errorf("got %s", asJSON(t, r))
	}
}

func TestAPopulationHidesTheLogsUsers(t *testing.T) {
	log := steadyLog(t, 600, 16*trace.Week)
	last := 0
	c := study.AuditConfig{Mix: mix.Timed{Period: 6 * time.Hour}, Options: trace.Options{Progress: func(done, total int) {
		if done <= last || done > total {
			t.Errorf("progress goes from %d to %d of %d", last, done, total)
		}
		last = done
	}}}
	c.Population = 3000
	r := audit(t, log, c, guesser)
	p := r.Population
	if p.Own != 60 || p.Simulated != 3000 || len(r.Observed.Frame().Senders) != 1500 || r.Exposure.Pairs != 30 || r.Truth.Len() != 600 ||
		r.Users.Senders.Users != 30 || !strings.Contains(r.Finding(), "60 users are hidden among 3000") || !strings.Contains(r.Notes[0], "600 of the log's 600") {
		t.Fatalf("got %s", asJSON(t, r))
	}
	if e := p.Error; e.Pilots == 0 || e.Exposure.Least <= 0 || !strings.Contains(r.Finding(), e.Exposure.String()) || !strings.Contains(r.Finding(), e.Attributed.String()) {
		t.Errorf("the finding lacks a measured error: %s", r.Finding())
	}
	alone := audit(t, log, study.AuditConfig{Mix: c.Mix}, guesser)
	for i, users := range []int{60, 120, 600, 3000} {
		if point := p.Curve[i]; point.Users != users || i > 0 && point.Attributed >= p.Curve[i-1].Attributed {
			t.Errorf("the curve is %+v", p.Curve)
		}
	}
	if p.Curve[0].Exposure != alone.Exposure || p.Curve[3].Exposure != r.Exposure {
		t.Errorf("the curve is %+v, and the log alone has %+v", p.Curve, alone.Exposure)
	}
	slow := study.Estimator{Name: "slow", Estimator: zeroFloor.Estimator, SlowInCrowds: true}
	for users, ran := range map[int]int{600: 2, 6000: 1} {
		r := audit(t, log, study.AuditConfig{Population: users, ExposureOnly: true}, zeroFloor, slow)
		if len(r.Scores) != ran || strings.Contains(strings.Join(r.Notes, ""), "too slow") != (ran == 1) {
			t.Errorf("%d users: %s", users, asJSON(t, r))
		}
	}
	if _, err := study.Audit(t.Context(), log, []study.Estimator{guesser}, study.AuditConfig{Population: 59}); err == nil {
		t.Error("a population smaller than the log's was accepted")
	}
}

// Fewer users than were asked for bound the leak only if the mix does not react to its load.
func TestAPopulationPastTheLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("replays a million messages")
	}
	log := steadyLog(t, 2000, 16*trace.Week)
	for m, doubted := range map[mix.Mix]bool{mix.Pool{Stay: 0.1}: false, mix.Pool{Trigger: mix.Threshold{Size: 5000}, Stay: 0.1}: true} {
		record := testenv.Must(study.Replay(t.Context(), log, study.AuditConfig{Mix: m, Population: 1_000_000}))
		if strings.Contains(strings.Join(record.Doubts, ""), "of the 1000000 users could be replayed") != doubted || record.Cost.Messages > 1_010_000 {
			t.Errorf("%v: %d messages, and the doubts %q", m, record.Cost.Messages, record.Doubts)
		}
	}
}

func TestKnowledgeInANetworksShortcutIsInDoubt(t *testing.T) {
	system := testenv.Must(mixnet.Named("katzenpost"))
	c := study.AuditConfig{Mix: system.Mix, Cover: system.Cover, Network: &system.Network, Known: study.Known{Candidates: steadyPairs(0, 30)}, ExposureOnly: true}
	if r := audit(t, steadyLog(t, 200, 16*trace.Week), c, guesser); !strings.Contains(r.Inconclusive, "knows no pairs") || r.Guarantee != nil {
		t.Errorf("got %s", asJSON(t, r))
	}
}

func TestAnAuditsGuarantee(t *testing.T) {
	log := steadyLog(t, 300, 16*trace.Week)
	run := func(cover trace.Cover) study.AuditResult {
		return audit(t, log, study.AuditConfig{Cover: cover, ExposureOnly: true, Guarantee: guarantee.Query{Messages: 3}}, zeroFloor)
	}
	if r := run(trace.Cover{Deliver: 0.01}); r.Guarantee != nil || !strings.Contains(r.NoGuarantee, "offline") || !strings.Contains(asJSON(t, r), `"guarantee":null`) {
		t.Errorf("got %s", asJSON(t, r))
	}
	// Loops make receivers of the 30 senders too, and so halve each receiver's dummies.
	if g := run(trace.Cover{Deliver: 0.01, Loop: 0.01, AlwaysOnline: true}).Guarantee; g == nil || g.Messages != 3 || math.Abs(g.Noise-432) > 1e-9 {
		t.Errorf("got %+v", g)
	}
	// A message every nine hours keeps a few senders waiting for daily slots, and nearly all for quarterly ones.
	// Alice is one more.
	for rate, free := range map[float64][2]float64{1: {28, 28}, 1.0 / 86400: {17, 25}, 1e-7: {0, 0}} {
		var senders float64
		if g := run(trace.Cover{Send: rate, Fill: trace.FillDeliver, AlwaysOnline: true}).Guarantee; g != nil {
			senders = math.Round(g.Noise * 30 / 86400 / rate)
		}
		if senders < free[0] || senders > free[1] {
			t.Errorf("at a rate of %v, the slots of %v senders count", rate, senders)
		}
	}
	record := testenv.Must(study.Replay(t.Context(), log, study.AuditConfig{Cover: trace.Cover{Deliver: 0.01, AlwaysOnline: true}}))
	r := testenv.Must(study.Score(t.Context(), study.Record{Observed: record.Observed, Truth: record.Truth}, []study.Estimator{zeroFloor}, study.AuditConfig{}))
	if r.Guarantee != nil || r.NoGuarantee == "" {
		t.Errorf("a record of an unknown system has the guarantee %v", r.Guarantee)
	}
}

func TestAStandInNeverLowersTheHeadline(t *testing.T) {
	byWeeks := func(named map[int]int) scripted {
		return func(o *trace.Observed, _ trace.Options) []trace.Pair {
			return byPeriod(named[o.Frame().Epochs], 0)(o, trace.Options{})
		}
	}
	e := byWeeks(map[int]int{4: 6, 8: 15, 16: 12}).strongest()
	e.Early = byWeeks(map[int]int{4: 3, 8: 10})
	r := testenv.Must(study.Audit(t.Context(), steadyLog(t, 600, 16*trace.Week), []study.Estimator{e}, study.AuditConfig{}))
	if after4 := r.Growth[2].Exposure; after4.Share != 3/float64(after4.Pairs) || r.Exposure.Share != 15.0/30 {
		t.Errorf("%+v after 4 weeks, and %v in all; want the stand-in's 3 pairs, and the estimator's 15 of 30", after4, r.Exposure.Share)
	}
}

func TestHowSoonGoesByWhoeverIsBestThen(t *testing.T) {
	var events []trace.Event
	for i := range 16 * 30 {
		events = append(events, trace.Event{Sender: "s" + strconv.Itoa(i%30), Receiver: strconv.Itoa(i % 30), Time: logStart.Add(time.Duration(i/30) * trace.Week)})
	}
	names := func(n func(weeks int) int) scripted {
		return func(o *trace.Observed, _ trace.Options) (pairs []trace.Pair) {
			for i := range n(o.Frame().Epochs) {
				pairs = append(pairs, testenv.Must(o.Frame().Pair("s"+strconv.Itoa(i), strconv.Itoa(i))))
			}
			return pairs
		}
	}
	quick, late := names(func(int) int { return 3 }), names(func(weeks int) int { return weeks / 16 * 20 })
	r := audit(t, testenv.Must(trace.NewLog(events)), study.AuditConfig{}, quick.strongest(), study.Estimator{Name: "late", Estimator: late})
	if first := r.Users.Senders.WorstTenth.First; r.Best != "late" || *first != trace.Week || r.Growth[0].Best != "scripted" || r.Growth[4].Exposure != r.Exposure {
		t.Errorf("%s is best, with a first contact after %v and the growth %+v", r.Best, *first, r.Growth)
	}
}
