package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/google/uuid"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/record"
)

// Objects are the data files and the schemas of a table.
type Objects struct{ store store.Store }

// Location returns the table's URL or path.
func (o Objects) Location() string { return o.store.URL("") }

// URL returns the URL or the path of a data file.
func (o Objects) URL(f *File) string { return o.store.URL(f.Path) }

// Upload stores a file's bytes under a new name, and sets its Path and Size. The
// file is no part of the table until it is committed.
func (o Objects) Upload(ctx context.Context, f *File, body []byte) error {
	f.Path = fmt.Sprintf("%s/%d/%020d-%s.parquet", dataDir, f.Partition, f.Offsets.From, uuid.NewString())
	f.Size = int64(len(body))
	return o.store.Create(ctx, f.Path, body)
}

// Fetch returns exactly a span of a file's bytes, unchecked. If the span reaches
// the file's end, the stored object must end there too.
func (o Objects) Fetch(ctx context.Context, f *File, span record.Range) ([]byte, error) {
	size, beyond := span.Until-span.From, int64(0)
	if span.Until == f.Size {
		beyond = 1
	}
	body, err := o.store.GetRange(ctx, f.Path, span.From, size+beyond)
	switch {
	case err != nil:
		return nil, o.unfetched(f.Path, err)
	case int64(len(body)) != size:
		return nil, o.Damaged(f, fmt.Errorf("it is not the %d bytes long that the log says", f.Size))
	}
	return body, nil
}

// Damaged names a file that is not as it was written.
func (o Objects) Damaged(f *File, cause error) error { return delta.Damaged(o.URL(f), cause) }

// Groups fetches a file's footer, and returns its row groups.
func (o Objects) Groups(ctx context.Context, f *File) ([]datafile.Group, error) {
	footer, err := o.store.GetRange(ctx, f.Path, f.Size-f.FooterSize, f.FooterSize)
	if err != nil {
		return nil, o.unfetched(f.Path, err)
	}
	groups, err := f.ReadFooter(footer)
	if err != nil {
		return nil, o.Damaged(f, err)
	}
	return groups, nil
}

// ErrMissing is what is wrong with an object that the store does not have. It
// matches fs.ErrNotExist.
var ErrMissing error = missingError{}

type missingError struct{}

func (missingError) Error() string { return "it is missing" }

func (missingError) Unwrap() error { return fs.ErrNotExist }

// unfetched explains the failure to fetch an object that the log refers to.
func (o Objects) unfetched(key string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return delta.Damaged(o.store.URL(key), ErrMissing)
	}
	return err
}
