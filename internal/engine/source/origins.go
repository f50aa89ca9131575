package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// ErrNoOriginal means that a record cannot be had from where it once was.
var ErrNoOriginal = errors.New("the original cannot be fetched")

// ErrNotReached means that a live topic has never had a record at a place.
var ErrNotReached = errors.New("the topic ends before that offset")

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
		lives  []*Source
		ends   []int64 // of the live topic, open transactions included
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
	lives, err := Lives(ctx, c)
	if err == nil && lives[len(lives)-1].Live() {
		found.ends, err = c.Cluster.Ends(ctx, lives[len(lives)-1].Topic)
	}
	if errors.Is(err, fault.ErrRefused) || errors.Is(err, kafka.ErrDenied) {
		found.absent, lives, err = err, nil, nil
	}
	if found.lives = lives; err == nil {
		o.opened[key] = found
	}
	return found, err
}

// Archived returns the archive's table of a record's topic, or nil, and what the
// record's schema ids meant there. The map is nil unless a file holds that place and time.
func (o *Origins) Archived(ctx context.Context, at header.Place, timestamp int64) (*Source, map[string]string, error) {
	if o.config.Archive == nil {
		return nil, nil, nil
	}
	found, err := o.open(ctx, originKey{topic: at.Topic})
	if len(found.lives) == 0 {
		return nil, nil, err
	}
	newest := found.lives[len(found.lives)-1]
	files := newest.table.Load().Files(at.Partition, record.Range{From: at.Offset, Until: at.Offset + 1})
	if len(files) == 0 || !files[0].Times.Contains(timestamp) || files[0].Unasked {
		return newest, nil, nil
	}
	schemas := map[string]string{}
	for _, count := range slices.Concat(files[0].Keys, files[0].Values) {
		schemas[count.ID] = count.Hash
	}
	return newest, schemas, nil
}

// An Original is a fetched record, with its source and the Schemas of its batch.
type Original struct {
	record.Record
	Source  *Source
	Schemas map[string]string
}

// A Fetcher fetches originals, and keeps the last batch, since neighbours tend to
// fail together. It belongs to one goroutine.
type Fetcher struct {
	*Origins
	topic opened
	last  map[*Source]*Batch // of each of its lives
}

// Lives turns to a topic, and returns the topics that have had its name, oldest first.
func (f *Fetcher) Lives(ctx context.Context, topic string) ([]*Source, error) {
	found, err := f.open(ctx, originKey{topic: topic, live: true})
	if err == nil && found.absent != nil {
		err = fmt.Errorf("%w: %s", ErrNoOriginal, found.absent.Error())
	}
	if err == nil && !slices.Equal(found.lives, f.topic.lives) {
		f.topic, f.last = found, map[*Source]*Batch{}
	}
	return found.lives, err
}

// Fetch returns the record at a place in one of the last call's Lives.
func (f *Fetcher) Fetch(ctx context.Context, s *Source, at header.Place) (*Original, error) {
	const readAhead = 64 << 10
	switch {
	case s.Live() && (int(at.Partition) >= len(f.topic.ends) || at.Offset >= f.topic.ends[at.Partition]):
		return nil, ErrNotReached
	case at.Partition < s.Topic.Partitions && s.extent(at.Partition).Contains(at.Offset) && indexIn(f.last[s], at) < 0:
		sel := Selection{Offsets: map[int32]record.Range{at.Partition: s.extent(at.Partition)}, Times: record.All()}
		batch, err := s.Read(ctx, sel, at.Partition, at.Offset, readAhead)
		if errors.Is(err, fault.ErrHistory) || errors.Is(err, kafka.ErrDenied) {
			return nil, fmt.Errorf("%w: %s", ErrNoOriginal, err.Error())
		} else if err != nil {
			return nil, err
		}
		f.last[s] = batch
	}
	if i := indexIn(f.last[s], at); i >= 0 {
		return &Original{detach(f.last[s].Records[i]), s, f.last[s].Schemas}, nil
	}
	return nil, fmt.Errorf("%w: %s is gone; name an archive that has it (--archive)", ErrNoOriginal, at)
}

func indexIn(b *Batch, at header.Place) int {
	if b == nil || b.Partition != at.Partition {
		return -1
	}
	return slices.IndexFunc(b.Records, func(r record.Record) bool { return r.Offset == at.Offset })
}

// detach keeps one record from holding on to its whole batch.
func detach(r record.Record) record.Record {
	r.Key, r.Value, r.Headers = slices.Clone(r.Key), slices.Clone(r.Value), slices.Clone(r.Headers)
	for i, h := range r.Headers {
		r.Headers[i].Value = slices.Clone(h.Value)
	}
	return r
}
