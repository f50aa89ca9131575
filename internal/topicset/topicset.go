// Package topicset chooses topics by name and by glob.
package topicset

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
)

// A Set is the topics that some names and globs include, less those that others exclude.
type Set struct{ include, exclude []string }

var globAlphabet = regexp.MustCompile(`^[a-zA-Z0-9._*?\[\]^-]+$`)

// New checks the patterns. Each is a topic's name, or a glob with *, ? and [a-z].
func New(include, exclude []string) (Set, error) {
	for _, pattern := range slices.Concat(include, exclude) {
		if err := Check(pattern); err != nil {
			return Set{}, err
		}
	}
	return Set{include: sortedOnce(include), exclude: sortedOnce(exclude)}, nil
}

// Check refuses a pattern that is neither a topic's name nor a glob.
func Check(pattern string) error {
	if !IsGlob(pattern) {
		return kafka.CheckTopicName(pattern)
	}
	if _, err := path.Match(pattern, ""); err != nil || !globAlphabet.MatchString(pattern) || strings.HasPrefix(pattern, "^") {
		return fault.Refusedf("%q is not a glob of topics: use * for any text, ? for one character and [a-z] for one of several; it is not a regular expression", pattern)
	}
	return nil
}

// IsGlob reports whether a pattern can stand for more than itself.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// HasGlobs reports whether the set depends on which topics exist.
func (s Set) HasGlobs() bool { return slices.ContainsFunc(s.include, IsGlob) }

// Named reports whether the set includes topic by its very name.
func (s Set) Named(topic string) bool { return slices.Contains(s.include, topic) }

// Choose returns, in order, the existing topics that a glob includes, and those
// that are named whether they exist or not. It also returns the globs that
// matched nothing, as a mistyped one would.
func (s Set) Choose(existing []string) (topics, idle []string) {
	for _, pattern := range s.include {
		if !IsGlob(pattern) {
			topics = append(topics, pattern)
			continue
		}
		before := len(topics)
		for _, topic := range existing {
			if matches(pattern, topic) && (!Internal(topic) || pattern[0] == '_') {
				topics = append(topics, topic)
			}
		}
		if len(topics) == before {
			idle = append(idle, pattern)
		}
	}
	return slices.DeleteFunc(sortedOnce(topics), s.excludes), idle
}

func (s Set) excludes(topic string) bool { return Match(s.exclude, topic) }

// Match reports whether any of the patterns, which have been checked, matches topic.
func Match(patterns []string, topic string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, topic) })
}

// Internal reports whether a topic is the private state of Kafka, of a registry or
// of reprise. Only a glob that starts with an underscore includes one.
func Internal(topic string) bool {
	return Match([]string{"__*", "_schemas", "_confluent*", "_redpanda*", "_reprise*"}, topic)
}

func matches(pattern, topic string) bool {
	matched, _ := path.Match(pattern, topic) // New has checked the pattern
	return matched
}

func sortedOnce(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
