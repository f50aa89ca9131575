// Package app is reprise's command line, for a main package to call.
//
// Results go to standard output; progress, logs and errors to standard error.
package app

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // expressions may name a zone, and a container may have no list of them

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/cmd/reprise/app/internal/inert"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/upcast"
)

// Main runs the command that the process was given, and returns its exit code.
// SIGINT or SIGTERM stops it cleanly; a second one ends the process at once.
func Main() int { return MainWith(nil) }

// MainWith is Main for a program whose plans may name these Go functions.
func MainWith(funcs map[string]upcast.Func) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	in := newInvocation(os.Stdout, os.Stderr, os.Getenv)
	in.funcs = funcs
	return in.run(ctx, os.Args[1:])
}

// An invocation is one command line and its surroundings.
type invocation struct {
	stdout  io.Writer
	console *console
	getenv  func(string) string
	funcs   map[string]upcast.Func

	json     bool // --json was given
	answered bool // and the one document has been printed
	outcome  outcome
}

func newInvocation(stdout, stderr io.Writer, getenv func(string) string) *invocation {
	return &invocation{stdout: inert.Writer(stdout), console: newConsole(stderr), getenv: getenv}
}

const description = `Exit codes:
   0    done
   1    failed or stopped
   2    bad usage or plan, or refused before writing
   3    done, but some records were rejected
   4    the archive is damaged, or history is missing
   130  interrupted

New here? Run "reprise demo".`

func (in *invocation) commands() []*cli.Command {
	return []*cli.Command{
		in.demoCommand(),
		in.sandboxCommand(),
		{
			Name: "archive", Usage: "keep topics in S3 or on disk, as Parquet", HideHelpCommand: true,
			Subcommands: []*cli.Command{in.archiveRunCommand(), in.archiveLsCommand(), in.archiveVerifyCommand(), in.archiveCompactCommand(), in.archivePruneCommand()},
		},
		in.inspectCommand(),
		in.catCommand(),
		{
			Name: "plan", Usage: "draft a plan, and check it", HideHelpCommand: true,
			Subcommands: []*cli.Command{in.planInitCommand(), in.planCheckCommand(), in.planSchemaCommand()},
		},
		in.replayCommand(),
		{
			Name: "dlq", Usage: "see what a dead-letter topic holds, and drain it", HideHelpCommand: true,
			Subcommands: []*cli.Command{in.dlqLsCommand(), in.dlqDrainCommand()},
		},
		{
			Name: "job", Usage: "watch, steer, verify and cut over jobs, from any machine", HideHelpCommand: true,
			Subcommands: []*cli.Command{
				in.jobLsCommand(), in.jobStatusCommand(), in.jobPauseCommand(), in.jobResumeCommand(), in.jobRateCommand(),
				in.jobVerifyCommand(), in.jobOffsetsCommand(), in.jobResetCommand(),
			},
		},
		{
			Name: "contract", Usage: "check schemas and contracts in CI, and document them", HideHelpCommand: true,
			Subcommands: []*cli.Command{in.contractCheckCommand(), in.contractLintCommand(), in.contractDocsCommand()},
		},
		in.completionCommand(),
		in.versionCommand(),
	}
}

func (in *invocation) run(ctx context.Context, args []string) int {
	app := &cli.App{
		Name:                      "reprise",
		HelpName:                  "reprise",
		Usage:                     "archive Kafka topics and replay them, exactly once",
		UsageText:                 "reprise COMMAND [flags]",
		Description:               description,
		Commands:                  in.commands(),
		Writer:                    in.stdout,
		ErrWriter:                 in.console.out,
		HideHelpCommand:           true,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {}, // the default exits the process
	}
	if len(args) > 0 && args[0] == completeWord {
		in.complete(app.Commands, args[1:])
		return exitDone
	}
	if len(args) > 0 && args[0] == "--version" {
		args = append([]string{"version"}, args[1:]...)
	}
	line, err := parseLine(app.Commands, args)
	in.json, err = line.json, cmp.Or(err, in.setLogFormat(line))
	if err == nil {
		if line.command != nil {
			line.command.OnUsageError = func(_ *cli.Context, err error, _ bool) error { return line.misused(fault.Refusedf("%w", err)) }
		}
		err = app.RunContext(ctx, line.args())
	}
	in.console.endProgress()
	return in.exit(ctx, err)
}
