package compat

import (
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

type typeWalk = walk[*schema.Type]

// Avro applies the specification's rules of schema resolution, as Java's checker reads them.
func Avro(d Direction, reader, writer *schema.Type) []Conflict {
	w := newWalk(d, resolution{}.types)
	w.compare("", reader, writer)
	return w.conflicts
}

// resolution is Avro's rules. With loose, one side is a contract: see [Declared].
type resolution struct{ loose bool }

var promotions = map[schema.Kind][]schema.Kind{
	schema.Int: {schema.Long, schema.Float, schema.Double}, schema.Long: {schema.Float, schema.Double}, schema.Float: {schema.Double},
	schema.String: {schema.Bytes}, schema.Bytes: {schema.String},
}

func (r resolution) types(w *typeWalk, path string, reader, writer *schema.Type) {
	if r.loose {
		if reader, writer = reader.Unwrapped(), writer.Unwrapped(); agree(reader, writer) {
			return
		}
	}
	switch {
	case writer.Kind == schema.Union:
		for _, branch := range writer.Branches {
			w.compare(path, reader, branch)
		}
	case reader.Kind == schema.Union:
		r.choose(w, path, reader, writer)
	case isNamedOnly(reader) || isNamedOnly(writer), reader.Kind != writer.Kind && !slices.Contains(promotions[writer.Kind], reader.Kind):
		mismatch(w, path, reader, writer)
	default:
		if !r.loose && !answersTo(reader, writer) {
			w.breaks(path, "the type's name %s, and READER has no alias for %s", w.Change(reader.Name, writer.Name), writer.Name)
		}
		r.contents(w, path, reader, writer)
	}
}

func mismatch(w *typeWalk, path string, reader, writer *schema.Type) {
	w.breaks(path, "WRITER may hold %s, which READER cannot read as %s", describe(writer), describe(reader))
}

// choose takes the branch of the writer's own kind before one that it is promoted to.
// If none fits, the nearest miss says best what is wrong.
func (r resolution) choose(w *typeWalk, path string, union, writer *schema.Type) {
	fits := func(b *schema.Type) bool { return w.fits(b, writer) }
	alike := func(b *schema.Type) bool { return b.Kind == writer.Kind && (r.loose || answersTo(b, writer)) }
	for _, test := range []func(*schema.Type) bool{func(b *schema.Type) bool { return alike(b) && fits(b) }, fits, alike} {
		if i := slices.IndexFunc(union.Branches, test); i >= 0 {
			w.compare(path, union.Branches[i], writer)
			return
		}
	}
	mismatch(w, path, union, writer)
}

// answersTo ignores namespaces, except in aliases.
func answersTo(reader, writer *schema.Type) bool {
	namespace := strings.TrimSuffix(reader.Name, reader.ShortName())
	return reader.ShortName() == writer.ShortName() || slices.ContainsFunc(reader.Aliases, func(alias string) bool {
		if !strings.Contains(alias, ".") {
			alias = namespace + alias
		}
		return strings.TrimPrefix(alias, ".") == writer.Name
	})
}

func (r resolution) contents(w *typeWalk, path string, reader, writer *schema.Type) {
	switch reader.Kind {
	case schema.Record:
		for _, f := range reader.Fields {
			r.field(w, below(path, f.Name), f, writer)
		}
	case schema.Array, schema.Map:
		w.compare(path+"[]", reader.Elem, writer.Elem)
	case schema.Enum:
		missing := slices.DeleteFunc(slices.Clone(writer.Symbols), func(s string) bool { return slices.Contains(reader.Symbols, s) })
		if len(missing) > 0 && reader.Fallback == "" {
			w.breaks(path, "WRITER may hold %s, which READER has neither as a symbol nor by an enum default", strings.Join(missing, ", "))
		}
	default:
		if reader.Size != writer.Size {
			mismatch(w, path, reader, writer)
		} else if meansOtherwise(reader, writer) {
			w.warns(path, "%s; the format lets that through, and values will be misread", w.Change(reader.String(), writer.String()))
		}
	}
}

func (r resolution) field(w *typeWalk, path string, f schema.Field, writer *schema.Type) {
	for _, name := range append([]string{f.Name}, f.Aliases...) {
		if i := writer.FieldIndex(name); i >= 0 {
			w.compare(path, f.Type, writer.Fields[i].Type)
			return
		}
	}
	switch {
	case f.Default == nil && f.BadDefault == nil:
		w.breaks(path, "WRITER lacks it, and READER has no default for it")
	case f.Default == nil && !r.loose:
		w.warns(path, "WRITER lacks it, and its default in READER cannot be used: %v", f.BadDefault)
	}
}

// meansOtherwise lets a type gain or lose its annotation, unless its bytes then stand for
// another value; and lets a decimal have room to spare.
func meansOtherwise(reader, writer *schema.Type) bool {
	switch {
	case reader.IsDecimal() || writer.IsDecimal():
		return reader.Logical != writer.Logical || reader.Scale != writer.Scale || reader.Precision < writer.Precision
	case !annotated(reader) || !annotated(writer):
		return false
	}
	return reader.Logical != writer.Logical || reader.Unit != writer.Unit || reader.Foreign != writer.Foreign
}

func annotated(t *schema.Type) bool { return t.Logical != schema.Plain || t.Foreign != "" }
