package ssd_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/ssd"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

type screener interface {
	Screen(p trace.Pair) (messages, contact float64, ok bool)
}

// The particle filter is the grid's oracle.
func TestTheGridAgreesWithTheParticles(t *testing.T) {
	for _, cover := range []trace.Cover{{}, {Deliver: 0.0003}} {
		r := replay(t, office(8), mix.Config{Cover: cover})
		estimates := testenv.Must(ssd.Estimator{}.Estimate(t.Context(), r.Observed, trace.Options{}))
		frame, asked, screened := r.Observed.Frame(), 0, 0
		for i := 0; i < len(frame.Senders)*len(frame.Receivers); i += 7 {
			p := trace.Pair{From: trace.Sender(i / len(frame.Receivers)), To: trace.Receiver(i % len(frame.Receivers))}
			messages, contact, ok := estimates.(screener).Screen(p)
			if asked++; !ok {
				continue
			}
			screened++
			s := testenv.Must(estimates.Pair(t.Context(), p))
			if sum := floats.Sum(s.Mean); math.Abs(contact-s.PContact) > 0.005+0.2*s.PContact || math.Abs(messages-sum) > 0.02+0.3*sum {
				t.Errorf("%v: the grid gives %.3f messages and a contact of %.3f, and the particles %.3f and %.3f", p, messages, contact, sum, s.PContact)
			}
		}
		if 5*screened < 4*asked {
			t.Errorf("only %d of %d pairs were spared the particles", screened, asked)
		}

		type unscreened struct{ trace.Estimates }
		quick := testenv.Must(metrics.Rank(t.Context(), estimates, r.Observed, r.Truth, 0, trace.Options{})).Exposure()
		slow := testenv.Must(metrics.Rank(t.Context(), unscreened{estimates}, r.Observed, r.Truth, 0, trace.Options{})).Exposure()
		if quick != slow || quick.Share == 0 {
			t.Errorf("the exposure is %+v with the grid, and %+v without", quick, slow)
		}
	}
}
