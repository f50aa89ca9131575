package migrate

import (
	"slices"

	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Exemplify makes a test of suggestions from an event, as JSON data. It is given only the
// fields that they read, and wants only those whose values they keep.
func Exemplify(from, to Side, suggestions []Suggestion, event map[string]any) (given, want map[string]any) {
	const mostRenames = 8
	given, want = map[string]any{}, map[string]any{}
	renames := 0
	for _, s := range suggestions {
		value := valueAt(event, s.old)
		if value == nil || len(s.old) == 0 || (s.Key == Rename && renames == mostRenames) {
			continue
		}
		if s.Key == Rename && !s.verbatim && isComposite(value) { // its parts speak for it
			continue
		}
		if put(given, s.old, value); s.verbatim {
			put(want, s.new, value)
			renames++
		}
	}
	old, target := from.Type.Sole(), to.Type.Sole()
	for i := 0; len(want) == 0 && i < len(target.Fields); i++ { // then that a field survives
		f := &target.Fields[i]
		if match := matching(old, target, f, place{}); match != whole && schema.Same(old.Fields[match].Type, f.Type) {
			if name := old.Fields[match].Name; event[name] != nil && !isComposite(event[name]) {
				given[name], want[f.Name] = event[name], event[name]
			}
		}
	}
	return given, want
}

func isComposite(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}

// valueAt takes the first item of each list on the way. It returns nil if there is no value.
func valueAt(value any, path trail) any {
	for _, step := range path {
		fields, _ := value.(map[string]any)
		items, _ := value.([]any)
		if value = fields[step]; step == expr.Each && len(items) > 0 {
			value = items[0]
		}
	}
	return value
}

// put returns holder, made if it is nil, with the value at path.
func put(holder any, path trail, value any) any {
	switch {
	case len(path) == 0:
		return value
	case path[0] == expr.Each:
		items, _ := holder.([]any)
		return []any{put(append(slices.Clip(items), nil)[0], path[1:], value)}
	}
	fields, made := holder.(map[string]any)
	if !made {
		fields = map[string]any{}
	}
	fields[path[0]] = put(fields[path[0]], path[1:], value)
	return fields
}
