package e2e

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
)

const drainJob = "dlq drain --topic $REJECTS --json"

// springLetter is what Spring's recoverer makes of a record of a topic.
func springLetter(topic string, r record, cause, message string) record {
	r.Headers = append(slices.Clone(r.Headers),
		textHeader("kafka_dlt-original-topic", topic),
		header{Key: "kafka_dlt-original-partition", Value: binary.BigEndian.AppendUint32(nil, uint32(r.Partition))},
		header{Key: "kafka_dlt-original-offset", Value: binary.BigEndian.AppendUint64(nil, uint64(r.Offset))},
		header{Key: "kafka_dlt-original-timestamp", Value: binary.BigEndian.AppendUint64(nil, uint64(r.Time))},
		textHeader("kafka_dlt-exception-fqcn", "org.springframework.kafka.listener.ListenerExecutionFailedException"),
		textHeader("kafka_dlt-exception-cause-fqcn", cause),
		textHeader("kafka_dlt-exception-message", message))
	r.Partition, r.Time = 0, r.Time+60_000
	return r
}

// springLetters fail in turn for a timeout and for a missing customer.
func springLetters(topic string, records []record) (letters []record) {
	for i, r := range records {
		cause, message := "java.net.SocketTimeoutException", fmt.Sprintf("no answer after %d ms", 1000+i)
		if i%2 == 1 {
			cause, message = "shop.NoSuchCustomer", fmt.Sprintf("no customer c-%d", i)
		}
		letters = append(letters, springLetter(topic, r, cause, message))
	}
	return letters
}

// shareLetter is what a broker writes for a share group by default: only where the record was.
func shareLetter(topic string, r record) record {
	return record{Time: r.Time + 60_000, Headers: []header{
		textHeader("__dlq.errors.topic", topic),
		textHeader("__dlq.errors.partition", strconv.Itoa(int(r.Partition))),
		textHeader("__dlq.errors.offset", strconv.FormatInt(r.Offset, 10)),
	}}
}

func everyOther(records []record, first int) (some []record) {
	for i := first; i < len(records); i += 2 {
		some = append(some, records[i])
	}
	return some
}

// drained returns the records of a topic that a drain put there, as they would be without its headers.
func (w *world) drained(topic string) (records []record) {
	w.t.Helper()
	for _, r := range w.kafka.read(topic) {
		if r.header("reprise.attempts") != "" {
			records = append(records, r.withoutProvenance())
		}
	}
	return records
}

// A drainSummary is what dlq drain --json adds to a summary.
type drainSummary struct {
	Pending      int           `json:"pending"`
	Destinations []destination `json:"destinations"`
}

type destination struct {
	Topic               string
	Published, Rejected int
}

func (r result) wantPending(n int) {
	r.t.Helper()
	var got drainSummary
	if r.decode(&got); got.Pending != n {
		r.fatalf("want %d pending", n)
	}
}

// An inventory is what dlq ls --json prints.
type inventory struct {
	Pending, Drained int
	Causes           []letterGroup `json:"by_cause"`
	Origins          []letterGroup `json:"by_origin"`
	Versions         []letterGroup `json:"by_version"`
	Ages             []letterGroup `json:"by_age"`
	Obstacles        []letterGroup `json:"by_obstacle"`
}

type letterGroup struct {
	Name, Message    string
	Pending, Drained int
	Sample           struct {
		Offset                      int64
		Origin, Message, Key, Value string
	}
}

func (g letterGroup) String() string {
	return fmt.Sprintf("%s|%s|%d+%d", g.Name, g.Message, g.Pending, g.Drained)
}

func (w *world) letters(flags string) (v inventory) {
	w.t.Helper()
	w.run("dlq ls --json " + flags).wantExit(0).decode(&v)
	return v
}

// wantGroups takes each group as name|message|pending+drained.
func (w *world) wantGroups(got []letterGroup, want ...string) {
	w.t.Helper()
	if got, want := fmt.Sprint(got), w.expand(fmt.Sprint(want)); got != want {
		w.t.Errorf("the groups are\n%s, want\n%s", got, want)
	}
}
