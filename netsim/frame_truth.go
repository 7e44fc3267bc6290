package netsim

import (
	"errors"
	"io"
	"math"
	"regexp"
	"strconv"

	"github.com/mixaudit/mixaudit/internal/table"
)

var truthSchema = table.Schema{
	Columns: []table.Column{
		{Titles: []string{"source", table.FromTitles}},
		{Titles: []string{"destination", table.ToTitles}},
		{Kind: table.Number, Titles: []string{"packets", "count counts messages", "sent generated"}},
		{Kind: table.Number, Titles: []string{"cover"}, Optional: true},
		{Kind: table.Number, Titles: []string{"delivered"}, Optional: true},
		{Kind: table.Number, Titles: []string{"undelivered"}, Optional: true},
	},
	Advice: `start the file with a header that names the columns "source", "destination" and "packets"`,
}

// wholeAsFloat matches a number with a point or an exponent, but not 1.000, which may be a thousand.
var wholeAsFloat = regexp.MustCompile(`^\d+(\.(0|00|0{4,})|(\.\d+)?[eE]\+?\d+)$`)

// numberedDevice finds the device 7 by 7.0 or 7e0, as a table of floats writes it, unless
// that is another's name. A spreadsheet may have rounded a number past the limit of devices.
func numberedDevice(field string, t *Topology) (Device, bool) {
	if _, taken := t.Device(field); taken || !wholeAsFloat.MatchString(field) {
		return NoDevice, false
	}
	if x, err := strconv.ParseFloat(field, 64); err == nil && x <= MaxDevices && x == math.Trunc(x) {
		return t.Device(strconv.Itoa(int(x)))
	}
	return NoDevice, false
}

// ReadTruth is [ParseTruth] for the file at path.
func ReadTruth(path string, t *Topology) (Truth, error) {
	return table.ReadFile(path, func(r io.Reader) (Truth, error) { return ParseTruth(r, t) })
}

// ParseTruth reads the true flows of a record: a table with the columns source,
// destination and packets. An optional column, cover, counts a pair's packets that carry
// nothing, and that the score must set aside. Another, delivered, counts those of
// its real packets that arrived; or undelivered those that did not, of which only the sum matters.
func ParseTruth(r io.Reader, topology *Topology) (Truth, error) {
	t, err := table.NewReader(r, truthSchema, table.Settings{})
	if err != nil {
		return Truth{}, err
	}
	device := func(column int) Device {
		d, ok := numberedDevice(t.Field(column), topology)
		if !ok {
			d, ok = topology.Device(t.Name(column))
		}
		if !ok {
			t.Failf("no device is named %q: write it as the record does, or give a topology that has it", t.Name(column))
		}
		return d
	}
	add := func(flows *[]FlowCount, column int) {
		switch f := (FlowCount{Flow{device(0), device(1)}, t.Int(column, math.MaxInt32)}); {
		case f.Packets == 0:
		case f.Source == f.Destination:
			t.Failf("the source %q is its own destination", topology.Names()[f.Source])
		case len(*flows) == MaxFlows:
			t.Failf("more than the limit of %d flows", MaxFlows)
		default:
			*flows = append(*flows, f)
		}
	}
	truth := Truth{Devices: topology.Devices(), LostKnown: true}
	for t.Next() {
		add(&truth.Flows, 2)
		if t.Titled(3, "cover") && t.Field(3) != "" {
			add(&truth.Cover, 3)
		}
		switch {
		case t.Titled(4, "delivered") && t.Field(4) != "":
			truth.Lost += max(0, t.Int(2, math.MaxInt32)-t.Int(4, math.MaxInt32))
		case t.Titled(5, "undelivered") && t.Field(5) != "":
			truth.Lost += t.Int(5, math.MaxInt32)
		case t.Int(2, math.MaxInt32) > 0:
			truth.LostKnown = false
		}
	}
	if t.Err() != nil {
		return Truth{}, t.Err()
	}
	if len(truth.Flows) == 0 {
		return Truth{}, errors.New("the file has no flow with a packet")
	}
	t.Count(len(truth.Flows), "flows")
	return truth, nil
}
