package turns

// These are round figures for mail and calls.
const (
	quickestReply = 30  // seconds; the law of lags is flat below it
	longestReply  = 900 // seconds; a longer lag says more of two users' hours than of their contact
	hour          = 3600

	// Where more than mostPassed sends usually come within longestReply, the window is shorter.
	// That keeps the work in step with the sends.
	mostPassed = 64

	exchangesPerUser = 3     // before any is seen
	leastChance      = 0.005 // a less likely exchange is dropped
	refits           = 2     // more change nothing
)

// replyCounts are the numbers of quick replies that an exchange may expect each way. Their
// prior falls as the number.
var replyCounts = [...]float64{0.3, 0.7, 1.5, 3, 7, 15, 40, 100}
