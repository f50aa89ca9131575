package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/reprise-stream/reprise/internal/testenv"
)

// Every secret in these tests has this word in it.
const canary = "canary"

const registryLogin = "sr:canary,registry"

// newSecuredWorld has a cluster that wants TLS and a login, and a registry that wants
// a certificate and a password. Only client.properties says where they are.
func newSecuredWorld(t *testing.T) (w *world, registry string) {
	t.Parallel()
	kafka := testenv.FakeKafka(t, kfake.TLS(testenv.TLS(t, tls.NoClientCert)), kfake.EnableSASL(),
		kfake.Superuser("PLAIN", "admin", "canary,plain"), kfake.Superuser("SCRAM-SHA-256", "ann", `canary\scram`))
	kafka.Login = []kgo.Opt{kgo.DialTLSConfig(testenv.TLS(t, tls.NoClientCert)), kgo.SASL(plain.Auth{User: "admin", Pass: "canary,plain"}.AsMechanism())}
	w = worldOn(t, kafka)
	behind, err := url.Parse(w.registry.URL())
	must(t, err)
	registry = testenv.HTTPS(t, tls.RequireAndVerifyClientCert, func(reply http.ResponseWriter, req *http.Request) {
		if user, password, _ := req.BasicAuth(); user+":"+password != registryLogin {
			http.Error(reply, "not "+password, http.StatusUnauthorized)
			return
		}
		httputil.NewSingleHostReverseProxy(behind).ServeHTTP(reply, req)
	})
	delete(w.env, "REPRISE_BROKERS")
	delete(w.env, "REPRISE_REGISTRY")
	w.env["REGISTRY_LOGIN"] = registryLogin
	w.write("client.properties", fmt.Sprintf(`
bootstrap.servers=%s
security.protocol=SASL_SSL
sasl.mechanism=SCRAM-SHA-256
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    username="ann" \
    password="canary\\\\scram";
ssl.truststore.location=%s
ssl.truststore.password=canary-store
acks=all
schema.registry.url=%s
schema.registry.ssl.keystore.location=%s
schema.registry.ssl.keystore.password=canary-store
basic.auth.credentials.source=USER_INFO
basic.auth.user.info=${env:REGISTRY_LOGIN}
`, kafka.Broker, testenv.TLSFile("trust.jks"), registry, testenv.TLSFile("client.p12")))
	return w, registry
}

func (w *world) wantNoSecret(where, text string) {
	w.t.Helper()
	if strings.Contains(text, canary) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(registryLogin))) {
		w.t.Errorf("there is a secret in %s:\n%s", where, text)
	}
}

func TestSecretsGoOnlyToTheirServers(t *testing.T) {
	w, registry := newSecuredWorld(t)
	run := func(line string, verbatim ...string) result {
		t.Helper()
		r := w.run(line+" --json", verbatim...)
		w.wantNoSecret("the output of "+line, r.stdout+r.stderr)
		return r
	}
	want := w.seedOrders(1000)
	w.env["ARCHIVE"] = filepath.Join(w.dir, "lake")
	const archive = "archive run --archive lake --topic $SOURCE -F client.properties "
	inURL := func(login string) string {
		return "-X basic.auth.credentials.source=URL --registry " + strings.Replace(registry, "//", "//"+login+"@", 1)
	}

	run(archive + "-X sasl.password=canary-wrong").wantExit(1).wantMention("user name and password")
	run(archive+inURL("sr:canary-wrong")).wantExit(1).wantMention("status 401", "user and password")
	run(archive+"-X ssl.ca.location="+testenv.TLSFile("stranger.pem")).wantExit(1).wantMention("unknown authority", "ssl.ca.location")
	run(archive+"-X security.protocol=SASL_PLAINTEXT").wantExit(1).wantMention("TLS", "security.protocol")
	run(archive + "-X security.protocol=SSL").wantExit(1).wantMention("SASL")
	run(archive + inURL(registryLogin)).wantExit(0)
	run("replay rebuild.yaml -F client.properties -X sasl.mechanism=PLAIN -X sasl.username=admin -X sasl.password=canary,plain").wantDone(want.summary)
	w.wantRebuilt(want)

	for _, topic := range []string{"_reprise_jobs", w.rejects} {
		for _, r := range w.kafka.read(topic) {
			w.wantNoSecret(topic, fmt.Sprintf("%s %s %s", r.Key, r.Value, r.Headers))
		}
	}
	lake, files := os.DirFS(w.env["ARCHIVE"]), 0
	must(t, fs.WalkDir(lake, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(lake, path)
		w.wantNoSecret(path, string(data))
		files++
		return err
	}))
	if files == 0 {
		t.Error("the archive has no files")
	}
}

func TestATargetWithItsOwnFileIsSentNothingOfTheSources(t *testing.T) {
	w, _ := newSecuredWorld(t)
	w.kafka.create(w.source, 1)
	w.kafka.produce(w.source, numbered(0, 10, 1)...)
	const replay, warning = "replay --topic $SOURCE --to $TARGET --create --json -F client.properties ", "is sent the source's credentials"

	open := testenv.FakeKafka(t)
	w.write("open.properties", "metadata.broker.list="+open.Broker)
	w.env["REPRISE_BROKERS"] = testenv.ClosedPort(t) // a file on the command line comes first
	if r := w.run(replay + "-X sasl.username=ann --target-command-config open.properties").wantDone(summary{Published: 10}); strings.Contains(r.stderr, warning) {
		r.fatalf("want no warning")
	}
	if got := connect(t, open).read(w.target); len(got) != 10 {
		t.Errorf("the target has %d records, want 10", len(got))
	}

	twin := testenv.FakeKafka(t, kfake.TLS(testenv.TLS(t, tls.NoClientCert)), kfake.EnableSASL(),
		kfake.Superuser("SCRAM-SHA-256", "ann", `canary\scram`), kfake.Superuser("SCRAM-SHA-256", "bob", "canary-bob"))
	w.run(replay + "--target-brokers " + twin.Broker).wantDone(summary{Published: 10}).wantMention(warning)
	w.run(replay+"--target-property sasl.password=canary-bob --target-brokers "+twin.Broker).wantExit(1).wantMention(twin.Broker, "password")
	w.run(replay + "--target-property sasl.password=canary-bob --target-property sasl.username=bob --target-brokers " + twin.Broker).wantExit(0)
}
