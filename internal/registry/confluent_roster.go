package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/sync/errgroup"
)

// listCap is where some registries cut a list short without saying so.
const listCap = 1000

// Roster takes a request for each version.
func (c *confluent) Roster(ctx context.Context) (*Roster, error) {
	subjects, err := list[string](ctx, c.link, "/subjects", sr.ShowDeleted)
	if err != nil {
		return nil, fmt.Errorf("listing subjects: %w", err)
	}
	if len(subjects) > 0 && len(subjects)%listCap == 0 {
		return nil, fmt.Errorf("listing subjects: the registry may have stopped at %d", len(subjects))
	}
	var mu sync.Mutex
	var ids []int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, subject := range subjects {
		group.Go(func() error {
			found, err := c.subjectIDs(ctx, subject)
			mu.Lock()
			defer mu.Unlock()
			ids = append(ids, found...)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("listing schema ids: %w", err)
	}
	return newRoster(ids), nil
}

// subjectIDs passes over what is deleted for good while it looks.
func (c *confluent) subjectIDs(ctx context.Context, subject string) ([]int64, error) {
	numbers, err := c.versionNumbers(ctx, subject, sr.ShowDeleted)
	if unlessMissing(err) != nil {
		return nil, err
	}
	var ids []int64
	for _, n := range numbers {
		var reply registered
		switch err := call(withDeleted(ctx), c.link, http.MethodGet, versionPath(Use{Subject: subject, Version: n}), nil, &reply); {
		case err == nil:
			ids = append(ids, int64(reply.ID))
		case !errors.Is(err, ErrNotFound):
			return nil, err
		}
	}
	return ids, nil
}
