package matching

import "math/bits"

// A dyad holds the messages between two nodes, both ways. Direction 0 is from the
// lower node to the higher.
type dyad struct {
	key    uint64
	events []event // in order
	summary
	pseudocount float32
	pinned      bool       // it stays in the table while it is empty
	whole       float64    // the prior's term for the summary
	bonus       [2]float32 // what the observer's knowledge adds to the log prior if a direction has a message
	at          [2]int32   // its position among the neighbours of the lower node, and of the higher
	small       [2]event   // holds the events while they are few

	// By direction, while a block is open: see [proposal].
	offer   [2]float32
	inBlock [2]int32 // messages
}

func keyOf(u, v int32) uint64 { return uint64(min(u, v))<<32 | uint64(max(u, v)) }

func (d *dyad) ends() [2]int32 { return [2]int32{int32(d.key >> 32), int32(d.key)} }

// span returns the number of slots from the first event to the last.
func (d *dyad) span() int32 {
	if len(d.events) == 0 {
		return 0
	}
	return d.events[len(d.events)-1].slot() - d.events[0].slot() + 1
}

func directionOf(from, to int32) int32 { return int32(uint32(to-from) >> 31) }

// A dyadTable finds dyads by open addressing.
type dyadTable struct {
	dyads   []dyad // the first is empty, and stands for all that are missing
	vacant  []int32
	buckets []uint64 // the top half of a key's hash, and the dyad's index
	shift   uint

	neighbours [][]neighbour // of each node
}

// A neighbour is the other node of a dyad.
type neighbour struct{ node, dyad int32 }

// newDyadTable makes room for the most dyads that there can be, as they must not move.
func newDyadTable(nodes, most int) dyadTable {
	size := bits.Len(uint(3*most/2 + 8))
	return dyadTable{dyads: make([]dyad, 1, most+1), buckets: make([]uint64, 1<<size), shift: uint(64 - size), neighbours: make([][]neighbour, nodes)}
}

const lowHalf = 1<<32 - 1

func hash(key uint64) uint64 {
	key *= 0x9e3779b97f4a7c15
	return (key ^ key>>29) * 0xbf58476d1ce4e5b9 &^ lowHalf
}

// probe returns the bucket that holds a key, or the empty one where it would go.
func (t *dyadTable) probe(key uint64) int {
	h := hash(key)
	for i := int(h >> (t.shift & 63)); ; i = (i + 1) & (len(t.buckets) - 1) {
		if b := t.buckets[i]; b == 0 || b&^lowHalf == h && t.dyads[b&lowHalf].key == key {
			return i
		}
	}
}

// find returns the index of two nodes' dyad, or 0.
func (t *dyadTable) find(u, v int32) int32 { return int32(t.buckets[t.probe(keyOf(u, v))]) }

// insert adds an empty dyad, which must be missing.
func (t *dyadTable) insert(u, v int32) int32 {
	index := int32(len(t.dyads))
	if n := len(t.vacant) - 1; n >= 0 {
		index, t.vacant = t.vacant[n], t.vacant[:n]
	} else {
		t.dyads = t.dyads[:index+1]
		t.dyads[index].events = t.dyads[index].small[:0]
	}
	key := keyOf(u, v)
	t.buckets[t.probe(key)] = hash(key) | uint64(index)
	d := &t.dyads[index]
	d.key = key
	for end, node := range d.ends() {
		d.at[end] = int32(len(t.neighbours[node]))
		t.neighbours[node] = append(t.neighbours[node], neighbour{u + v - node, index})
		if u == v {
			break
		}
	}
	return index
}

// pin returns two nodes' dyad, which then stays in the table.
func (t *dyadTable) pin(u, v int32) *dyad {
	index := t.find(u, v)
	if index == 0 {
		index = t.insert(u, v)
	}
	t.dyads[index].pinned = true
	return &t.dyads[index]
}

// remove takes out an empty dyad, and closes the gap in the buckets (Knuth's Algorithm R).
func (t *dyadTable) remove(index int32) {
	d, mask := &t.dyads[index], len(t.buckets)-1
	ends := d.ends()
	for end, node := range ends {
		list := t.neighbours[node]
		last := list[len(list)-1]
		list[d.at[end]], t.dyads[last.dyad].at[directionOf(node, last.node)] = last, d.at[end]
		t.neighbours[node] = list[:len(list)-1]
		if ends[0] == ends[1] {
			break
		}
	}
	gap := t.probe(d.key)
	for i := (gap + 1) & mask; t.buckets[i] != 0; i = (i + 1) & mask {
		if home := int(t.buckets[i] >> (t.shift & 63)); (i-home)&mask >= (i-gap)&mask {
			t.buckets[gap], gap = t.buckets[i], i
		}
	}
	t.buckets[gap], t.vacant = 0, append(t.vacant, index)
}

// apply makes an edit, and returns the index of its dyad.
func (t *dyadTable) apply(e *edit) int32 {
	index := e.dyad
	if index == 0 {
		index = t.insert(e.from, e.to)
	}
	d := &t.dyads[index]
	if d.apply(e); d.unused() {
		t.remove(index)
	}
	return index
}

func (d *dyad) unused() bool { return len(d.events) == 0 && !d.pinned }

// apply makes an edit, and turns it into the one that undoes it.
func (d *dyad) apply(e *edit) {
	if e.sign > 0 {
		d.events = append(d.events, 0)
		copy(d.events[e.at+1:], d.events[e.at:])
		d.events[e.at] = e.event
	} else {
		d.events = append(d.events[:e.at], d.events[e.at+1:]...)
	}
	d.summary, e.summary, d.whole, e.whole = e.summary, d.summary, e.whole, d.whole
	e.sign, e.degree = -e.sign, -e.degree
}
