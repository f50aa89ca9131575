package contract

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/migrate"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Secrets knows which values must not be shown: those of PII fields, and those that
// reach one from any version. It goes by the names of fields, wherever they occur, so it
// may hide too much and cannot hide too little. A nil *Secrets hides nothing.
type Secrets struct {
	names   map[string]bool
	holders map[string]bool // fields that have a secret somewhere inside
	all     bool            // a secret comes from a member that has no known name, so any may be one
	masked  [][]string      // the steps to what is safe to show all the same
}

// FindSecrets follows the named fields back through the steps. Types are those of all versions.
func FindSecrets(names []string, types []*schema.Type, steps []*migrate.Step) *Secrets {
	if len(names) == 0 {
		return nil
	}
	s := &Secrets{names: map[string]bool{}, holders: map[string]bool{"": true}}
	for _, name := range names {
		s.names[name] = true
	}
	var fields []schema.Field
	for _, root := range types {
		for _, t := range root.Reachable() {
			fields = append(fields, t.Fields...)
		}
	}
	s.addWholes(fields, names)
	for known := 0; known < len(s.names); {
		known = len(s.names)
		s.addParts(fields)
		for _, step := range steps {
			s.followBack(step)
		}
	}
	s.all = s.names[expr.Each]
	for _, f := range fields {
		s.holders[f.Name] = s.holders[f.Name] || s.inside(f.Type)
		if s.names[f.Name] && f.Tag.Number != 0 { // a version that lacks the field shows it by its number
			s.names[strconv.Itoa(int(f.Tag.Number))] = true
		}
	}
	return s
}

// addWholes makes a field secret that is shown as one value, as a wrapper is, if a part of it is named.
func (s *Secrets) addWholes(fields []schema.Field, named []string) {
	shownWhole := func(t *schema.Type) bool {
		return t.Logical != schema.Plain && slices.ContainsFunc(named, func(name string) bool { return t.FieldIndex(name) >= 0 })
	}
	for _, f := range fields {
		t := f.Type.Sole()
		if t.Elem != nil {
			t = t.Elem
		}
		if shownWhole(t.Sole()) {
			s.names[f.Name] = true
		}
	}
}

// addParts makes the fields of a secret record secret, since another version may have them outside of it.
func (s *Secrets) addParts(fields []schema.Field) {
	for _, f := range fields {
		if !s.names[f.Name] {
			continue
		}
		for _, t := range f.Type.Reachable() {
			for _, name := range t.FieldNames() {
				s.names[name] = true
			}
		}
	}
}

func (s *Secrets) followBack(step *migrate.Step) {
	for _, flow := range step.Flows {
		if flow.From != "" && (s.names[flow.To] || (flow.Into != nil && s.inside(flow.Into))) {
			s.names[flow.From] = true
		}
	}
}

// inside reports whether a value of t may hold a secret field.
func (s *Secrets) inside(t *schema.Type) bool {
	return slices.ContainsFunc(t.Reachable(), func(t *schema.Type) bool {
		anyName := t.Dynamic() || t.Shapeless() || (t.Kind == schema.Map && t.Format == schema.JSON)
		return anyName || slices.ContainsFunc(t.FieldNames(), func(name string) bool { return s.names[name] })
	})
}

// ReadBy reports whether an expression over an event of type t may come upon a secret.
func (s *Secrets) ReadBy(source string, t *schema.Type) bool {
	return s != nil && (s.all || expr.ReadsBeside(source) || slices.ContainsFunc(expr.Reads(source), func(read expr.Read) bool {
		if read = read.In(t); !read.Reveals(t) {
			return false
		}
		names := append([]string{""}, slices.DeleteFunc(read.Path, func(step string) bool { return step == expr.Each })...)
		return s.holders[names[len(names)-1]] || slices.ContainsFunc(names, func(name string) bool { return s.names[name] })
	}))
}

// ReadIn is ReadBy for the expressions of a step. A Go function is given the whole record.
func (s *Secrets) ReadIn(step *migrate.Step) bool {
	return s != nil && (s.all || step.Calls() || slices.ContainsFunc(step.Flows, func(f migrate.Flow) bool {
		return f.Into != nil && (s.holders[f.From] || s.names[f.From])
	}))
}

// A step of a path in a message is an index, a key in quotes, or a name.
var pathStep = regexp.MustCompile(`\[\d+\]|\["(?:[^"\\]|\\.)*"|[^.\[\]]+`)

// At reports whether a message about the field at a path may quote a secret. It also
// cuts the path at a secret, inside which even keys may tell.
func (s *Secrets) At(path string) (cut string, secret bool) {
	if s == nil {
		return path, false
	} else if s.all {
		return "", true
	}
	last := ""
	for _, at := range pathStep.FindAllStringIndex(path, -1) {
		step := path[at[0]:at[1]]
		if name := strings.Trim(step, `["`); s.names[name] {
			return path[:at[1]] + strings.Repeat("]", strings.Count(step, "[")), true
		} else if step[0] != '[' {
			last = step
		}
	}
	return path, s.holders[last]
}

// Withheld takes the place of a message that may quote a secret.
const Withheld = "the details are withheld, as they may quote PII"
