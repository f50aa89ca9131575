package store

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// secrets are the strings to keep out of errors. Whatever the SDK or a store says
// goes through hide, since either may repeat a request or the configuration.
type secrets []string

func secretsOf(c aws.Credentials, endpoint string) secrets {
	s := secrets{c.SessionToken, c.SecretAccessKey, c.AccessKeyID}
	// The endpoint is not parsed: it is the malformed ones that get repeated.
	if _, rest, ok := strings.Cut(endpoint, "://"); ok {
		endpoint = rest
	}
	if at := strings.LastIndex(endpoint, "@"); at >= 0 {
		s = append(s, endpoint[:at])
	}
	_, query, _ := strings.Cut(endpoint, "?")
	return append(s, query)
}

var (
	signedQuery = regexp.MustCompile(`(?i)((?:Signature|Credential|Security-Token|AWSAccessKeyId)[=:] ?)[^\s&,"]+`)
	userinfo    = regexp.MustCompile(`(://)[^\s/]+@`)
	urlQuery    = regexp.MustCompile(`(://[^\s?"]+)\?[^\s"]*`)
	// The SDK quotes all that a credential process printed, if it cannot parse it.
	processOutput = regexp.MustCompile(`(?s)(parse failed of process output).*`)
)

func (s secrets) hide(text string) string {
	const shortest = 8 // anything shorter is a placeholder, and may be a part of any word
	for _, secret := range s {
		if len(secret) >= shortest {
			text = strings.NewReplacer(secret, "***", url.QueryEscape(secret), "***").Replace(text)
		}
	}
	text = urlQuery.ReplaceAllString(text, "$1")
	text = userinfo.ReplaceAllString(text, "$1")
	text = processOutput.ReplaceAllString(text, "$1")
	return signedQuery.ReplaceAllString(text, "$1***")
}
