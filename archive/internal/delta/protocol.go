package delta

import (
	"maps"
	"slices"
	"strconv"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/formats"
	"github.com/reprise-stream/reprise/internal/framing"
)

const (
	formatProperty  = "reprise.format"
	framingProperty = "reprise.framing"
	// A table has the lowest format that its readers need, so that as many builds as possible can read it.
	firstFormat   = "1"
	framingFormat = "2"

	readerVersion = 1
	writerVersion = 7
)

// Spark counts columns that cannot be null as invariants, and will not even read a
// table that has them without the feature. No other engine knows the last feature,
// so none will rewrite the table.
var writerFeatures = []string{"domainMetadata", "invariants", "repriseArchive"}

// readable refuses an action that puts the table beyond this release.
func (a Action) readable(table string) error {
	if a.Protocol != nil && a.Protocol.MinReaderVersion > readerVersion {
		return tooNew("%s needs Delta reader version %d, and this release is version %d", table, a.Protocol.MinReaderVersion, readerVersion)
	}
	if a.Metadata == nil {
		return nil
	}
	stated, ours := a.Metadata.Properties[formatProperty]
	if !ours {
		return fault.Refusedf("%s is a Delta table, but not one that reprise wrote", table)
	}
	if n, _ := strconv.Atoi(stated); n < 1 || n > formats.Archive {
		return tooNew("%s is in archive format %s, and this release reads up to format %d", table, stated, formats.Archive)
	}
	if kind := a.Metadata.Framing(); !kind.Known() {
		return tooNew("%s has the framing %q, which this release does not know", table, string(kind))
	}
	return nil
}

// Framing returns whose schema ids the table's records carry.
func (m *Metadata) Framing() framing.Kind { return framing.Kind(m.Properties[framingProperty]) }

// WithFraming returns the metadata of the same table in a framing other than Confluent's.
func (m *Metadata) WithFraming(kind framing.Kind) *Metadata {
	changed := *m
	changed.Properties = maps.Clone(m.Properties)
	changed.Properties[formatProperty], changed.Properties[framingProperty] = framingFormat, string(kind)
	return &changed
}

func (p *Protocol) writable(table string) error {
	if p.MinWriterVersion != writerVersion {
		return tooNew("writing to %s needs Delta writer version %d", table, p.MinWriterVersion)
	}
	for _, feature := range p.WriterFeatures {
		if !slices.Contains(writerFeatures, feature) {
			return tooNew("writing to %s needs the feature %s, which this release lacks", table, feature)
		}
	}
	return nil
}

func tooNew(format string, args ...any) error {
	return fault.WithHint(fault.Refusedf(format, args...), "upgrade reprise")
}
