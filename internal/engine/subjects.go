package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
)

// A history is a subject as an archive remembers it.
type history struct {
	editions []edition // in the order to register them
	level    string    // of compatibility; "" if unknown
	newest   time.Time // of its table's records, which says whose word is the later
	inUse    bool      // its topic is at the target already, and may have producers
}

// An edition is one version of a subject.
type edition struct {
	number  int // 0 for a schema that records use and that no subject lists
	id      int // at the source
	schema  *registry.Schema
	deleted bool
}

type histories map[string]history

// planRestoration has a restore bring back every version of its topic's subjects,
// and not only those that the range uses.
func (p *preparation) planRestoration(ctx context.Context, routes []*route) error {
	if !p.restoring() || !p.plan.Target.Register || p.plan.Upcast != nil || p.plan.Target.Subject != plan.DefaultSubject {
		return nil
	}
	all, err := p.archivedSubjects(ctx)
	if err != nil {
		return err
	}
	for _, r := range routes {
		if err := p.adopt(ctx, all, r); err != nil {
			return err
		}
	}
	p.restoration, err = newRestoration(ctx, p.targetRegistry, all, p.log, p.warnf)
	if err == nil && !p.inFleet() { // a fleet reviews all its subjects together
		p.restoration.review(ctx)
	}
	return err
}

func (p *preparation) archivedSubjects(ctx context.Context) (histories, error) {
	table, summary := p.source.Table()
	all, levels := histories{}, table.Compatibility()
	for subject, versions := range table.Subjects() {
		h := history{level: levels[subject], newest: *cmp.Or(summary.Newest, new(time.Time)), inUse: p.output.exists}
		for _, v := range versions {
			schema, err := table.Schema(ctx, v.Hash)
			if err != nil {
				return nil, err
			}
			// A subject takes a schema twice only if the first has been deleted.
			for i := range h.editions {
				h.editions[i].deleted = h.editions[i].deleted || h.editions[i].schema.Hash == v.Hash
			}
			parsed, _ := framing.ParseID(v.ID)
			id, _ := strconv.Atoi(parsed.Bare()) // it only orders the work
			h.editions = append(h.editions, edition{number: v.Version, id: id, schema: schema, deleted: v.Deleted})
		}
		all[subject] = h
	}
	return all, nil
}

// adopt gives a place to a schema that is in none of the subjects. As a deleted
// version it has an id, and is nobody's latest.
func (p *preparation) adopt(ctx context.Context, all histories, r *route) error {
	subject := r.Part.Subject(p.output.Name)
	own, exists := all[subject]
	if !exists || slices.ContainsFunc(slices.Collect(maps.Values(all)), func(h history) bool { return h.has(r.schema) }) {
		return nil
	}
	there, err := p.atTarget(ctx, r.ID)
	if err == nil && (there == nil || !there.Equivalent(r.schema)) {
		own.editions = append(own.editions, edition{schema: r.schema, deleted: true})
		all[subject] = own
	}
	return err
}

func (h history) has(schema *registry.Schema) bool {
	return slices.ContainsFunc(h.editions, func(e edition) bool { return e.schema.Hash == schema.Hash })
}

// add merges what another table remembers. Tables share subjects, and each knows
// them as of its own last run.
func (all histories) add(more histories) {
	for subject, h := range more {
		if known, ok := all[subject]; ok {
			h = merge(known, h)
		}
		all[subject] = h
	}
}

func merge(older, newer history) history {
	if older.last() > newer.last() || (older.last() == newer.last() && older.newest.After(newer.newest)) {
		older, newer = newer, older
	}
	if older.disagrees(newer) && older.newest.After(newer.newest) { // a rebuilt registry numbers anew
		older, newer = newer, older
	}
	merged := history{editions: slices.Clone(newer.editions), level: cmp.Or(newer.level, older.level), newest: newer.newest, inUse: older.inUse || newer.inUse}
	for _, e := range older.editions {
		if newer.has(e.schema) {
			continue
		}
		// The registry had dropped it by the newer table's time.
		e.deleted = true
		i := slices.IndexFunc(merged.editions, func(o edition) bool { return o.number > e.number })
		if i < 0 || e.number == 0 || older.disagrees(newer) {
			i, e.number = len(merged.editions), 0
		}
		merged.editions = slices.Insert(merged.editions, i, e)
	}
	return merged
}

// last returns the highest version number.
func (h history) last() (n int) {
	for _, e := range h.editions {
		n = max(n, e.number)
	}
	return n
}

// disagrees reports whether h and o give one number to different schemas.
func (h history) disagrees(o history) bool {
	return slices.ContainsFunc(h.editions, func(a edition) bool {
		return slices.ContainsFunc(o.editions, func(b edition) bool { return a.number == b.number && a.number > 0 && a.schema.Hash != b.schema.Hash })
	})
}
