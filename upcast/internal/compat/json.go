package compat

import (
	"encoding/json"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

type shapeWalk = walk[*shape]

// JSON holds a reader to allowing all that the writer does. Like the registry, it goes
// keyword by keyword, and so refuses some pairs that only say the same in other ways.
func JSON(d Direction, reader, writer *jsonschema.Schema) []Conflict {
	known := shapes{}
	w := newWalk(d, known.rules)
	w.compare("", known.of(reader), known.of(writer))
	return w.conflicts
}

func (known shapes) rules(w *shapeWalk, path string, reader, writer *shape) {
	if writer.kind == nothing {
		return
	}
	switch known.riders(w, path, reader, writer); {
	case reader.kind == anything:
	case reader.combines() || writer.combines():
		combinations(w, path, reader, writer)
	case reader.kind != writer.kind && (reader.kind != "number" || writer.kind != "integer"):
		otherShape(w, path, reader, writer)
	case reader.kind == "object":
		known.object(w, path, reader, writer)
	case reader.kind == "array":
		known.array(w, path, reader, writer)
	case reader.kind == "string":
		stringRules(w, path, reader, writer)
	case reader.kind == "number" || reader.kind == "integer":
		numberRules(w, path, reader, writer)
	case reader.kind == listed:
		allowed := valuesOf(reader)
		if missing := slices.DeleteFunc(valuesOf(writer), func(v string) bool { return slices.Contains(allowed, v) }); len(missing) > 0 {
			w.breaks(path, "WRITER allows %s, and READER does not", strings.Join(missing, ", "))
		}
	case reader.kind == negated:
		switch w.trial(known.of(writer.Not), known.of(reader.Not)) {
		case broken:
			w.breaks(path, "READER rules out more under not than WRITER does")
		case tolerated:
			w.warns(path, "there is a change under not; "+notJudged)
		case clean:
		}
	}
}

func otherShape(w *shapeWalk, path string, reader, writer *shape) {
	w.breaks(path, "the type %s", w.Change(reader.String(), writer.String()))
}

func combinations(w *shapeWalk, path string, reader, writer *shape) {
	readers, writers := reader.parts, writer.parts
	switch {
	case !writer.combines() && (reader.kind != allOf || len(readers) == 1):
		writers = []*shape{writer}
	case !reader.combines() && (writer.kind == allOf || len(writers) == 1):
		readers = []*shape{reader}
	case !reader.combines() || !writer.combines(),
		reader.kind != writer.kind && reader.kind != anyOf && (len(writers) > 1 || (reader.kind == allOf && len(readers) > 1)),
		reader.kind == allOf && len(readers) > len(writers),
		reader.kind != allOf && len(readers) < len(writers):
		otherShape(w, path, reader, writer)
		return
	}
	partners, unmatched := match(w, readers, writers)
	for i, partner := range partners {
		if partner != nil {
			w.compare(path, readers[i], partner) // for its warnings
		}
	}
	if len(writers)-len(unmatched) == min(len(readers), len(writers)) {
		return
	}
	// Parts of one kind that are left over on both sides say best what is wrong.
	explained := false
	for i, part := range readers {
		if j := slices.IndexFunc(unmatched, func(s *shape) bool { return s.kind == part.kind }); partners[i] == nil && j >= 0 {
			w.compare(path, part, unmatched[j])
			explained, unmatched = true, slices.Delete(unmatched, j, j+1)
		}
	}
	if !explained {
		otherShape(w, path, reader, writer)
	}
}

// match gives as many readers as it can a writer of their own that they fit.
func match(w *shapeWalk, readers, writers []*shape) (partners, unmatched []*shape) {
	partners = make([]*shape, len(readers))
	var place func(writer *shape, tried []bool) bool
	place = func(writer *shape, tried []bool) bool {
		for i, reader := range readers {
			if partners[i] == nil && w.fits(reader, writer) {
				partners[i] = writer
				return true
			}
		}
		for i, reader := range readers {
			if !tried[i] && w.fits(reader, writer) {
				if tried[i] = true; place(partners[i], tried) {
					partners[i] = writer
					return true
				}
			}
		}
		return false
	}
	for _, writer := range writers {
		if !place(writer, make([]bool, len(readers))) {
			unmatched = append(unmatched, writer)
		}
	}
	return partners, unmatched
}

func valuesOf(s *shape) (texts []string) {
	var values []any
	if s.Const != nil {
		values = []any{*s.Const}
	} else {
		values = s.Enum.Values
	}
	for _, v := range values {
		if n, ok := v.(json.Number); ok {
			if exact, ok := new(big.Rat).SetString(string(n)); ok {
				v = json.Number(numeral(exact))
			}
		}
		text, _ := json.Marshal(v) // it was read from JSON
		texts = append(texts, string(text))
	}
	return texts
}

func stringRules(w *shapeWalk, path string, reader, writer *shape) {
	limit(w, path, "minLength", count(reader.MinLength), count(writer.MinLength))
	limit(w, path, "maxLength", count(reader.MaxLength), count(writer.MaxLength))
	if reader.Pattern != nil && (writer.Pattern == nil || reader.Pattern.String() != writer.Pattern.String()) {
		w.breaks(path, "READER demands the pattern %s, and WRITER does not", reader.Pattern)
	}
	switch {
	case reader.Format == nil:
	case writer.Format == nil:
		w.warns(path, "READER demands the format %s, and WRITER does not; a registry lets that through", reader.Format.Name)
	case reader.Format.Name != writer.Format.Name:
		w.warns(path, "its format %s; a registry lets that through, and values may be misread", w.Change(reader.Format.Name, writer.Format.Name))
	}
}

func numberRules(w *shapeWalk, path string, reader, writer *shape) {
	limit(w, path, "minimum", reader.Minimum, writer.Minimum)
	limit(w, path, "maximum", reader.Maximum, writer.Maximum)
	limit(w, path, "exclusiveMinimum", reader.ExclusiveMinimum, writer.ExclusiveMinimum)
	limit(w, path, "exclusiveMaximum", reader.ExclusiveMaximum, writer.ExclusiveMaximum)
	if step := reader.MultipleOf; step != nil && (writer.MultipleOf == nil || !new(big.Rat).Quo(writer.MultipleOf, step).IsInt()) {
		w.breaks(path, "multipleOf %s", w.Change(numeral(step), numeral(writer.MultipleOf)))
	}
}

// limit lets a reader drop or relax a bound.
func limit(w *shapeWalk, path, keyword string, reader, writer *big.Rat) {
	tighter := 1
	if strings.Contains(strings.ToLower(keyword), "max") {
		tighter = -1
	}
	if reader != nil && (writer == nil || reader.Cmp(writer) == tighter) {
		w.breaks(path, "%s %s", keyword, w.Change(numeral(reader), numeral(writer)))
	}
}

func count(n *int) *big.Rat {
	if n == nil {
		return nil
	}
	return big.NewRat(int64(*n), 1)
}

func numeral(n *big.Rat) string {
	if n == nil {
		return "none"
	}
	digits, _ := n.FloatPrec()
	return n.FloatString(digits)
}
