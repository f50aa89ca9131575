package draft

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/reprise-stream/reprise/internal/engine/plan"
)

const width = 100

// A writer lays out YAML with comments, which no encoder would do as a person does.
type writer struct {
	strings.Builder
	Findings
	open   int
	rekeys bool // an entry upcasts keys
}

func (w *writer) line(depth int, format string, args ...any) {
	fmt.Fprintf(w, "%s%s\n", strings.Repeat("  ", depth), fmt.Sprintf(format, args...))
}

// comment fills lines. What it says may come from a schema, so it cannot end a line itself.
func (w *writer) comment(depth int, format string, args ...any) {
	text := "#"
	for word := range strings.FieldsFuncSeq(fmt.Sprintf(format, args...), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		if text != "#" && 2*depth+len(text)+1+len(word) > width {
			w.line(depth, "%s", text)
			text = "#"
		}
		text += " " + word
	}
	w.line(depth, "%s", text)
}

func (w *writer) entry(depth int, key, value, why string) { w.remark(depth, key+": "+value, why) }

// remark puts why after the text, or above it if there is no room.
func (w *writer) remark(depth int, text, why string) {
	switch {
	case why == "":
	case 2*depth+len(text)+len(why)+4 > width || strings.ContainsFunc(why, unicode.IsControl):
		w.comment(depth, "%s", why)
	default:
		text += "  # " + why
	}
	w.line(depth, "%s", text)
}

func (w *writer) undecided(proposed string) string {
	w.open++
	// It is quoted if it will have to be once the mark is gone.
	if scalar(proposed) != proposed && !literal.MatchString(proposed) {
		return quoted(plan.Undecided + proposed)
	}
	return plan.Undecided + proposed
}

// data writes a mapping on one line if it fits, and else a line for each entry.
func (w *writer) data(depth int, key string, fields map[string]any) {
	if text := flow(fields); 2*depth+len(key)+len(text)+2 <= width {
		w.entry(depth, key, text, "")
		return
	}
	w.line(depth, "%s:", key)
	if strings.HasPrefix(key, "- ") {
		depth++
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		w.entry(depth+1, flowKey(name), flow(fields[name]), "")
	}
}

func flow(value any) string {
	var parts []string
	switch v := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, flowKey(name)+": "+flow(v[name]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range v {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case string:
		return quoted(v)
	case json.Number:
		if i := strings.IndexAny(v.String(), "eE"); i >= 0 && !strings.Contains(v.String(), ".") { // without a point, YAML takes it for text
			return v.String()[:i] + ".0" + v.String()[i:]
		}
	case nil:
		return "null"
	}
	return fmt.Sprint(value)
}

var (
	word    = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	plain   = regexp.MustCompile(`^[A-Za-z_/][\w./()\[\]*=-]*(:[\w./-]+)*$`)
	literal = regexp.MustCompile(`^(0|false|null)$`)
	keyword = regexp.MustCompile(`(?i)^(true|false|null)$`)
)

func flowKey(name string) string {
	if word.MatchString(name) && !keyword.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

// scalar writes text for a place outside braces and brackets.
func scalar(text string) string {
	if plain.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return quoted(text)
}

// quoted relies on YAML having all of the escapes that Go writes.
func quoted(text string) string { return strconv.Quote(strings.ReplaceAll(text, "${", "$${")) }
