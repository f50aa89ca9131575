package replay

import (
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/upcast"
)

// The headers that reprise writes. Each is text, and replaces any of its name
// from an earlier trip.
const (
	headerJob       = "reprise.job"
	headerSource    = "reprise.source"    // topic/partition/offset
	headerTimestamp = "reprise.timestamp" // the original, in epoch milliseconds
	headerRepairs   = "reprise.repairs"   // names, with commas between
	headerTarget    = "reprise.target"
	headerReason    = "reprise.error.reason"
	headerMessage   = "reprise.error.message"
)

// withProvenance returns headers with the job and r's place at the source. The
// headers of a rejection are dropped, since the record is now fit to publish.
func (c *converter) withProvenance(headers []record.Header, r *record.Record, repairs []string) []record.Header {
	first := c.carry(headers, r)
	if !c.keepTime {
		c.addTimestamp(first, r)
	}
	if len(repairs) > 0 {
		c.drop(first, headerRepairs)
		c.add(headerRepairs, strings.Join(append(repairsOf(r), repairs...), ","))
	}
	return slices.Clip(c.headers[first:])
}

// rejectMessage returns r as it was, with the reason. It is stamped now, so that
// retention does not take it early.
func (c *converter) rejectMessage(r *record.Record, why *upcast.Rejection) kafka.Message {
	const longest = 1000
	first := c.carry(r.Headers, r)
	// Whoever drains the rejects topic needs this record's own time, unless that is
	// only the time of an earlier rejection.
	if _, again := r.Header(headerReason); !again {
		c.drop(first, headerTimestamp)
	}
	c.addTimestamp(first, r)
	c.add(headerTarget, c.output.Name)
	c.add(headerReason, why.Reason)
	message := why.Error()
	c.add(headerMessage, strings.ToValidUTF8(message[:min(len(message), longest)], "?"))
	return kafka.Message{
		Topic: c.rejects.Name, Partition: r.Partition % max(c.rejects.Partitions, 1),
		Key: r.Key, Value: r.Value, Headers: slices.Clip(c.headers[first:]), Timestamp: kafka.Now,
	}
}

// carry starts a new list at the end of c.headers, with the headers that outlive
// a trip and those that name this one. It returns the list's first index.
func (c *converter) carry(headers []record.Header, r *record.Record) (first int) {
	first = len(c.headers)
	for _, h := range headers {
		switch h.Key {
		case headerJob, headerSource, headerTarget, headerReason, headerMessage:
		default:
			c.headers = append(c.headers, h)
		}
	}
	c.add(headerJob, c.plan.Name)
	source := append(append(c.arena, c.plan.Source.Topic...), '/')
	source = append(strconv.AppendInt(source, int64(r.Partition), 10), '/')
	c.headers = append(c.headers, record.Header{Key: headerSource, Value: c.keep(strconv.AppendInt(source, r.Offset, 10))})
	return first
}

// addTimestamp leaves an earlier trip's header, which is nearer to the original.
func (c *converter) addTimestamp(first int, r *record.Record) {
	if !slices.ContainsFunc(c.headers[first:], func(h record.Header) bool { return h.Key == headerTimestamp }) {
		c.headers = append(c.headers, record.Header{Key: headerTimestamp, Value: c.keep(strconv.AppendInt(c.arena, r.Timestamp, 10))})
	}
}

func (c *converter) add(key, value string) {
	c.headers = append(c.headers, record.Header{Key: key, Value: c.keep(append(c.arena, value...))})
}

func (c *converter) drop(first int, key string) {
	kept := slices.DeleteFunc(c.headers[first:], func(h record.Header) bool { return h.Key == key })
	c.headers = c.headers[:first+len(kept)]
}

func repairsOf(r *record.Record) []string {
	if names, _ := r.Header(headerRepairs); len(names) > 0 {
		return strings.Split(string(names), ",")
	}
	return nil
}

// withSchemaID rewrites the header that consumers take a part's schema id from.
func withSchemaID(headers []record.Header, part framing.Part, id framing.ID) []record.Header {
	headers = slices.Clone(headers)
	for i, h := range slices.Backward(headers) {
		if h.Key == part.Header() {
			headers[i].Value = framing.Relabel(h.Value, id)
			break
		}
	}
	return headers
}
