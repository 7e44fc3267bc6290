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

const (
	closeGap = 0.1 // of the mean gap between dummies, within which two packets count as real
	leastGap = 30  // seconds; where that is less, few conversations are as quick
)

// TurnTaking is the observer that suits chat, text messages and calls. It reads only the times
// at which packets enter the mix, and names two users who often send within minutes of each
// other. So no delay hides anything from it, and no dummy that is delivered.
//
// Under cover it reads the bursts, each session's first packet, and packets that are closer together
// than dummies come. It names no contact of a sender who has no namesake among the receivers, unless
// nobody else sent anything. Its scores rank pairs, and are no numbers of messages.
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
	names := findNamesakes(o)
	sends := slices.DeleteFunc(likelySends(o), func(s turns.Send) bool { return names.asReceiver[s.User] < 0 })
	messages := make([]float64, len(names.asReceiver))
	for _, s := range sends {
		messages[s.User]++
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

// likelySends returns the times of the packets that are marked as real, or all of them if there is no cover.
// Among the Poisson dummies of a sender who is always online, two that come close together count too.
func likelySends(o *trace.Observed) (sends []turns.Send) {
	c, last := o.Public().Cover, slices.Repeat([]float64{math.Inf(-1)}, len(o.Frame().Senders))
	var near float64
	if c.AlwaysOnline && c.Send == 0 && c.Pad == 0 && closeGap/c.Rate() >= leastGap {
		near = closeGap / c.Rate()
	}
	for a := range arrivals(o) {
		add := func(at float64) { sends = append(sends, turns.Send{At: at, User: int32(a.User), Real: 1}) }
		switch at := a.First.Seconds(); {
		case !a.timed:
		case at-last[a.User] < near:
			add(last[a.User])
			add(at)
		case a.marked > 0 || c == trace.Cover{}:
			add(at)
		}
		last[a.User] = a.Last.Seconds()
	}
	return sends
}
