package catalog_test

import (
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics/study"
	"github.com/mixaudit/mixaudit/metrics/study/catalog"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/synth"
)

func ExampleMix() {
	m, err := catalog.Mix("pool:0.5:threshold:100")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%#v\n", m)
	// Output: mix.Pool{Trigger:mix.Threshold{Size:100}, Stay:0.5}
}

func TestMixesComeBackFromTheirNames(t *testing.T) {
	forms := map[string]string{
		"timed": "timed:1d", "Timed:90m": "timed:90m", "pool:0.25": "pool:0.25:timed:1d",
		"continuous:50ms": "continuous:50ms:1", "threshold-or-timed:7": "threshold-or-timed:7:1d",
	}
	for form := range strings.SplitSeq(catalog.MixForms+", dynamic-pool:10m:20:0.25", ", ") {
		forms[form] = form
	}
	for text, want := range forms {
		if m, err := catalog.Mix(text); err != nil || mix.Name(m) != want {
			t.Errorf("%q gave %v, %v", text, m, err)
		}
	}
}

func TestBadMixesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"": "timed:1d", "onion": "onion", "timed:0": "longer than 0", "timed:1": `"1"`, "timed:1d:2": `"1d:2"`,
		"threshold": "whole number", "threshold:-4": `"-4"`, "threshold-or-timed:1d:5": `"1d"`,
		"pool": "probability", "pool:1": "outside", "pool:nan": "NaN", "pool:0.5:continuous:1s": "must empty", "pool:0.5:pool:0.5": "another",
		"continuous": "length of time", "continuous:0s": "positive", "continuous:1s:999": "999",
	} {
		if _, err := catalog.Mix(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want an error with %q, got %v", text, want, err)
		}
	}
}

func FuzzMix(f *testing.F) {
	for form := range strings.SplitSeq(catalog.MixForms+", dynamic-pool:10m:20:0.25", ", ") {
		f.Add(form)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if m, err := catalog.Mix(text); err == nil {
			if again, err := catalog.Mix(mix.Name(m)); err != nil || mix.Name(again) != mix.Name(m) {
				t.Errorf("%q is %v, which reads as %v, %v", text, m, again, err)
			}
		}
	})
}

func TestEstimatorsByName(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range catalog.EstimatorNames() {
		list, err := catalog.Estimators(name)
		if err != nil || list[0].Name != name || list[0].Estimator == nil || seen[name] {
			t.Errorf("%s: %v, %v", name, list, err)
		}
		seen[name] = true
	}
	if _, err := catalog.Estimators("ssd", "oracle"); err == nil || !strings.Contains(err.Error(), `"oracle"`) || !strings.Contains(err.Error(), "sda-long") {
		t.Errorf("an unknown name gave %v", err)
	}
}

func TestGuardsRunOnlyWhereTheyApply(t *testing.T) {
	log := testenv.Must(synth.Office().Log(t.Context(), 1))
	guards := slices.DeleteFunc(catalog.DefaultEstimators(), func(e study.Estimator) bool { return e.OnlyWith == 0 })
	for _, c := range []struct {
		estimators []study.Estimator
		cover      trace.Cover
		want       []string
	}{
		{guards, trace.Cover{Drop: 0.001}, nil},
		{guards, trace.Cover{Loop: 0.001}, []string{"balance"}},
		{guards, trace.Cover{Send: 0.001, Fill: trace.FillDeliver}, []string{"counting", "flow-correlation", "partial-correlation"}},
		{guards, trace.Cover{Deliver: 0.001}, []string{"counting", "flow-correlation"}},
		{guards, trace.Cover{Pad: 0.001}, []string{"partial-correlation"}},
		{testenv.Must(catalog.Estimators("balance")), trace.Cover{}, []string{"balance"}},
	} {
		r := testenv.Must(study.Audit(t.Context(), log, c.estimators, study.AuditConfig{Cover: c.cover, Window: trace.Window{Epochs: 1}, ExposureOnly: true}))
		var ran []string
		for _, s := range r.Scores {
			ran = append(ran, s.Name+s.Refusal)
		}
		if !slices.Equal(ran, c.want) {
			t.Errorf("%+v: %v ran, and not %v", c.cover, ran, c.want)
		}
	}
}

func TestGuardsRunOnARecordWithNoCost(t *testing.T) {
	c := study.AuditConfig{Window: trace.Window{Epochs: 1}, ExposureOnly: true}
	record := testenv.Must(study.Replay(t.Context(), testenv.Must(synth.Office().Log(t.Context(), 1)), c))
	list := slices.DeleteFunc(catalog.DefaultEstimators(), func(e study.Estimator) bool { return e.Name != "receipts" })
	if r := testenv.Must(study.Score(t.Context(), study.Record{Observed: record.Observed, Truth: record.Truth}, list, c)); r.Best != "receipts" {
		t.Errorf("the scores are %+v", r.Scores)
	}
}

func TestReciprocityRunsWithLargeBatchesOrCandidates(t *testing.T) {
	log := testenv.Must(synth.Office().Log(t.Context(), 1))
	list := slices.DeleteFunc(catalog.DefaultEstimators(), func(e study.Estimator) bool { return e.Name != "reciprocity" })
	for users, want := range map[int]int{0: 0, 300: 1} {
		r := testenv.Must(study.Audit(t.Context(), log, list, study.AuditConfig{Population: users, Window: trace.Window{Epochs: 1}, ExposureOnly: true}))
		if len(r.Scores) != want {
			t.Errorf("a population of %d has the scores %+v", users, r.Scores)
		}
	}
	c := study.AuditConfig{Window: trace.Window{Epochs: 1}, ExposureOnly: true}
	for i := range log.Len() {
		c.Known.Candidates = append(c.Known.Candidates, trace.NamedPair{Sender: log.Event(i).Sender, Receiver: log.Event(i).Receiver})
	}
	if r := testenv.Must(study.Audit(t.Context(), log, list, c)); r.Best != "reciprocity" {
		t.Errorf("with candidates the scores are %+v", r.Scores)
	}
}
