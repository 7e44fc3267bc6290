package guard

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// Two of 60 users write to all but three, once. Those are two thirds of the pairs.
func TestMailingNamesAnAnnouncersReceivers(t *testing.T) {
	traffic := announce(ring(60, 100), 3, 60, 0)
	for _, m := range []mix.Mix{mix.Pool{Trigger: mix.Timed{Period: 5 * time.Minute}, Stay: 0.5}, mix.Continuous{Delay: 3 * time.Minute, Hops: 3}} {
		for _, c := range []trace.Cover{{}, {Deliver: 0.3, AlwaysOnline: true}} {
			if got := exposure(Mailing{}, traffic, mix.Config{Mix: m, Cover: c, TimeEntries: true}); got < 0.65 {
				t.Errorf("%s, %+v: it exposes %v", mix.Name(m), c, got)
			}
		}
	}
}

// announce adds that each of two senders writes once to each of some receivers, so long apart.
func announce(traffic trace.Traffic, first, end trace.Receiver, apart time.Duration) trace.Traffic {
	for from := range trace.Sender(2) {
		for to := first; to < end; to++ {
			at := time.Duration(from+1)*10*time.Minute + time.Duration(to)*apart
			traffic.Messages = append(traffic.Messages, trace.Message{Pair: trace.Pair{From: from, To: to}, Time: at})
		}
	}
	slices.SortStableFunc(traffic.Messages, func(a, b trace.Message) int { return cmp.Compare(a.Time, b.Time) })
	return traffic
}

func TestMailingNeedsNoSingleInstant(t *testing.T) {
	traffic := announce(ring(60, 10), 3, 60, 200*time.Millisecond)
	for _, c := range []trace.Cover{{}, {Drop: 0.1, AlwaysOnline: true}, {Deliver: 0.5, Idle: time.Minute}, {Pad: 0.2, Idle: 20 * time.Second}} {
		config := mix.Config{Mix: mix.Continuous{Delay: 3 * time.Minute, Hops: 3}, Cover: c}
		if got := exposure(Mailing{}, traffic, config); got < 0.6 {
			t.Errorf("%+v: it exposes %v", c, got)
		}
	}
}

// 200 senders write to 15 lists, and two of them to all 15. Those are 13% of the pairs.
func TestMailingIsNotDilutedByLoops(t *testing.T) {
	traffic := ring(200, 2)
	traffic.Receivers = strings.Split("abcdefghijklmno", "")
	for i := range traffic.Messages {
		traffic.Messages[i].To %= 15
	}
	config := mix.Config{Mix: mix.Continuous{Delay: 3 * time.Minute, Hops: 3}, Cover: trace.Cover{Loop: 0.02, AlwaysOnline: true}}
	if got := exposure(Mailing{}, announce(traffic, 0, 15, 0), config); got < 0.13 {
		t.Errorf("it exposes %v", got)
	}
}

// Chance adds hundreds of dummies to a count, and a session of slots may hold any number of messages.
func TestSpellsAreNeitherNoiseNorUnbounded(t *testing.T) {
	gridOf := func(c trace.Cover) *grid {
		run := testenv.Must(mix.Replay(t.Context(), ring(200, 2), mix.Config{Mix: mix.Timed{Period: 10 * time.Minute}, Cover: c}))
		return testenv.Must(newGrid(run.Observed, trace.Options{}, countingStep))
	}
	if spells := likeliestSpells(gridOf(trace.Cover{Drop: 100, AlwaysOnline: true}), 200); len(spells) > 2 {
		t.Errorf("dummies pass for %d spells", len(spells))
	}
	spells := likeliestSpells(gridOf(trace.Cover{Pad: 1, Idle: 20 * time.Minute}), mostInSlots/10)
	if len(spells) != 10 {
		t.Errorf("%d sessions of slots are kept, and not 10", len(spells))
	}
}

func TestInclusionAddsUpToTheBurst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got := rapid.SliceOfN(rapid.Float64Range(0, 1000), 2, 50).Draw(t, "got")
		slices.Sort(got)
		n := float64(rapid.IntRange(1, len(got)-1).Draw(t, "n"))
		if chances := inclusion(got, n); math.Abs(floats.Sum(chances)-n) > 1e-3 || !slices.IsSorted(chances) || floats.Max(chances) > 1 {
			t.Fatalf("the chances are %v", chances)
		}
	})
}
