package store

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/reprise-stream/reprise/internal/fault"
)

// Options say how S3 keeps the objects that a store writes. Zero values leave
// each choice to the bucket.
type Options struct {
	Encryption string // as S3 names it
	KMSKey     string // implies aws:kms
	BucketKey  bool   // implies aws:kms
	// Class is the storage class of the objects for which Classed is true.
	Class   string
	Classed func(key string) bool

	Log *slog.Logger // is told when throttling holds a request up; may be nil
}

const (
	sseS3   = string(types.ServerSideEncryptionAes256)
	sseKMS  = string(types.ServerSideEncryptionAwsKms)
	sseDual = string(types.ServerSideEncryptionAwsKmsDsse)
)

func (o Options) set() bool {
	return o.Encryption != "" || o.KMSKey != "" || o.BucketKey || o.Class != ""
}

// checked returns the options as S3 spells them. Any class is let through that is
// not known to be cold, since other stores have classes of their own.
func (o Options) checked() (Options, error) {
	if o.KMSKey != "" || o.BucketKey {
		o.Encryption = cmp.Or(o.Encryption, sseKMS)
	}
	kinds := []string{"", sseS3, sseKMS, sseDual}
	i := slices.IndexFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, o.Encryption) })
	if i < 0 {
		return o, fault.WithHint(fault.Refusedf("%q is no kind of server-side encryption", o.Encryption), "use %s, %s or %s", sseS3, sseKMS, sseDual)
	}
	o.Encryption, o.Class = kinds[i], strings.ToUpper(o.Class)
	switch {
	case o.KMSKey != "" && o.Encryption == sseS3:
		return o, fault.WithHint(fault.Refusedf("%s encryption takes no KMS key", sseS3), "use %s, or leave out the key", sseKMS)
	case o.BucketKey && o.Encryption != sseKMS:
		return o, fault.WithHint(fault.Refusedf("%s encryption takes no bucket key", o.Encryption), "use %s, or leave out the bucket key", sseKMS)
	case needsRestore(o.Class):
		return o, fault.WithHint(fault.Refusedf("files of storage class %s cannot be replayed, verified or compacted until they are restored", o.Class),
			"use GLACIER_IR, or let a lifecycle rule move old files")
	}
	return o, nil
}

func needsRestore(class string) bool {
	return class == string(types.StorageClassGlacier) || class == string(types.StorageClassDeepArchive)
}

func (o Options) apply(key string, in *s3.PutObjectInput) {
	in.ServerSideEncryption = types.ServerSideEncryption(o.Encryption)
	if o.KMSKey != "" {
		in.SSEKMSKeyId = &o.KMSKey
	}
	if o.BucketKey {
		in.BucketKeyEnabled = &o.BucketKey
	}
	if o.Class != "" && o.Classed(key) {
		in.StorageClass = types.StorageClass(o.Class)
	}
}
