package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// ErrNoOriginal means that a record cannot be had from where it once was.
var ErrNoOriginal = errors.New("the original cannot be fetched")

// maxOrigins bounds what headers can make one run look up and keep.
const maxOrigins = 1000

// Origins are the topics that dead letters came from, each opened when it is first
// needed. They are safe for concurrent use.
type Origins struct {
	config Config

	mu     sync.Mutex
	opened map[originKey]opened
}

type (
	originKey struct {
		topic string
		live  bool
	}
	opened struct {
		source *Source
		absent error
	}
)

// NewOrigins takes a Config without a Topic.
func NewOrigins(c Config) *Origins { return &Origins{config: c, opened: map[originKey]opened{}} }

// open returns the reason as absent if the topic is nowhere to be read.
func (o *Origins) open(ctx context.Context, key originKey) (opened, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	found, known := o.opened[key]
	if known {
		return found, nil
	}
	if len(o.opened) >= maxOrigins {
		return opened{absent: fmt.Errorf("one run looks in %d topics; choose among them with --origin", maxOrigins)}, nil
	}
	c := o.config
	if c.Topic = key.topic; !key.live {
		c.Cluster = nil
	}
	s, err := OpenEither(ctx, c)
	if errors.Is(err, fault.ErrRefused) || errors.Is(err, kafka.ErrDenied) {
		found.absent, err = err, nil
	}
	if found.source = s; err == nil {
		o.opened[key] = found
	}
	return found, err
}

// OpenEither is Open for a topic that the archive need not have. Where the archive
// cannot be continued by the live topic, it takes the live one.
func OpenEither(ctx context.Context, c Config) (*Source, error) {
	s, err := Open(ctx, c)
	if c.Cluster != nil && (errors.Is(err, archive.ErrNoTable) || (err == nil && (s.Stranger != nil || s.Cut != nil))) {
		c.Archive = nil
		return Open(ctx, c)
	}
	return s, err
}

// Archived returns the archive's table of a record's topic, or nil, and what the
// record's schema ids meant there. The map is nil unless a file holds that place and time.
func (o *Origins) Archived(ctx context.Context, at header.Place, timestamp int64) (*Source, map[string]string, error) {
	if o.config.Archive == nil {
		return nil, nil, nil
	}
	found, err := o.open(ctx, originKey{topic: at.Topic})
	if found.source == nil {
		return nil, nil, err
	}
	files := found.source.table.Load().Files(at.Partition, record.Range{From: at.Offset, Until: at.Offset + 1})
	if len(files) == 0 || !files[0].Times.Contains(timestamp) {
		return found.source, nil, nil
	}
	if files[0].Unasked {
		return found.source, nil, nil
	}
	schemas := map[string]string{}
	for _, count := range slices.Concat(files[0].Keys, files[0].Values) {
		schemas[count.ID] = count.Hash
	}
	return found.source, schemas, nil
}

// A Fetcher fetches originals, and keeps the last batch, since neighbours tend to
// fail together. It belongs to one goroutine.
type Fetcher struct {
	*Origins
	from *Source
	last *Batch
}

// Original returns the record at a place, its source, and the Schemas of its batch.
func (f *Fetcher) Original(ctx context.Context, at header.Place) (record.Record, *Source, map[string]string, error) {
	const readAhead = 64 << 10
	found, err := f.open(ctx, originKey{topic: at.Topic, live: true})
	if err != nil {
		return record.Record{}, nil, nil, err
	}
	s, cause := found.source, found.absent
	switch {
	case cause != nil:
	case at.Partition >= s.Topic.Partitions || !s.extent(at.Partition).Contains(at.Offset):
	case f.from == s && f.index(at) >= 0:
	default:
		sel := Selection{Offsets: map[int32]record.Range{at.Partition: s.extent(at.Partition)}, Times: record.All()}
		f.from = s
		f.last, cause = s.Read(ctx, sel, at.Partition, at.Offset, readAhead)
		if cause != nil && !errors.Is(cause, fault.ErrHistory) && !errors.Is(cause, kafka.ErrDenied) {
			return record.Record{}, nil, nil, cause
		}
	}
	if cause != nil {
		return record.Record{}, nil, nil, fmt.Errorf("%w: %s", ErrNoOriginal, cause.Error())
	}
	if i := f.index(at); f.from == s && i >= 0 {
		return detach(f.last.Records[i]), s, f.last.Schemas, nil
	}
	return record.Record{}, nil, nil, fmt.Errorf("%w: %s is gone; name an archive that has it (--archive)", ErrNoOriginal, at)
}

func (f *Fetcher) index(at header.Place) int {
	if f.last == nil || f.last.Partition != at.Partition {
		return -1
	}
	return slices.IndexFunc(f.last.Records, func(r record.Record) bool { return r.Offset == at.Offset })
}

// detach keeps one record from holding on to its whole batch.
func detach(r record.Record) record.Record {
	r.Key, r.Value, r.Headers = slices.Clone(r.Key), slices.Clone(r.Value), slices.Clone(r.Headers)
	for i, h := range r.Headers {
		r.Headers[i].Value = slices.Clone(h.Value)
	}
	return r
}
