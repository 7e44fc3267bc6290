package propagation

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/sda/internal/totals"
	"github.com/mixaudit/mixaudit/trace"
)

// estimates collect messages by epoch and by pair, in any order.
type estimates struct{ *totals.Estimates }

func newEstimates(frame trace.Frame) estimates { return estimates{totals.New(frame)} }

func (e estimates) date(from trace.Sender, epoch int, messages float64) {
	if e.ByEpoch[from] == nil {
		e.ByEpoch[from] = make([]float64, e.Frame.Epochs)
	}
	e.ByEpoch[from][min(epoch, e.Frame.Epochs-1)] += messages
}

func (e estimates) add(p trace.Pair, messages, talks float64) {
	if messages > 0 {
		e.Contacts[p.From] = append(e.Contacts[p.From], totals.Contact{To: p.To, Messages: messages, Chance: talks})
	}
}

// sorted puts the contacts in order, and turns each sender's messages into shares.
func (e estimates) sorted() *totals.Estimates {
	for from, contacts := range e.Contacts {
		if slices.SortFunc(contacts, func(a, b totals.Contact) int { return cmp.Compare(a.To, b.To) }); len(contacts) > 0 {
			floats.Scale(1/floats.Sum(e.ByEpoch[from]), e.ByEpoch[from])
		}
	}
	return e.Estimates
}
