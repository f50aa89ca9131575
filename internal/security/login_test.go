package security

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/testenv"
)

const (
	bearer      = "security.protocol=SASL_PLAINTEXT|sasl.mechanism=OAUTHBEARER|"
	oauthModule = "sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
)

// tokenEndpoint issues "SCOPE-1", "SCOPE-2" and so on, each to last some seconds.
func tokenEndpoint(t *testing.T, seconds int) string {
	var issued atomic.Int32
	return testenv.HTTPS(t, tls.NoClientCert, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, secret, _ := r.BasicAuth(); id != "id" || secret != "canary" || r.FormValue("grant_type") != "client_credentials" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":"not %s%s"}`, secret, r.FormValue("client_secret"))
			return
		}
		fmt.Fprintf(w, `{"access_token":"%s-%d","expires_in":%d}`, r.FormValue("scope"), issued.Add(1), seconds)
	})
}

// greeter returns a function that gives the first message of a login, with bars for its separators.
func greeter(t *testing.T, text, broker string) func() string {
	k, err := ForKafka(given(t, text))
	must(t, err)
	return func() string {
		_, message, err := k.SASL.Authenticate(t.Context(), broker)
		must(t, err)
		return strings.NewReplacer("\x00", "|", "\x01", "|").Replace(string(message))
	}
}

func TestLogins(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(file, []byte("filed\n"), 0o600))
	const (
		plain    = `security.protocol=sasl_plaintext|sasl.mechanism=PLAIN|sasl.jaas.config=a.PlainLoginModule required username="ann" password="a,b";`
		endpoint = "|sasl.oauthbearer.token.endpoint.url="
	)
	for text, want := range map[string]string{
		plain:                                   "|ann|a,b",
		plain + "|sasl.password=c":              "|ann|c",
		bearer + "sasl.oauthbearer.token=fixed": "n,,|auth=Bearer fixed||",
		bearer + endpoint + "file://" + file:    "n,,|auth=Bearer filed||",
		bearer + oauthModule + `clientId="id" clientSecret="canary" scope="java" extension_logicalCluster="lkc";|ssl.truststore.location=@trust.jks` +
			endpoint + tokenEndpoint(t, 60): "n,,|auth=Bearer java-1|logicalCluster=lkc||",
		bearer + "sasl.oauthbearer.method=oidc|sasl.oauthbearer.client.id=id|sasl.oauthbearer.client.secret=canary|sasl.oauthbearer.scope=c|" +
			"sasl.oauthbearer.extensions=a=1,b=2|https.ca.location=@ca.pem" + endpoint + tokenEndpoint(t, 60): "n,,|auth=Bearer c-1|a=1|b=2||",
		bearer + oauthModule + fmt.Sprintf(`oauth.client.id=id oauth.client.secret=canary oauth.scope=strimzi oauth.token.endpoint.uri=%q oauth.ssl.truststore.location=%q;`,
			tokenEndpoint(t, 60), testenv.TLSFile("ca.pem")): "n,,|auth=Bearer strimzi-1||",
	} {
		greet := greeter(t, text, "localhost:1")
		if first, second := greet(), greet(); first != want || second != want {
			t.Errorf("%s: got %q and %q, want %q", text, first, second, want)
		}
	}
}

const client = bearer + "sasl.oauthbearer.client.id=id|https.ca.pem=<ca.pem|sasl.oauthbearer.token.endpoint.url="

func TestAnExpiredTokenIsRenewed(t *testing.T) {
	greet := greeter(t, client+tokenEndpoint(t, -1)+"|sasl.oauthbearer.client.secret=canary", "localhost:1")
	if greet(); !strings.Contains(greet(), "Bearer -2") {
		t.Error("the second login did not fetch a second token")
	}
}

func TestARefusedClientIsNotQuoted(t *testing.T) {
	k, err := ForKafka(given(t, client+tokenEndpoint(t, 60)+"?key=canary|sasl.oauthbearer.client.secret=canary2"))
	must(t, err)
	_, _, err = k.SASL.Authenticate(t.Context(), "localhost:1")
	if !errors.Is(err, ErrNoCredentials) || !strings.HasSuffix(err.Error(), "status 401, invalid_client") ||
		strings.Contains(err.Error(), "canary") || !strings.Contains(fault.Hint(err), "secret") {
		t.Errorf("got %v; %s", err, fault.Hint(err))
	}
}

// No broker is contacted: its name only goes into the signature.
func TestMSK(t *testing.T) {
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`, r.FormValue("RoleArn"))
	}))
	defer sts.Close()
	profiles := filepath.Join(t.TempDir(), "credentials")
	must(t, os.WriteFile(profiles, []byte("[ops]\naws_access_key_id=PROFILE\naws_secret_access_key=canary\n"), 0o600))
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "STATIC", "AWS_SECRET_ACCESS_KEY": "canary", "AWS_REGION": "us-east-2", "AWS_PROFILE": "",
		"AWS_SHARED_CREDENTIALS_FILE": profiles, "AWS_CONFIG_FILE": os.DevNull, "AWS_ENDPOINT_URL": sts.URL, "AWS_ENDPOINT_URL_STS": sts.URL,
	} {
		t.Setenv(name, value)
	}
	const (
		broker = "b-1.demo.abc123.c2.kafka.eu-west-1.amazonaws.com:9098"
		module = "security.protocol=SASL_SSL|sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required "
	)
	for options, key := range map[string]string{"": "STATIC", `awsProfileName="ops"`: "PROFILE", `awsRoleArn="ROLE"`: "ROLE"} {
		got := greeter(t, module+options+";|sasl.mechanism=AWS_MSK_IAM", broker)()
		if !strings.Contains(got, `"x-amz-credential":"`+key+"/") || !strings.Contains(got, "/eu-west-1/kafka-cluster/") || strings.Contains(got, "canary") {
			t.Errorf("with %q: got %s", options, got)
		}
	}
	for broker, region := range map[string]string{broker: "eu-west-1", "localhost:9098": "us-east-2"} {
		got := greeter(t, bearer+oauthModule+";|sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler", broker)()
		token, err := base64.RawURLEncoding.DecodeString(strings.TrimSuffix(strings.TrimPrefix(got, "n,,|auth=Bearer "), "||"))
		must(t, err)
		u, err := url.Parse(string(token))
		must(t, err)
		if q := u.Query(); u.Host != "kafka."+region+".amazonaws.com" || q.Get("Action") != "kafka-cluster:Connect" || q.Get("X-Amz-Expires") != "900" ||
			!strings.HasSuffix(q.Get("X-Amz-Credential"), region+"/kafka-cluster/aws4_request") || q.Get("X-Amz-SignedHeaders") != "host" || len(q.Get("X-Amz-Signature")) != 64 {
			t.Errorf("for %s: got %s", broker, u)
		}
	}
}

func TestRegistryLogins(t *testing.T) {
	basic := func(info string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(info)) }
	const plain, withUser = "https://localhost", "https://u:p%2F,q@localhost, https://localhost:2"
	for _, c := range []struct{ url, text, want string }{
		{plain, "sasl.username=a|sasl.password=b", ""},
		{withUser, "", basic("u:p/,q")},
		{withUser, "basic.auth.credentials.source=URL|basic.auth.user.info=a:b", basic("u:p/,q")},
		{withUser, "basic.auth.credentials.source=USER_INFO|basic.auth.user.info=a:b:c", basic("a:b:c")},
		{plain, "schema.registry.basic.auth.user.info=a:b", basic("a:b")},
		{plain, "basic.auth.credentials.source=SASL_INHERIT|sasl.jaas.config=PlainLoginModule required username=a password=b;", basic("a:b")},
		{plain, "bearer.auth.token=fixed|bearer.auth.logical.cluster=lsrc", "Bearer fixedlsrc"},
		{plain, "bearer.auth.credentials.source=SASL_OAUTHBEARER_INHERIT|sasl.oauthbearer.token=kafka's", "Bearer kafka's"},
		{plain, "bearer.auth.credentials.source=OAUTHBEARER|bearer.auth.client.id=id|bearer.auth.client.secret=canary|bearer.auth.scope=sr|" +
			"schema.registry.ssl.ca.location=@ca.pem|bearer.auth.issuer.endpoint.url=" + tokenEndpoint(t, 60), "Bearer sr-1"},
	} {
		r, err := ForRegistry(c.url, given(t, c.text))
		must(t, err)
		req := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		must(t, r.Authorize(req))
		if got := req.Header.Get("Authorization") + req.Header.Get("Target-Sr-Cluster"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.text, got, c.want)
		}
	}
}
