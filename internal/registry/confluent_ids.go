package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-stream/reprise/internal/framing"
)

// listCap is where some registries cut a list short without saying so.
const listCap = 1000

// IDs takes a request for each version.
func (c *confluent) IDs(ctx context.Context) (map[framing.ID]bool, error) {
	ctx = withDeleted(ctx)
	var subjects []string
	if err := call(ctx, c.link, http.MethodGet, "/subjects", nil, &subjects); err != nil {
		return nil, fmt.Errorf("listing subjects: %w", err)
	}
	if len(subjects) > 0 && len(subjects)%listCap == 0 {
		return nil, fmt.Errorf("listing subjects: the registry may have stopped at %d", len(subjects))
	}
	var mu sync.Mutex
	ids := map[framing.ID]bool{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, subject := range subjects {
		group.Go(func() error {
			found, err := c.subjectIDs(ctx, subject)
			mu.Lock()
			defer mu.Unlock()
			for _, id := range found {
				ids[id] = true
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("listing schema ids: %w", err)
	}
	return ids, nil
}

// subjectIDs passes over what is deleted for good while it looks.
func (c *confluent) subjectIDs(ctx context.Context, subject string) ([]framing.ID, error) {
	numbers, err := c.versionNumbers(ctx, subject)
	if unlessMissing(err) != nil {
		return nil, err
	}
	var ids []framing.ID
	for _, n := range numbers {
		var reply registered
		switch err := call(ctx, c.link, http.MethodGet, versionPath(Use{Subject: subject, Version: n}), nil, &reply); {
		case err == nil:
			ids = append(ids, framing.Number(reply.ID))
		case !errors.Is(err, ErrNotFound):
			return nil, err
		}
	}
	return ids, nil
}
