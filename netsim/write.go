package netsim

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mixaudit/mixaudit/internal/numeric"
	"github.com/mixaudit/mixaudit/internal/table"
)

// WriteTopology writes each edge once, as CSV with the columns source and
// target. An edge list cannot hold a device that has no link.
func WriteTopology(w io.Writer, t *Topology) error {
	if t.Devices() == 0 {
		return errNoTopology
	}
	out := table.NewWriter(w, "source", "target")
	for l, from := range t.from {
		if to := t.to[l]; from < to {
			out.Text(t.names[from])
			out.Text(t.names[to])
			out.EndRow()
		}
	}
	return out.Flush()
}

// WriteObserved writes link counts as CSV with the columns step, from, to and
// count. [ParseObserved] gives them back, when told the Public and the steps.
func WriteObserved(w io.Writer, o *Observed) error {
	if err := o.Check(o.Public().Features); err != nil {
		return err
	}
	out, t := table.NewWriter(w, "step", "from", "to", "count"), o.Topology()
	for step := range o.Steps() {
		for _, c := range o.Step(step) {
			from, to := t.Ends(c.Link)
			out.Int(step)
			out.Text(t.names[from])
			out.Text(t.names[to])
			out.Int(int(c.Packets))
			out.EndRow()
		}
	}
	return out.Flush()
}

// WriteFlows writes the raw estimate of every flow, self-flows included, as CSV
// with the columns source, destination and packets.
func WriteFlows(w io.Writer, t *Topology, e Estimates) error {
	n := t.Devices()
	if n == 0 {
		return errNoTopology
	}
	if e.Devices != n || len(e.Packets) != n*n || slices.ContainsFunc(e.Packets, func(x float64) bool { return !numeric.Finite(x) }) {
		return fmt.Errorf("netsim: the estimates are not a finite number for each pair of %d devices", n)
	}
	out := table.NewWriter(w, "source", "destination", "packets")
	for i, packets := range e.Packets {
		out.Text(t.names[i/n])
		out.Text(t.names[i%n])
		out.Float(packets)
		out.EndRow()
	}
	return out.Flush()
}

// WriteFrames writes an observation's frames as CSV with the columns time,
// transmitter, receiver and length. What a frame does not show is an empty field.
func WriteFrames(w io.Writer, o *Observed) error {
	if o.Frames() == nil {
		return errors.New("netsim: the observation has link counts, and no frames")
	}
	out, names := table.NewWriter(w, "time", "transmitter", "receiver", "length"), o.Topology().Names()
	for _, f := range o.Frames() {
		out.Float(f.Time)
		for _, d := range []Device{f.Transmitter, f.Receiver} {
			if d == NoDevice {
				out.Text("")
			} else {
				out.Text(names[d])
			}
		}
		if f.Length == 0 {
			out.Text("")
		} else {
			out.Int(int(f.Length))
		}
		out.EndRow()
	}
	return out.Flush()
}

// WriteTruth writes the flows that have packets, one row a pair, as CSV with the columns
// source, destination and packets, and cover if there are cover flows. If the lost packets were
// counted, the first row has their number, under undelivered. [ParseTruth] reads it.
func WriteTruth(w io.Writer, t *Topology, truth Truth) error {
	titles, kinds := []string{"source", "destination", "packets"}, [][]FlowCount{truth.Flows}
	if len(truth.Cover) > 0 {
		titles, kinds = append(titles, "cover"), append(kinds, truth.Cover)
	}
	counted := truth.Lost > 0 || truth.LostKnown
	if counted {
		titles = append(titles, "undelivered")
	}
	packets, lost := map[Flow][2]int{}, truth.Lost
	for kind, flows := range kinds {
		for _, f := range flows {
			if !t.has(f.Source) || !t.has(f.Destination) {
				return fmt.Errorf("netsim: a flow goes %s, but there are %d devices", t.describe(f.Source, f.Destination), t.Devices())
			}
			n := packets[f.Flow]
			n[kind] += f.Packets
			packets[f.Flow] = n
		}
	}
	out := table.NewWriter(w, titles...)
	for _, f := range slices.Concat(kinds...) {
		if n := packets[f.Flow]; n != [2]int{} {
			out.Text(t.names[f.Source])
			out.Text(t.names[f.Destination])
			for kind := range kinds {
				out.Int(n[kind])
			}
			if counted {
				out.Int(lost)
				lost = 0
			}
			out.EndRow()
			delete(packets, f.Flow)
		}
	}
	return out.Flush()
}
