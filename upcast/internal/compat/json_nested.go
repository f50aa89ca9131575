package compat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

func (known shapes) object(w *shapeWalk, path string, reader, writer *shape) {
	names := slices.Concat(slices.Collect(maps.Keys(reader.Properties)), slices.Collect(maps.Keys(writer.Properties)), reader.Required)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		known.property(w, below(path, name), name, reader, writer)
	}
	known.patterns(w, path, reader, writer)
	others(w, path, "additionalProperties", known.of(reader.AdditionalProperties), known.of(writer.AdditionalProperties))
	limit(w, path, "minProperties", count(reader.MinProperties), count(writer.MinProperties))
	limit(w, path, "maxProperties", count(reader.MaxProperties), count(writer.MaxProperties))

	demanded, promised := dependenciesOf(reader), dependenciesOf(writer)
	for _, name := range slices.Sorted(maps.Keys(demanded)) {
		given, _ := promised[name].([]string)
		if needed, ok := demanded[name].([]string); !ok {
			w.compare(path, known.of(demanded[name]), known.of(promised[name]))
		} else if slices.ContainsFunc(needed, func(other string) bool { return !slices.Contains(given, other) }) {
			w.breaks(below(path, name), "READER demands %s beside it, and WRITER does not", strings.Join(needed, ", "))
		}
	}
}

func (known shapes) property(w *shapeWalk, path, name string, reader, writer *shape) {
	read, written := reader.Properties[name], writer.Properties[name]
	switch allowed, held := known.member(reader, name), known.member(writer, name); {
	case read == nil && written == nil:
	case written == nil && held.kind == anything && allowed.kind != anything:
		if writer.PatternProperties != nil { // the registry takes that for closed
			w.warns(path, "only READER declares it, and WRITER may hold anything under that name; a registry lets that through, as WRITER has patternProperties")
			break
		}
		w.breaks(path, "only READER declares it, and WRITER is open, so may hold anything under that name; set additionalProperties to false there")
		return
	case read == nil && allowed.kind == nothing && held.kind != nothing:
		w.breaks(path, "only WRITER declares it, and READER allows no other properties")
	case read == nil && allowed.kind == anything && w.trial(known.of(reader.UnevaluatedProperties), held) != clean:
		w.warns(path, "only WRITER declares it, and in READER it may fall under unevaluatedProperties; "+notJudged)
	default:
		w.compare(path, allowed, held)
	}
	switch {
	case !slices.Contains(reader.Required, name) || slices.Contains(writer.Required, name):
	case read == nil:
		w.warns(path, "READER requires it, and WRITER does not; a registry lets that through, as READER does not declare it")
	case read.Default == nil && known.of(read).Default == nil:
		w.breaks(path, "READER requires it and has no default for it, and WRITER does not require it")
	}
}

// member returns what an object may hold under a name.
func (known shapes) member(object *shape, name string) *shape {
	if declared := object.Properties[name]; declared != nil {
		return known.of(declared)
	}
	for _, pattern := range slices.SortedFunc(maps.Keys(object.PatternProperties), func(a, b jsonschema.Regexp) int { return cmp.Compare(a.String(), b.String()) }) {
		if pattern.MatchString(name) {
			return known.of(object.PatternProperties[pattern])
		}
	}
	return known.of(object.AdditionalProperties)
}

// dependenciesOf gives names a list of names or a schema, whichever draft says so.
func dependenciesOf(s *shape) map[string]any {
	all := map[string]any{}
	maps.Copy(all, s.Dependencies)
	for name, names := range s.DependentRequired {
		all[name] = names
	}
	for name, inner := range s.DependentSchemas {
		all[name] = inner
	}
	return all
}

// others compares what is allowed besides the properties or items that are declared.
func others(w *shapeWalk, path, keyword string, reader, writer *shape) {
	if reader.kind == nothing && writer.kind != nothing {
		w.breaks(path, "WRITER allows %s, and READER does not", keyword)
	} else {
		w.compare(path+"[]", reader, writer)
	}
}

func (known shapes) array(w *shapeWalk, path string, reader, writer *shape) {
	read, allowed := known.items(reader)
	written, held := known.items(writer)
	for i := range max(len(read), len(written)) {
		w.compare(fmt.Sprintf("%s[%d]", path, i), at(read, i, allowed), at(written, i, held))
	}
	others(w, path, "additionalItems", allowed, held)
	limit(w, path, "minItems", count(reader.MinItems), count(writer.MinItems))
	limit(w, path, "maxItems", count(reader.MaxItems), count(writer.MaxItems))
	if reader.UniqueItems && !writer.UniqueItems {
		w.breaks(path, "READER demands uniqueItems, and WRITER does not")
	}
}

// items returns the shapes of an array's first items, and that of the rest.
func (known shapes) items(s *shape) (first []*shape, rest *shape) {
	tuple, isTuple := s.Items.([]*jsonschema.Schema)
	for _, item := range slices.Concat(tuple, s.PrefixItems) {
		first = append(first, known.of(item))
	}
	switch {
	case isTuple:
		return first, known.of(s.AdditionalItems)
	case s.Items2020 != nil:
		return first, known.of(s.Items2020)
	}
	return first, known.of(s.Items)
}

func at(first []*shape, i int, rest *shape) *shape {
	if i < len(first) {
		return first[i]
	}
	return rest
}
