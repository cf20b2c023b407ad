package yamledit

import "slices"

// slot is one entry of an edited collection.
type slot struct {
	key, value *Value
	// from is the index of the entry whose text the slot starts from, or noEntry.
	from int
	// copied is set where an earlier slot has the same entry.
	copied bool
}

// planItems pairs a sequence's new items with the entries that they come from.
func planItems(have, want *Value) []slot {
	places := make(map[*Value]int, len(have.entries))
	for i, e := range have.entries {
		places[e.value] = i
	}
	used := make([]bool, len(have.entries))
	slots := make([]slot, len(want.items))
	for i, item := range want.items {
		slots[i] = slot{value: item, from: noEntry}
		// A copy of the text would define its anchors twice.
		if from, own := places[item.origin]; own && (!used[from] || !item.holdsAnchor) {
			slots[i].from, slots[i].copied, used[from] = from, used[from], true
		}
	}
	return slots
}

// planFields keeps a mapping's entries in their order, and puts each new field after the entry of
// the field before it.
func (p *printer) planFields(have, want *Value) []slot {
	wanted := make(map[string]field, len(want.fields))
	added := map[int][]slot{}
	last := noEntry
	for _, f := range want.fields {
		wanted[f.key.text] = f
		if f.from == noEntry {
			added[last] = append(added[last], slot{key: f.key, value: f.value, from: noEntry})
		}
		last = max(last, f.from)
	}
	slots := added[noEntry]
	for i, e := range have.entries {
		slots = append(append(slots, p.planEntry(e, i, wanted)...), added[i]...)
	}
	return slots
}

func (p *printer) planEntry(e entry, index int, wanted map[string]field) []slot {
	var slots []slot
	asWritten := slot{key: e.key, value: e.value, from: index}
	if !e.isMerge() {
		f, stays := wanted[e.key.text]
		if !stays {
			return nil
		}
		if f.from == index {
			asWritten.value = f.value
		}
		return append(slots, asWritten)
	}
	// A merge key cannot take a field away, and parsers disagree on overriding one, so a merge with
	// a changed field is written out.
	intact := true
	seen := map[string]bool{}
	for _, merged := range slices.Backward(e.fields()) {
		f, stays := wanted[merged.key.text]
		setsField := stays && f.from == index && !seen[merged.key.text]
		seen[merged.key.text] = true
		if setsField {
			slots = append(slots, slot{key: f.key, value: f.value, from: noEntry})
		}
		intact = intact && stays && (!setsField || f.value == merged.value)
	}
	if intact && !p.isStale(e.value) {
		return []slot{asWritten}
	}
	slices.Reverse(slots)
	return slots
}
