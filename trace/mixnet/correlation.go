package mixnet

import (
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A reply may take longer than the replyLags, and a session or a slow mix blurs its time.
// So the window is also cut into so many bins: over 16 weeks, of 20 minutes to 21 hours.
var correlationBins = [...]int{8192, 2048, 512, 128}

// trendBins is how far either side a user's mean activity is taken, which the
// correlations leave out: being busy in the same month is no sign of a conversation.
const trendBins = 12

// correlations returns, at a×n + b, the correlation over the bins of a window of all that
// two of the n users do, and that of their writes to each other's gateways.
func (p *presence) correlations(span time.Duration, bins int) (all, crossed []float64) {
	n, activities := len(p.users), slices.Concat(p.writes.activities, p.receipts.activities)
	all, crossed = make([]float64, n*n), make([]float64, n*n)
	f := newBandPass(activities, span, bins)
	f.correlate(activities, func(a, b int, c float64) { all[a*n+b] = c })

	between := func(x, y int) [2]int { return [2]int{min(x, y), max(x, y)} }
	byGateways := map[[2]int][]activity{}
	for _, a := range p.writes.activities {
		if link := between(p.users[a.user].gateway, a.gateway); a.gateway != none {
			byGateways[link] = append(byGateways[link], a)
		}
	}
	for link, writes := range byGateways {
		f.correlate(writes, func(a, b int, c float64) {
			if between(p.users[a].gateway, p.users[b].gateway) == link {
				crossed[a*n+b] = c
			}
		})
	}
	return all, crossed
}

// A bandPass turns activities into a series of counts, less their trend. Each counts in
// three bins, so that no edge parts it from its answer.
type bandPass struct {
	width  time.Duration
	kernel [2*trendBins + 1]float64
	common []float64 // the mean series of one activity, such as the rhythm of the day
}

func newBandPass(all []activity, span time.Duration, bins int) *bandPass {
	f := &bandPass{width: span/time.Duration(bins) + 1}
	copy(f.kernel[trendBins-1:], []float64{0.25, 0.5, 0.25})
	floats.AddConst(-1/float64(len(f.kernel)), f.kernel[:])
	f.common = make([]float64, bins+len(f.kernel))
	for _, a := range all {
		f.add(f.common, a)
	}
	floats.Scale(1/float64(max(len(all), 1)), f.common)
	return f
}

func (f *bandPass) add(series []float64, a activity) {
	floats.Add(series[a.at/f.width:][:len(f.kernel)], f.kernel[:])
}

// correlate yields the correlation of each two users' series, beyond what is common to all.
func (f *bandPass) correlate(activities []activity, yield func(a, b int, c float64)) {
	rows, totals := map[int]int{}, []float64{}
	for _, a := range activities {
		if _, ok := rows[a.user]; !ok {
			rows[a.user], totals = len(rows), append(totals, 0)
		}
		totals[rows[a.user]]++
	}
	if len(rows) < 2 {
		return
	}
	series := mat.NewDense(len(rows), len(f.common), nil)
	for _, a := range activities {
		f.add(series.RawRowView(rows[a.user]), a)
	}
	for row, total := range totals {
		own := series.RawRowView(row)
		floats.AddScaled(own, -total, f.common)
		if norm := floats.Norm(own, 2); norm > 0 {
			floats.Scale(1/norm, own)
		}
	}
	var c mat.SymDense
	c.SymOuterK(1, series)
	for a, i := range rows {
		for b, j := range rows {
			yield(a, b, c.At(i, j))
		}
	}
}
