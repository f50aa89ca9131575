package app

import (
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
)

// A planFlag is a flag that sets a plan key.
type planFlag struct {
	name, key, usage string
	kind             flagKind
}

type flagKind int

const (
	single flagKind = iota
	repeated
	names // repeated, or with commas between
	switchOn
	switchOff
)

type planFlags []planFlag

// with adds the flags of those names from another list.
func (fs planFlags) with(others planFlags, names ...string) planFlags {
	return slices.Concat(fs, slices.DeleteFunc(slices.Clone(others), func(f planFlag) bool { return !slices.Contains(names, f.name) }))
}

func (fs planFlags) flags() []cli.Flag { return fs.under("Plan (each overrides the file's key):") }

// plain is flags for a command that is mostly run with no file.
func (fs planFlags) plain() []cli.Flag { return fs.under("") }

func (fs planFlags) under(category string) (flags []cli.Flag) {
	for _, f := range fs {
		flags = append(flags, f.flag(category))
	}
	return flags
}

func (fs planFlags) settings(c *cli.Context) (settings []engine.Setting) {
	for _, f := range fs {
		if c.IsSet(f.name) {
			settings = append(settings, engine.Setting{Key: f.key, Values: f.values(c), Origin: "--" + f.name})
		}
	}
	return settings
}

func (f planFlag) flag(category string) cli.Flag {
	switch f.kind {
	case single:
		return &cli.StringFlag{Name: f.name, Usage: f.usage, Category: category}
	case repeated, names:
		return list(&cli.StringSliceFlag{Name: f.name, Usage: f.usage, Category: category})
	default:
		flag := toggle(f.name, f.usage)
		flag.Category = category
		return flag
	}
}

func (f planFlag) values(c *cli.Context) []string {
	switch f.kind {
	case single:
		return []string{c.String(f.name)}
	case repeated:
		return c.StringSlice(f.name)
	case names:
		return splitCommas(c.StringSlice(f.name))
	default:
		return []string{strconv.FormatBool(c.Bool(f.name) == (f.kind == switchOn))}
	}
}
