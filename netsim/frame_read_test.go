package netsim_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/netsim"
	"github.com/mixaudit/mixaudit/netsim/radio"
)

func parseFrames(text string, public netsim.Public) (*netsim.Observed, error) {
	return netsim.ParseFrames(strings.NewReader(text), public, 0)
}

func TestFramesAsToolsWriteThem(t *testing.T) {
	const a, b = "02:00:00:00:00:0a", "02:00:00:00:00:0b"
	want := []netsim.Frame{
		{Time: 0, Transmitter: 0, Receiver: 1, Length: 264},
		{Time: 0.5, Transmitter: netsim.NoDevice, Receiver: 0, Length: 14},
		{Time: 2, Transmitter: 1, Receiver: netsim.NoDevice, Length: 90},
	}
	for name, text := range map[string]string{
		"ours":         "time,transmitter,receiver,length\n0,A,B,264\n0.5,,A,14\n2,B,,90\n",
		"out of order": "length;Time (ms);to;from\n90;2;-1;B\n264;0;B;A\n14;0,5;A;NA\n",
		"tshark":       "frame.time_epoch,wlan.sa,wlan.ta,wlan.ra,frame.len\n0.000000000,x,A,B,264\n0.5,,,A,14\n1,,,,9\n2,x,B,ff:ff:ff:ff:ff:ff,90\n",
		"tshark, bare": "0\tA\tB\t264\n0.5\t\tA\t14\n2\tB\t33:33:00:00:00:01\t90\n",
		"dates":        "time,tx,rx,bytes\n2024-05-01 12:00:00,A,B,264\n2024-05-01 12:00:00.5,,A,14\n2024-05-01 12:00:02,B,Broadcast,90\n",
	} {
		o, err := parseFrames(strings.NewReplacer("Broadcast", "Broadcast", "NA", "NA", "A", a, "B", b).Replace(text), netsim.Public{})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if !slices.Equal(o.Frames(), want) || o.Topology().Links() != 2 || o.Public().Features != netsim.InferredLinks {
			t.Errorf("%s: got %v with %v", name, o.Frames(), o.Public().Features)
		}
	}
}

func TestFaultyFramesAreRefused(t *testing.T) {
	line := netsim.Public{Topology: testenv.Must(netsim.Line(3))}
	for text, want := range map[string]string{
		"time,transmitter\n":                "no frame",
		"time,transmitter\n1,7\n":           `line 2: the topology has no device named "7"`,
		"time,transmitter\n1,0\nsoon,1\n":   "line 3",
		"time,transmitter,length\n1,0,-5\n": "line 2",
		"0.1,0,40\n0.2,1,40\n":              "which column is which",
	} {
		if _, err := parseFrames(text, line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	if _, err := parseFrames("time,transmitter\n1,a\n1,b\n", netsim.Public{}); err == nil || !strings.Contains(err.Error(), "give the topology") {
		t.Errorf("frames that show no link: got %v", err)
	}
}

func TestAGivenTopologyGainsTheLinksShown(t *testing.T) {
	line := testenv.Must(netsim.Line(3))
	unheard, _ := line.Link(2, 1)
	o := testenv.Must(parseFrames("time,transmitter,receiver\n1,0,2\n", netsim.Public{Topology: line, Unheard: []netsim.Link{unheard}}))
	if l, _ := o.Topology().Link(2, 1); o.Topology().Links() != 6 || o.Heard(l) || len(o.Public().Unheard) != 1 || o.Public().Has(netsim.InferredLinks) {
		t.Errorf("got %d links, of which %v are unheard", o.Topology().Links(), o.Public().Unheard)
	}
}

func TestFloodsShowTheirTopology(t *testing.T) {
	grid := testenv.Must(netsim.Grid(4, 4))
	run := testenv.Must(netsim.Simulate(t.Context(), netsim.Scenario{
		Topology: grid, Medium: radio.Network{Modem: radio.LoRa{}, Protocol: radio.Flooding{HopLimit: 7}}, Flows: 10, Rate: 0.05,
	}, 1))
	var file strings.Builder
	if err := netsim.WriteFrames(&file, run.Observed); err != nil {
		t.Fatal(err)
	}
	inferred, found := testenv.Must(parseFrames(file.String(), netsim.Public{})).Topology(), 0
	for l := range netsim.Link(grid.Links()) {
		if _, ok := inferred.Link(grid.Ends(l)); ok {
			found++
		}
	}
	// A missing link costs the observer more than a false one does.
	if pairs := 16 * 15; found < grid.Links()*9/10 || inferred.Links()-found > (pairs-grid.Links())/3 {
		t.Errorf("%d of %d links are among the %d inferred", found, grid.Links(), inferred.Links())
	}
}

func TestTruthIsReadAsWritten(t *testing.T) {
	line := testenv.Must(netsim.Line(3))
	flow := func(s, d netsim.Device, n int) netsim.FlowCount {
		return netsim.FlowCount{Flow: netsim.Flow{Source: s, Destination: d}, Packets: n}
	}
	want := netsim.Truth{Devices: 3, Lost: 5, Flows: []netsim.FlowCount{flow(0, 2, 7)}, Cover: []netsim.FlowCount{flow(0, 2, 1), flow(1, 0, 4)}}
	var file strings.Builder
	if err := netsim.WriteTruth(&file, line, want); err != nil {
		t.Fatal(err)
	}
	if got := testenv.Must(netsim.ParseTruth(strings.NewReader(file.String()), line)); !slices.Equal(got.Flows, want.Flows) || !slices.Equal(got.Cover, want.Cover) || got.Lost != want.Lost {
		t.Errorf("got %v", got)
	}
	if got := testenv.Must(netsim.ParseTruth(strings.NewReader("source,destination,packets,delivered\n0,2,7,4\n1,0,2,\n0,1,3,4"), line)); got.Lost != 3 {
		t.Errorf("%d packets are lost, want 3", got.Lost)
	}
	for rows, known := range map[string]bool{"0,2,7,7\n1,0,0,": true, "0,2,7,7\n1,0,2,": false} {
		if got := testenv.Must(netsim.ParseTruth(strings.NewReader("source,destination,packets,delivered\n"+rows), line)); got.LostKnown != known {
			t.Errorf("%q: LostKnown is %v", rows, got.LostKnown)
		}
	}
	for _, row := range []string{"0.0,2.0,7.0", "0E+00,2E+00,7e0", "0.000000e+00,2.000000e+00,7.000000e+00"} {
		if got := testenv.Must(netsim.ParseTruth(strings.NewReader("source,destination,packets\n"+row), line)); !slices.Equal(got.Flows, want.Flows) {
			t.Errorf("%s: got %v", row, got.Flows)
		}
	}
	for row, cause := range map[string]string{"0,1.000,1": `named "1.000"`, "0,1.5,1": `named "1.5"`, "0,9,1": `no device is named "9"`, "1,1,1": "its own destination", "0,1,0": "no flow", "0,1,-2": "line 2"} {
		if _, err := netsim.ParseTruth(strings.NewReader("source,destination,packets\n"+row), line); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", row, err, cause)
		}
	}
}
