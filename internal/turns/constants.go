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

const (
	narrowestBand, widestBand = 0.25, 256   // seconds, over which the lags of receipts may spread
	finestBin                 = 1.0 / 32    // of a correlogram, in seconds
	lagsInAll                 = 200_000_000 // are counted in one; if there are more, it is shorter
)

// replyCounts are the numbers of quick replies that an exchange may expect each way. Their
// prior falls as the number.
var replyCounts = [...]float64{0.3, 0.7, 1.5, 3, 7, 15, 40, 100}
