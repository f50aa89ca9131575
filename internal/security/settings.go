// Package security turns client properties into TLS settings and credentials, for
// Kafka and for a schema registry.
//
// Making them reads files but contacts nobody, so a mistake is refused before any
// connection. No error repeats a secret.
package security

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/properties"
)

// settings are the properties whose keys start with a prefix.
type settings struct {
	values map[string]string
	prefix string
	within string // the property whose options these are, if they are
}

// A property is empty if it was not given.
type property struct {
	key, value string
	within     string
}

// first returns the first of the keys that has a value, or else the first key.
func (s settings) first(keys ...string) property {
	key := keys[max(0, slices.IndexFunc(keys, func(key string) bool { return s.values[s.prefix+key] != "" }))]
	return property{key: s.prefix + key, value: s.values[s.prefix+key], within: s.within}
}

func (p property) given() bool { return p.value != "" }

// or returns the first of p and others that was given, or else p.
func (p property) or(others ...property) property {
	all := append([]property{p}, others...)
	return all[max(0, slices.IndexFunc(all, property.given))]
}

func (p property) refusef(format string, args ...any) error {
	if p.within != "" {
		return properties.Refusef(p.within, "%s: "+format, append([]any{p.key}, args...)...)
	}
	return properties.Refusef(p.key, format, args...)
}

var word = regexp.MustCompile(`^[\w.-]{1,26}$`)

// choice returns the one of choices that p names, in any letter case, or "" if p was not given.
func (p property) choice(choices ...string) (string, error) {
	bare := strings.Trim(p.value, `"'‘’“”`)
	i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, bare) })
	switch list := strings.Join(choices, ", "); {
	case i >= 0 && bare == p.value:
		return choices[i], nil
	case i >= 0:
		return "", p.refusef("quotes are taken as part of the value; write %s without them", choices[i])
	case !p.given():
		return "", nil
	case word.MatchString(p.value): // anything longer may have run into the next line's secret
		return "", p.refusef("%s is not supported; use one of %s", p.value, list)
	default:
		return "", p.refusef("the value must be one of %s, with no quotes and no comment after it", list)
	}
}

// class returns the name of the Java class that p names, without its package.
func (p property) class() property {
	p.value = p.value[strings.LastIndex(p.value, ".")+1:]
	return p
}

// refuseAny refuses the first of the keys that was given.
func (s settings) refuseAny(keys ...string) error {
	if p := s.first(keys...); p.given() {
		return p.refusef("reprise cannot honour this setting, and will not connect without it unless you remove it")
	}
	return nil
}

// need refuses p, which is of no use without the others, if one of them is missing.
func (p property) need(others ...property) error {
	for _, other := range others {
		if !other.given() {
			return p.refusef("%s is needed too", other.key)
		}
	}
	return nil
}
