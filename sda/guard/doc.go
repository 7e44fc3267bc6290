// Package guard holds simple observers, which check package joint. Each uses one
// weakness of one defence, and nothing else:
//
//   - [Balance] uses that loop dummies come back, so that they cancel in the sum of
//     a user's packets in, less those out.
//   - [Counting] uses that delivered dummies go to all receivers alike, so that
//     they cancel in a table of who was active with whom.
//   - [FlowCorrelation] uses that delivered dummies come singly, while a pair's messages
//     come in a row.
//   - [Mailing] uses that a burst goes to different receivers, so that a very large
//     one leaves few out.
//   - [PartialCorrelation] uses that padding and Poisson slots hide only what enters
//     the mix, and that people who receive on the same days write to each other.
//   - [Receipts] uses that programs answer after a steady lag, which shows in the entries.
//   - [Reciprocity] uses that large batches and long delays keep each user's volume, so
//     that steady contacts still rise and fall together.
//   - [TurnTaking] uses that no mix hides when packets enter it, and that people answer
//     each other within minutes.
//
// They use none of the other observers' models. So if one of them beats package joint,
// the fault is in its model or its search, and the mix is less safe than it says.
// All answer for any mix, and give no intervals.
package guard

import "github.com/mixaudit/mixaudit/trace"

// modelled is every feature that the guards accept.
const modelled = trace.AnyDelay | trace.DroppedDummies | trace.DeliveredDummies | trace.LoopDummies | trace.Padding | trace.PoissonSlots
