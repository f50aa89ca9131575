package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/replay/internal/plan"
	"github.com/reprise-stream/reprise/replay/internal/source"
	"github.com/reprise-stream/reprise/upcast"
)

// A version is a schema under the label that the plan calls it by.
type version struct {
	label   string
	schema  *registry.Schema
	deleted bool
}

// compile checks the plan's upcast against the real schemas. A plan without one
// is compiled by route, once the schemas in the range are known.
func (p *preparation) compile(ctx context.Context) error {
	u := p.plan.Upcast
	if u == nil {
		return nil
	}
	versions, err := p.gatherVersions(ctx)
	if err != nil || p.mistakes != nil {
		return err
	}
	p.pin(versions)
	spec := upcast.Spec{To: p.manifest.To, Repairs: u.Repairs, Migrations: u.Migrations, Where: p.plan.Source.Where, Contract: p.plan.Contract}
	for _, v := range versions {
		spec.Versions = append(spec.Versions, upcast.Version{Label: v.label, Schema: source.ForUpcast(v.schema)})
	}
	p.versions, p.routing.upcaster = versions, p.compileSpec(spec, "")
	return nil
}

// compileSpec returns nil after noting the mistakes, each with the prefix.
func (p *preparation) compileSpec(spec upcast.Spec, prefix string) *upcast.Upcaster {
	spec.Drain = p.plan.Drains()
	upcaster, err := upcast.Compile(spec)
	if err != nil {
		problems, ok := errors.AsType[upcast.Problems](err)
		if !ok {
			problems = upcast.Problems{{Message: err.Error()}}
		}
		for _, m := range p.plan.Trace(problems) {
			p.mistakes.Addf(m.Pos, "%s%s", prefix, m.Message)
		}
		return nil
	}
	for _, warning := range p.plan.Trace(upcaster.Warnings()) {
		p.warnf("%s", warning)
	}
	return upcaster
}

// gatherVersions returns the subject's versions, and then the plan's own.
func (p *preparation) gatherVersions(ctx context.Context) ([]version, error) {
	u := p.plan.Upcast
	// The source's registry may be gone, so it is asked only for what the archive cannot say.
	fresh := p.source.Live() || (u.To == plan.Latest && !p.resuming())
	versions, err := p.subjectVersions(ctx, u.Subject, fresh)
	if err == nil && !fresh && !p.covers(versions) {
		versions, err = p.subjectVersions(ctx, u.Subject, true)
	}
	if err != nil {
		return nil, err
	}
	for _, listed := range u.Versions {
		v, err := p.listedVersion(ctx, listed)
		if err != nil {
			return nil, err
		}
		if i := indexOf(versions, v.label); i >= 0 {
			versions[i] = v
		} else {
			versions = append(versions, v)
		}
	}
	switch {
	case len(versions) > 0:
	case !p.source.HasRegistry():
		return nil, errNoRegistry(fmt.Errorf("subject %s: %w", u.Subject, source.ErrNoRegistry))
	default:
		p.mistakes.Addf(p.plan.Locate("upcast", "subject"), "subject %s has no versions at the source; name the right one in upcast.subject", u.Subject)
	}
	return versions, nil
}

func errNoRegistry(err error) error {
	return fault.WithHint(fault.Refusedf("%w", err), "pass --registry URL, or set REPRISE_REGISTRY")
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
func (p *preparation) covers(versions []version) bool {
	u := p.plan.Upcast
	needed := append(slices.Collect(maps.Keys(p.manifest.Versions)), u.To)
	for _, m := range u.Migrations {
		needed = append(needed, m.From, m.To)
	}
	for _, r := range u.Repairs {
		needed = append(needed, r.Version)
	}
	return !slices.ContainsFunc(needed, func(label string) bool {
		return label != plan.Latest && indexOf(versions, label) < 0 && !p.listed(label)
	})
}

func (p *preparation) listed(label string) bool {
	return slices.ContainsFunc(p.plan.Upcast.Versions, func(v plan.Version) bool { return v.Label == label })
}

// listedVersion finds a version that the plan lists. Another subject is looked
// for at the source, and then in the target's registry, where a certified
// topic's own schema would be.
func (p *preparation) listedVersion(ctx context.Context, listed plan.Version) (version, error) {
	if listed.File != "" {
		return version{label: listed.Label, schema: registry.NewAvro(strings.TrimSpace(listed.Text))}, nil
	}
	for _, fresh := range []bool{false, true} {
		versions, err := p.subjectVersions(ctx, listed.Subject, fresh)
		if err != nil {
			return version{}, err
		}
		if i := indexOf(versions, strconv.Itoa(listed.Version)); i >= 0 {
			return version{label: listed.Label, schema: versions[i].schema}, nil
		}
	}
	v, err := p.targetRegistry.Version(ctx, registry.Use{Subject: listed.Subject, Version: listed.Version})
	if errors.Is(err, registry.ErrNotFound) {
		p.mistakes.Addf(p.plan.Locate("upcast", "versions", listed.Label), "subject %s has no version %d", listed.Subject, listed.Version)
		err = nil
	}
	return version{label: listed.Label, schema: v.Schema}, err
}

// pin fixes what the labels mean, and finds those that meant something else when
// the job started.
func (p *preparation) pin(versions []version) {
	m, hashes := &p.manifest, map[string]string{}
	latest := versions[len(versions)-1].label
	for _, v := range versions {
		hashes[v.label] = v.schema.Hash
		if !v.deleted {
			latest = v.label
		}
	}
	for _, label := range slices.Sorted(maps.Keys(m.Versions)) {
		// A change to a version that the plan lists is a change of plan.
		if hash, ok := hashes[label]; ok && hash != m.Versions[label] && !p.listed(label) {
			p.find(Finding{
				Check:    checkSchemaChanged,
				Message:  fmt.Sprintf("version %s of subject %s is not the schema that it was when the job started", label, p.plan.Upcast.Subject),
				Hint:     "check that --registry is the one that the job started with",
				Override: "goes on with the versions as they are now",
			})
		}
	}
	m.Versions = hashes
	if to := p.plan.Upcast.To; to != plan.Latest {
		m.To = to
	} else if m.To == "" {
		m.To = latest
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
