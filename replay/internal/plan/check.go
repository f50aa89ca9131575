package plan

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/replay/internal/yamldoc"
)

// EmptyRange is the message for a time range that holds no instant.
const EmptyRange = "the range is empty: until must be later than from"

var (
	jobName     = regexp.MustCompile(`^[\pL\pN._-]{1,200}$`)
	placeholder = regexp.MustCompile(`\{[^}]*\}`)
)

// check finds what is wrong between keys. It says nothing about a place where
// an earlier mistake stands, since the value there is not the author's.
func (p *Plan) check(earlier yamldoc.Mistakes) yamldoc.Mistakes {
	c := checker{Plan: p}
	if c.require(p.Name, "name") && !jobName.MatchString(p.Name) {
		c.mistakes.Addf(p.Locate("name"), "a job's name takes up to 200 letters, digits, dots, hyphens and underscores")
	}
	c.source()
	c.upcast()
	c.target()
	return slices.DeleteFunc(c.mistakes, func(m yamldoc.Mistake) bool {
		return slices.ContainsFunc(earlier, func(e yamldoc.Mistake) bool { return e.Pos == m.Pos })
	})
}

type checker struct {
	*Plan
	mistakes yamldoc.Mistakes
}

func (c *checker) source() {
	s := c.Source
	if c.require(s.Topic, "source", "topic") {
		c.topic(s.Topic, "source", "topic")
	}
	if s.Offsets != nil && (s.From != nil || s.Until != nil) {
		c.mistakes.Addf(c.Locate("source", "offsets"), "give offsets or times, not both")
	}
	// One relative end can pass a fixed one while the job runs, so the first start judges those.
	if s.From != nil && s.Until != nil && s.From.relative == s.Until.relative && s.Times(time.Now()).Empty() {
		c.mistakes.Addf(c.Locate("source", "until"), EmptyRange)
	}
}

func (c *checker) upcast() {
	if c.Upcast == nil {
		return
	}
	c.require(c.Upcast.To, "upcast", "to")
	for _, v := range c.Upcast.Versions {
		file := v.File != "" && v.Subject == "" && v.Version == 0
		registered := v.File == "" && v.Subject != "" && v.Version > 0
		if !file && !registered {
			c.mistakes.Addf(c.Locate("upcast", "versions", v.Label), "version %s needs a file, or else a subject and a version", v.Label)
		}
	}
}

func (c *checker) target() {
	t := c.Target
	if c.require(t.Topic, "target", "topic") {
		c.topic(t.Topic, "target", "topic")
	}
	c.require(t.Subject, "target", "subject")
	for _, found := range placeholder.FindAllString(t.Subject, -1) {
		c.oneOf(found, []string{"{topic}", "{record}"}, "target", "subject")
	}
	c.oneOf(t.Timestamps, []string{KeepTimestamps, StampNow}, "target", "timestamps")
	c.oneOf(t.Partitioner, []string{SamePartition, Murmur2, CRC32, FNV1a}, "target", "partitioner")

	if c.Rejects.Topic != "" {
		c.topic(c.Rejects.Topic, "rejects", "topic")
	} else if n := c.doc.Find("rejects"); n != nil {
		c.mistakes.Addf(n.Pos, "an error budget needs a rejects topic; without one the job stops at the first reject")
	}
}

func (c *checker) require(value string, key ...string) bool {
	if value == "" {
		c.mistakes.Addf(c.Locate(key...), "%s is required", strings.Join(key, "."))
	}
	return value != ""
}

func (c *checker) topic(name string, key ...string) {
	if err := kafka.CheckTopicName(name); err != nil {
		c.mistakes.Addf(c.Locate(key...), "%v", err)
	}
}

func (c *checker) oneOf(value string, choices []string, key ...string) {
	if !slices.Contains(choices, value) {
		c.mistakes.Addf(c.Locate(key...), "%s cannot be %q; %s", strings.Join(key, "."), value, spell.Suggest(value, choices))
	}
}
