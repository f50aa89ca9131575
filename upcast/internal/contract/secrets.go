package contract

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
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
	for known := 0; known < len(s.names); {
		known = len(s.names)
		s.addParts(fields)
		for _, step := range steps {
			s.followBack(step)
		}
	}
	for _, f := range fields {
		s.holders[f.Name] = s.holders[f.Name] || s.inside(f.Type)
	}
	return s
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
		return t.Dynamic() || t.Shapeless() || slices.ContainsFunc(t.FieldNames(), func(name string) bool { return s.names[name] })
	})
}

// ReadBy reports whether an expression over an event of type t may come upon a secret.
func (s *Secrets) ReadBy(source string, t *schema.Type) bool {
	return s != nil && slices.ContainsFunc(expr.Reads(source), func(read expr.Read) bool {
		read = read.In(t)
		names := append([]string{""}, slices.DeleteFunc(read.Path, func(step string) bool { return step == expr.Each })...)
		return read.Extent == expr.Whole && (s.holders[names[len(names)-1]] || slices.ContainsFunc(names, func(name string) bool { return s.names[name] }))
	})
}

// ReadIn is ReadBy for the expressions of a step. A Go function is given the whole record.
func (s *Secrets) ReadIn(step *migrate.Step) bool {
	return s != nil && (step.Calls() || slices.ContainsFunc(step.Flows, func(f migrate.Flow) bool {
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

// hidden stands for a secret in JSON.
const hidden = `"<pii>"`

// Hide returns valid JSON with hidden for the value of each secret member, null apart.
func (s *Secrets) Hide(text []byte) []byte {
	if s == nil {
		return text
	}
	var out []byte
	copied, in := 0, json.NewDecoder(bytes.NewReader(text))
	for in.UseNumber(); ; {
		token, err := in.Token()
		if errors.Is(err, io.EOF) {
			return append(out, text[copied:]...)
		}
		name, _ := token.(string)
		if err == nil && (!s.names[name] || !bytes.HasPrefix(bytes.TrimLeft(text[in.InputOffset():], " \t\r\n"), []byte(":"))) {
			continue
		}
		var value json.RawMessage
		if err != nil || in.Decode(&value) != nil {
			return []byte(hidden)
		}
		if end := int(in.InputOffset()); string(value) != "null" {
			out, copied = append(append(out, text[copied:end-len(value)]...), hidden...), end
		}
	}
}

// Except returns the Secrets that are left once the fields of those names are masked.
func (s *Secrets) Except(names []string) *Secrets {
	if s == nil {
		return nil
	}
	rest := &Secrets{names: maps.Clone(s.names), holders: s.holders}
	for _, name := range names {
		delete(rest.names, name)
	}
	return rest
}
