package capture

import (
	"fmt"
	"slices"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	// complete is the share of the real packets that a truth must account for. Were a
	// tenth missing, not even a perfect observer would be right 9 times in 10.
	complete = 0.95

	// agreeing is the share of a truth's messages that must be found in the capture.
	agreeing = 0.8
)

// mismatch is the doubt about a truth that is not the capture's. Real pairs that it
// lacks would count as the observer's mistakes, and pairs that were never sent as hidden.
// Among dummies a message may wait for its slot, so its entry need not be found, unless the
// truth also has other exits than the capture.
func mismatch(o *trace.Observed, messages []trace.Message, entries []int32, strangers unscored, otherExits bool) string {
	model := o.Delay()
	in, out := packets(o)
	known, linked := len(messages)+strangers.sent, float64(in)*(1-model.Lost())
	covered := o.Public().Cover.Rate() > 0
	if additive := o.Public().Cover.Additive(); covered && additive.Loop+additive.Deliver == 0 { // every exit is real
		known, linked = len(messages)+strangers.received, float64(out)*(1-model.Untapped())
	} else if covered {
		linked = 0
	}
	if float64(known) < complete*linked-1 {
		return fmt.Sprintf("the truth has only %d messages for %.0f packets, so it is incomplete, or the rest is cover traffic that was not declared", known, linked)
	}

	entered, due, left := followMessages(o, messages, entries)
	switch {
	case entered < agreeing*float64(len(messages)) && (!covered || !model.Continuous() || otherExits):
		return fmt.Sprintf("only %s of the truth's messages can be found entering the mix", words.Percent(entered/float64(len(messages))))
	case left < agreeing*due-1:
		return fmt.Sprintf("only %s of the truth's messages can be found reaching their receivers when the delay allows: the truth names other users, a clock is off, or a tap missed them",
			words.Percent(left/due))
	}
	return ""
}

// followMessages counts the messages that entered, those of them that should be seen to
// leave, and those that can each be given an exit of their own to their receiver.
func followMessages(o *trace.Observed, messages []trace.Message, entries []int32) (entered, due, left float64) {
	byReceiver := make([][]int32, len(o.Frame().Receivers))
	for i, m := range messages {
		if entries[i] >= 0 {
			byReceiver[m.To] = append(byReceiver[m.To], entries[i])
			entered, due = entered+1, due+1-o.Delay().Unseen(int(entries[i]))
		}
	}
	for to, own := range byReceiver {
		slices.Sort(own)
		received, taken := o.Received(trace.Receiver(to)), int32(0)
		for _, entry := range own {
			first, end := o.Delay().Exits(int(entry))
			for len(received) > 0 && (int(received[0].Batch) < first || taken == received[0].N) {
				received, taken = received[1:], 0
			}
			if len(received) > 0 && int(received[0].Batch) < end {
				left, taken = left+1, taken+1
			}
		}
	}
	return entered, due, left
}
