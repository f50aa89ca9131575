package app

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/properties"
	"github.com/reprise-stream/reprise/internal/spell"
)

// A line is a command line, sorted. urfave/cli stops reading flags at the first
// operand, so left alone, `replay plan.yaml --dry-run` would publish.
type line struct {
	path     []string // the command's words
	command  *cli.Command
	flags    []givenFlag
	operands []string
	help     bool
	json     bool
}

type givenFlag struct {
	name, value string
	valued      bool
}

// parseLine sorts args, and refuses what could be misread.
func parseLine(commands []*cli.Command, args []string) (*line, error) {
	l := &line{}
	words, err := l.takeFlags(allFlags(commands), args)
	if len(words) > 0 && words[0] == "help" {
		l.help, words = true, words[1:]
	}
	for ; len(commands) > 0 && len(words) > 0; words = words[1:] {
		i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(words[0]) })
		if i < 0 {
			return l, l.misused(fault.Refusedf("unknown command %s; %s", l.quote(words[0]), spell.Suggest(words[0], commandNames(commands))))
		}
		l.path, l.command, commands = append(l.path, words[0]), commands[i], commands[i].Subcommands
	}
	l.operands = words
	switch {
	case l.help || len(args) == 0:
		l.help = true
		return l, nil
	case len(commands) > 0:
		return l, l.misused(fault.Refusedf("a command is needed: %s", strings.Join(commandNames(commands), ", ")))
	case err != nil:
		return l, l.misused(err)
	}
	return l, l.misused(l.check())
}

// takeFlags moves the flags into l, and returns the other words.
func (l *line) takeFlags(known []cli.Flag, args []string) (words []string, err error) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return append(words, args[i+1:]...), err
		}
		if len(arg) < 2 || arg[0] != '-' {
			words = append(words, arg)
			continue
		}
		if pair, ok := strings.CutPrefix(arg, "-X"); ok && pair != "" && pair[0] != '=' { // as kcat takes it
			arg = "-X=" + pair
		}
		var f givenFlag
		f.name, f.value, f.valued = strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
		if f.name == "help" || f.name == "h" {
			l.help = true
			continue
		}
		if flag, ok := findFlag(known, f.name).(cli.DocGenerationFlag); ok && flag.TakesValue() && !f.valued {
			// With $NAME unset, `--name $NAME --dry-run` must not swallow the second flag.
			if i+1 == len(args) || isFlag(known, args[i+1]) {
				err = fault.Refusedf("%s needs a value", arg)
				continue
			}
			i++
			f.value, f.valued = args[i], true
		}
		if f.name == "json" {
			l.json, _ = strconv.ParseBool(cmp.Or(f.value, "true")) // urfave/cli refuses what is neither
		}
		l.flags = append(l.flags, f)
		for flag, _ := findFlag(known, f.name).(listFlag); flag.spreads && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"); i++ {
			l.flags = append(l.flags, givenFlag{name: f.name, value: args[i+1], valued: true})
		}
	}
	return words, err
}

// isFlag tells a flag from a value that starts with a hyphen, such as -48h.
func isFlag(known []cli.Flag, arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	name, dashed := strings.CutPrefix(name, "-")
	return dashed && (strings.HasPrefix(name, "-") || name == "h" || name == "help" || findFlag(known, name) != nil)
}

func (l *line) check() error {
	given := map[cli.Flag]bool{}
	for _, f := range l.flags {
		flag := findFlag(l.command.Flags, f.name)
		if flag == nil {
			var names []string
			for _, flag := range l.command.Flags {
				names = append(names, flag.Names()[0])
			}
			if meant, ok := spell.Closest(f.name, names); ok {
				return fault.Refusedf("unknown flag --%s; did you mean --%s?", f.name, meant)
			}
			return fault.Refusedf("unknown flag --%s", f.name)
		}
		if _, repeats := flag.(listFlag); given[flag] && !repeats {
			return fault.Refusedf("--%s is given twice", flag.Names()[0])
		}
		if f.valued && strings.TrimSpace(f.value) == "" {
			return fault.Refusedf("--%s is empty; is a shell variable unset?", flag.Names()[0])
		}
		if name := flag.Names()[0]; strings.HasSuffix(name, "property") {
			// Before the operands: in `-X sasl.password secret`, the secret is one.
			if _, err := properties.Pairs("--"+name, []string{f.value}); err != nil {
				return err
			}
		}
		given[flag] = true
	}
	for _, operand := range l.operands {
		if key, _, ok := strings.Cut(operand, "="); ok && properties.Known(key) {
			return fault.Refusedf("%s needs a -X of its own", key)
		}
	}
	if slices.Contains(l.operands, "") {
		return fault.Refusedf("an argument is empty; is a shell variable unset?")
	}
	if most := len(strings.Fields(l.command.ArgsUsage)); len(l.operands) > most {
		return fault.Refusedf("unexpected argument %s", l.quote(l.operands[most]))
	}
	return nil
}

// quote shows a stray word, unless it may be part of a secret that the shell has split.
func (l *line) quote(word string) string {
	secrets := slices.ContainsFunc(l.flags, func(f givenFlag) bool { return f.name == "X" || strings.HasSuffix(f.name, "property") })
	if secrets || strings.ContainsAny(word, "=@") {
		return "(not shown, in case it is a secret; does a value with spaces need quotes?)"
	}
	return strconv.Quote(word)
}

// args returns the line in the order that urfave/cli needs.
func (l *line) args() []string {
	args := append([]string{"reprise"}, l.path...)
	if l.help {
		return append(args, "--help")
	}
	for _, f := range l.flags {
		arg := "--" + findFlag(l.command.Flags, f.name).Names()[0]
		if f.valued {
			arg += "=" + f.value
		}
		args = append(args, arg)
	}
	return slices.Concat(args, []string{"--"}, l.operands)
}

func (l *line) misused(err error) error {
	return fault.WithHint(err, "see %s --help", strings.Join(append([]string{"reprise"}, l.path...), " "))
}

func allFlags(commands []*cli.Command) (flags []cli.Flag) {
	for _, c := range commands {
		flags = slices.Concat(flags, c.Flags, allFlags(c.Subcommands))
	}
	return flags
}

func findFlag(flags []cli.Flag, name string) cli.Flag {
	if i := slices.IndexFunc(flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) }); i >= 0 {
		return flags[i]
	}
	return nil
}

func commandNames(commands []*cli.Command) (names []string) {
	for _, c := range commands {
		names = append(names, c.Name)
	}
	return names
}
