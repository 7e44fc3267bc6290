package netsim

// A Run is the outcome of one simulation.
type Run struct {
	Observed *Observed
	Truth    Truth
	Cost     Cost
}

// Truth is what the observer tries to learn.
type Truth struct {
	Devices int
	// Flows has an entry for each real flow, so its length is the paper's F. A
	// pair that was drawn twice has two, and a flow may have no packets.
	Flows []FlowCount
	// Cover has an entry for each cover flow.
	Cover []FlowCount
	// Lost counts the real packets that a file of true flows says never arrived. A
	// simulation counts them in its [Cost] instead.
	Lost int
	// LostKnown says that the file counted them, so that 0 means none.
	LostKnown bool
}

// A FlowCount is the number of packets that a flow's source generated, whether
// or not they were delivered.
type FlowCount struct {
	Flow
	Packets int
}

// Cost is what a run spent and achieved.
type Cost struct {
	// Transmissions is D_tx of Eq. 8. It counts cover and dummy packets too,
	// and a broadcast once.
	Transmissions int
	// CoverTransmissions counts those of cover and dummy packets.
	CoverTransmissions int
	// Generated, Delivered (D_dv) and Undelivered count real packets. The last
	// are those lost, or still queued or held when the run ends.
	Generated, Delivered, Undelivered int
	// MeanDelay is the mean number of steps that a delivered real packet took,
	// 1 for a single hop with no wait. It is 0 if none was delivered.
	MeanDelay float64
	// MeanQueue is the mean, over devices and steps, of the packets of any kind
	// still queued or held after the step's transmissions. Those received in
	// that step do not count yet.
	MeanQueue float64
	// Airtime is the share of the time for which a device transmits, as a mean over
	// devices, and PeakAirtime is that of the busiest. In the paper's model a
	// transmission lasts a step.
	Airtime, PeakAirtime float64
	// Utilisation is the highest share of the time for which a device had a packet
	// ready to send. It tends to 1 if a queue grows without bound.
	Utilisation float64
}
