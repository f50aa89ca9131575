package app

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/units"
)

// lookBackFlags are those of a command that computes a job's output again.
func lookBackFlags() []cli.Flag {
	flags := []cli.Flag{
		list(&cli.StringSliceFlag{Name: "allow", Usage: "go on past the `CHECK` of that name; repeat it for several"}),
		memoryFlag(), jsonFlag(),
	}
	return slices.Concat(flags, sourceFlags(), targetFlags(), replayFlags.flags())
}

func (in *invocation) lookBackOptions(c *cli.Context) (engine.Options, error) {
	o, err := in.jobOptions(c)
	o.Progress = func(p engine.Progress) { in.console.progress("reading", p.Done, p.Total, "") }
	return o, err
}

func (in *invocation) jobVerifyCommand() *cli.Command {
	return &cli.Command{
		Name:      "verify",
		Usage:     "prove that the target and the rejects topic hold what the plan says",
		ArgsUsage: "[PLAN]",
		UsageText: "reprise job verify PLAN [flags]\nreprise job verify --topic TOPIC --to TOPIC [flags]",
		Description: `Computes the job's output again, up to its checkpoints, and compares it with what is
there. It names each missing, extra, changed or reordered record, and exits 1 on any.
It writes nothing, and a run may go on beside it. Give it the replay's plan and flags.

Examples:
   reprise job verify rebuild.yaml
   reprise job verify --archive s3://lake/kafka --topic '*' --to '{topic}'`,
		Flags:           append([]cli.Flag{&cli.StringFlag{Name: "limit", Usage: "list at most this `COUNT` of a job's differences, in place of 1000; all are counted"}}, lookBackFlags()...),
		HideHelpCommand: true,
		Action:          in.jobVerify,
	}
}

func (in *invocation) jobVerify(c *cli.Context) error {
	if !namesReplay(c) {
		return misusef(c, "job verify needs the replay's plan file, or its --topic and --to")
	}
	plan, err := loadPlan(c)
	if err != nil {
		return err
	}
	options, err := in.lookBackOptions(c)
	if err != nil {
		return err
	}
	proof, err := engine.Verify(c.Context, plan, options)
	in.console.endProgress()
	in.console.findings(proof.Findings)
	if in.json {
		return errors.Join(err, printJSON(in, proof))
	}
	if proof.Jobs == nil {
		printProof(in.stdout, proof)
	}
	for _, one := range proof.Jobs {
		printProof(in.stdout, one)
	}
	return err
}

func printProof(w io.Writer, p *engine.Proof) {
	verdict := map[string]string{"verified": "is verified", "partial": "is verified in part", "differs": "differs from its plan"}[p.Verdict]
	if verdict == "" {
		return
	}
	for _, d := range p.Differences {
		at := fmt.Sprintf("%s/%d", d.Topic, d.Partition)
		if d.Offset != nil {
			at += fmt.Sprintf(" offset %d", *d.Offset)
		}
		fmt.Fprintf(w, "%-9s  %s, from %s: %s\n", d.Kind, at, cmp.Or(d.Source, "nowhere"), d.Detail)
	}
	if rest := p.Missing + p.Extra + p.Changed + p.Reordered - int64(len(p.Differences)); rest > 0 {
		fmt.Fprintf(w, "and %s more, which a higher --limit lists\n", units.Count(rest))
	}
	counts := []string{units.Count(p.Read) + " read", units.Count(p.Matched) + " matched"}
	names := []string{"missing", "extra", "changed", "reordered", "repeated (at least once)", "compacted", "drained since", "of other producers"}
	for i, n := range []int64{p.Missing, p.Extra, p.Changed, p.Reordered, p.Repeated, p.Compacted, p.Drained, p.Others} {
		if n > 0 {
			counts = append(counts, units.Count(n)+" "+names[i])
		}
	}
	fmt.Fprintf(w, "Job %s %s: %s.\n", printable(p.Job), verdict, strings.Join(counts, ", "))
	for _, doubt := range p.Unproven {
		fmt.Fprintf(w, "  Not proved: %s.\n", doubt)
	}
}
