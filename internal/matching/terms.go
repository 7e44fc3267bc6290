package matching

import (
	"fmt"
	"strings"
)

// A Term is one statistic of a matching. The log prior is their weighted sum, so it
// is an exponential family, and its weights are fitted by maximum likelihood.
//
// A dyad is two users' messages, both ways, and a cell is a dyad's messages in one slot.
type Term int

// The terms. The first two are whole laws. The others correct them, and are either
// the log ratio of two laws or grow slowly, so that they hold at any scale.
const (
	// bursty is the log probability of a generative model. Users gain contacts in
	// proportion to those they have; a dyad's cells fall in random slots; their sizes
	// are beta-geometric, and the directions beta-binomial.
	bursty Term = iota
	// steady is the same with a Poisson process of unknown rate for each dyad. Its
	// posterior is smoother, so the chains warm up in it.
	steady

	// The contact graph.
	dyads         // their number
	joinedDyads   // the same, if users both send and receive
	logDegree     // over users
	secondContact // users with two or more
	activeEnds    // log of the active slots of each dyad's two users
	burstyEnds    // log of their messages an active slot

	// A dyad's size and times.
	cells         // their number
	logCells      // over dyads
	secondCell    // dyads with two or more
	logMessages   // over dyads
	secondMessage // dyads with two or more
	lifetime      // the log odds that the cells lie between a start and an end
	logSpan       // of the share of the window between those
	unevenGaps    // log of the gaps between cells, against their mean
	nextSlot      // cells that follow each other at once

	// The cells' sizes. A repeat is any message but the first of its cell.
	evenCells     // the log odds that they are Poisson and not geometric
	largeCells    // log of the orders of each cell's repeats, which grows faster than its size
	logCellSize   // over cells
	secondInCell  // cells with two or more
	sentInAll     // over repeats, log of what both users send in an average slot
	receivedInAll // and receive
	burstyUsers   // and of their messages an active slot

	// Direction.
	oneWayShare   // log of the share of the sender's traffic that it sends, and likewise for the receiver
	oneWayLength  // log of the messages that nobody answers, if users both send and receive
	mutual        // dyads with messages both ways
	mutualLength  // log of their messages
	mutualOverlap // the share of their users' traffic that is matched the other way in its slot
	balance       // log of the product of both directions' shares
	turnInSlot    // changes of direction within a cell
	turnAcross    // and between cells

	// Entry times, of successive messages of a dyad. The lags are linear splines in log
	// time, with knots at about 5 seconds, 1.5 minutes, 10 minutes and 1.5 hours.
	untimedRepeat // within a cell, at unknown times
	untimedTurn   // the same, with a change of direction
	againSeconds
	againMinute
	againMinutes
	againHour
	replySeconds
	replyMinute
	replyMinutes
	replyHour
	sameHour // on different days, at about the same time of day

	// Terms is their number.
	Terms
)

// Weights give each term its weight.
type Weights [Terms]float64

// towards returns the weights that lie a share of the way from w to other.
func (w Weights) towards(other Weights, share float64) Weights {
	for t := range w {
		w[t] += share * (other[t] - w[t])
	}
	return w
}

// termNames are the terms' identifiers, in order.
const termNames = `
bursty steady dyads joinedDyads logDegree secondContact activeEnds burstyEnds cells logCells secondCell
logMessages secondMessage lifetime logSpan unevenGaps nextSlot evenCells largeCells logCellSize secondInCell
sentInAll receivedInAll burstyUsers oneWayShare oneWayLength mutual mutualLength mutualOverlap
balance turnInSlot turnAcross untimedRepeat untimedTurn againSeconds againMinute againMinutes
againHour replySeconds replyMinute replyMinutes replyHour sameHour`

// GoString returns the weights as a literal of this package.
func (w Weights) GoString() string {
	var b strings.Builder
	for t, name := range strings.Fields(termNames) {
		fmt.Fprintf(&b, "%s: %.2f,\n", name, w[t])
	}
	return "Weights{\n" + b.String() + "}"
}
