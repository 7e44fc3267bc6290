// Package totals gives estimates by epoch for observers that find only each pair's
// messages over the whole window.
package totals

import (
	"cmp"
	"context"
	"slices"

	"github.com/mixaudit/mixaudit/trace"
)

// A Contact is a receiver, and a sender's messages to it.
type Contact struct {
	To       trace.Receiver
	Messages float64
	Chance   float64 // that there is any; 0 if it is not known
}

// Estimates divide each pair's total among the epochs as its sender's messages are.
// They are a [trace.Shortlist].
type Estimates struct {
	Frame    trace.Frame
	Contacts [][]Contact // of each sender, in order
	ByEpoch  [][]float64 // each sender's shares
}

// New returns estimates with no contacts.
func New(frame trace.Frame) *Estimates {
	return &Estimates{frame, make([][]Contact, len(frame.Senders)), make([][]float64, len(frame.Senders))}
}

// Pair returns a pair's mean messages, and its chance of contact.
func (e *Estimates) Pair(ctx context.Context, p trace.Pair) (trace.Series, error) {
	if err := cmp.Or(ctx.Err(), e.Frame.CheckPair(p)); err != nil {
		return trace.Series{}, err
	}
	s, contacts := trace.Series{Mean: make([]float64, e.Frame.Epochs)}, e.Contacts[p.From]
	if i, ok := slices.BinarySearchFunc(contacts, p.To, func(c Contact, to trace.Receiver) int { return cmp.Compare(c.To, to) }); ok {
		for epoch, share := range e.ByEpoch[p.From] {
			s.Mean[epoch] = share * contacts[i].Messages
		}
		s.PContact = contacts[i].Chance
	}
	return s, nil
}

// Receivers lists a sender's contacts.
func (e *Estimates) Receivers(from trace.Sender) (list []trace.Receiver) {
	if from < 0 || int(from) >= len(e.Contacts) {
		return nil
	}
	for _, c := range e.Contacts[from] {
		list = append(list, c.To)
	}
	return list
}
