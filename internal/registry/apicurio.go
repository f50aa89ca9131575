package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/security"
)

// apicurio is Apicurio Registry's own API, version 2 or 3. Its Confluent-compatible
// one will not do: a setting of the server's decides which kind of id that takes.
//
// A subject is an artifact of the client's group, or else GROUP::ARTIFACT.
type apicurio struct {
	link    *link
	v3      bool
	kind    framing.Kind
	group   string
	schemas memory[framing.ID, *Schema] // those of listed versions
}

const (
	defaultGroup   = "default"
	groupSeparator = "::"
)

var apicurioPath = regexp.MustCompile(`/apis/registry/v([23])/?$`)

func newApicurio(secured *security.Registry) (*Client, error) {
	options := url.Values{}
	for _, u := range secured.URLs {
		if u.RawQuery != "" {
			options, u.RawQuery = u.Query(), ""
		}
	}
	if err := checkOptions(options, map[string][]string{"use-id": {"globalId", "contentId"}, "layout": {"headers", "4-byte", "8-byte"}, "group": nil}); err != nil {
		return nil, err
	}
	if !options.Has("use-id") {
		return nil, fault.WithHint(fault.Refusedf("the URL of an Apicurio registry must say which id its clients use, since the wrong one finds another schema"),
			"add ?use-id=globalId or ?use-id=contentId, as apicurio.registry.use-id is set; by default version 2's clients use the first, and version 3's the second")
	}
	l, err := newLink(secured, secured.Authorize, apicurioErrors{})
	if err != nil {
		return nil, err
	}
	a := &apicurio{
		link: l, v3: apicurioPath.FindStringSubmatch(secured.URLs[0].Path)[1] == "3",
		kind: framing.ContentID, group: cmp.Or(options.Get("group"), defaultGroup),
	}
	if options.Get("use-id") == "globalId" {
		a.kind = framing.GlobalID
	}
	layout := options.Get("layout")
	return &Client{api: a, link: l, style: framing.Style{
		Kind: a.kind, Fixed: layout != "",
		Layout: framing.Layout{InHeader: layout == "headers" || (layout == "" && !a.v3), Wide: layout == "8-byte"},
	}}, nil
}

func (a *apicurio) subject(group, artifact string) string {
	if group = cmp.Or(group, defaultGroup); group == a.group && !strings.Contains(artifact, groupSeparator) {
		return artifact
	}
	return group + groupSeparator + artifact
}

func (a *apicurio) split(subject string) (group, artifact string) {
	if group, artifact, ok := strings.Cut(subject, groupSeparator); ok {
		return group, artifact
	}
	return a.group, subject
}

func (a *apicurio) path(subject string) string {
	group, artifact := a.split(subject)
	return artifactsPath(group) + "/" + url.PathEscape(artifact)
}

func artifactsPath(group string) string { return "/groups/" + url.PathEscape(group) + "/artifacts" }

// asJSON returns the extras of a request with that query.
func asJSON(query url.Values) extras {
	return extras{query: query, header: http.Header{"Content-Type": {"application/json"}, "Accept": {"*/*"}}}
}

func get[T any](ctx context.Context, a *apicurio, path string, query url.Values, into *T) error {
	return call(asJSON(query).in(ctx), a.link, http.MethodGet, path, nil, into)
}

func (a *apicurio) Ping(ctx context.Context) error {
	_, err := a.list(ctx, "reprise-ping")
	if errors.Is(err, errForbidden) {
		return nil
	}
	return unlessMissing(err)
}

func (a *apicurio) forget() { a.schemas.clear() }

func (*apicurio) Roster(context.Context) (*Roster, error) { return nil, errors.ErrUnsupported }

// Retire is unsupported since Apicurio does not give out a disabled version by its global id.
func (*apicurio) Retire(context.Context, Use) error { return errors.ErrUnsupported }

type apicurioErrors struct{}

// judge wants the name of what is not found: a wrong path gets a bare NotFoundException.
func (apicurioErrors) judge(reply *sr.ResponseError) (verdict, string) {
	var body struct {
		Name, Title, Message string
		Causes               []struct{ Description string }
	}
	_ = json.Unmarshal(reply.Raw, &body) // what is not Apicurio's has no name
	said := []string{cmp.Or(body.Title, body.Message)}
	for _, cause := range body.Causes {
		said = append(said, cause.Description)
	}
	message := strings.Join(said, "; ")
	switch what, notFound := strings.CutSuffix(body.Name, "NotFoundException"); {
	case reply.StatusCode == http.StatusNotFound && notFound && what != "":
		return missing, message
	case reply.StatusCode == http.StatusForbidden && body.Name != "":
		return forbidden, message
	}
	return byStatus(reply.StatusCode), message
}

func (apicurioErrors) advise(l *link, reply *sr.ResponseError, _ string) string {
	switch {
	case reply.StatusCode == http.StatusNotFound:
		return "check that " + l.String() + " is Apicurio Registry 2.3 or later, and has that version of the API"
	case reply.StatusCode == http.StatusForbidden && l.security.HasLogin():
		return "the registry's user needs the role sr-readonly to read, and sr-developer to register"
	}
	return l.loginAdvice(reply)
}
