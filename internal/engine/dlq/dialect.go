package dlq

import (
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/header"
)

// A Dialect is one framework's headers. The json tags are a plan's keys for an
// in-house one. Where several names are given, the first that a record has counts.
type Dialect struct {
	Name string `json:"-"`

	Topic      string   `json:"topic"`
	Partition  string   `json:"partition"`
	Offset     string   `json:"offset"`
	Timestamp  string   `json:"timestamp"`
	Group      string   `json:"group"`
	Exception  []string `json:"exception"`
	Message    []string `json:"message"`
	Stacktrace []string `json:"stacktrace"`

	// Numbers is Text or Binary. Length cannot tell: "1234" is also a 32-bit integer.
	Numbers string `json:"numbers"`
	// Newest is Last or First: which of repeated headers the latest failure wrote.
	Newest string `json:"newest"`
	// Strip names the other headers that the framework adds. A final * matches any text.
	Strip []string `json:"strip"`

	// retried means that later failures were on retry topics, so that home is the oldest origin.
	retried bool
	// ambiguous names may as well be a user's own, on a record that has another dialect's, or only some of these.
	ambiguous bool
	// lost names the headers under which a null value does not stand for a tombstone.
	lost []string
	// bare means that a letter never has its original's headers or timestamp.
	bare bool
	// backdated means that a letter is stamped with its original's time.
	backdated bool
}

// The values of Dialect.Numbers and Dialect.Newest.
const (
	Text   = "text"
	Binary = "binary"
	Last   = "last"
	First  = "first"
)

// The dialects that need more than their headers' names.
const (
	Reprise   = "reprise"
	Confluent = "confluent-rule"
	Streams   = "kafka-streams"
	InHouse   = "in-house"
)

var builtIn = []Dialect{
	{
		Name: Reprise, Topic: header.Target, Timestamp: header.Timestamp,
		Exception: []string{header.Reason}, Message: []string{header.Message},
		Strip: []string{header.Job, header.Source, header.Origin, header.Partitioner},
		// A record that was published has some of these too.
		ambiguous: true,
	},
	spring("spring-kafka", "kafka_dlt-"),
	spring("spring-retry-topic", "kafka_"),
	{
		Name: "spring-cloud-stream", Numbers: Binary,
		Topic: "x-original-topic", Partition: "x-original-partition", Offset: "x-original-offset", Timestamp: "x-original-timestamp",
		Exception: []string{"x-exception-fqcn"}, Message: []string{"x-exception-message"}, Stacktrace: []string{"x-exception-stacktrace"},
		Strip: []string{"x-original-timestamp-type"},
	},
	under("__connect.errors.", Dialect{
		Name: "kafka-connect", Group: "connector.name", backdated: true,
		Exception: []string{"exception.class.name"}, Message: []string{"exception.message"}, Stacktrace: []string{"exception.stacktrace"},
	}),
	under("__streams.errors.", Dialect{ // the second names are those of bakdata's error handler
		Name: Streams, backdated: true,
		Exception: []string{"exception", "exception.class.name"}, Message: []string{"message", "exception.message"},
		Stacktrace: []string{"stacktrace", "exception.stack_trace"},
	}),
	under("__dlq.errors.", Dialect{Name: "share-group", Group: "group", Message: []string{"message"}, lost: []string{"__dlq.errors.topic"}, bare: true}),
	smallRye("dead-letter-", false),
	smallRye("delayed-retry-", true),
	{
		Name:  "micronaut",
		Topic: "micronaut-kafka-original-topic", Partition: "micronaut-kafka-original-partition", Offset: "micronaut-kafka-original-offset",
		Exception: []string{"micronaut-kafka-exception-class"}, Message: []string{"micronaut-kafka-exception-message"},
		Strip: []string{"micronaut-kafka-retry-*"},
	},
	karafka("source_", "source_consumer_group", "source_attempts", "source_trace_id"),
	karafka("original_", "original_consumer_group", "original_attempts"),
	karafka("original-", "original-consumer-group", "original-attempts"),
	{Name: "watermill", Topic: "topic_poisoned", Group: "handler_poisoned", Message: []string{"reason_poisoned"}, Strip: []string{"subscriber_poisoned"}},
	{
		Name: Confluent, Topic: "__rule.topic", Exception: []string{"__rule.name"}, Message: []string{"__rule.exception"}, Strip: []string{"__rule.*"},
		lost: []string{"__rule.name"}, // a key's rule is not given the value
	},
}

func spring(name, prefix string) Dialect {
	both := func(suffix string) []string {
		return []string{prefix + "exception-" + suffix, prefix + "key-exception-" + suffix}
	}
	return Dialect{
		Name: name, Numbers: Binary, Group: "kafka_dlt-original-consumer-group",
		Topic: prefix + "original-topic", Partition: prefix + "original-partition", Offset: prefix + "original-offset", Timestamp: prefix + "original-timestamp",
		// The exception itself is mostly the container's wrapper.
		Exception: slices.Concat(both("cause-fqcn"), both("fqcn")), Message: both("message"), Stacktrace: both("stacktrace"),
		// With retry_topic-attempts left on it, a record would come back with its attempts spent.
		Strip: []string{prefix + "original-*", "retry_topic-*", "kafka_deliveryAttempt", "springDeserializerException*"},
		lost:  []string{"springDeserializerExceptionValue"},
	}
}

func smallRye(prefix string, retried bool) Dialect {
	d := under(prefix, Dialect{
		Name: "smallrye", Newest: First, retried: retried,
		Exception: []string{"cause-class-name", "exception-class-name"}, Message: []string{"reason"},
		lost: []string{"deserialization-failure-data", "deserialization-failure-value-data"},
	})
	d.Strip = []string{prefix + "cause", "deserialization-failure-*"} // dead-letter-* would be too bold
	if retried {
		d.Strip = append(d.Strip, prefix+"*")
	}
	return d
}

func karafka(prefix, group string, more ...string) Dialect {
	return Dialect{Name: "karafka", Topic: prefix + "topic", Partition: prefix + "partition", Offset: prefix + "offset", Group: group, Strip: more, ambiguous: true}
}

// under completes a dialect whose headers all start with prefix.
func under(prefix string, d Dialect) Dialect {
	d.Topic, d.Partition, d.Offset, d.Strip = prefix+"topic", prefix+"partition", prefix+"offset", []string{prefix + "*"}
	if d.Group != "" {
		d.Group = prefix + d.Group
	}
	for _, names := range [][]string{d.Exception, d.Message, d.Stacktrace} {
		for i := range names {
			names[i] = prefix + names[i]
		}
	}
	return d
}

// A nameSet is some headers' names.
type nameSet struct {
	exact    map[string]bool
	prefixes []string
}

// add takes in every header that d writes.
func (s *nameSet) add(d *Dialect) {
	if s.exact == nil {
		s.exact = map[string]bool{}
	}
	for _, name := range slices.Concat([]string{d.Topic, d.Partition, d.Offset, d.Timestamp, d.Group}, d.Exception, d.Message, d.Stacktrace, d.Strip) {
		if prefix, open := strings.CutSuffix(name, "*"); open {
			s.prefixes = append(s.prefixes, prefix)
		} else if name != "" {
			s.exact[name] = true
		}
	}
}

func (s *nameSet) has(name string) bool {
	return s != nil && (s.exact[name] || slices.ContainsFunc(s.prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }))
}
