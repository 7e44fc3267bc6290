// Package matching samples who sent each packet that left a mix.
//
// Every real output came from one real input, so an explanation of all that was
// observed is a matching of inputs to outputs. Its posterior weight is the likelihood
// of its delays and of its unmatched packets, times a prior on who writes to whom and
// when. [Sample] runs several Markov chains, and a [Posterior] summarises their draws.
//
//   - The data: problem.go, nodes.go and slots.go.
//   - The prior: terms.go defines it, prior.go and graph.go tabulate it, and edit.go
//     weighs one more message. fit.go gives the weights in fitted.go.
//   - The starts (hints.go): on the likeliest dyads (rounds.go, screen.go), belief
//     propagation (propagation.go, beliefs.go), a mean field (meanfield.go) or simple
//     fits and tests (pseudocount.go) guide each chain's first matching (start.go).
//   - The chain: a sweep (sweep.go) takes one block of packets at a time (block.go).
//     Its moves (moves.go) draw links from a proposal (proposal.go), and each step is
//     weighed exactly (replace.go) on the dyads of dyad.go.
//   - The result: store.go, posterior.go and series.go.
package matching
