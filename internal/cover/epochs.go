package cover

import (
	"cmp"
	"iter"
	"slices"

	"github.com/mixaudit/mixaudit/trace"
)

// An epochMean is an input's expected number of real messages in one epoch. Only the
// inputs of batches that span several epochs have them.
type epochMean struct {
	index, epoch int32
	messages     float64
}

// undated is the epoch of messages that the times do not place.
const undated = -1

func (d epochMean) compare(e epochMean) int {
	return cmp.Or(cmp.Compare(d.index, e.index), cmp.Compare(d.epoch, e.epoch))
}

// Epochs yields the epochs in which the packets of one entry of a batch's In
// entered the mix, each with its share of the entry's real messages.
func (s *Split) Epochs(batch, entry int) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		c := s.o.Batch(batch).In[entry]
		dated := func(epoch int) float64 {
			if s.epochMeans == nil {
				return 0
			}
			epochMeans := s.epochMeans[c.User]
			if i, ok := slices.BinarySearchFunc(epochMeans, epochMean{index: s.inStart[batch] + int32(entry), epoch: int32(epoch)}, epochMean.compare); ok {
				return epochMeans[i].messages
			}
			return 0
		}
		rest := dated(undated) + negligible // which goes by the packets
		all := rest
		for epoch := range s.o.Entered(batch, c.User) {
			all += dated(epoch)
		}
		for epoch, packets := range s.o.Entered(batch, c.User) {
			if !yield(epoch, (dated(epoch)+rest*(float64(packets)/float64(c.N)))/all) {
				return
			}
		}
	}
}

// epochMeansOf sums a sender's segments by input and epoch.
func (r *senderReader) epochMeansOf(from trace.Sender, segments []segment) []epochMean {
	spanning := map[int32]bool{}
	length := r.o.Frame().Epoch
	for _, e := range r.in.byUser[from] {
		if a := r.arrivals(from, e); len(a) > 0 && a[0].First/length != a[len(a)-1].First/length {
			spanning[e.index] = true
		}
	}
	sums := map[epochMean]float64{}
	for _, s := range segments {
		if spanning[s.index] {
			d := epochMean{index: s.index, epoch: int32(s.from / length)}
			if s.to-s.from >= r.tick {
				d.epoch = undated
			}
			sums[d] += s.mean
		}
	}
	var epochMeans []epochMean
	for d, messages := range sums {
		epochMeans = append(epochMeans, epochMean{d.index, d.epoch, messages})
	}
	slices.SortFunc(epochMeans, epochMean.compare)
	return epochMeans
}
