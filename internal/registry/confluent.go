package registry

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/security"
)

// confluent is Confluent's REST API, in one context. Subjects of that context go
// by their plain names, so that they can be restored into any other.
type confluent struct {
	link     *link
	context  string // such as ".orders"; "" for the default one
	versions memory[Use, Version]
}

func newConfluent(secured *security.Registry) (*Client, error) {
	// A context at the end of the path is kept apart, so that In can exchange it.
	var context string
	for _, u := range secured.URLs {
		if base, name, found := strings.Cut(strings.TrimRight(u.Path, "/"), "/contexts/"); found && !strings.Contains(name, "/") {
			u.Path, u.RawPath, context = base, "", name
		}
	}
	l, err := newLink(secured, secured.Authorize, confluentErrors{})
	if err != nil {
		return nil, err
	}
	return inContext(*l, context), nil
}

func inContext(l link, name string) *Client {
	c := &confluent{link: &l}
	if l.prefix = ""; strings.Trim(name, ":.") != "" {
		c.context = "." + strings.TrimPrefix(strings.Trim(name, ":"), ".")
		l.prefix = "/contexts/" + url.PathEscape(c.context)
	}
	return &Client{api: c, link: &l}
}

// In returns the client for the context that a subject such as ":.eu:orders-value"
// names, since ids repeat across contexts. For any other subject that is c, which may be nil.
func (c *Client) In(subject string) *Client {
	name, _ := SplitContext(subject)
	if c == nil || name == "" || c.style.Kind != framing.Confluent {
		return c
	}
	return inContext(*c.link, name)
}

// SplitContext returns the context that a subject names, or "", and its plain name.
func SplitContext(subject string) (context, name string) {
	if !strings.HasPrefix(subject, ":.") {
		return "", subject
	}
	context, name, _ = strings.Cut(subject[1:], ":")
	return context, name
}

// inContextOf qualifies subject with its parent's context.
func inContextOf(parent, subject string) string {
	context, _ := SplitContext(parent)
	if own, _ := SplitContext(subject); context == "" || own != "" {
		return subject
	}
	return ":" + context + ":" + subject
}

// local takes the client's own context off a subject.
func (c *confluent) local(subject string) string {
	if context, name := SplitContext(subject); context == c.context || (context == "." && c.context == "") {
		return name
	}
	return subject
}

// localReferences does so to a document's references. It leaves most documents as they are.
func (c *confluent) localReferences(raw []byte) (_ []byte, err error) {
	var doc document
	if json.Unmarshal(raw, &doc) != nil || !slices.ContainsFunc(doc.References, func(r Reference) bool { return c.local(r.Subject) != r.Subject }) {
		return raw, nil //nolint:nilerr // ParseSchema says what is wrong
	}
	for i, ref := range doc.References {
		doc.References[i].Subject = c.local(ref.Subject)
	}
	var fields map[string]json.RawMessage
	if err = json.Unmarshal(raw, &fields); err != nil {
		return nil, err
	}
	if fields["references"], err = json.Marshal(doc.References); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// registered is the part of a reply that says where a schema stands.
type registered struct {
	ID      int32  `json:"id"`
	GUID    string `json:"guid"`
	Version int    `json:"version"`
}

func (c *confluent) versionOf(use Use, reply registered, s *Schema) Version {
	v := Version{Use: use, ID: framing.Number(reply.ID), Schema: s}
	if guid, err := uuid.Parse(reply.GUID); err == nil {
		v.GUID = framing.Confluent.UUID(guid)
	}
	context, _ := SplitContext(c.local(use.Subject))
	v.Foreign = context != ""
	return v
}

func subjectPath(subject string) string { return "/subjects/" + url.PathEscape(subject) }

func versionPath(use Use) string {
	return subjectPath(use.Subject) + "/versions/" + strconv.Itoa(use.Version)
}

type confluentErrors struct{}

// judge wants the registry's own error code: a proxy or a wrong base path answers 404 too.
func (confluentErrors) judge(reply *sr.ResponseError) (verdict, string) {
	switch {
	case reply.StatusCode == http.StatusNotFound && reply.ErrorCode > 40400 && reply.ErrorCode < 40500:
		return missing, ""
	case reply.ErrorCode/100 == http.StatusForbidden:
		return forbidden, reply.Message
	}
	return byStatus(reply.StatusCode), reply.Message
}

func (confluentErrors) advise(l *link, reply *sr.ResponseError, path string) string {
	switch {
	case reply.StatusCode == http.StatusNotFound:
		return "check that " + l.String() + " is the base URL of a Confluent-compatible API; docs/registries.md has the URLs of others"
	case reply.StatusCode == http.StatusForbidden && l.security.HasLogin():
		return "the registry's user needs " + permission(reply.Method, path) + "; docs/security.md lists all that each command needs"
	}
	return l.loginAdvice(reply)
}

// permission names what a request needs, as Confluent's access control lists do.
func permission(method, path string) string {
	path, _, _ = strings.Cut(path, "?")
	parts := strings.Split(strings.TrimPrefix(strings.TrimPrefix(path, "/compatibility"), "/"), "/")
	subject := ""
	if len(parts) > 1 {
		subject, _ = url.PathUnescape(parts[1]) // subjectPath escaped it
	}
	switch {
	case parts[0] == "config" && subject == "":
		return "GLOBAL_COMPATIBILITY_READ"
	case parts[0] == "config" && method == http.MethodGet:
		return "SUBJECT_COMPATIBILITY_READ on subject " + subject
	case parts[0] == "config":
		return "SUBJECT_COMPATIBILITY_WRITE on subject " + subject
	case parts[0] != "subjects":
		return "SUBJECT_READ on a subject that has the schema"
	case subject == "":
		return "GLOBAL_READ"
	case method == http.MethodDelete:
		return "SUBJECT_DELETE on subject " + subject
	case method == http.MethodPost && strings.HasPrefix(path, "/subjects/") && len(parts) > 2:
		return "SUBJECT_WRITE on subject " + subject
	default:
		return "SUBJECT_READ on subject " + subject
	}
}
