package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/security"
)

const glueScheme = "glue:"

var (
	awsRegion = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)
	glueName  = regexp.MustCompile(`^[a-zA-Z0-9_$#.-]{1,255}$`)
)

func newGlue(address string) (*Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.User != nil || u.Fragment != "" || !awsRegion.MatchString(u.Host) || !glueName.MatchString(strings.Trim(u.Path, "/")) {
		return nil, fault.WithHint(fault.Refusedf("the schema registry's address is not glue://REGION/REGISTRY"), "write it like glue://eu-west-1/default-registry")
	}
	options := u.Query()
	if err := checkOptions(options, map[string][]string{"compression": {"none", "zlib"}, "profile": nil}); err != nil {
		return nil, err
	}
	// This reads only the environment and files. Credentials are fetched for the first request.
	ctx := context.Background()
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(u.Host), config.WithSharedConfigProfile(options.Get("profile")), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fault.Refusedf("AWS configuration: %w", err)
	}
	secured, err := security.ForRegistry(glueEndpoint(ctx, cfg), nil)
	if err != nil {
		return nil, fault.WithHint(fault.Refusedf("Glue's endpoint is not an http or https URL"), "check AWS_ENDPOINT_URL_GLUE and AWS_ENDPOINT_URL")
	}
	signer := v4.NewSigner()
	l, err := newLink(secured, func(req *http.Request) error { return sign(req, signer, cfg) }, glueErrors{})
	if err != nil {
		return nil, err
	}
	g := &glue{link: l, registry: strings.Trim(u.Path, "/")}
	l.name = glueScheme + "//" + u.Host + "/" + g.registry
	style := framing.Style{Kind: framing.Glue, Layout: framing.Layout{Zlib: options.Get("compression") == "zlib"}, Fixed: options.Has("compression")}
	return &Client{api: g, link: l, style: style}, nil
}

// glueEndpoint prefers Glue's own endpoint setting to the one for all services, as AWS's clients do.
func glueEndpoint(ctx context.Context, cfg aws.Config) string {
	type endpoints interface {
		GetServiceBaseEndpoint(ctx context.Context, service string) (string, bool, error)
	}
	for _, source := range cfg.ConfigSources {
		if source, ok := source.(endpoints); ok {
			if endpoint, found, _ := source.GetServiceBaseEndpoint(ctx, "Glue"); found {
				return endpoint
			}
		}
	}
	standard := "https://glue." + cfg.Region + ".amazonaws.com"
	if strings.HasPrefix(cfg.Region, "cn-") {
		standard += ".cn"
	}
	return cmp.Or(aws.ToString(cfg.BaseEndpoint), standard)
}

func sign(req *http.Request, signer *v4.Signer, cfg aws.Config) error {
	keys, err := cfg.Credentials.Retrieve(req.Context())
	if err != nil {
		return fault.WithHint(fmt.Errorf("%w from AWS: %w", security.ErrNoCredentials, err),
			"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or run with an IAM role")
	}
	body, err := req.GetBody()
	if err != nil {
		return err
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, body); err != nil {
		return err
	}
	req.URL.Path = "/" + strings.TrimPrefix(req.URL.Path, "/")
	return signer.SignHTTP(req.Context(), keys, req, hex.EncodeToString(digest.Sum(nil)), "glue", cfg.Region, time.Now())
}

// A glueRequest has the fields of every action that is used here.
type glueRequest struct {
	RegistryID          glueID     `json:"RegistryId,omitzero"`
	SchemaID            glueID     `json:"SchemaId,omitzero"`
	SchemaVersionID     string     `json:"SchemaVersionId,omitempty"`
	SchemaVersionNumber glueNumber `json:",omitzero"`
	SchemaName          string     `json:",omitempty"`
	SchemaDefinition    string     `json:",omitempty"`
	DataFormat          string     `json:",omitempty"`
	Compatibility       string     `json:",omitempty"`
	MaxResults          int        `json:",omitempty"`
	NextToken           string     `json:",omitempty"`
}

type (
	glueID struct {
		RegistryName string
		SchemaName   string `json:",omitempty"`
	}
	glueNumber struct{ VersionNumber int }
)

// A glueReply has the fields of every reply.
type glueReply struct {
	SchemaVersionID  string `json:"SchemaVersionId"`
	SchemaArn        string
	SchemaDefinition string
	DataFormat       string
	VersionNumber    int
	Status           string
	Compatibility    string
	SchemaCheckpoint int
	Schemas          []glueReply
	NextToken        string
}

func (g *glue) do(ctx context.Context, action string, body glueRequest) (reply glueReply, err error) {
	header := http.Header{"X-Amz-Target": {"AWSGlue." + action}, "Content-Type": {"application/x-amz-json-1.1"}, "Accept": {"*/*"}}
	if err = call(extras{header: header}.in(ctx), g.link, http.MethodPost, "/", body, &reply); err != nil {
		err = fmt.Errorf("glue:%s: %w", action, err)
	}
	return reply, err
}

type glueErrors struct{}

func (glueErrors) read(reply *sr.ResponseError) (name, message string) {
	var body struct {
		Type    string `json:"__type"`
		Message string
	}
	_ = json.Unmarshal(reply.Raw, &body) // what is not Glue's has no type
	return body.Type[strings.LastIndex(body.Type, "#")+1:], body.Message
}

func (e glueErrors) judge(reply *sr.ResponseError) (verdict, string) {
	name, message := e.read(reply)
	message = strings.Trim(name+": "+message, ": ")
	switch name {
	case "EntityNotFoundException":
		return missing, message
	case "AccessDeniedException":
		return forbidden, message
	case "ThrottlingException":
		return throttled, message
	case "ConcurrentModificationException", "OperationTimeoutException", "InternalServiceException":
		return passing, message
	case "InvalidSignatureException": // its message quotes the request, session token included
		return refused, name
	}
	return byStatus(reply.StatusCode), message
}

func (e glueErrors) advise(l *link, reply *sr.ResponseError, _ string) string {
	switch name, _ := e.read(reply); name {
	case "AccessDeniedException":
		return "docs/registries.md lists the permissions that Glue asks for"
	case "UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException":
		return "check the AWS credentials, and this machine's clock"
	case "":
		return "check that " + security.Public(l.security.URLs[0]) + " is Glue; AWS_ENDPOINT_URL_GLUE overrides AWS_ENDPOINT_URL"
	}
	return ""
}
