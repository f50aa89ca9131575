package security

import (
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/testenv"
)

// given reads key=value pairs between bars. @NAME is the path of a file of testdata/tls,
// and <NAME its text, on one line as a property file leaves it.
func given(t *testing.T, text string) map[string]string {
	values := map[string]string{}
	for pair := range strings.SplitSeq(text, "|") {
		key, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		if name, ok := strings.CutPrefix(value, "@"); ok {
			value = testenv.TLSFile(name)
		} else if name, ok := strings.CutPrefix(value, "<"); ok {
			value = strings.ReplaceAll(read(t, name), "\n", " ")
		}
		values[key] = value
	}
	return values
}

func read(t *testing.T, name string) string {
	data, err := os.ReadFile(testenv.TLSFile(name))
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// visit connects to server as if it were called host.
func visit(t *testing.T, secured *TLS, server, host string) error {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server, nil)
	must(t, err)
	resp, err := (&http.Transport{TLSClientConfig: secured.Config(host), DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func mutualServer(t *testing.T) string {
	return testenv.HTTPS(t, tls.RequireAndVerifyClientCert, func(http.ResponseWriter, *http.Request) {})
}

const (
	trusted = "security.protocol=ssl|ssl.ca.location=@ca.pem|"
	known   = "security.protocol=SSL|ssl.certificate.location=@client.pem|ssl.key.location=@client.key|"
)

func TestEveryFormOfKeyAndAuthority(t *testing.T) {
	server := mutualServer(t)
	for _, text := range []string{
		known + "ssl.ca.location=@ca.der",
		known + "ssl.ca.location=@.",
		known + "ssl.ca.pem=<ca.pem",
		known + "ssl.truststore.type=PEM|ssl.truststore.certificates=<ca.pem",
		known + "ssl.truststore.location=@trust.jks",
		known + "ssl.truststore.location=@trust.jks|ssl.truststore.password=canary-store",
		known + "ssl.truststore.location=@trust.p12|ssl.truststore.password=canary-store|ssl.truststore.type=JKS",
		known + "ssl.truststore.location=@client.p12|ssl.truststore.password=canary-store",
		known + "enable.ssl.certificate.verification=false",
		known + "enable.ssl.certificate.verification=0",
		known + "enable.ssl.certificate.verification=F",
		known + "ssl.ca.location=@ca.pem|ssl.enabled.protocols=TLSv1.2,TLSv1.1|ssl.cipher.suites=TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
		trusted + "ssl.certificate.pem=<client.pem|ssl.key.pem=<client.key",
		trusted + "ssl.certificate.location=@client.pem|ssl.key.location=@client-aes.key|ssl.key.password=canary-key",
		trusted + "ssl.certificate.location=@client.pem|ssl.key.location=@client-legacy.key|ssl.key.password=canary-key",
		trusted + "ssl.keystore.certificate.chain=<client.pem|ssl.keystore.key=<client-3des.key|ssl.key.password=canary-key",
		trusted + "ssl.keystore.type=PEM|ssl.keystore.location=@server.pem",
		trusted + "ssl.keystore.location=@client.p12|ssl.keystore.password=canary-store",
		trusted + "ssl.keystore.location=@client-openssl.p12|ssl.keystore.password=canary-store",
		trusted + "ssl.keystore.location=@client.jks|ssl.keystore.password=canary-store|ssl.key.password=canary-key",
	} {
		k, err := ForKafka(given(t, text))
		if err == nil {
			err = visit(t, k.TLS, server, "127.0.0.1")
		}
		if err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestWhoIsTrusted(t *testing.T) {
	server := mutualServer(t)
	const ca = "ssl.ca.location=@ca.pem|"
	for _, c := range []struct{ text, host, advice string }{
		{known + ca, "localhost", ""}, // by its common name
		{known + ca, "elsewhere", "a name that the certificate lists"},
		{known + ca, "127.0.0.2", "a name that the certificate lists"},
		{known + ca + "ssl.endpoint.identification.algorithm=", "elsewhere", ""},
		{known + ca + "ssl.endpoint.identification.algorithm=none", "elsewhere", ""},
		{known, "localhost", "ssl.ca.location"},
		{known + "enable.ssl.certificate.verification=1", "localhost", "ssl.ca.location"},
		{known + "enable.ssl.certificate.verification=t", "localhost", "ssl.ca.location"},
		{known + "ssl.ca.location=@stranger.pem|ssl.endpoint.identification.algorithm=", "localhost", "ssl.ca.location"},
		{trusted, "localhost", "may want a client certificate"},
		{trusted + "ssl.keystore.location=@stranger.pem", "localhost", "trusts the client certificate"},
	} {
		k, err := ForKafka(given(t, c.text+"|ssl.enabled.protocols=TLSv1.2")) // where the alert cannot lose a race with the request
		must(t, err)
		err = visit(t, k.TLS, server, c.host)
		if (err == nil) != (c.advice == "") || !strings.Contains(k.TLS.Advice(err), c.advice) {
			t.Errorf("%s, as %s: got %v and %q, want %q", c.text, c.host, err, k.TLS.Advice(err), c.advice)
		}
	}
}

func TestARenewedCertificateIsPickedUp(t *testing.T) {
	server, path := mutualServer(t), filepath.Join(t.TempDir(), "client.pem")
	must(t, os.WriteFile(path, []byte(read(t, "stranger.pem")), 0o600))
	k, err := ForKafka(given(t, trusted+"ssl.keystore.location="+path))
	must(t, err)
	for _, renewal := range []string{read(t, "client.key") + read(t, "client.pem"), "half written"} {
		must(t, os.WriteFile(path, []byte(renewal), 0o600))
		must(t, visit(t, k.TLS, server, "localhost"))
	}
}

func TestWhatCannotBeHonouredIsRefused(t *testing.T) {
	const (
		sasl   = "security.protocol=SASL_PLAINTEXT|"
		bearer = sasl + "sasl.mechanism=OAUTHBEARER|"
	)
	for text, want := range map[string]string{
		`security.protocol="SSL"`:                                                        "quotes are taken as part of the value; write SSL without them",
		"security.protocol='canary'":                                                     "must be one of",
		"security.protocol=TLS":                                                          "TLS is not supported; use one of PLAINTEXT, SSL",
		"security.protocol=SSLsasl.password=canary":                                      "must be one of",
		trusted + "ssl.crl.location=x":                                                   "ssl.crl.location: reprise cannot honour",
		trusted + "ssl.keystore.type=PKCS11":                                             "PKCS11 is not supported",
		trusted + "ssl.enabled.protocols=TLSv1":                                          "must include TLSv1.2",
		trusted + "ssl.cipher.suites=HIGH:!aNULL":                                        "names no suite",
		trusted + "ssl.key.location=@client.key":                                         "ssl.certificate.location is needed too",
		trusted + "ssl.certificate.location=@client.pem":                                 "ssl.key.location is needed too",
		trusted + "ssl.keystore.location=@trust.jks":                                     "holds no private key",
		trusted + "ssl.keystore.location=@make.sh":                                       "cannot read it as PEM, PKCS#12 or JKS",
		trusted + "ssl.keystore.location=@nowhere":                                       "no such file",
		trusted + "ssl.key.pem=-----BEGIN PRIVATE KEY-----canary":                        "no END line",
		known + "ssl.ca.location=@client.key":                                            "holds no certificate",
		known + "ssl.certificate.location=@ca.pem":                                       "no certificate in it belongs to the private key",
		known + "ssl.key.location=@client-aes.key":                                       "ssl.key.password is wrong or missing",
		known + "ssl.key.location=@client-aes.key|ssl.key.password=canary":               "ssl.key.password is wrong",
		known + "ssl.key.location=@client-3des.key|ssl.key.password=canary":              "ssl.key.password is wrong",
		known + "ssl.key.location=@client-legacy.key|ssl.key.password=canary":            "ssl.key.password is wrong",
		trusted + "ssl.keystore.location=@client.p12|ssl.keystore.password=canary":       "ssl.keystore.password is wrong",
		trusted + "ssl.keystore.location=@client.jks|ssl.keystore.password=canary":       "ssl.keystore.password is wrong",
		trusted + "ssl.keystore.location=@client.jks|ssl.keystore.password=canary-store": "ssl.key.password is wrong",
		sasl:                           "sasl.mechanism is needed too",
		sasl + "sasl.mechanism=GSSAPI": "GSSAPI is not supported",
		sasl + "sasl.mechanisms=PLAIN|sasl.password=canary":                        "sasl.username and sasl.password are needed",
		sasl + "sasl.mechanism=PLAIN|sasl.jaas.config=a.PlainLoginModule required": "needs a username and a password",
		bearer: "sasl.oauthbearer.token.endpoint.url is needed too",
		bearer + "sasl.login.callback.handler.class=com.example.Handler":          "cannot run Java classes",
		bearer + "sasl.oauthbearer.token.endpoint.url=https://a:canary@localhost": "sasl.oauthbearer.client.id is needed too",
	} {
		_, err := ForKafka(given(t, text))
		if !errors.Is(err, fault.ErrRefused) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
