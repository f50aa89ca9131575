package engine

import (
	"fmt"
	"maps"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

func (r *runner) role() job.Role {
	return job.Role{Shard: r.options.Shard, Shards: r.options.Shards, AtLeastOnce: r.options.AtLeastOnce}
}

// owns reports whether a partition of the source is this shard's.
func (r *runner) owns(partition int32) bool {
	return int(partition)%r.options.Shards == r.options.Shard
}

// own returns this shard's part of a selection.
func (r *runner) own(sel source.Selection) source.Selection {
	sel.Offsets = maps.Clone(sel.Offsets)
	maps.DeleteFunc(sel.Offsets, func(p int32, _ record.Range) bool { return !r.owns(p) })
	return sel
}

// total returns how many of the range's records are this shard's.
func (p *preparation) total() int64 { return p.manifest.Total(p.options.Shard, p.options.Shards) }

// share returns this shard's part of the job's rate and error budget, which is its
// part of the partitions that the source had at the first start.
func (p *preparation) share() plan.Share {
	partitions, shard, shards := max(int(p.manifest.Source.Partitions), 1), p.options.Shard, p.options.Shards
	if p.options.Follow { // one that has none may be given some
		partitions = max(partitions, shards)
	}
	before := func(shard int) int { return partitions/shards*shard + min(partitions%shards, shard) }
	return plan.Share{From: before(shard), Until: before(shard + 1), Of: partitions}
}

// checkShards reports whether the job was started in as many shards as it is run in.
func (p *preparation) checkShards() bool {
	was := p.manifest.Shards
	if was == p.options.Shards || p.options.DryRun {
		return true
	}
	hint := fmt.Sprintf("run it with --shard 0/%d to %d/%[1]d", was, was-1)
	if was == 1 {
		hint = "run it without --shard"
	}
	p.find(Finding{
		Check:   checkShardCount,
		Message: fmt.Sprintf("job %s was started in %s, and its checkpoints mean nothing in %d", p.plan.Name, units.Plural(int64(was), "shard"), p.options.Shards),
		Hint:    hint,
	})
	return false
}
