package delta

import (
	"maps"
	"slices"
	"strconv"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/formats"
	"github.com/reprise-stream/reprise/internal/framing"
)

// An Action is a line of a log entry or a row of a checkpoint. One field is set,
// or none for an action unknown here.
type Action struct {
	Protocol *Protocol `json:"protocol,omitempty" parquet:"protocol,optional"`
	Metadata *Metadata `json:"metaData,omitempty" parquet:"metaData,optional"`
	Domain   *Domain   `json:"domainMetadata,omitempty" parquet:"domainMetadata,optional"`
	Add      *Add      `json:"add,omitempty" parquet:"add,optional"`
	Remove   *Remove   `json:"remove,omitempty" parquet:"remove,optional"`
}

// Protocol says what an engine must support to read and to write the table.
type Protocol struct {
	MinReaderVersion int32    `json:"minReaderVersion" parquet:"minReaderVersion"`
	MinWriterVersion int32    `json:"minWriterVersion" parquet:"minWriterVersion"`
	WriterFeatures   []string `json:"writerFeatures" parquet:"writerFeatures,list"`
}

// Metadata holds the table's columns and properties.
type Metadata struct {
	ID               string            `json:"id" parquet:"id"`
	Format           FileFormat        `json:"format" parquet:"format"`
	Schema           string            `json:"schemaString" parquet:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns" parquet:"partitionColumns,list"`
	Properties       map[string]string `json:"configuration" parquet:"configuration"`
	CreatedTime      int64             `json:"createdTime" parquet:"createdTime"`
}

// FileFormat names the format of the data files.
type FileFormat struct {
	Provider string            `json:"provider" parquet:"provider"`
	Options  map[string]string `json:"options" parquet:"options"`
}

// Domain sets or removes a named piece of state.
type Domain struct {
	Name    string `json:"domain" parquet:"domain"`
	Value   string `json:"configuration" parquet:"configuration"`
	Removed bool   `json:"removed" parquet:"removed"`
}

// Add puts a data file in the table.
type Add struct {
	Path             string            `json:"path" parquet:"path"`
	PartitionValues  map[string]string `json:"partitionValues" parquet:"partitionValues"`
	Size             int64             `json:"size" parquet:"size"`
	ModificationTime int64             `json:"modificationTime" parquet:"modificationTime"`
	DataChange       bool              `json:"dataChange" parquet:"dataChange"`
	Stats            string            `json:"stats" parquet:"stats"`
	Tags             map[string]string `json:"tags" parquet:"tags"`
}

// Remove takes a data file out of the table.
type Remove struct {
	Path              string            `json:"path" parquet:"path"`
	DeletionTimestamp int64             `json:"deletionTimestamp" parquet:"deletionTimestamp"`
	DataChange        bool              `json:"dataChange" parquet:"dataChange"`
	Tags              map[string]string `json:"tags,omitempty" parquet:"tags"`
}

const (
	formatProperty  = "reprise.format"
	framingProperty = "reprise.framing"
	// A table has the lowest format that its readers need, so that older releases can read most.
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

// A DamageError says what is wrong with an object.
type DamageError struct {
	URL   string
	Cause error
}

func (e *DamageError) Error() string { return e.URL + " is damaged: " + e.Cause.Error() }

func (e *DamageError) Unwrap() []error { return []error{e.Cause, fault.ErrHistory} }

// Damaged returns the error for an object that is not as it was written.
func Damaged(url string, cause error) error {
	return fault.WithHint(&DamageError{URL: url, Cause: cause}, "restore it from a backup, a replica or an earlier version of the object")
}
