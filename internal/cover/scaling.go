package cover

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// scale matches a continuous mix's packets softly to its exits, by Sinkhorn's scaling:
// every exit has one source, and every packet one fate. The weights are those of the
// candidates, with each message going to a receiver by popularity alone.
func (r *outputReader) scale(ctx context.Context) error {
	batches := len(r.times)
	s := scaler{
		outputReader: r, scale: make([]float32, r.in.entries()), unseen: make([]float32, batches),
		popularity: make([]float64, len(r.out.byUser)), weights: make([]float64, batches), sums: make([]float64, batches),
	}
	r.matchedIn = make([]float32, r.in.entries())
	if r.received != nil {
		r.matchedOut = make([]float32, r.out.entries())
	}
	for i, c := range r.in.counts {
		s.scale[i], s.unseen[c.batch] = r.sent.mean[i]/float32(c.n), float32(r.delay.Unseen(int(c.batch))+unexplained)
	}
	for to := range s.popularity {
		s.popularity[to] = 1 / float64(len(s.popularity))
	}
	steps := scalingSteps
	if r.sender.fates.dropped == 0 { // any input explains an exit, so there is little to settle
		steps /= 2
	}
	for range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.scaleExits()
		s.scaleEntries()
		if r.cover.AlwaysOnline && r.sender.fates.dropped > 0 {
			s.learnRates()
		}
	}
	return nil
}

type scaler struct {
	*outputReader
	scale         []float32 // Sinkhorn's factor for each packet of an input
	unseen        []float32 // of each batch
	popularity    []float64 // each receiver's share of the real messages
	weights, sums []float64 // by batch, on their way into the transport and out of it
}

// scaleExits gives each exit one source, and leaves in weights the pull of each batch.
func (s *scaler) scaleExits() {
	clear(s.weights)
	for i, c := range s.in.counts {
		s.weights[c.batch] += float64(c.n) * float64(s.scale[i])
	}
	s.transport.forward(s.sums, s.weights)
	clear(s.weights)
	received := slices.Repeat([]float64{pseudocount}, len(s.popularity))
	for i, c := range s.out.counts {
		n, popularity := float64(c.n), s.popularity[c.user]
		free := popularity * s.delay.Stray(int(c.batch))
		if s.noise != nil {
			free = s.noise[i].free(int(c.n), float64(s.received[i])/n)
		}
		pull := n * popularity / (popularity*s.sums[c.batch] + free + tiny)
		s.weights[c.batch] += min(pull, mostRate)
		messages := pull * s.sums[c.batch]
		if received[c.user] += messages; s.noise != nil {
			s.matchedOut[i] = float32(messages)
		}
	}
	floats.ScaleTo(s.popularity, 1/floats.Sum(received), received)
}

// scaleEntries gives each packet one fate.
func (s *scaler) scaleEntries() {
	s.transport.backward(s.sums, s.weights)
	for i, c := range s.in.counts {
		n, claims := float64(c.n), s.sums[c.batch]
		dummy := odds(1 - min(float64(s.sent.mean[i])/n, certain))
		all := claims + float64(s.unseen[c.batch]) + dummy

		// Scaling nears certainty slowly, so exits that no other packet can claim
		// count in full.
		chance := max(1-dummy/all, min(claims*float64(s.scale[i]), 1))
		s.matchedIn[i], s.scale[i] = float32(chance*n), float32(1/all)
	}
}

// learnRates takes a step of EM for each sender's share of real packets.
func (s *scaler) learnRates() {
	for _, entries := range s.in.byUser {
		doubtful := func(e entry) bool { return s.sent.mean[e.index] < markShare*float32(s.sender.capacity(e)) }
		expected, found := pseudocount, pseudocount
		for _, e := range entries {
			if doubtful(e) {
				expected, found = expected+float64(s.sent.mean[e.index]), found+float64(s.matchedIn[e.index])
			}
		}
		for _, e := range entries {
			if doubtful(e) {
				s.sent.mean[e.index] = min(s.sent.mean[e.index]*float32(found/expected), certain*markShare*float32(e.n))
			}
		}
	}
}
