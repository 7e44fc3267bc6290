package matching

import (
	"slices"
	"testing"
	"time"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// The mix holds hundreds of messages, so an augmenting path to one that was passed over is too long to find.
func TestFirstMatchingGivesEveryOutputAnInput(t *testing.T) {
	const days, daily, idle = 10, 1000, 40
	traffic := trace.Traffic{Frame: trace.Frame{Senders: []string{"a"}, Receivers: []string{"b"}, Epoch: trace.Day, Epochs: days}}
	for k := range time.Duration(days * daily) { // a third of each day is busy, and the rest nearly idle
		at := k % daily * 8 * time.Hour / (daily - idle)
		if late := k%daily - (daily - idle); late > 0 {
			at = 8*time.Hour + late*16*time.Hour/idle
		}
		traffic.Messages = append(traffic.Messages, trace.Message{Time: k/daily*trace.Day + at})
	}
	o := testenv.Must(mix.Replay(t.Context(), traffic, mix.Config{Mix: mix.Continuous{Delay: time.Hour, Hops: 3}})).Observed
	p := testenv.Must(newProblem(t.Context(), o, true, 1))
	linked := slices.DeleteFunc(p.firstMates(nil, nil, seed.Rand(1, "start")), func(j int32) bool { return j == none })
	if outputs := len(p.sides[out].packets); len(linked) != outputs {
		t.Errorf("%d of %d outputs have an input", len(linked), outputs)
	}
}

func TestLoopsCancelInEachRound(t *testing.T) {
	r := &rounds{
		counts: [2][]count{{{0, 0, 3.4}, {1, 0, 0.4}, {0, 1, 1}}, {{0, 0, 0.4}, {1, 0, 1.4}, {2, 0, 2}, {1, 1, 1}}},
		start:  [2][]int32{{0, 2, 3}, {0, 3, 4}},
	}
	r.cancelLoops(3)
	if !slices.Equal(r.counts[in], []count{{0, 0, 3}, {0, 1, 1}}) || !slices.Equal(r.counts[out], []count{{1, 0, 1}, {2, 0, 2}, {1, 1, 1}}) || r.of(out, 1) != (span{2, 3}) {
		t.Errorf("got %+v", r)
	}
}

func TestLaterChainsUseTheMethodThatClimbedHighest(t *testing.T) {
	s := &starter{methods: methods{fromBeliefs, fromField, fromPseudocounts}, best: anyMethod}
	prepared := s.using(fromBeliefs, manyChains)
	s.judge([]float64{-3.1, -3.3, -3.0, -2.8, -3.0, -3.0}) // the third is the best only in one prior
	if got := s.using(fromBeliefs, manyChains); s.method(trials) != fromBeliefs || got != prepared || s.using(fromField, manyChains) != 2 {
		t.Errorf("method %d, for %d chains, with hints for %d", s.method(trials), got, prepared)
	}
}
