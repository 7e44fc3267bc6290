package guard

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/sda/internal/totals"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// couples has users 2k and 2k+1 write to each other on the same random days, one in five.
func couples(users, days int) trace.Traffic {
	t := trace.Traffic{Frame: trace.Frame{Epoch: trace.Day, Epochs: days}}
	rng := seed.Rand(1, "couples")
	for u := range users {
		t.Senders = append(t.Senders, fmt.Sprint("u", u))
	}
	for u := 0; u < users; u += 2 {
		for day := range days {
			if rng.IntN(5) > 0 {
				continue
			}
			for i := range 2 {
				t.Messages = append(t.Messages, trace.Message{
					Pair: trace.Pair{From: trace.Sender(u + i), To: trace.Receiver(u + 1 - i)},
					Time: time.Duration(day)*trace.Day + time.Duration(rng.Int64N(int64(12*time.Hour))),
				})
			}
		}
	}
	t.Receivers = t.Senders
	slices.SortFunc(t.Messages, func(a, b trace.Message) int { return cmp.Compare(a.Time, b.Time) })
	return t
}

func contactsFound(t *testing.T, traffic trace.Traffic) [][]totals.Contact {
	t.Helper()
	o := testenv.Must(mix.Replay(t.Context(), traffic, mix.Config{})).Observed
	return testenv.Must(PartialCorrelation{}.Estimate(t.Context(), o, trace.Options{})).(*totals.Estimates).Contacts
}

func TestPartialCorrelationSeesThroughPadding(t *testing.T) {
	traffic, rate := couples(20, 112), 1/time.Hour.Seconds()
	for _, m := range []mix.Mix{
		mix.Timed{Period: trace.Day},
		mix.Pool{Trigger: mix.Timed{Period: time.Hour}, Stay: 0.5},
		mix.Continuous{Delay: time.Minute, Hops: 3},
	} {
		for _, c := range []trace.Cover{{Pad: rate, AlwaysOnline: true}, {Send: rate, AlwaysOnline: true}} {
			if got := exposure(PartialCorrelation{}, traffic, mix.Config{Mix: m, Cover: c}); got < 0.9 {
				t.Errorf("%s, %+v: it exposes %v", mix.Name(m), c, got)
			}
		}
	}
}

func TestPartialCorrelationNamesNobodyWithoutNamesakes(t *testing.T) {
	traffic := couples(4, 28)
	traffic.Receivers = []string{"v0", "v1", "v2", "v3"}
	if found := slices.Concat(contactsFound(t, traffic)...); len(found) > 0 {
		t.Errorf("it found %v", found)
	}
}

func TestPartialCorrelationIsBoundedInACrowd(t *testing.T) {
	var senders, longest int
	for _, contacts := range contactsFound(t, couples(mostCompared+100, 28)) {
		senders, longest = senders+min(len(contacts), 1), max(longest, len(contacts))
	}
	if senders != mostCompared || longest != mostContacts {
		t.Errorf("%d senders have contacts, and one has %d", senders, longest)
	}
}

func TestPeriodsSuitTheWindow(t *testing.T) {
	for span, want := range map[time.Duration]time.Duration{
		1: 1, trace.Day: trace.Day / 64, 4 * trace.Week: 6 * time.Hour, 16 * trace.Week: trace.Day,
		256 * trace.Day: trace.Day, 257 * trace.Day: 2 * trace.Day, 520 * trace.Week: 16 * trace.Day,
	} {
		if got := periodOf(span); got != want {
			t.Errorf("a window of %v has periods of %v, and not %v", span, got, want)
		}
	}
}

// slowScores follows the definition, from the messages of each day and receiver.
func slowScores(counts *mat.Dense) func(a, b int) float64 {
	days, users := counts.Dims()
	var z, q mat.Dense
	z.Apply(func(_, _ int, n float64) float64 { return math.Sqrt(n) }, counts)
	r, active := mat.NewDense(days, users, nil), make([]float64, users)
	r.Apply(func(day, u int, root float64) float64 {
		active[u] += min(root, 1)
		d := mat.Sum(z.RowView(day))
		return (root - d*mat.Sum(z.ColView(u))/mat.Sum(&z)) / math.Sqrt(d+1)
	}, &z)
	unit := mat.NewDense(days, users, nil)
	unit.Apply(func(_, u int, x float64) float64 { return x / max(mat.Norm(r.ColView(u), 2), flat) }, r)
	q.Mul(unit.T(), unit)
	for u := range users {
		q.Set(u, u, q.At(u, u)+ridge)
	}
	if err := q.Inverse(&q); err != nil {
		panic(err)
	}
	return func(a, b int) float64 { return -q.At(a, b) * math.Sqrt(active[a]*active[b]/q.At(a, a)/q.At(b, b)) }
}

func TestPartialCorrelationAgainstTheFullInverse(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		const days = fewestPeriods
		users := rapid.IntRange(2, 6).Draw(t, "users")
		traffic, counts := couples(2*users, days), mat.NewDense(days, users, nil)
		traffic.Senders, traffic.Receivers, traffic.Messages = traffic.Senders[:users], traffic.Receivers[:users], nil
		for day := range days {
			for i, to := range rapid.SliceOfN(rapid.IntRange(0, users-1), 0, 5).Draw(t, "receivers") {
				counts.Set(day, to, counts.At(day, to)+1)
				traffic.Messages = append(traffic.Messages, trace.Message{
					Pair: trace.Pair{From: trace.Sender((to + 1) % users), To: trace.Receiver(to)},
					Time: time.Duration(day)*trace.Day + time.Duration(i+1)*time.Hour,
				})
			}
		}
		if len(traffic.Messages) == 0 {
			t.Skip()
		}
		o := testenv.Must(mix.Replay(ctx, traffic, mix.Config{Cover: trace.Cover{Pad: 1 / time.Hour.Seconds(), AlwaysOnline: true}})).Observed
		e, slow := testenv.Must(PartialCorrelation{}.Estimate(ctx, o, trace.Options{})), slowScores(counts)
		for a := range users {
			for b := range users {
				var got, want float64
				for _, mean := range testenv.Must(e.Pair(ctx, trace.Pair{From: trace.Sender(a), To: trace.Receiver(b)})).Mean {
					got += mean
				}
				if score := slow(a, b); a != b && score >= leastMessages {
					want = score
				}
				if !(math.Abs(got-want) < 1e-6) {
					t.Fatalf("%d to %d scores %v, and not %v", a, b, got, want)
				}
			}
		}
	})
}
