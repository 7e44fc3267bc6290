package matching

// The model's constants. Its weights are fitted, and are in fitted.go.
const (
	// The beta prior on the share of a dyad's messages that open a cell. Two to one is
	// about what logs have; the fitted weights correct it.
	priorCells, priorRepeats = 2, 1

	// Replies make a user's input and output rise together, and so does mail to oneself.
	// The counts cannot tell which it is, and such mail is rare and tells nothing.
	selfMailOdds = 0.01

	hourConcentration = 20 // of the von Mises kernel for the same time of day: about an hour
	communities       = 8  // enough for an organisation's teams, and cheap to sample
	affinityShape     = 1  // of the gamma prior on two communities' affinity, whose mean is 1

	// A user's sending and receiving are correlated by at least sameUserCorrelation. The log odds that
	// namesakes are one user rise from -nameOdds to nameOdds with their share of the traffic.
	sameUserCorrelation, nameOdds = 0.04, 2

	// knownBonus is the log odds for a pair that the observer knows of. It is finite,
	// since the knowledge may be wrong.
	knownBonus = 12

	// weightPerSlot is a first guess at the prior weights of a sender's next message,
	// summed over the receivers, for each message that it sends in a slot.
	weightPerSlot = 3

	firstConcentration = 4 // of a static profile, until it is learnt

	// The fitted prior of bursts is mixed with one of steady contacts, a Pólya urn, which
	// holds regular pairs together. A chain warms up with more of it.
	warmShare, ownShare = 0.6, 0.4
	urnBursts           = 1    // the weight of large cells in the urn, for every other chain
	steadyDyads         = -1.8 // the urn's log weight for each dyad

	// Senders who are no burstier than a Poisson process, whose burstiness is 1, get
	// regularShare of the steady prior. Real logs have from 1.6 to 20.
	regularBurstiness, usualBurstiness = 1.1, 1.5
	leastIdentified                    = 0.6 // the probability of a typical message's packet, to tell that
	regularShare                       = 0.9

	// The parts of a probability that are taken off if all is in doubt; see Posterior.trust.
	unbelievedDoubt, minorContactDoubt = 0.3, 0.2
	blurredBelief                      = 0.8 // of belief propagation's opinion counts in a huge crowd, or if the counts are inexact
	fewForShare                        = 5   // messages are added to a user's, as a share of few says little
)

// The starts. None of these changes the posterior, only how soon it is reached.
const (
	leastAnonymity   = 2    // in nats; with fewer sources a chain finds its own way
	inexactAnonymity = 4.45 // with more, and inexact counts, it needs the fit of mutual profiles
	leastForField    = 0.2  // the probability of a typical message's packet, on the clearer side
	leastCount       = 0.05 // a smaller expected count is left out

	// Below these shares of a typical link's likelihood, an input is overdue; is left
	// unmatched, if there are dummies; and is a last resort.
	overdueShare, abandonedShare, unlikelyShare = 0.3, 0.03, 0.001

	// The screen supposes that a contact has this share of a user's messages. Past a
	// few, one round's messages are likely a burst, and no more evidence.
	screenedShare = 0.4
	mostScreened  = 3
	screenSteps   = 2000 // for each message, at most

	// Past hugeAnonymity, or 500 sources, localShare of a user's usual rate is that within so many slots.
	hugeAnonymity          = 6.2
	localShare, localSlots = 0.8, 6

	mostLags         = 1024 // between two senders' entries of a round, that are weighed as replies
	messagesPerReply = 4    // of an exchange, for each quick reply one way

	// A log gets about meetingBudget meetings, but between these for each message.
	meetingBudget             = 1_500_000
	fewMeetings, manyMeetings = 4, 40
)

// The mean field.
const (
	// A meeting's weight is its dyad's other messages, plus nearWeight times those that
	// are near in time. Those the other way count for replyShare.
	nearWeight, replyShare = 2, 0.3
	promptShare            = 0.6 // of the replies in a round show it by their time
	fadeSlots              = 7
	novelShare             = 0.1 // of the messages go to new contacts

	sinkhornSteps  = 2    // after each update; the factors carry over
	sharedSteps    = 3    // drop most dyads, once for all chains
	ownSteps       = 17   // follow for each chain,
	bootstrapShare = 0.7  // with this part of each round's weight drawn at random
	leastDyad      = 0.02 // a dyad with fewer messages is dropped
	leastHint      = 0.02 // a meeting with fewer gives no hint
	lastHint       = 3    // nor does one that comes so late in the race
)

// Belief propagation.
const (
	fewestBeliefSweeps, mostBeliefSweeps = 3, 10 // after more, near ties are decided by chance,
	hugeBeliefSweeps                     = 7     // and sooner in a huge crowd
	beliefStages                         = 4     // of the sweeps in between hand on their beliefs

	// Cells' sizes and users' degrees start as power laws, which then count for so many
	// cells and users against those that are found.
	sizeExponent, sizePrior            = 2.3, 10
	degreeExponent, degreePrior        = 0.6, 3
	firstSingleShare, leastSingleShare = 0.5, 0.05 // see propagation.singleShare
	bothWays                           = 1.5       // times likelier is a cell that answers one in its round

	largestCell  = 8    // a larger one counts as several
	largestExact = 32.5 // a larger count is matched only in the mean
	likelyCell   = 0.03 // the less likely are pooled
	mostRatio    = 1e4  // that one round can give a dyad
	leastChance  = 1e-3 // a less likely dyad is dropped
	leastContact = 0.01 // and a less likely contact is not handed on
)

// The levels of a dyad's activity: cells in a slot, the share of the time in each, and
// the flow between each two in a slot. They are round figures for mail and calls.
var (
	levelRates   = [levels]float32{0.002, 0.05, 0.3, 1.5, 0.9}
	levelShares  = [levels]float32{0.931, 0.049, 0.013, 0.004, 0.003}
	levelChanges = [levels][levels]float32{{1: 2e-4, 2: 3e-5, 3: 1e-5, 4: 8e-4}, {2: 1.6e-4, 3: 2e-5, 4: 5e-4}, {3: 7e-5}}
)

// The pseudocounts.
const (
	pseudocountWeight = 6         // against a message, in the first sweep
	mostRegressed     = 5_000_000 // pairs; least squares on more is slow, and finds little
	leastMutual       = 0.3       // a pair with fewer messages in the fit of mutual profiles gets none
	mostCoinciding    = 4         // messages of one round count as evidence
	mostCoincidences  = 4         // for a user; among many, chance alone would give hundreds
	leastOdds         = 0.03
	leastRivalShare   = 0.2 // of the first candidate's chance is left to each of the others
)

// contactShares are the parts of a user's messages that one contact might explain.
var contactShares = [...]float64{0.8, 0.45, 0.2, 0.07}

// The sampler.
const (
	sinkhornRounds = 3   // more make no difference, as the proposal need only be near
	copyShare      = 0.2 // of the proposals copy another packet of the sender
	retime         = 0.2 // of the steps within one pair are tried; they only move its times

	prefetchedTies, cachedDyads = 64, 20_000 // see chain.prefetch

	// A block has as many worms as give so much work for each link. A step that the prior
	// weighs counts 1, and a draw drawWork. More would mostly redraw what has just been
	// drawn, and sooner in a huge crowd, where few messages stand out.
	usualWork, hugeWork, drawWork = 4.5, 2.2, 0.15
	mostWorms                     = 64
	longestWorm                   = 30 // steps for each output; the mean is about 2

	// A block gets so many relinks for each packet, or for each of perDoubtful times those that may be unmatched.
	relinks, perDoubtful = 5, 4

	// Behind a delay a message is in so many blocks of a sweep, since each allows fewer
	// moves. A block has about leastBlock inputs or more, if so many are in reach.
	delayedVisits, leastBlock = 2, 100

	// The plan at an effort of 1; see usualPlan. Anonymity is in nats.
	crowdAnonymity, easyAnonymity   = 4, 1
	manyChains, fewChains           = 12, 2
	tinyMessages                    = 300 // so few get many chains too, as two may agree by chance
	usualSweeps                     = 120 // of all chains
	delayedWork, poolWork, easyWork = 1.6, 3, 0.5
	warmUpShare, warmUpSweeps       = 0.2, 4 // a chain warms up for the longer of these

	// Past ampleMessages there are fewer chains, and then fewer sweeps.
	ampleMessages        = 50_000
	fewMessages          = 2000 // below so many the chains are longer, by up to longestFactor
	longestFactor        = 4
	blurredMessages      = 4000 // fewer get as much work, if loops blur them,
	mostBlurredEffort    = 50   // up to this effort
	candidatesPerMessage = 8    // that are as much work as one message
)

// The fit.
const (
	firstRegroups = 40 // Gibbs steps that find the true matching's communities

	ridge = 0.004 // against a log-likelihood that is a mean over messages

	// A chain lags behind its weights, so the steps are short, and a part of each is
	// only lent until the next. That is proportional-integral control.
	keptStep = 0.1
	lentStep = 0.3
)
