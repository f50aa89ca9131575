package compat

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// This file has the keywords that the registry does not compare.

const notJudged = "its effect is not judged, and a registry lets it through"

// patterns compares patternProperties. Whether two patterns overlap is not known.
func (known shapes) patterns(w *shapeWalk, path string, reader, writer *shape) {
	read, written := patternsOf(reader), patternsOf(writer)
	all := slices.AppendSeq(slices.Collect(maps.Keys(read)), maps.Keys(written))
	slices.Sort(all)
	for _, pattern := range slices.Compact(all) {
		allowed, held := reader.PatternProperties[read[pattern]], writer.PatternProperties[written[pattern]]
		switch at := below(path, "/"+pattern+"/"); {
		case allowed != nil && held != nil:
			w.compare(at, known.of(allowed), known.of(held))
		case allowed == nil && w.trial(known.of(reader.AdditionalProperties), known.of(held)) != clean:
			w.warns(at, "only WRITER has this among its patternProperties; "+notJudged)
		case held == nil && known.mayNarrow(w, read[pattern], known.of(allowed), writer):
			w.warns(at, "only READER has this among its patternProperties; "+notJudged)
		}
	}
}

func patternsOf(s *shape) map[string]jsonschema.Regexp {
	all := map[string]jsonschema.Regexp{}
	for pattern := range s.PatternProperties {
		all[pattern.String()] = pattern
	}
	return all
}

// mayNarrow reports whether the writer may hold more than is allowed under a name that matches.
func (known shapes) mayNarrow(w *shapeWalk, pattern jsonschema.Regexp, allowed, writer *shape) bool {
	held := []*shape{known.of(writer.AdditionalProperties)}
	for _, s := range writer.PatternProperties {
		held = append(held, known.of(s))
	}
	for name, s := range writer.Properties {
		if pattern.MatchString(name) {
			held = append(held, known.of(s))
		}
	}
	return slices.ContainsFunc(held, func(s *shape) bool { return w.trial(allowed, s) != clean })
}

// A rider is a keyword, with those that go with it, whose demand no shape holds.
type rider struct {
	name    string
	schemas []*jsonschema.Schema // the first is nil if a schema lacks the keyword
	bounds  [2]string
}

func ridersOf(s *jsonschema.Schema) []rider {
	dynamic := s.RecursiveRef
	if s.DynamicRef != nil {
		dynamic = s.DynamicRef.Ref
	}
	return []rider{
		{name: "if, then or else", schemas: []*jsonschema.Schema{s.If, s.Then, s.Else}},
		{name: "contains", schemas: []*jsonschema.Schema{s.Contains}, bounds: [2]string{numeral(count(s.MinContains)), numeral(count(s.MaxContains))}},
		{name: "propertyNames", schemas: []*jsonschema.Schema{s.PropertyNames}},
		{name: "unevaluatedProperties", schemas: []*jsonschema.Schema{s.UnevaluatedProperties}},
		{name: "unevaluatedItems", schemas: []*jsonschema.Schema{s.UnevaluatedItems}},
		{name: "a dynamic reference", schemas: []*jsonschema.Schema{dynamic}},
	}
}

func (r rider) isGiven() bool { return r.schemas[0] != nil }

// riders warns of each that the reader has, unless the writer has the same.
func (known shapes) riders(w *shapeWalk, path string, reader, writer *shape) {
	same := func(a, b *jsonschema.Schema) bool {
		return w.trial(known.of(a), known.of(b)) == clean && w.trial(known.of(b), known.of(a)) == clean
	}
	written := ridersOf(writer.Schema)
	for i, r := range ridersOf(reader.Schema) {
		if r.isGiven() && (!written[i].isGiven() || r.bounds != written[i].bounds || !slices.EqualFunc(r.schemas, written[i].schemas, same)) {
			w.warns(path, "there is a change under %s; "+notJudged, r.name)
		}
	}
}
