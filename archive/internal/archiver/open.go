package archiver

import (
	"context"

	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/units"
)

// open brings the job up to date with its table and with the registry. If it has no
// table, it finds or creates one that is numbered above after.
func (j *job) open(ctx context.Context, after int) (err error) {
	if err := j.logs.Acquire(ctx, 1); err != nil {
		return err
	}
	defer j.logs.Release(1)
	if j.table != nil {
		err = j.table.CatchUp(ctx)
	}
	for j.table == nil && err == nil { // another topic may take a number first
		err = j.claim(ctx, after)
	}
	if err != nil {
		return err
	}
	state, err := j.table.State()
	if err != nil {
		return err
	}
	j.partitions = state.Partitions
	j.compareSettings(state.Topic.Settings)
	j.catalog = newCatalog(j, state.Catalog)
	return j.catalog.refresh(ctx)
}

func (j *job) claim(ctx context.Context, after int) error {
	claim, err := j.Layout.Claim(ctx, j.topic, after)
	if err != nil {
		return err
	}
	own := claim.Table
	if j.Layout.Single && own.Exists() && (after > 0 || !own.Topic().Same(j.topic)) {
		return fault.WithHint(fault.Refusedf("%s is the table of another topic, or of an earlier life of %s", own.Location(), j.name),
			"give the URL of the whole archive, not of one table")
	}
	snapshot, err := own.Snapshot()
	if err != nil {
		return err
	}
	if own.Exists() {
		err = j.probe()
	} else {
		err = j.create(ctx, claim)
	}
	if err != nil || !own.Topic().Same(j.topic) {
		return err
	}
	if j.Registry != nil {
		if err := own.SetFraming(ctx, j.Registry.Style().Kind); err != nil {
			return err
		}
	}
	j.framing = own.Framing()
	for _, files := range snapshot.Files {
		if len(files) > 0 {
			j.density.add(files[len(files)-1])
		}
	}
	j.table, j.number, j.report.Location = own.Appender(), claim.Number, own.Location()
	return nil
}

// create starts a table where Kafka's log now does, unless a racing run is first.
func (j *job) create(ctx context.Context, claim table.Claim) error {
	if err := j.relist(ctx); err != nil {
		return err
	}
	if err := j.probe(); err != nil {
		return err
	}
	created, err := claim.Table.Create(ctx, j.topic, j.offsets)
	if err != nil {
		return err
	}
	j.inherited = j.offsets
	if created && claim.Previous != nil {
		j.report.Previous = claim.Previous.Location()
		j.Log.WarnContext(ctx, "the topic was created again or is on another cluster, so it starts a new table; "+
			"what the old topic received after it was last archived is in neither",
			"topic", j.name, "table", claim.Table.Location(), "previous", claim.Previous.Location(), "last_archived", lastArchived(claim.Previous))
	}
	return nil
}

// lastArchived says when a table last got to the end of a partition.
func lastArchived(t *table.Table) string {
	state, _ := t.State() // damage there is no reason to leave the new topic unarchived
	var last int64
	for _, p := range state.Partitions {
		last = max(last, p.Reached)
	}
	if last == 0 {
		return "unknown"
	}
	return units.Time(last)
}

// compareSettings decides what the pass records, and what it makes of a log whose
// start has passed a cursor. Kafka deletes nothing from a topic that is only compacted,
// even on request, but the topic must have been so at the last run too.
func (j *job) compareSettings(before table.Settings) {
	if j.settings == nil {
		return
	}
	j.neverDeleted = onlyCompacted(j.settings.Effective) && (onlyCompacted(before.Overrides) || onlyCompacted(before.Defaults))
	if onlyCompacted(j.settings.Effective) && !j.neverDeleted {
		for p, offsets := range j.offsets {
			if offsets.From > j.cursor(p) {
				return // the old policy stays on record until the gap is
			}
		}
	}
	j.archivedSettings = &table.Settings{Overrides: j.settings.Overrides, Defaults: j.settings.Inherited()}
}

func onlyCompacted(settings map[string]string) bool {
	s := kafka.Settings{Effective: settings}
	return s.Policy("compact") && !s.Policy("delete")
}
