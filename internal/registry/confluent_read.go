package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/framing"
)

func (c *confluent) Ping(ctx context.Context) error {
	_, err := c.versionNumbers(ctx, "reprise-ping")
	if errors.Is(err, ErrNotFound) || errors.Is(err, errForbidden) { // nobody is granted that subject
		return nil
	}
	return err
}

func (c *confluent) schema(ctx context.Context, id framing.ID) (*Schema, error) {
	path := "/schemas/ids/"
	if id.IsGUID() {
		path = "/schemas/guids/"
	}
	var raw []byte
	if err := call(ctx, c.link, http.MethodGet, path+id.Bare(), nil, &raw); err != nil {
		return nil, err
	}
	return c.parse(ctx, raw, "", 0)
}

func (c *confluent) forget() { c.versions.clear() }

func (c *confluent) Uses(ctx context.Context, id framing.ID) ([]Use, error) {
	if id.IsGUID() {
		return nil, nil
	}
	var uses []Use
	err := call(withDeleted(ctx), c.link, http.MethodGet, "/schemas/ids/"+id.String()+"/versions", nil, &uses)
	if unlessMissing(err) != nil {
		return nil, fmt.Errorf("subjects of schema id %s: %w", id, err)
	}
	for i := range uses {
		uses[i].Subject = c.local(uses[i].Subject)
	}
	return uses, nil
}

func (c *confluent) Versions(ctx context.Context, subject string) ([]Version, error) {
	numbers, err := c.versionNumbers(ctx, subject, sr.ShowDeleted)
	if unlessMissing(err) != nil {
		return nil, inSubject(subject, err)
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
	if unlessMissing(err) != nil {
		return nil, inSubject(subject, err)
	}
	for i := range versions {
		versions[i].Deleted = !slices.Contains(active, versions[i].Version)
	}
	return versions, nil
}

func (c *confluent) Latest(ctx context.Context, subject string) (int, error) {
	numbers, err := c.versionNumbers(ctx, subject)
	if err == nil && len(numbers) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return 0, inSubject(subject, err)
	}
	return numbers[len(numbers)-1], nil
}

func (c *confluent) versionNumbers(ctx context.Context, subject string, params ...sr.Param) ([]int, error) {
	numbers, err := list[int](ctx, c.link, subjectPath(subject)+"/versions", params...)
	slices.Sort(numbers)
	return numbers, err
}

// list reads all of a list, which an operator may have capped at any length. It ends at a
// page with nothing new, since a registry that does not page gives the first one again.
func list[T comparable](ctx context.Context, l *link, path string, params ...sr.Param) ([]T, error) {
	var all []T
	seen := map[T]bool{}
	for {
		var page []T
		offset := len(all)
		err := call(sr.WithParams(ctx, append(slices.Clip(params), sr.Offset(offset))...), l, http.MethodGet, path, nil, &page)
		if err != nil && (offset == 0 || !errors.Is(err, ErrNotFound)) {
			return nil, err
		}
		for _, item := range page {
			if !seen[item] {
				seen[item], all = true, append(all, item)
			}
		}
		if len(all) == offset {
			return all, nil
		}
	}
}

func (c *confluent) Compatibility(ctx context.Context, subject string) (level string, own bool, err error) {
	var reply struct {
		Level string `json:"compatibilityLevel"`
	}
	err = call(ctx, c.link, http.MethodGet, "/config/"+url.PathEscape(subject), nil, &reply)
	if err == nil && reply.Level != "" {
		return reply.Level, true, nil
	}
	if err == nil || errors.Is(err, ErrNotFound) { // a subject may have other settings and no level
		err = call(ctx, c.link, http.MethodGet, "/config", nil, &reply)
	}
	if err := unlessRefused(ctx, err); err != nil {
		return "", false, fmt.Errorf("compatibility of subject %s: %w", subject, err)
	}
	return reply.Level, false, nil
}

func (c *confluent) Version(ctx context.Context, use Use) (Version, error) {
	v, err := c.version(ctx, use, 0)
	if err != nil {
		return Version{}, fmt.Errorf("subject %s version %d: %w", use.Subject, use.Version, err)
	}
	return v, nil
}

func (c *confluent) version(ctx context.Context, use Use, depth int) (Version, error) {
	if v, known := c.versions.get(use); known {
		return v, nil
	}
	var raw []byte
	if err := call(withDeleted(ctx), c.link, http.MethodGet, versionPath(use), nil, &raw); err != nil {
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
	v := c.versionOf(use, reply, s)
	c.versions.put(use, v)
	return v, nil
}

// parse fetches a document's references. Parent is its subject, if known.
func (c *confluent) parse(ctx context.Context, raw []byte, parent string, depth int) (*Schema, error) {
	raw, err := c.localReferences(raw)
	if err != nil {
		return nil, err
	}
	return ParseSchema(raw, func(ref Reference) (*Schema, error) {
		return follow(depth, func() (Version, error) {
			return c.version(ctx, Use{Subject: inContextOf(parent, ref.Subject), Version: ref.Version}, depth+1)
		})
	})
}

func withDeleted(ctx context.Context) context.Context { return sr.WithParams(ctx, sr.ShowDeleted) }

func withVerbose(ctx context.Context) context.Context { return sr.WithParams(ctx, sr.Verbose) }
