package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/reprise-stream/reprise/internal/framing"
)

// An apicurioEntry is an artifact or a version in a list. The API's versions name some fields differently.
type apicurioEntry struct {
	GroupID, ID, ArtifactID string
	Type, ArtifactType      string
	Version, State          string
	GlobalID, ContentID     int64

	number int
}

func (e apicurioEntry) schemaType() string { return cmp.Or(e.ArtifactType, e.Type) }

func (e apicurioEntry) disabled() bool { return e.State == "DISABLED" }

type apicurioReference struct {
	GroupID    string `json:"groupId,omitempty"`
	ArtifactID string `json:"artifactId"`
	Version    string `json:"version"`
	Name       string `json:"name"`
}

// pages returns the whole of a list.
func (a *apicurio) pages(ctx context.Context, path string, filter url.Values) (all []apicurioEntry, err error) {
	for {
		var page struct {
			Count               int
			Artifacts, Versions []apicurioEntry
		}
		query := url.Values{"offset": {strconv.Itoa(len(all))}, "limit": {"100"}}
		maps.Copy(query, filter)
		if err := get(ctx, a, path, query, &page); err != nil {
			return nil, err
		}
		entries := slices.Concat(page.Artifacts, page.Versions)
		if all = append(all, entries...); len(entries) == 0 || len(all) >= page.Count {
			return all, nil
		}
	}
}

// list returns an artifact's versions in order. Their names are free text, so unless
// all are rising numbers, they are numbered by their places.
func (a *apicurio) list(ctx context.Context, subject string) ([]apicurioEntry, error) {
	listed, err := a.pages(ctx, a.path(subject)+"/versions", nil)
	listed = slices.DeleteFunc(listed, func(e apicurioEntry) bool { return e.State == "DRAFT" })
	slices.SortFunc(listed, func(a, b apicurioEntry) int { return cmp.Compare(a.GlobalID, b.GlobalID) })
	rising, last := true, 0
	for i, e := range listed {
		listed[i].number, _ = strconv.Atoi(e.Version)
		rising, last = rising && listed[i].number > last, listed[i].number
	}
	for i := 0; !rising && i < len(listed); i++ {
		listed[i].number = i + 1
	}
	return listed, inSubject(subject, err)
}

func idName(id framing.ID) string {
	if id.Kind() == framing.GlobalID {
		return "globalId"
	}
	return "contentId"
}

// owners returns the artifacts that have a version with the id.
func (a *apicurio) owners(ctx context.Context, id framing.ID) ([]apicurioEntry, error) {
	return a.pages(ctx, "/search/artifacts", url.Values{idName(id): {id.Bare()}})
}

func (a *apicurio) schema(ctx context.Context, id framing.ID) (*Schema, error) {
	if s, known := a.schemas.get(id); known {
		return s, nil
	}
	s, err := a.content(ctx, id, "", 0)
	if err != nil {
		return nil, err
	}
	switch owners, err := a.owners(ctx, id); {
	case err != nil:
		return nil, err
	case len(owners) == 0:
		return NewSchema(guessType(s.Text), s.Text, s.References), nil
	default:
		return NewSchema(owners[0].schemaType(), s.Text, s.References), nil
	}
}

// guessType is for content whose artifact, which alone has a type, is not found: it
// may be deleted, and Apicurio 2.3 searches only the latest versions.
func guessType(text string) string {
	var object map[string]json.RawMessage
	switch {
	case !json.Valid([]byte(text)):
		return Protobuf
	case json.Unmarshal([]byte(text), &object) == nil && (object["$schema"] != nil || object["properties"] != nil):
		return JSON
	}
	return Avro
}

func (a *apicurio) Uses(ctx context.Context, id framing.ID) (uses []Use, err error) {
	owners, err := a.owners(ctx, id)
	if err == nil {
		uses, err = a.usesIn(ctx, owners, id)
	}
	if err != nil {
		return nil, fmt.Errorf("subjects of schema id %s: %w", id, err)
	}
	return uses, nil
}

func (a *apicurio) usesIn(ctx context.Context, artifacts []apicurioEntry, id framing.ID) (uses []Use, err error) {
	for _, artifact := range artifacts {
		subject := a.subject(artifact.GroupID, cmp.Or(artifact.ArtifactID, artifact.ID))
		listed, err := a.list(ctx, subject)
		if unlessMissing(err) != nil {
			return nil, err
		}
		for _, e := range listed {
			if e.id(id.Kind()) == id {
				uses = append(uses, Use{Subject: subject, Version: e.number})
			}
		}
	}
	return uses, nil
}

func (e apicurioEntry) id(kind framing.Kind) framing.ID {
	if kind == framing.GlobalID {
		return kind.Number(e.GlobalID)
	}
	return kind.Number(e.ContentID)
}

// version fetches a listed version by its content id, which serves even if it is disabled.
func (a *apicurio) version(ctx context.Context, subject string, e apicurioEntry, depth int) (v Version, err error) {
	s, known := a.schemas.get(e.id(framing.GlobalID))
	if !known {
		if s, err = a.content(ctx, e.id(framing.ContentID), e.schemaType(), depth); err != nil {
			return Version{}, inSubject(subject, err)
		}
		a.schemas.put(e.id(framing.GlobalID), s)
		a.schemas.put(e.id(framing.ContentID), s)
	}
	return Version{Use: Use{Subject: subject, Version: e.number}, ID: e.id(a.kind), Schema: s}, nil
}

func (a *apicurio) content(ctx context.Context, id framing.ID, schemaType string, depth int) (*Schema, error) {
	var text []byte
	var listed []apicurioReference
	path := "/ids/" + idName(id) + "s/" + id.Bare()
	if err := get(ctx, a, path, nil, &text); err != nil {
		return nil, err
	}
	if err := get(ctx, a, path+"/references", nil, &listed); err != nil {
		return nil, err
	}
	var references []Reference
	for _, r := range listed {
		ref := Reference{Name: r.Name, Subject: a.subject(r.GroupID, r.ArtifactID)}
		schema, err := follow(depth, func() (v Version, err error) {
			v, err = a.find(ctx, ref.Subject, depth+1, func(e apicurioEntry) bool { return e.Version == r.Version })
			ref.Version = v.Version
			return v, err
		})
		if err != nil {
			return nil, fmt.Errorf("reference %s (subject %s, version %s): %w", r.Name, ref.Subject, r.Version, err)
		}
		ref.Schema = schema
		references = append(references, ref)
	}
	return NewSchema(schemaType, string(text), references), nil
}

func (a *apicurio) find(ctx context.Context, subject string, depth int, match func(apicurioEntry) bool) (Version, error) {
	listed, err := a.list(ctx, subject)
	if i := slices.IndexFunc(listed, match); i >= 0 {
		return a.version(ctx, subject, listed[i], depth)
	}
	return Version{}, cmp.Or(err, inSubject(subject, ErrNotFound))
}

func (a *apicurio) Version(ctx context.Context, use Use) (Version, error) {
	return a.find(ctx, use.Subject, 0, func(e apicurioEntry) bool { return e.number == use.Version })
}

func (a *apicurio) Versions(ctx context.Context, subject string) ([]Version, error) {
	listed, err := a.list(ctx, subject)
	if err != nil {
		return nil, unlessMissing(err)
	}
	versions := make([]Version, len(listed))
	for i, e := range listed {
		if versions[i], err = a.version(ctx, subject, e, 0); err != nil {
			return nil, err
		}
		versions[i].Deleted = e.disabled()
	}
	return versions, nil
}

func (a *apicurio) Latest(ctx context.Context, subject string) (int, error) {
	listed, err := a.list(ctx, subject)
	if listed = slices.DeleteFunc(listed, apicurioEntry.disabled); len(listed) == 0 {
		return 0, cmp.Or(err, inSubject(subject, ErrNotFound))
	}
	return listed[len(listed)-1].number, nil
}

// Compatibility knows only an artifact's own rule. The global one takes an administrator to read.
func (a *apicurio) Compatibility(ctx context.Context, subject string) (level string, own bool, err error) {
	var rule apicurioRule
	err = get(ctx, a, a.path(subject)+"/rules/"+compatibilityRule, nil, &rule)
	return rule.Config, rule.Config != "", inSubject(subject, unlessRefused(ctx, err))
}
