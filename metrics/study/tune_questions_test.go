package study_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics/guarantee"
	"github.com/mixaudit/mixaudit/metrics/study"
	"github.com/mixaudit/mixaudit/trace"
)

// With the quicker mix, 4 of 30 senders have their only contact named.
func TestASearchForTheWorstTenth(t *testing.T) {
	search := timedSearch(steadyLog(t, 600, 16*trace.Week), time.Hour, trace.Day)
	search.Estimators = []study.Estimator{scripted(func(o *trace.Observed, _ trace.Options) []trace.Pair { return byPeriod(2, 4)(o, trace.Options{}) }).strongest()}
	if r := testenv.Must(search.Run(t.Context())); r.Chosen == nil || r.Chosen.Name != "timed:1h" {
		t.Error(r.Finding)
	}
	search.MaxWorstTenth = 0.5
	if r := testenv.Must(search.Run(t.Context())); r.Chosen == nil || r.Chosen.Name != "timed:1d" || !strings.Contains(r.Trials[0].Reason, "100.0% of contacts named for the worst tenth") {
		t.Errorf("%s\n%+v", r.Finding, r.Trials)
	}
}

func TestASearchForAGuarantee(t *testing.T) {
	search := timedSearch(steadyLog(t, 600, 16*trace.Week))
	search.Estimators = []study.Estimator{scripted(func(*trace.Observed, trace.Options) []trace.Pair { return nil }).strongest()}
	search.Ladders = study.Separately(
		study.MixSetting{}, study.MixSetting{Cover: trace.Cover{Deliver: 0.1}},
		study.MixSetting{Cover: trace.Cover{Deliver: 0.01, AlwaysOnline: true}},
		study.MixSetting{Cover: trace.Cover{Deliver: 0.1, AlwaysOnline: true}},
		study.MixSetting{Cover: trace.Cover{Deliver: 1, AlwaysOnline: true}})
	search.Guarantee = guarantee.Target{Advantage: 0.1, Query: guarantee.Query{Messages: 10}}
	r := testenv.Must(search.Run(t.Context()))
	if r.Chosen == nil || r.Setting.Cover.Deliver != 0.1 || !r.Chosen.AlwaysOnline || !search.Guarantee.MetBy(*r.Guarantee) || !strings.Contains(r.Finding, "It is proved") {
		t.Fatal(r.Finding)
	}
	for i, want := range []string{"has none", "offline", "its guarantee is only"} {
		if trial := r.Trials[i]; trial.Status != study.Misses || !strings.Contains(trial.Reason, want) {
			t.Errorf("got %+v, want %q", trial, want)
		}
	}
	search.Guarantee.Advantage = 0.001
	if r := testenv.Must(search.Run(t.Context())); r.Status != study.Misses || r.Guarantee != nil || !strings.Contains(r.Finding, "advantage of at most 0.1% for 10 messages") {
		t.Error(r.Finding)
	}
}

func TestASearchWithKnownPairsInAPopulation(t *testing.T) {
	search := timedSearch(steadyLog(t, 600, 16*trace.Week), trace.Day)
	search.Estimators = []study.Estimator{scripted(func(o *trace.Observed, opt trace.Options) []trace.Pair {
		if k := opt.Knowledge; len(o.Frame().Senders) != 90 || k != nil && len(k.Known)+len(k.Candidates) < 15 {
			t.Errorf("%d senders, and the knowledge %v", len(o.Frame().Senders), k)
		}
		return nil
	}).strongest()}
	search.Known, search.Population = study.Known{Share: 0.2}, 180
	if r := testenv.Must(search.Run(t.Context())); r.Chosen == nil || r.Known.Pairs != 6 || r.Population.Simulated != 180 || !strings.Contains(r.Finding, "hidden among 180") {
		t.Error(r.Finding)
	}
	search.Population = 10
	if _, err := search.Run(t.Context()); err == nil {
		t.Error("a population smaller than the log's was accepted")
	}
}

// Of 30 pairs, 20% may be named. A ceiling of 7 is within noise of that, and one of 20 is not.
func TestOnlyACeilingThatRulesASettingOutSparesTheSearch(t *testing.T) {
	for _, c := range []struct {
		found, ceiling int
		searched       bool
		want           study.Status
	}{{1, 1, true, study.Confirmed}, {5, 7, true, study.Borderline}, {20, 1, true, study.Misses}, {1, 20, false, study.Misses}} {
		naming := func(n int) scripted {
			return func(o *trace.Observed, _ trace.Options) []trace.Pair { return byPeriod(n, n)(o, trace.Options{}) }
		}
		var searched atomic.Bool
		e := scripted(func(o *trace.Observed, opt trace.Options) []trace.Pair {
			if o.Batch(0).Time < trace.Day { // the daily mix leaks less, so only it is audited again for the growth
				searched.Store(true)
				return naming(c.found)(o, opt)
			}
			return nil
		}).strongest()
		e.Ceiling = scriptedCeiling{func(o *trace.Observed, opt trace.Options) []trace.Pair {
			if o.Batch(0).Time < trace.Day {
				return naming(c.ceiling)(o, opt)
			}
			return nil
		}}
		search := timedSearch(steadyLog(t, 600, 16*trace.Week), time.Hour, trace.Day)
		search.Estimators, search.MaxExposure = []study.Estimator{e}, 0.2
		if trial := testenv.Must(search.Run(t.Context())).Trials[0]; trial.Status != c.want || searched.Load() != c.searched {
			t.Errorf("%+v: searched %v, and got %+v", c, searched.Load(), trial)
		}
	}
}

// The growth must not look safer than the figures that ruled the setting out.
func TestASettingThatItsCeilingRulesOutGrowsByItsCeiling(t *testing.T) {
	never := func(name string) scripted {
		return func(*trace.Observed, trace.Options) []trace.Pair {
			t.Errorf("%s was run", name)
			return nil
		}
	}
	e := never("the search").strongest()
	e.Ceiling = scriptedCeiling{byPeriod(20, 20)}
	search := timedSearch(steadyLog(t, 6000, 16*trace.Week), trace.Day)
	search.Estimators = []study.Estimator{e, {Name: "slow", Estimator: never("a slow observer"), SlowInCrowds: true}}
	r := testenv.Must(search.Run(t.Context()))
	if len(r.Growth) != 5 || r.Growth[4].Leaks[0] != r.Trials[0].Leaks[0] {
		t.Fatalf("the growth is %+v, and the trial %+v", r.Growth, r.Trials[0])
	}
	for _, w := range r.Growth {
		if leak := w.Leaks[0]; leak.Observer != e.Name+"'s ceiling" || leak.Mean < 0.5 {
			t.Errorf("after %v s the leak is %+v", w.Time, leak)
		}
	}
}
