package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/internal/units"
)

// An Inspection is what a range of one topic holds. Its JSON only gains fields.
type Inspection struct {
	Topic   string `json:"topic"`
	Archive string `json:"archive,omitempty"` // the location of the table that was consulted
	Live    bool   `json:"live"`              // the topic itself was

	// From and Until are the range that was asked for, as it was read.
	From  *time.Time `json:"from,omitempty"`
	Until *time.Time `json:"until,omitempty"`

	Records    int64      `json:"records"`
	Bytes      int64      `json:"bytes"` // of keys, values and headers, uncompressed
	Tombstones int64      `json:"tombstones"`
	NullKeys   int64      `json:"null_keys"`
	Oldest     *time.Time `json:"oldest"`
	Newest     *time.Time `json:"newest"`

	Partitions []PartitionCount `json:"partitions"`
	Gaps       []Gap            `json:"gaps"`
	Schemas    []SchemaCount    `json:"schemas"`

	// Timeline has the periods that hold records, in order.
	Timeline      []Period `json:"timeline"`
	PeriodSeconds int64    `json:"period_seconds"`
	// Estimated means that reading the archived files would give a truer timeline: each is
	// counted in the period that has its middle.
	Estimated bool `json:"estimated"`

	Warnings []string `json:"warnings"`
}

// A PartitionCount is one partition's share of a range. Its offsets exclude Until.
type PartitionCount struct {
	Partition int32 `json:"partition"`
	From      int64 `json:"from"`
	Until     int64 `json:"until"`
	Records   int64 `json:"records"`
	// ArchivedUntil is where the archive ends. It is nil without one.
	ArchivedUntil *int64 `json:"archived_until,omitempty"`
}

// A SchemaCount is the keys or values that have one schema.
type SchemaCount struct {
	Part string `json:"part"` // "key" or "value"
	// Label is "3" for a version of the topic's own subject, "subject:3" for one of
	// another, "id 7" for a schema of none, and else "(none)", "(unknown)" or "(tombstone)".
	Label   string   `json:"label"`
	Subject string   `json:"subject,omitempty"`
	Version string   `json:"version,omitempty"`
	IDs     []string `json:"ids,omitempty"`
	Format  string   `json:"format,omitempty"`
	Type    string   `json:"type,omitempty"` // the name of the record, or of the first message
	Records int64    `json:"records"`
}

// A Period counts the values of a span of time by their labels.
type Period struct {
	From   *time.Time       `json:"from"` // nil for records whose timestamp is no date
	Labels map[string]int64 `json:"labels"`
	// Rejected, in a job's report, is how many of them were.
	Rejected int64 `json:"rejected,omitempty"`
}

// The labels of payloads that have no schema.
const (
	labelNone      = "(none)"
	labelUnknown   = "(unknown)"
	labelTombstone = "(tombstone)"
)

// Inspect counts what the range of each of a plan's topics holds, and takes no notice of
// the rest of the plan. Archived files that lie wholly in the range are counted from the
// log, unless exact is set.
func Inspect(ctx context.Context, p *Plan, o Options, exact bool) ([]Inspection, error) {
	all := []Inspection{}
	err := browse(ctx, p.plan, o, func(p *preparation) error {
		seen := newTimeline(p.source, exact)
		schemas, err := p.takeCensus(ctx, seen)
		if err == nil {
			all = append(all, p.inspection(seen, schemas))
		}
		return err
	})
	return all, err
}

// A placed route has the subject that its schema is a version of, if there is any.
type placed struct {
	*route
	subject string
}

// takeCensus surveys the range, and finds the subject and version of each schema in it.
func (p *preparation) takeCensus(ctx context.Context, seen *timeline) (schemas []placed, err error) {
	p.watcher = seen
	if err := cmp.Or(p.fixRange(ctx), p.misread()); err != nil {
		return nil, err
	}
	p.report.setManifest(&p.manifest)
	routes, err := p.findRoutes(ctx)
	if err != nil {
		return nil, err
	}
	for _, r := range routes {
		subject, err := p.place(ctx, r)
		if err != nil {
			return nil, err
		}
		schemas = append(schemas, placed{r, subject})
	}
	if n := p.manifest.Census.Unasked(framing.Value); n > 0 {
		p.warnf("the range has %s with what looks like a schema id; to look it up, pass --registry", units.Plural(n, "value"))
	}
	p.report.Findings = slices.DeleteFunc(p.report.Findings, func(f Finding) bool { return f.Check == checkGap })
	p.warnOfFindings()
	return schemas, nil
}

// place labels a route, and returns its subject: the topic's own if it can be, or else
// one that is named for its type.
func (p *preparation) place(ctx context.Context, r *route) (string, error) {
	own := r.Part.Subject(p.plan.Source.Topic)
	if err := p.labelPassing(ctx, r); err != nil || r.version != "" {
		return own, err
	}
	subjects, err := p.source.Subjects(ctx, r.SchemaUse)
	if err != nil {
		return "", err
	}
	name := p.typeOf(r)
	for _, subject := range slices.Concat([]string{p.plan.Source.Topic + "-" + name, name}, subjects) {
		if !slices.Contains(subjects, subject) {
			continue
		}
		versions, err := p.subjectVersions(ctx, subject, r.Live)
		if err != nil {
			return "", err
		}
		if i := indexOfSchema(versions, r.schema); i >= 0 {
			r.version, r.counted = versions[i].label, subject+":"+versions[i].label
			return subject, nil
		}
	}
	r.counted = "id " + r.ID
	return "", nil
}

func (p *preparation) inspection(seen *timeline, schemas []placed) Inspection {
	census, report := &p.manifest.Census, p.report
	in := Inspection{
		Topic: p.plan.Source.Topic, Live: p.source.Live(), From: report.From, Until: report.Until,
		Records: census.Records, Bytes: census.Bytes, Tombstones: census.Tombstones, NullKeys: census.NullKeys,
		Oldest: instant(census.Oldest), Newest: instant(census.Newest),
		Partitions: []PartitionCount{}, Gaps: report.Gaps, Warnings: report.Warnings,
	}
	for partition := range p.source.Topic.Partitions {
		if _, named := p.plan.Source.Offsets[partition]; !named && p.plan.Source.Offsets != nil {
			continue
		}
		offsets := p.manifest.Selection.Offsets[partition]
		count := PartitionCount{Partition: partition, From: offsets.From, Until: offsets.Until, Records: seen.records[partition]}
		if p.source.Archived() {
			table, summary := p.source.Table()
			in.Archive, count.ArchivedUntil = summary.Location, new(table.Offsets(partition).Until)
		}
		in.Partitions = append(in.Partitions, count)
	}
	in.Timeline, in.PeriodSeconds, in.Estimated = seen.periods(p.labelOf)
	in.Schemas = p.countSchemas(schemas, in.Timeline)
	return in
}

// labelOf names what a survey saw of a value.
func (p *preparation) labelOf(s sighting) string {
	if s.label != "" {
		return s.label
	}
	schemas := map[string]string{s.id.String(): s.hash}
	if s.live {
		schemas = nil
	}
	if r := p.routing.find(framedBy{part: s.part, id: s.id}, schemas); r != nil {
		return r.counted
	}
	return labelUnknown
}

func (p *preparation) countSchemas(schemas []placed, periods []Period) []SchemaCount {
	counts := []SchemaCount{}
	for _, s := range schemas {
		i := slices.IndexFunc(counts, func(c SchemaCount) bool { return c.Part == string(s.Part) && c.Label == s.counted })
		if i < 0 {
			i, counts = len(counts), append(counts, SchemaCount{
				Part: string(s.Part), Label: s.counted, Subject: s.subject, Version: s.version,
				Format: cmp.Or(s.schema.Type, registry.Avro), Type: p.typeName(s.schema, ""),
			})
		}
		if counts[i].Records += s.Records; !slices.Contains(counts[i].IDs, s.ID) {
			counts[i].IDs = append(counts[i].IDs, s.ID)
		}
	}
	slices.SortStableFunc(counts, func(a, b SchemaCount) int {
		return cmp.Or(cmp.Compare(a.Part, b.Part), cmp.Compare(a.Subject, b.Subject), units.CompareNumbered(a.Version, b.Version))
	})
	for _, label := range []string{labelUnknown, labelNone, labelTombstone} {
		count := SchemaCount{Part: string(framing.Value), Label: label}
		for _, period := range periods {
			count.Records += period.Labels[label]
		}
		if count.Records > 0 {
			counts = append(counts, count)
		}
	}
	return counts
}
