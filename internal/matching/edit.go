package matching

// An edit adds one message to a dyad, or takes one out.
type edit struct {
	from, to int32
	dyad     int32 // 0 if the dyad is not in the table
	event    event
	sign     int32

	at      int32   // the event's position
	summary         // afterwards
	whole   float64 // afterwards
	degree  int32   // the change in each node's number of contacts
}

// weigh completes an edit of a dyad, and returns the change in the log prior, apart
// from that of the contact graph. Only the events on either side of it matter.
func (m *prior) weigh(d *dyad, e *edit) float64 {
	at, slot, direction := search(d.events, e.event), e.event.slot(), e.event.direction()
	before, after := d.events[:at], d.events[at:]
	if e.sign < 0 {
		after = after[1:]
	}
	// Either sign weighs the dyad with the event against the dyad without it.
	var local float32
	first, last := int32(maxSlots), int32(0) // without it
	if len(before) > 0 {
		local, first, last = m.step(before[at-1], e.event), before[0].slot(), before[at-1].slot()
	}
	if len(after) > 0 {
		local += m.step(e.event, after[0])
		first, last = min(first, after[0].slot()), after[len(after)-1].slot()
		if len(before) > 0 {
			local -= m.step(before[at-1], after[0])
		}
	}
	e.at, e.summary, e.degree = int32(at), d.summary, 0
	others := inSlot(before, after, slot)
	if others > 0 {
		local += m.repeatBias[e.from] + m.repeatBias[e.to]
	} else {
		e.cells += e.sign
	}
	if e.messages[direction] += e.sign; min(e.messages[direction], d.messages[direction]) == 0 {
		answered := d.messages[1-direction] > 0
		if local += d.bonus[direction] + m.ends(e.from, e.to, answered); answered {
			local -= m.ends(e.to, e.from, false)
		} else {
			e.degree = e.sign
		}
	}
	gain := float64(local) + m.byCellSize[others+1] - m.byCellSize[others]
	if e.from == e.to {
		gain += m.selfMail
	}
	if e.sign > 0 {
		first, last = min(first, slot), max(last, slot)
	}
	e.whole = m.whole(e.summary, last-first+1)
	return float64(e.sign)*gain + e.whole - d.whole
}

// search returns the position of the first event that is not less than e.
func search(events []event, e event) int {
	lo, n := 0, len(events)
	for n > 1 { // without a branch that cannot be predicted
		half := n / 2
		lo += half & int((int64(events[lo+half-1])-int64(e))>>63)
		n -= half
	}
	if n == 1 && events[lo] < e {
		lo++
	}
	return lo
}

// inSlot counts the events of a slot, given the events before and after one of its times.
func inSlot(before, after []event, slot int32) int32 {
	const scanned = 4
	left, right := 0, 0
	for ; left < len(before) && before[len(before)-1-left].slot() == slot; left++ {
		if left == scanned {
			left = len(before) - search(before, firstOf(slot))
			break
		}
	}
	for ; right < len(after) && after[right].slot() == slot; right++ {
		if right == scanned {
			right = search(after, firstOf(slot+1))
			break
		}
	}
	return int32(left + right)
}
