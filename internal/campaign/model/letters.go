package model

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// The dead-letter topic of a story, and the name of all its drains.
const (
	DeadLetters = "payments-dlt"
	DrainJob    = "mend"
)

// The topics that letters come from, and the causes of their failure.
var (
	Origins = []string{"payments", "refunds"}
	Causes  = []string{"java.net.SocketTimeoutException", "java.lang.NullPointerException"}
)

// Letters are all that is produced to a dead-letter topic, in two waves.
type Letters struct {
	Partitions int32 // of that topic, and of each origin
	Waves      [2][]Record
	Homeless   int64 // the letters that name no origin, and so stay pending

	provenance bool
	homeward   map[string]Stream // by partition and cause, since drains may go by cause
}

// NewLetters makes them up, in the dialects of Spring Kafka and Kafka Connect.
func NewLetters(d Dice) *Letters {
	l := &Letters{Partitions: int32(d.Between(1, 2)), provenance: d.Percent(70), homeward: map[string]Stream{}}
	ends := make([]int64, l.Partitions)
	for i := range d.Between(6, 40) {
		original := d.envelope()
		original.Topic, original.Partition = Pick(d, Origins...), d.Int32N(l.Partitions)
		original.Value, original.Time = fmt.Append(nil, "payment ", i), cutOff.UnixMilli()+int64(i)
		if d.Percent(10) {
			original.Value = []byte{}
		}
		letter, cause := original, Pick(d, Causes...)
		letter.Topic, letter.Partition = DeadLetters, d.Int32N(l.Partitions)
		letter.Offset = ends[letter.Partition]
		ends[letter.Partition]++
		if i > 0 && d.Percent(5) {
			l.Homeless++
		} else {
			l.expect(letter, original, cause)
			letter = Pick(d, bySpring, byConnect)(letter, original, cause)
		}
		wave := 0
		if len(l.Waves[1]) > 0 || i > 4 && d.Percent(7) {
			wave = 1
		}
		l.Waves[wave] = append(l.Waves[wave], letter)
	}
	return l
}

func (l *Letters) expect(letter, original Record, cause string) {
	if l.provenance {
		original.Headers = trace(letter, DrainJob).with("reprise.attempts", "1").Headers
	}
	key := fmt.Sprint(letter.Partition, cause)
	l.homeward[key] = append(l.homeward[key], original)
}

func bySpring(letter, original Record, cause string) Record {
	letter.Time += 5000
	return letter.with("kafka_dlt-original-topic", original.Topic).
		with("kafka_dlt-original-partition", string(binary.BigEndian.AppendUint32(nil, uint32(original.Partition)))).
		with("kafka_dlt-original-timestamp", string(binary.BigEndian.AppendUint64(nil, uint64(original.Time)))).
		with("kafka_dlt-exception-fqcn", cause)
}

func byConnect(letter, original Record, cause string) Record {
	return letter.with("__connect.errors.topic", original.Topic).
		with("__connect.errors.partition", strconv.Itoa(int(original.Partition))).
		with("__connect.errors.exception.class.name", cause)
}

// YAML returns the plan of a drain of all letters.
func (l *Letters) YAML() string {
	return fmt.Sprintf("name: %s\nsource: {dlq: %s}\ntarget: {provenance: %t, rate: 60/s}\n", DrainJob, DeadLetters, l.provenance)
}

// Streams returns what the origins must hold once all is drained.
func (l *Letters) Streams() []Stream { return slices.Collect(maps.Values(l.homeward)) }
