package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/reprise-stream/reprise/internal/fault"
)

// credentialsTimeout leaves time for a single sign-on or a credential process.
const credentialsTimeout = 10 * time.Second

// addressingVariable is needed because the SDK has no setting of its own.
const addressingVariable = "REPRISE_S3_ADDRESSING"

// A connection is a client, and what its errors must never repeat.
type connection struct {
	client  *s3.Client
	region  string
	secrets secrets
}

// A connector keeps the connection that is in use.
type connector struct {
	current atomic.Pointer[connection]
	mu      sync.Mutex // held while it is replaced
}

// connect replaces a stale connection, unless another goroutine already has. It
// reads the whole AWS configuration again, since the SDK would never notice new
// credentials in a file. An empty region means the configured one.
func (c *connector) connect(ctx context.Context, stale *connection, region string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current.Load() != stale {
		return nil
	}
	addressing := os.Getenv(addressingVariable)
	if addressing != "" && addressing != "path" && addressing != "virtual" {
		return fault.Refusedf("%s must be path or virtual", addressingVariable)
	}
	cfg, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{}))
	if err != nil {
		return fault.Refusedf("AWS configuration: %s", secrets{}.hide(err.Error()))
	}
	credentials, err := findCredentials(ctx, cfg)
	if err != nil {
		return err
	}
	options := s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.Region = cmp.Or(region, o.Region)
		o.UsePathStyle = addressing == "path" || (addressing == "" && o.BaseEndpoint != nil)
		// Many stores reject the SDK's checksums, so uploads carry an older kind.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		// The SDK would not retry a broken download.
		o.Retryer = aws.NopRetryer{}
	}).Options()
	// The SDK has by now given its HTTP client the settings that it wants.
	options.HTTPClient = watchedClient{next: options.HTTPClient}
	c.current.Store(&connection{client: s3.New(options), region: options.Region, secrets: secretsOf(credentials, aws.ToString(options.BaseEndpoint))})
	return nil
}

func findCredentials(ctx context.Context, cfg aws.Config) (aws.Credentials, error) {
	bounded, cancel := context.WithTimeout(ctx, credentialsTimeout)
	defer cancel()
	credentials, err := cfg.Credentials.Retrieve(bounded)
	if err == nil || ctx.Err() != nil {
		return credentials, ctx.Err()
	}
	reason := errors.New(secretsOf(credentials, aws.ToString(cfg.BaseEndpoint)).hide(err.Error()))
	return credentials, fault.WithHint(fmt.Errorf("found no AWS credentials: %w", reason),
		"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or run with an IAM role")
}
