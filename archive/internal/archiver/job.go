package archiver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// A job archives one topic.
type job struct {
	*run
	report Report

	topic    kafka.Topic
	replicas int
	settings *table.Settings
	offsets  []record.Range // what Kafka had at the start
	table    *table.Table
	created  bool // by this job
	catalog  *catalog

	truncated   []error // by partition, each written by that partition's worker
	done, total int64   // offsets, guarded by run.progress

	warnFramed, warnLateStart sync.Once
}

func (j *job) archive(ctx context.Context) error {
	state, err := j.open(ctx)
	if err != nil {
		return err
	}
	j.report.Location = j.table.Location()
	j.catalog = newCatalog(j, state.Catalog)
	if err := j.catalog.refresh(ctx); err != nil {
		return j.failed(err)
	}
	j.truncated = make([]error, len(j.offsets))
	j.noteShortLogs(state)
	for err = errOvertaken; errors.Is(err, errOvertaken); {
		err = j.round(ctx)
	}
	return errors.Join(j.failed(err), cmp.Or(j.truncated...))
}

func (j *job) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("archiving %s: %w", j.report.Topic, err)
}

// open finds or creates the topic's table. It returns the table's state from
// before Kafka's offsets were listed, when no cursor could rightly be past them.
func (j *job) open(ctx context.Context) (table.State, error) {
	if err := j.describe(ctx); err != nil {
		return table.State{}, err
	}
	for {
		own, other, err := j.Layout.Claim(ctx, j.topic)
		if err != nil {
			return table.State{}, err
		}
		if j.Layout.Single && own.Exists() && !own.Topic().Same(j.topic) {
			return table.State{}, fault.WithHint(fault.Refusedf("%s is the table of another topic, or of an earlier life of %s", own.Location(), j.topic.Name),
				"give the URL of the whole archive, not of one table")
		}
		snapshot, err := own.Snapshot()
		if err != nil {
			return table.State{}, err
		}
		if err := j.create(ctx, own); err != nil {
			return table.State{}, err
		}
		if j.created && other != nil {
			j.Log.WarnContext(ctx, "the topic was created again or is on another cluster, so it starts a new table",
				"topic", j.topic.Name, "table", own.Location(), "previous", other.Location())
		}
		if own.Topic().Same(j.topic) { // or another topic took the number first
			j.table = own
			return snapshot.State, nil
		}
	}
}

// create lists the topic's offsets, and starts t there unless it exists.
func (j *job) create(ctx context.Context, t *table.Table) (err error) {
	if j.offsets, err = j.Kafka.Offsets(ctx, j.topic); err != nil {
		return err
	}
	if err := j.probe(); err != nil {
		return err
	}
	j.created, err = t.Create(ctx, j.topic, j.offsets)
	return err
}

func (j *job) describe(ctx context.Context) (err error) {
	j.topic, err = j.Kafka.Topic(ctx, j.report.Topic)
	if errors.Is(err, kafka.ErrNoTopic) {
		return fault.WithHint(fault.Refusedf("%w", err), "check the topic's name, and that the brokers are those of its cluster")
	}
	if err != nil {
		return err
	}
	if j.replicas, err = j.Kafka.Replicas(ctx, j.topic.Name); err != nil {
		return err
	}
	settings, err := j.Kafka.Settings(ctx, j.topic.Name)
	if errors.Is(err, kafka.ErrDenied) {
		j.Log.WarnContext(ctx, "the topic's settings are not archived", "topic", j.topic.Name, "error", err)
		return nil
	}
	j.settings = &table.Settings{Overrides: settings.Overrides, Defaults: settings.Inherited()}
	return err
}

// advance reports that n more offsets are copied.
func (j *job) advance(n int64) {
	j.progress.Lock()
	defer j.progress.Unlock()
	j.done += n
	j.Progress(j.topic.Name, j.done, j.total)
}
