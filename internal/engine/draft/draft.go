// Package draft writes a commented plan from what was found in a range.
package draft

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/upcast"
)

// Findings are all that a draft is made of.
type Findings struct {
	Plan     *plan.Plan // with what the user has said already
	Targeted bool       // which includes the target
	Path     string     // of the draft; empty if it has none yet
	Times    record.Range

	Records  int64
	Unframed int64 // the values that have no known schema
	Types    []Type
}

// A Type is the keys or values that one entry under upcast would take.
type Type struct {
	Part     framing.Part
	Subject  string // empty if their schemas are in none
	Message  string // if the file has several
	To       string
	Counts   map[string]int64 // by version
	Steps    []Step
	Obstacle string // why they cannot be upcast
}

// Records counts all its versions.
func (t Type) Records() (n int64) {
	for _, count := range t.Counts {
		n += count
	}
	return n
}

// A Step leads from one version to another.
type Step struct {
	upcast.Proposal
	From, To string
	Implied  bool           // it is taken even if it is not declared
	Sample   *record.Record // that the test is from
	Obstacle string         // why nothing can be proposed
}

// Write returns the plan, and the number of decisions that it leaves open.
func Write(f Findings) (text string, open int) {
	w := &writer{Findings: f}
	topic := f.Plan.Source.Topic
	w.line(0, "version: 1")
	name := fmt.Sprintf("%.190s-replay", topic)
	if f.Plan.Has("name") {
		name = f.Plan.Name
	}
	w.entry(0, "name", scalar(name), "running it again resumes the job")
	w.source()
	w.upcast()
	w.target()
	body := w.String()

	w.Reset()
	w.comment(0, "Drafted from the %s of %s.", units.Plural(f.Records, "record"), topic)
	if w.open > 0 {
		w.comment(0, "A value that starts with TODO is a decision for you, and the plan does not run while one is left. Take the mark away to accept what follows it, or write what is right.")
	}
	file := filepath.Base(f.Path)
	if f.Path == "" {
		file = "PLAN"
	}
	w.line(0, "#\n#   reprise plan check %s\n#   reprise replay %[1]s --dry-run", file)
	return w.String() + body, w.open
}

func (w *writer) source() {
	s := w.Plan.Source
	w.line(0, "\nsource:")
	w.entry(1, "topic", scalar(s.Topic), "")
	if s.Archive != "" {
		w.entry(1, "archive", scalar(w.located(s.Archive)), "")
	}
	// As instants, since -48h will mean other records by the time that the job starts.
	if w.Times.From != math.MinInt64 {
		w.entry(1, "from", instant(w.Times.From), "")
	}
	if w.Times.Until != math.MaxInt64 {
		w.entry(1, "until", instant(w.Times.Until), "excluded")
	}
	if s.Offsets != nil {
		w.line(1, "offsets:")
	}
	for _, p := range slices.Sorted(maps.Keys(s.Offsets)) {
		var from, until string
		if r := s.Offsets[p]; r.From != math.MinInt64 {
			from = strconv.FormatInt(r.From, 10)
		}
		if r := s.Offsets[p]; r.Until != math.MaxInt64 {
			until = strconv.FormatInt(r.Until, 10)
		}
		w.line(2, "%d: '%s..%s'", p, from, until)
	}
}

func instant(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339Nano) }

// located turns a path from the working directory into one from the draft's folder.
func (w *writer) located(archive string) string {
	if strings.Contains(archive, "://") || filepath.IsAbs(archive) {
		return archive
	}
	dir, _ := filepath.Abs(filepath.Dir(w.Path))
	whole, _ := filepath.Abs(archive)
	if relative, err := filepath.Rel(dir, whole); err == nil {
		return filepath.ToSlash(relative)
	}
	return whole
}

func (w *writer) upcast() {
	values := slices.DeleteFunc(slices.Clone(w.Types), func(t Type) bool { return t.Part != framing.Value })
	var entries []Type
	w.line(0, "")
	for _, t := range w.Types {
		switch {
		case t.Subject == "":
			w.comment(0, "These %ss have schemas that are in no subject, and pass as they are: %s. To upcast them, list their schemas under upcast.versions.", t.Part, counted(t))
		case t.Obstacle != "":
			w.comment(0, "%s of %s passes as it is, since %s.", t.Message, t.Subject, t.Obstacle)
		case t.Steps == nil && (t.Part == framing.Key || len(values) > 1):
			w.comment(0, "%s is at its latest version, and passes as it is: %s.", strings.TrimSpace(t.Subject+" "+t.Message), counted(t))
		default:
			entries, w.rekeys = append(entries, t), w.rekeys || t.Part == framing.Key
		}
	}
	w.unframed(len(values) == 0, slices.ContainsFunc(entries, func(t Type) bool { return t.Part == framing.Value }))
	if entries != nil {
		w.line(0, "upcast:")
	}
	list := len(entries) > 1 || len(values) > 1
	for i, t := range entries {
		if i > 0 {
			w.line(0, "")
		}
		w.eventType(t, list)
	}
}

func (w *writer) unframed(alone, upcasts bool) {
	switch n := units.Plural(w.Unframed, "value"); {
	case w.Unframed == 0:
	case upcasts:
		w.comment(0, "The range has %s with no known schema, which will be rejected; reprise cat shows them.", n)
	case !alone:
		w.comment(0, "The range has %s with no known schema, which will pass as they are.", n)
	default:
		w.comment(0, "No value has a known schema id, so all pass as they are. If events name their own version, give its schemas as files:")
		w.line(0, "#\n# upcast:\n#   version_from: {field: $schema}  # or {header: NAME}, or {fixed: LABEL}\n#   versions:\n#     1: {file: v1.json}\n#     2: {file: v2.json}\n#   to: 2")
	}
}

func (w *writer) eventType(t Type, list bool) {
	depth := 1
	w.comment(depth, "The range has %s.", counted(t))
	if list {
		w.entry(depth, "- subject", scalar(t.Subject), "")
		depth++
	} else if t.Subject != t.Part.Subject(w.Plan.Source.Topic) {
		w.entry(depth, "subject", scalar(t.Subject), "")
	}
	if t.Part == framing.Key {
		w.entry(depth, "part", "key", "")
	}
	if t.Message != "" {
		w.entry(depth, "message", scalar(t.Message), "")
	}
	w.entry(depth, "to", t.To, "")
	if slices.ContainsFunc(t.Steps, Step.declared) {
		w.line(depth, "migrations:")
		depth++
	}
	for i, step := range t.Steps {
		if i > 0 {
			w.line(0, "")
		}
		w.step(depth, step)
	}
}

func counted(t Type) string {
	var parts []string
	for _, label := range slices.SortedFunc(maps.Keys(t.Counts), units.CompareNumbered) {
		name := "version " + label
		if t.Subject == "" {
			name = label
		}
		parts = append(parts, units.Count(t.Counts[label])+" of "+name)
	}
	return strings.Join(parts, ", ")
}

func (w *writer) target() {
	t, topic := w.Plan.Target, w.Plan.Source.Topic
	if !strings.HasSuffix(w.String(), "\n\n") {
		w.line(0, "")
	}
	w.line(0, "target:")
	if w.Targeted {
		w.entry(1, "topic", scalar(t.Topic), "")
	} else {
		w.entry(1, "topic", w.undecided(topic+".replayed"), "")
	}
	if w.rekeys {
		w.entry(1, "partitioner", w.undecided(plan.Murmur2), "keys change, so hash them as producers do: murmur2 for Java, crc32 for librdkafka")
	}
	w.entry(1, "register", strconv.FormatBool(t.Register), "whether the job may register schemas that the target lacks")
	w.entry(1, "create", strconv.FormatBool(t.Create), "whether it may create missing topics")
	w.line(1, "# rate: 5000/s")
	if rejects := w.Plan.Rejects; rejects.Topic != "" {
		w.line(0, "\nrejects:")
		w.entry(1, "topic", scalar(rejects.Topic), "")
		w.entry(1, "max", rejects.Max.String(), "past this, the job stops")
	} else {
		w.line(0, "\n# Without these, the job stops at the first record that it cannot publish.\n# rejects:\n#   topic: %s.rejects\n#   max: 1%%", topic)
	}
}
