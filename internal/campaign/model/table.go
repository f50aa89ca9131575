package model

import (
	"bytes"
	"fmt"
	"slices"
)

// A Policy is a prune's.
type Policy string

// What a prune takes of each partition.
const (
	Unpruned Policy = ""
	Delete   Policy = "delete"  // its records up to the first that is not old
	Compact  Policy = "compact" // each old record whose key comes again
)

// takes reports whether a prune takes the record at i, given those that it sees.
func (p Policy) takes(seen []order, i int) bool {
	switch o := seen[i]; p {
	case Delete:
		return !slices.ContainsFunc(seen[:i+1], func(earlier order) bool { return !earlier.old() })
	case Compact:
		again := func(later order) bool { return later.Key != nil && bytes.Equal(later.Key, o.Key) }
		return o.old() && o.Key != nil && slices.ContainsFunc(seen[i+1:], again)
	default:
		return false
	}
}

// Kept returns the history as a table must have it. A prune has seen the first wave, and
// perhaps more. So the table's rows decide about the records that it may have taken, or not.
func (h *History) Kept(rows []Record, policy Policy) *History {
	kept := *h
	kept.orders = nil
	for p := range h.Partitions {
		orders := h.partition(p)
		first := orders[:slices.IndexFunc(orders, func(o order) bool { return o.wave > 0 })]
		for i, o := range orders {
			must := i < len(first) && policy.takes(first, i)
			absent := !slices.ContainsFunc(rows, func(r Record) bool { return byPlace(r, o.Record) == 0 })
			if taken := must || absent && policy.takes(orders, i); !taken {
				kept.orders = append(kept.orders, o)
			}
		}
	}
	return &kept
}

// CompareRows holds a table's rows, in any order, to the history.
func (h *History) CompareRows(rows []Record) []error {
	placed := func(r Record) Record { return r.with("offset", fmt.Sprint(r.Offset)) }
	var want, got Stream
	for _, o := range h.orders {
		want = append(want, placed(o.Record))
	}
	for _, r := range slices.SortedFunc(slices.Values(rows), byPlace) {
		got = append(got, placed(r))
	}
	return Compare([]Stream{want}, got, false)
}
