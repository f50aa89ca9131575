package archive

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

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
	checked map[*table.File]map[Range]bool // the sound groups of the files being read
}

func newFetcher(objects table.Objects, hold *hold) *fetcher {
	return &fetcher{objects: objects, hold: hold, checked: map[*table.File]map[Range]bool{}}
}

var errFileDigest = errors.New("it does not match the checksum in the log")

// groups returns a file's row groups. If the caller needs all of them, and one
// request can bring them, they come with the footer.
func (r *fetcher) groups(ctx context.Context, f *table.File, all bool) ([]datafile.Group, error) {
	return r.footers.get(place{file: f}, func() ([]datafile.Group, error) {
		switch {
		case all && f.Size <= r.hold.piece:
			return r.holdAll(ctx, f)
		case f.Index.Bytes.Empty():
			return r.objects.Groups(ctx, f)
		}
		return r.listing(ctx, f, f.Index, func(body []byte) ([]datafile.Group, error) { return datafile.ReadIndex(body, f.Info) })
	})
}

func (r *fetcher) holdAll(ctx context.Context, f *table.File) (groups []datafile.Group, err error) {
	err = r.fetch(ctx, f, []Range{{Until: f.Size}}, func(body []byte) (err error) {
		if store.Digest(body) != f.Digest {
			return errFileDigest
		}
		if groups, err = f.ReadFooter(body[f.Size-f.FooterSize:]); err != nil {
			return err
		}
		for i := range groups {
			g := &groups[i]
			r.hold.keep(f, g.Bytes, bytes.Clone(body[g.Bytes.From:g.Bytes.Until]))
			r.vouch(f, g)
		}
		return nil
	})
	return groups, err
}

// records returns those of the first of the needed groups.
func (r *fetcher) records(ctx context.Context, f *table.File, needed need) (records []Record, err error) {
	defer func() {
		if err != nil || len(needed.groups) == 1 {
			r.forget(f)
		}
	}()
	var body []byte
	keep := func(g *datafile.Group, piece []byte, from int64) {
		// A copy, or one group would keep the whole piece alive.
		if own := bytes.Clone(piece[g.Bytes.From-from : g.Bytes.Until-from]); g == needed.groups[0] {
			body = own
		} else {
			r.hold.keep(f, g.Bytes, own)
		}
	}
	if r.vouched(f, needed.groups) {
		if body = r.hold.take(f, needed.groups[0].Bytes); body == nil {
			err = r.fetchAgain(ctx, f, needed.groups, keep)
		}
	} else if err = r.check(ctx, f, needed, keep); err == nil {
		r.vouch(f, needed.groups...)
	}
	if err != nil {
		return nil, err
	}
	if records, err = needed.groups[0].Decode(body); err != nil {
		return nil, r.objects.Damaged(f, err)
	}
	return records, nil
}

// A keeper is given a group, in a piece of its file that starts at from.
type keeper func(g *datafile.Group, piece []byte, from int64)

// check fetches and checks the needed groups, or the whole file if they are all that it has.
func (r *fetcher) check(ctx context.Context, f *table.File, needed need, keep keeper) error {
	if needed.whole {
		return r.checkWhole(ctx, f, needed.groups, keep)
	}
	for rest := needed.groups; len(rest) > 0; {
		run, spans := nextRun(rest, r.hold.piece)
		rest = rest[len(run):]
		at := place{f, hull(spans)}
		if piece := r.hold.shelf.take(at); piece != nil && checkRun(run, piece, keep) == nil {
			continue
		}
		err := r.fetch(ctx, f, spans, func(piece []byte) error {
			err := checkRun(run, piece, keep)
			if err == nil {
				r.hold.shelf.put(at, piece)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func checkRun(run []*datafile.Group, piece []byte, keep keeper) error {
	from := run[0].Bytes.From
	for _, g := range run {
		if err := g.Check(piece[g.Bytes.From-from : g.Bytes.Until-from]); err != nil {
			return err
		}
		keep(g, piece, from)
	}
	return nil
}

func (r *fetcher) checkWhole(ctx context.Context, f *table.File, groups []*datafile.Group, keep keeper) error {
	digest, span := sha256.New(), Range{}
	for rest := groups; len(rest) > 0; {
		run, spans := nextRun(rest, r.hold.piece)
		// With what lies before, between and after the groups.
		span = Range{From: span.Until, Until: spans[0].Until}
		if rest = rest[len(run):]; len(rest) == 0 {
			span.Until = f.Size
		}
		err := r.fetch(ctx, f, []Range{span}, func(piece []byte) error {
			digest.Write(piece)
			for _, g := range run {
				keep(g, piece, span.From)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if hex.EncodeToString(digest.Sum(nil)) != f.Digest {
		return r.objects.Damaged(f, errFileDigest)
	}
	return nil
}

// fetchAgain is for groups that were checked, but found no room. It reads ahead only
// into free room: files that pushed each other out would be fetched over and over.
func (r *fetcher) fetchAgain(ctx context.Context, f *table.File, groups []*datafile.Group, keep keeper) error {
	lacking, room := r.hold.lacks(f, groups)
	run, spans := nextRun(lacking, min(r.hold.piece, room))
	return r.fetch(ctx, f, spans, func(piece []byte) error { return checkRun(run, piece, keep) })
}

// nextRun returns the first of the groups, and those that follow it in the file without
// a break and within size bytes. An excerpt stands alone.
func nextRun(groups []*datafile.Group, size int64) (run []*datafile.Group, spans []Range) {
	if groups[0].IsExcerpt() {
		return groups[:1], groups[0].Spans()
	}
	n, span := 1, groups[0].Bytes
	for ; n < len(groups) && !groups[n].IsExcerpt() && groups[n].Bytes.From == span.Until && groups[n].Bytes.Until-span.From <= size; n++ {
		span.Until = groups[n].Bytes.Until
	}
	return groups[:n], []Range{span}
}

// hull returns the range from the first of some spans to the last.
func hull(spans []Range) Range { return Range{From: spans[0].From, Until: spans[len(spans)-1].Until} }

// fetch lends spans of a file to use, whose error means that the file is damaged. They
// come as one piece, with zeros between them.
func (r *fetcher) fetch(ctx context.Context, f *table.File, spans []Range, use func([]byte) error) error {
	all := hull(spans)
	weight := min(all.Until-all.From, r.hold.piece)
	if err := r.hold.inFlight.Acquire(ctx, weight); err != nil {
		return err
	}
	defer r.hold.inFlight.Release(weight)
	piece, err := r.request(ctx, f, spans)
	if err != nil {
		return err
	}
	if err := use(piece); err != nil {
		return r.objects.Damaged(f, err)
	}
	return nil
}

func (r *fetcher) request(ctx context.Context, f *table.File, spans []Range) ([]byte, error) {
	if len(spans) == 1 {
		return r.objects.Fetch(ctx, f, spans[0])
	}
	bodies := make([][]byte, len(spans))
	requests, ctx := errgroup.WithContext(ctx)
	for i, span := range spans {
		requests.Go(func() (err error) {
			bodies[i], err = r.objects.Fetch(ctx, f, span)
			return err
		})
	}
	if err := requests.Wait(); err != nil {
		return nil, err
	}
	all := hull(spans)
	piece := make([]byte, all.Until-all.From)
	for i, span := range spans {
		copy(piece[span.From-all.From:], bodies[i])
	}
	return piece, nil
}

func (r *fetcher) vouch(f *table.File, groups ...*datafile.Group) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.checked[f] == nil {
		r.checked[f] = map[Range]bool{}
	}
	for _, g := range groups {
		r.checked[f][g.Bytes] = true
	}
}

func (r *fetcher) vouched(f *table.File, groups []*datafile.Group) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	sound := r.checked[f]
	return !slices.ContainsFunc(groups, func(g *datafile.Group) bool { return !sound[g.Bytes] })
}

func (r *fetcher) forget(f *table.File) {
	r.hold.forget(f)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.checked, f)
}
