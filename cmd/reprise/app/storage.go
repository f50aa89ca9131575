package app

import (
	"cmp"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/fault"
)

// storageFlags are for the commands that write to an archive.
func storageFlags() []cli.Flag {
	const category = "Writing to S3:"
	bucketKey := toggle("sse-bucket-key", "use an S3 Bucket Key, which saves calls to KMS [$REPRISE_SSE_BUCKET_KEY]")
	bucketKey.Category = category
	return []cli.Flag{
		&cli.StringFlag{Name: "sse", Category: category, Usage: "the `KIND` of encryption: AES256, aws:kms or aws:kms:dsse [$REPRISE_SSE]"},
		&cli.StringFlag{Name: "sse-kms-key", Category: category, Usage: "encrypt with this KMS `KEY`: an id, ARN or alias [$REPRISE_SSE_KMS_KEY]"},
		bucketKey,
		&cli.StringFlag{Name: "storage-class", Category: category, Usage: "the `CLASS` of data files, such as STANDARD_IA [$REPRISE_STORAGE_CLASS]"},
	}
}

// openArchive opens --archive, with the storage flags if the command has them.
func (in *invocation) openArchive(c *cli.Context) (*archive.Archive, error) {
	setting := func(flag string) string {
		if c.IsSet(flag) || c.Value(flag) == nil { // nil: the command has no such flag
			return c.String(flag)
		}
		return in.variable(flag)
	}
	bucketKey, err := strconv.ParseBool(cmp.Or(setting("sse-bucket-key"), "false"))
	if err != nil {
		return nil, fault.Refusedf("REPRISE_SSE_BUCKET_KEY must be true or false")
	}
	storage := archive.Storage{Encryption: setting("sse"), KMSKey: setting("sse-kms-key"), BucketKey: bucketKey, Class: setting("storage-class"), Log: in.console.logger()}
	return storage.Open(c.Context, c.String("archive"))
}
