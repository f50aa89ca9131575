package properties

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

type values = map[string]string

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "client.properties")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, text string) Set {
	set, err := Load(write(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestLoad(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a=é\r\nb=2\r\n")
	for name, c := range map[string]struct {
		text string
		want values
	}{
		"separators":        {"a=1\n b : 2\nc 3\nd\t=\t=4  \ne\n", values{"a": "1", "b": "2", "c": "3", "d": "=4", "e": ""}},
		"comments":          {"# a=1 \\\nb=2 # c\n  ! d=4", values{"b": "2 # c"}},
		"continuations":     {"a=1,\\\n   2\\\n #3\nb=\\\\\nc=4\\", values{"a": "1,2#3", "b": `\`, "c": "4"}},
		"escapes":           {`a\:b\ c=\u00e9\ud83d\ude00\t\=\q\\n`, values{"a:b c": "é😀\t=q\\n"}},
		"the last wins":     {"a=1\na=2", values{"a": "2"}},
		"Windows":           {"\ufeffa=1\\\r\n 2\r\nb=3\rc=4", values{"a": "12", "b": "3", "c": "4"}},
		"UTF-16":            {utf16, values{"a": "é", "b": "2"}},
		"ISO 8859-1":        {"a=\xe9", values{"a": "é"}},
		"librdkafka":        {"sasl.password=a\\u\\\nssl.key.password=b\\n", values{"sasl.password": `a\u\`, "ssl.key.password": `b\n`}},
		"a file for both":   {"sasl.password=a\\n\nsasl.jaas.config=b\\\nc", values{"sasl.password": `a\n`, "sasl.jaas.config": "bc"}},
		"librdkafka's PEM ": {"ssl.ca.pem=a\\\n b", values{"ssl.ca.pem": "ab"}},
	} {
		if got := load(t, c.text).Values(); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestMistakesHaveALineAndNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		"a=1\\\n2\nb=canary\\user":                                      `:3: \u needs four`,
		strings.Repeat("a=canary\n", 500_000):                           "is larger than 4 MiB",
		"a\x00=\x00canary":                                              "is not a text file",
		"\nsecuirty.protocol=SSL":                                       ":2: secuirty.protocol: unknown security property; did you mean security.protocol?",
		"SASL_PASSWORD=canary":                                          "did you mean sasl.password?",
		"KAFKA_SECURITY_PROTOCOL=SSL":                                   "did you mean security.protocol?",
		"schema.registry.ssl.truststore.path=x":                         "did you mean schema.registry.ssl.truststore.",
		"basic.auth.userinfo=a:canary":                                  "did you mean basic.auth.user.info?",
		"sasl.passwordcanary":                                           ":1: unknown security property",
		"sasl.passwordcanary==":                                         ":1: unknown security property",
		"KafkaClient {\n a.PlainLoginModule canary":                     ":2: a login module belongs in",
		"sasl.password=${env:UNSET}":                                    ":1: sasl.password: the variable UNSET is not set",
		"config.providers.v.class=a.Vault\nsasl.password=${v:canary:x}": ":2: sasl.password: reprise cannot run the config provider Vault",
	} {
		set, err := Load(write(t, text))
		if err == nil {
			err = set.Resolve(func(string) string { return "" })
		}
		if err == nil {
			err = set.Locate(Check(set.Values()))
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestOtherSettingsAreIgnored(t *testing.T) {
	set := load(t, `security.protocol=SSL
		consumer.security.protocol=SSL
		group.id=${env:UNSET}
		client.rack=a
		client.dns.lookup=use_all_dns_ips
		session.timeout.ms=45000
		ssl.protocol=TLSv1.3
		sasl.kerberos.service.name=kafka
		sasl.oauthbearer.method=oidc
		schema.registry.ssl.provider=x
		value.converter.basic.auth.user.info=a:b`)
	if err := set.Resolve(func(string) string { return "" }); err != nil {
		t.Error(err)
	}
	if err := Check(set.Values()); err != nil {
		t.Error(err)
	}
}

func TestProviders(t *testing.T) {
	secrets := write(t, "user=ann\n")
	set := load(t, "config.providers.s.class=org.apache.kafka.common.config.provider.FileConfigProvider\n"+
		"sasl.password=${env:P}|${s:"+secrets+":user}|${dir:"+filepath.Dir(secrets)+":client.properties}|${other:x}|${P}")
	if err := set.Resolve(func(name string) string { return values{"P": "${env:P}"}[name] }); err != nil {
		t.Fatal(err)
	}
	if got, want := set["sasl.password"].Value, "${env:P}|ann|user=ann|${other:x}|${P}"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALaterSetReplacesSynonyms(t *testing.T) {
	got := Merge(
		load(t, "sasl.mechanism=a\nsasl.password=a\nssl.ca.location=a\nschema.registry.ssl.ca.pem=a\nbasic.auth.user.info=a\nssl.key.location=a"),
		load(t, "sasl.mechanisms=b\nsasl.jaas.config=b\nssl.truststore.location=b\nschema.registry.basic.auth.user.info=b\nssl.certificate.location=b"),
	)
	want := strings.Fields(`sasl.jaas.config sasl.mechanisms schema.registry.basic.auth.user.info schema.registry.ssl.ca.pem
		ssl.certificate.location ssl.key.location ssl.truststore.location`)
	if !slices.Equal(sortedKeys(got), want) {
		t.Errorf("got %v, want %v", sortedKeys(got), want)
	}
}

func TestBrokers(t *testing.T) {
	got := load(t, "metadata.broker.list=SASL_SSL://a:1, b,[::1] # checked").Brokers()
	if want := []string{"a:1", "b:9092", "[::1]:9092"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestParseLogin(t *testing.T) {
	const module = "org.apache.kafka.common.security.scram.ScramLoginModule "
	for text, want := range map[string]values{
		`required username="a" password="b;\"c\\ //d";`:        {"username": "a", "password": `b;"c\ //d`},
		"REQUIRED /* x */ username = 'a\"'password=b ; // end": {"username": `a"`, "password": "b"},
		`required password=""`:                                 {"password": ""},
		`required;`:                                            {},
		`username="a" password="canary";`:                      nil,
		`required password="canary;`:                           nil,
		`required password=“canary”;`:                          nil,
		`required password="a"canary";`:                        nil,
		`required; b.OtherLoginModule required;`:               nil,
	} {
		got, err := ParseLogin(module + text)
		if (err != nil) != (want == nil) || !maps.Equal(got.Options, want) || (err != nil && strings.Contains(err.Error(), "canary")) {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}
