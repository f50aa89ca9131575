package table

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
)

// gapLost is the reason for a gap whose records Kafka deleted first.
const gapLost = "lost"

// An Extent moves a partition's cursor from one end of Offsets to the other.
type Extent struct {
	Partition int32
	Offsets   record.Range
	File      *File     // nil if Kafka no longer has the range
	Last      *Position // of the last record up to the range's end; nil keeps the table's
	Reached   int64     // see Partition.Reached; zero keeps the table's
	// Prehistory makes a range without a file no gap, provided that nothing was
	// archived before it: the partition then starts after it.
	Prehistory bool
}

// A Change is what an archiver has to commit. What the table already says is not
// said again, so a Change with nothing new makes no entry.
type Change struct {
	Partitions int32
	Replicas   int       // 0 keeps the table's
	Settings   *Settings // nil keeps the table's
	Catalog    Catalog   // whose schemas have been stored
	// Framing is the one that ids were read in. It must be the table's.
	Framing framing.Kind
	// Rebound holds, by id, the meanings that those of Catalog are allowed to replace.
	Rebound map[string]Meaning
	Groups  *Observation // nil keeps the table's
	Extents []Extent     // those of each partition in order
	Sweep   string       // State.Sweep, from before the files were uploaded
}

// Commit applies c to the table as it then stands, and returns the extents that it
// took: those that start at their partition's cursor and cannot have been swept.
func (t *Table) Commit(ctx context.Context, c Change) (taken []Extent, err error) {
	err = t.log.Commit(ctx, func() ([]delta.Action, error) {
		state, err := t.State()
		if err := cmp.Or(err, t.checkFraming(c.Framing)); err != nil {
			return nil, err
		}
		e := edit{log: t.log, state: state}
		e.describe(c.Partitions, c.Settings)
		if c.Replicas > 0 {
			e.set(replicationDomain, Replication{Factor: c.Replicas})
		}
		e.learn(c.Catalog, c.Rebound)
		if c.Groups != nil {
			e.observe(*c.Groups)
		}
		if taken = nil; state.Sweep == c.Sweep {
			taken = e.extend(c.Extents)
		}
		return e.actions, e.err
	})
	if err != nil {
		return nil, err
	}
	return taken, nil
}

// An edit gathers the actions of one entry.
type edit struct {
	log     *delta.Log
	state   State
	actions []delta.Action
	err     error // the first
}

func (e *edit) set(domain string, value any) {
	encoded, err := json.Marshal(value)
	e.err = cmp.Or(e.err, err)
	if e.log.Domains[domain] != string(encoded) {
		e.actions = append(e.actions, delta.Action{Domain: &delta.Domain{Name: domain, Value: string(encoded)}})
	}
}

func (e *edit) describe(partitions int32, settings *Settings) {
	d := e.state.Topic
	d.Partitions = max(d.Partitions, partitions) // a stale archiver knows of fewer
	if settings != nil {
		d.Settings = *settings
	}
	e.set(topicDomain, d)
}

func (e *edit) learn(c Catalog, rebound map[string]Meaning) {
	for _, id := range slices.Sorted(maps.Keys(c.IDs)) {
		if e.state.Catalog.IDs[id] == rebound[id] {
			delete(e.state.Catalog.IDs, id)
		}
		e.err = cmp.Or(e.err, e.state.Catalog.Bind(id, c.IDs[id].Hash))
		e.set(idDomain+id, c.IDs[id])
	}
	for _, name := range slices.Sorted(maps.Keys(c.Subjects)) {
		e.set(subjectDomain+name, e.state.Catalog.Subjects[name].With(c.Subjects[name].Versions))
		if compatibility, known := c.Compatibility[name]; known {
			e.set(compatibilityDomain+name, compatibility)
		}
	}
}

func (e *edit) extend(extents []Extent) (taken []Extent) {
	moved := map[int32]bool{}
	for _, x := range extents {
		p := e.state.Partitions[x.Partition]
		if x.Offsets.From != p.Offsets.Until {
			continue
		}
		x.Prehistory = x.Prehistory && p.Offsets.Empty()
		switch {
		case x.File != nil:
			add, err := x.File.action()
			e.actions, e.err = append(e.actions, add), cmp.Or(e.err, err)
		case x.Prehistory:
			p.Offsets.From = x.Offsets.Until
		default:
			p.Gaps = append(p.Gaps, Gap{Range: x.Offsets, Reason: gapLost})
		}
		p.Offsets.Until, p.Last = x.Offsets.Until, cmp.Or(x.Last, p.Last)
		p.Reached = max(p.Reached, x.Reached)
		e.state.Partitions[x.Partition], moved[x.Partition] = p, true
		taken = append(taken, x)
	}
	e.setPartitions(moved)
	return taken
}

// setPartitions is called once, since Delta allows an entry one action for a domain.
func (e *edit) setPartitions(changed map[int32]bool) {
	for _, p := range slices.Sorted(maps.Keys(changed)) {
		e.set(partitionDomain+strconv.Itoa(int(p)), e.state.Partitions[p])
	}
}
