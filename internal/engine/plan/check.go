package plan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/internal/topicset"
)

// EmptyRange is the message for a time range that holds no instant.
const EmptyRange = "the range is empty: until must be later than from"

var (
	jobName     = regexp.MustCompile(`^[\pL\pM\pN._-]+$`) // a count here would take megabytes
	placeholder = regexp.MustCompile(`\{[^}]*\}`)
)

// check finds what is wrong between keys.
func (p *Plan) check() yamldoc.Mistakes {
	c := checker{Plan: p}
	if !p.unnamed && c.require(p.Name, "name") && (!jobName.MatchString(p.Name) || utf8.RuneCountInString(p.Name) > 200) {
		c.mistakes.Addf(p.Locate("name"), "a job's name takes up to 200 letters, digits, dots, hyphens and underscores")
	}
	c.source()
	c.drain()
	c.upcast()
	c.target()
	return c.mistakes
}

type checker struct {
	*Plan
	mistakes yamldoc.Mistakes
}

func (c *checker) source() {
	s := c.Source
	c.require(s.DLQ+strings.Join(s.Topics, ""), "source", "topic")
	c.patterns(s.Topics, "source", "topic")
	c.patterns(s.Exclude, "source", "exclude")
	if s.Offsets != nil && c.Several() && len(s.Topics) > 0 {
		c.mistakes.Addf(c.Locate("source", "offsets"), "offsets belong to one topic; give times for several")
	}
	if s.Until != nil && s.Until.retained {
		c.mistakes.Addf(c.Locate("source", "until"), "%q can only start a range", retention)
	}
	if s.Offsets != nil && (s.From != nil || s.Until != nil) {
		c.mistakes.Addf(c.Locate("source", "offsets"), "give offsets or times, not both")
	}
	// One relative end can pass a fixed one while the job runs, so the first start judges those.
	if s.From != nil && s.Until != nil && s.From.relative == s.Until.relative && s.Times(time.Now()).Empty() {
		c.mistakes.Addf(c.Locate("source", "until"), EmptyRange)
	}
}

func (c *checker) target() {
	t := c.Target
	c.outputs()
	if c.Several() && len(c.Source.Topics) > 0 && t.Topic != "" && !strings.Contains(t.Topic, topicPlaceholder) {
		c.mistakes.Addf(c.Locate("target", "topic"), "several topics would all go to %s; put %s in the target's name", t.Topic, topicPlaceholder)
	}
	c.require(t.Subject, "target", "subject")
	for _, found := range placeholder.FindAllString(t.Subject, -1) {
		c.oneOf(found, []string{"{topic}", "{record}"}, "target", "subject")
	}
	c.oneOf(t.Timestamps, []string{KeepTimestamps, StampNow}, "target", "timestamps")
	c.oneOf(t.Partitioner, Partitioners, "target", "partitioner")

	if c.Has("target", "protect") && (len(t.Protect.Groups) == 0 || t.Protect.MaxLag < 1) {
		c.mistakes.Addf(c.Locate("target", "protect"), "to protect consumers, give both their groups (--protect) and a max_lag of 1 or more (--max-lag)")
	}
	if n := c.doc.Find("rejects"); n != nil && n.Child("topic") == nil {
		c.mistakes.Addf(n.Pos, "an error budget needs a rejects topic; without one the job stops at the first reject")
	}
}

// outputs checks the names of the topics that are written to.
func (c *checker) outputs() {
	if (!c.Drains() || c.Target.Topic != "") && c.require(c.Target.Topic, "target", "topic") {
		c.topic(c.Target.Topic, "target", "topic")
	}
	if c.Rejects.Topic != "" {
		c.topic(c.Rejects.Topic, "rejects", "topic")
	}
}

func (c *checker) require(value string, key ...string) bool {
	if value == "" {
		c.mistakes.Addf(c.Locate(key...), "%s is required", strings.Join(key, "."))
	}
	return value != ""
}

func (c *checker) topic(name string, key ...string) {
	if err := kafka.CheckTopicName(strings.ReplaceAll(name, topicPlaceholder, "topic")); err != nil {
		c.mistakes.Addf(c.Locate(key...), "%v", err)
	}
}

func (c *checker) patterns(patterns []string, section, key string) {
	for i, pattern := range patterns {
		if err := topicset.Check(pattern); err != nil {
			c.mistakes.Addf(c.Locate(section, key, strconv.Itoa(i)), "%v", err)
		}
	}
}

func (c *checker) oneOf(value string, choices []string, key ...string) {
	if !slices.Contains(choices, value) {
		c.mistakes.Addf(c.Locate(key...), "%s cannot be %q; %s", strings.Join(key, "."), value, spell.Suggest(value, choices))
	}
}
