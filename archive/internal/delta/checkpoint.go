package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/reprise-stream/reprise/archive/internal/store"
)

const (
	pointerKey = logDir + "/_last_checkpoint"
	digestTag  = "reprise.sha256"
)

func checkpointKey(version int64) string {
	return fmt.Sprintf("%s/%020d.checkpoint.parquet", logDir, version)
}

// pointer is the content of _last_checkpoint.
type pointer struct {
	Version int64             `json:"version"`
	Size    int               `json:"size"`
	Tags    map[string]string `json:"tags"`
}

// readCheckpoint starts the log from its last checkpoint. One that is missing or
// unsound is passed over, because the entries say the same.
func (l *Log) readCheckpoint(ctx context.Context) error {
	version, body, err := l.fetchCheckpoint(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	actions, err := parquet.Read[Action](bytes.NewReader(body), int64(len(body)))
	if err != nil {
		return Damaged(l.store.URL(checkpointKey(version)), err)
	}
	for _, action := range actions {
		if err := action.readable(l.store.URL("")); err != nil {
			return err
		}
	}
	l.apply(version, actions)
	l.checkpointed = version
	return nil
}

// fetchCheckpoint yields fs.ErrNotExist unless the pointer vouches for a checkpoint.
func (l *Log) fetchCheckpoint(ctx context.Context) (version int64, body []byte, err error) {
	raw, err := l.store.Get(ctx, pointerKey)
	if err != nil {
		return 0, nil, err
	}
	var last pointer
	if json.Unmarshal(raw, &last) != nil {
		return 0, nil, fs.ErrNotExist
	}
	body, err = l.store.Get(ctx, checkpointKey(last.Version))
	if err == nil && store.Digest(body) != last.Tags[digestTag] {
		err = fs.ErrNotExist
	}
	return last.Version, body, err
}

// Checkpoint stores the state if that many entries have followed the last
// checkpoint. The table is sound whether or not it succeeds.
func (l *Log) Checkpoint(ctx context.Context, interval int64) error {
	if l.version-l.checkpointed < interval {
		return nil
	}
	actions := l.state()
	var body bytes.Buffer
	err := parquet.Write(&body, actions, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.DefaultEncoding(&parquet.Plain), parquet.MaxRowsPerRowGroup(10_000))
	if err != nil {
		return err
	}
	if err := l.store.Create(ctx, checkpointKey(l.version), body.Bytes()); errors.Is(err, fs.ErrExist) {
		return nil // another writer has, and will set the pointer
	} else if err != nil {
		return err
	}
	last, err := json.Marshal(pointer{Version: l.version, Size: len(actions), Tags: map[string]string{digestTag: store.Digest(body.Bytes())}})
	if err != nil {
		return err
	}
	// A slow writer may set the pointer back, which costs readers only time.
	if err := l.store.Put(ctx, pointerKey, last); err != nil {
		return err
	}
	l.checkpointed = l.version
	return nil
}

// state returns the fewest actions that give the log's state.
func (l *Log) state() []Action {
	actions := []Action{{Protocol: l.protocol}, {Metadata: l.Metadata}}
	for _, name := range slices.Sorted(maps.Keys(l.Domains)) {
		actions = append(actions, Action{Domain: &Domain{Name: name, Value: l.Domains[name]}})
	}
	for _, path := range slices.Sorted(maps.Keys(l.Files)) {
		actions = append(actions, Action{Add: l.Files[path]})
	}
	for _, path := range slices.Sorted(maps.Keys(l.removed)) {
		actions = append(actions, Action{Remove: l.removed[path]})
	}
	return actions
}
