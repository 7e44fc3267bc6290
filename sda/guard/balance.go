package guard

import (
	"cmp"
	"context"
	"slices"

	"github.com/mixaudit/mixaudit/internal/parallel"
	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/sda/internal/totals"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	balanceStep = 1     // a round of a continuous mix, in standard deviations of the delay
	firstOdds   = 0.003 // of a step in a round, before any is learnt
	trainings   = 2     // rounds of EM for those odds
	pairings    = 8     // rounds of EM for the profiles
	novelty     = 0.5   // the messages' worth of a sender's profile that is kept for any receiver
	selfMail    = 1e-3  // the weight of writing to oneself, which is what a late loop looks like
	unexplained = 2e-3  // the messages in a round whose sending was missed
)

// Balance is the observer that suits loop dummies. A user's packets in, shifted by
// the delay, less the user's packets out, sum to a balance in which loops leave only
// the noise of those in flight. A real message leaves a lasting step: up at its
// sender, and down at its receiver. A hidden Markov chain finds the steps, and EM
// pairs them by time while it learns each sender's profile. Where loops are so heavy
// that the steps' times are vague, a Markov chain samples all users' steps together.
//
// Other dummies, and lost loops, pass for messages. Without loops every packet does.
type Balance struct{}

// Estimate implements [trace.Estimator].
func (Balance) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	g, err := newGrid(o, opt, balanceStep)
	if err != nil {
		return nil, err
	}
	frame := o.Frame()
	sent, received := make([][]cell, len(frame.Senders)), make([][]cell, len(frame.Receivers))
	for to := range received {
		received[to] = g.series(o.Received(trace.Receiver(to)))
	}
	e, balances, steps := totals.New(frame), make([][]departure, len(received)), make([][]cell, len(received))
	err = parallel.For(ctx, len(sent), opt.Workers, opt.Progress, func(_ context.Context, from int) error {
		leaving := g.departures(g.series(o.Sent(trace.Sender(from))))
		if self, ok := frame.Receiver(frame.Senders[from]); ok && o.Public().Features()&trace.LoopDummies != 0 {
			balances[self] = balanceOf(leaving, received[self])
			sent[from], received[self], steps[self] = findSteps(balances[self], g)
		} else {
			for _, d := range leaving {
				if d.n > 0 {
					sent[from] = append(sent[from], d.cell)
				}
			}
		}
		e.ByEpoch[from] = g.epochShares(sent[from])
		return nil
	})
	if err != nil {
		return nil, err
	}
	if s := newSampler(g, balances, steps, seed.Rand(opt.Seed, "balance")); s != nil {
		contacts, err := s.contacts(ctx)
		if err != nil {
			return nil, err
		}
		for from, name := range frame.Senders {
			if self, ok := frame.Receiver(name); ok {
				e.Contacts[from] = contacts[self]
			}
		}
		return e, nil
	}
	out, err := newOutput(ctx, received)
	if err != nil {
		return nil, err
	}
	if e.Contacts, err = pair(ctx, sent, out, frame); err != nil {
		return nil, err
	}
	return e, nil
}

// balanceOf returns a user's balance after each round in which it may change.
func balanceOf(leaving []departure, received []cell) (balance []departure) {
	var sum float64
	for len(leaving)+len(received) > 0 {
		var d departure
		if len(received) == 0 || len(leaving) > 0 && leaving[0].round <= received[0].round {
			d, leaving = leaving[0], leaving[1:]
		} else {
			d.round = received[0].round
		}
		if sum += d.n; len(received) > 0 && received[0].round == d.round {
			sum, received = sum-received[0].n, received[1:]
		}
		d.n = sum
		balance = append(balance, d)
	}
	return balance
}

// findSteps returns the expected messages that a user sent and received in each
// round, and the net steps of the balance. It learns their rate by EM.
func findSteps(balance []departure, g *grid) (sent, received, net []cell) {
	correlated := 2.0
	if !g.delay.Continuous() && g.rounds > 0 {
		stay := g.delay.Stay(int(g.rounds / 2))
		correlated = (1 + stay) / (1 - stay)
	}
	c, odds := newChain(balance, correlated), firstOdds
	var up, down []float64
	for range trainings {
		up, down = c.steps(odds)
		steps := 1.0
		for t := range up {
			steps += min(up[t]+down[t], 1)
		}
		odds = steps / float64(2*len(up)+2)
	}

	// A step up comes when the message is due, and a step down when it is there.
	blur := []float64{1}
	if !g.delay.Flushes() {
		blur = []float64{0.1, 0.25, 0.3, 0.25, 0.1}
	}
	var blurred []cell
	for t, d := range balance {
		if up[t]+down[t] > leastStep {
			net = append(net, cell{d.round, up[t] - down[t]})
		}
		if down[t] > leastStep {
			received = append(received, cell{d.round, down[t]})
		}
		for k, share := range blur {
			if round := d.round + int64(k-len(blur)/2); up[t] > leastStep && round >= 0 && round < g.rounds {
				blurred = append(blurred, cell{round, up[t] * share})
			}
		}
	}
	slices.SortStableFunc(blurred, func(a, b cell) int { return cmp.Compare(a.round, b.round) })
	for _, c := range blurred {
		sent = appendCell(sent, c.round, c.n)
	}
	return sent, received, net
}

// pair shares each received message among the senders, by their messages of that
// round and their profiles, and learns the profiles from the shares.
func pair(ctx context.Context, sent [][]cell, out output, frame trace.Frame) ([][]totals.Contact, error) {
	contacts, receivers := make([][]totals.Contact, len(sent)), len(frame.Receivers)
	profile, got := make([]float64, receivers), make([]float64, receivers)
	setProfile := func(from int) {
		var total float64
		for _, c := range sent[from] {
			total += c.n
		}
		for to := range profile {
			profile[to] = novelty / float64(receivers) / (total + novelty)
		}
		for _, c := range contacts[from] {
			// A fraction of a message is discounted, or it would confirm itself.
			profile[c.To] += c.Messages * c.Messages / (c.Messages + novelty) / (total + novelty)
		}
		if self, ok := frame.Receiver(frame.Senders[from]); ok {
			profile[self] *= selfMail
		}
	}
	claims := make([]float64, len(out.to))
	for range pairings {
		for i := range claims {
			claims[i] = unexplained / float64(receivers)
		}
		for from := range sent {
			setProfile(from)
			for round, n := range out.during(sent[from]) {
				for i := out.start[round]; i < out.start[round+1]; i++ {
					claims[i] += n * profile[out.to[i]]
				}
			}
		}
		for from := range sent {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			setProfile(from)
			clear(got)
			for round, n := range out.during(sent[from]) {
				for i := out.start[round]; i < out.start[round+1]; i++ {
					got[out.to[i]] += n * profile[out.to[i]] * out.n[i] / claims[i]
				}
			}
			contacts[from] = contacts[from][:0]
			for to, messages := range got {
				if messages >= leastMessages {
					contacts[from] = append(contacts[from], totals.Contact{To: trace.Receiver(to), Messages: messages})
				}
			}
		}
	}
	return contacts, ctx.Err()
}
