package upcast

import (
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/codec/jsontext"
	"github.com/reprise-stream/reprise/upcast/internal/migrate"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// VersionOf returns the label that a JSON body names in the Spec's VersionField.
// The value there, a string or a number, is a label, or ends in "/LABEL" or
// "/LABEL.json". The label need not be one of the Spec's: [Worker.Apply] says so
// if it is not. A body that is not JSON, or has no such value, gives false.
func (u *Upcaster) VersionOf(body []byte) (label string, ok bool) {
	event, err := jsontext.Parse(body)
	if err != nil {
		return "", false
	}
	defer event.Release()
	switch v, found := event.Find(u.marker...); {
	case !found || len(u.marker) == 0:
	case v.Kind() == jsontext.String:
		if label = string(v.Text()); u.versions[label] == nil {
			_, label, _ = migrate.SplitMarker(label)
		}
	case v.Kind() == jsontext.Integer, v.Kind() == jsontext.Number:
		label = string(v.Raw())
	}
	return label, label != ""
}

// encode returns the body of an event in the encoding of its version.
func (v *version) encode(e *Event) ([]byte, error) {
	if !e.JSON || v.fromJSON == nil {
		return e.Body, nil
	}
	return v.fromJSON(v.unmarked(e.Body))
}

// unmarked takes the marker out of JSON whose schema has no place for it.
func (v *version) unmarked(text []byte) []byte {
	declared := declaredPart(v.root, v.marker)
	if declared == len(v.marker) {
		return text
	}
	event, err := jsontext.Parse(text)
	if err != nil {
		return text // for fromJSON to refuse
	}
	defer event.Release()
	// An object that holds nothing else goes with it.
	path := v.marker
	for len(path) > declared+1 {
		if holder, ok := event.Find(path[:len(path)-1]...); !ok || holder.Len() != 1 {
			break
		}
		path = path[:len(path)-1]
	}
	if _, ok := event.Find(v.marker...); !ok {
		return text
	}
	return event.Without(path...)
}

// declaredPart counts the steps of a path that lead to fields of t.
func declaredPart(t *schema.Type, path []string) int {
	for i, name := range path {
		fields := t.Sole().Fields
		at := slices.IndexFunc(fields, func(f schema.Field) bool {
			return f.Name == name || f.Tag.Number != 0 && jsonName(f.Name) == jsonName(name)
		})
		if at < 0 {
			return i
		}
		t = fields[at].Type
	}
	return len(path)
}

// jsonName is the same for a Protobuf field's name and for that name in lowerCamelCase.
func jsonName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
