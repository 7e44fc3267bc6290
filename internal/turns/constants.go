package turns

// These are round figures for mail and calls.
const (
	quickestReply = 30  // seconds; the law of lags is flat below it
	longestReply  = 900 // seconds; a longer lag says more of two users' hours than of their contact
	hour          = 3600

	// Where many sends come within longestReply the window is shorter, to bound the work. It then
	// usually holds between so many, and about passedInAll for all sends together.
	fewestPassed, mostPassed, passedInAll = 8, 64, 20_000_000

	exchangesPerUser = 3     // before any is seen
	leastChance      = 0.005 // a less likely exchange is dropped
	refits           = 2     // more change nothing
)

// receiptLags are the windows, in seconds, in which a receipt may come.
var receiptLags = [...]float64{0.25, 0.5, 1, 2, 4, 8, 16}

// replyCounts are the numbers of quick replies that an exchange may expect each way. Their
// prior falls as the number.
var replyCounts = [...]float64{0.3, 0.7, 1.5, 3, 7, 15, 40, 100}
