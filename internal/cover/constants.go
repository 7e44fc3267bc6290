package cover

// Numerical cut-offs. No result depends on their exact values.
const (
	tiny          = 1e-30 // keeps a divisor above 0
	negligible    = 1e-7  // a probability, or a share of a sum, that is ignored
	logNegligible = 30    // a difference of logarithms past which the smaller term is ignored
	delayTail     = 1e-5  // the share of the longest delays that is ignored
	leastRate     = 1e-20 // of dummies: rates beyond these two change nothing that can be
	mostRate      = 1e12  // counted, but would overflow
	mostLogOdds   = 5     // of a message in a segment, however many are expected
	deviations    = 6     // of a count, within which its distribution is listed
	beyondChance  = 8     // deviations of a count of dummies, past which the excess is taken as real
)

// Priors, and the EM that replaces them by each user's own rates. They are weak, and
// fitted to no log.
const (
	bursty   tail = 2 // real traffic has large bursts
	residual tail = 5 // what is left once their times have given those away

	pseudocount    = 0.5 // Jeffreys' prior for a Poisson rate
	activeOdds     = 100 // that a user has any message in the window
	leastMessages  = 0.1 // of a user in the window, so that a rate can recover
	typicalBurst   = 2.0 // messages
	leastBurst     = 1.1
	mostRateChange = 2.0 // in one step of EM
	emSteps        = 4
	sessionSteps   = 3    // the chain's rates settle sooner
	clusterSteps   = 8    // and the law of lags later
	settled        = 0.15 // EM stops when no rate changes by more than this share

	leastShareOfSlots = 0.01 // that is real, where nothing shows how many are
	mostShare         = 0.99 // of a count that is taken for real without evidence
	leastSpacing      = 0.02 // between messages, as a share of the idle time
)

// The model of the sender.
const (
	burstByChance    = 1e-5  // packets that dummies would put together less often are a burst
	burstGapExcess   = 3     // a gap marks bursts if it is this many times as common as by chance,
	burstGapCount    = 10    // and this many more
	mostBurstOdds    = 1e6   // from such a gap
	certain          = 0.999 // a probability that is taken for sure, but leaves a way out
	sureDeviations   = 4     // below a count's mean, down to which its messages are sure
	missedSlot       = 20    // the log-odds against a padded sender who is online missing one
	slotTolerance    = 0.01  // in the time of a slot of padding, as a share of the interval
	slotsInLongBatch = 4     // from which a batch's length tells their number
	leastSlotsFound  = 0.8   // of those expected, or jitter has hidden them
	offlineGaps      = 10    // mean gaps between dummies, after which a session has ended
	queueSlots       = 32    // that the rest of a burst may take

	// Messages cluster if some lag is clusterDeviations more common than by chance. Their lags are up to
	// longestLag mean gaps between dummies, with at most mostBetween of those in between.
	clusterDeviations, longestLag, mostBetween = 3, 1, 3
	leastClustered                             = 0.1 // a packet that is less likely to be in a cluster is left to the counts

	// A stream is cut into about chunksPerIdle chunks for each idle time-out: maxChunks
	// at most, and senderChunks for all of one sender's.
	chunksPerIdle = 8
	maxChunks     = 1024
	senderChunks  = 1 << 19
)

// The model of the output.
const (
	slackVariance = 1e-4 // for each packet, so that any batch's total can be met
	sharingSteps  = 12   // in which a batch's total is shared out within bounds
	flowFloor     = 0.05 // of the mean flow of messages, which is possible at any time
	scalingSteps  = 6    // of Sinkhorn's scaling
	unexplained   = 1e-9 // the weight of a packet that the mix's model cannot account for

	// Behind a continuous mix time is cut into cells of so many standard deviations of
	// the delay, or into mostCells for its whole range.
	transportCell = 0.5
	balanceCell   = 0.25
	mostCells     = 128

	surpriseOdds  = 1e-3  // of a count that the moments of its prior rule out
	leastHazard   = 0.05  // of a loop leaving, as a share of the mean, however few are in flight
	leastState    = 1e-10 // the probability of a number of loops in flight that is still followed
	lowStates     = 8     // numbers in flight that are always followed, down to 0
	stepsPerRound = 4000  // the balance's budget; past it the noise is Gaussian anyway
)

// Candidates.
const (
	leastReal = 1e-6 // an input or an output with fewer expected messages has no candidate
	markShare = 0.3  // a packet that is this likely to be real keeps its own time

	// Past pruneAbove candidates on a side, or prunePerMessage for each message, the least
	// likely are left out, as long as they hold under mostPruned of the messages.
	pruneAbove      = 50_000
	prunePerMessage = 16
	mostPruned      = 0.1

	blurFromLoops = 1.0  // loops in a standard deviation of the delay, from which times are blurred
	blursPerStep  = 30   // the least time between a user's messages from which EM starts
	blurReach     = 3    // a blurred candidate's width, over that of its likelier half
	blurredReal   = 0.98 // the most that one is believed
	leastBlurred  = 0.02 // the least that is kept
	mostLinks     = 20_000_000
)

// Hints.
const (
	hintsFromDoubt = 0.25 // the share of the messages that no time marks, from which hints are sought
	mostHintPairs  = 1 << 23
	mostHintWork   = 1 << 29 // steps
	leastStrength  = 2       // of a contact, in standard deviations: a weaker one cannot be told from none
	strengths      = 10      // each √2 times the last
	mostDegree     = 24      // of such contacts
	contactSteps   = 60
	leastHint      = 0.02
)
