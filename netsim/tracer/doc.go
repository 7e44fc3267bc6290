// Package tracer infers who talks to whom in a mesh by following single packets
// through the queues. It is the strongest observer of a mesh in this module.
//
// [Adversary] knows what the adversary of Manfredi and Donnay Hill knows: the
// topology, the link type, the forwarding rules and the link counts. Unlike
// theirs, it uses timing. A device that sends just after it receives is probably
// forwarding, and one that stays silent was probably the destination.
//
// # Method
//
// Each transmission carries a packet with an unknown destination, its label.
// The packet was born at the sender or is one that the sender received, and it
// is then delivered, forwarded, or still queued at the end. Belief propagation
// repeats four steps:
//
//  1. Each device pairs what left its queue with what joined it. For a first-in
//     first-out queue this is an exact forward-backward alignment. Where packets
//     can overtake each other, it is an approximate matching.
//  2. Evidence about labels passes backward through the pairs, from where packets end.
//  3. The flows' rates are estimated again, under a prior on their sizes that is
//     learnt from all of them, and in which most pairs have no flow.
//  4. The rates pass forward through the pairs, from where packets start, and the
//     forwarding rules are estimated again.
//
// The rules that it learns are φ, the rule for ties, how often links are down,
// the forwarding delay, packet loss, and the order in which packets that arrive
// together are queued. So the counts need not come from package netsim.
//
// # Frames
//
// Given frames, or counts in which a hop is no whole number of steps, it works in
// continuous time. It first learns which frames are acknowledgements, retries and
// beacons. Step 1 then pairs the rest by a learnt law of the delay, and by their
// lengths where those differ. If no frame names a receiver and single paths do not
// explain them, it follows floods instead. If much of a routed network is unheard, it
// also averages over the sets of flows that explain what was heard of each packet.
//
// # Fit
//
// Every model takes new packets to start independently of the other traffic, and
// the tracer tests that. Where no model fits, it returns [netsim.ErrMisfit] with the
// cause, and not estimates that would overstate privacy. The inference is still
// approximate, and a better observer may learn more, above all in a congested network.
package tracer
