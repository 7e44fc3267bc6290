package guard

import (
	"cmp"
	"context"
	"slices"

	"github.com/mixaudit/mixaudit/trace"
)

// A contact is a receiver, and a sender's messages to it over the whole window.
type contact struct {
	to       trace.Receiver
	messages float64
	chance   float64 // that there is any; 0 unless they were sampled
}

// estimates divide each pair's total among the epochs as its sender's packets are.
// They are a [trace.Shortlist].
type estimates struct {
	frame    trace.Frame
	contacts [][]contact // of each sender, in order
	byEpoch  [][]float64 // each sender's shares
}

func newEstimates(frame trace.Frame) *estimates {
	return &estimates{frame, make([][]contact, len(frame.Senders)), make([][]float64, len(frame.Senders))}
}

// date sets a sender's shares of the epochs.
func (e *estimates) date(from int, sent []cell, g *grid) {
	shares := make([]float64, e.frame.Epochs)
	var total float64
	for _, c := range sent {
		total += c.n
	}
	for _, c := range sent {
		shares[g.epochOf(c.round)] += c.n / total
	}
	e.byEpoch[from] = shares
}

func (e *estimates) Pair(ctx context.Context, p trace.Pair) (trace.Series, error) {
	if err := cmp.Or(ctx.Err(), e.frame.CheckPair(p)); err != nil {
		return trace.Series{}, err
	}
	s, contacts := trace.Series{Mean: make([]float64, e.frame.Epochs)}, e.contacts[p.From]
	if i, ok := slices.BinarySearchFunc(contacts, p.To, func(c contact, to trace.Receiver) int { return cmp.Compare(c.to, to) }); ok {
		for epoch, share := range e.byEpoch[p.From] {
			s.Mean[epoch] = share * contacts[i].messages
		}
		s.PContact = contacts[i].chance
	}
	return s, nil
}

func (e *estimates) Receivers(from trace.Sender) (list []trace.Receiver) {
	if from < 0 || int(from) >= len(e.contacts) {
		return nil
	}
	for _, c := range e.contacts[from] {
		list = append(list, c.to)
	}
	return list
}
