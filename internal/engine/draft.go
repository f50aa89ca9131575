package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/draft"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/upcast"
)

// DraftOptions say what a draft is for.
type DraftOptions struct {
	// Path is where it will be kept, since relative paths in it start there. It is not written.
	Path string
	// Version is the one to upcast values to. Empty means each subject's latest.
	Version string
}

// DraftPlan compares the schemas that a range of one topic has with the version to reach,
// and returns the text of a plan. It has the settings that p was loaded with, and cannot
// be run until its open decisions have been made.
func DraftPlan(ctx context.Context, p *Plan, o Options, d DraftOptions) (text string, open int, err error) {
	if p.plan.Several() {
		return "", 0, fault.Refusedf("a plan is drafted for one topic; name it, with no glob")
	}
	err = browse(ctx, p.plan, o, func(p *preparation) error {
		seen := newTimeline(p.source, false)
		p.byMessage = true
		schemas, err := p.takeCensus(ctx, seen)
		if err != nil {
			return err
		}
		if gaps := p.manifest.Missing; gaps != nil {
			p.warnf("the range lacks %s; a replay will need --allow gap", listGaps(gaps))
		}
		found := draft.Findings{Plan: p.plan, Path: d.Path, Times: p.manifest.Selection.Times, Records: p.manifest.Census.Records}
		found.Targeted = p.plan.Locate("target", "topic").Origin != noTarget
		found.Unframed = found.Records - p.manifest.Census.Tombstones
		for _, group := range p.groupByType(schemas) {
			t, err := (&drafter{p, seen, group}).eventType(ctx, d.Version)
			if err != nil {
				return err
			}
			if found.Types = append(found.Types, t); t.Part == framing.Value {
				found.Unframed -= t.Records()
			}
		}
		text, open = draft.Write(found)
		return nil
	})
	return text, open, err
}

// groupByType puts together the schemas that one entry of a plan would take.
func (p *preparation) groupByType(schemas []placed) (groups [][]placed) {
	slices.SortStableFunc(schemas, func(a, b placed) int { return cmp.Or(cmp.Compare(b.Part, a.Part), cmp.Compare(a.subject, b.subject)) })
	for _, s := range schemas {
		file := p.messagesOf(s.schema)
		if s.Message != "" && file.at(s.Message) == "" {
			continue
		}
		i := slices.IndexFunc(groups, func(g []placed) bool {
			other := p.messagesOf(g[0].schema)
			ours, theirs := file.at(s.Message), other.at(g[0].Message)
			sameMessage := other.namesake(ours) == theirs || (ours == file.sole() && theirs == other.sole())
			return g[0].Part == s.Part && g[0].subject == s.subject && sameMessage
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], s)
	}
	return groups
}

// A drafter works on one event type.
type drafter struct {
	*preparation
	seen    *timeline
	schemas []placed
}

func (d *drafter) eventType(ctx context.Context, to string) (t draft.Type, err error) {
	last := d.schemas[len(d.schemas)-1]
	t = draft.Type{Part: last.Part, Subject: last.subject, Counts: map[string]int64{}}
	for _, s := range d.schemas {
		t.Counts[cmp.Or(s.version, s.counted)] += s.Records
	}
	if t.Subject == "" {
		return t, nil
	}
	e := &entry{preparation: d.preparation, Upcast: &plan.Upcast{Subject: t.Subject, To: plan.Latest}}
	if e.versions, err = d.subjectVersions(ctx, t.Subject, true); err != nil {
		return t, err
	}
	var labels []string
	for _, v := range e.versions {
		labels = append(labels, v.label)
	}
	if to != "" && t.Part == framing.Value {
		if e.To = to; !slices.Contains(labels, to) {
			return t, fault.Refusedf("subject %s has no version %q; %s", t.Subject, to, spell.Suggest(to, labels))
		}
	}
	e.pin()
	t.To = e.pinned.To
	file, own := d.messagesOf(e.target().schema), d.messagesOf(last.schema)
	message := file.namesake(own.at(last.Message))
	if file.indexOf(message) == "" && own.at(last.Message) == own.sole() {
		message = file.sole()
	}
	if file != nil && file.indexOf(message) == "" {
		t.Message, t.Obstacle = own.at(last.Message), "version "+t.To+" has no such message"
		return t, nil
	} else if len(file) > 1 {
		t.Message = message
	}
	// Each version in the range leads to the next that is nearer to the target.
	stops := slices.DeleteFunc(slices.Clone(e.versions), func(v version) bool { return t.Counts[v.label] == 0 && v.label != t.To })
	for i, from := range stops {
		way := cmp.Compare(indexOf(stops, t.To), i)
		if way == 0 {
			continue
		}
		step, err := d.step(ctx, e, from, stops[i+way], message)
		if err != nil {
			return t, err
		}
		step.Implied = indexOf(e.versions, step.To) == indexOf(e.versions, step.From)+1
		t.Steps = append(t.Steps, step)
	}
	return t, nil
}

func (d *drafter) step(ctx context.Context, e *entry, from, to version, message string) (draft.Step, error) {
	step := draft.Step{From: from.label, To: to.label}
	old, next := e.forUpcast(from, message), e.forUpcast(to, message)
	var body []byte
	valid, err := upcast.Validate(old.Schema)
	if err == nil {
		s := d.schemas[slices.IndexFunc(d.schemas, func(s placed) bool { return s.version == from.label })]
		if step.Sample, body, err = d.findSample(ctx, s.route, valid); err != nil {
			return step, err
		}
	}
	if step.Proposal, err = upcast.Propose(old, next, body); err != nil {
		step.Obstacle = err.Error()
	}
	return step, nil
}

// findSample looks for a sound record of a route where the survey first saw its id. It
// returns nil if there is none near there.
func (d *drafter) findSample(ctx context.Context, rt *route, valid func([]byte) error) (*record.Record, []byte, error) {
	const batchBytes, mostBatches = 1 << 20, 256
	sightings := slices.DeleteFunc(slices.Collect(maps.Keys(d.seen.first)), func(s sighting) bool {
		return s.part != rt.Part || s.id != rt.id || s.live != rt.Live || (!s.live && s.hash != rt.Hash)
	})
	if len(sightings) == 0 {
		return nil, nil, nil
	}
	at := d.seen.first[sightings[0]]
	for n := 0; n < mostBatches && !at.Empty(); n++ {
		batch, err := d.source.Read(ctx, d.manifest.Selection, at.Partition, at.From, batchBytes)
		if err != nil {
			return nil, nil, err
		}
		for i := range batch.Records {
			r := &batch.Records[i]
			frame, framed := d.source.Framing(batch.Schemas).Parse(r, rt.Part)
			var index framing.Index
			if framed && rt.Message != "" {
				index, frame.Body = frame.Message(r, rt.Part)
			}
			if in := (payload{frame: frame, body: frame.Body}); framed && frame.ID == rt.id && index == rt.Message && in.inflate() == nil && valid(in.body) == nil {
				return r, in.body, nil
			}
		}
		at.From = batch.Next
	}
	return nil, nil, nil
}
