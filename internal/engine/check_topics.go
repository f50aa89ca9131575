package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/units"
)

const hintPartitioner = "set the partitioner to the hash that the target's producers use: murmur2 (Java, franz-go), crc32 (librdkafka) or fnv1a (sarama)"

// checkTopics checks the topics that the job writes to, whatever the records are.
func (p *preparation) checkTopics(ctx context.Context) error {
	if err := p.checkExistence(ctx); err != nil {
		return err
	}
	p.checkOutput()
	p.checkStamping()
	p.checkSplits()
	p.checkRejects()
	if err := p.checkContracts(); err != nil {
		return err
	}
	if err := p.checkOthersHashKeys(ctx, p.output); err != nil {
		return err
	}
	if err := p.checkRestore(ctx); err != nil {
		return err
	}
	return p.checkJobTopic(ctx)
}

func (p *preparation) checkExistence(ctx context.Context) error {
	for _, d := range p.destinations() {
		switch {
		case d.Name == job.TopicName || strings.HasPrefix(d.Name, "__"):
			p.find(Finding{Check: checkSameTopic, Message: d.Name + " is an internal topic", Hint: "name another topic"})
		case d.exists:
		case p.plan.Target.Create:
			if err := p.planCreation(ctx, d); err != nil {
				return err
			}
		default:
			p.find(Finding{
				Check:   checkMissingTarget,
				Message: fmt.Sprintf("topic %s does not exist", d.Name),
				Hint:    "create it, or let the job do so with --create (target.create in a plan)",
			})
		}
	}
	return nil
}

func (p *preparation) checkOutput() {
	if d := p.output; d.is(p.source.Topic) {
		p.find(Finding{
			Check:    checkSameTopic,
			Message:  fmt.Sprintf("the target %s is the source, so its consumers would see every record twice", d.Name),
			Hint:     "name another target",
			Override: "appends the range to its own topic, once",
		})
	}
	if p.output.Partitions != p.source.Topic.Partitions { // the two may have grown alike
		p.checkPartitions(p.manifest.Source.Partitions)
	} else {
		p.checkPartitions(p.source.Topic.Partitions)
	}
}

// checkSplits can only warn, since a function does not declare whether it splits events.
func (p *preparation) checkSplits() {
	if funcs := p.plan.Funcs(); len(funcs) > 0 && p.output.settings.Policy("compact") {
		p.warnf("%s is compacted: if func %s splits an event, its pieces share one key, and only the last is kept", p.output.Name, strings.Join(funcs, " or "))
	}
}

// checkPartitions takes how many the source has.
func (p *preparation) checkPartitions(from int32) {
	switch d, target, was := p.output, p.plan.Target, p.manifest.Target.Partitions; {
	case d.Partitions == 0:
	case target.Partitioner == plan.SamePartition && d.Partitions != from:
		p.find(Finding{
			Check:    checkPartitionCount,
			Message:  fmt.Sprintf("%s has %s and %s has %d, so records cannot keep theirs", p.plan.Source.Topic, units.Plural(int64(from), "partition"), d.Name, d.Partitions),
			Hint:     hintPartitioner,
			Override: "takes the source's partition modulo the target's count",
		})
	case target.Partitioner != plan.SamePartition && p.resuming() && d.Partitions != was:
		p.find(Finding{
			Check:    checkPartitionCount,
			Message:  fmt.Sprintf("%s had %s when the job started and now has %d, so a key's records would be split over two", d.Name, units.Plural(int64(was), "partition"), d.Partitions),
			Hint:     "rebuild into a new topic",
			Override: "hashes the remaining records over the new count",
		})
	}
}

func (p *preparation) checkStamping() {
	d, target := p.output, p.plan.Target
	// A restore that made its deferred settings has nothing left to publish.
	restored := p.manifest.Deferred[timestampType] != "" && p.resuming() && len(p.manifest.Selection.After(p.earlier.Checkpoint.Positions).Offsets) == 0
	if d.stampsOnAppend() && target.Timestamps == plan.KeepTimestamps && !restored {
		remedy := "set it to CreateTime"
		if !d.exists {
			remedy = "it would get the source's setting: create it yourself with CreateTime"
		}
		p.find(Finding{
			Check:    checkLogAppendTime,
			Message:  fmt.Sprintf("%s has message.timestamp.type=LogAppendTime, so the broker would replace every timestamp", d.Name),
			Hint:     remedy + ", or say so with --timestamps now (target.timestamps in a plan)",
			Override: "lets the broker stamp the records",
		})
	}
}

func (p *preparation) checkRejects() {
	d := p.rejects
	switch {
	case d == nil:
	case d.Name == p.output.Name || d.is(p.source.Topic):
		p.find(Finding{
			Check:   checkSameTopic,
			Message: fmt.Sprintf("the rejects topic %s is also the job's source or target", d.Name),
			Hint:    "give rejects a topic of their own",
		})
	case d.settings.Policy("compact"):
		p.find(Finding{
			Check:    checkRejectsTopic,
			Message:  fmt.Sprintf("the rejects topic %s is compacted, so it would keep only each key's last reject", d.Name),
			Hint:     "set its cleanup.policy to delete",
			Override: "uses it as it is; a reject without a key stops the job",
		})
	}
}

func (p *preparation) checkJobTopic(ctx context.Context) error {
	d, err := p.describe(ctx, job.TopicName)
	if err != nil || !d.exists {
		return err
	}
	if policy, known := d.settings.Effective["cleanup.policy"]; known && policy != "compact" {
		p.find(Finding{
			Check:   checkJobTopic,
			Message: fmt.Sprintf("%s has cleanup.policy=%s, so checkpoints could expire and a job run twice", d.Name, policy),
			Hint:    "set its cleanup.policy to compact",
		})
	}
	if d.Partitions != 1 {
		p.find(Finding{
			Check:    checkJobTopic,
			Message:  fmt.Sprintf("%s has %d partitions, so it was not created by reprise", d.Name, d.Partitions),
			Hint:     "if no job has used it, delete it and let reprise create it",
			Override: "uses its first partition",
		})
	}
	return nil
}
