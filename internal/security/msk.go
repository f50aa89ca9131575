package security

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/twmb/franz-go/pkg/sasl"
	iam "github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/reprise-stream/reprise/internal/fault"
)

// msk logs in to Amazon MSK with the standard AWS chain, as the options of AWS's
// login module change it.
type msk struct {
	name    string // of the SASL mechanism
	options settings

	mu     sync.Mutex
	loaded *aws.Config
}

func (m *msk) Name() string { return m.name }

// mskRegion finds the region in the name of a broker, provisioned or serverless.
var mskRegion = regexp.MustCompile(`\.([a-z]{2}(?:-[a-z]+)+-\d+)\.(?:amazonaws\.com|api\.aws)`)

func (m *msk) Authenticate(ctx context.Context, broker string) (sasl.Session, []byte, error) {
	var region string
	if match := mskRegion.FindStringSubmatch(broker); match != nil {
		region = match[1]
	}
	cfg, err := m.config(ctx, region)
	var keys aws.Credentials
	if err == nil {
		keys, err = cfg.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return nil, nil, fault.WithHint(fmt.Errorf("%w from AWS: %w", ErrNoCredentials, err),
			"check AWS_REGION, AWS_PROFILE or the machine's role, and any awsProfileName or awsRoleArn in sasl.jaas.config")
	}
	if m.name == "AWS_MSK_IAM" {
		auth := iam.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, UserAgent: "reprise"}
		return auth.AsManagedStreamingIAMMechanism().Authenticate(ctx, broker)
	}
	token, err := mskToken(ctx, keys, cmp.Or(region, cfg.Region))
	if err != nil {
		return nil, nil, err
	}
	return oauth.Auth{Token: token}.AsMechanism().Authenticate(ctx, broker)
}

func (m *msk) config(ctx context.Context, brokerRegion string) (*aws.Config, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.loaded != nil {
		return m.loaded, nil
	}
	option := func(name string) string { return m.options.first(name).value }
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithSharedConfigProfile(option("awsProfileName")), config.WithDefaultRegion(brokerRegion), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, err
	}
	if cfg.Region == "" {
		return nil, errors.New("no region is set, and the broker's name has none")
	}
	if role := option("awsRoleArn"); role != "" {
		client := sts.NewFromConfig(cfg, func(o *sts.Options) {
			o.Region = cmp.Or(option("awsStsRegion"), o.Region)
			if id := option("awsRoleAccessKeyId"); id != "" {
				o.Credentials = credentials.NewStaticCredentialsProvider(id, option("awsRoleSecretAccessKey"), option("awsRoleSessionToken"))
			}
		})
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(client, role, func(o *stscreds.AssumeRoleOptions) {
			// MSK drops a connection that logs in again under another session name.
			o.RoleSessionName = cmp.Or(option("awsRoleSessionName"), "reprise")
			if id := option("awsRoleExternalId"); id != "" {
				o.ExternalID = &id
			}
		}), func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
	}
	m.loaded = &cfg
	return m.loaded, nil
}

// mskToken is a presigned request, which is never sent: the broker checks its signature.
func mskToken(ctx context.Context, keys aws.Credentials, region string) (string, error) {
	const emptyBody = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855" // SHA-256
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://kafka."+region+".amazonaws.com/?Action=kafka-cluster%3AConnect&X-Amz-Expires=900", nil)
	if err != nil {
		return "", err
	}
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, keys, req, emptyBody, "kafka-cluster", region, time.Now())
	return base64.RawURLEncoding.EncodeToString([]byte(signed + "&User-Agent=reprise")), err
}
