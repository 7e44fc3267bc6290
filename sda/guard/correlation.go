package guard

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/mixaudit/mixaudit/internal/parallel"
	"github.com/mixaudit/mixaudit/sda/internal/totals"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	datingStep    = 1    // a round of a continuous mix, in standard deviations of the delay
	fewestPeriods = 64   // a day is halved until the window holds so many
	mostPeriods   = 256  // and doubled until it holds no more
	mostCompared  = 1000 // receivers; the cost grows as their square
	mostContacts  = 100  // that are listed for a sender
	ridge         = 3    // beside variances of 1; large, as receivers may outnumber periods
	flat          = 1e-9 // residuals of a smaller norm are rounding errors
)

// PartialCorrelation is the observer that suits padding and Poisson slots, which can
// hide all that enters a mix. People who receive on the same days tend to write to
// each other. So it counts each receiver's packets by period, and scores a pair by the
// ridge partial correlation of the receiver with the sender's namesake, times the
// geometric mean of their active periods. The score ranks pairs, and is only a rough
// number of messages.
//
// It compares at most 1,000 receivers: the busiest, with senders' namesakes first.
// It names no contact of a sender without a namesake among them, unless there is no
// cover and nobody else sent anything.
type PartialCorrelation struct{}

// Estimate implements [trace.Estimator].
func (PartialCorrelation) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	g, err := newGrid(o, opt, datingStep)
	if err != nil {
		return nil, err
	}
	frame, senders := o.Frame(), activeSenders(o)
	e, packets := totals.New(frame), packetsReceived(o)
	if len(senders) == 1 && o.Public().Cover == (trace.Cover{}) {
		from := senders[0]
		for to, n := range packets {
			if n > 0 {
				e.Contacts[from] = append(e.Contacts[from], totals.Contact{To: trace.Receiver(to), Messages: n})
			}
		}
		e.ByEpoch[from] = g.epochShares(g.series(o.Sent(from)))
		return e, ctx.Err()
	}
	asSender := findNamesakes(o).asSender
	compared := busiest(packets, asSender)
	if len(compared) == 0 {
		return e, ctx.Err()
	}
	counts := countByPeriod(o, compared)
	active, partial := activePeriods(counts), partialCorrelations(residuals(counts))
	err = parallel.For(ctx, len(compared), opt.Workers, opt.Progress, func(_ context.Context, a int) error {
		from := asSender[compared[a]]
		if from < 0 {
			return nil
		}
		var contacts []totals.Contact
		for b, to := range compared {
			if score := partial(a, b) * math.Sqrt(active[a]*active[b]); a != b && score >= leastMessages {
				contacts = append(contacts, totals.Contact{To: to, Messages: score})
			}
		}
		e.Contacts[from] = strongest(contacts)
		e.ByEpoch[from] = g.epochShares(g.series(o.Received(compared[a])))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

func activeSenders(o *trace.Observed) (senders []trace.Sender) {
	for from := range trace.Sender(len(o.Frame().Senders)) {
		if len(o.Sent(from)) > 0 {
			senders = append(senders, from)
		}
	}
	return senders
}

func packetsReceived(o *trace.Observed) []float64 {
	packets := make([]float64, len(o.Frame().Receivers))
	for to := range packets {
		for _, a := range o.Received(trace.Receiver(to)) {
			packets[to] += float64(a.N)
		}
	}
	return packets
}

// busiest returns the receivers to compare.
func busiest(packets []float64, asSender []trace.Sender) []trace.Receiver {
	var named, others []trace.Receiver
	for to := range trace.Receiver(len(packets)) {
		switch {
		case packets[to] == 0:
		case asSender[to] >= 0:
			named = append(named, to)
		default:
			others = append(others, to)
		}
	}
	if len(named) == 0 {
		return nil
	}
	for _, list := range [][]trace.Receiver{named, others} {
		slices.SortFunc(list, func(a, b trace.Receiver) int { return cmp.Or(cmp.Compare(packets[b], packets[a]), cmp.Compare(a, b)) })
	}
	all := slices.Concat(named, others)
	return all[:min(len(all), mostCompared)]
}

// periodOf returns a day, halved or doubled to suit a window.
func periodOf(span time.Duration) time.Duration {
	period := trace.Day
	for period > 1 && span/period < fewestPeriods {
		period /= 2
	}
	for (span-1)/period >= mostPeriods {
		period *= 2
	}
	return period
}

// countByPeriod returns the packets of each receiver (a row) in each period (a column).
func countByPeriod(o *trace.Observed, receivers []trace.Receiver) *mat.Dense {
	span := o.Frame().Span()
	period := periodOf(span)
	// A flush ends its period, and what leaves after the window joins the last one.
	column := func(t time.Duration) int { return int(max(min(t, span)-1, 0) / period) }
	counts := mat.NewDense(len(receivers), column(span)+1, nil)
	for i, to := range receivers {
		for _, a := range o.Received(to) {
			counts.RawRowView(i)[column(o.Batch(int(a.Batch)).Time)] += float64(a.N)
		}
	}
	return counts
}

func activePeriods(counts *mat.Dense) []float64 {
	active := make([]float64, counts.RawMatrix().Rows)
	for i := range active {
		active[i] = float64(floats.Count(func(n float64) bool { return n > 0 }, counts.RawRowView(i)))
	}
	return active
}

// residuals takes the counts' square roots, which steadies their variance, subtracts
// the product of the margins, since all are busy on the same days, and scales each
// row to a norm of 1.
func residuals(counts *mat.Dense) *mat.Dense {
	var r mat.Dense
	r.Apply(func(_, _ int, n float64) float64 { return math.Sqrt(n) }, counts)
	receivers, periods := r.Dims()
	volume := make([]float64, periods)
	for i := range receivers {
		floats.Add(volume, r.RawRowView(i))
	}
	total := floats.Sum(volume)
	for i := range receivers {
		row := r.RawRowView(i)
		share := floats.Sum(row) / total
		for t, v := range volume {
			row[t] = (row[t] - share*v) / math.Sqrt(v+1)
		}
		floats.Scale(1/max(floats.Norm(row, 2), flat), row)
	}
	return &r
}

// partialCorrelations returns -Q[a,b] / √(Q[a,a] Q[b,b]) for two different rows of R,
// where Q is the inverse of RR' + ridge·I. By Woodbury's identity Q is a multiple of
// I - WW', with W = RU⁻¹ and U'U = R'R + ridge·I, which has only a row for each period.
func partialCorrelations(r *mat.Dense) func(a, b int) float64 {
	receivers, periods := r.Dims()
	var gram mat.SymDense
	gram.SymOuterK(1, r.T())
	for t := range periods {
		gram.SetSym(t, t, gram.At(t, t)+ridge)
	}
	u, _ := lapack64.Potrf(gram.RawSymmetric()) // the ridge makes it positive definite
	w := mat.DenseCopyOf(r)
	blas64.Trsm(blas.Right, blas.NoTrans, 1, u, w.RawMatrix())
	for i := range receivers {
		row := w.RawRowView(i)
		floats.Scale(1/math.Sqrt(1-floats.Dot(row, row)), row)
	}
	return func(a, b int) float64 { return floats.Dot(w.RawRowView(a), w.RawRowView(b)) }
}

// strongest returns the contacts that are worth listing, in order of receivers.
func strongest(contacts []totals.Contact) []totals.Contact {
	slices.SortFunc(contacts, func(a, b totals.Contact) int {
		return cmp.Or(cmp.Compare(b.Messages, a.Messages), cmp.Compare(a.To, b.To))
	})
	contacts = slices.Clone(contacts[:min(len(contacts), mostContacts)])
	slices.SortFunc(contacts, func(a, b totals.Contact) int { return cmp.Compare(a.To, b.To) })
	return contacts
}
