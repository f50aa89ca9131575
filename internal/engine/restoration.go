package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/internal/registry"
)

// A restoration is the work of bringing archived subjects back into a registry.
// A nil one has none.
//
// It continues a subject only if the registry holds the start of its history, or
// none of it, so it resumes after a crash and never reorders what others registered.
type restoration struct {
	registry  *registry.Client
	histories histories
	entries   map[string][]*placement // by subject, in order
	foreign   map[string]bool         // the subjects that have another history at the target
	undeleted []*placement            // what an earlier run registered, and was still to delete
	log       *slog.Logger
	warnf     func(format string, args ...any)
}

// A placement is an edition that the registry has, or is to get.
type placement struct {
	edition
	*binding
	version int  // at the target
	active  bool // preflight found it there, and not deleted
}

func newRestoration(ctx context.Context, target *registry.Client, all histories, log *slog.Logger, warnf func(string, ...any)) (*restoration, error) {
	r := &restoration{registry: target, histories: all, entries: map[string][]*placement{}, foreign: map[string]bool{}, log: log, warnf: warnf}
	for _, subject := range slices.Sorted(maps.Keys(all)) {
		present, err := target.Versions(ctx, subject)
		if err != nil {
			return nil, err
		}
		r.entries[subject] = r.compare(subject, present)
	}
	return r, nil
}

// compare returns the entries of a subject that has those versions at the target.
func (r *restoration) compare(subject string, present []registry.Version) (entries []*placement) {
	unclaimed, inOrder := slices.Clone(present), true
	for i, e := range r.histories[subject].editions {
		b := &binding{subject: subject, schema: e.schema, pending: true}
		entries = append(entries, &placement{edition: e, binding: b})
		j := slices.IndexFunc(unclaimed, func(v registry.Version) bool { return v.Schema.Hash == e.schema.Hash })
		if j < 0 { // a registry may have laid the text out anew
			j = slices.IndexFunc(unclaimed, func(v registry.Version) bool { return v.Schema.Equivalent(e.schema) })
		}
		inOrder = inOrder && (j == 0 || i >= len(present))
		if j >= 0 {
			b.settle(unclaimed[j])
			entries[i].version, entries[i].active = unclaimed[j].Version, !unclaimed[j].Deleted
			unclaimed = slices.Delete(unclaimed, j, j+1)
		}
	}
	if inOrder {
		return entries
	}
	r.foreign[subject] = true
	if slices.ContainsFunc(entries, func(e *placement) bool { return e.pending && !e.deleted }) {
		r.warnf("subject %s has another history at the target, so it is not restored; only the schemas that records need are registered", subject)
	}
	return slices.DeleteFunc(entries, func(e *placement) bool { return e.pending })
}

// bindingOf finds a schema under the preferred subject, or else under the first
// that has it. It returns nil if the restoration will not give it an id.
func (r *restoration) bindingOf(preferred string, schema *registry.Schema) *binding {
	if r == nil {
		return nil
	}
	for _, subject := range slices.Concat([]string{preferred}, slices.Sorted(maps.Keys(r.entries))) {
		// An id in another context would mean nothing to the target's consumers.
		if elsewhere, _ := registry.SplitContext(subject); elsewhere != "" {
			continue
		}
		if e := r.find(subject, schema); e != nil {
			return e.binding
		}
	}
	return nil
}

func (r *restoration) find(subject string, schema *registry.Schema) *placement {
	if i := slices.IndexFunc(r.entries[subject], func(e *placement) bool { return e.edition.schema.Hash == schema.Hash }); i >= 0 {
		return r.entries[subject][i]
	}
	return nil
}

// missing returns what is to be registered, in the order of the source's ids. An
// empty registry then gives most schemas the ids that they had.
func (r *restoration) missing() (missing []*placement) {
	for _, subject := range slices.Sorted(maps.Keys(r.entries)) {
		for _, e := range r.entries[subject] {
			if e.pending {
				missing = append(missing, e)
			}
		}
	}
	last := func(e *placement) uint { return uint(e.edition.id - 1) } // those with no id of their own
	slices.SortStableFunc(missing, func(a, b *placement) int { return cmp.Compare(last(a), last(b)) })
	return missing
}

// review finds what an earlier run may have left half done. It has that finished
// where nobody can depend on it yet, and otherwise warns.
func (r *restoration) review(ctx context.Context) {
	for _, subject := range slices.Sorted(maps.Keys(r.entries)) {
		if r.foreign[subject] {
			continue
		}
		entries := r.entries[subject]
		for i, e := range entries {
			switch {
			case !e.deleted || !e.active:
			case e.version == i+1 && !r.histories[subject].inUse:
				r.undeleted = append(r.undeleted, e)
			default:
				r.warnf("version %d of subject %s was deleted at the source; at the target it is not, and stays so", e.version, subject)
			}
		}
		if !slices.ContainsFunc(entries, func(e *placement) bool { return e.pending }) {
			r.compareLevel(ctx, subject)
		}
	}
}

func (r *restoration) logPlan() {
	if r == nil {
		return
	}
	for _, e := range r.missing() {
		r.log.Info("would register a schema", "subject", e.subject)
	}
}

// carryOut registers the missing versions, and soft-deletes those that were so.
func (r *restoration) carryOut(ctx context.Context) error {
	if r == nil {
		return nil
	}
	missing := r.missing()
	for _, e := range r.undeleted {
		if err := r.retireEarly(ctx, e); err != nil {
			return err
		}
	}
	for _, e := range missing {
		if err := r.reach(ctx, e); err != nil {
			return err
		}
	}
	// Others had to be registered while these were there to refer to.
	for _, e := range slices.Backward(slices.Concat(r.undeleted, missing)) {
		if e.deleted && r.referredTo(e) {
			if err := r.retire(ctx, e); err != nil {
				r.warnf("%v; it was deleted at the source", err)
			}
		}
	}
	if len(missing) > 0 {
		r.registry.Forget()
	}
	return nil
}

// reach registers e after its subject's earlier versions, and each of them after
// what it refers to.
func (r *restoration) reach(ctx context.Context, target *placement) error {
	entries := r.entries[target.subject]
	for _, e := range entries[:slices.Index(entries, target)+1] {
		if !e.pending {
			continue
		}
		e.pending = false // first, so that no history can lead round in a circle
		for _, ref := range e.edition.schema.References {
			if referred := r.find(ref.Subject, ref.Schema); referred != nil {
				if err := r.reach(ctx, referred); err != nil {
					return err
				}
			}
		}
		if err := r.register(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

func (r *restoration) register(ctx context.Context, e *placement) error {
	first := r.entries[e.subject][0] == e
	// Each time, since an earlier run may have ended before it set the level, or in force.
	if !first {
		r.restoreLevel(ctx, e.subject)
	}
	v, err := r.registry.Register(ctx, e.subject, e.edition.schema)
	if err != nil && ctx.Err() == nil && !first {
		v, err = r.force(ctx, e, err)
	}
	if err != nil {
		return err
	}
	e.settle(v)
	e.version = v.Version
	r.log.Info("registered schema", "subject", e.subject, "version", v.Version, "id", v.ID.String())
	if e.number != 0 && e.number != v.Version {
		r.warnf("version %d of subject %s is version %d at the target", e.number, e.subject, v.Version)
	}
	if first {
		r.restoreLevel(ctx, e.subject)
	}
	return r.retireEarly(ctx, e)
}

// retireEarly soft-deletes a version that was so, unless others are to refer to it.
func (r *restoration) retireEarly(ctx context.Context, e *placement) error {
	if !e.deleted || r.referredTo(e) {
		return nil
	}
	return r.retire(ctx, e)
}

func (r *restoration) retire(ctx context.Context, e *placement) error {
	err := r.registry.Retire(ctx, registry.Use{Subject: e.subject, Version: e.version})
	if errors.Is(err, errors.ErrUnsupported) {
		r.warnf("version %d of subject %s was deleted at the source; the target could not delete it and still give out its schema, so it stays", e.version, e.subject)
		return nil
	}
	return err
}

func (r *restoration) referredTo(e *placement) bool {
	for _, h := range r.histories {
		for _, other := range h.editions {
			if slices.ContainsFunc(other.schema.References, func(ref registry.Reference) bool { return r.find(ref.Subject, ref.Schema) == e }) {
				return true
			}
		}
	}
	return false
}
