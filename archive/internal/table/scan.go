package table

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/internal/record"
)

// ScanWindow is how much of a file Scan fetches at a time.
const ScanWindow = 4 << 20

// Scan reads a whole file, and calls visit with the records and the derived columns
// of each row group. Only if it returns nil is every byte of the file sound.
func (o Objects) Scan(ctx context.Context, f *File, visit func([]record.Record, []datafile.Label) error) error {
	w := window{objects: o, file: f, hash: sha256.New()}
	groups, err := w.groups(ctx)
	if err != nil {
		return err
	}
	for i := range groups {
		g := &groups[i]
		body, err := w.take(ctx, g.Bytes)
		if err != nil {
			return err
		}
		records, labels, err := g.DecodeLabelled(body)
		if err != nil {
			return w.damaged(err)
		}
		if err := visit(records, labels); err != nil {
			return err
		}
	}
	if _, err := w.take(ctx, record.Range{From: f.Size, Until: f.Size}); err != nil {
		return err
	}
	if hex.EncodeToString(w.hash.Sum(nil)) != f.Digest {
		return w.damaged(errors.New("it does not match its checksum"))
	}
	return nil
}

// A window moves once over a file, and hashes all of it.
type window struct {
	objects Objects
	file    *File
	hash    hash.Hash
	held    []byte
	until   int64 // where held ends in the file
}

func (w *window) damaged(cause error) error { return w.objects.Damaged(w.file, cause) }

// groups spares a small file a request for its footer.
func (w *window) groups(ctx context.Context) ([]datafile.Group, error) {
	if err := w.fetch(ctx, ScanWindow); err != nil {
		return nil, err
	}
	if w.until < w.file.Size {
		return w.objects.Groups(ctx, w.file)
	}
	groups, err := w.file.ReadFooter(w.held[w.file.Size-w.file.FooterSize:])
	if err != nil {
		return nil, w.damaged(err)
	}
	return groups, nil
}

// take returns a later range of bytes, and lets go of those before it.
func (w *window) take(ctx context.Context, r record.Range) ([]byte, error) {
	for w.until < r.Until {
		w.held = w.held[int64(len(w.held))-max(w.until-r.From, 0):]
		if err := w.fetch(ctx, max(ScanWindow, r.Until-max(r.From, w.until))); err != nil {
			return nil, err
		}
	}
	start := w.until - int64(len(w.held))
	return w.held[r.From-start : r.Until-start], nil
}

func (w *window) fetch(ctx context.Context, size int64) error {
	size = min(size, w.file.Size-w.until)
	body, err := w.objects.Fetch(ctx, w.file, record.Range{From: w.until, Until: w.until + size})
	if err != nil {
		return err
	}
	w.hash.Write(body)
	if w.until += size; len(w.held) > 0 {
		body = append(w.held, body...)
	}
	w.held = body
	return nil
}
