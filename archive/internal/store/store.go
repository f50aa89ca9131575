// Package store keeps named objects in a directory or under an S3 prefix.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/fileurl"
)

// A Store is a tree of objects whose keys are paths with forward slashes. It is
// safe for concurrent use, and retries short outages itself. Only Create, Put and
// Delete change anything.
type Store interface {
	// Get returns a whole object. A missing one yields fs.ErrNotExist, one that must
	// be restored first ErrCold, and one past MaxWhole fault.ErrHistory.
	Get(ctx context.Context, key string) ([]byte, error)
	// GetRange returns size bytes from offset on, or fewer if the object ends
	// first. Size must be positive.
	GetRange(ctx context.Context, key string, offset, size int64) ([]byte, error)
	// Stat describes an object without fetching it. Its Cold is exact.
	Stat(ctx context.Context, key string) (Object, error)
	// Create durably stores all of body or nothing. A key that is taken yields
	// fs.ErrExist, though one that holds body itself may pass for stored. After
	// any other error the object may or may not exist.
	Create(ctx context.Context, key string, body []byte) error
	// Put is like Create, but replaces what the key held.
	Put(ctx context.Context, key string, body []byte) error
	// Delete removes an object. A missing one is no error.
	Delete(ctx context.Context, key string) error
	// List yields, in no set order, the names directly under dir ("" for the
	// root) that sort after the given one. Those of directories end in a slash.
	List(ctx context.Context, dir, after string) iter.Seq2[string, error]
	// Walk yields, in no set order, the objects at any depth under dir ("" for the
	// root), the temporary files of writes among them. It passes over those that
	// CheckKey refuses, which no Store can have written.
	Walk(ctx context.Context, dir string) iter.Seq2[Object, error]
	// URL returns the URL or the path by which users know key ("" for the root).
	URL(key string) string
}

// An Object describes what a key holds.
type Object struct {
	Key      string // from the root of the store
	Size     int64
	Modified time.Time
	// Cold, from Stat, says that the object must be restored before it can be read.
	// From Walk it says only that its storage class allows for that.
	Cold      bool
	Restoring bool // a restore is under way; only Stat can tell
}

// ErrCold means that an object cannot be read until it is restored.
var ErrCold = errors.New("it is in cold storage")

// MaxWhole bounds what is read in one piece: an entry of a log, a checkpoint or a schema.
const MaxWhole = 1 << 30

func tooLarge(url string) error {
	return fault.WithHint(fault.Historyf("%s is damaged: it is larger than %d GiB, and reprise writes no such object there", url, MaxWhole>>30),
		"put back what it replaced, from a backup, a replica or an earlier version of the object")
}

var hasScheme = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]+):/`)

// Open returns the store at s3://bucket/prefix, file:///dir or a plain path. It must
// be on S3 if any of the choices is made.
func (o Options) Open(ctx context.Context, location string) (Store, error) {
	if location == "" {
		return nil, badURL("no archive was given")
	}
	match := hasScheme.FindStringSubmatch(location)
	if match == nil {
		return openDisk(location, o)
	}
	switch scheme := strings.ToLower(match[1]); scheme {
	case "s3":
		return openS3(ctx, location[len("s3:"):], o)
	case "file":
		u, err := url.Parse(location)
		if err != nil || (u.Host != "" && u.Host != "localhost") || u.Path == "" || strings.ContainsAny(location, "?#") {
			return nil, badURL("the archive's file: URL does not name a local directory") // not repeated: it may hold a password
		}
		return openDisk(fileurl.Path(u), o)
	default:
		return nil, badURL("an archive cannot be kept at a %s:// URL", scheme)
	}
}

func badURL(format string, args ...any) error {
	return fault.WithHint(fault.Refusedf(format, args...), "write the archive as s3://bucket/prefix, file:///dir or a plain path")
}

var keyAlphabet = regexp.MustCompile(`^[a-zA-Z0-9._~/-]+$`)

// CheckKey refuses a key that could name something outside a store, on any system.
func CheckKey(key string) error {
	if !fs.ValidPath(key) || key == "." || !keyAlphabet.MatchString(key) {
		return fmt.Errorf("%q is not a path inside the archive: %w", key, fs.ErrInvalid)
	}
	return nil
}

func checkDir(dir string) error {
	if dir == "" {
		return nil
	}
	return CheckKey(dir)
}
