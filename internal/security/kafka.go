package security

import (
	"cmp"
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/properties"
)

// Kafka is how to connect to a cluster. Its zero value is plain text with no login.
type Kafka struct {
	TLS  *TLS
	SASL sasl.Mechanism
	IAM  bool // the login is AWS's, and so are the permissions
}

// ForKafka reads the properties that security.protocol calls for.
func ForKafka(values map[string]string) (k Kafka, err error) {
	if err := properties.Check(values); err != nil {
		return Kafka{}, err
	}
	s := settings{values: values}
	protocol, err := s.first("security.protocol").choice("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	if err == nil && strings.HasSuffix(protocol, "SSL") {
		k.TLS, err = newTLS(s)
	}
	if err == nil && strings.HasPrefix(protocol, "SASL") {
		err = k.chooseLogin(s)
	}
	return k, err
}

// A login is the SASL properties, with the options in sasl.jaas.config.
type login struct {
	settings
	module  property
	options settings
}

func readLogin(s settings) (login, error) {
	jaas := s.first("sasl.jaas.config")
	if !jaas.given() {
		return login{settings: s}, nil
	}
	parsed, err := properties.ParseLogin(jaas.value)
	if err != nil {
		return login{}, jaas.refusef("%w", err)
	}
	return login{s, property{key: jaas.key, value: parsed.Module}, settings{values: parsed.Options, within: jaas.key}}, nil
}

func (k *Kafka) chooseLogin(s settings) error {
	named := s.first("sasl.mechanism", "sasl.mechanisms")
	if !named.given() {
		return s.first("security.protocol").refusef("sasl.mechanism is needed too: its default is Kerberos, which reprise does not have")
	}
	mechanism, err := named.choice("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM")
	if err != nil {
		return err
	}
	l, err := readLogin(s)
	if err != nil {
		return err
	}
	if k.IAM, err = l.checkClasses(); err != nil {
		return err
	}
	switch {
	case mechanism == "AWS_MSK_IAM" || (mechanism == "OAUTHBEARER" && k.IAM):
		k.IAM, k.SASL = true, &msk{name: mechanism, options: l.options}
	case mechanism == "OAUTHBEARER":
		k.SASL, err = l.bearer(named)
	default:
		k.IAM = false
		k.SASL, err = l.password(named, mechanism)
	}
	return err
}

// checkClasses refuses Java code whose work reprise does not do, and reports
// whether any of the rest is AWS's.
func (l login) checkClasses() (iam bool, err error) {
	handlers := []string{
		"OAuthBearerLoginCallbackHandler", "JaasClientOauthLoginCallbackHandler", "IAMClientCallbackHandler", "IAMOAuthBearerLoginCallbackHandler",
		"SaslClientCallbackHandler", "OAuthBearerSaslClientCallbackHandler",
	}
	for _, code := range []struct {
		property
		known []string
	}{
		{l.module, []string{"PlainLoginModule", "ScramLoginModule", "OAuthBearerLoginModule", "IAMLoginModule"}},
		{l.first("sasl.login.callback.handler.class"), handlers},
		{l.first("sasl.client.callback.handler.class"), handlers},
		{l.first("sasl.oauthbearer.jwt.retriever.class"), []string{"DefaultJwtRetriever", "ClientCredentialsJwtRetriever", "FileJwtRetriever"}},
	} {
		class, err := code.class().choice(code.known...)
		if err != nil {
			return false, code.refusef("reprise cannot run Java classes, and stands in only for %s", strings.Join(code.known, ", "))
		}
		iam = iam || strings.HasPrefix(class, "IAM")
	}
	return iam, l.refuseAny("sasl.login.class")
}

// user returns the name and the password, which wanted has called for.
func (l login) user(wanted property) (name, password string, err error) {
	name = l.first("sasl.username").or(l.options.first("username")).value
	password = l.first("sasl.password").or(l.options.first("password")).value
	switch {
	case name != "" && password != "":
	case l.module.given():
		err = fault.WithHint(l.module.refusef("it needs a username and a password"), `if it goes on over several lines, end each but the last with \`)
	default:
		err = wanted.refusef("sasl.username and sasl.password are needed too, or sasl.jaas.config")
	}
	return name, password, err
}

func (l login) password(named property, mechanism string) (sasl.Mechanism, error) {
	name, password, err := l.user(named)
	if err != nil {
		return nil, err
	}
	salted := scram.Auth{User: name, Pass: password, IsToken: strings.EqualFold(l.options.first("tokenauth").value, "true")}
	switch mechanism {
	case "SCRAM-SHA-256":
		return salted.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return salted.AsSha512Mechanism(), nil
	default:
		return plain.Auth{User: name, Pass: password}.AsMechanism(), nil
	}
}

func (l login) bearer(named property) (sasl.Mechanism, error) {
	token, err := l.tokens(named)
	if err != nil {
		return nil, err
	}
	extensions, err := l.extensions()
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := token(ctx)
		return oauth.Auth{Token: token, Extensions: extensions}, err
	}), err
}

// tokens reads the OAuth settings of Apache Kafka, of librdkafka and of Strimzi.
func (l login) tokens(wanted property) (tokenSource, error) {
	const key = "sasl.oauthbearer."
	if static := l.first(key + "token").or(l.options.first("oauth.access.token")); static.given() {
		return staticToken(static.value), nil
	}
	if file := l.options.first("oauth.access.token.location"); file.given() {
		return fileToken(file, file.value)
	}
	_, grantErr := l.first(key + "grant.type").choice("client_credentials")
	_, metadataErr := l.first(key + "metadata.authentication.type").choice("none")
	if err := cmp.Or(grantErr, metadataErr, l.refuseAny(key+"assertion.file", key+"assertion.private.key.file"),
		l.options.refuseAny("oauth.refresh.token", "oauth.client.assertion", "oauth.client.assertion.location", "oauth.password.grant.username"),
	); err != nil {
		return nil, err
	}
	grant := grant{
		endpoint: l.first(key + "token.endpoint.url").or(l.options.first("oauth.token.endpoint.uri")),
		id:       l.first(key+"client.id", key+"client.credentials.client.id").or(l.options.first("clientId", "oauth.client.id")),
		secret:   l.first(key+"client.secret", key+"client.credentials.client.secret").or(l.options.first("clientSecret", "oauth.client.secret")),
		scope:    l.first(key + "scope").or(l.options.first("scope", "oauth.scope")),
		audience: l.options.first("oauth.audience"),
	}
	if !grant.endpoint.given() {
		return nil, wanted.refusef("%s is needed too, or %stoken", grant.endpoint.key, key)
	}
	return grant.tokens(l.endpointTLS(), l.settings)
}

// endpointTLS finds the token endpoint's own ssl.* settings.
func (l login) endpointTLS() settings {
	for _, prefix := range []string{"", "oauth."} {
		if own := (settings{l.options.values, prefix, l.options.within}); own.first(trustKeys...).given() {
			return own
		}
	}
	ca := l.first("https.ca.location", "https.ca.pem")
	return settings{values: map[string]string{strings.Replace(ca.key, "https", "ssl", 1): ca.value}, within: ca.key}
}

func (l login) extensions() (map[string]string, error) {
	extensions := map[string]string{}
	for option, value := range l.options.values {
		for _, prefix := range []string{"extension_", "oauth.sasl.extension."} {
			if name, ok := strings.CutPrefix(option, prefix); ok {
				extensions[name] = value
			}
		}
	}
	listed := l.first("sasl.oauthbearer.extensions")
	for _, pair := range properties.List(listed.value) {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, listed.refusef("write it as name=value, with commas between several")
		}
		extensions[name] = value
	}
	return extensions, nil
}
