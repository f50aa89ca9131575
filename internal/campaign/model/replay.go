package model

import (
	"fmt"
	"hash/crc32"
	"maps"
	"strconv"
)

// Counts are the buckets of a job's report.
type Counts struct{ Read, Published, Filtered, Duplicates, Rejected int64 }

// An Outcome is what a finished job must have done.
type Outcome struct {
	Counts
	Streams []Stream // to the target and the rejects topic
	Drained []Stream // to the target, by a drain of the rejects under the mended plan
}

// Selects returns how many of a partition's records are in the range, the late ones included.
func (p Plan) Selects(partition int32) (n int64) {
	for _, o := range p.History.partition(partition) {
		if p.selects(o) {
			n++
		}
	}
	return n
}

func (p Plan) selects(o order) bool {
	r, named := p.Offsets[o.Partition]
	return (named || p.Offsets == nil) && r.has(o.Offset) && Range{p.From, p.Until}.has(o.Time)
}

// Outcome is given the two things that a job is free to choose: the end that it saw in each
// partition, which decides about late records alone, and each version's id at the target.
func (p Plan) Outcome(ends map[int32]int64, ids []int) (out Outcome) {
	for partition := range p.History.Partitions {
		var sent, drained Stream
		seen := map[any]int64{} // the last offset of each identity
		for _, o := range p.History.partition(partition) {
			if !p.selects(o) || o.wave >= Early && o.Offset >= ends[partition] {
				continue
			}
			out.Read++
			switch v := p.judge(o, ids); {
			case v.filtered:
				out.Filtered++
			case v.reason != "":
				out.Rejected++
				sent = append(sent, p.reject(o, v.reason))
				drained = append(drained, p.Mended().drain(o, ids)...)
			case p.repeats(o, seen):
				out.Duplicates++
			default:
				out.Published++
				sent = append(sent, p.publish(o, v))
			}
		}
		out.Streams, out.Drained = append(out.Streams, sent), append(out.Drained, drained)
	}
	return out
}

// A verdict is what a plan makes of one value.
type verdict struct {
	value    []byte
	repaired bool
	filtered bool
	reason   string
}

func (p Plan) judge(o order, ids []int) verdict {
	v := verdict{value: o.Value}
	if o.version >= 0 {
		v.value = frame(ids[o.version], o.Value[prefixSize:])
	}
	if !p.decodes() || o.Value == nil {
		return v
	}
	if o.flaw != "" {
		return verdict{reason: o.flaw}
	}
	e := maps.Clone(o.event)
	if v.repaired = o.version+1 == p.Repaired && e.amount()%3 == 0; v.repaired {
		e["amount"] = e.amount() - 50
	}
	if versions := p.History.Versions; p.Upcast {
		for _, next := range versions[o.version+1:] {
			e = next.migrate(e)
		}
		last := len(versions) - 1
		v.value = frame(ids[last], versions[last].encode(e))
	}
	if v.filtered = p.Where && e.amount()%4 == 0; p.Rule && e.amount() <= 0 {
		v.reason = "rule:positive"
	}
	return v
}

func (p Plan) repeats(o order, seen map[any]int64) bool {
	if o.event == nil {
		return false
	}
	last, met := seen[o.event["id"]]
	seen[o.event["id"]] = o.Offset
	return met && o.Offset-last <= p.Window
}

func (p Plan) publish(o order, v verdict) Record {
	r := o.Record
	if p.Provenance {
		r = p.trace(r)
	}
	if p.Provenance && v.repaired {
		r = r.with("reprise.repairs", "thirds")
	}
	if p.StampNow {
		r = restamp(r)
	}
	r.Topic, r.Value = p.Target, v.value
	if p.Hashed > 0 {
		if r.Partition %= p.Hashed; len(r.Key) > 0 {
			r.Partition = int32(crc32.ChecksumIEEE(r.Key) % uint32(p.Hashed))
		}
	}
	return r
}

func (p Plan) reject(o order, reason string) Record {
	r := restamp(p.trace(o.Record)).with("reprise.target", p.Target).with("reprise.error.reason", reason)
	if r.Topic = Rejects; p.Hashed > 0 {
		r = r.with("reprise.partitioner", "crc32")
	}
	return r
}

// drain returns what a drain sends for a reject, if anything.
func (p Plan) drain(o order, ids []int) Stream {
	v := p.judge(o, ids)
	switch {
	case v.filtered || v.reason != "":
		return nil
	case p.Provenance:
		return Stream{p.publish(o, v).with("reprise.attempts", "1")}
	default:
		return Stream{p.publish(o, v)}
	}
}

func (p Plan) trace(r Record) Record { return trace(r, p.Name) }

func trace(r Record, job string) Record {
	return r.with("reprise.job", job).with("reprise.source", fmt.Sprintf("%s/%d/%d", r.Topic, r.Partition, r.Offset))
}

func restamp(r Record) Record {
	r = r.with("reprise.timestamp", strconv.FormatInt(r.Time, 10))
	r.Time = now
	return r
}
