package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/match"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// An examination is the pipeline of a job that has run, with a comparison for its sink.
type examination struct {
	*preparation
	state, latest job.State // before and after the outputs' ends were taken
	outputs       []*output // the target first
	listed        int64     // the most differences that are named
	trace         *trace    // if it is set, it is told where each record is in the target

	evidence
	examined map[outlet]bool // read to the end, by some pass
}

// An outlet is one partition of an output.
type outlet struct {
	*output
	partition int32
}

// evidence is what the passes have found. One that fails is undone by putting back a copy.
type evidence struct {
	Proof
	unlabelled int64 // records of a target with no provenance that nothing accounts for

	// What could not be decided.
	orphans, unsorted, unsure, shuffled int64
	twins                               int64 // drained, and equal to another
	orphanage                           []Difference
	divided                             bool // equal records may have been paired in two passes
}

// compare examines all of the job's output.
func (x *examination) compare(ctx context.Context) error {
	x.examined = map[outlet]bool{}
	partitions, shards := x.manifest.Selection.Partitions(), int32(max(x.manifest.Shards, 1))
	// Shards drift apart, so it is between them that the partitions are best divided.
	slices.SortStableFunc(partitions, func(a, b int32) int { return cmp.Compare(a%shards, b%shards) })
	if err := x.divide(ctx, partitions); err != nil {
		return err
	}
	if err := x.pass(ctx, nil); err != nil {
		return err
	}
	x.sumUp()
	return nil
}

// divide compares the output of some source partitions, in as few passes as memory allows.
func (x *examination) divide(ctx context.Context, partitions []int32) error {
	before, undo := x.evidence, x.trace.save()
	err := x.pass(ctx, partitions)
	if !errors.Is(err, match.ErrCrowded) {
		return err
	}
	undo()
	x.evidence = before
	x.divided = x.divided || x.shared(x.outputs[0])
	if err := x.divide(ctx, partitions[:len(partitions)/2]); err != nil {
		return err
	}
	return x.divide(ctx, partitions[len(partitions)/2:])
}

// shared reports whether a partition of an output has records of several of the source's.
func (x *examination) shared(out *output) bool {
	partitions := x.manifest.Selection.Partitions()
	return len(partitions) > 1 && slices.Max(partitions) >= out.spread
}

// pass compares the output of some source partitions. With none, it looks through the
// outlets that nothing was due in.
func (x *examination) pass(ctx context.Context, partitions []int32) error {
	p := x.newPass(partitions)
	offsets := maps.Clone(x.manifest.Selection.Offsets)
	maps.DeleteFunc(offsets, func(partition int32, _ record.Range) bool { return !p.sources[partition] })
	err := x.recompute(ctx, offsets, func(s step) error {
		if x.Read++; x.Read%reportEvery == 0 {
			x.options.Progress(Progress{Done: x.Read, Total: x.state.Checkpoint.Counts.Read})
		}
		return x.expected(s, func(to outlet, e match.Entry) error { return p.cursors[to].Expect(ctx, e) })
	})
	for i := 0; err == nil && i < len(p.order); i++ {
		err = p.order[i].finish(ctx)
	}
	if err != nil {
		return err
	}
	return p.sortStrays(ctx)
}

// recompute takes some offsets of the source through the job's pipeline.
func (x *examination) recompute(ctx context.Context, offsets map[int32]record.Range, visit func(step) error) error {
	t := tally{preparation: x.preparation, Checkpoint: job.Checkpoint{}.Clone()}
	for partition, r := range offsets {
		t.Positions[partition] = r.From
	}
	if err := t.recall(ctx); err != nil {
		return err
	}
	sel := x.manifest.Selection
	sel.Offsets = offsets
	steps := x.stream(ctx, sel, nil, x.newConverter)
	defer steps.Close()
	for {
		s, more, err := t.next(steps)
		if err == nil && s.Record != nil {
			err = visit(s)
		}
		if err != nil || !more {
			return err
		}
	}
}

// expected visits the records that a step has written.
func (x *examination) expected(s step, visit func(outlet, match.Entry) error) error {
	o, out := s.Result, x.outputs[0]
	switch {
	case !o.leaves(), o.rejection != nil && x.rejects == nil: // a job stops at that, so it had another plan
		return nil
	case o.rejection != nil:
		out = x.outputs[1]
	}
	for _, m := range append([]kafka.Message{o.message}, o.extras().more...) {
		e := out.entry(&record.Record{Key: m.Key, Value: m.Value, Headers: m.Headers, Timestamp: m.Timestamp})
		e.From = match.Origin{Partition: s.Partition, Offset: s.Record.Offset}
		if err := visit(outlet{out, m.Partition}, e); err != nil {
			return err
		}
	}
	return nil
}

func (out *output) entry(r *record.Record) match.Entry {
	timestamp, ignored := r.Timestamp, ""
	if out.stamped {
		timestamp = 0
	}
	if out.labelled {
		ignored = header.Message // its wording is that of a release
	}
	_, drained := r.Header(header.Attempts)
	return match.Entry{Print: match.PrintOf(r.Key, r.Value, r.Headers, timestamp, ignored), From: match.Nowhere, Offset: r.Offset, Drained: drained}
}

// note counts a difference, and lists it if there is room.
func (x *examination) note(count *int64, d Difference) {
	if *count++; int64(len(x.Differences)) < x.listed {
		x.Differences = append(x.Differences, d)
	}
}

func (x *examination) difference(kind string, at outlet, e match.Entry, detail string) Difference {
	d := Difference{Kind: kind, Topic: at.Name, Partition: at.partition, Source: x.place(e.From), Detail: detail}
	if kind != kindMissing {
		d.Offset = &e.Offset
	}
	return d
}

func (x *examination) place(from match.Origin) string {
	if from == match.Nowhere {
		return ""
	}
	return header.Place{Topic: x.plan.Source.Topic, Partition: from.Partition, Offset: from.Offset}.String()
}

// sumUp decides what only the totals can, and says what has not been proved.
func (x *examination) sumUp() {
	doubt := func(applies bool, format string, args ...any) {
		if applies {
			x.Unproven = append(x.Unproven, fmt.Sprintf(format, args...))
		}
	}
	records := func(n int64) string { return units.Plural(n, "record") }
	checkpoint, target := x.state.Checkpoint, x.outputs[0]
	gone := checkpoint.Counts.Read - x.Read
	if gone <= 0 { // then the source has all that it had, and the orphans never had an origin
		x.Extra += x.orphans
		x.Differences = append(x.Differences, x.orphanage[:min(int64(len(x.orphanage)), x.listed-int64(len(x.Differences)))]...)
	}
	x.Finished, x.Others = checkpoint.Done, x.Others+max(x.unlabelled, 0)

	doubt(!x.Finished, "the job has not finished: it has read %s of %s", units.Count(checkpoint.Counts.Read), records(x.manifest.Census.Records))
	doubt(gone > 0, "the source no longer has %s that the job read, so %s of the output could not be compared", records(gone), records(x.orphans))
	doubt(x.unlabelled > 0, "with no provenance, %s in %s cannot be told from other producers'", records(x.unlabelled), target.Name)
	doubt(x.Compacted > 0, "compaction has taken %s, which could not be compared", records(x.Compacted))
	doubt(x.unsure > 0, "%s are not there, and it takes more --memory to tell whether compaction took them", records(x.unsure))
	doubt(x.unsorted > 0, "%s may be repeats, and it takes more --memory to tell", records(x.unsorted))
	doubt(x.shuffled > 0, "%s may be out of order; with no provenance, they may as well be equal records from elsewhere", records(x.shuffled))
	doubt(x.twins > 0, "%s has a second copy of %s that a drain published: a duplicate, unless a function made equal pieces", target.Name, records(x.twins))
	doubt(x.divided && !target.labelled, "with no provenance, one record may have passed for equal ones of several source partitions; more --memory would tell")
	doubt(x.state.Generation > 0 && slices.ContainsFunc(x.manifest.Marks[target.Name], func(mark int64) bool { return mark > 0 }),
		"the job was reset, and what it had published to %s before that was not examined", target.Name)
	for _, out := range x.outputs {
		doubt(out.hidden, "an open transaction hides the end of %s", out.Name)
	}
}
