package contract

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/upcast"
)

// Markdown returns the contract as a page for people. The title is for one that has no name.
func (c *Contract) Markdown(title string) string {
	p := &page{}
	fmt.Fprintf(p, "# %s\n", prose(cmp.Or(c.Name, title)))
	if description := prose(c.Description); description != "" {
		fmt.Fprintf(p, "\n%s\n", description)
	}
	if c.Owner != "" {
		fmt.Fprintf(p, "\nOwner: %s\n", prose(c.Owner))
	}
	p.table("Fields", []string{"Field", "Type", "Description"}, c.fieldRows())
	p.table("Rules", []string{"Rule", "Check", "On failure", "Message"}, c.ruleRows())
	p.table("Personal data", []string{"Field", "Mask", "Consumers get"}, c.maskRows())
	p.table("Guarantees", []string{"Topic", "Promise"}, c.promiseRows())
	if len(c.Unjudged) > 0 {
		p.WriteString("\n## Not enforced\n\nNo single record can show whether these hold.\n\n")
		for _, demand := range c.Unjudged {
			fmt.Fprintf(p, "- %s\n", prose(position.ReplaceAllString(demand, "")))
		}
	}
	return p.String()
}

// PromisesAs reports whether two contracts have the same rules, masks and guarantees.
func (c *Contract) PromisesAs(other *Contract) bool {
	sameRule := func(a, b []string) bool { return slices.Equal(a[:3], b[:3]) } // whatever its message
	return slices.EqualFunc(c.ruleRows(), other.ruleRows(), sameRule) && maps.Equal(c.PII, other.PII) && c.Incomparable(other) == nil &&
		slices.EqualFunc(c.promiseRows(), other.promiseRows(), slices.Equal)
}

var position = regexp.MustCompile(`^.*?:\d+:\d+: `)

func (c *Contract) fieldRows() (rows [][]string) {
	for _, f := range c.Schema.Fields {
		rows = append(rows, []string{code(f.Path), prose(c.typeOf(f)), prose(c.Schema.Docs[f.Path])})
	}
	return rows
}

// typeOf gives an ODCS file's own word, and not all that it takes in.
func (c *Contract) typeOf(f upcast.Field) string {
	for word, types := range logicalTypes {
		if c.Schema.object != nil && slices.Equal(types, f.Types) {
			return cmp.Or(word, "any")
		}
	}
	return strings.Join(f.Types, " or ")
}

func (c *Contract) ruleRows() (rows [][]string) {
	for _, r := range c.Rules {
		rows = append(rows, []string{code(r.Name), code(r.Check), prose(Keyword(cmp.Or(r.Severity, "reject"))), prose(r.Message)})
	}
	return rows
}

func (c *Contract) maskRows() (rows [][]string) {
	effects := map[string]string{"redact": "A placeholder", Hash: "A keyed hash, equal for equal values", "clear": "No value", Keep: "The value as it is"}
	for _, path := range slices.Sorted(maps.Keys(c.PII)) {
		rows = append(rows, []string{code(path), c.PII[path], effects[c.PII[path]]})
	}
	return rows
}

func (c *Contract) promiseRows() (rows [][]string) {
	add := func(given bool, topic, format string, args ...any) {
		if given {
			rows = append(rows, []string{topic, fmt.Sprintf(format, args...)})
		}
	}
	lateness, limited := c.Time.Limit()
	add(c.Identity.Key != nil, "Identity", "%s; repeats within %s offsets are left out", codes(c.Identity.Key), units.Count(int64(c.Identity.Window)))
	add(c.Time.Field != "", "Event time", "%s", code(c.Time.Field))
	add(limited, "Lateness", "At most %s", units.Duration(lateness))
	add(c.SLA.MaxEventBytes > 0, "Event size", "At most %s", units.Bytes(int64(c.SLA.MaxEventBytes)))
	add(c.SLA.RowsPerDay != nil, "Events a day", "%v", c.SLA.RowsPerDay)
	add(c.SLA.FreshnessSeconds > 0, "Freshness", "%g s (not enforced by a replay)", c.SLA.FreshnessSeconds)
	add(c.SLA.Availability > 0, "Availability", "%g%% (not enforced by a replay)", c.SLA.Availability)
	add(c.Evolution.Compatibility != "", "Compatibility", "%s", code(c.Evolution.Compatibility))
	add(len(c.Evolution.Deprecated) > 0, "Deprecated versions", "%s", codes(c.Evolution.Deprecated))
	return rows
}

type page struct{ strings.Builder }

func (p *page) table(heading string, columns []string, rows [][]string) {
	if rows == nil {
		return
	}
	fmt.Fprintf(p, "\n## %s\n\n| %s |\n|%s\n", heading, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
	for _, row := range rows {
		fmt.Fprintf(p, "| %s |\n", strings.Join(row, " | "))
	}
}

// flat puts text on one line, without what could steer a terminal or reorder a page.
func flat(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}

// markup matches the characters that mean something anywhere, those that start a list or a
// rule, and those by which a bare address or an emoji is recognized.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|#&~$@{}]|^[-+=]|^\\d+[.)]|:\\S|(?i:www)\\.")

func prose(text string) string {
	return markup.ReplaceAllStringFunc(flat(text), func(found string) string {
		if found[0] == ':' && len(found) > 1 {
			return `\:` + prose(found[1:])
		}
		return found[:len(found)-1] + `\` + found[len(found)-1:]
	})
}

// code is for a table's cell, which a bar would end even inside backticks.
func code(text string) string {
	if text = flat(text); text == "" || strings.Contains(text, `\|`) { // renderers disagree on that pair
		return prose(text)
	}
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + strings.ReplaceAll(text, "|", `\|`) + fence
}

func codes(texts []string) string {
	spans := make([]string, len(texts))
	for i, text := range texts {
		spans[i] = code(text)
	}
	return strings.Join(spans, ", ")
}
