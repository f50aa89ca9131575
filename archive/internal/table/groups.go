package table

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/internal/kafka"
)

const (
	// maxGone is how many groups a table keeps after Kafka has dropped them.
	maxGone = 100
	// maxSkew is how far ahead a recorded time may be before it is put down to a wrong clock.
	maxSkew = time.Hour
)

// Groups is what a table knows of its topic's consumer groups. Times are in
// milliseconds since the epoch.
type Groups struct {
	At     int64            `json:"at"` // of the last observation that changed anything
	ByName map[string]Group `json:"-"`
}

// A Group is where one consumer group stood.
type Group struct {
	Offsets map[int32]int64 `json:"offsets"` // by partition, the next to read
	// Seen is when the offsets were first read as they are, or, once the group is
	// gone, the last time that it is known to have been there.
	Seen int64 `json:"seen"`
	Gone int64 `json:"gone,omitempty"` // when it was found missing
}

// An Observation is what a cluster said of a topic's groups.
type Observation struct {
	At      time.Time
	Commits kafka.Commits
	Whole   bool // so a group that it lacks is gone
}

// observe records only the groups that changed.
func (e *edit) observe(o Observation) {
	at, known, before := o.At.UnixMilli(), e.state.Groups, len(e.actions)
	if at < known.At && known.At < time.Now().Add(maxSkew).UnixMilli() {
		return // an overlapping run has looked since
	}
	for name, offsets := range o.Commits {
		was := known.ByName[name]
		merged := map[int32]int64{} // a partition's offset can expire by itself
		maps.Copy(merged, was.Offsets)
		maps.Copy(merged, offsets)
		if was.Gone != 0 || !maps.Equal(merged, was.Offsets) {
			known.ByName[name] = Group{Offsets: merged, Seen: at}
		}
	}
	var gone []string
	for name, g := range known.ByName {
		if o.Whole && g.Gone == 0 && o.Commits[name] == nil {
			g.Seen, g.Gone = max(g.Seen, known.At), at
			known.ByName[name] = g
		}
		if g.Gone != 0 {
			gone = append(gone, name)
		}
	}
	slices.SortFunc(gone, func(a, b string) int {
		return cmp.Or(cmp.Compare(known.ByName[b].Gone, known.ByName[a].Gone), cmp.Compare(a, b))
	})
	for _, name := range gone[min(len(gone), maxGone):] {
		delete(known.ByName, name)
		e.actions = append(e.actions, delta.Action{Domain: &delta.Domain{Name: domainOfGroup(name), Value: "{}", Removed: true}})
	}
	for _, name := range slices.Sorted(maps.Keys(known.ByName)) {
		e.set(domainOfGroup(name), known.ByName[name])
	}
	if len(e.actions) > before {
		e.set(groupsDomain, Groups{At: at})
	}
}

// domainOfGroup escapes the name, which may be any bytes.
func domainOfGroup(name string) string { return groupDomain + url.PathEscape(name) }
