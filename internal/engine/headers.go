package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/dlq"
	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/upcast"
)

// withProvenance returns headers with the job and the record's place at the source. The
// headers of a rejection are dropped, since the record is now fit to publish, unless it
// only returns to its rejects topic.
func (c *converter) withProvenance(headers []record.Header, repairs []string) []record.Header {
	first, r := c.carry(headers, c.in.place), c.in.Record
	if c.restores {
		c.keepRejection(r)
	}
	if !c.keepTime {
		c.addTimestamp(first, r)
	}
	if len(repairs) > 0 {
		c.drop(first, header.Repairs)
		c.add(header.Repairs, strings.Join(append(repairsOf(r), repairs...), ","))
	}
	if l := c.in.DeadLetter; l != nil {
		c.drop(first, header.Attempts)
		c.add(header.Attempts, strconv.Itoa(l.Attempts+1))
	}
	return slices.Clip(c.headers[first:])
}

// keepRejection adds the headers that make r a reject, if it is one.
func (c *converter) keepRejection(r *record.Record) {
	if _, reject := r.Header(header.Target); !reject {
		return
	}
	for _, key := range []string{header.Target, header.Partitioner, header.Reason, header.Message} {
		if value, has := r.Header(key); has {
			c.headers = append(c.headers, record.Header{Key: key, Value: value})
		}
	}
	_, origin := dlq.RejectedAt(r)
	c.headers = append(c.headers, record.Header{Key: header.Origin, Value: origin})
}

// rejectMessage returns the record as it was, with the reason. It is stamped now, so that
// retention does not take it early.
func (c *converter) rejectMessage(why *upcast.Rejection) kafka.Message {
	const longest = 1000
	r := c.in.Record
	first := c.carry(r.Headers, c.in.origin)
	// Whoever drains the rejects topic needs this record's own time, unless that is
	// only the time of an earlier rejection.
	if _, again := r.Header(header.Reason); !again {
		c.drop(first, header.Timestamp)
	}
	c.addTimestamp(first, r)
	c.add(header.Target, c.output.Name)
	if name := c.plan.Target.Partitioner; name != plan.SamePartition {
		c.add(header.Partitioner, name)
	}
	c.add(header.Reason, why.Reason)
	message := why.Error()
	c.add(header.Message, strings.ToValidUTF8(message[:min(len(message), longest)], "?"))
	return kafka.Message{
		Topic: c.rejects.Name, Partition: c.in.partition % max(c.rejects.Partitions, 1),
		Key: r.Key, Value: r.Value, Headers: slices.Clip(c.headers[first:]), Timestamp: kafka.Now,
	}
}

// carry starts a new list at the end of c.headers, with the headers that outlive
// a trip and those that name this one. It returns the list's first index.
func (c *converter) carry(headers []record.Header, place header.Place) (first int) {
	first = len(c.headers)
	for _, h := range headers {
		switch h.Key {
		case header.Job, header.Source, header.Target, header.Partitioner, header.Reason, header.Message, header.Origin:
		default:
			c.headers = append(c.headers, h)
		}
	}
	c.headers = append(c.headers, record.Header{Key: header.Job, Value: c.job}, record.Header{Key: header.Source, Value: c.keep(place.Append(c.arena))})
	return first
}

// addTimestamp leaves an earlier trip's header, which is nearer to the original.
func (c *converter) addTimestamp(first int, r *record.Record) {
	if !slices.ContainsFunc(c.headers[first:], func(h record.Header) bool { return h.Key == header.Timestamp }) {
		c.headers = append(c.headers, record.Header{Key: header.Timestamp, Value: c.keep(strconv.AppendInt(c.arena, r.Timestamp, 10))})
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
	if names, _ := r.Header(header.Repairs); len(names) > 0 {
		return strings.Split(string(names), ",")
	}
	return nil
}

// withHeader gives the last header of a name, which is the one that counts, another value.
func withHeader(headers []record.Header, key string, value []byte) []record.Header {
	headers = slices.Clone(headers)
	for i, h := range slices.Backward(headers) {
		if h.Key == key {
			headers[i].Value = value
			break
		}
	}
	return headers
}
