package archive

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/archive/internal/table"
)

// A fetcher gives out no row group of a file before it has checked all those that
// its caller needs. It fetches each once if there is room to hold it until it is
// read. At worst it fetches twice what is needed.
type fetcher struct {
	objects table.Objects
	footers footerCache
	hold    *hold

	mu      sync.Mutex
	checked map[*table.File]map[int]bool // the sound groups of the files being read
}

func newFetcher(objects table.Objects, hold *hold) *fetcher {
	return &fetcher{objects: objects, hold: hold, checked: map[*table.File]map[int]bool{}}
}

var errFileDigest = errors.New("it does not match the checksum in the log")

// groups returns a file's row groups. If the caller needs all of them, and one
// request can bring them, they come with the footer.
func (r *fetcher) groups(ctx context.Context, f *table.File, all bool) ([]datafile.Group, error) {
	return r.footers.get(f, func() (groups []datafile.Group, err error) {
		if !all || f.Size > r.hold.piece {
			return r.objects.Groups(ctx, f)
		}
		err = r.fetch(ctx, f, Range{Until: f.Size}, func(body []byte) (err error) {
			if store.Digest(body) != f.Digest {
				return errFileDigest
			}
			if groups, err = datafile.ReadFooter(body[f.Size-f.FooterSize:], f.Info); err != nil {
				return err
			}
			indexes := make([]int, len(groups))
			for i, g := range groups {
				indexes[i] = i
				r.hold.keep(f, i, bytes.Clone(body[g.Bytes.From:g.Bytes.Until]))
			}
			r.vouch(f, indexes)
			return nil
		})
		return groups, err
	})
}

// records returns those of the first of the needed groups.
func (r *fetcher) records(ctx context.Context, f *table.File, groups []datafile.Group, needed []int) (records []Record, err error) {
	defer func() {
		if err != nil || len(needed) == 1 {
			r.forget(f)
		}
	}()
	var body []byte
	if !r.vouched(f, needed) {
		body, err = r.check(ctx, f, groups, needed)
	} else if body = r.hold.take(f, needed[0]); body == nil {
		// It reads ahead only into free room: files that pushed each other out would
		// be fetched over and over.
		lacking, room := r.hold.lacks(f, needed)
		run, _ := nextRun(groups, lacking, min(r.hold.piece, room))
		body, err = r.check(ctx, f, groups, run)
	}
	if err != nil {
		return nil, err
	}
	if records, err = groups[needed[0]].Decode(body); err != nil {
		return nil, r.objects.Damaged(f, err)
	}
	return records, nil
}

// check fetches and checks some groups, or the whole file if they are all that it
// has. It returns the bytes of the first, and holds the others.
func (r *fetcher) check(ctx context.Context, f *table.File, groups []datafile.Group, needed []int) (first []byte, err error) {
	whole, digest, hashed := len(needed) == len(groups), sha256.New(), int64(0)
	for rest := needed; len(rest) > 0; {
		run, span := nextRun(groups, rest, r.hold.piece)
		rest = rest[len(run):]
		if whole { // with what lies before, between and after the groups
			if span.From = hashed; len(rest) == 0 {
				span.Until = f.Size
			}
			hashed = span.Until
		}
		err := r.fetch(ctx, f, span, func(piece []byte) error {
			if whole {
				digest.Write(piece)
			}
			for _, i := range run {
				g := &groups[i]
				// A copy, or one group would keep the whole piece alive.
				body := bytes.Clone(piece[g.Bytes.From-span.From : g.Bytes.Until-span.From])
				switch {
				case !whole && store.Digest(body) != g.Digest:
					return fmt.Errorf("the row group of offsets %d to %d does not match its checksum", g.Offsets.From, g.Offsets.Until-1)
				case i == needed[0]:
					first = body
				default:
					r.hold.keep(f, i, body)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if whole && hex.EncodeToString(digest.Sum(nil)) != f.Digest {
		return nil, r.objects.Damaged(f, errFileDigest)
	}
	r.vouch(f, needed)
	return first, nil
}

// nextRun returns the first of the needed groups, and those that follow it in the
// file without a break and within size bytes.
func nextRun(groups []datafile.Group, needed []int, size int64) (run []int, span Range) {
	n, span := 1, groups[needed[0]].Bytes
	for ; n < len(needed) && needed[n] == needed[n-1]+1 && groups[needed[n]].Bytes.Until-span.From <= size; n++ {
		span.Until = groups[needed[n]].Bytes.Until
	}
	return needed[:n], span
}

// fetch lends a span of a file to use, whose error means that the file is damaged.
func (r *fetcher) fetch(ctx context.Context, f *table.File, span Range, use func([]byte) error) error {
	weight := min(span.Until-span.From, r.hold.piece)
	if err := r.hold.inFlight.Acquire(ctx, weight); err != nil {
		return err
	}
	defer r.hold.inFlight.Release(weight)
	body, err := r.objects.Fetch(ctx, f, span)
	if err != nil {
		return err
	}
	if err := use(body); err != nil {
		return r.objects.Damaged(f, err)
	}
	return nil
}

func (r *fetcher) vouch(f *table.File, groups []int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.checked[f] == nil {
		r.checked[f] = map[int]bool{}
	}
	for _, g := range groups {
		r.checked[f][g] = true
	}
}

func (r *fetcher) vouched(f *table.File, groups []int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	sound := r.checked[f]
	return !slices.ContainsFunc(groups, func(g int) bool { return !sound[g] })
}

func (r *fetcher) forget(f *table.File) {
	r.hold.forget(f)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.checked, f)
}
