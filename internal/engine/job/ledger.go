package job

import (
	"bytes"
	"cmp"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// pageSize is how many offsets one stored record covers. It is part of the format.
const pageSize = 8192

// A Ledger is the offsets of a dead-letter topic that no drain has to look at again.
//
// Drains by cause leave every other offset set, which would make a list of ranges
// as long as the topic. So it is a bitmap, stored in compressed pages: a bit for an
// offset at the worst, and a transaction writes only the pages that it changes.
//
// Has is safe for concurrent use while nothing is added.
type Ledger struct {
	prefix     string
	pages      map[pageID]*page
	changed    map[pageID]bool
	compressor *flate.Writer
}

type (
	pageID struct {
		partition int32
		from      int64
	}
	page [pageSize / 8]byte
)

// A storedPage has a bit for each offset from From, the lowest of a byte first, deflated.
type storedPage struct {
	Partition int32  `json:"partition"`
	From      int64  `json:"from"`
	Bits      []byte `json:"bits"`
}

func locate(partition int32, offset int64) (id pageID, index int, bit byte) {
	return pageID{partition, offset - offset%pageSize}, int(offset % pageSize / 8), 1 << (offset % 8)
}

// NewLedger returns an empty set of offsets, which is stored nowhere.
func NewLedger() *Ledger { return &Ledger{pages: map[pageID]*page{}, changed: map[pageID]bool{}} }

// Ledger returns what the store had of a topic's ledger when it was last read.
func (s *Store) Ledger(topic kafka.Topic) (*Ledger, error) {
	l := NewLedger()
	l.prefix = fmt.Sprintf("ledger/%s/%s/", topic.Cluster, topic.ID)
	for key, value := range s.latest {
		if !strings.HasPrefix(key, l.prefix) || value == nil {
			continue
		}
		if err := l.load(key, value); err != nil {
			return nil, fmt.Errorf("record %s/%s of topic %s: %w", s.name, key, TopicName, err)
		}
	}
	return l, nil
}

func (l *Ledger) load(key string, value []byte) error {
	var stored envelope
	if err := decode(value, &stored); err != nil {
		return err
	}
	if stored.Ledger == nil || key != l.key(pageID{stored.Ledger.Partition, stored.Ledger.From}) {
		return errors.New("it is not that page of a ledger")
	}
	bits, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(stored.Ledger.Bits)), pageSize))
	if err != nil || len(bits) != len(page{}) {
		return errors.New("its bits are damaged")
	}
	l.pages[pageID{stored.Ledger.Partition, stored.Ledger.From}] = (*page)(bits)
	return nil
}

func (l *Ledger) key(id pageID) string {
	return fmt.Sprintf("%s%d/%d", l.prefix, id.partition, id.from)
}

// Has reports whether an offset is settled.
func (l *Ledger) Has(partition int32, offset int64) bool {
	id, index, bit := locate(partition, offset)
	p := l.pages[id]
	return p != nil && p[index]&bit != 0
}

// Add settles offsets.
func (l *Ledger) Add(partition int32, offsets record.Range) {
	for offset := offsets.From; offset < offsets.Until; offset++ {
		l.set(partition, offset, true)
	}
}

// Merge settles all that other does, which may be nil.
func (l *Ledger) Merge(other *Ledger) {
	if other == nil {
		return
	}
	for id := range other.pages {
		for offset := id.from; offset < id.from+pageSize; offset++ {
			if other.Has(id.partition, offset) {
				l.set(id.partition, offset, true)
			}
		}
	}
}

// Forget unsettles a partition's offsets from one on.
func (l *Ledger) Forget(partition int32, from int64) {
	for id := range l.pages {
		for offset := max(from, id.from); id.partition == partition && offset < id.from+pageSize; offset++ {
			l.set(partition, offset, false)
		}
	}
}

func (l *Ledger) set(partition int32, offset int64, settled bool) {
	if l.Has(partition, offset) == settled {
		return
	}
	id, index, bit := locate(partition, offset)
	if l.pages[id] == nil {
		l.pages[id] = new(page)
	}
	l.pages[id][index] ^= bit
	l.changed[id] = true
}

// Clone returns a copy that shares nothing with l.
func (l *Ledger) Clone() *Ledger {
	clone := &Ledger{prefix: l.prefix, pages: map[pageID]*page{}, changed: maps.Clone(l.changed)}
	for id, p := range l.pages {
		clone.pages[id] = new(*p)
	}
	return clone
}

// Runs returns, in order, a partition's settled ranges that are at least that long.
func (l *Ledger) Runs(partition int32, least int64) (runs []record.Range) {
	var run record.Range
	for _, id := range sortedPages(l.pages) {
		if id.partition != partition {
			continue
		}
		for i, p := int64(0), l.pages[id]; i < pageSize; i++ {
			if p[i/8]&(1<<(i%8)) == 0 {
				continue
			}
			if offset := id.from + i; offset != run.Until {
				if run.Until-run.From >= least {
					runs = append(runs, run)
				}
				run.From = offset
			}
			run.Until = id.from + i + 1
		}
	}
	if run.Until-run.From >= least {
		runs = append(runs, run)
	}
	return runs
}

// Count returns how many of a partition's offsets are settled.
func (l *Ledger) Count(partition int32, offsets record.Range) (n int64) {
	for id, p := range l.pages {
		within := offsets.Intersect(record.Range{From: id.from, Until: id.from + pageSize})
		for i := within.From - id.from; id.partition == partition && i < within.Until-id.from; i++ {
			n += int64(p[i/8] >> (i % 8) & 1)
		}
	}
	return n
}

// Changes returns the records that store what was changed since the last call.
// They belong in the transaction that holds the output they account for.
func (s *Store) Changes(l *Ledger) (messages []kafka.Message) {
	for _, id := range sortedPages(l.changed) {
		stored := storedPage{Partition: id.partition, From: id.from, Bits: l.deflate(l.pages[id])}
		messages = append(messages, s.message(l.key(id), envelope{Ledger: &stored}))
	}
	clear(l.changed)
	return messages
}

func (l *Ledger) deflate(p *page) []byte {
	var out bytes.Buffer
	if l.compressor == nil {
		l.compressor, _ = flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	}
	l.compressor.Reset(&out)
	_, _ = l.compressor.Write(p[:]) // a buffer takes everything
	_ = l.compressor.Close()
	return out.Bytes()
}

func sortedPages[V any](pages map[pageID]V) []pageID {
	return slices.SortedFunc(maps.Keys(pages), func(a, b pageID) int {
		return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.from, b.from))
	})
}
