package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

// A Proof is what Verify found. Its JSON only gains fields.
type Proof struct {
	Job    string `json:"job"`
	Source string `json:"source"`
	Target string `json:"target"`
	// Verdict is "verified"; "partial", if nothing differs and something is Unproven;
	// "differs"; or "unknown", if the comparison could not be made.
	Verdict string `json:"verdict"`
	// Finished means that the job has reached the end of its range.
	Finished bool `json:"finished"`

	Read    int64 `json:"read"`    // of the source, up to the checkpoints
	Matched int64 `json:"matched"` // of the target and the rejects topic

	Missing   int64 `json:"missing"`
	Extra     int64 `json:"extra"`
	Changed   int64 `json:"changed"`
	Reordered int64 `json:"reordered"`

	// These are no differences.
	Repeated  int64 `json:"repeated"`  // further copies, by an at-least-once job
	Compacted int64 `json:"compacted"` // gone, as compaction may leave them
	Drained   int64 `json:"drained"`   // rejects that a drain has published since
	Others    int64 `json:"others"`    // not the job's

	Differences []Difference `json:"differences"`
	Unproven    []string     `json:"unproven"`
	Findings    []Finding    `json:"findings"`

	// Jobs has the proof of each topic, if the plan is for several. The counts are then
	// their sums, and the verdict the worst.
	Jobs []*Proof `json:"jobs,omitempty"`

	Error string `json:"error,omitempty"`
	Hint  string `json:"hint,omitempty"`
}

// A Difference is a record that is not as the plan has it.
type Difference struct {
	Kind      string `json:"kind"` // "missing", "extra", "changed" or "reordered"
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    *int64 `json:"offset,omitempty"` // nil for a missing record
	Source    string `json:"source,omitempty"` // topic/partition/offset, if it is known
	Detail    string `json:"detail"`
}

const (
	kindMissing   = "missing"
	kindExtra     = "extra"
	kindChanged   = "changed"
	kindReordered = "reordered"
)

// Verify computes the output of a plan's job again, up to its checkpoints, and compares
// it with what the target and the rejects topic hold. It writes nothing, and disturbs no
// run. Options.Limit bounds the differences that are listed for a job; all are counted.
//
// The proof is never nil. Any difference is an error.
func Verify(ctx context.Context, p *Plan, o Options) (*Proof, error) {
	var proofs []*Proof
	var errs []error
	err := eachJob(ctx, p.plan, o, func(r *runner) error {
		proof := newProof(r.plan)
		err := r.verify(ctx, proof, cmp.Or(o.Limit, 1000))
		proof.Findings = r.report.Findings
		proof.conclude(err)
		if err != nil && p.plan.Several() {
			err = fmt.Errorf("%s: %w", r.plan.Source.Topic, err)
		}
		proofs, errs = append(proofs, proof), append(errs, err)
		return ctx.Err()
	})
	if !p.plan.Several() && proofs != nil {
		return proofs[0], errs[0]
	}
	sum := newProof(p.plan)
	for _, one := range proofs {
		sum.include(one)
	}
	if err = cmp.Or(err, errors.Join(errs...)); err != nil && sum.differences() > 0 && ctx.Err() == nil {
		err = errors.New(err.Error()) // a difference decides the exit code, whatever else was refused
	}
	sum.conclude(err)
	return sum, err
}

// eachJob visits the jobs of a plan in turn, for a command that looks back at them.
func eachJob(ctx context.Context, p *plan.Plan, o Options, visit func(*runner) error) error {
	o = o.withDefaults()
	o.DryRun, o.Follow, o.Limit, o.Shard, o.Shards = false, false, 0, 0, 1
	if p.Drains() {
		return fault.WithHint(fault.Refusedf("a drain has no fixed range, so its output cannot be computed again"), "reprise dlq ls shows what is drained and what is pending")
	}
	if err := o.check(p); err != nil {
		return err
	}
	s, err := connect(ctx, o, p.Source.Archive)
	if err != nil {
		return err
	}
	defer s.close()
	plans, err := s.plansOf(ctx, p)
	for i := 0; err == nil && i < len(plans); i++ {
		err = visit(newRunner(s, plans[i], o, newReport(plans[i], o)))
	}
	return err
}

func (r *runner) verify(ctx context.Context, proof *Proof, listed int64) error {
	x, err := r.examine(ctx)
	if err != nil {
		return err
	}
	x.Proof, x.listed = *proof, listed
	err = x.compare(ctx)
	if *proof = x.Proof; err != nil || proof.differences() == 0 {
		return err
	}
	err = fmt.Errorf("the output of job %s differs from its plan in %s", proof.Job, units.Plural(proof.differences(), "record"))
	if proof.Changed > 0 {
		return fault.WithHint(err, "if the plan was mended in mid-run, what was published before that shows as changed")
	}
	return err
}

func newProof(p *plan.Plan) *Proof {
	return &Proof{
		Job: p.Name, Source: cmp.Or(p.Source.Topic, strings.Join(p.Source.Topics, ",")), Target: p.Target.Topic,
		Differences: []Difference{}, Unproven: []string{}, Findings: []Finding{},
	}
}

func (p *Proof) differences() int64 { return p.Missing + p.Extra + p.Changed + p.Reordered }

func (p *Proof) conclude(err error) {
	switch {
	case p.differences() > 0:
		p.Verdict = "differs"
	case err != nil:
		p.Verdict = "unknown"
	case len(p.Unproven) > 0:
		p.Verdict = "partial"
	default:
		p.Verdict = "verified"
	}
	if err != nil {
		p.Error, p.Hint = err.Error(), fault.Hint(err)
	}
}

func (p *Proof) include(one *Proof) {
	p.Finished = one.Finished && (p.Finished || p.Jobs == nil)
	p.Jobs = append(p.Jobs, one)
	from := one.counts()
	for i, n := range p.counts() {
		*n += *from[i]
	}
	p.Differences = append(p.Differences, one.Differences...)
	for _, doubt := range one.Unproven {
		p.Unproven = append(p.Unproven, one.Source+": "+doubt)
	}
	for _, finding := range one.Findings {
		finding.Topic = one.Source
		p.Findings = append(p.Findings, finding)
	}
}

func (p *Proof) counts() []*int64 {
	return []*int64{&p.Read, &p.Matched, &p.Missing, &p.Extra, &p.Changed, &p.Reordered, &p.Repeated, &p.Compacted, &p.Drained, &p.Others}
}
