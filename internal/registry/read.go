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
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/framing"
)

// maxReferenceDepth ends a cycle of references, which no registry should allow.
const maxReferenceDepth = 100

// A Use is one place where a schema is registered.
type Use struct {
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// A Version is one version of a subject.
type Version struct {
	Use
	ID     framing.ID
	Schema *Schema
	// Deleted, which only Versions sets, means soft-deleted.
	Deleted bool
}

// Schema returns the schema that has the id, soft-deleted or not, or ErrNotFound.
func (c *Client) Schema(ctx context.Context, id framing.ID) (*Schema, error) {
	c.mu.Lock()
	s, asked := c.byID[id]
	c.mu.Unlock()
	if !asked {
		path := "/schemas/ids/"
		if id.IsGUID() {
			path = "/schemas/guids/"
		}
		var raw []byte
		err := call(ctx, c, http.MethodGet, path+id.String(), nil, &raw)
		if err == nil {
			s, err = c.parse(ctx, raw, "", 0)
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, fmt.Errorf("schema id %s: %w", id, err)
		}
		c.mu.Lock()
		c.byID[id] = s
		c.mu.Unlock()
	}
	if s == nil {
		return nil, fmt.Errorf("schema id %s: %w", id, ErrNotFound)
	}
	return s, nil
}

// Forget drops what the client remembers, so that it sees schemas registered
// since, and ids that changed their meaning.
func (c *Client) Forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.byID)
	clear(c.versions)
}

// Uses lists where the schema with that id is registered. A registry that cannot
// say, as none can for a GUID, lists nothing.
func (c *Client) Uses(ctx context.Context, id framing.ID) ([]Use, error) {
	if id.IsGUID() {
		return nil, nil
	}
	var uses []Use
	err := call(withDeleted(ctx), c, http.MethodGet, "/schemas/ids/"+id.String()+"/versions", nil, &uses)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return nil, fmt.Errorf("subjects of schema id %s: %w", id, err)
	}
	return uses, nil
}

// Versions returns a subject's versions in order, soft-deleted ones included
// since records outlive them. It returns none for a subject that does not exist.
func (c *Client) Versions(ctx context.Context, subject string) ([]Version, error) {
	numbers, err := c.versionNumbers(withDeleted(ctx), subject)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return nil, fmt.Errorf("subject %s: %w", subject, err)
	}
	if len(numbers) == 0 {
		return nil, nil
	}
	versions := make([]Version, len(numbers))
	for i, n := range numbers {
		if versions[i], err = c.Version(ctx, Use{Subject: subject, Version: n}); err != nil {
			return nil, err
		}
	}
	active, err := c.versionNumbers(ctx, subject)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return nil, fmt.Errorf("subject %s: %w", subject, err)
	}
	for i := range versions {
		versions[i].Deleted = !slices.Contains(active, versions[i].Version)
	}
	return versions, nil
}

// Latest returns the number of a subject's newest version that is not deleted,
// or ErrNotFound.
func (c *Client) Latest(ctx context.Context, subject string) (int, error) {
	numbers, err := c.versionNumbers(ctx, subject)
	if err == nil && len(numbers) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return 0, fmt.Errorf("subject %s: %w", subject, err)
	}
	return numbers[len(numbers)-1], nil
}

func (c *Client) versionNumbers(ctx context.Context, subject string) ([]int, error) {
	var numbers []int
	err := call(ctx, c, http.MethodGet, subjectPath(subject)+"/versions", nil, &numbers)
	slices.Sort(numbers)
	return numbers, err
}

// Compatibility returns the level in force for a subject, such as "BACKWARD", and
// whether it is the subject's own or the global one. The level is "" if the registry
// answers but will not say: not all have the route, and it takes a right of its own.
func (c *Client) Compatibility(ctx context.Context, subject string) (level string, own bool, err error) {
	var reply struct {
		Level string `json:"compatibilityLevel"`
	}
	err = call(ctx, c, http.MethodGet, "/config/"+url.PathEscape(subject), nil, &reply)
	if err == nil && reply.Level != "" {
		return reply.Level, true, nil
	}
	if err == nil || errors.Is(err, ErrNotFound) { // a subject may have other settings and no level
		err = call(ctx, c, http.MethodGet, "/config", nil, &reply)
	}
	if _, unreachable := errors.AsType[*url.Error](err); unreachable || ctx.Err() != nil {
		return "", false, fmt.Errorf("compatibility of subject %s: %w", subject, cmp.Or(ctx.Err(), err))
	}
	return reply.Level, false, nil
}

// Version returns one version of a subject, soft-deleted or not, or ErrNotFound.
func (c *Client) Version(ctx context.Context, use Use) (Version, error) {
	v, err := c.version(ctx, use, 0)
	if err != nil {
		return Version{}, fmt.Errorf("subject %s version %d: %w", use.Subject, use.Version, err)
	}
	return v, nil
}

func (c *Client) version(ctx context.Context, use Use, depth int) (Version, error) {
	c.mu.Lock()
	v, known := c.versions[use]
	c.mu.Unlock()
	if known {
		return v, nil
	}
	var raw []byte
	path := fmt.Sprintf("%s/versions/%d", subjectPath(use.Subject), use.Version)
	if err := call(withDeleted(ctx), c, http.MethodGet, path, nil, &raw); err != nil {
		return Version{}, err
	}
	s, err := c.parse(ctx, raw, use.Subject, depth)
	if err != nil {
		return Version{}, err
	}
	var reply registered
	if err := json.Unmarshal(raw, &reply); err != nil {
		return Version{}, err
	}
	v = Version{Use: use, ID: framing.Number(reply.ID), Schema: s}
	c.mu.Lock()
	c.versions[use] = v
	c.mu.Unlock()
	return v, nil
}

// parse fetches a document's references. Parent is its subject, if known.
func (c *Client) parse(ctx context.Context, raw []byte, parent string, depth int) (*Schema, error) {
	if depth > maxReferenceDepth {
		return nil, fmt.Errorf("references nest more than %d deep", maxReferenceDepth)
	}
	return ParseSchema(raw, func(ref Reference) (*Schema, error) {
		v, err := c.version(ctx, Use{Subject: inContextOf(parent, ref.Subject), Version: ref.Version}, depth+1)
		if errors.Is(err, ErrNotFound) {
			// The schema itself exists, so it must not pass for an unknown one.
			err = errors.New("the registry no longer has it")
		}
		return v.Schema, err
	})
}

// inContextOf qualifies subject with its parent's ":.context:" prefix.
func inContextOf(parent, subject string) string {
	rest, qualified := strings.CutPrefix(parent, ":.")
	if !qualified || strings.HasPrefix(subject, ":.") {
		return subject
	}
	name, _, _ := strings.Cut(rest, ":")
	return ":." + name + ":" + subject
}

func withDeleted(ctx context.Context) context.Context { return sr.WithParams(ctx, sr.ShowDeleted) }

func withVerbose(ctx context.Context) context.Context { return sr.WithParams(ctx, sr.Verbose) }
