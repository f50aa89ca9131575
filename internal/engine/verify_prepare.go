package engine

import (
	"context"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// lookingBack has the checks that say whether a job's output can be computed again, each
// with what it then means to allow it. The others are about whether to write it.
var lookingBack = map[string]string{
	checkPlanChanged:     "compares the output with this plan",
	checkHashKey:         "compares the output with this key's hashes",
	checkSchemaChanged:   "compares the output with the ids as they are now",
	checkTargetRecreated: "compares what the topic holds now",
	checkGap:             "compares the rest",
	checkDamaged:         "takes them for missing",
	checkColdStorage:     "takes them for missing",
}

// started returns the state of a job that must have run.
func (r *runner) started(ctx context.Context) (job.State, error) {
	state, err := r.store.Read(ctx)
	if err == nil && state.Manifest == nil {
		err = fault.WithHint(fault.Refusedf("no job %s has started on this cluster", r.plan.Name),
			"give the plan and the flags that the replay had; reprise job ls lists the jobs")
	}
	return state, err
}

// examine prepares a job that has run, to compute what it has committed once more.
func (r *runner) examine(ctx context.Context) (*examination, error) {
	state, err := r.started(ctx)
	if err != nil {
		return nil, err
	}
	r.options.Allow = slices.Concat(r.options.Allow, slices.DeleteFunc(slices.Clone(checks), func(name string) bool { return lookingBack[name] != "" }))
	// With no checkpoint, preflight takes the whole selection to be still to come.
	p := &preparation{runner: r, earlier: job.State{Manifest: state.Manifest}, manifest: *state.Manifest}
	if err := p.prepareAgain(ctx, state.Checkpoint.Positions); err != nil {
		return nil, err
	}
	r.report.Findings = slices.DeleteFunc(r.report.Findings, func(f Finding) bool { return f.Allowed && lookingBack[f.Check] == "" })
	for i, f := range r.report.Findings {
		if f.Override != "" {
			r.report.Findings[i].Override = lookingBack[f.Check]
		}
	}
	if err := p.refusal(); err != nil {
		return nil, err
	}
	if len(p.registrations) > 0 {
		return nil, fault.WithHint(fault.Refusedf("%s is not registered under subject %s at the target", p.registrations[0].what, p.registrations[0].subject),
			"check that --target-registry, or else --registry, is the one that the job ran with")
	}
	x := &examination{preparation: p, state: state}
	return x, x.openOutputs(ctx)
}

func (p *preparation) prepareAgain(ctx context.Context, positions map[int32]int64) (err error) {
	if err := p.findDestinations(ctx); err != nil || !p.checkJob() {
		return err
	}
	p.log = slog.New(slog.DiscardHandler) // the other warnings are for a run
	if p.source, err = p.openSource(ctx); err != nil || !p.checkSourceID() {
		return err
	}
	if err := p.checkContracts(); err != nil {
		return err
	}
	if err := p.compile(ctx); err != nil || p.mistakes != nil {
		return err
	}
	m, followed := &p.manifest, p.manifest.Selection
	followed.Offsets = map[int32]record.Range{}
	covered := map[int32]record.Range{}
	for partition, position := range positions {
		beyond := record.Range{From: (&tail{preparation: p}).start(partition), Until: position}
		selected, has := m.Selection.Offsets[partition]
		if !has {
			selected = beyond
		}
		if selected.Until = position; !selected.Empty() {
			covered[partition] = selected
		}
		if !beyond.Empty() {
			followed.Offsets[partition] = beyond
		}
	}
	m.Selection.Offsets = covered
	if err := p.checkRest(ctx); err != nil {
		return err
	}
	followed.Gaps = m.Selection.Gaps
	census, _, err := p.survey(ctx, followed)
	if err != nil {
		return err
	}
	m.Census.Schemas = slices.Concat(m.Census.Schemas, slices.DeleteFunc(census.Schemas, func(use source.SchemaUse) bool {
		return !use.Framing() || slices.ContainsFunc(m.Census.Schemas, use.Same)
	}))
	return p.route(ctx)
}

// An output is a topic that a job has written to, as it is now.
type output struct {
	kafka.Topic
	written []record.Range // by partition: from where the job began, to what can be read
	lost    []bool         // by partition: it has lost some of those offsets
	hidden  bool           // an open transaction hides its end

	labelled, compacted, stamped bool
	// spread is how many partitions a source partition's number is taken modulo; 0 if keys decide.
	spread int32
}

func (x *examination) openOutputs(ctx context.Context) error {
	m, counts := x.state.Manifest, x.state.Checkpoint.Counts
	if counts.Reasons[reasonTooLarge]+counts.Reasons[reasonNullKey]+counts.Reasons[reasonTimestamp] > 0 && x.output.exists {
		if _, err := x.target.Settings(ctx, x.output.Name); err != nil { // they decided those, so a warning will not do
			return err
		}
	}
	for _, d := range x.destinations() {
		if !d.exists {
			return fault.Refusedf("topic %s does not exist", d.Name)
		}
		was := m.Target
		if d == x.rejects {
			was = m.Rejects
		}
		out, err := openOutput(ctx, x.target, d.Topic, m)
		if err != nil {
			return err
		}
		out.compacted = d.settings.Policy("compact")
		d.settings = settingsThen(d.settings, m, counts)
		// Partitions that were added since count only for those that a followed source has gained.
		keeps := d == x.rejects || x.plan.Target.Partitioner == plan.SamePartition
		if was.Partitions > 0 && (!keeps || m.Source.Partitions > was.Partitions) {
			d.Partitions = min(d.Partitions, was.Partitions)
		}
		if keeps {
			out.spread = d.Partitions
		}
		out.labelled = d == x.rejects || x.plan.Target.Provenance
		out.stamped = d == x.rejects || x.plan.Target.Timestamps != plan.KeepTimestamps || d.stampsOnAppend()
		x.outputs = append(x.outputs, out)
	}
	// Whatever can be read by now has its checkpoint in this state, if it ever gets one.
	var err error
	x.latest, err = x.store.Read(ctx)
	return err
}

// openOutput gives the transactions that are open on a topic a moment to end.
func openOutput(ctx context.Context, cluster *kafka.Client, topic kafka.Topic, m *job.Manifest) (*output, error) {
	const patience = 3 * time.Second
	written, ends, err := cluster.Settled(ctx, topic, patience)
	out := &output{Topic: topic, written: written, lost: make([]bool, len(written))}
	marks := make([]int64, len(written))
	if topic.ID == m.Target.ID || topic.ID == m.Rejects.ID {
		copy(marks, m.Marks[topic.Name])
	}
	for p, mark := range marks {
		out.hidden = out.hidden || written[p].Until < ends[p]
		out.lost[p], written[p].From = written[p].From > mark, max(written[p].From, mark)
	}
	return out, err
}

// settingsThen returns the settings under which a topic turned the job's records away.
// They may have changed, and the records have aged; but the counts say which had any effect.
func settingsThen(now kafka.Settings, m *job.Manifest, counts job.Counts) kafka.Settings {
	then := map[string]string{}
	maps.Copy(then, now.Effective)
	if m.Deferred[timestampType] != "" {
		delete(then, timestampType)
	}
	if counts.Reasons[reasonTooLarge] == 0 {
		then["max.message.bytes"] = strconv.Itoa(math.MaxInt32)
	}
	if counts.Reasons[reasonNullKey] == 0 {
		delete(then, "cleanup.policy")
	}
	aged := time.Since(m.Started).Milliseconds()
	for key, shift := range map[string]int64{ageLimits[0]: aged, ageLimits[1]: aged, "message.timestamp.after.max.ms": -aged} {
		if ms, set := now.Int(key); set && ms < kafka.MaxTimestamp && counts.Reasons[reasonTimestamp] > 0 && m.Deferred[key] == "" {
			then[key] = strconv.FormatInt(ms+shift, 10)
		} else {
			delete(then, key)
		}
	}
	return kafka.Settings{Effective: then}
}
