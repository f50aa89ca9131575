package expr

import (
	"net/mail"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/google/uuid"
)

// syntaxFunctions are the tests of a string that Confluent's clients add to CEL.
func syntaxFunctions() (options []cel.EnvOption) {
	for name, holds := range map[string]func(string) bool{
		"isEmail":    isEmail,
		"isHostname": isHostname,
		"isIpv4":     func(s string) bool { ip, _ := netip.ParseAddr(s); return ip.Is4() },
		"isIpv6":     func(s string) bool { ip, _ := netip.ParseAddr(s); return ip.Is6() },
		"isUri":      func(s string) bool { u := parseURI(s); return u != nil && u.IsAbs() },
		"isUriRef":   func(s string) bool { return parseURI(s) != nil },
		"isUuid":     func(s string) bool { return len(s) == 36 && uuid.Validate(s) == nil },
	} {
		test := cel.UnaryBinding(func(v ref.Val) ref.Val {
			text, _ := v.(types.String)
			return types.Bool(holds(string(text)))
		})
		text := []*cel.Type{cel.StringType}
		options = append(options, cel.Function(name,
			cel.MemberOverload("string_"+name, text, cel.BoolType, test), cel.Overload(name+"_string", text, cel.BoolType, test)))
	}
	return options
}

// isEmail takes a bare address, with no display name.
func isEmail(s string) bool {
	const most, mostLocal = 254, 64
	parsed, err := mail.ParseAddress(s)
	local, host, _ := strings.Cut(s, "@")
	return err == nil && parsed.Address == s && len(s) <= most && len(local) <= mostLocal && isHostname(host)
}

var hostLabel = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?$`)

// isHostname refuses a last label of digits alone, and so an address.
func isHostname(s string) bool {
	const most = 253
	var last string
	for last = range strings.SplitSeq(strings.TrimSuffix(s, "."), ".") {
		if !hostLabel.MatchString(last) {
			return false
		}
	}
	return len(s) <= most && strings.Trim(last, "0123456789") != ""
}

// parseURI returns nil also for the characters that url.Parse lets pass unescaped.
func parseURI(s string) *url.URL {
	u, err := url.Parse(s)
	if err != nil || strings.ContainsAny(s, " \"<>\\^`{|}") {
		return nil
	}
	return u
}
