package job

import (
	"bytes"
	"context"
	"log/slog"
	"regexp"

	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// jobKey matches every key but a ledger's, as a name and the rest.
var jobKey = regexp.MustCompile(`^((?:dlq/)?[^/]+)/(manifest|paused|rate|(?:checkpoint|owner)/\d+)$`)

// A Listed is a job's state, or why it cannot be read.
type Listed struct {
	State
	Err error
}

// List returns the state of every job on a cluster that has started, by name.
// It waits for a transaction only if that hides a whole job, so progress may be a moment old.
func List(ctx context.Context, cluster *kafka.Client, log *slog.Logger) (map[string]Listed, error) {
	all := map[string]records{}
	s := NewStore(cluster, "", log)
	s.keep = func(r *record.Record) {
		if match := jobKey.FindSubmatch(r.Key); match != nil {
			name := string(match[1])
			if all[name].latest == nil {
				all[name] = records{name, map[string][]byte{}}
			}
			all[name].latest[string(match[2])] = bytes.Clone(r.Value)
		}
	}
	if exists, err := s.findTopic(ctx); !exists {
		return nil, err
	}
	if err := s.catchUp(ctx); err != nil {
		return nil, err
	}
	hidden := int64(-1) // the offset of the last manifest of a job that seems not to have started
	_, err := readUncommitted(ctx, cluster, s.topic, s.position, func(r *record.Record) error {
		if name, ok := bytes.CutSuffix(r.Key, []byte("/"+manifestKey)); ok {
			if state, err := all[string(name)].state(); err == nil && state.Manifest == nil {
				hidden = r.Offset
			}
		}
		return nil
	})
	if err == nil && hidden >= 0 {
		err = s.readPast(ctx, hidden)
	}
	if err != nil {
		return nil, err
	}
	_, err = readUncommitted(ctx, cluster, s.topic, s.position, func(r *record.Record) error {
		if bytes.HasSuffix(r.Key, []byte("/"+pausedKey)) || bytes.HasSuffix(r.Key, []byte("/"+rateKey)) {
			s.keep(r)
		}
		return nil
	})
	listed := map[string]Listed{}
	for name, r := range all {
		if state, err := r.state(); state.Manifest != nil || err != nil {
			listed[name] = Listed{state, err}
		}
	}
	return listed, err
}
