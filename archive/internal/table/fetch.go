package table

import (
	"context"
	"fmt"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/internal/record"
)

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
