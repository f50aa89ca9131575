package delta

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/reprise-stream/reprise/archive/internal/parquetmeta"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/fault"
)

const (
	pointerKey = logDir + "/_last_checkpoint"
	digestTag  = "reprise.sha256"
)

func checkpointKey(version int64) string {
	return fmt.Sprintf("%s/%020d.checkpoint.parquet", logDir, version)
}

var checkpointPattern = regexp.MustCompile(`^` + logDir + `/\d{20}\.checkpoint\.parquet$`)

// Superseded reports whether key is a checkpoint older than the last that l knows.
func (l *Log) Superseded(key string) bool {
	return checkpointPattern.MatchString(key) && key < checkpointKey(l.checkpointed)
}

// pointer is the content of _last_checkpoint.
type pointer struct {
	Version int64             `json:"version"`
	Size    int               `json:"size"`
	Tags    map[string]string `json:"tags"`
}

// errUnsound marks a pointer or a checkpoint that readers pass over.
var errUnsound = errors.New("readers pass over it")

// readCheckpoint starts the log from its last checkpoint, if it has one. An unsound
// one yields errUnsound and leaves l as it was: the entries say the same.
func (l *Log) readCheckpoint(ctx context.Context) error {
	raw, err := l.store.Get(ctx, pointerKey)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var last pointer
	if json.Unmarshal(raw, &last) != nil || last.Version < 0 {
		return l.unsound(pointerKey, "it names no checkpoint")
	}
	version := last.Version
	body, err := l.store.Get(ctx, checkpointKey(version))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return l.unsound(checkpointKey(version), "it is missing")
	case err != nil:
		return err
	case store.Digest(body) != last.Tags[digestTag]:
		return l.unsound(checkpointKey(version), "it does not match the checksum in _last_checkpoint")
	}
	actions, err := decodeCheckpoint(body)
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

// decodeCheckpoint does not trust the library with a file that is not as it wrote it.
func decodeCheckpoint(body []byte) (_ []Action, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is not a checkpoint in Parquet: %v", cause)
		}
	}()
	const trailer = 8 // the footer's size, and the magic
	end := len(body) - trailer
	if end < 0 || int64(binary.LittleEndian.Uint32(body[end:])) > int64(end) {
		return nil, errors.New("it has no footer")
	}
	var meta format.FileMetaData
	if _, err := parquetmeta.Decode(body[end-int(binary.LittleEndian.Uint32(body[end:])):end], &meta); err != nil {
		return nil, fmt.Errorf("its footer: %w", err)
	}
	if meta.NumRows > int64(len(body)) { // each has a name of its own, so none takes less than a byte
		return nil, fmt.Errorf("it claims %d actions in %d bytes", meta.NumRows, len(body))
	}
	return parquet.Read[Action](bytes.NewReader(body), int64(len(body)))
}

func (l *Log) unsound(key, why string) error {
	return fault.WithHint(&DamageError{URL: l.store.URL(key), Cause: fmt.Errorf("%s, so %w", why, errUnsound)}, checkpointRemedy)
}

const checkpointRemedy = "no record is affected; delete the checkpoint and _last_checkpoint, and a writer stores new ones"

// A checkpoint costs as much as the table has files, and an entry does not, so
// large tables space theirs out. The limit keeps opening a table cheap.
const (
	filesPerInterval = 16 << 10
	maxIntervals     = 8
)

func (l *Log) intervals() int64 {
	return int64(min(max((len(l.Files)+len(l.Removed))/filesPerInterval, 1), maxIntervals))
}

// Checkpoint stores the state if that many entries have followed the last
// checkpoint, or in a large table some multiple of that. The table is sound
// whether or not it succeeds.
func (l *Log) Checkpoint(ctx context.Context, interval int64) error {
	if l.version-l.checkpointed < interval*l.intervals() {
		return nil
	}
	actions := l.state()
	var body bytes.Buffer
	err := parquet.Write(&body, actions, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.DefaultEncoding(&parquet.Plain), parquet.MaxRowsPerRowGroup(10_000))
	if err != nil || body.Len() > store.MaxWhole { // the entries say the same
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
	for _, path := range slices.Sorted(maps.Keys(l.Removed)) {
		actions = append(actions, Action{Remove: l.Removed[path]})
	}
	return actions
}
