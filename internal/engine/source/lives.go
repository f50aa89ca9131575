package source

import (
	"context"
	"errors"

	"github.com/reprise-stream/reprise/archive"
)

// Lives opens each topic that has had a name, oldest first: one for each of the archive's
// tables, of which there may be none, and the live topic alone if it does not continue the last.
func Lives(ctx context.Context, c Config) (lives []*Source, err error) {
	newest, err := Open(ctx, c)
	if err != nil && (c.Cluster == nil || !errors.Is(err, archive.ErrNoTable)) {
		return nil, err
	}
	if err == nil {
		for i := range newest.Earlier {
			earlier, err := Open(ctx, Config{Topic: c.Topic, Archive: c.Archive, Registry: c.Registry, Pick: func([]archive.Summary) int { return i }})
			if err != nil {
				return nil, err
			}
			lives = append(lives, earlier)
		}
		if lives = append(lives, newest); newest.Stranger == nil && newest.Cut == nil {
			return lives, nil
		}
	}
	c.Archive = nil
	live, err := Open(ctx, c)
	if err != nil {
		return nil, err
	}
	return append(lives, live), nil
}
