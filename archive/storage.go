package archive

import (
	"context"
	"log/slog"
	"regexp"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/archive/internal/table"
)

// Storage says how S3 keeps what an archive writes. Its zero value leaves every
// choice to the bucket. Reading needs none of it.
type Storage struct {
	// Encryption is "AES256", "aws:kms" or "aws:kms:dsse". With KMSKey or
	// BucketKey, it defaults to "aws:kms".
	Encryption string
	KMSKey     string // an id, an ARN or an alias
	BucketKey  bool   // use an S3 Bucket Key, which saves calls to KMS
	// Class is the storage class of data files, such as "STANDARD_IA". One whose
	// objects must be restored before they are read is refused.
	Class string
	// Log is warned while the store throttles requests, reads too. Nil is silent.
	Log *slog.Logger
}

// dataKey matches a data file, in an archive or in a lone table.
var dataKey = regexp.MustCompile(`(^|/)data/\d+/[^/]+\.parquet$`)

// Open is like [Open], for an archive that writes with these settings. An archive
// on disk refuses all but Log.
func (s Storage) Open(ctx context.Context, url string) (*Archive, error) {
	options := store.Options{Encryption: s.Encryption, KMSKey: s.KMSKey, BucketKey: s.BucketKey, Class: s.Class, Classed: dataKey.MatchString, Log: s.Log}
	root, err := options.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	layout, err := table.NewLayout(ctx, root)
	if err != nil {
		return nil, err
	}
	return &Archive{layout: layout, hold: newHold(holdLimit())}, nil
}
