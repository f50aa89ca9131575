package app

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/spell"
)

// completeWord is the command that the scripts call, with the words up to the cursor. It
// prints a candidate a line, with a tab before its description; and nothing for a file name.
const completeWord = "__complete"

var completionScripts = map[string]string{
	"bash": `_reprise() {
	local IFS=$'\n'
	COMPREPLY=($("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1))
}
complete -o default -F _reprise reprise
`,
	"zsh": `#compdef reprise
_reprise() {
	local -a found
	found=(${(f)"$(${words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	if (( $#found )); then
		found=("${(@)found/$'\t'/:}")
		_describe reprise found
	else
		_files
	fi
}
if [[ $funcstack[1] == _reprise ]]; then
	_reprise "$@"
else
	compdef _reprise reprise
fi
`,
	"fish": `function __reprise_complete
	set -l words (commandline -opc)
	set -l word (commandline -ct)
	$words[1] __complete $words[2..] "$word" 2>/dev/null
end
complete -c reprise -f -n '__reprise_complete | string length -q' -a '(__reprise_complete)'
`,
}

// flagValues are those of the flags that take one of a few.
var flagValues = map[string][]string{
	"partitioner": plan.Partitioners,
	"timestamps":  {plan.KeepTimestamps, plan.StampNow},
}

func shells() []string { return slices.Sorted(maps.Keys(completionScripts)) }

func (in *invocation) completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the script that completes reprise's commands in a shell",
		ArgsUsage: "SHELL",
		UsageText: "reprise completion bash|zsh|fish",
		Description: `Load it from the shell's start-up file.

Examples:
   reprise completion bash > ~/.local/share/bash-completion/completions/reprise
   reprise completion zsh > "${fpath[1]}/_reprise"
   reprise completion fish > ~/.config/fish/completions/reprise.fish`,
		HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			script, known := completionScripts[c.Args().First()]
			if !known {
				return fault.Refusedf("completion needs a shell that it knows; %s", spell.Suggest(c.Args().First(), shells()))
			}
			_, err := fmt.Fprint(in.stdout, script)
			return err
		},
	}
}

// complete prints what the last of words may become.
func (in *invocation) complete(commands []*cli.Command, words []string) {
	if len(words) == 0 {
		words = []string{""}
	}
	before, word := words[:len(words)-1], words[len(words)-1]
	for _, candidate := range candidates(commands, before, word) {
		if strings.HasPrefix(candidate, word) {
			fmt.Fprintln(in.stdout, candidate)
		}
	}
}

func candidates(commands []*cli.Command, before []string, word string) (found []string) {
	l, _ := parseLine(commands, before) // a line that is being typed is seldom sound
	if l.command != nil {
		commands = l.command.Subcommands
	}
	if n := len(before); n > 0 && l.command != nil && strings.HasPrefix(before[n-1], "-") {
		name := strings.TrimLeft(before[n-1], "-")
		if flag, ok := findFlag(l.command.Flags, name).(cli.DocGenerationFlag); ok && flag.TakesValue() {
			return flagValues[name]
		}
	}
	switch {
	case strings.HasPrefix(word, "-") && l.command != nil:
		for _, flag := range l.command.Flags {
			if described, ok := flag.(cli.DocGenerationFlag); ok {
				found = append(found, "--"+flag.Names()[0]+"\t"+strings.ReplaceAll(described.GetUsage(), "`", ""))
			}
		}
		fallthrough
	case strings.HasPrefix(word, "-"):
		return append(found, "--help\tshow help")
	case slices.Equal(l.path, []string{"completion"}):
		return shells()
	}
	for _, c := range commands {
		found = append(found, c.Name+"\t"+c.Usage)
	}
	return found
}
