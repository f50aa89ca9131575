package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/upcast"
)

// Coverage says whether a plan's migrations bring the records of old versions to the new one.
type Coverage struct {
	File    string   `json:"file"`
	Covered bool     `json:"covered"`
	Gaps    []string `json:"gaps"`
}

// cover judges the last of olds, as many as were compared. Of several entries under
// upcast, it goes by the one that leaves the fewest gaps.
func cover(ctx context.Context, change Change, client *registry.Client, olds []revision, compared int, next revision) (*Coverage, error) {
	// No archive is read, so its variable need not be set.
	p, err := plan.Load(change.Plan, plan.Setting{Key: "source.archive", Values: []string{"unused"}, Origin: "--plan"})
	if err != nil { // a drain may name none, and mistakes are best told of the file as it stands
		if p, err = plan.Load(change.Plan); err != nil {
			return nil, fault.Refusedf("%w", err)
		}
	}
	c := &Coverage{File: change.Plan, Gaps: []string{"the plan has no upcast"}}
	own := slices.ContainsFunc(p.Upcast, func(u plan.Upcast) bool { return u.Subject == change.Subject })
	first := true
	for i := range p.Upcast {
		e := &entry{preparation: &preparation{runner: &runner{plan: p, options: Options{Funcs: change.Funcs}}}, Upcast: &p.Upcast[i]}
		if own && e.Subject != change.Subject {
			continue
		}
		if err := e.knownVersions(ctx, client); err != nil {
			return nil, err
		}
		if gaps := e.gaps(olds, compared, next); first || len(gaps) < len(c.Gaps) {
			c.Gaps, first = gaps, false
		}
	}
	c.Covered = len(c.Gaps) == 0
	return c, nil
}

// knownVersions gathers those that are to be had without the source.
func (e *entry) knownVersions(ctx context.Context, client *registry.Client) error {
	if client != nil {
		registered, err := client.Versions(ctx, e.Subject)
		if err != nil {
			return err
		}
		for _, v := range registered {
			e.versions = append(e.versions, version{label: strconv.Itoa(v.Version), schema: v.Schema})
		}
	}
	for _, listed := range e.Versions {
		if listed.File == "" && client != nil {
			v, err := client.Version(ctx, registry.Use{Subject: listed.Subject, Version: listed.Version})
			if listed.Schema = v.Schema; err != nil && !errors.Is(err, registry.ErrNotFound) {
				return err
			}
		}
		v := version{label: listed.Label, schema: listed.Schema, message: listed.Message}
		if i := indexOf(e.versions, v.label); v.schema != nil && i >= 0 {
			e.versions[i] = v
		} else if v.schema != nil {
			e.versions = append(e.versions, v)
		}
	}
	return nil
}

var numberAtEnd = regexp.MustCompile(`(?:^|[^\d.]|\D\.)0*(\d+)\D*$`)

// labelOf finds a revision among the entry's versions, or else adds it: under the number in
// its file's name, or as the one after another.
func (e *entry) labelOf(r revision, after string) string {
	if i := indexOfSchema(e.versions, r.schema); i >= 0 {
		return e.versions[i].label
	}
	previous, _ := strconv.Atoi(after) // or else it starts at 1
	label := strconv.Itoa(previous + 1)
	if match := numberAtEnd.FindStringSubmatch(filepath.Base(r.name)); match != nil && r.label == "" {
		label = match[1]
	}
	label = cmp.Or(r.label, label)
	if i := indexOf(e.versions, label); i >= 0 { // the same but for its text, or else a version of its own
		if d, err := upcast.Compare(source.ForUpcast(e.versions[i].schema), r.forCompare()); err == nil && (d.Alike || r.declared) {
			return label
		}
		label = r.name
	}
	at := slices.IndexFunc(e.versions, func(v version) bool { return isBefore(label, v.label) })
	if at < 0 {
		at = len(e.versions)
	}
	e.versions = slices.Insert(e.versions, at, version{label: label, schema: r.schema})
	return label
}

func isBefore(a, b string) bool {
	x, errA := strconv.Atoi(a)
	y, errB := strconv.Atoi(b)
	return errA == nil && errB == nil && x < y
}

// gaps lists what keeps the last of olds from reaching next.
func (e *entry) gaps(olds []revision, compared int, next revision) []string {
	labels, last := make([]string, len(olds)), ""
	for i, old := range olds {
		last = e.labelOf(old, last)
		labels[i] = last
	}
	spec := upcast.Spec{Drain: e.plan.Drains(), Funcs: e.options.Funcs}
	if next.declared && indexOf(e.versions, e.To) > indexOf(e.versions, last) { // the plan has its real schema
		spec.To, spec.Contract = e.To, &upcast.Contract{Fields: next.contract.Schema.Fields}
	} else {
		spec.To = e.labelOf(next, e.versions[len(e.versions)-1].label)
	}
	e.pinned.To = spec.To
	message, _ := e.message()
	e.addVersions(&spec, message)
	var unchecked []string
	for _, m := range e.Migrations {
		if indexOf(e.versions, m.From) >= 0 && indexOf(e.versions, m.To) >= 0 {
			spec.Migrations = append(spec.Migrations, m)
		} else {
			unchecked = append(unchecked, fmt.Sprintf("the migration from %s to %s does not count, as one of those schemas is not at hand; name it with --against, or pass --registry", m.From, m.To))
		}
	}
	gaps := blocked(spec, labels[len(labels)-compared:])
	if len(gaps) > 0 {
		gaps = append(gaps, unchecked...)
	}
	return gaps
}

// blocked says why versions cannot reach the spec's target.
func blocked(spec upcast.Spec, labels []string) []string {
	gaps := []string{}
	upcaster, err := upcast.Compile(spec)
	problems, _ := errors.AsType[upcast.Problems](err)
	for _, problem := range problems {
		gaps = append(gaps, problem.Message)
	}
	for _, label := range labels {
		if upcaster != nil && upcaster.Check(label) != nil {
			gaps = append(gaps, strings.ReplaceAll(upcaster.Check(label).Error(), "\n  ", "\n"))
		}
	}
	return gaps
}
