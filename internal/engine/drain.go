package engine

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/dlq"
	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/upcast"
)

// A drain is what a job whose source is a dead-letter topic has besides a replay's.
//
// It never finishes and never resumes: each run is a job of its own, over the letters
// that the topic's ledger does not have.
type drain struct {
	*preparation
	reader  *dlq.Reader
	origins *source.Origins
	past    past
	// replays are those of the target cluster, by name, and rebuilds those whose output still stands.
	replays  map[string]replayed
	rebuilds map[sourceAndTarget][]replayed
	// screen rules letters out before they are decoded.
	screen *upcast.Upcaster
	// ledger is as this run last read it, and does not change while a stream is open.
	ledger *job.Ledger
	// dense means that an offset without a record can never have one, from any source.
	dense bool

	// overrun is where the ledger has offsets that the topic does not.
	overrun []source.Gap

	// What the survey found.
	legs       map[way]*leg
	order      []*leg
	topics     map[string]*destination
	unfetched  *job.Ledger // the hollow letters whose originals it could not have
	duplicates *job.Ledger // nil unless a contract has an identity
	repeats    int64       // how many those are
	recency    *recency    // nil unless a destination is compacted
}

func (r *runner) runDrain(ctx context.Context) error {
	d, err := r.openDrain(ctx)
	if err == nil {
		err = d.preflight(ctx)
	}
	if err == nil {
		err = d.refusal()
	}
	if err != nil {
		return err
	}
	// With nothing to send, the letters are only counted, and a drain in progress goes on.
	if r.options.DryRun || (len(d.sending()) == 0 && d.overrun == nil) {
		return d.dryRun(ctx)
	}
	for _, l := range d.sending() {
		if err := l.register(ctx); err != nil {
			return err
		}
	}
	if err := d.provision(ctx); err != nil {
		return err
	}
	return (&publisher{preparation: d.preparation}).run(ctx)
}

// openDrain finds the dead-letter topic and reads its ledger.
func (r *runner) openDrain(ctx context.Context) (_ *drain, err error) {
	p := &preparation{runner: r, manifest: r.newManifest()}
	d := &drain{preparation: p, reader: dlq.NewReader(r.plan.Source.Dialect), legs: map[way]*leg{}, topics: map[string]*destination{}, unfetched: job.NewLedger()}
	p.drain = d
	// The ledger first: it cannot then be ahead of the topic. It only grows, so one that
	// is stale makes the survey cover too much, and never too little.
	if _, err := r.readState(ctx); err != nil {
		return nil, err
	}
	config, err := r.sourceConfig()
	if err != nil {
		return nil, err
	}
	d.origins = source.NewOrigins(config)
	if r.plan.Quarantine { // that is where a replay puts its rejects
		config.Cluster = r.target
	}
	lives, err := source.Lives(ctx, config)
	if err != nil {
		return nil, err
	}
	p.source = lives[len(lives)-1]
	p.checkSourceID()
	if d.ledger, err = r.store.Ledger(p.source.Topic); err != nil {
		return nil, err
	}
	return d, d.noteEarlier(lives[:len(lives)-1])
}

func (d *drain) preflight(ctx context.Context) error {
	d.screen = d.compileSpec(nil, upcast.Spec{Where: d.plan.Source.Where, Schemaless: true}, "")
	if err := d.checkNamedTopics(ctx); err != nil || d.mistakes != nil {
		return err
	}
	if err := d.fixRange(ctx); err != nil || d.mistakes != nil {
		return err
	}
	d.skipDrained()
	if err := d.readPast(ctx); err != nil {
		return err
	}
	if err := d.survey(ctx); err != nil {
		return err
	}
	d.setManifest(&d.manifest)
	var outputs []*destination
	for _, l := range d.sending() {
		if !slices.Contains(outputs, l.output) {
			outputs = append(outputs, l.output)
		}
		if err := l.preflight(ctx, len(d.sending()) > 1); err != nil {
			return err
		}
		d.mistakes = append(d.mistakes, l.mistakes...)
		if len(d.sending()) == 1 {
			d.report.To = l.manifest.To
		}
	}
	if err := d.checkOthersHashKeys(ctx, outputs...); err != nil {
		return err
	}
	d.checkWindows()
	if err := d.refusal(); err != nil {
		return err
	}
	if err := d.checkGroups(ctx); err != nil {
		return err
	}
	if err := d.findDuplicates(ctx); err != nil {
		return err
	}
	return d.watchKeys(ctx)
}

// checkNamedTopics checks the topics that the plan names, as opposed to the letters.
func (d *drain) checkNamedTopics(ctx context.Context) (err error) {
	d.output = &destination{}
	if name := d.plan.Target.Topic; d.plan.FixedTarget() {
		if d.output, err = d.describe(ctx, name); err != nil {
			return err
		}
		d.topics[name] = d.output
		if name == d.plan.Source.Topic || internal(name) {
			d.find(Finding{Check: checkSameTopic, Message: name + " is an internal topic, or the one being drained", Hint: "name another topic"})
			return d.refusal()
		}
	}
	if d.plan.Rejects.Topic != "" {
		if d.rejects, err = d.describe(ctx, d.plan.Rejects.Topic); err != nil {
			return err
		}
	}
	if err := d.checkExistence(ctx); err != nil {
		return err
	}
	d.checkRejects()
	if err := d.checkContracts(); err != nil {
		return err
	}
	return d.checkJobTopic(ctx)
}

// fixRange takes the topic as it ends now. Letters that are gone do not stand in the
// way of the rest, and stay pending for a drain that has an archive of them.
func (d *drain) fixRange(ctx context.Context) error {
	m := &d.manifest
	offsets, times := map[int32]record.Range(d.plan.Source.Offsets), d.plan.Source.Times(m.Started)
	if times.Empty() {
		d.mistakes.Addf(d.plan.Locate("source", "until"), plan.EmptyRange)
		return nil
	}
	if err := d.checkFiles(ctx, source.Selection{Offsets: d.source.Whole(offsets), Times: times}); err != nil {
		return err
	}
	sel, short, err := d.source.Select(ctx, offsets, times)
	if err != nil {
		return err
	}
	m.Missing = slices.DeleteFunc(slices.Concat(short.Expired, short.Missing), func(gap source.Gap) bool {
		return d.ledger.Count(gap.Partition, gap.Range) == gap.Until-gap.From
	})
	if len(m.Missing) > 0 {
		d.warnf("%s no longer has %s, and not all of them were drained", d.plan.Source.Topic, listGaps(m.Missing))
	}
	d.warnOfShortfall(source.Shortfall{Undecided: short.Undecided, Beyond: short.Beyond}, times)
	m.Selection, d.report.Partial = sel, d.report.Partial || offsets != nil || times != record.All()
	settings, err := d.source.Settings(ctx)
	d.dense = err == nil && times == record.All() && settings["cleanup.policy"] == "delete"
	d.checkLedger()
	return ctx.Err()
}

// skipDrained spares reading the long runs of letters that the ledger has.
func (d *drain) skipDrained() {
	const worthSkipping = 4096 // offsets
	sel := &d.manifest.Selection
	for _, p := range sel.Partitions() {
		for _, run := range d.ledger.Runs(p, worthSkipping) {
			sel.Gaps = append(sel.Gaps, source.Gap{Partition: p, Range: run})
		}
	}
}

// beyond returns the offsets that a partition of the live topic has not reached.
func (d *drain) beyond(partition int32) record.Range {
	return record.Range{From: d.source.End(partition), Until: math.MaxInt64}
}

// checkLedger finds a topic that was truncated, or recreated where topics have no ids.
func (d *drain) checkLedger() {
	for p := int32(0); d.source.Live() && p < d.source.Topic.Partitions; p++ {
		if n := d.ledger.Count(p, d.beyond(p)); n > 0 {
			d.overrun = append(d.overrun, source.Gap{Partition: p, Range: d.beyond(p)})
			d.find(Finding{
				Check:    checkSourceTruncated,
				Message:  fmt.Sprintf("partition %d of %s ends at offset %d, and %s past that were drained: its log was cut back, and new letters at those offsets would pass for drained", p, d.plan.Source.Topic, d.beyond(p).From, units.Plural(n, "offset")),
				Hint:     "find out what became of the topic",
				Override: "takes those offsets out of the ledger",
			})
		}
	}
}

// sending returns the legs that have letters to convert.
func (d *drain) sending() []*leg {
	return slices.DeleteFunc(slices.Clone(d.order), func(l *leg) bool { return l.obstacle != nil })
}

// settle notes in a ledger that a step's record has left the topic, unless it stays
// pending; and that the offsets before it, from the partition's position, hold nothing.
func (d *drain) settle(ledger *job.Ledger, from int64, s step) {
	passed := record.Range{From: max(from, d.manifest.Selection.Offsets[s.Partition].From), Until: s.Next}
	if s.Record == nil {
		if d.dense && !d.manifest.Selection.Skips(s.Partition, passed.From) {
			ledger.Add(s.Partition, passed)
		}
		return
	}
	own := record.Range{From: s.Record.Offset, Until: s.Record.Offset + 1}
	if d.dense {
		ledger.Add(s.Partition, record.Range{From: passed.From, Until: own.From})
		ledger.Add(s.Partition, record.Range{From: own.Until, Until: passed.Until})
	}
	if s.Result.leaves() {
		ledger.Add(s.Partition, own)
	}
}

// reopen reads the ledger that a claim has made final, and returns a copy to add to.
func (d *drain) reopen() (working *job.Ledger, err error) {
	if d.ledger, err = d.store.Ledger(d.source.Topic); err != nil {
		return nil, err
	}
	working = d.ledger.Clone()
	working.Merge(d.duplicates)
	for _, cut := range d.overrun {
		working.Forget(cut.Partition, cut.From)
	}
	return working, nil
}
