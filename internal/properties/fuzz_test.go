package properties

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

// asJavaStores escapes text as java.util.Properties.store does.
func asJavaStores(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		switch i := strings.IndexRune("\t\n\r\f", rune(unit)); {
		case i >= 0:
			out.WriteString(`\` + "tnrf"[i:i+1])
		case unit < ' ' || unit > '~':
			fmt.Fprintf(&out, `\u%04X`, unit)
		case strings.ContainsRune(`\=:#! `, rune(unit)):
			out.WriteString(`\` + string(rune(unit)))
		default:
			out.WriteRune(rune(unit))
		}
	}
	return out.String()
}

var placed = regexp.MustCompile(`^p(:[1-9]\d*: \\u needs four| is not a text file)`)

// FuzzFile reads any bytes as a file, whose mistakes must have a line and repeat nothing. It then takes
// them for a password, which must survive Java's escapes and a line broken anywhere.
func FuzzFile(f *testing.F) {
	for _, text := range []string{
		"a=1\n b : 2\nc 3\n# d\\\n! e\nf=1,\\\r\n  2\\", `a\:b\ c=\u00e9\ud83d\ude00\t\\n`, "\xff\xfea\x00=\x00\xe9\x00", "a=\xe9", `a=\user`,
		"sasl.password=a\\u\\\nssl.ca.pem=a\\\n b", "sasl.jaas.config=a.PlainLoginModule required \\\n username=\"u\";", "é😀 \\ #",
	} {
		f.Add([]byte(text), uint8(3))
	}
	f.Fuzz(func(t *testing.T, data []byte, at uint8) {
		set, err := parse("p", data)
		if err != nil && !placed.MatchString(err.Error()) {
			t.Fatalf("%q: %v", data, err)
		}
		for key, entry := range set {
			if !strings.HasPrefix(entry.Origin, "p:") || !utf8.ValidString(key+entry.Value) {
				t.Fatalf("%q has %q as %+v", data, key, entry)
			}
		}

		secret := []rune("<" + string(data) + ">") // since blanks at the ends are trimmed
		cut := int(at) % len(secret)
		file := "ssl.keystore.password=" + asJavaStores(string(secret[:cut])) + "\\\r\n\t " + asJavaStores(string(secret[cut:])) + "\n" + asJavaStores(string(secret)) + "=next\n"
		set, err = parse("p", []byte(file))
		if want := (values{"ssl.keystore.password": string(secret), string(secret): "next"}); err != nil || !maps.Equal(set.Values(), want) {
			t.Fatalf("%q is read as %q: %v", file, set.Values(), err)
		}
	})
}

// FuzzLogin reads any text as sasl.jaas.config, and writes back what it found. It then takes the text for a password.
func FuzzLogin(f *testing.F) {
	for _, text := range []string{
		`org.apache.kafka.common.security.plain.PlainLoginModule required username="u" password='p"\'\n';`,
		"/* a */ a.ScramLoginModule OPTIONAL // b\n x=y z = \"\"", `a.PlainLoginModule required password=“p”;`, `\"; /* x="y" */ \`,
	} {
		f.Add(text)
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	f.Fuzz(func(t *testing.T, text string) {
		login, err := ParseLogin(text)
		if err != nil {
			login = Login{Module: "PlainLoginModule", Options: values{}}
		}
		login.Options["password"] = text
		written := []byte("a.b." + login.Module + " required")
		for name, value := range login.Options {
			written = fmt.Appendf(written, ` %s="%s"`, name, quote(value))
		}
		if back, err := ParseLogin(string(written) + ";"); err != nil || back.Module != login.Module || !maps.Equal(back.Options, login.Options) {
			t.Fatalf("%q is read as %q: %v", written, back, err)
		}
	})
}
