package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
)

const compatibilityRule = "COMPATIBILITY"

type (
	apicurioContent struct {
		Content     string              `json:"content"`
		ContentType string              `json:"contentType,omitempty"`
		References  []apicurioReference `json:"references,omitempty"`
	}
	apicurioArtifact struct {
		ArtifactID   string `json:"artifactId"`
		ArtifactType string `json:"artifactType"`
		FirstVersion struct {
			Content apicurioContent `json:"content"`
		} `json:"firstVersion"`
	}
	apicurioRule struct {
		Type     string `json:"type,omitempty"`
		RuleType string `json:"ruleType,omitempty"`
		Config   string `json:"config"`
	}
	// apicurioCandidate is a schema in JSON that is itself the body.
	apicurioCandidate struct{ json.RawMessage }
)

// Lookup compares here, since Apicurio's own search for content passes over references.
func (a *apicurio) Lookup(ctx context.Context, subject string, s *Schema) (Version, error) {
	versions, err := a.Versions(ctx, subject)
	for _, same := range []func(*Schema) bool{func(o *Schema) bool { return o.Hash == s.Hash }, s.Equivalent} {
		for _, v := range slices.Backward(versions) {
			if !v.Deleted && same(v.Schema) {
				return v, nil
			}
		}
	}
	return Version{}, cmp.Or(err, inSubject(subject, ErrNotFound))
}

func (a *apicurio) Register(ctx context.Context, subject string, s *Schema) (Version, error) {
	if v, err := a.Lookup(ctx, subject, s); !errors.Is(err, ErrNotFound) {
		return v, err
	}
	content, err := a.localize(ctx, s, a.Register)
	if err == nil {
		err = a.submit(ctx, subject, s.Type, content, url.Values{})
	}
	var v Version
	if err == nil {
		if v, err = a.Lookup(ctx, subject, s); errors.Is(err, ErrNotFound) {
			// Apicurio 2.3 takes a text that it knows for the same content, whatever it refers to.
			err = errors.New("the registry took it for a schema that it has, which is disabled or has other references")
		}
	}
	if err != nil {
		return Version{}, fmt.Errorf("registering a schema under subject %s: %w", subject, err)
	}
	return v, nil
}

// submit adds a version unless it is there, and the artifact if need be.
func (a *apicurio) submit(ctx context.Context, subject, schemaType string, content apicurioContent, query url.Values) error {
	group, artifact := a.split(subject)
	e, body := asJSON(query), request(content)
	if a.v3 {
		if content.ContentType = "application/json"; schemaType == Protobuf {
			content.ContentType = "application/x-protobuf"
		}
		whole := apicurioArtifact{ArtifactID: artifact, ArtifactType: schemaType}
		whole.FirstVersion.Content = content
		body = whole
		query.Set("ifExists", "FIND_OR_CREATE_VERSION")
	} else {
		e.header.Set("Content-Type", "application/create.extended+json")
		e.header.Set("X-Registry-ArtifactId", artifact)
		e.header.Set("X-Registry-ArtifactType", schemaType)
		// RETURN_OR_UPDATE would return a version of the same text with other references.
		if query.Set("ifExists", "RETURN_OR_UPDATE"); len(content.References) > 0 {
			query.Set("ifExists", "UPDATE")
		}
	}
	return call(e.in(ctx), a.link, http.MethodPost, artifactsPath(group), body, new([]byte))
}

// localize writes s as a request, with the versions that its references have in this registry.
func (a *apicurio) localize(ctx context.Context, s *Schema, find func(context.Context, string, *Schema) (Version, error)) (apicurioContent, error) {
	doc, err := localize(ctx, s, find)
	if err != nil {
		return apicurioContent{}, err
	}
	content := apicurioContent{Content: s.Text}
	for _, ref := range doc.References {
		listed, err := a.list(ctx, ref.Subject)
		i := slices.IndexFunc(listed, func(e apicurioEntry) bool { return e.number == ref.Version })
		if i < 0 {
			return apicurioContent{}, cmp.Or(err, Use{Subject: ref.Subject, Version: ref.Version}.missing())
		}
		group, artifact := a.split(ref.Subject)
		if group == defaultGroup { // which is stored as no group
			group = ""
		}
		content.References = append(content.References, apicurioReference{GroupID: group, ArtifactID: artifact, Version: listed[i].Version, Name: ref.Name})
	}
	return content, nil
}

func (a *apicurio) Compatible(ctx context.Context, subject string, s *Schema) (ok bool, reasons []string, err error) {
	content, err := a.localize(ctx, s, a.Lookup)
	if err == nil {
		_, err = a.Latest(ctx, subject)
	}
	switch {
	case err != nil:
	case a.v3:
		err = a.submit(ctx, subject, s.Type, content, url.Values{"dryRun": {"true"}})
	case len(s.References) == 0 && json.Valid([]byte(s.Text)): // version 2's test takes no references
		err = call(asJSON(nil).in(ctx), a.link, http.MethodPut, a.path(subject)+"/test", apicurioCandidate{[]byte(s.Text)}, new([]byte))
	}
	if no, ok := errors.AsType[*refusalError](err); ok && (no.status == http.StatusConflict || no.status == http.StatusBadRequest) {
		return false, []string{no.message}, nil
	}
	return true, nil, unlessMissing(err)
}

func (a *apicurio) SetCompatibility(ctx context.Context, subject, level string) (err error) {
	rules, rule := a.path(subject)+"/rules", apicurioRule{Type: compatibilityRule, Config: level}
	if a.v3 {
		rule.Type, rule.RuleType = "", compatibilityRule
	}
	_, exists, err := a.Compatibility(ctx, subject)
	switch ctx := asJSON(nil).in(ctx); {
	case err != nil:
	case level == "":
		err = call(ctx, a.link, http.MethodDelete, rules+"/"+compatibilityRule, nil, new([]byte))
	case exists:
		err = call(ctx, a.link, http.MethodPut, rules+"/"+compatibilityRule, rule, new([]byte))
	default:
		err = call(ctx, a.link, http.MethodPost, rules, rule, new([]byte))
	}
	if unlessMissing(err) != nil {
		return fmt.Errorf("setting the compatibility of subject %s: %w", subject, err)
	}
	return nil
}
