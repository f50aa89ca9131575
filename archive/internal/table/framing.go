package table

import (
	"context"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
)

// Framing returns whose schema ids the records of a table that exists carry.
func (t *Table) Framing() framing.Kind { return t.log.Metadata.Framing() }

// SetFraming gives a table that exists the framing of its registry. It refuses one
// that a registry of another kind has explained already.
func (t *Table) SetFraming(ctx context.Context, kind framing.Kind) error {
	if t.Framing() == kind {
		return nil
	}
	return t.log.Commit(ctx, func() ([]delta.Action, error) {
		s, err := t.Snapshot()
		if err != nil || t.Framing() == kind {
			return nil, err
		}
		asked := func(f *File) bool { return !f.Unasked && f.Records > 0 }
		if t.Framing() != framing.Confluent || len(s.Catalog.IDs) > 0 || slices.ContainsFunc(s.All(), asked) {
			return nil, t.checkFraming(kind)
		}
		return []delta.Action{{Metadata: t.log.Metadata.WithFraming(kind)}}, nil
	})
}

func (t *Table) checkFraming(kind framing.Kind) error {
	if t.Framing() == kind {
		return nil
	}
	return fault.WithHint(fault.Refusedf("%s was archived in %s, and --registry stands for %s", t.Location(), t.Framing(), kind),
		"give the registry as before; if the topic has changed its framing, archive it to another location")
}
