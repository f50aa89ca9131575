package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"regexp"
	"strings"

	"github.com/reprise-stream/reprise/internal/fault"
)

// explain turns a request's last failure into an error that says what to do.
func (b *bucket) explain(op operation, f failure) error {
	said := errors.New(f.words())
	answered := fmt.Errorf("%s answered: %w", f.endpoint, said)
	rejected := fmt.Errorf("%w: %w", errors.ErrUnsupported, answered)
	switch {
	case f.endpoint == "":
		return fault.WithHint(said, "no request was sent: check the AWS credentials, AWS_ENDPOINT_URL and AWS_REGION")
	case f.untrusted():
		return fault.WithHint(fmt.Errorf("cannot trust S3 at %s: %w", f.endpoint, said), "set AWS_CA_BUNDLE to a PEM file of the authority that signed its certificate")
	case f.status == 0:
		return fault.WithHint(fmt.Errorf("cannot reach S3 at %s: %w", f.endpoint, said), "check AWS_ENDPOINT_URL, AWS_REGION and the network")
	case f.is("NoSuchBucket"):
		return fault.WithHint(fault.Refusedf("there is no bucket %s at %s", b.name, f.endpoint), "create the bucket, or check its name and AWS_ENDPOINT_URL")
	case f.is("NoSuchKey", "NotFound") && (op == reading || op == deleting):
		return fs.ErrNotExist
	case f.is(codeCold):
		return fault.WithHint(ErrCold, `restore it, as with "aws s3api restore-object", then run the same command again`)
	case f.status == http.StatusPreconditionFailed:
		return fs.ErrExist
	case f.throttled():
		return fault.WithHint(answered, "the store kept asking for less traffic: run fewer jobs at once, or raise its limits")
	case f.wrongRegion():
		return fault.WithHint(answered, "set AWS_REGION to the region of bucket %s", b.name)
	case f.expired():
		return fault.WithHint(fmt.Errorf("the AWS credentials have expired: %w", said), "renew them; a long job needs ones that renew themselves, such as a role's")
	case f.unknownCaller():
		return fault.WithHint(fmt.Errorf("%s does not accept the AWS credentials: %w", f.endpoint, said),
			"check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or AWS_PROFILE")
	case f.is(codeSkewed):
		return fault.WithHint(answered, "set this machine's clock right")
	case f.status == http.StatusForbidden, strings.Contains(f.code, "AccessDenied"):
		return b.denied(op, f)
	case f.is("InvalidStorageClass"):
		return fault.WithHint(fault.Refusedf("%w", answered), "choose a --storage-class that this store has")
	case strings.Contains(strings.ToUpper(f.code+f.message), "KMS") && !f.passing():
		return fault.WithHint(rejected, "check that the store can use KMS, and that the key exists, is enabled and is in the bucket's region")
	case f.status == http.StatusNotImplemented, f.status == http.StatusBadRequest && !f.passing():
		return rejected
	}
	return answered
}

// A deniedError names the permission that a known caller lacks.
type deniedError struct{ action, resource, said string }

func (e *deniedError) Error() string {
	return fmt.Sprintf("permission denied: it takes %s on %s (%s)", e.action, e.resource, e.said)
}

func (*deniedError) Unwrap() error { return fs.ErrPermission }

// kmsDenial matches AWS's words for a denial by KMS, which S3 passes on.
var kmsDenial = regexp.MustCompile(`perform: (kms:\w+)(?: on resource: "?(arn:[^\s",]+))?`)

func (b *bucket) denied(op operation, f failure) error {
	e := &deniedError{action: op.action, resource: b.arn(op, f.conn.region), said: f.words()}
	grant := "allow that in the IAM policy of these credentials"
	switch match := kmsDenial.FindStringSubmatch(e.said); {
	case match != nil || strings.HasPrefix(f.code, "KMS."):
		e.action, e.resource = "kms:Decrypt", "the object's KMS key"
		if op == writing {
			e.action, e.resource = "kms:GenerateDataKey", cmp.Or(b.options.KMSKey, "the bucket's KMS key")
		}
		if match != nil {
			e.action, e.resource = match[1], cmp.Or(match[2], e.resource)
		}
		return fault.WithHint(e, "%s, and in the key's own policy", grant)
	case op == writing && strings.Contains(f.message, "explicit deny"):
		return fault.WithHint(e, "a policy forbids this write: if it demands encryption, give the --sse or --sse-kms-key that it names")
	case strings.Contains(f.message, "explicit deny"):
		return fault.WithHint(e, "a policy forbids this: look for a Deny in the bucket's, the role's and the organisation's")
	case op == writing:
		return fault.WithHint(e, "%s; if it is allowed, the bucket's policy may demand another --sse or --sse-kms-key", grant)
	}
	return fault.WithHint(e, "%s", grant)
}

// arn returns the resource that a policy must name, to allow op in all the store.
func (b *bucket) arn(op operation, region string) string {
	partition := "aws"
	if strings.HasPrefix(region, "cn-") {
		partition = "aws-cn"
	} else if strings.HasPrefix(region, "us-gov-") {
		partition = "aws-us-gov"
	}
	arn := "arn:" + partition + ":s3:::" + b.name
	if op == listing {
		return arn
	}
	return arn + "/" + b.under("") + "*"
}
