package migrate

import (
	"slices"
	"unicode/utf8"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// scalar returns the op between two scalar types, or nil if the one does not
// turn into the other by itself.
func scalar(old, target *schema.Type) op {
	switch {
	case old.Format != schema.Avro || target.Format != schema.Avro:
		return bridge(old, target)
	case old.Kind >= schema.Array || target.Kind >= schema.Array || old.Contradicts(target):
		return nil
	case schema.Same(old, target):
		return carry{}
	case old.Logical != schema.Plain || target.Logical != schema.Plain:
		return logical(old, target)
	case old.Kind == schema.Enum && target.Kind == schema.Enum:
		return enum(old, target)
	}
	return promotion(old, target)
}

// bridge is scalar where JSON or Protobuf is on either side.
func bridge(old, target *schema.Type) op {
	alike := old.Kind == target.Kind && old.Kind < schema.Array && old.Logical == target.Logical
	switch {
	case old.Kind == schema.Enum && target.Kind == schema.Enum && !schema.Same(old, target):
		return enum(old, target)
	case alike && old.Symbols != nil && target.Symbols != nil && !slices.ContainsFunc(old.Symbols, func(s string) bool { return slices.Contains(target.Symbols, s) }):
		return nil
	case alike && old.Wire == target.Wire, old.Kind == schema.Integer && target.Kind == schema.Number:
		return carry{}
	}
	if conversion := expr.Conversion(old, target); conversion != nil {
		return restate(conversion)
	}
	return nil
}

func promotion(old, target *schema.Type) op {
	switch kinds := [2]schema.Kind{old.Kind, target.Kind}; kinds {
	case [2]schema.Kind{schema.Int, schema.Long}, [2]schema.Kind{schema.Float, schema.Double}, [2]schema.Kind{schema.String, schema.Bytes}:
		return convert(func(_ *codec.Doc, n codec.Node) (codec.Node, error) { return n.Detached(), nil })
	case [2]schema.Kind{schema.Int, schema.Float}, [2]schema.Kind{schema.Int, schema.Double},
		[2]schema.Kind{schema.Long, schema.Float}, [2]schema.Kind{schema.Long, schema.Double}:
		return convert(func(_ *codec.Doc, n codec.Node) (codec.Node, error) { return codec.PutWhole(target, n.Int()) })
	case [2]schema.Kind{schema.Bytes, schema.String}:
		return convert(func(d *codec.Doc, n codec.Node) (codec.Node, error) {
			if !utf8.Valid(d.Text(n)) {
				return n, expr.ErrNotUTF8
			}
			return n.Detached(), nil
		})
	}
	return nil
}

// logical converts within one meaning. It refuses to give a bare number a unit
// or to take one away, since the schemas cannot say which unit that number has.
func logical(old, target *schema.Type) op {
	switch {
	case old.IsDecimal() && target.IsDecimal():
		return convert(func(d *codec.Doc, n codec.Node) (codec.Node, error) {
			v, err := d.Decimal(old, n)
			if err != nil {
				return n, err
			}
			return d.PutDecimal(target, v)
		})
	case old.Temporal() && old.Logical == target.Logical:
		return convert(func(_ *codec.Doc, n codec.Node) (codec.Node, error) { return codec.Rescale(target, n.Int(), old.Unit) })
	case !isText(old) || !isText(target):
		return nil
	case old.Kind == target.Kind:
		return carry{}
	case target.Logical == schema.UUID:
		return convert(func(d *codec.Doc, n codec.Node) (codec.Node, error) { return d.PutUUID(target, d.UUID(old, n)) })
	}
	return convert(func(d *codec.Doc, n codec.Node) (codec.Node, error) { return codec.Text(d, d.UUID(old, n)), nil })
}

func isText(t *schema.Type) bool { return t.Kind == schema.String || t.Logical == schema.UUID }

func enum(old, target *schema.Type) op {
	numbered := old.Numbers != nil && target.Numbers != nil
	if old.Numbers == nil && target.Numbers == nil && len(old.Symbols) <= len(target.Symbols) && slices.Equal(old.Symbols, target.Symbols[:len(old.Symbols)]) {
		return carry{}
	}
	fallback := slices.Index(target.Symbols, target.Fallback)
	positions := make([]int, len(old.Symbols))
	for i, symbol := range old.Symbols {
		if positions[i] = slices.Index(target.Symbols, symbol); positions[i] >= 0 {
			continue
		}
		positions[i] = fallback
		if numbered { // a symbol that was renamed has kept its number
			if at := target.Position(old.Numbers[i]); at >= 0 && !slices.Contains(old.Symbols, target.Symbols[at]) {
				positions[i] = int(at)
			}
		}
	}
	if !slices.ContainsFunc(positions, func(i int) bool { return i >= 0 }) {
		return nil
	}
	return convert(func(_ *codec.Doc, n codec.Node) (codec.Node, error) {
		i := fallback
		switch at := n.Int(); {
		case at >= 0:
			i = positions[at]
		case numbered:
			return codec.Int(target.Position(old.NumberAt(at))), nil
		}
		if i < 0 {
			return n, expr.NoSymbol(target, old.Symbol(n.Int()))
		}
		return codec.Int(int64(i)), nil
	})
}
