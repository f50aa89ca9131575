package properties

import (
	"maps"
	"slices"
	"strings"

	"github.com/xrash/smetrics"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/spell"
)

// RegistryPrefix turns an ssl.* key into the schema registry's. On a basic.auth.*
// or bearer.auth.* key it is optional.
const RegistryPrefix = "schema.registry."

// A dialect says which clients have a key.
type dialect int

const (
	unknown dialect = iota
	shared
	java
	librdkafka
)

// vocabulary holds the keys that reprise reads, if only to refuse them.
var vocabulary = map[dialect][]string{
	shared: strings.Fields(`
		bootstrap.servers client.id security.protocol schema.registry.url
		ssl.keystore.location ssl.keystore.password ssl.key.password ssl.endpoint.identification.algorithm ssl.cipher.suites
		sasl.mechanism sasl.oauthbearer.token sasl.oauthbearer.token.endpoint.url sasl.oauthbearer.scope
		sasl.oauthbearer.client.credentials.client.id sasl.oauthbearer.client.credentials.client.secret
		sasl.oauthbearer.assertion.file sasl.oauthbearer.assertion.private.key.file
		basic.auth.credentials.source basic.auth.user.info
		bearer.auth.credentials.source bearer.auth.token bearer.auth.issuer.endpoint.url bearer.auth.client.id
		bearer.auth.client.secret bearer.auth.scope bearer.auth.logical.cluster bearer.auth.identity.pool.id`),
	java: strings.Fields(`
		security.providers ssl.engine.factory.class ssl.enabled.protocols
		ssl.truststore.location ssl.truststore.password ssl.truststore.type ssl.truststore.certificates
		ssl.keystore.type ssl.keystore.key ssl.keystore.certificate.chain
		sasl.jaas.config sasl.login.class sasl.login.callback.handler.class sasl.client.callback.handler.class
		sasl.oauthbearer.jwt.retriever.class`),
	librdkafka: strings.Fields(`
		metadata.broker.list enable.ssl.certificate.verification https.ca.location https.ca.pem
		ssl.ca.location ssl.ca.pem ssl.certificate.location ssl.certificate.pem ssl.key.location ssl.key.pem
		ssl.crl.location ssl.engine.location ssl.curves.list ssl.sigalgs.list
		sasl.mechanisms sasl.username sasl.password
		sasl.oauthbearer.client.id sasl.oauthbearer.client.secret sasl.oauthbearer.extensions
		sasl.oauthbearer.grant.type sasl.oauthbearer.metadata.authentication.type`),
}

// harmless holds how those keys start that look like security settings, but only
// tune another client, set up a broker, or go with a key that is refused.
var harmless = strings.Fields(`
	ssl.protocol ssl.provider ssl.keymanager. ssl.trustmanager. ssl.secure.random. ssl.engine.id ssl.ca.certificate.stores
	ssl.client.auth ssl.principal. ssl.allow. security.inter.broker.
	sasl.kerberos. sasl.enabled.mechanisms sasl.mechanism.inter. sasl.mechanism.controller. sasl.server.
	sasl.login.refresh. sasl.login.retry. sasl.login.connect. sasl.login.read.
	sasl.oauthbearer.method sasl.oauthbearer.config sasl.oauthbearer.assertion. sasl.oauthbearer.jwks. sasl.oauthbearer.jwt.validator.
	sasl.oauthbearer.expected. sasl.oauthbearer.clock. sasl.oauthbearer.header. sasl.oauthbearer.scope.claim. sasl.oauthbearer.sub.claim.
	bearer.auth.cache. bearer.auth.scope.claim. bearer.auth.sub.claim. bearer.auth.custom.`)

// sayings lists, for each thing that can be said in several ways, the keys of each way.
var sayings = [][]string{
	{"bootstrap.servers", "metadata.broker.list"},
	{"sasl.mechanism", "sasl.mechanisms"},
	{"ssl.ca.location", "ssl.ca.pem", "ssl.truststore.location", "ssl.truststore.certificates"},
	{"ssl.keystore.location", "ssl.key.location ssl.certificate.location", "ssl.key.pem ssl.certificate.pem", "ssl.keystore.key ssl.keystore.certificate.chain"},
	{"sasl.oauthbearer.client.id", "sasl.oauthbearer.client.credentials.client.id"},
	{"sasl.oauthbearer.client.secret", "sasl.oauthbearer.client.credentials.client.secret"},
	{"sasl.oauthbearer.token", "sasl.oauthbearer.token.endpoint.url"},
}

// rivals returns the keys that would otherwise win over key, or contradict it.
func rivals(key string) (keys []string) {
	bare, prefixed := strings.CutPrefix(key, RegistryPrefix)
	switch {
	case key == "sasl.jaas.config": // not the other way round: a password alone may be laid over it
		return []string{"sasl.username", "sasl.password"}
	case isRegistryLogin(bare):
		return []string{bare, RegistryPrefix + bare}
	}
	says := func(way string) bool { return slices.Contains(strings.Fields(way), bare) }
	for _, ways := range sayings {
		if slices.ContainsFunc(ways, says) {
			keys = strings.Fields(strings.Join(slices.DeleteFunc(slices.Clone(ways), says), " "))
		}
	}
	for i := 0; prefixed && i < len(keys); i++ {
		keys[i] = RegistryPrefix + keys[i]
	}
	return keys
}

func isRegistryLogin(key string) bool { return hasAnyPrefix(key, "basic.auth.", "bearer.auth.") }

// OfRegistry returns the properties that concern the schema registry alone.
func (s Set) OfRegistry() Set {
	own := maps.Clone(s)
	maps.DeleteFunc(own, func(key string, _ Entry) bool {
		return !strings.HasPrefix(key, RegistryPrefix) && !isRegistryLogin(key)
	})
	return own
}

// Known reports whether reprise reads a key.
func Known(key string) bool { return dialectOf(key) != unknown }

func dialectOf(key string) dialect {
	key = unprefixed(key)
	for d, keys := range vocabulary {
		if slices.Contains(keys, key) {
			return d
		}
	}
	return unknown
}

// unprefixed takes RegistryPrefix off the keys that may have it.
func unprefixed(key string) string {
	if bare := strings.TrimPrefix(key, RegistryPrefix); isRegistryLogin(bare) || hasAnyPrefix(bare, "ssl.", "enable.ssl.") {
		return bare
	}
	return key
}

// Check refuses a key that seems meant to secure a connection, but is none that
// reprise knows. Ignoring it, as it does the rest, could leave the connection weaker
// than the user believes.
func Check(values map[string]string) error {
	for _, key := range sortedKeys(values) {
		if Known(key) || hasAnyPrefix(unprefixed(key), harmless...) {
			continue
		}
		if strings.HasSuffix(key, "LoginModule") {
			return &keyError{key, fault.Refusedf(`a login module belongs in the value of sasl.jaas.config, with \ at the end of each line but the last`)}
		}
		meant, suspect := intended(key, values)
		if !suspect {
			continue
		}
		advice := "docs/security.md lists those that reprise reads"
		if meant != "" {
			advice = "did you mean " + meant + "?"
		}
		// Where "=" was left out, the secret has become part of the key.
		if values[key] == "" || (meant != "" && strings.HasPrefix(key, meant) && len(key) > len(meant)+1) {
			return &keyError{key, fault.Refusedf("unknown security property; %s", advice)}
		}
		return Refusef(key, "unknown security property; %s", advice)
	}
	return nil
}

var dotted = strings.NewReplacer("_", ".", "-", ".")

// intended reports whether an unknown key is about security, and which key it may stand for.
func intended(key string, values map[string]string) (meant string, suspect bool) {
	plain := dotted.Replace(strings.ToLower(key))
	if _, given := values["security.protocol"]; !given && strings.HasSuffix(plain, ".security.protocol") {
		return "security.protocol", true // as a framework or a container would have it
	}
	bare := unprefixed(plain)
	prefix := strings.TrimSuffix(plain, bare)
	known := slices.Concat(vocabulary[shared], vocabulary[java], vocabulary[librdkafka])
	const slip = 2 // letters
	distance := func(k string) int { return smetrics.WagnerFischer(bare, k, 1, 1, 1) }
	if nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) }); distance(nearest) <= slip {
		return prefix + nearest, nearest != "client.id"
	}
	if !hasAnyPrefix(bare, "ssl.", "tls.", "sasl.", "security.") && !isRegistryLogin(bare) {
		return "", false
	}
	if nearest, ok := spell.Closest(bare, known); ok {
		meant = prefix + nearest
	}
	return meant, true
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
