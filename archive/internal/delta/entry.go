package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/reprise-stream/reprise/archive/internal/store"
)

const logDir = "_delta_log"

func entryName(version int64) string { return fmt.Sprintf("%020d.json", version) }

func entryKey(version int64) string { return logDir + "/" + entryName(version) }

var entryPattern = regexp.MustCompile(`^(\d{20})\.json$`)

func entryVersion(name string) (int64, bool) {
	match := entryPattern.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}
	version, err := strconv.ParseInt(match[1], 10, 64)
	return version, err == nil
}

// header is an entry's first line.
type header struct {
	Info commitInfo `json:"commitInfo"`
}

type commitInfo struct {
	Timestamp int64  `json:"timestamp"`
	Operation string `json:"operation"`
	Engine    string `json:"engineInfo"`
	// TxnID makes every entry unique, so that a store knows its own retried write.
	TxnID  string `json:"txnId"`
	Digest string `json:"repriseSha256"`
}

func encodeEntry(actions []Action) ([]byte, error) {
	var body bytes.Buffer
	lines := json.NewEncoder(&body)
	for _, action := range actions {
		if err := lines.Encode(action); err != nil {
			return nil, err
		}
	}
	first, err := json.Marshal(header{Info: commitInfo{
		Timestamp: time.Now().UnixMilli(),
		Operation: "WRITE",
		Engine:    "reprise",
		TxnID:     uuid.NewString(),
		Digest:    store.Digest(body.Bytes()),
	}})
	return append(append(first, '\n'), body.Bytes()...), err
}

// readAhead is the number of entries that are fetched at once.
const readAhead = 16

// A fetched is an entry's actions, or why they cannot be had.
type fetched struct {
	version int64
	actions []Action
	err     error
}

// entries yields the entries from first to last in order, sound or not. A change
// of format thus comes before the errors that it explains.
func (l *Log) entries(ctx context.Context, first, last int64) iter.Seq[fetched] {
	return func(yield func(fetched) bool) {
		for from := first; from <= last; from += readAhead {
			batch := make([]fetched, min(last-from+1, readAhead))
			var wg sync.WaitGroup
			for i := range batch {
				e := &batch[i]
				e.version = from + int64(i)
				wg.Go(func() { e.actions, e.err = l.readEntry(ctx, e.version) })
			}
			wg.Wait()
			for _, e := range batch {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// readEntry returns the actions of an entry that ought to exist.
func (l *Log) readEntry(ctx context.Context, version int64) ([]Action, error) {
	key := entryKey(version)
	entry, err := l.store.Get(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, Damaged(l.store.URL(logDir), fmt.Errorf("its entry %s is missing", entryName(version)))
	}
	if err != nil {
		return nil, err
	}
	var actions []Action
	var malformed error
	for line := range bytes.Lines(entry) {
		var action Action
		if err := json.Unmarshal(line, &action); err != nil {
			malformed = err
			continue
		}
		// A newer format is not damage, though it may look like it.
		if err := action.readable(l.store.URL("")); err != nil {
			return nil, err
		}
		actions = append(actions, action)
	}
	if malformed != nil {
		return nil, Damaged(l.store.URL(key), malformed)
	}
	first, body, _ := bytes.Cut(entry, []byte("\n"))
	var head header
	if json.Unmarshal(first, &head) != nil || head.Info.Digest != store.Digest(body) {
		return nil, Damaged(l.store.URL(key), errors.New("it does not match its checksum"))
	}
	return actions, nil
}
