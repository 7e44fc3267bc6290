package matching

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/internal/parallel"
	"github.com/mixaudit/mixaudit/trace"
)

// A Posterior is a sample of matchings. It is a [trace.Estimates], a
// [trace.Shortlist] and a [trace.Attribution].
type Posterior struct {
	*store
	frame     trace.Frame
	plain     bool // every packet is a message, and leaves with its own batch
	threshold int
	likely    [][]trace.Receiver // of each sender
	guesses   []guess            // sorted by batch and receiver

	// doubt is the share of the sampled messages that differ from the likeliest sender
	// of their packet: near 0 if the observations settle the matching.
	doubt float64

	// cursory says that the chains were too few for their crowd. That they missed a
	// pair's messages is then no evidence against them.
	cursory bool

	listed bool // the observer had candidates

	believed map[[2]int32]float32   // see [beliefs]; nil if they were not propagated
	trusted  map[trace.Pair]float64 // what trust gave before the records were forgotten
}

// A guess names the likeliest sender of a receiver's packets in a batch.
type guess struct{ batch, from, to int32 }

func (g guess) compare(h guess) int {
	return cmp.Or(cmp.Compare(g.batch, h.batch), cmp.Compare(g.to, h.to))
}

// summarise sorts a full store.
func summarise(ctx context.Context, o *trace.Observed, st *store, opt trace.Options) (*Posterior, error) {
	post := &Posterior{store: st, frame: o.Frame(), plain: o.Public().Features() == 0 && o.Delay().Flushes() && o.Delay().Regular(), threshold: opt.Threshold}
	if err := post.vote(ctx); err != nil {
		return nil, err
	}
	err := parallel.For(ctx, len(st.records), opt.Workers, nil, func(_ context.Context, to int) error {
		st.records[to] = slices.DeleteFunc(st.records[to], func(r record) bool { return r == unmatched })
		slices.Sort(st.records[to])
		return nil
	})
	if err != nil {
		return nil, err
	}
	return post, post.shortlist(ctx)
}

// vote finds the guesses and the doubt, while the records are still by draw and packet.
func (post *Posterior) vote(ctx context.Context) error {
	outputs := &post.sides[out]
	votes, voted := make([]int, len(post.frame.Senders)), []int32(nil)
	var agreed, cast int
	for to, records := range post.records {
		if err := ctx.Err(); err != nil {
			return err
		}
		own := outputs.of(int32(to))
		for first, end := 0, 0; first < len(own); first = end {
			batch := outputs.packets[own[first]].Seen
			for end < len(own) && outputs.packets[own[end]].Seen == batch {
				end++
			}
			for draw := range post.draws {
				for _, r := range records[draw*len(own):][first:end] {
					if r == unmatched {
						continue
					}
					from := post.input(r).User
					if votes[from]++; votes[from] == 1 {
						voted = append(voted, from)
					}
				}
			}
			if len(voted) == 0 {
				continue
			}
			best := slices.MaxFunc(voted, func(a, b int32) int { return votes[a] - votes[b] })
			post.guesses = append(post.guesses, guess{batch, best, int32(to)})
			agreed += votes[best]
			for _, from := range voted {
				cast, votes[from] = cast+votes[from], 0
			}
			voted = voted[:0]
		}
	}
	slices.SortFunc(post.guesses, guess.compare)
	post.doubt = float64(cast-agreed) / float64(max(cast, 1))
	return nil
}

func (post *Posterior) shortlist(ctx context.Context) error {
	post.likely = make([][]trace.Receiver, len(post.frame.Senders))
	for p, seen := range post.pairs {
		if 10*len(seen) < post.draws {
			continue
		}
		if 10*len(post.counts(seen)) >= post.draws {
			post.likely[p.From] = append(post.likely[p.From], p.To)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// Receivers lists those to whom a sender wrote in at least a tenth of the matchings.
func (post *Posterior) Receivers(from trace.Sender) []trace.Receiver {
	if from < 0 || int(from) >= len(post.likely) {
		return nil
	}
	return slices.Clone(post.likely[from])
}

// Profile returns the share of a sender's messages that went to each receiver.
// It is all 0 for a sender with no messages.
func (post *Posterior) Profile(from trace.Sender) ([]float64, error) {
	if err := post.frame.CheckPair(trace.Pair{From: from}); err != nil {
		return nil, err
	}
	profile := make([]float64, len(post.frame.Receivers))
	for to := range profile {
		profile[to] = float64(len(post.of(trace.Pair{From: from, To: trace.Receiver(to)})))
	}
	floats.Scale(1/max(floats.Sum(profile), 1), profile)
	return profile, nil
}

// Sender names the sender whom the matchings most often give to a receiver in a batch.
func (post *Posterior) Sender(batch int, to trace.Receiver) (trace.Sender, bool) {
	k, ok := slices.BinarySearchFunc(post.guesses, guess{batch: int32(batch), to: int32(to)}, guess.compare)
	if !ok || batch != int(int32(batch)) {
		return 0, false
	}
	return trace.Sender(post.guesses[k].from), true
}

// Forget frees the memory of all epochs but the last. What Pair gives for that
// epoch stays as it was.
func (post *Posterior) Forget(ctx context.Context) error {
	kept, trusted := make([][]record, len(post.records)), map[trace.Pair]float64{}
	for p, seen := range post.pairs {
		last := slices.IndexFunc(seen, func(s record) bool { return int(post.input(s).Epoch) == post.frame.Epochs-1 })
		if last >= 0 {
			kept[p.To], trusted[p] = append(kept[p.To], seen[last:]...), post.trust(p, len(seen), len(post.counts(seen)))
		}
	}
	post.records, post.trusted = kept, trusted
	return post.shortlist(ctx)
}
