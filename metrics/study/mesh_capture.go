package study

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/study/internal/runscore"
	"github.com/mixaudit/mixaudit/netsim"
)

// A MeshCapture describes a record that [ScoreMeshCapture] scored.
type MeshCapture struct {
	// Frames is 0 for link counts, and Steps for frames.
	Frames int `json:"frames,omitempty"`
	Steps  int `json:"steps,omitempty"`
	// Links counts the pairs of devices that hear each other.
	Links int `json:"links"`
	// Features lists, in words, what else the adversaries were told.
	Features string `json:"features"`
	// Flows and Packets are those of the truth, without cover traffic.
	Flows   int `json:"flows"`
	Packets int `json:"packets"`
}

// ScoreMeshCapture scores adversaries on a record of frames or link counts from outside
// this module, against its true flows. The result has one run, a Capture in place of a
// Cell, and no costs but the delivery. It is inconclusive for the reasons that [ScoreMesh]
// gives, and if the strongest adversary's estimates cast doubt on that adversary or on the truth.
func ScoreMeshCapture(ctx context.Context, o *netsim.Observed, truth netsim.Truth, adversaries []Adversary, opt netsim.Options) (MeshResult, error) {
	if err := o.Check(o.Public().Features); err != nil {
		return MeshResult{}, fmt.Errorf("study: %w", err)
	}
	if _, err := metrics.TrueFlows(truth); err != nil {
		return MeshResult{}, fmt.Errorf("study: %w", err)
	}
	if devices := o.Topology().Devices(); truth.Devices != devices {
		return MeshResult{}, fmt.Errorf("study: the truth has %d devices, and the record %d", truth.Devices, devices)
	}
	if len(adversaries) == 0 || slices.ContainsFunc(adversaries, func(a Adversary) bool { return a.Adversary == nil }) {
		return MeshResult{}, errors.New("study: an adversary is missing")
	}
	run, found := netsim.Run{Observed: o, Truth: truth}, make([]float64, len(adversaries))
	example := &MeshExample{Inferred: make([][]float64, len(adversaries))}
	keep := example.keep(run)
	record, err := runscore.Score(ctx, run, namedAdversaries(adversaries), opt, func(a int, e netsim.Estimates) {
		if found[a] = floats.Sum(e.Packets); keep != nil {
			keep(a, e)
		}
	})
	if err != nil {
		return MeshResult{}, err
	}
	r, err := summariseRuns(adversaries, []runscore.Record{record})
	r.Seed, r.Example, r.Capture = opt.Seed, example, describeCapture(run)
	r.Queue, r.Airtime, r.PeakAirtime = metrics.Mean{}, metrics.Mean{}, metrics.Mean{}
	if truth.Lost > 0 || truth.LostKnown {
		r.Delivery = metrics.Mean{Value: max(0, 1-float64(truth.Lost)/float64(r.Capture.Packets)), N: 1}
	}
	for a, adversary := range adversaries {
		if adversary.Strength >= Strongest && r.Inconclusive == "" && r.Scores[a].UNorm.N > 0 {
			r.Inconclusive = r.doubt(r.Scores[a], found[a])
		}
	}
	return r, err
}

func describeCapture(run netsim.Run) *MeshCapture {
	o := run.Observed
	c := &MeshCapture{
		Frames: len(o.Frames()), Links: o.Topology().Links() / 2, Features: o.Public().Features.String(),
		Flows: len(run.Truth.Flows), Packets: packetsOf(run.Truth.Flows),
	}
	if o.Frames() == nil {
		c.Steps = o.Steps()
	}
	return c
}

func packetsOf(flows []netsim.FlowCount) (packets int) {
	for _, f := range flows {
		packets += f.Packets
	}
	return packets
}

const (
	// clearLead is a difference in U_norm that no luck with a few packets explains.
	clearLead = 0.2
	// miscount is the factor by which the packets found may differ from the truth's.
	miscount = 2
)

// doubt returns why the score of the strongest adversary, which found so many packets,
// may overstate privacy, or nothing.
func (r MeshResult) doubt(strongest AdversaryScore, found float64) string {
	run := r.Example.Run
	sent := float64(packetsOf(run.Truth.Flows) + packetsOf(run.Truth.Cover))
	switch best, _ := r.Best(); {
	case best.UNorm.Value < clearLead:
		return "" // a leak needs no more proof
	case r.Jammed():
		return jammed(r.Delivery, leastDelivered)
	case float64(unaddressed(run)) > (1-leastDelivered)*float64(r.Capture.Packets):
		return fmt.Sprintf("%d of the truth's %d packets cannot have arrived, as the record has too few frames to their destinations", unaddressed(run), r.Capture.Packets)
	case r.outdone(strongest) != "":
		return r.outdone(strongest)
	case run.Observed.Frames() != nil && !run.Observed.Public().NoAcks && missesReplies(run.Truth, sent, found):
		return fmt.Sprintf("%s finds %.0f packets and the truth has %.0f, so replies may pass for acknowledgements: if there are none, say so with Public.NoAcks", strongest.Name, found, sent)
	case found > miscount*sent && !run.Observed.Public().Has(netsim.Dummies):
		return fmt.Sprintf("%s finds %.0f packets and the truth has %.0f, so other traffic hides the flows only in the score: list it in the truth as cover", strongest.Name, found, sent)
	case found < sent/miscount && !run.Observed.Public().Has(netsim.UnheardLinks):
		return fmt.Sprintf("%s finds %.0f packets and the truth has %.0f, so most were never sent or are not in the record", strongest.Name, found, sent)
	case run.Observed.Public().Has(netsim.InferredLinks) && run.Observed.Public().Has(netsim.Broadcast):
		return "the links are only guessed from the times, and an observer who knows them may learn much more: give the topology"
	case run.Observed.Public().Has(netsim.Broadcast) && !run.Truth.LostKnown:
		return "broadcasts do not show whether a packet arrived, and one that did not hides its destination: give the truth a delivered column"
	}
	return ""
}

// outdone says so if another adversary does much better than the strongest, unless that
// one shows a clear leak. One that joined their evidence would do better than either.
func (r MeshResult) outdone(strongest AdversaryScore) string {
	if best, _ := r.Best(); best.UNorm.Value >= clearLead && strongest.UNorm.Value > best.UNorm.Value+clearLead {
		return fmt.Sprintf("%s does much better than %s, whose model therefore misses something in this record", best.Name, strongest.Name)
	}
	return ""
}

// missesReplies reports whether so many of the packets sent may be replies as to move the
// score, and the packets found fall short by over half of those.
func missesReplies(truth netsim.Truth, sent, found float64) bool {
	packets, replies := map[netsim.Flow]int{}, 0.0
	for _, f := range truth.Flows {
		packets[f.Flow] = f.Packets
		replies += float64(min(f.Packets, packets[netsim.Flow{Source: f.Destination, Destination: f.Source}]))
	}
	return replies > clearLead*sent && found < sent-replies/2
}

// unaddressed returns the real packets for which no frame to their destination is left.
func unaddressed(run netsim.Run) (packets int) {
	o := run.Observed
	if o.Public().Has(netsim.UnheardLinks) {
		return 0
	}
	short := make([]int, run.Truth.Devices)
	for _, f := range run.Truth.Flows {
		short[f.Destination] += f.Packets
	}
	for l, total := range o.Totals() {
		_, to := o.Topology().Ends(netsim.Link(l))
		short[to] -= total
	}
	for _, n := range short {
		packets += max(0, n)
	}
	return packets
}
