package delay

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sort"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/mixaudit/mixaudit/internal/words"
)

// Counts are the packets that entered and left with each batch of a model.
type Counts struct {
	In, Out []int32

	// Dropped says that some entries are dummies, which never leave.
	Dropped bool

	// Patterned says that an entry's time tells something of whether it is dropped, as when
	// a message opens each session of dummies. Exits then seem to come sooner than they do.
	Patterned bool

	// Poll, if not 0, is the period on which each receiver's exits lie, as when a
	// mailbox is polled. Only [Fit] uses it.
	Poll time.Duration

	// Edits say what was done to the records before [Fit], for [Model.String].
	Edits []string
}

// ErrUnexplained is the misfit that leaves an observer with nothing to go on: over a
// tenth of the exits have no entry that the model allows.
var ErrUnexplained = errors.New("the delay does not explain the exits")

// The limits of the test of fit.
const (
	// So many packets, and such a share, may go unexplained: a law's tail is cut off.
	fewUnexplained, rarelyUnexplained = 9, 0.002

	// The counts of exits may scatter this many times more, or less, than the model
	// says, and by so many standard errors beyond that.
	scatterRatio, scatterSurprise = 1.25, 5

	// windowWork bounds the entries that are weighed for each length of window.
	windowWork, fewestWindows = 150_000, 30
)

// Check tests the model against what was seen, and returns the cause of a misfit. The
// model must allow a matching that leaves few packets over. If it was declared and
// not measured, packets must also leave at about the times that it predicts.
func (m *Model) Check(c Counts) error {
	if len(c.In) != m.Len() || len(c.Out) != m.Len() {
		return fmt.Errorf("%d and %d counts for %d batches", len(c.In), len(c.Out), m.Len())
	}
	if m.misfit != nil || m.kind == flush || m.kind == linked { // their counts agree by construction
		return m.misfit
	}
	var strays, missed float64
	for b := 1; b < len(m.stray); b++ {
		strays += m.Stray(b) * (m.times[b] - m.times[b-1]).Seconds()
		missed += float64(c.In[b]) * m.missed(b)
	}
	entries, exits := total(c.In), total(c.Out)
	overdue, orphans := m.unmatched(c)
	switch {
	case tooMany(orphans, strays, exits):
		err := fmt.Errorf("%.0f of the %.0f packets that left cannot have entered at any time that the delay allows", orphans, exits)
		if 10*orphans > exits && m.continuous {
			err = fmt.Errorf("%w: %w", ErrUnexplained, err)
		}
		return err
	case c.Dropped:
	case tooMany(overdue, m.lost*entries+missed, entries):
		return fmt.Errorf("%.0f of the %.0f packets that entered were not seen to leave in the time that the delay allows", overdue, entries)
	case m.kind == pool && m.lost == 0:
		return cmp.Or(m.checkShare(c), m.checkScatter(c))
	case m.kind == pool || m.kind == exactPath:
		return m.checkScatter(c)
	}
	return nil
}

func total(counts []int32) (sum float64) {
	for _, n := range counts {
		sum += float64(n)
	}
	return sum
}

func tooMany(found, expected, of float64) bool {
	return found > 1.25*expected+4*math.Sqrt(expected)+fewUnexplained+rarelyUnexplained*of
}

// unmatched returns the fewest entries, and the fewest exits, that a matching within
// the delay's bounds leaves over. It is the greedy matching of intervals. Packets that
// may have entered before the records began, or left after their end, do not count.
func (m *Model) unmatched(c Counts) (overdue, orphans float64) {
	oldest, used := 0, int32(0) // the oldest batch that is still waiting, and how many of its packets are not
	for exit, left := range c.Out {
		if left == 0 {
			continue
		}
		first, end := m.Entries(exit)
		for oldest < end && left > 0 {
			if oldest < first {
				overdue += float64(c.In[oldest] - used)
			} else {
				taken := min(left, c.In[oldest]-used)
				if left, used = left-taken, used+taken; used < c.In[oldest] {
					break
				}
			}
			oldest, used = oldest+1, 0
		}
		if m.exit[exit]-position(m.law.longest()) > m.floor[0] {
			orphans += float64(left)
		}
	}
	for ; oldest < m.Len() && m.leftBy(oldest, m.end) == 1; oldest, used = oldest+1, 0 {
		overdue += float64(c.In[oldest] - used)
	}
	return overdue, orphans
}

// checkShare regresses each flush's exits on what the pool then holds. The slope is the share
// that leaves, whatever the pool held when the records began.
func (m *Model) checkShare(c Counts) error {
	held, left, level := make([]float64, m.Len()), make([]float64, m.Len()), 0.0
	for b := range held {
		held[b], left[b] = level+float64(c.In[b]), float64(c.Out[b])
		level = held[b] - left[b]
	}
	declared, meanHeld, meanLeft := 1-m.stay[0], stat.Mean(held, nil), stat.Mean(left, nil)
	var score, variance, squares float64
	for b := range held {
		x := held[b] - meanHeld
		term := x * (left[b] - meanLeft - declared*x)
		score, variance, squares = score+term, variance+term*term, squares+x*x
	}
	if math.Abs(score) <= scatterSurprise*math.Sqrt(variance) || math.Abs(score) <= (scatterRatio-1)*declared*squares {
		return nil
	}
	return fmt.Errorf("about %s of the packets leave the pool at each flush, and not %s", words.Percent(min(max(declared+score/squares, 0), 1)), words.Percent(declared))
}

// checkScatter is a test of dispersion. Given the entries, the exits in a window are a
// sum of independent trials, so the model gives their mean and variance. The windows
// start at entries, do not overlap, and have several lengths.
func (m *Model) checkScatter(c Counts) error {
	const floor = 0.1 // of a variance, so that one rare exit cannot decide
	if m.Len() == 0 {
		return nil
	}
	step := time.Duration(1) // windows end where the clock can stand
	if m.kind == pool {
		step = max(m.end/time.Duration(m.Len()), 1)
	}
	batchAt := func(at time.Duration) int { return sort.Search(m.Len(), func(b int) bool { return m.exit[b] >= at }) }
	reach, settled := position(m.law.longest()), m.exit[0]+position(m.law.Quantile(0.999))
	for _, means := range []float64{0.5, 1, 2, 4} {
		length := max(position(means*m.law.mean).Round(step), step)
		var found, expected, variance float64
		for b, windows, work := batchAt(settled), 0, 0; b < m.Len() && (work < windowWork || windows < fewestWindows); b++ {
			from, to := m.exit[b], m.exit[b]+length
			if c.In[b] == 0 || to > m.end {
				continue
			}
			var mean, v float64
			end := batchAt(to)
			for e := batchAt(from - reach); e < end; e++ {
				if work++; c.In[e] > 0 {
					p := (1 - m.lost) * (m.leftBy(e, to) - m.leftBy(e, from))
					mean, v = mean+float64(c.In[e])*p, v+float64(c.In[e])*p*(1-p)
				}
			}
			miss := total(c.Out[b:end]) - mean
			found, expected, variance = found+miss*miss/(v+floor), expected+v/(v+floor), variance+(2*v*v+v)/((v+floor)*(v+floor))
			b, windows = end-1, windows+1
		}
		switch slack := scatterSurprise * math.Sqrt(variance); {
		case found > scatterRatio*expected+slack+scatterSurprise*scatterSurprise:
			return fmt.Errorf("packets do not leave when the delay says: their counts scatter %.1f times as much as it allows", found/expected)
		case found < expected/scatterRatio-slack:
			return errors.New("packets leave more regularly than the delay allows: their counts have " + words.Percent(found/expected) + " of its variance")
		}
	}
	return nil
}
