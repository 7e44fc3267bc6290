package study_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics/study"
	"github.com/mixaudit/mixaudit/metrics/study/catalog"
	"github.com/mixaudit/mixaudit/netsim"
	"github.com/mixaudit/mixaudit/netsim/radio"
)

// Packets go from a through b to c, and each hop is acknowledged.
func ExampleScoreMeshCapture() {
	frames := "time,transmitter,receiver,length\n"
	for i := range 30 {
		t := float64(i*i) / 10
		frames += fmt.Sprintf("%.6f,a,b,264\n%.6f,,a,14\n%.6f,b,c,264\n%.6f,,b,14\n", t, t+0.001258, t+0.001556, t+0.002814)
	}
	observed, err := netsim.ParseFrames(strings.NewReader(frames), netsim.Public{}, 0)
	if err != nil {
		log.Fatal(err)
	}
	truth, err := netsim.ParseTruth(strings.NewReader("source,destination,packets\na,c,30\n"), observed.Topology())
	if err != nil {
		log.Fatal(err)
	}
	result, err := study.ScoreMeshCapture(context.Background(), observed, truth, catalog.FrameAdversaries(), netsim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	tracer, _ := result.Score("tracer")
	fmt.Printf("%d frames, U_norm %.2f, inconclusive: %q\n", result.Capture.Frames, tracer.UNorm.Value, result.Inconclusive)
	// Output: 120 frames, U_norm 0.00, inconclusive: ""
}

// A fixedGuess finds so many packets on one flow.
type fixedGuess netsim.FlowCount

func (g fixedGuess) Estimate(_ context.Context, o *netsim.Observed, _ netsim.Options) (netsim.Estimates, error) {
	e := netsim.NewEstimates(o.Topology())
	e.Packets[int(g.Source)*e.Devices+int(g.Destination)] = float64(g.Packets)
	return e, nil
}

func TestACapturesScoreIsDoubtedWhereItMayOverstatePrivacy(t *testing.T) {
	right, other, wrong := netsim.Flow{Source: 0, Destination: 3}, netsim.Flow{Source: 3, Destination: 1}, netsim.Flow{Source: 1, Destination: 2}
	s := netsim.Scenario{Topology: testenv.Must(netsim.Line(4)), Medium: radio.Network{}, Steps: 100}
	o := testenv.Must(netsim.Simulate(t.Context(), s, 1)).Observed
	truth := netsim.Truth{Devices: 4, Flows: []netsim.FlowCount{{Flow: right, Packets: 10}, {Flow: other, Packets: 10}}}
	for doubt, guesses := range map[string][2]fixedGuess{
		"":                       {{wrong, 20}, {wrong, 1}},
		"guard does much better": {{wrong, 20}, {right, 1}},
		"as cover":               {{wrong, 50}, {wrong, 1}},
		"not in the record":      {{wrong, 5}, {wrong, 1}},
	} {
		adversaries := []study.Adversary{{Name: "best", Adversary: guesses[0], Strength: study.Strongest}, {Name: "guard", Adversary: guesses[1]}}
		r := testenv.Must(study.ScoreMeshCapture(t.Context(), o, truth, adversaries, netsim.Options{}))
		if !strings.Contains(r.Inconclusive, doubt) || doubt == "" && r.Inconclusive != "" {
			t.Errorf("the doubt is %q, want %q", r.Inconclusive, doubt)
		}
	}
	guessed := o.Public()
	guessed.Features |= netsim.InferredLinks | netsim.Broadcast
	blind := []study.Adversary{{Name: "best", Adversary: fixedGuess{wrong, 20}, Strength: study.Strongest}}
	if r := testenv.Must(study.ScoreMeshCapture(t.Context(), testenv.Must(netsim.ObserveFrames(guessed, o.Frames(), 0)), truth, blind, netsim.Options{})); !strings.Contains(r.Inconclusive, "give the topology") {
		t.Errorf("with links that are guessed, the doubt is %q", r.Inconclusive)
	}
	guessed.Features &^= netsim.InferredLinks
	broadcasts := testenv.Must(netsim.ObserveFrames(guessed, o.Frames(), 0))
	for _, truth.LostKnown = range []bool{false, true} {
		if r := testenv.Must(study.ScoreMeshCapture(t.Context(), broadcasts, truth, blind, netsim.Options{})); strings.Contains(r.Inconclusive, "delivered column") == truth.LostKnown {
			t.Errorf("with broadcasts, and LostKnown %v, the doubt is %q", truth.LostKnown, r.Inconclusive)
		}
	}
	truth.Lost = 5
	if r := testenv.Must(study.ScoreMeshCapture(t.Context(), o, truth, blind, netsim.Options{})); !strings.Contains(r.Inconclusive, "75.0% of the packets are delivered") {
		t.Errorf("with a quarter of the packets lost, the doubt is %q", r.Inconclusive)
	}
	truth.Lost, truth.Flows[0].Packets = 0, 1000
	if r := testenv.Must(study.ScoreMeshCapture(t.Context(), o, truth, blind, netsim.Options{})); !strings.Contains(r.Inconclusive, "cannot have arrived") {
		t.Errorf("with more packets than frames, the doubt is %q", r.Inconclusive)
	}
	truth.Devices++
	if _, err := study.ScoreMeshCapture(t.Context(), o, truth, catalog.FrameAdversaries(), netsim.Options{}); err == nil {
		t.Error("the truth of another network is accepted")
	}
}

func TestARadioIsInconclusiveIfTheStrongestIsOutdone(t *testing.T) {
	right, other, wrong := netsim.Flow{Source: 0, Destination: 3}, netsim.Flow{Source: 3, Destination: 1}, netsim.Flow{Source: 1, Destination: 2}
	s := netsim.Scenario{Topology: testenv.Must(netsim.Line(4)), Medium: radio.Network{}, Given: []netsim.Flow{right, other}}
	for guess, doubt := range map[netsim.Flow]bool{right: true, wrong: false} {
		adversaries := []study.Adversary{{Name: "best", Adversary: fixedGuess{wrong, 20}, Strength: study.Strongest}, {Name: "rule", Adversary: fixedGuess{guess, 20}}}
		r := testenv.Must(study.ScoreMesh(t.Context(), s, adversaries, study.MeshOptions{Runs: 2}))
		if strings.Contains(r.Inconclusive, "rule does much better than best") != doubt {
			t.Errorf("if the rule guesses %v, the doubt is %q", guess, r.Inconclusive)
		}
	}
}
