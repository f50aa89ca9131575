package engine

import (
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// noteEarlier says which of the archive's earlier topics of the name may have letters that this run does not read.
func (d *drain) noteEarlier(lives []*source.Source) error {
	for _, life := range lives {
		ledger, err := d.store.Ledger(life.Topic)
		if err != nil {
			return err
		}
		_, table := life.Table()
		pending := life.Topic.ID == d.source.Topic.ID // the ledger is then of other letters too
		for p := range life.Topic.Partitions {
			held := record.Range{From: life.Start(p), Until: life.End(p)}
			pending = pending || ledger.Count(p, held) < held.Until-held.From
		}
		if pending && table.Records > 0 {
			d.report.Partial = true
			d.warnf("the archive holds %s of an earlier %s, from before %s, which are not read and may not be drained; unless they were restored, drain them with --archive %s, and --target-brokers in place of --brokers",
				units.Plural(table.Records, "letter"), table.Topic, whyEnded(table, d.source), table.Location)
		}
	}
	return nil
}

// warnIfNoneConcerns is for a mistyped origin.
func (d *drain) warnIfNoneConcerns(read, concerned int64) {
	if read > 0 && concerned == 0 {
		d.warnf("none of the %s read in %s is from an origin that was asked for", units.Plural(read, "letter"), d.plan.Source.Topic)
	}
}
