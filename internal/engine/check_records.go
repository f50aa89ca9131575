package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// checkRecords holds the census against the target's settings and contents.
func (p *preparation) checkRecords(ctx context.Context) error {
	if err := p.checkTimes(ctx); err != nil {
		return err
	}
	census, d := &p.manifest.Census, p.output
	if limit, ok := d.settings.Int("retention.bytes"); ok && limit >= 0 && d.settings.Policy("delete") && census.Largest > limit && !p.plan.Source.Retained() {
		p.find(Finding{
			Check:    checkRetention,
			Message:  fmt.Sprintf("%s keeps %s a partition (retention.bytes), and a partition of the range holds %s before compression", d.Name, units.Bytes(limit), units.Bytes(census.Largest)),
			Hint:     "raise its retention.bytes, or set it to -1",
			Override: "publishes, and the broker may delete the first records before they are read",
		})
	}
	if !d.settings.Policy("compact") {
		return nil
	}
	if census.NullKeys > 0 {
		p.find(Finding{
			Check:    checkNullKeys,
			Message:  fmt.Sprintf("%s is compacted and takes no record without a key; the range has %s", d.Name, units.Count(census.NullKeys)),
			Hint:     "use a target that is not compacted",
			Override: "rejects those that `where` does not filter",
		})
	}
	return p.checkNewerData(ctx)
}

// checkTimes judges the timestamps that are still to be published.
func (p *preparation) checkTimes(ctx context.Context) (err error) {
	census, now := p.manifest.Census, time.Now().UnixMilli()
	if p.plan.Target.Timestamps != plan.KeepTimestamps || !census.Timed() {
		return nil
	}
	// Records age while a job runs, and the oldest have usually gone first. Only
	// when that matters is it worth surveying the rest.
	oldest, _ := p.output.timestampBounds(now)
	if ms, limited := p.output.retention(now); limited {
		oldest = max(oldest, now-ms+1)
	}
	if census.Oldest < oldest && p.earlier.Checkpoint.Counts.Read > 0 {
		if census, _, err = p.survey(ctx, p.manifest.Selection.After(p.earlier.Checkpoint.Positions)); err != nil || !census.Timed() {
			return err
		}
	}
	p.checkRetentionTime(census.Oldest, now)
	p.checkTimestampBounds(&census, now)
	return nil
}

func (p *preparation) checkRetentionTime(oldest, now int64) {
	d := p.output
	ms, limited := d.retention(now)
	if !limited || p.plan.Source.Retained() {
		return
	}
	retention := time.Duration(ms) * time.Millisecond
	switch left := time.Duration(min(oldest, now)+ms-now) * time.Millisecond; {
	case left <= 0:
		remedy := "raise its retention.ms (-1 keeps records for ever)"
		if !d.exists {
			remedy = "it would get the source's retention: create it yourself with a longer one"
		}
		if p.plan.Source.From == nil && p.plan.Source.Offsets == nil && !p.resuming() {
			remedy = "replay only what it would keep, with --from retention; or " + remedy
		}
		p.find(Finding{
			Check:    checkRetention,
			Message:  fmt.Sprintf("%s keeps records for %s (retention.ms) and the range goes back to %s, so the broker would delete them within minutes", d.Name, units.Duration(retention), units.Time(oldest)),
			Hint:     remedy + ", or stamp records anew with --timestamps now",
			Override: "publishes them all the same",
		})
	case left < min(24*time.Hour, retention/2):
		p.warnf("the oldest records will pass the retention of %s in %s", d.Name, units.Duration(left))
	}
}

func (p *preparation) checkTimestampBounds(census *source.Census, now int64) {
	oldest, newest := p.output.timestampBounds(now)
	find := func(format string, bound, found int64, hint string) {
		p.find(Finding{
			Check:    checkTimestampBounds,
			Message:  fmt.Sprintf(format, p.output.Name, units.Time(bound), units.Time(found)),
			Hint:     hint + "stamp records anew with --timestamps now",
			Override: "rejects the records that are out of bounds",
		})
	}
	if census.Oldest < oldest {
		find("%s takes no timestamp before %s, and the range has one of %s", oldest, census.Oldest, "raise its message.timestamp.before.max.ms, or ")
	}
	if census.Newest > newest {
		hint := "raise its message.timestamp.after.max.ms, or "
		if census.Newest > kafka.MaxTimestamp {
			hint = "a producer probably sent microseconds; "
		}
		find("%s can be sent no timestamp after %s, and the range has one of %s", newest, census.Newest, hint)
	}
}

// checkNewerData looks for a record that compaction could drop in favour of an
// older, replayed one. Once the job or another shard has published, it would find its own.
func (p *preparation) checkNewerData(ctx context.Context) error {
	census, d := &p.manifest.Census, p.output
	if !d.exists || census.Records == 0 || p.earlier.Checkpoint.Counts.Published > 0 || (p.resuming() && p.manifest.Shards > 1) {
		return nil
	}
	since := int64(0)
	if census.Timed() {
		since = census.Oldest + 1
	}
	newer, err := p.firstSince(ctx, d.Topic, since)
	if newer != nil {
		p.find(Finding{
			Check: checkNewerData,
			Message: fmt.Sprintf("%s is compacted and holds newer records than the range's oldest (partition %d offset %d, of %s): replayed values would replace newer ones, and revive deleted keys",
				d.Name, newer.Partition, newer.Offset, units.Time(newer.Timestamp)),
			Hint:     "rebuild into an empty topic",
			Override: "publishes; the last record written for a key wins",
		})
	}
	return err
}

// firstSince returns a committed record of t stamped at or after ms, or nil. The
// time index alone would also point at markers and aborted records.
func (p *preparation) firstSince(ctx context.Context, t kafka.Topic, ms int64) (*record.Record, error) {
	starts, err := p.target.OffsetsAt(ctx, t, ms)
	if err != nil {
		return nil, err
	}
	offsets, err := p.target.Offsets(ctx, t)
	if err != nil {
		return nil, err
	}
	for partition, rest := range offsets {
		rest.From = max(rest.From, starts[partition])
		for r, err := range p.target.Records(ctx, t, int32(partition), rest) {
			if err != nil || r.Timestamp >= ms {
				return r, err
			}
		}
	}
	return nil, nil
}
