package table

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/internal/record"
)

// The names of the log's domains, or what they start with.
const (
	topicDomain     = "reprise.topic"
	sweepDomain     = "reprise.sweep"
	partitionDomain = "reprise.partition."
	idDomain        = "reprise.id."
	subjectDomain   = "reprise.subject."

	replicationDomain   = "reprise.replication"
	compatibilityDomain = "reprise.compatibility."
	groupsDomain        = "reprise.groups"
	groupDomain         = "reprise.group."
)

// State is all that the log holds but its files. The caller owns it.
type State struct {
	Topic       Description
	Replication Replication
	Partitions  map[int32]Partition // one that is absent has its cursor at 0
	Catalog     Catalog
	Retention   Retention
	Groups      Groups
	// Sweep changes whenever files that the log does not list may be deleted.
	Sweep string
}

// A Description is what it takes to create the topic again.
type Description struct {
	Partitions int32 `json:"partitions"`
	Settings
}

// Replication is how the cluster kept the topic.
type Replication struct {
	Factor int `json:"factor"` // 0 if unknown
}

// Settings is a topic's configuration.
type Settings struct {
	Overrides map[string]string `json:"overrides,omitempty"`
	Defaults  map[string]string `json:"defaults,omitempty"`
}

// A Partition says how much of a partition the table accounts for.
type Partition struct {
	Offsets record.Range `json:"offsets"` // ends at the cursor
	Last    *Position    `json:"last,omitempty"`
	Gaps    []Gap        `json:"gaps,omitempty"`
	// Reached is a time, in milliseconds since the epoch, when Kafka had nothing
	// stable past the cursor. Zero means that none is known.
	Reached int64 `json:"reached,omitempty"`
}

// A Position identifies a record even after a truncated log has reused its offset.
type Position struct {
	Offset      int64 `json:"offset"`
	LeaderEpoch int32 `json:"leaderEpoch"`
}

// A Gap is a range whose records the table does not have.
type Gap struct {
	record.Range
	Reason string `json:"reason"`
}

// State returns the state as of the last entry that t read or wrote.
func (t *Table) State() (State, error) {
	s := State{Partitions: map[int32]Partition{}, Catalog: NewCatalog(), Groups: Groups{ByName: map[string]Group{}}, Sweep: t.log.Domains[sweepDomain]}
	for name, value := range t.log.Domains {
		if err := s.read(name, []byte(value)); err != nil {
			return State{}, t.damaged(fmt.Errorf("domain %s: %w", name, err))
		}
	}
	return s, nil
}

func (s *State) read(domain string, value []byte) error {
	if domain == topicDomain {
		err := json.Unmarshal(value, &s.Topic)
		return cmp.Or(err, checkPartition(int64(s.Topic.Partitions)))
	}
	if domain == retentionDomain {
		return json.Unmarshal(value, &s.Retention)
	}
	if domain == replicationDomain {
		return json.Unmarshal(value, &s.Replication)
	}
	if domain == groupsDomain {
		return json.Unmarshal(value, &s.Groups)
	}
	if escaped, ok := strings.CutPrefix(domain, groupDomain); ok {
		group, err := url.PathUnescape(escaped)
		return cmp.Or(err, readInto(s.Groups.ByName, group, value))
	}
	if subject, ok := strings.CutPrefix(domain, compatibilityDomain); ok {
		return readInto(s.Catalog.Compatibility, subject, value)
	}
	if number, ok := strings.CutPrefix(domain, partitionDomain); ok {
		p, err := strconv.ParseInt(number, 10, 32)
		return cmp.Or(err, checkPartition(p), readInto(s.Partitions, int32(p), value))
	}
	if id, ok := strings.CutPrefix(domain, idDomain); ok {
		return readInto(s.Catalog.IDs, id, value)
	}
	if subject, ok := strings.CutPrefix(domain, subjectDomain); ok {
		return readInto(s.Catalog.Subjects, subject, value)
	}
	return nil
}

// maxPartitions is far more than a whole cluster has. Readers keep something for each.
const maxPartitions = 1_000_000

func checkPartition(n int64) error {
	if n < 0 || n > maxPartitions {
		return fmt.Errorf("a topic has up to %d partitions, not %d", maxPartitions, n)
	}
	return nil
}

func readInto[K comparable, V any](m map[K]V, key K, encoded []byte) error {
	var value V
	err := json.Unmarshal(encoded, &value)
	m[key] = value
	return err
}

// A Snapshot is all that the log holds.
type Snapshot struct {
	State
	Files map[int32][]*File // by partition, in offset order
}

// Snapshot returns the table's content, once it has made sure that files and gaps
// account for every offset exactly once.
func (t *Table) Snapshot() (Snapshot, error) {
	state, err := t.State()
	if err != nil {
		return Snapshot{}, err
	}
	s := Snapshot{State: state, Files: map[int32][]*File{}}
	for path, add := range t.log.Files {
		f, err := parseFile(add)
		if err != nil {
			return Snapshot{}, t.damaged(fmt.Errorf("file %q: %w", path, err))
		}
		s.Files[f.Partition] = append(s.Files[f.Partition], f)
		if _, ok := s.Partitions[f.Partition]; !ok {
			return Snapshot{}, t.damaged(fmt.Errorf("file %s is of partition %d, which has no cursor", path, f.Partition))
		}
	}
	for p, partition := range s.Partitions {
		slices.SortFunc(s.Files[p], func(a, b *File) int { return cmp.Compare(a.Offsets.From, b.Offsets.From) })
		if at, ok := partition.coveredBy(s.Files[p]); !ok {
			return Snapshot{}, t.damaged(fmt.Errorf("it does not account exactly once for offset %d of partition %d", at, p))
		}
	}
	return s, nil
}

// coveredBy follows sorted files and the gaps for as long as they join up.
func (p Partition) coveredBy(files []*File) (at int64, ok bool) {
	at, gaps := p.Offsets.From, p.Gaps
	for {
		switch {
		case len(files) > 0 && files[0].Offsets.From == at:
			at, files = files[0].Offsets.Until, files[1:]
		case len(gaps) > 0 && gaps[0].From == at && gaps[0].Until >= at:
			at, gaps = gaps[0].Until, gaps[1:]
		default:
			return at, p.Offsets.From >= 0 && at == p.Offsets.Until && len(files) == 0 && len(gaps) == 0
		}
	}
}

func (t *Table) damaged(cause error) error {
	return delta.Damaged("the log of "+t.Location(), cause)
}
