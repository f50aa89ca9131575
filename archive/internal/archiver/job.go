package archiver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// A job archives one topic, in passes that never overlap.
type job struct {
	*run
	name    string
	report  Report
	failing bool // its last pass did
	life
	pass
}

// A life is what a job knows of one table, from pass to pass.
type life struct {
	topic      kafka.Topic
	table      *table.Appender // nil until it is opened, and after a failure
	number     int
	framing    framing.Kind
	partitions map[int32]table.Partition // as last read or committed
	inherited  []record.Range            // what Kafka had when this job found no table
	caughtUp   time.Time                 // the table holds all that Kafka had then
	expires    time.Time                 // when Kafka may drop some of the last backlog that was assessed
	density    density
}

// A pass is what a job works with on its way to one set of ends.
type pass struct {
	whole    bool           // or else it writes only full files
	offsets  []record.Range // what Kafka had
	listed   time.Time      // and when
	replicas int
	groups   *table.Observation
	settings *kafka.Settings // nil if they may not be read

	archivedSettings *table.Settings
	neverDeleted     bool // only compaction can have removed records
	catalog          *catalog
	saidRebound      int

	truncated   []error // by partition, each written by that partition's worker
	done, total int64   // offsets, guarded by run.progress
}

func (r *run) newJob(name string) *job { return &job{run: r, name: name, report: Report{Topic: name}} }

// archive makes a pass, and deals with what became of the topic meanwhile.
func (j *job) archive(ctx context.Context, seen sighting, whole bool) error {
	err := j.makePass(ctx, seen, whole)
	if errors.Is(err, kafka.ErrRecreated) {
		err = j.makePass(ctx, sighting{}, true)
	}
	if errors.Is(err, errTruncated) && j.Allow.Truncated {
		err = j.startOver(ctx)
	}
	if err != nil {
		j.table = nil // the next pass may have to go on in a newer one
	}
	switch {
	case errors.Is(err, kafka.ErrNoTopic) && !j.Topics.Named(j.name):
		j.sayGone(ctx, j.offsets)
		return nil
	case errors.Is(err, kafka.ErrNoTopic) && j.report.Location == "":
		return fault.WithHint(fault.Refusedf("%w", err), "check the topic's name, and that the brokers are those of its cluster")
	case errors.Is(err, table.ErrMeaning):
		return j.changedID(err)
	}
	return err
}

func (j *job) makePass(ctx context.Context, seen sighting, whole bool) error {
	if err := j.begin(ctx, seen, whole); err != nil {
		return err
	}
	err := j.open(ctx, 0)
	j.assess(ctx) // most of all if the pass is failing
	j.tell(ctx, j.backlog(j.offsets))
	if err != nil {
		return j.failed(err)
	}
	return j.copy(ctx)
}

// begin asks for whatever the survey did not find.
func (j *job) begin(ctx context.Context, seen sighting, whole bool) (err error) {
	if !seen.found() {
		seen.at = time.Now()
		if seen.Status, err = j.Kafka.Status(ctx, j.name); err != nil {
			return err
		}
	}
	if !seen.Topic.Same(j.topic) {
		j.life = life{}
	}
	j.topic = seen.Topic
	j.pass = pass{whole: whole, offsets: seen.Offsets, listed: seen.at, replicas: seen.Replicas, groups: seen.groups, settings: seen.settings}
	if j.settings != nil {
		return nil
	}
	settings, err := j.Kafka.Settings(ctx, j.name)
	switch {
	case errors.Is(err, kafka.ErrDenied):
		j.warn(ctx, "the topic's settings are not archived, and its retention is not watched", "error", err)
	case err != nil:
		return cmp.Or(j.Kafka.Confirm(ctx, j.topic), err)
	default:
		j.settings = &settings
	}
	return nil
}

// relist moves the pass's ends to where they are now.
func (j *job) relist(ctx context.Context) error {
	now := time.Now()
	offsets, err := j.Kafka.Offsets(ctx, j.topic)
	if err == nil {
		j.offsets, j.listed = offsets, now
	}
	return err
}

// copy takes an open table to the pass's ends.
func (j *job) copy(ctx context.Context) error {
	if err := j.findShortLogs(ctx); err != nil {
		return j.failed(err)
	}
	err := errOvertaken
	for errors.Is(err, errOvertaken) {
		err = j.round(ctx)
	}
	if state, err := j.table.State(); err == nil {
		j.partitions = state.Partitions
	}
	j.catalog = nil // a follower has hundreds of jobs
	err = errors.Join(j.failed(err), cmp.Or(j.truncated...))
	if err == nil && j.whole {
		j.caughtUp = j.listed
	}
	return err
}

func (j *job) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("archiving %s: %w", j.name, err)
}

func (j *job) cursor(partition int) int64 { return j.partitions[int32(partition)].Offsets.Until }

// backlog counts the offsets that the table lacks.
func (j *job) backlog(all []record.Range) (n int64) {
	for p, offsets := range all {
		n += max(offsets.Until-j.cursor(p), 0)
	}
	return n
}

// worthAFile reports whether this pass is to copy a range.
func (j *job) worthAFile(todo record.Range) bool {
	return !todo.Empty() && (j.whole || j.density.fills(todo.Until-todo.From, j.Limits.FileBytes))
}

// sayGone tells of a topic that was deleted, given what it was last seen to hold.
func (j *job) sayGone(ctx context.Context, offsets []record.Range) {
	if lost := j.backlog(offsets); lost > 0 && j.partitions != nil {
		j.Log.WarnContext(ctx, "the topic was deleted before its newest records were archived", "topic", j.name, "offsets", lost, "table", j.report.Location)
	} else {
		j.Log.InfoContext(ctx, "the topic was deleted", "topic", j.name)
	}
	j.life = life{}
}

// advance reports that n more offsets are copied.
func (j *job) advance(n int64) {
	j.progress.Lock()
	defer j.progress.Unlock()
	j.done += n
	j.Progress(j.name, j.done, j.total)
}
