package app

import (
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

func archiveFlag() cli.Flag {
	return &cli.StringFlag{Name: "archive", Usage: "the archive's `URL`: s3://bucket/prefix, file:///dir or a path"}
}

func excludeFlag() cli.Flag {
	return list(&cli.StringSliceFlag{Name: "exclude", Usage: "leave out the topics that match this `GLOB`; repeat it for several"})
}

func memoryFlag() cli.Flag {
	return &cli.StringFlag{Name: "memory", Value: "256MiB", Usage: "hold at most about this `SIZE` of decompressed records"}
}

func jsonFlag() cli.Flag { return toggle("json", "print the result as one JSON document") }

func toggle(name, usage string) *cli.BoolFlag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// A listFlag may be repeated. Help names it once, where urfave/cli would twice.
type listFlag struct {
	*cli.StringSliceFlag
	spreads bool // it also takes the words that follow its value, as a shell glob gives them
}

func list(f *cli.StringSliceFlag) cli.Flag { return listFlag{StringSliceFlag: f} }
func (listFlag) IsSliceFlag() bool         { return false }
func (f listFlag) String() string          { return cli.FlagStringer(f) }

func splitCommas(values []string) []string {
	return strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' || r == ' ' })
}

// memory returns the budget, and has the garbage collector work harder as the
// process nears it. Left alone, the heap would grow to twice what is in use.
func (in *invocation) memory(c *cli.Context) (int64, error) {
	const least, forTheRest = 1 << 20, 32 << 20
	size, err := units.ParseBytes(c.String("memory"))
	switch {
	case err != nil:
		return 0, fault.Refusedf("--memory: %w", err)
	case size < least:
		return 0, fault.Refusedf("--memory must be 1MiB or more")
	}
	if in.getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(size, size+forTheRest)) // the sum may overflow
	}
	return size, nil
}

func require(c *cli.Context, flags ...string) error {
	for _, flag := range flags {
		if !c.IsSet(flag) {
			return misusef(c, "--%s is required", flag)
		}
	}
	return nil
}

// misusef refuses a command for what it lacks, and points to its help.
func misusef(c *cli.Context, format string, args ...any) error {
	return fault.WithHint(fault.Refusedf(format, args...), "see %s --help", c.Command.HelpName)
}
