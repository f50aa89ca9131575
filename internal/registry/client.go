// Package registry is a client for schema registries: Confluent's and those
// compatible with it, Apicurio's, and AWS Glue's. All are seen as subjects with versions.
//
// It tells a definite "not found" from every other failure. Only the first makes
// a schema unknown; an outage is retried for a few seconds and is then an error.
package registry

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/security"
)

// ErrNotFound is the registry's own word that it has no such schema or subject.
var ErrNotFound = errors.New("not in the registry")

// Config says how to reach a registry.
type Config struct {
	// URL may have a path, and a user and password; commas separate the servers of
	// one registry. Its form says which registry it is: see docs/registries.md.
	URL string
	// Properties are Java's or librdkafka's client properties, for TLS and credentials.
	Properties map[string]string
}

// A Use is one place where a schema is registered.
type Use struct {
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// A Version is one version of a subject.
type Version struct {
	Use
	ID     framing.ID
	GUID   framing.ID // Confluent's other id for it, if the registry gave one
	Schema *Schema
	// Deleted, which only Versions sets, means soft-deleted.
	Deleted bool
	// Foreign means that the subject is in another context, so that ID means something else here.
	Foreign bool
}

// An api is what each kind of registry answers in its own way.
type api interface {
	// Ping checks that a schema registry answers at the address.
	Ping(ctx context.Context) error
	// Roster lists the numeric id of every version of every subject, soft-deleted ones
	// included. It is slow, so it is for callers that would otherwise ask about far
	// more ids. It fails if the list looks cut short.
	Roster(ctx context.Context) (*Roster, error)
	// Uses lists where the schema with that id is registered. A registry that cannot
	// say, as none can for a GUID, lists nothing.
	Uses(ctx context.Context, id framing.ID) ([]Use, error)
	// Versions returns a subject's versions in order, soft-deleted ones included
	// since records outlive them. It returns none for a subject that does not exist.
	Versions(ctx context.Context, subject string) ([]Version, error)
	// Version returns one version of a subject, soft-deleted or not, or ErrNotFound.
	Version(ctx context.Context, use Use) (Version, error)
	// Latest returns the number of a subject's newest version that is not deleted,
	// or ErrNotFound.
	Latest(ctx context.Context, subject string) (int, error)
	// Compatibility returns the level in force for a subject, such as "BACKWARD", and
	// whether it is the subject's own or the global one. The level is "" if the registry
	// answers but will not say: not all have the route, and it takes a right of its own.
	Compatibility(ctx context.Context, subject string) (level string, own bool, err error)

	// Lookup finds s, which may come from another registry, among a subject's
	// versions. It writes nothing, and returns ErrNotFound if s or one of its
	// references is missing.
	Lookup(ctx context.Context, subject string, s *Schema) (Version, error)
	// Register adds s to a subject unless it is there, after doing the same for its
	// references under their own subjects.
	Register(ctx context.Context, subject string, s *Schema) (Version, error)
	// Compatible reports whether the registry would accept s as the subject's
	// next version, and if not, why. It says yes where it cannot ask: for a new
	// subject, for a schema whose references are not registered yet, and in Glue.
	Compatible(ctx context.Context, subject string, s *Schema) (ok bool, reasons []string, err error)
	// SetCompatibility gives a subject a compatibility level of its own, or with "",
	// takes it away.
	SetCompatibility(ctx context.Context, subject, level string) error
	// Retire soft-deletes a version, so that the registry still gives out its schema
	// by id. Where there is no such thing, it returns errors.ErrUnsupported.
	Retire(ctx context.Context, use Use) error

	schema(ctx context.Context, id framing.ID) (*Schema, error)
	forget()
}

// A Client talks to one registry, and remembers the schemas that it was given.
// It is safe for concurrent use.
type Client struct {
	api
	link  *link
	style framing.Style
	byID  memory[framing.ID, *Schema] // nil for an id that the registry does not have
}

// New returns a client. It makes no request.
func New(config Config) (*Client, error) {
	if strings.HasPrefix(config.URL, glueScheme) {
		return newGlue(config.URL)
	}
	secured, err := security.ForRegistry(config.URL, config.Properties)
	if err != nil {
		return nil, err
	}
	if apicurioPath.MatchString(secured.URLs[0].Path) {
		return newApicurio(secured)
	}
	return newConfluent(secured)
}

// String returns the registry's URL without credentials.
func (c *Client) String() string { return c.link.String() }

// Style returns how the registry's clients frame their records. With no registry,
// that is as Confluent's do.
func (c *Client) Style() framing.Style {
	if c == nil {
		return framing.Style{}
	}
	return c.style
}

// Issues reports whether id is of a kind that the registry gives out.
func (c *Client) Issues(id framing.ID) bool {
	return id.Kind() == c.style.Kind || (id.Kind().Apicurio() && c.style.Kind.Apicurio())
}

// Schema returns the schema that has the id, soft-deleted or not, or ErrNotFound.
func (c *Client) Schema(ctx context.Context, id framing.ID) (s *Schema, err error) {
	s, asked := c.byID.get(id)
	if !asked && c.Issues(id) {
		if s, err = c.schema(ctx, id); err != nil && !errors.Is(err, ErrNotFound) {
			return nil, fmt.Errorf("schema id %s: %w", id, err)
		}
		c.byID.put(id, s)
	}
	if s == nil {
		return nil, fmt.Errorf("schema id %s: %w", id, ErrNotFound)
	}
	return s, nil
}

// Forget drops what the client remembers, so that it sees schemas registered
// since, and ids that changed their meaning.
func (c *Client) Forget() {
	c.byID.clear()
	c.forget()
}

func (u Use) missing() error {
	return fmt.Errorf("subject %s version %d: %w", u.Subject, u.Version, ErrNotFound)
}

func inSubject(subject string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("subject %s: %w", subject, err)
}

func unlessMissing(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
