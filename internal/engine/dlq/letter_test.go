package dlq

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/internal/record"
)

const (
	be32Two   = "\x00\x00\x00\x02"
	be64Forty = "\x00\x00\x00\x00\x00\x00\x00\x28"
	be64Time  = "\x00\x00\x00\x00\x00\x00\x03\xe8"
	null      = "<null>"
	stamped   = 5000 // on every letter
)

// letterOf takes headers as key=value, between a user's own two.
func letterOf(headers ...string) *record.Record {
	r := &record.Record{Timestamp: stamped, Value: []byte("v")}
	for _, h := range append(append([]string{"trace=1"}, headers...), "__TypeId__=Order") {
		key, value, _ := strings.Cut(h, "=")
		r.Headers = append(r.Headers, record.Header{Key: key, Value: []byte(value)})
		if value == null {
			r.Headers[len(r.Headers)-1].Value = nil
		}
	}
	return r
}

func TestDialects(t *testing.T) {
	const trace = "a.Wrapper: failed\n\tat x\nCaused by: a.Middle: no\n\tSuppressed: a.Not: this\n\tCaused by: a.Nor: this\nCaused by: java.net.ConnectException: refused\r\n\t... 3 more"
	cases := map[string]struct {
		headers []string
		want    string // dialect, home, origin, timestamp, exception and message
		kept    string // beside the user's two
	}{
		"none": {want: "  /-1/-1 5000 |"},
		"Spring, failed twice": {headers: []string{
			"kafka_dlt-original-topic=old", "kafka_dlt-original-partition=\x00\x00\x00\x09", "kafka_dlt-original-offset=12345678",
			"kafka_dlt-original-topic=orders", "kafka_dlt-original-partition=" + be32Two, "kafka_dlt-original-offset=" + be64Forty,
			"kafka_dlt-original-timestamp=" + be64Time, "kafka_dlt-original-timestamp-type=CreateTime", "kafka_dlt-original-consumer-group=g",
			"kafka_dlt-exception-fqcn=a.Wrapper", "kafka_dlt-exception-cause-fqcn=a.Cause", "kafka_dlt-exception-message=m", "springDeserializerExceptionValue=x",
		}, want: "spring-kafka orders orders/2/40 1000 a.Cause|m"},
		"Spring, digits that are binary": {
			headers: []string{"kafka_dlt-original-topic=orders", "kafka_dlt-original-partition=1234", "kafka_dlt-key-exception-fqcn=a.Key"},
			want:    "spring-kafka orders orders/825373492/-1 5000 a.Key|",
		},
		"Spring's retry topics": {headers: []string{
			"kafka_original-topic=orders", "kafka_original-partition=" + be32Two, "kafka_original-offset=" + be64Forty, "kafka_dlt-original-consumer-group=g",
			"retry_topic-attempts=\x02", "retry_topic-backoff-timestamp=x", "kafka_exception-fqcn=a.Wrapper", "kafka_exception-message=failed", "kafka_exception-stacktrace=" + trace,
		}, want: "spring-retry-topic orders orders/2/40 5000 java.net.ConnectException|failed: refused"},
		"Spring Cloud Stream": {headers: []string{
			"x-original-topic=orders", "x-original-partition=" + be32Two, "x-original-offset=" + be64Forty, "x-original-timestamp=" + be64Time,
			"x-original-timestamp-type=CreateTime", "x-exception-fqcn=a.E", "x-request-id=7",
		}, want: "spring-cloud-stream orders orders/2/40 1000 a.E|", kept: "x-request-id"},
		"Connect, digits that are text": {headers: []string{
			"__connect.errors.topic=orders", "__connect.errors.partition=1234", "__connect.errors.offset=12345678", "__connect.errors.stage=VALUE_CONVERTER",
			"__connect.errors.exception.class.name=a.E", "__connect.errors.exception.message=" + null,
		}, want: "kafka-connect orders orders/1234/12345678 5000 a.E|"},
		"Streams": {
			headers: []string{"__streams.errors.exception=a.E", "__streams.errors.message=m", "__streams.errors.topic=orders", "__streams.errors.partition=2", "__streams.errors.offset=40"},
			want:    "kafka-streams orders orders/2/40 5000 a.E|m",
		},
		"Streams, from a punctuator": {
			headers: []string{"__streams.errors.exception=a.E", "__streams.errors.topic=" + null, "__streams.errors.partition=-1", "__streams.errors.offset=-1"},
			want:    "kafka-streams  /-1/-1 5000 a.E|",
		},
		"share group": {
			headers: []string{"__dlq.errors.topic=orders", "__dlq.errors.partition=2", "__dlq.errors.offset=40", "__dlq.errors.delivery.count=5", "__dlq.errors.message=m"},
			want:    "share-group orders orders/2/40 5000 |m",
		},
		"SmallRye, whose newest comes first": {headers: []string{
			"dead-letter-exception-class-name=a.New", "dead-letter-reason=new", "dead-letter-topic=orders", "dead-letter-partition=2", "dead-letter-offset=40",
			"dead-letter-exception-class-name=a.Old", "dead-letter-reason=old", "dead-letter-cause-class-name=a.OldCause", "dead-letter-cause=c",
			"dead-letter-topic=old", "dead-letter-partition=9", "dead-letter-offset=9", "deserialization-failure-reason=r",
		}, want: "smallrye orders orders/2/40 5000 a.New|new"},
		"SmallRye, after a retry topic": {headers: []string{
			"delayed-retry-exception-class-name=a.New", "delayed-retry-topic=orders_retry_1000", "delayed-retry-partition=0", "delayed-retry-offset=0",
			"delayed-retry-exception-class-name=a.Old", "delayed-retry-topic=orders", "delayed-retry-partition=2", "delayed-retry-offset=40", "delayed-retry-count=2",
		}, want: "smallrye orders orders/2/40 5000 a.New|"},
		"Micronaut": {headers: []string{
			"micronaut-kafka-original-topic=orders", "micronaut-kafka-original-partition=2", "micronaut-kafka-original-offset=40",
			"micronaut-kafka-exception-class=a.E", "micronaut-kafka-retry-attempt=3",
		}, want: "micronaut orders orders/2/40 5000 a.E|"},
		"Karafka":            {headers: []string{"source_topic=orders", "source_partition=2", "source_offset=40", "source_attempts=3"}, want: "karafka orders orders/2/40 5000 |"},
		"Karafka before 2.5": {headers: []string{"original_topic=orders", "original_partition=2", "original_offset=40"}, want: "karafka orders orders/2/40 5000 |"},
		"Watermill": {
			headers: []string{"_watermill_message_uuid=u", "reason_poisoned=m", "topic_poisoned=orders", "handler_poisoned=h", "subscriber_poisoned=s"},
			want:    "watermill orders orders/-1/-1 5000 |m", kept: "_watermill_message_uuid",
		},
		"Confluent": {
			headers: []string{"__rule.name=positive", "__rule.mode=WRITE", "__rule.subject=" + null, "__rule.topic=orders", "__rule.exception=m"},
			want:    "confluent-rule orders orders/-1/-1 5000 rule:positive|m",
		},
		"a reject": {headers: []string{
			"reprise.repairs=r", "reprise.job=j", "reprise.source=raw/2/40", "reprise.timestamp=1000", "reprise.target=orders", "reprise.error.reason=decode", "reprise.error.message=m",
		}, want: "reprise orders raw/2/40 1000 decode|m", kept: "reprise.repairs"},
		"a letter of Karafka's that a drain set aside": {
			headers: []string{"source_topic=orders", "source_partition=2", "source_offset=40", "reprise.source=orders/2/40", "reprise.target=orders"},
			want:    "reprise orders orders/2/40 5000 |",
		},
		"a replay's reject whose own headers have Karafka's names": {
			headers: []string{"source_topic=legacy", "source_partition=2", "source_offset=40", "reprise.source=raw/2/40", "reprise.target=orders"},
			want:    "reprise orders raw/2/40 5000 |", kept: "source_topic source_partition source_offset",
		},
		"a user's header with Karafka's name": {
			headers: []string{"__connect.errors.topic=orders", "source_topic=legacy"},
			want:    "kafka-connect orders orders/-1/-1 5000 |", kept: "source_topic",
		},
		"a user's header with Karafka's name, and no other": {headers: []string{"source_topic=legacy"}, want: "  /-1/-1 5000 |", kept: "source_topic"},
		"a replayed record that a consumer failed on": {
			headers: []string{"reprise.source=raw/1/1", "__rule.name=stray", "__connect.errors.topic=orders"},
			want:    "kafka-connect orders orders/-1/-1 5000 |", kept: "reprise.source",
		},
	}
	reader := NewReader(nil)
	for name, c := range cases {
		r := letterOf(c.headers...)
		l := reader.Read(r)
		origin, _ := l.Origin()
		if got := fmt.Sprintf("%s %s %s %d %s|%s", l.Dialect, l.Home, origin, l.Timestamp, l.Exception, l.Message); got != c.want || l.Flaw != nil {
			t.Errorf("%s:\n got %q, %v\nwant %q", name, got, l.Flaw, c.want)
		}
		var kept []string
		for _, h := range reader.Clean(nil, &l, r.Headers) {
			kept = append(kept, h.Key)
		}
		if got, want := strings.Join(kept, " "), strings.Join(strings.Fields("trace "+c.kept+" __TypeId__"), " "); got != want {
			t.Errorf("%s: kept %q, want %q", name, got, want)
		}
	}
}

func TestShareGroupLetterIsNeverTheWholeOriginal(t *testing.T) {
	r := &record.Record{Headers: []record.Header{ // all that Kafka 4.4.0 writes
		{Key: "__dlq.errors.topic", Value: []byte("orders")},
		{Key: "__dlq.errors.partition", Value: []byte("2")},
		{Key: "__dlq.errors.offset", Value: []byte("40")},
		{Key: "__dlq.errors.group", Value: []byte("shop")},
		{Key: "__dlq.errors.delivery.count", Value: []byte("1")},
		{Key: "__dlq.errors.message", Value: []byte("Offset rejected by client.")},
	}}
	reader := NewReader(nil)
	if l := reader.Read(r); !l.Hollow || l.Bare {
		t.Errorf("with no payload: %+v", l)
	}
	r.Key, r.Value = []byte("k"), []byte("v")
	if l := reader.Read(r); l.Hollow || !l.Bare {
		t.Errorf("as a copy: %+v", l)
	}
}

func TestNullValueIsATombstoneOnlyWhereTheDialectKeepsValues(t *testing.T) {
	for _, c := range []struct {
		header string
		key    []byte
		hollow bool
	}{
		{"__streams.errors.topic=orders", nil, true},
		{"__streams.errors.topic=orders", []byte("k"), false},
		{"__rule.name=key-is-uuid", []byte("k"), true},
		{"reprise.target=orders", nil, false},
		{"no=dialect", nil, false},
	} {
		r := letterOf(c.header)
		r.Key, r.Value = c.key, nil
		if l := NewReader(nil).Read(r); l.Hollow != c.hollow {
			t.Errorf("%s with key %q: hollow is %t", c.header, c.key, l.Hollow)
		}
	}
}

func TestSpringsPreambleIsNoPartOfAPattern(t *testing.T) {
	method := "Listener method 'void shop.Orders.listen(" + strings.Repeat("org.apache.kafka.clients.consumer.ConsumerRecord<java.lang.String, java.lang.String>", 4) + ")' threw exception"
	for _, preamble := range []string{method + "; ", method + ": ", "Listener failed; "} {
		if got := Pattern(preamble + "cannot ship order 7"); got != "cannot ship order #" {
			t.Errorf("after %q: got %q", preamble, got)
		}
	}
}

func TestMalformedHeaderIsNamed(t *testing.T) {
	for _, headers := range [][]string{
		{"kafka_dlt-original-topic=orders", "kafka_dlt-original-partition=2"},
		{"kafka_dlt-original-topic=orders", "kafka_dlt-original-offset=" + be32Two},
		{"kafka_dlt-original-topic=orders", "kafka_dlt-original-partition=\x80\x00\x00\x00"},
		{"__connect.errors.topic=orders", "__connect.errors.partition=" + be32Two},
		{"__connect.errors.topic=orders", "__connect.errors.partition=4294967297"},
		{"__connect.errors.topic=orders", "__connect.errors.offset="},
		{"__connect.errors.topic=../etc"},
		{"__connect.errors.topic="},
		{"reprise.target=orders", "reprise.source=raw/2"},
		{"reprise.attempts=many"},
	} {
		culprit, _, _ := strings.Cut(headers[len(headers)-1], "=")
		if l := NewReader(nil).Read(letterOf(headers...)); l.Flaw == nil || !strings.Contains(l.Flaw.Error(), culprit) {
			t.Errorf("%q: %v", headers, l.Flaw)
		}
	}
}

func TestInHouseDialectWinsOverOneWithItsNames(t *testing.T) {
	reader := NewReader(&Dialect{Topic: "x-original-topic", Partition: "x-original-partition", Exception: []string{"why"}, Numbers: Text, Strip: []string{"tries-*"}})
	r := letterOf("x-original-topic=orders", "x-original-partition=2", "why=a.E", "tries-left=0", "=nameless")
	l := reader.Read(r)
	if kept := reader.Clean(nil, &l, r.Headers); l.Flaw != nil || l.Dialect != InHouse || l.Partition != 2 || l.Exception != "a.E" || l.Group != "" || len(kept) != 3 {
		t.Errorf("got %+v, and kept %q", l, kept)
	}
}

func TestMessagesThatDifferOnlyInIDsHaveOnePattern(t *testing.T) {
	for message, want := range map[string]string{
		"order 1234 of cust-77 not found":                         "order # of # not found",
		"no row 3f2b8c1e-aaaa-4bbb-8ccc-0123456789ab.\n\tat x":    "no row #.",
		"connect 10.0.0.7:5432 timed out after -1.5s (try 3/5)":   "connect # timed out after # (try #)",
		"at 2026-12-01T14:05:00Z: java.io.IOException in a.B.run": "at #: java.io.IOException in a.B.run",
	} {
		if got := Pattern(message); got != want {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}
