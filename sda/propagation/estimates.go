package propagation

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/trace"
)

// A contact is a receiver of one sender.
type contact struct {
	to              trace.Receiver
	messages, talks float64
}

// estimates divide each pair's messages among the epochs as its sender's are. They
// are a [trace.Shortlist].
type estimates struct {
	frame    trace.Frame
	contacts [][]contact // of each sender, in order
	byEpoch  [][]float64 // each sender's messages, and once sorted their shares
}

func newEstimates(frame trace.Frame) *estimates {
	return &estimates{frame, make([][]contact, len(frame.Senders)), make([][]float64, len(frame.Senders))}
}

func (e *estimates) date(from trace.Sender, epoch int, messages float64) {
	if e.byEpoch[from] == nil {
		e.byEpoch[from] = make([]float64, e.frame.Epochs)
	}
	e.byEpoch[from][min(epoch, e.frame.Epochs-1)] += messages
}

func (e *estimates) add(p trace.Pair, messages, talks float64) {
	if messages > 0 {
		e.contacts[p.From] = append(e.contacts[p.From], contact{p.To, messages, talks})
	}
}

func (e *estimates) sorted() *estimates {
	for from, contacts := range e.contacts {
		if slices.SortFunc(contacts, func(a, b contact) int { return cmp.Compare(a.to, b.to) }); len(contacts) > 0 {
			floats.Scale(1/floats.Sum(e.byEpoch[from]), e.byEpoch[from])
		}
	}
	return e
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
		s.PContact = contacts[i].talks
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
