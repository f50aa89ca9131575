package archive

import (
	"context"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
)

// A need is what a read has yet to take from a file.
type need struct {
	groups []*datafile.Group
	whole  bool // they are all that the file has
}

// need returns the groups of a file that may hold records within both ranges. Of those
// in which a range starts or ends, it takes only an excerpt.
func (r *fetcher) need(ctx context.Context, f *table.File, offsets, times Range) (need, error) {
	all := covers(offsets, f.Offsets) && covers(times, f.Times.All.Range())
	groups, err := r.groups(ctx, f, all)
	if err != nil {
		return need{}, err
	}
	// These do not depend on how far the read has come, so each call needs the same bytes.
	first, last := len(groups), -1
	for i := range groups {
		if groups[i].Times.MayHold(times) {
			first, last = min(first, i), i
		}
	}
	n := need{whole: true}
	for i := range groups {
		g := &groups[i]
		switch {
		case !g.MayHold(offsets, times):
			g = nil
		case !covers(offsets, g.Offsets), (i == first || i == last) && !covers(times, g.Times.All.Range()):
			if g, err = r.narrow(ctx, f, g, offsets, times); err != nil {
				return need{}, err
			}
		}
		if n.whole = n.whole && g == &groups[i]; g != nil {
			n.groups = append(n.groups, g)
		}
	}
	return n, nil
}

func covers(outer, inner Range) bool { return inner.Intersect(outer) == inner }

// narrow returns as much of a group as may hold records within both ranges: all of
// it, an excerpt, or nil.
func (r *fetcher) narrow(ctx context.Context, f *table.File, g *datafile.Group, offsets, times Range) (*datafile.Group, error) {
	if g.Slices.Bytes.Empty() {
		return g, nil
	}
	parts, err := r.footers.get(place{f, g.Slices.Bytes}, func() ([]datafile.Group, error) {
		return r.listing(ctx, f, g.Slices, g.ReadSlices)
	})
	if err != nil {
		return nil, err
	}
	from := slices.IndexFunc(parts, func(part datafile.Group) bool { return part.MayHold(offsets, times) })
	if from < 0 {
		return nil, nil
	}
	until := len(parts)
	for !parts[until-1].MayHold(offsets, times) {
		until--
	}
	if until-from == len(parts) {
		return g, nil
	}
	return datafile.Excerpt(parts[from:until]), nil
}

// listing fetches a list of groups or of slices.
func (r *fetcher) listing(ctx context.Context, f *table.File, l datafile.Listing, read func([]byte) ([]datafile.Group, error)) (groups []datafile.Group, err error) {
	err = r.fetch(ctx, f, []Range{l.Bytes}, func(body []byte) (err error) {
		groups, err = read(body)
		return err
	})
	return groups, err
}
