package turns

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"pgregory.net/rapid"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestLagsWithinIsTheIntegral(t *testing.T) {
	if got, want := lagsWithin(longestReply), quad.Fixed(LagDensity, 0, longestReply, 200, nil, 0); math.Abs(got-want) > 1e-6 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func drawTimeline(t *rapid.T, users int32) *timeline {
	sends := make([]Send, rapid.IntRange(0, 30).Draw(t, "sends"))
	for k := range sends {
		sends[k] = Send{At: 100 * float64(rapid.IntRange(0, 40).Draw(t, "at")), User: rapid.Int32Range(0, users-1).Draw(t, "user"), Real: 1}
	}
	return newTimeline(sends, int(users))
}

func TestCorrelogramAgainstAllPairs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line, want := drawTimeline(t, 4), make([]float64, longestReply/100+1)
		for _, a := range line.sends {
			for _, b := range line.sends {
				if lag := b.At - a.At; a.User != b.User && lag >= 0 && lag <= longestReply {
					want[int(lag/100)]++
				}
			}
		}
		if got := line.correlogram(100); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestASlopeHidesNoLatePeak(t *testing.T) {
	counts := floats.Span(make([]float64, 200), 2000, 1000)
	floats.AddConst(150, counts[120:126])
	if early, late := peaks(counts, 1, 64); early.least != 0 || early.most < 32 || late != (band{119.5, 125.5}) {
		t.Errorf("the peaks are %v and %v", early, late)
	}
}

// The oracle tries every two sends.
func TestTurnsAgainstAllPairs(t *testing.T) {
	const users = 4
	rapid.Check(t, func(t *rapid.T) {
		line := drawTimeline(t, users)
		var got, want [][2]int32
		for user := range int32(users) {
			for _, x := range line.turnsOf(user) {
				got = append(got, [2]int32{x.first, x.answer})
			}
		}
		for i, first := range line.sends {
			for j, answer := range line.sends {
				theirs := func(s Send) bool { return s.User == first.User || s.User == answer.User }
				if lag := answer.At - first.At; lag > 0 && lag <= longestReply && first.User != answer.User && !slices.ContainsFunc(line.sends[i+1:j], theirs) {
					want = append(want, [2]int32{int32(i), int32(j)})
				}
			}
		}
		if slices.SortFunc(got, func(a, b [2]int32) int { return slices.Compare(a[:], b[:]) }); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// office has each of so many users send 60 times in the working hours of a month. Users 2k
// and 2k+1 answer that share of each other's sends, after two minutes on average.
func office(users int32, answered float64, rng *rand.Rand) (sends []Send, messages []float64) {
	messages = make([]float64, users)
	for k := range 60 * users {
		at, user := float64(rng.IntN(30))*24*hour+13*hour+2*hour*rng.NormFloat64(), k%users
		for {
			sends, messages[user] = append(sends, Send{At: at, User: user, Real: 1}), messages[user]+1
			if rng.Float64() >= answered {
				break
			}
			at, user = at+120*rng.ExpFloat64(), user^1
		}
	}
	return sends, messages
}

// A clock of whole seconds puts most receipts at the instant of their message. One of minutes does that to strangers' sends too.
func TestFindsReceiptsOnlyWhereThereAreSome(t *testing.T) {
	const users = 200
	for _, tick := range []float64{0.001, 1, 60} {
		sends, messages := office(users, 0, seed.Rand(1, "office"))
		var both []Send
		for k, s := range sends {
			sends[k].At = tick * math.Floor(s.At/tick)
			both = append(both, sends[k], Send{At: tick * math.Floor((s.At+0.2)/tick), User: s.User ^ 1, Real: 1})
		}
		for want, sends := range map[int][]Send{0: sends, users / 2: both} {
			found := slices.DeleteFunc(testenv.Must(FindReceipts(t.Context(), sends, messages)), func(e Exchange) bool { return e.Chance() < 0.9 })
			right := slices.DeleteFunc(slices.Clone(found), func(e Exchange) bool { return e.Users[0]^1 != e.Users[1] })
			if len(right) != want || len(found) > want+1 {
				t.Errorf("with a tick of %v s, %d of %d exchanges are found, among %d", tick, len(right), want, len(found))
			}
		}
	}
}

func TestFindsThoseWhoAnswerAndNobodyElse(t *testing.T) {
	const users = 200
	for answered, want := range map[float64]int{0: 0, 0.3: users / 2} {
		sends, messages := office(users, answered, seed.Rand(1, "office"))
		var right, wrong int
		for _, e := range testenv.Must(Find(t.Context(), sends, messages)) {
			switch {
			case e.Chance() < 0.9:
			case answered > 0 && e.Users[0]^1 == e.Users[1]:
				right++
			default:
				wrong++
			}
		}
		if right != want || wrong > 1 { // of 19,800 other pairs
			t.Errorf("with %v answered, %d of %d exchanges are found, and %d false ones", answered, right, want, wrong)
		}
	}
}
