// Package properties reads the client properties of Java and of librdkafka, and
// knows their names. Package security knows what they mean.
//
// Any value may be a secret, and so may any text that fails to parse. No error
// of this package repeats either.
package properties

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/fault"
)

// An Entry is a property's value, and where the user gave it.
type Entry struct {
	Value  string
	Origin string // such as "client.properties:4" or "-X"
}

// A Set holds properties by key.
type Set map[string]Entry

// Pairs reads texts of the form key=value, in which nothing is escaped.
func Pairs(origin string, pairs []string) (Set, error) {
	set := Set{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if key = strings.TrimSpace(key); !ok || key == "" || strings.ContainsAny(key, " \t:") {
			return nil, fault.Refusedf("%s takes KEY=VALUE, such as security.protocol=SSL", origin)
		}
		set[key] = Entry{Value: strings.TrimSpace(value), Origin: origin}
	}
	return set, nil
}

// Merge lays each set over those before it. A property also replaces what an
// earlier set said about the same thing in other words.
func Merge(sets ...Set) Set {
	merged := Set{}
	for _, set := range sets {
		for key := range set {
			for _, rival := range rivals(key) {
				delete(merged, rival)
			}
		}
		maps.Copy(merged, set)
	}
	return merged
}

// Values returns the properties without their origins.
func (s Set) Values() map[string]string {
	values := make(map[string]string, len(s))
	for key, entry := range s {
		values[key] = entry.Value
	}
	return values
}

// Brokers returns the bootstrap servers, as HOST:PORT.
func (s Set) Brokers() []string {
	list := s["bootstrap.servers"].Value
	if list == "" {
		list = s["metadata.broker.list"].Value
	}
	list, _, _ = strings.Cut(list, "#") // neither client allows a comment here, but its words are no hosts
	brokers := List(list)
	for i, broker := range brokers {
		if _, address, ok := strings.Cut(broker, "://"); ok { // a listener's name, which clients ignore
			broker = address
		}
		if !strings.Contains(broker, ":") || strings.HasSuffix(broker, "]") {
			broker += ":9092"
		}
		brokers[i] = broker
	}
	return brokers
}

// Registry returns the schema registry's URL.
func (s Set) Registry() string { return s[RegistryPrefix+"url"].Value }

// List splits a value at commas and spaces.
func List(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
}

// A keyError is a mistake in one property.
type keyError struct {
	key string
	error
}

func (e *keyError) Unwrap() error { return e.error }

// Refusef refuses the property key, in words that must not include its value.
func Refusef(key, format string, args ...any) error {
	return &keyError{key, fault.Refusedf("%s: %w", key, fmt.Errorf(format, args...))}
}

// Locate adds, to an error about one of the set's properties, where it was given.
func (s Set) Locate(err error) error {
	if mistake, ok := errors.AsType[*keyError](err); ok && s[mistake.key].Origin != "" {
		return fmt.Errorf("%s: %w", s[mistake.key].Origin, err)
	}
	return err
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
