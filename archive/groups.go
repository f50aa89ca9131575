package archive

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A Group is where a consumer group stood in a topic, as an archive run last saw it.
type Group struct {
	Name string `json:"name"`
	// Offsets holds, by partition, the next offset that the group would read. One
	// may lie past what the table holds.
	Offsets map[int32]int64 `json:"offsets"`
	// Seen is the last time that the table knows the group to have stood there. A
	// run that finds no group changed records nothing, so it may have since.
	Seen time.Time `json:"seen"`
	Gone bool      `json:"gone"` // a later run found it deleted, expired or hidden
}

// Groups returns the topic's consumer groups, sorted by name.
func (t *Table) Groups() []Group {
	groups := []Group{}
	for name, g := range t.snapshot.Groups.ByName {
		if g.Gone == 0 {
			g.Seen = max(g.Seen, t.snapshot.Groups.At)
		}
		groups = append(groups, Group{Name: name, Offsets: maps.Clone(g.Offsets), Seen: time.UnixMilli(g.Seen).UTC(), Gone: g.Gone != 0})
	}
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Compare(a.Name, b.Name) })
	return groups
}
