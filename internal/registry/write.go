package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/reprise-stream/reprise/internal/framing"
)

// registered is the part of a reply that says where a schema stands.
type registered struct {
	ID      int32 `json:"id"`
	Version int   `json:"version"`
}

// Lookup finds s, which may come from another registry, among a subject's
// versions. It writes nothing, and returns ErrNotFound if s or one of its
// references is missing.
func (c *Client) Lookup(ctx context.Context, subject string, s *Schema) (Version, error) {
	doc, err := localize(ctx, s, c.Lookup)
	if err != nil {
		return Version{}, err
	}
	var reply registered
	if err := call(ctx, c, http.MethodPost, subjectPath(subject), doc, &reply); err != nil {
		return Version{}, fmt.Errorf("looking up a schema under subject %s: %w", subject, err)
	}
	return Version{Use: Use{Subject: subject, Version: reply.Version}, ID: framing.Number(reply.ID), Schema: s}, nil
}

// Register adds s to a subject unless it is there, after doing the same for its
// references under their own subjects.
func (c *Client) Register(ctx context.Context, subject string, s *Schema) (Version, error) {
	if v, err := c.Lookup(ctx, subject, s); !errors.Is(err, ErrNotFound) {
		return v, err
	}
	doc, err := localize(ctx, s, c.Register)
	if err != nil {
		return Version{}, err
	}
	if err := call(ctx, c, http.MethodPost, subjectPath(subject)+"/versions", doc, new(registered)); err != nil {
		return Version{}, fmt.Errorf("registering a schema under subject %s: %w", subject, err)
	}
	return c.Lookup(ctx, subject, s)
}

// Compatible reports whether the registry would accept s after the subject's
// latest version, and if not, why. It says yes where it cannot ask: for a new
// subject, and for a schema whose references are not registered yet.
func (c *Client) Compatible(ctx context.Context, subject string, s *Schema) (ok bool, reasons []string, err error) {
	var reply struct {
		Compatible bool     `json:"is_compatible"`
		Messages   []string `json:"messages"`
	}
	doc, err := localize(ctx, s, c.Lookup)
	if err == nil {
		err = call(withVerbose(ctx), c, http.MethodPost, "/compatibility"+subjectPath(subject)+"/versions/latest", doc, &reply)
	}
	if errors.Is(err, ErrNotFound) {
		return true, nil, nil
	}
	return reply.Compatible, reply.Messages, err
}

type subjectConfig struct {
	Compatibility string `json:"compatibility"`
}

// SetCompatibility gives a subject a compatibility level of its own, or with "",
// takes it away.
func (c *Client) SetCompatibility(ctx context.Context, subject, level string) (err error) {
	path := "/config/" + url.PathEscape(subject)
	if level == "" {
		err = call(ctx, c, http.MethodDelete, path, nil, new(json.RawMessage))
	} else {
		err = call(ctx, c, http.MethodPut, path, subjectConfig{level}, new(json.RawMessage))
	}
	if err != nil && !errors.Is(err, ErrNotFound) {
		return fmt.Errorf("setting the compatibility of subject %s: %w", subject, err)
	}
	return nil
}

// Retire soft-deletes a version. The registry still gives out its schema by id.
func (c *Client) Retire(ctx context.Context, use Use) error {
	err := call(ctx, c, http.MethodDelete, fmt.Sprintf("%s/versions/%d", subjectPath(use.Subject), use.Version), nil, new(json.RawMessage))
	if err != nil && !errors.Is(err, ErrNotFound) { // as it is when an attempt lost only its reply
		return fmt.Errorf("soft-deleting version %d of subject %s: %w", use.Version, use.Subject, err)
	}
	return nil
}

// localize writes s as a request, with the version numbers that its references
// have in this registry.
func localize(ctx context.Context, s *Schema, find func(context.Context, string, *Schema) (Version, error)) (*document, error) {
	doc := &document{Text: s.Text, Metadata: s.metadata, RuleSet: s.ruleSet}
	if s.Type != Avro {
		doc.Type = s.Type
	}
	for _, ref := range s.References {
		v, err := find(ctx, ref.Subject, ref.Schema)
		if err != nil {
			return nil, fmt.Errorf("reference %s: %w", ref.Name, err)
		}
		ref.Version = v.Version
		doc.References = append(doc.References, ref)
	}
	return doc, nil
}
