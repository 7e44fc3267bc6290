package natural

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"

	"github.com/mixaudit/mixaudit/internal/radix"
)

// Names numbers names as they appear, and renumbers them in natural order once
// all are known. The zero value is ready to use, and must not be copied once used.
//
// It has its own hash table, since with a million names a map's waits for
// memory take longer than all the rest of reading a log.
type Names struct {
	slots []slot          // open addressing; the length is a power of two
	text  strings.Builder // all names end to end, so that the collector has no pointers to follow
	ends  []int           // of each name in text
	sink  uint64          // keeps the loads of AddAll from being optimised away
}

type slot struct {
	key    uint64 // 0 if the slot is free
	number int32
}

// A name of up to this many bytes is its own key, and needs no comparison.
const shortName = 7

var hashSeed = maphash.MakeSeed()

func keyOf(name string) uint64 {
	if len(name) > shortName {
		return maphash.String(hashSeed, name) | 1<<63
	}
	key := uint64(1)
	for i := range len(name) {
		key = key<<8 | uint64(name[i])
	}
	return key
}

// home returns the first slot to try for a key (Fibonacci hashing).
func (n *Names) home(key uint64) int {
	i, _ := bits.Mul64((key^key>>29)*0x9e3779b97f4a7c15, uint64(len(n.slots)))
	return int(i)
}

func (n *Names) after(i int) int { return (i + 1) & (len(n.slots) - 1) }

// Add returns the name's provisional number. It keeps no reference to name.
func (n *Names) Add(name string) int32 { return n.add(name, keyOf(name)) }

func (n *Names) add(name string, key uint64) int32 {
	if 4*len(n.ends) >= 3*len(n.slots) {
		n.grow()
	}
	for i := n.home(key); ; i = n.after(i) {
		s := &n.slots[i]
		if s.key == 0 {
			*s = slot{key, int32(len(n.ends))}
			n.text.Grow(len(name)) // which doubles
			n.text.WriteString(name)
			n.ends = append(n.ends, n.text.Len())
		}
		if s.key == key && (len(name) <= shortName || n.Name(int(s.number)) == name) {
			return s.number
		}
	}
}

// Has reports whether a name was added.
func (n *Names) Has(name string) bool {
	if len(n.slots) == 0 {
		return false
	}
	key := keyOf(name)
	for i := n.home(key); n.slots[i].key != 0; i = n.after(i) {
		if s := n.slots[i]; s.key == key && n.Name(int(s.number)) == name {
			return true
		}
	}
	return false
}

// Name returns the name with a provisional number.
func (n *Names) Name(number int) string {
	start := 0
	if number > 0 {
		start = n.ends[number-1]
	}
	return n.text.String()[start:n.ends[number]]
}

// AddAll adds names, and appends their numbers. It is much faster than Add, as it
// asks for the slots of a group of names at once, in a loop with no branch to mispredict.
func (n *Names) AddAll(numbers []int32, names []string) []int32 {
	var keys [128]uint64 // their slots stay in the first-level cache
	for group := range slices.Chunk(names, len(keys)) {
		for i, name := range group {
			keys[i] = keyOf(name)
		}
		if len(n.slots) > 0 {
			var sum uint64
			for _, key := range keys[:len(group)] {
				sum += n.slots[n.home(key)].key
			}
			n.sink = sum
		}
		for i, name := range group {
			numbers = append(numbers, n.add(name, keys[i]))
		}
	}
	return numbers
}

func (n *Names) grow() {
	old := n.slots
	n.slots = make([]slot, max(2*len(old), 16))
	n.ends = slices.Grow(n.ends, 3*len(n.slots)/4-len(n.ends)) // Append's smaller steps would copy it five times over.
	for _, s := range old {
		if s.key != 0 {
			i := n.home(s.key)
			for n.slots[i].key != 0 {
				i = n.after(i)
			}
			n.slots[i] = s
		}
	}
}

// Bytes returns the length of all distinct names together.
func (n *Names) Bytes() int { return n.text.Len() }

// Len returns the number of distinct names.
func (n *Names) Len() int { return len(n.ends) }

// Sorted returns the names in natural order, and for each provisional number
// its position among them.
func (n *Names) Sorted() (sorted []string, position []int32) {
	if len(n.ends) == 0 {
		return nil, nil
	}
	common := n.commonStart()
	order := make([]radix.Item, len(n.ends))
	for i := range order {
		order[i] = radix.Item{Key: orderKey(n.Name(i)[common:]), Value: int32(i)}
	}
	new(radix.Sorter).Sort(order)
	for start, end := 0, 0; start < len(order); start = end {
		for end < len(order) && order[end].Key == order[start].Key {
			end++
		}
		slices.SortFunc(order[start:end], func(a, b radix.Item) int { return Compare(n.Name(int(a.Value)), n.Name(int(b.Value))) })
	}
	sorted, position = make([]string, len(order)), make([]int32, len(order))
	// Side by side in memory, the names are several times faster to go through in order.
	var all strings.Builder
	all.Grow(n.text.Len())
	for i, item := range order {
		start := all.Len()
		all.WriteString(n.Name(int(item.Value)))
		sorted[i], position[item.Value] = all.String()[start:], int32(i)
	}
	return sorted, position
}

// commonStart returns the length of what all names start with, up to any digit.
func (n *Names) commonStart() int {
	common := n.Name(0)
	if i := strings.IndexAny(common, "0123456789"); i >= 0 {
		common = common[:i]
	}
	for i := range n.ends {
		for !strings.HasPrefix(n.Name(i), common) {
			common = common[:len(common)-1]
		}
	}
	return len(common)
}

// orderKey packs the start of a name so that, where two keys differ, they are
// ordered as Compare orders the names. A number is led by its length.
func orderKey(name string) (key uint64) {
	shift := 64
	put := func(b byte) {
		if shift -= 8; shift >= 0 {
			key |= uint64(b) << shift
		}
	}
	for name != "" && shift > 0 {
		run := digits(name)
		if run == 0 {
			put(name[0])
			name = name[1:]
			continue
		}
		number := strings.TrimLeft(name[:run], "0")
		if put('0' + byte(min(len(number), 9))); len(number) >= 9 {
			break
		}
		for i := range len(number) {
			put(number[i])
		}
		name = name[run:]
	}
	return key
}
