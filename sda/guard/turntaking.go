package guard

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/internal/turns"
	"github.com/mixaudit/mixaudit/sda/internal/totals"
	"github.com/mixaudit/mixaudit/trace"
)

// TurnTaking is the observer that suits chat, text messages and calls. It reads only the times
// at which packets enter the mix, and names two users who often send within minutes of each
// other. So no delay hides anything from it, and no dummy that is delivered.
//
// Under cover it reads the bursts, and each session's first packet. It names no contact of a
// sender who has no namesake among the receivers, unless nobody else sent anything. Its
// scores rank pairs, and are only rough numbers of messages.
type TurnTaking struct{}

// Estimate implements [trace.Estimator].
func (TurnTaking) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	g, err := newGrid(o, opt, countingStep)
	if err != nil {
		return nil, err
	}
	if len(activeSenders(o)) == 1 { // who has nobody to take turns with
		return Counting{}.Estimate(ctx, o, opt)
	}
	names, allReal := findNamesakes(o), o.Public().Cover == trace.Cover{}
	var sends []turns.Send
	messages := make([]float64, len(names.asReceiver))
	for a := range arrivals(o) {
		if a.timed && (allReal || a.marked > 0) && names.asReceiver[a.User] >= 0 {
			sends = append(sends, turns.Send{At: a.First.Seconds(), User: int32(a.User), Real: 1})
			messages[a.User]++
		}
	}
	exchanges, err := turns.Find(ctx, sends, messages)
	if err != nil {
		return nil, err
	}
	e := totals.New(o.Frame())
	for _, x := range exchanges {
		for k, from := range x.Users {
			e.Contacts[from] = append(e.Contacts[from], totals.Contact{To: names.asReceiver[x.Users[1-k]], Messages: math.Log1p(x.Odds)})
		}
	}
	for from, contacts := range e.Contacts {
		slices.SortFunc(contacts, func(a, b totals.Contact) int { return cmp.Compare(a.To, b.To) })
		e.ByEpoch[from] = g.epochShares(g.series(o.Sent(trace.Sender(from))))
	}
	return e, nil
}
