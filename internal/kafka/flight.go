package kafka

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A flight is some records on their way to the brokers. Its memory serves the next ones too.
type flight struct {
	records []kgo.Record
	headers []kgo.RecordHeader
	done    chan struct{} // closed once each has been acknowledged or has failed

	// Until then these are the client's, which keeps its promises one at a time.
	pending int
	failed  *kgo.Record // the first that did
	err     error
}

func newFlight() *flight {
	f := &flight{done: make(chan struct{})}
	close(f.done)
	return f
}

// launch hands messages to the client. The flight before must be done.
func (f *flight) launch(ctx context.Context, cl *kgo.Client, messages []*Message) {
	f.records, f.headers = slices.Grow(f.records[:0], len(messages))[:len(messages)], f.headers[:0]
	if len(messages) == 0 {
		return
	}
	f.pending, f.done = len(messages), make(chan struct{})
	promise := f.settle
	for i, m := range messages {
		r, first := &f.records[i], len(f.headers)
		for _, h := range m.Headers {
			f.headers = append(f.headers, kgo.RecordHeader(h))
		}
		*r = kgo.Record{Topic: m.Topic, Partition: m.Partition, Key: m.Key, Value: m.Value, Headers: f.headers[first:]}
		if m.Timestamp != Now {
			r.Timestamp = time.UnixMilli(m.Timestamp)
		}
		cl.Produce(ctx, r, promise)
	}
}

func (f *flight) settle(r *kgo.Record, err error) {
	if err != nil && f.failed == nil {
		f.failed, f.err = r, err
	}
	if f.pending--; f.pending == 0 {
		close(f.done)
	}
}

func (f *flight) lastOffset() int64 {
	if len(f.records) == 0 {
		return 0
	}
	return f.records[len(f.records)-1].Offset
}

// forget keeps a flight that is done from holding on to its messages.
func (f *flight) forget() {
	clear(f.records[:cap(f.records)])
	clear(f.headers[:cap(f.headers)])
}
