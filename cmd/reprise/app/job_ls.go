package app

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
)

func (in *invocation) jobLsCommand() *cli.Command {
	return in.jobCommand(&cli.Command{
		Name:        "ls",
		Usage:       "list the jobs of a target cluster",
		ArgsUsage:   "[GLOB]",
		UsageText:   "reprise job ls [GLOB] [flags]",
		Description: "The drains of a topic are together the job dlq/TOPIC.\n\nExample:\n   reprise job ls 'orders-*'",
	}, func(c *cli.Context, jobs *engine.Jobs) error {
		all, err := jobs.Status(c.Context, c.Args().Slice()...)
		switch {
		case err != nil:
			return err
		case in.json:
			return printJSON(in, jobList{all})
		case len(all) == 0:
			fmt.Fprintln(in.stdout, "No job has started on this cluster.")
			return nil
		}
		columns := newColumns(in.stdout)
		fmt.Fprintln(columns, "JOB\tSOURCE\tTARGET\t"+standingTitles)
		for _, s := range all {
			fmt.Fprintf(columns, "%s\t%s\t%s\t%s\n", printable(s.Job), printable(s.Source), printable(cmp.Or(s.Target, "-")), standingCells(s.Standing))
		}
		return columns.Flush()
	})
}
