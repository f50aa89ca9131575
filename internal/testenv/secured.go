package testenv

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

// TLSFile returns the path of a file that testdata/tls/make.sh made.
func TLSFile(name string) string { return filepath.Join(moduleRoot, "testdata", "tls", name) }

// moduleRoot is found before any test changes its directory.
var moduleRoot = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// TLS returns a configuration that shows the certificate of localhost and 127.0.0.1,
// trusts ca.pem, and as a server, asks clients for theirs as clientAuth says.
func TLS(t *testing.T, clientAuth tls.ClientAuthType) *tls.Config {
	t.Helper()
	cert, err := tls.LoadX509KeyPair(TLSFile("server.pem"), TLSFile("server.pem"))
	if err != nil {
		t.Fatal(err)
	}
	authority, err := os.ReadFile(TLSFile("ca.pem"))
	if err != nil {
		t.Fatal(err)
	}
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(authority)
	return &tls.Config{Certificates: []tls.Certificate{cert}, RootCAs: pool, ClientCAs: pool, ClientAuth: clientAuth}
}

// HTTPS serves handler until the test ends, and returns its URL.
func HTTPS(t *testing.T, clientAuth tls.ClientAuthType, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = TLS(t, clientAuth), slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

// SecuredKafka is Apache Kafka with its standard authorizer. At Broker, which is in
// plain text, every client is a super user.
type SecuredKafka struct {
	Kafka
	// SASL has TLS, with SCRAM-SHA-512, PLAIN for the user plain with the password
	// canary-plain, and OAUTHBEARER for the subject of any unsigned token.
	SASL string
	// Mutual has TLS, and wants a certificate that ca.pem signed.
	Mutual string
}

const securedProperties = `
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s,SASL_SSL://%[3]s,SSL://%[4]s
advertised.listeners=PLAINTEXT://%[1]s,SASL_SSL://%[3]s,SSL://%[4]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
ssl.keystore.type=PEM
ssl.keystore.location=%[5]s
ssl.truststore.type=PEM
ssl.truststore.location=%[6]s
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=SCRAM-SHA-512,PLAIN,OAUTHBEARER
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_plain="canary-plain";
listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
`

// StartSecuredKafka starts a broker for one test, from the directory that
// REPRISE_TEST_KAFKA names.
func StartSecuredKafka(t *testing.T) SecuredKafka {
	t.Helper()
	var k SecuredKafka
	var err error
	for _, addr := range []*string{&k.SASL, &k.Mutual} {
		if *addr, err = freeAddr(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	p, err := startKafka(t.Context(), func(broker, controller string) string {
		return fmt.Sprintf(securedProperties, broker, controller, k.SASL, k.Mutual, TLSFile("server.pem"), TLSFile("ca.pem"))
	})
	if err != nil {
		t.Fatal(err)
	}
	p.stopWith(t)
	k.Broker = p.addr
	return k
}
