// Package mixaudit measures how much a passive observer of an anonymity system
// learns about who talks to whom, and what it costs to make that less. It works
// offline, on logs and simulations. This package holds no code: it is the map.
//
// There are two halves, for mixes and for wireless meshes, and both have one shape:
//
//	traffic -> system under test -> Observed -> observer -> Estimates -> metrics -> report
//	                    \-> Truth ---------------------------------------^
//
// An observer is given the Observed, which holds counts, times and public facts,
// and never the Truth. One that cannot model a feature of the system refuses, and a
// refusal is reported as inconclusive, never as privacy.
//
// # Start here
//
//   - metrics/study audits a log, sweeps mesh scenarios and searches for a defence.
//   - metrics/study/catalog names the observers and mixes, and holds the default sets.
//   - metrics/report draws figures, and writes a result as one HTML page.
//   - examples holds a thin program for each of those jobs.
//
// # Mixes
//
//   - trace has logs, what an observer sees of them, and the Estimator interface.
//   - trace/mix replays traffic through a mix, with cover traffic, and gives its cost.
//   - trace/delay says how likely each entry is to have become each exit, for any mix.
//   - trace/mixnet replays it through Nym, Katzenpost or Loopix, under a threat model.
//   - trace/synth makes synthetic logs, and trace/evolution models how a pair's rate changes.
//   - trace/source says what a reader found in a file.
//   - ssd/joint is the strongest observer: all senders at once, over time.
//   - ssd is the particle filter of Danezis and Troncoso (2013), on ssd/likelihood and ssd/particle.
//   - sda and sda/combinatorial are the field's other disclosure attacks, and the floors.
//   - sda/propagation weighs every packet of a continuous mix, dummies too.
//   - sda/guard has simple observers of cover traffic and of large batches, which check the others.
//
// # Meshes
//
//   - netsim has topologies, the simulator with its defences, and the Adversary interface.
//   - netsim/radio simulates WiFi and LoRa frame by frame, and netsim/simple has two plain observers of frames.
//   - netsim/tracer is the strongest observer: it follows packets through the queues.
//   - kalman is the adversary of Manfredi and Donnay Hill (2022), and kalman/linear a general filter.
//   - netsim/tomography estimates flows from coarse counters.
//
// # Scoring and testing
//
//   - metrics has exposure, error, ROC, unlinkability and efficiency, as plain functions.
//   - metrics/users says who is worst off, and how soon.
//   - metrics/guarantee proves upper bounds on what any observer of a mix learns.
//   - metrics/report/papers repeats both papers' experiments, and checks their claims.
//   - trace/tracetest and netsim/netsimtest check an observer of your own, and generate inputs for it.
package mixaudit
