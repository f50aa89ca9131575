package kafka

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/reprise-stream/reprise/internal/record"
)

// A Message is a record on its way to a partition of a topic.
type Message struct {
	Topic     string
	Key       []byte
	Value     []byte
	Headers   []record.Header
	Timestamp int64 // epoch milliseconds, or Now
	Partition int32
}

// Now as a Message's Timestamp has it stamped when it is sent.
const Now = math.MinInt64

// Size is the number of bytes in the key, the value and the headers.
func (m *Message) Size() int {
	return len(m.Key) + len(m.Value) + record.HeadersSize(m.Headers)
}

// MostOverhead bounds what BatchSize adds to Size, and is quicker to tell.
func (m *Message) MostOverhead() int {
	return 2*batchHeaderSize + 2*binary.MaxVarintLen32*len(m.Headers)
}

// BatchSize is the size of an uncompressed batch that holds only m, which is
// what max.message.bytes is compared with.
func (m *Message) BatchSize() int {
	prefix := func(n int) int { return (bits.Len(uint(n)) + 7) / 7 } // a zigzag varint's length
	const attributesAndDeltas = 3
	n := attributesAndDeltas + m.Size() + prefix(len(m.Key)) + prefix(len(m.Value)) + prefix(len(m.Headers))
	for _, h := range m.Headers {
		n += prefix(len(h.Key)) + prefix(len(h.Value))
	}
	const arrayLength = 4 // the client counts the length in front of the batch
	return arrayLength + batchHeaderSize + prefix(n) + n
}
