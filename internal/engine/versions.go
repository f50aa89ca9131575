package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/registry"
)

// A version is a schema under the label that the plan calls it by.
type version struct {
	label   string
	schema  *registry.Schema
	deleted bool
	message string // of Protobuf, if the plan names one for this version
	file    bool   // it is in no registry
}

// gatherVersions returns the subject's versions, and then the plan's own.
func (e *entry) gatherVersions(ctx context.Context) ([]version, error) {
	// The source's registry may be gone, so it is asked only for what the archive cannot say.
	fresh := e.source.Live() || (e.To == plan.Latest && !e.resuming())
	versions, err := e.subjectVersions(ctx, e.Subject, fresh)
	if err == nil && !fresh && !e.covers(versions) {
		versions, err = e.subjectVersions(ctx, e.Subject, true)
	}
	if err != nil {
		return nil, err
	}
	for _, listed := range e.Versions {
		v, err := e.listedVersion(ctx, listed)
		if err != nil {
			return nil, err
		}
		v.label, v.message = listed.Label, listed.Message
		if i := indexOf(versions, v.label); i >= 0 {
			versions[i] = v
		} else {
			versions = append(versions, v)
		}
	}
	switch {
	case len(versions) > 0:
	case !e.source.HasRegistry():
		return nil, errNoRegistryFor(e.Subject)
	default:
		e.mistakef("subject", "subject %s has no versions at the source; name the right one in upcast.subject", e.Subject)
	}
	return versions, nil
}

func errNoRegistry(err error) error {
	return fault.WithHint(fault.Refusedf("%w", err), "pass --registry URL, or set REPRISE_REGISTRY")
}

func errNoRegistryFor(subject string) error {
	return errNoRegistry(fmt.Errorf("subject %s: %w", subject, source.ErrNoRegistry))
}

func (p *preparation) subjectVersions(ctx context.Context, subject string, fresh bool) ([]version, error) {
	found, err := p.source.Versions(ctx, subject, fresh)
	versions := make([]version, len(found))
	for i, v := range found {
		versions[i] = version{label: strconv.Itoa(v.Number), schema: v.Schema, deleted: v.Deleted}
	}
	return versions, err
}

// covers reports whether versions has every label that the job needs of its subject.
func (e *entry) covers(versions []version) bool {
	needed := append(slices.Collect(maps.Keys(e.pinned.Versions)), e.To)
	for _, m := range e.Migrations {
		needed = append(needed, m.From, m.To)
	}
	for _, r := range e.Repairs {
		needed = append(needed, r.Version)
	}
	return !slices.ContainsFunc(needed, func(label string) bool {
		return label != plan.Latest && indexOf(versions, label) < 0 && e.Listed(label) == nil
	})
}

// listedVersion finds a version that the plan lists. Another subject is looked
// for at the source, and then in the target's registry, where a certified
// topic's own schema would be.
func (e *entry) listedVersion(ctx context.Context, listed plan.Version) (version, error) {
	if listed.File != "" {
		return version{schema: listed.Schema, file: true}, nil
	}
	for _, fresh := range []bool{false, true} {
		versions, err := e.subjectVersions(ctx, listed.Subject, fresh)
		if err != nil {
			return version{}, err
		}
		if i := indexOf(versions, strconv.Itoa(listed.Version)); i >= 0 {
			return version{schema: versions[i].schema}, nil
		}
	}
	if e.targetRegistry == nil {
		return version{}, errNoRegistryFor(listed.Subject)
	}
	v, err := e.targetRegistry.Version(ctx, registry.Use{Subject: listed.Subject, Version: listed.Version})
	if errors.Is(err, registry.ErrNotFound) {
		e.mistakes.Addf(e.plan.Locate(e.Key("versions", listed.Label)...), "subject %s has no version %d", listed.Subject, listed.Version)
		err = nil
	}
	return version{schema: v.Schema}, err
}

// pin fixes what the labels mean, and finds those that meant something else when
// the job started.
func (e *entry) pin() {
	pinned, hashes := &e.pinned, map[string]string{}
	latest := e.versions[len(e.versions)-1].label
	for _, v := range e.versions {
		hashes[v.label] = v.schema.Hash
		if !v.deleted {
			latest = v.label
		}
	}
	for _, label := range slices.Sorted(maps.Keys(pinned.Versions)) {
		// A change to a version that the plan lists is a change of plan.
		if hash, ok := hashes[label]; ok && hash != pinned.Versions[label] && e.Listed(label) == nil {
			e.find(Finding{
				Check:    checkSchemaChanged,
				Message:  fmt.Sprintf("version %s of subject %s is not the schema that it was when the job started", label, e.Subject),
				Hint:     "check that --registry is the one that the job started with",
				Override: "goes on with the versions as they are now",
			})
		}
	}
	pinned.Versions = hashes
	if e.To != plan.Latest {
		pinned.To = e.To
	} else if pinned.To == "" {
		pinned.To = latest
	}
}

// indexOfSchema finds a schema by its very text, or failing that by its meaning,
// as a schema file is laid out unlike a registry's copy.
func indexOfSchema(versions []version, schema *registry.Schema) int {
	if i := slices.IndexFunc(versions, func(v version) bool { return v.schema.Hash == schema.Hash }); i >= 0 {
		return i
	}
	return slices.IndexFunc(versions, func(v version) bool { return v.schema.Equivalent(schema) })
}

func indexOf(versions []version, label string) int {
	return slices.IndexFunc(versions, func(v version) bool { return v.label == label })
}
