package guarantee_test

import (
	"maps"
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics/guarantee"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

// A view is what is seen of a pool with two receivers over two flushes.
type view struct {
	dummies [2]int8    // held before the first flush, and entering before the second
	left    [3][2]int8 // for each receiver at the two flushes; and then those still held, as one count
}

// A law gives each view's probability.
type law map[view]float64

// withPacket adds a packet that enters before a flush, for a receiver drawn by to.
func (l law) withPacket(flush int, stay float64, to [2]float64) law {
	next := law{}
	for v, p := range l {
		for exit := flush; exit < len(v.left); exit++ {
			leaves := math.Pow(stay, float64(exit-flush))
			if exit < len(v.left)-1 {
				leaves *= 1 - stay
			}
			for receiver, share := range to {
				if after := v; share > 0 {
					after.left[exit][receiver*min(len(v.left)-1-exit, 1)]++
					next[after] += p * leaves * share
				}
			}
		}
	}
	return next
}

// withDummies adds a Poisson number of dummies, which the observer counts as they enter.
// It drops the views with the most dummies, which have 1% of the probability.
func (l law) withDummies(flush int, stay, mean float64) law {
	const most = 11 // in all
	all := law{}
	for n := range int8(most + 1) {
		maps.DeleteFunc(l, func(v view, _ float64) bool { return v.dummies[0]+n > most })
		chance := distuv.Poisson{Lambda: mean}.Prob(float64(n))
		for v, p := range l {
			v.dummies[flush] = n
			all[v] = p * chance
		}
		l = l.withPacket(flush, stay, [2]float64{0.5, 0.5})
	}
	return all
}

// The oracle follows every packet through a full pool, and shows the observer all the
// inputs. The messages' batches overlap, so this checks the use of group privacy too.
func TestAPoolAgainstEnumeration(t *testing.T) {
	const entering, stay = 1.0, 0.4
	system := mix.Config{Mix: mix.Pool{Trigger: mix.Timed{Period: time.Second}, Stay: stay}, Cover: trace.Cover{Deliver: entering, AlwaysOnline: true}}
	dummies := law{{}: 1}.withDummies(0, stay, 2*entering/(1-stay)).withDummies(1, stay, 2*entering)
	for _, flushes := range [][]int{{0}, {0, 0}, {0, 1}} {
		toBob, toCarol := dummies, dummies
		for _, flush := range flushes {
			toBob, toCarol = toBob.withPacket(flush, stay, [2]float64{1, 0}), toCarol.withPacket(flush, stay, [2]float64{0, 1})
		}
		delta := func(epsilon float64) (sum float64) {
			ratio := math.Exp(epsilon)
			for v, p := range toBob {
				sum += max(p-ratio*toCarol[v], 0)
			}
			return sum
		}
		g := testenv.Must(guarantee.Prove(guarantee.Setting{System: system, Senders: 2, Receivers: 2}, guarantee.Query{Messages: len(flushes), Delta: 0.55}))
		bound := g.Bound
		if flushes[len(flushes)-1] > 0 {
			bound = *g.Apart
		}
		t.Logf("messages before the flushes %v: the advantage is %.3f, and the bound %.3f", flushes, delta(0), bound.Advantage)
		if delta(0) > bound.Advantage || delta(0) < 0.75*bound.Advantage || len(flushes) == 1 && delta(0) < bound.Advantage-0.02 ||
			delta(bound.Epsilon) > bound.Delta {
			t.Errorf("messages before the flushes %v: %+v, but the advantage is %v, and δ at that ε is %v", flushes, bound, delta(0), delta(bound.Epsilon))
		}
	}
}
