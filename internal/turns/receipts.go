package turns

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
)

// A band is a range of lags, in seconds.
type band struct{ least, most float64 }

// FindReceipts is like [Find], for replies that a program sends, such as delivery receipts. Their lags are uniform in
// a band, and one such turn can give a pair away. Of several bands it takes the one in which the exchanges have the most evidence.
func FindReceipts(ctx context.Context, sends []Send, messages []float64) ([]Exchange, error) {
	t := newTimeline(sends, len(messages))
	tick := t.tick()
	bands := t.likelyBands(max(tick, finestBin))
	t.passed = mostPassed
	var best []Exchange
	var most float64
	for _, t.lags = range bands {
		t.receiptWidth = t.lags.most - t.lags.least + tick
		exchanges, err := t.screen(ctx, messages, 1)
		if err != nil {
			return nil, err
		}
		var evidence float64
		for _, e := range exchanges {
			evidence += math.Log1p(e.Odds)
		}
		if evidence > most {
			best, most = exchanges, evidence
		}
	}
	return t.settle(best), ctx.Err()
}

// likelyBands returns the bands from 0 that hold few sends, and so are quick to try, and the peaks of the correlogram.
func (t *timeline) likelyBands(bin float64) []band {
	bands, crowded := []band{{0, narrowestBand}}, windowOf(t.sends, t.passed/2)
	for width := 2 * narrowestBand; width <= min(widestBand, crowded); width *= 2 {
		bands = append(bands, band{0, width})
	}
	early, late := peaks(t.correlogram(bin), bin, min(widestBand, windowOf(t.sends, mostPassed/2)))
	if early.most > crowded {
		bands = append(bands, early)
	}
	if late.most > 0 {
		bands = append(bands, late)
	}
	return bands
}

// tick returns the shortest gap between sends. Those of one instant may have been so far apart.
func (t *timeline) tick() float64 {
	tick := float64(longestReply)
	for k := 1; k < len(t.sends); k++ {
		if gap := t.sends[k].At - t.sends[k-1].At; gap > 0 {
			tick = min(tick, gap)
		}
	}
	return tick
}

// correlogram counts the lags between any two users' sends, to the nearest bin.
func (t *timeline) correlogram(bin float64) []float64 {
	passed := max(mostPassed, lagsInAll/(len(t.sends)+1))
	counts, perBin := make([]float64, int(min(longestReply, windowOf(t.sends, passed))/bin)+1), 1/bin
	for k, first := range t.sends {
		for _, next := range t.sends[k+1 : min(len(t.sends), k+1+2*passed)] {
			i := int((next.At-first.At)*perBin + 0.5)
			if i >= len(counts) {
				break
			}
			if next.User != first.User {
				counts[i] += float64(first.Real * next.Real)
			}
		}
	}
	counts[0] *= 2 // as half of that bin lies below 0
	return counts
}

// peaks returns the bands of a correlogram that stand out most from their flanks: of those that begin
// at 0, and of the later ones. The two flanks of those are alike, so that a slope makes no peak.
func peaks(counts []float64, bin, widest float64) (early, late band) {
	before := floats.CumSum(make([]float64, len(counts)+1), append([]float64{0}, counts...))
	var best [2]band
	var most [2]float64
	for width := 1; float64(width)*bin <= widest; width += 1 + width/4 {
		for first := 0; first+width < len(counts); first++ {
			end, kind := first+width, min(first, 1)
			flank := min(width, len(counts)-end, cmp.Or(first, width))
			from, to := max(first-flank, 0), end+flank
			all, share := before[to]-before[from], float64(width)/float64(to-from)
			if z := (before[end] - before[first] - share*all) / math.Sqrt(all*share*(1-share)); z > most[kind] {
				best[kind], most[kind] = band{max(float64(first)-0.5, 0) * bin, (float64(end) - 0.5) * bin}, z
			}
		}
	}
	return best[0], best[1]
}
