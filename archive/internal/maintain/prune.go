package maintain

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/record"
)

// The policies, named as in Kafka's cleanup.policy.
const (
	Delete  = "delete"
	Compact = "compact"
)

// A Cut says which records are old.
type Cut struct {
	Before int64 // milliseconds since the epoch
	// Capped takes no record to be younger than its file.
	Capped bool
}

// old goes by when a record was archived if its own stamp is no date.
func (c Cut) old(f *table.File, stamp int64) bool {
	if !datafile.Dated(stamp) || c.Capped && stamp > f.Archived {
		stamp = f.Archived
	}
	return stamp < c.Before
}

// judge tells from the log whether some of a file's records are old, and whether all are.
func (c Cut) judge(f *table.File) (some, all bool) {
	all = true
	for _, b := range []*datafile.Bounds{f.Times.All, f.Times.Dated} {
		if b != nil {
			first, last := c.old(f, b.Min), c.old(f, b.Max)
			some, all = some || first || last, all && first && last
		}
	}
	return some, all
}

func (c Cut) touches(f *table.File) bool {
	some, _ := c.judge(f)
	return some
}

// Pruned is the outcome of a prune.
type Pruned struct {
	Outcome
	Policy, Why string
	// Held counts the records of old files that stay because a newer record precedes them.
	Held int64
}

// Prune takes old records out of a table. An empty policy means the topic's own.
func (c *Crew) Prune(ctx context.Context, t *table.Table, cut Cut, policy string) (out Pruned, err error) {
	var past table.Past
	out.Policy, out.Why = policy, "as requested"
	out.Outcome, err = c.revise(ctx, t, func(ctx context.Context, r *revision, s table.Snapshot) (tasks []task, err error) {
		if policy == "" && past.Entries == 0 {
			if out.Policy, out.Why, past, err = choosePolicy(ctx, t, s, cut); err != nil {
				return nil, err
			}
		}
		p := pruner{revision: r, Cut: cut, past: past}
		if out.Policy == Compact {
			return p.planThinning(ctx, s)
		}
		tasks, out.Held = p.planTruncation(s)
		return tasks, nil
	})
	return out, err
}

// choosePolicy lets last values go only from a topic that is known never to have been
// compacted: a policy changed by mistake is one of the things that an archive is for.
func choosePolicy(ctx context.Context, t *table.Table, s table.Snapshot, cut Cut) (policy, why string, past table.Past, err error) {
	switch compacted, known := s.Topic.Compacted(); {
	case compacted:
		return Compact, "the topic is compacted", past, nil
	case !known:
		return Compact, "the topic's cleanup.policy is not recorded", past, nil
	case slices.ContainsFunc(s.All(), cut.touches): // or else it is not worth reading the log
		if past, err = t.Past(ctx); past.Compacted {
			return Compact, "the topic was once compacted", past, err
		}
	}
	return Delete, "the topic is not compacted", past, err
}

type pruner struct {
	*revision
	Cut
	past table.Past
}

// planTruncation drops each partition's records up to the first that is not old.
func (p pruner) planTruncation(s table.Snapshot) (tasks []task, held int64) {
	for _, partition := range slices.Sorted(maps.Keys(s.Files)) {
		whole, rest := p.split(s.Files[partition])
		for _, f := range rest {
			if _, all := p.judge(f); all {
				held += f.Records
			}
		}
		i := slices.IndexFunc(rest, func(f *table.File) bool { return f.Records > 0 })
		if i >= 0 && p.touches(rest[i]) && p.readable(rest[i]) {
			upTo := s.Files[partition][:len(whole)+i+1]
			tasks = append(tasks, task{files: len(upTo), memory: copyMemory(rest[i]), run: func(ctx context.Context) error { return p.trim(ctx, whole, upTo) }})
		} else if len(whole) > 0 {
			tasks = append(tasks, task{files: len(whole), run: func(ctx context.Context) error { return p.propose(ctx, p.truncation(whole)) }})
		}
	}
	return tasks, held
}

// split returns the leading files that can go whole. A recent file without records
// holds none back, but goes only with a later one: a gap before it may be recent too.
func (p pruner) split(files []*table.File) (whole, rest []*table.File) {
	n := 0
	for i, f := range files {
		some, all := p.judge(f)
		if !all {
			break
		}
		if some || f.Archived < p.Before {
			n = i + 1
		}
	}
	return files[:n], files[n:]
}

func (p pruner) truncation(old []*table.File) *table.Rewrite {
	return &table.Rewrite{Old: old, Prune: true, Retention: table.Retention{PrunedBefore: p.Before, Past: p.past}}
}

// trim drops the files of upTo, except for the last one's records from the first that
// is not old. If that is its very first, it drops only the files of whole.
func (p pruner) trim(ctx context.Context, whole, upTo []*table.File) error {
	edge := upTo[len(upTo)-1:]
	dropped, keptFrom := int64(0), int64(math.MaxInt64)
	sound, err := p.read(ctx, edge[0], func(records []record.Record, _ []datafile.Label) error {
		for i := 0; i < len(records) && records[i].Offset < keptFrom; i++ {
			if p.old(edge[0], records[i].Timestamp) {
				dropped++
			} else {
				keptFrom = records[i].Offset
			}
		}
		return nil
	})
	switch {
	case !sound, dropped == 0 && len(whole) == 0:
		return err
	case dropped == 0:
		return p.propose(ctx, p.truncation(whole))
	}
	rewrite := p.truncation(upTo)
	rewrite.New = successor(edge, dropped)
	rewrite.New.Offsets.From = keptFrom
	return p.replace(ctx, rewrite, edge, func(r *record.Record) bool { return r.Offset >= keptFrom })
}
