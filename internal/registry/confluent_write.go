package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

func (c *confluent) Lookup(ctx context.Context, subject string, s *Schema) (Version, error) {
	doc, err := localize(ctx, s, c.Lookup)
	if err != nil {
		return Version{}, err
	}
	var reply registered
	if err := call(ctx, c.link, http.MethodPost, subjectPath(subject), doc, &reply); err != nil {
		return Version{}, fmt.Errorf("looking up a schema under subject %s: %w", subject, err)
	}
	return c.versionOf(Use{Subject: subject, Version: reply.Version}, reply, s), nil
}

func (c *confluent) Register(ctx context.Context, subject string, s *Schema) (Version, error) {
	if v, err := c.Lookup(ctx, subject, s); !errors.Is(err, ErrNotFound) {
		return v, err
	}
	doc, err := localize(ctx, s, c.Register)
	if err != nil {
		return Version{}, err
	}
	if err := call(ctx, c.link, http.MethodPost, subjectPath(subject)+"/versions", doc, new(registered)); err != nil {
		return Version{}, fmt.Errorf("registering a schema under subject %s: %w", subject, err)
	}
	return c.Lookup(ctx, subject, s)
}

func (c *confluent) Compatible(ctx context.Context, subject string, s *Schema) (ok bool, reasons []string, err error) {
	var versions []string
	doc, err := localize(ctx, s, c.Lookup)
	if err == nil {
		versions, err = c.binding(ctx, subject)
	}
	for i := 0; err == nil && i < len(versions); i++ {
		var reply struct {
			Compatible bool     `json:"is_compatible"`
			Messages   []string `json:"messages"`
		}
		err = call(withVerbose(ctx), c.link, http.MethodPost, "/compatibility"+subjectPath(subject)+"/versions/"+versions[i], doc, &reply)
		if err == nil && !reply.Compatible {
			return false, reply.Messages, nil
		}
	}
	return true, nil, unlessMissing(err)
}

// binding names the versions that a new one must be compatible with. Only Confluent's
// own registry can be asked about all at once.
func (c *confluent) binding(ctx context.Context, subject string) ([]string, error) {
	level, _, err := c.Compatibility(ctx, subject)
	if err != nil || !strings.HasSuffix(level, "_TRANSITIVE") {
		return []string{"latest"}, err
	}
	numbers, err := c.versionNumbers(ctx, subject)
	var versions []string
	for _, n := range slices.Backward(numbers) {
		versions = append(versions, strconv.Itoa(n))
	}
	return versions, err
}

type subjectConfig struct {
	Compatibility string `json:"compatibility"`
}

func (c *confluent) SetCompatibility(ctx context.Context, subject, level string) (err error) {
	path := "/config/" + url.PathEscape(subject)
	if level == "" {
		err = call(ctx, c.link, http.MethodDelete, path, nil, new(json.RawMessage))
	} else {
		err = call(ctx, c.link, http.MethodPut, path, subjectConfig{level}, new(json.RawMessage))
	}
	if err != nil && !errors.Is(err, ErrNotFound) {
		return fmt.Errorf("setting the compatibility of subject %s: %w", subject, err)
	}
	return nil
}

func (c *confluent) Retire(ctx context.Context, use Use) error {
	err := call(ctx, c.link, http.MethodDelete, versionPath(use), nil, new(json.RawMessage))
	if err != nil && !errors.Is(err, ErrNotFound) { // as it is when an attempt lost only its reply
		return fmt.Errorf("soft-deleting version %d of subject %s: %w", use.Version, use.Subject, err)
	}
	return nil
}
