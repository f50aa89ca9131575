package expr

import (
	"bytes"
	"encoding/json"
	"reflect"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// value shows a node to CEL. Records and lists are views, read on demand.
func (f *Frame) value(t *schema.Type, n codec.Node) ref.Val {
	t, n = f.Doc.Unwrap(t, n)
	if t.Logical != schema.Plain {
		return f.logical(t, n)
	}
	switch t.Kind {
	case schema.Bool:
		return types.Bool(n.Bool())
	case schema.Int, schema.Long:
		return types.Int(n.Int())
	case schema.Float:
		return types.Double(f.float(n.Float()))
	case schema.Double:
		return types.Double(n.Float())
	case schema.String:
		return types.String(f.Doc.Text(n))
	case schema.Enum:
		return types.String(t.Symbol(n.Int()))
	case schema.Uint, schema.Ulong:
		return types.Uint(n.Int())
	case schema.Integer, schema.Number:
		return numeral(t, f.Doc.Text(n))
	case schema.Opaque:
		if t == schema.Stray {
			return stray(f.Doc.Text(n))
		}
		return types.NewErr("%s is not of the shape that its schema describes", codec.Quote(f.Doc.Text(n)))
	case schema.Bytes, schema.Fixed:
		return types.Bytes(f.Doc.Text(n))
	case schema.Array:
		l := f.lists.next()
		*l = listView{f, t, n}
		return l
	case schema.Map:
		return f.mapOf(t, n)
	case schema.Record:
		r := f.records.next()
		*r = recordView{f, t, n}
		return r
	default:
		if t.Implied != nil {
			return f.value(t.Implied.Type, f.Doc.Put(t.Implied.Type, t.Implied.Default))
		}
		return types.NullValue
	}
}

// numeral gives a decimal for a number that an int or a double would change.
func numeral(t *schema.Type, text []byte) ref.Val {
	if t.Kind == schema.Integer {
		if n, ok := codec.ParseInt(text); ok {
			return types.Int(n)
		}
	} else if f, ok := codec.ShortestDouble(text); ok {
		return types.Double(f)
	}
	return decimalOrErr(codec.ParseDecimal(string(text)))
}

// stray reads JSON that has no type, and changes none of its numbers.
func stray(text []byte) ref.Val {
	data, _ := decodeJSON(text) // it has been scanned
	if _, isNumber := data.(json.Number); isNumber && bytes.ContainsAny(text, ".eE") {
		return numeral(&schema.Type{Kind: schema.Number}, text)
	}
	return fromJSON(data, exactDecimal)
}

func (f *Frame) logical(t *schema.Type, n codec.Node) ref.Val {
	switch t.Logical {
	case schema.Decimal, schema.BigDecimal:
		return decimalOrErr(f.Doc.Decimal(t, n))
	case schema.UUID:
		return types.String(f.Doc.UUID(t, n))
	case schema.Duration:
		parts := map[ref.Val]ref.Val{}
		for i, name := range codec.DurationParts {
			parts[types.String(name)] = types.Int(f.Doc.DurationPart(n, i))
		}
		return types.NewRefValMap(types.DefaultTypeAdapter, parts)
	case schema.Wrapper:
		return f.value(t.Unwrapped(), f.Doc.Child(n, 0))
	case schema.Time:
		return durationOrErr(codec.TimeOfDay(t, n))
	case schema.Period:
		return durationOrErr(f.Doc.Period(n))
	case schema.Instant:
		return timestampOrErr(f.Doc.Instant(n))
	default:
		return timestampOrErr(codec.Instant(n.Int(), t.Unit))
	}
}

func durationOrErr(d time.Duration, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	return types.Duration{Duration: d}
}

func timestampOrErr(at time.Time, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	return types.Timestamp{Time: at}
}

type mapKey struct {
	t    *schema.Type
	node codec.Node
}

// mapOf lets the last of two equal keys win, as readers do.
func (f *Frame) mapOf(t *schema.Type, n codec.Node) ref.Val {
	key := mapKey{t, n}
	if m := f.maps[key]; m != nil {
		return m
	}
	children := f.Doc.Children(n)
	entries := make(map[ref.Val]ref.Val, len(children)/2)
	for i := 0; i < len(children); i += 2 {
		entries[f.key(t, children[i])] = f.value(t.Elem, children[i+1])
	}
	if f.maps == nil {
		f.maps = map[mapKey]ref.Val{}
	}
	f.maps[key] = types.NewRefValMap(types.DefaultTypeAdapter, entries)
	return f.maps[key]
}

func (f *Frame) key(t *schema.Type, n codec.Node) ref.Val {
	if t.Key == nil {
		return types.String(f.Doc.Text(n))
	}
	key, _ := codec.ParseKey(t.Key, f.Doc.Text(n)) // whatever made the map has checked it
	return f.value(t.Key, key)
}

// typeOrErr converts a value whose only conversion is to its own type.
func typeOrErr(own *types.Type, to ref.Type) ref.Val {
	if to == types.TypeType {
		return own
	}
	return types.NewErr("cannot convert %s to %s", own, to.TypeName())
}

// A listView does the common things itself, and the rest on a copy.
type listView recordView

func (l *listView) item(i int) ref.Val { return l.frame.value(l.t.Elem, l.frame.Doc.Child(l.node, i)) }

func (l *listView) whole() traits.Lister {
	items := make([]ref.Val, l.node.Len())
	for i := range items {
		items[i] = l.item(i)
	}
	return types.NewRefValList(types.DefaultTypeAdapter, items)
}

func (l *listView) Get(index ref.Val) ref.Val {
	i, err := types.GetOrError(index)
	if err != nil {
		return types.WrapErr(err)
	}
	if i < 0 || i >= l.node.Len() {
		return types.NewErr("index out of bounds: %d", i)
	}
	return l.item(i)
}

func (l *listView) Fold(folder traits.Folder) {
	for i := range l.node.Len() {
		if !folder.FoldEntry(types.Int(i), l.item(i)) {
			return
		}
	}
}

func (l *listView) Size() ref.Val                 { return types.Int(l.node.Len()) }
func (l *listView) IsZeroValue() bool             { return l.node.Len() == 0 }
func (l *listView) Type() ref.Type                { return types.ListType }
func (l *listView) Add(other ref.Val) ref.Val     { return l.whole().Add(other) }
func (l *listView) Contains(item ref.Val) ref.Val { return l.whole().Contains(item) }
func (l *listView) Iterator() traits.Iterator     { return l.whole().Iterator() }
func (l *listView) Equal(other ref.Val) ref.Val   { return l.whole().Equal(other) }
func (l *listView) ConvertToNative(to reflect.Type) (any, error) {
	return l.whole().ConvertToNative(to)
}
func (l *listView) ConvertToType(to ref.Type) ref.Val { return l.whole().ConvertToType(to) }
func (l *listView) Value() any                        { return l.whole().Value() }
