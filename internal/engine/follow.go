package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/retry"
)

// A tail is what has been produced to a job's source since its first start. It has no
// end, so nothing of it is frozen: a checkpoint's positions simply pass the range's.
//
// It is read in stretches, each to the end of its moment. Routes stay read-only while
// one is read: a schema that has none ends the stretch, and preflight runs for the rest.
type tail struct {
	*preparation
	ends     atomic.Pointer[map[int32]int64] // the latest that are known, for the lag
	surveyed map[int32]int64                 // by partition: the routes are complete up to here
	// doubted has when each id was last found not to be framing. It may be registered yet.
	doubted map[framedBy]time.Time
	gaps    []source.Gap // allowed
}

var errNoRoute = errors.New("a record has a schema that the job has not met")

func newTail(p *preparation) *tail {
	t := &tail{preparation: p, surveyed: map[int32]int64{}, doubted: map[framedBy]time.Time{}}
	t.noteEnds(t.source.Topic.Partitions, t.source.End)
	return t
}

// checkFollow refuses what cannot be followed.
func (p *preparation) checkFollow() error {
	switch {
	case !p.options.Follow:
	case !p.source.Live():
		return fault.WithHint(fault.Refusedf("--follow needs the live topic %s", p.plan.Source.Topic), "pass --brokers for the cluster that has it")
	case p.output.is(p.source.Topic):
		return fault.Refusedf("a job that followed %s would read its own output for ever", p.output.Name)
	}
	return nil
}

// noteEnds returns the ends of those partitions that this run follows.
func (t *tail) noteEnds(partitions int32, end func(partition int32) int64) map[int32]int64 {
	ends := map[int32]int64{}
	for p := range partitions {
		if _, named := t.plan.Source.Offsets[p]; t.owns(p) && (named || t.plan.Source.Offsets == nil) {
			ends[p] = end(p)
		}
	}
	t.ends.Store(&ends)
	return ends
}

// watchEnds keeps the lag true during a pause or a long stretch. It bears with errors,
// which the next stretch will meet too.
func (t *tail) watchEnds(ctx context.Context) {
	cluster, err := t.sourceCluster()
	for err == nil && retry.Sleep(ctx, beatEvery/3) == nil {
		if now, err := cluster.Status(ctx, t.plan.Source.Topic); err == nil {
			t.noteEnds(now.Topic.Partitions, func(p int32) int64 { return now.Offsets[p].Until })
		}
	}
}

// start returns where a partition's tail begins. A manifest need not have Ends: its
// selection then serves, as it is trimmed to records that it knows to be all.
func (t *tail) start(p int32) int64 {
	if end, recorded := t.manifest.Ends[p]; recorded {
		return end
	}
	if selected, has := t.manifest.Selection.Offsets[p]; has {
		return selected.Until
	}
	if p >= t.manifest.Source.Partitions {
		return 0
	}
	return max(t.source.Start(p), t.plan.Source.Offsets[p].From)
}

// behind returns how many offsets the source had past those positions, when last seen.
// It may be called beside a stretch.
func (t *tail) behind(positions map[int32]int64) (n int64) {
	for p, end := range *t.ends.Load() {
		at, begun := positions[p]
		if selected, has := t.manifest.Selection.Offsets[p]; !begun && has {
			at = selected.From
		} else if !begun || at >= selected.Until {
			at = max(at, t.manifest.Ends[p])
		}
		n += max(end-at, 0)
	}
	return n
}

// next waits for records past the positions, and starts to read them. Puzzled means
// that the last stretch ended at a schema with no route.
func (t *tail) next(ctx context.Context, positions map[int32]int64, puzzled bool) (*stream, error) {
	for {
		if err := t.source.Refresh(ctx); err != nil {
			return nil, err
		}
		sel := source.Selection{Offsets: map[int32]record.Range{}, Times: t.manifest.Selection.Times, Gaps: t.gaps}
		for p, end := range t.noteEnds(t.source.Topic.Partitions, t.source.End) {
			sel.Offsets[p] = record.Range{From: t.start(p), Until: end}
		}
		if sel = sel.After(positions); len(sel.Offsets) > 0 {
			if err := t.check(ctx, &sel, puzzled); err != nil {
				return nil, err
			}
			return t.stream(ctx, sel, t.prepareBatch, t.newConverter), nil
		}
		if err := retry.Sleep(ctx, pollEvery); err != nil {
			return nil, err
		}
	}
}

// check is preflight for a stretch.
func (t *tail) check(ctx context.Context, sel *source.Selection, puzzled bool) error {
	if len(t.source.Missing(*sel)) > 0 {
		if err := t.source.Reload(ctx); err != nil { // an archiver may have been quicker
			return err
		}
		missing := t.source.Missing(*sel)
		t.findGaps(missing)
		t.gaps = slices.Concat(t.gaps, missing)
		sel.Gaps = t.gaps
	}
	if last := slices.Max(sel.Partitions()); last >= t.manifest.Source.Partitions {
		t.checkPartitions(t.source.Topic.Partitions)
	}
	if err := t.refusal(); err != nil {
		return stoppedFollowing(err)
	}
	if puzzled {
		return t.surveyRest(ctx, *sel)
	}
	return nil
}

// stoppedFollowing drops a refusal's claim that nothing was written.
func stoppedFollowing(refusal error) error {
	errorf, cause := fmt.Errorf, refusal.Error()
	if errors.Is(refusal, fault.ErrHistory) {
		errorf = fault.Historyf
	}
	if errors.Is(refusal, errPreflight) {
		cause = "it does not pass preflight"
	}
	return fault.WithHint(errorf("%w before the next part of the source: %s", errStopped, cause), "what precedes it is published; mend that, and run the same command again")
}

// surveyRest finds out what the ids in sel mean.
func (t *tail) surveyRest(ctx context.Context, sel source.Selection) error {
	if t.sourceRegistry != nil {
		t.sourceRegistry.Forget()
	}
	census, _, err := t.source.Survey(ctx, sel, source.SurveyOptions{Expected: t.expected(), Workers: t.workers(), Progress: func(_, _ int64) {}})
	if err != nil {
		return err
	}
	for p, offsets := range sel.Offsets {
		t.surveyed[p] = offsets.Until
	}
	maps.DeleteFunc(t.doubted, func(_ framedBy, at time.Time) bool { return time.Since(at) > doubtLasts })
	known, news := t.routing.uses(), false
	for _, use := range census.Schemas {
		if !use.Framing() {
			id, _ := framing.ParseID(use.ID)
			t.doubted[framedBy{part: use.Part, id: id}] = time.Now()
		} else if !slices.ContainsFunc(known, use.Same) {
			known, news = append(known, use), true
		}
	}
	if !news {
		return nil
	}
	if err = t.reroute(ctx, known); err != nil {
		clear(t.surveyed) // or a run that is steered just now would go on without the routes
	}
	return err
}

const doubtLasts = time.Minute

// reroute makes the routes anew, for those uses.
func (t *tail) reroute(ctx context.Context, known []source.SchemaUse) (err error) {
	if t.targetRegistry != nil {
		t.targetRegistry.Forget()
	}
	fresh := &preparation{runner: t.runner, earlier: job.State{Manifest: &t.manifest}, manifest: t.manifest, source: t.source, output: t.output, rejects: t.rejects}
	fresh.manifest.Census.Schemas = known
	if err = fresh.compile(ctx); err == nil && fresh.mistakes == nil {
		err = fresh.route(ctx)
	}
	if err != nil {
		return err
	}
	if err := fresh.refusal(); err != nil {
		return stoppedFollowing(err)
	}
	if err := fresh.register(ctx); err != nil {
		return err
	}
	t.routing = fresh.routing
	return nil
}

// prepareBatch fails with errNoRoute for a batch that the routes may not cover.
func (t *tail) prepareBatch(_ context.Context, batch *source.Batch) ([]outcome, error) {
	for i := range batch.Records {
		r := &batch.Records[i]
		for _, part := range framing.Parts {
			if r.Offset >= t.surveyed[r.Partition] && !t.covers(r, part, batch.Schemas) {
				return nil, errNoRoute
			}
		}
	}
	return make([]outcome, len(batch.Records)), nil
}

// covers reports whether a survey has met the id of a part of r, if it has one, in that meaning.
func (t *tail) covers(r *record.Record, part framing.Part, schemas map[string]string) bool {
	frame, framed := t.source.Framing(schemas).Parse(r, part)
	key := framedBy{part: part, id: frame.ID}
	if at, doubted := t.doubted[key]; !framed || (doubted && time.Since(at) < doubtLasts) {
		return true
	}
	return slices.ContainsFunc(t.routing.routes[key], func(known *route) bool {
		if known.Message != "" {
			if index, _ := frame.Message(r, part); index != known.Message {
				return false
			}
		}
		return known.Framing() && known.Live == (schemas == nil) && (known.Live || known.Hash == schemas[known.ID])
	})
}

// uses returns the ids that are routed as framing.
func (rt *routing) uses() (uses []source.SchemaUse) {
	for key, routes := range rt.routes {
		for _, r := range routes {
			if r.Message == key.index && r.Framing() {
				uses = append(uses, r.SchemaUse)
			}
		}
	}
	return uses
}
