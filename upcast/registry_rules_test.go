package upcast_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/upcast"
)

// passes reports whether a body satisfies a rule. An error in the check fails the test.
func passes(t *testing.T, s upcast.Schema, rule upcast.Rule, body string) bool {
	t.Helper()
	rule.Name = "r"
	u, err := upcast.Compile(upcast.Spec{To: "1", Versions: []upcast.Version{{Label: "1", Schema: s}}, Contract: &upcast.Contract{Rules: []upcast.Rule{rule}}})
	if err != nil {
		t.Fatal(err)
	}
	result, err := u.NewWorker().Apply(nil, &upcast.Event{Version: "1", Body: []byte(body)})
	if err != nil && !strings.Contains(err.Error(), "not true") || err == nil && string(result.Out) != body {
		t.Errorf("%s gives %q, %v", rule.Check, result.Out, err)
	}
	return err == nil
}

func TestSyntaxFunctions(t *testing.T) {
	for name, texts := range map[string][2]string{ // those that pass, and those that do not
		"isEmail":    {"a.b+c@example.com", "|a|a@|A <a@example.com>|a@-b.com|a b@example.com"},
		"isHostname": {"a|1a.example.com.", "|a..b|-a.com|a_b.com|192.0.2.1"},
		"isIpv4":     {"192.0.2.1", "|192.0.2|192.0.2.256|::1"},
		"isIpv6":     {"::1|2001:db8::1", "|192.0.2.1|2001:::1"},
		"isUri":      {"https://example.com|urn:a:b", "|/a|https://example.com/a b"},
		"isUriRef":   {"https://example.com|../a#b", "a b|%zz"},
		"isUuid":     {"123e4567-E89B-12d3-a456-426614174000", "|123e4567e89b12d3a456426614174000|123e4567-e89b-12d3-a456-42661417400g"},
	} {
		for i, list := range texts {
			for text := range strings.SplitSeq(list, "|") {
				check := fmt.Sprintf("event.s.%s() == %t && %[1]s(event.s) == %[2]t", name, i == 0)
				if !passes(t, object(`"s":{"type":"string"}`), upcast.Rule{Check: check}, fmt.Sprintf(`{"s":%q}`, text)) {
					t.Errorf("%q: not true: %s", text, check)
				}
			}
		}
	}
}

func TestARuleMayReadUnsetProtobufFieldsAsZero(t *testing.T) {
	s := upcast.Schema{Format: "PROTOBUF", Text: `syntax = "proto3"; import "google/protobuf/wrappers.proto"; import "google/protobuf/timestamp.proto";
		message M { optional int64 n = 1; M next = 2; oneof o { string s = 3; } repeated M all = 4; optional E e = 5;
			google.protobuf.Int32Value wrapped = 6; google.protobuf.Timestamp at = 7; enum E { NONE = 0; } }`}
	const unset = "\x22\x00" // one item in all
	for _, check := range []string{
		"event.n >= 0", "event.next.next.s == ''", "size(event.next.all) == 0", "event.all.all(m, m.n == 0)", "event.e == 'NONE'",
		"event.wrapped == null", "event.at == timestamp(0)", "!has(event.n) && !has(event.next.n)",
	} {
		if !passes(t, s, upcast.Rule{Check: check, UnsetIsZero: true}, unset) {
			t.Errorf("not true: %s", check)
		}
	}
	if passes(t, s, upcast.Rule{Check: "event.s != ''", UnsetIsZero: true}, unset) || !passes(t, s, upcast.Rule{Check: "event.s == null"}, unset) {
		t.Error("an unset string must be empty to such a rule, and null to any other")
	}
}
