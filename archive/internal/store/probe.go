package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"

	"github.com/reprise-stream/reprise/internal/fault"
)

// probeKey is not a possible topic name.
const probeKey = "_reprise~probe"

// Probe refuses a store whose Create overwrites or does not work: there, two
// archivers could both believe that they had made the same commit.
func Probe(ctx context.Context, s Store) error {
	for range 2 {
		err := s.Create(ctx, probeKey, []byte(rand.Text()))
		switch {
		case errors.Is(err, fs.ErrExist):
			return nil
		case errors.Is(err, errors.ErrUnsupported):
			return whyRejected(ctx, s)
		case err != nil:
			return err
		}
	}
	return unconditional(s, "ignores")
}

// whyRejected tells a store that rejects the condition from one that rejects
// something else about the write, such as its encryption.
func whyRejected(ctx context.Context, s Store) error {
	switch err := s.Put(ctx, probeKey, []byte(rand.Text())); {
	case err == nil:
		return unconditional(s, "rejects")
	case errors.Is(err, errors.ErrUnsupported):
		return fault.Refusedf("%w", err)
	default:
		return err
	}
}

func unconditional(s Store, does string) error {
	return fault.WithHint(fault.Refusedf("%s %s conditional writes, so an archive there could lose records", s.URL(""), does),
		"use an S3 service that supports If-None-Match, or a file system that has hard links")
}
