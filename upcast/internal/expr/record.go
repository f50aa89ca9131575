package expr

import (
	"fmt"
	"reflect"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

type recordView struct {
	frame *Frame
	t     *schema.Type
	node  codec.Node
}

var recordType = types.NewObjectType("record")

func (r *recordView) field(i int) ref.Val {
	v := r.frame.value(r.t.Fields[i].Type, r.frame.Doc.Child(r.node, i))
	if _, null := v.(types.Null); null {
		if t := r.t.Fields[i].Type.Sole(); r.frame.UnsetIsZero && t.Format == schema.Protobuf && t.Logical != schema.Wrapper {
			return r.frame.zero(t)
		}
		r.frame.lastNull, r.frame.lastAbsent = r.t.Fields[i].Name, r.lacks(i)
	}
	return v
}

func (f *Frame) zero(t *schema.Type) ref.Val {
	n, err := Zero(&f.Doc, t)
	if err != nil {
		return types.WrapErr(err)
	}
	return f.value(t, n)
}

func (r *recordView) lacks(i int) bool {
	return codec.IsAbsent(r.t.Fields[i].Type, r.frame.Doc.Child(r.node, i))
}

// has follows each format's own idea of a field that is not set.
func (r *recordView) has(i int) bool {
	f, n := &r.t.Fields[i], r.frame.Doc.Child(r.node, i)
	if r.t.Format == schema.Avro {
		t, _ := r.frame.Doc.Unwrap(f.Type, n)
		return t.Kind != schema.Null
	}
	return !r.lacks(i) && !codec.IsImplicit(f, n)
}

// undeclared finds a member of a JSON object that its schema does not name.
func (r *recordView) undeclared(name string) (codec.Node, bool) {
	if r.t.Format != schema.JSON {
		return codec.Node{}, false
	}
	return r.frame.Doc.Undeclared(r.t, r.node, name)
}

func (r *recordView) asMap() traits.Mapper {
	fields := make(map[ref.Val]ref.Val, len(r.t.Fields))
	for i := range r.t.Fields {
		if !r.lacks(i) {
			fields[types.String(r.t.Fields[i].Name)] = r.field(i)
		}
	}
	for rest := r.frame.Doc.Rest(r.t, r.node); len(rest) > 0; rest = rest[2:] {
		fields[r.frame.key(r.t.Rest, rest[0])] = r.frame.value(r.t.Rest.Elem, rest[1])
	}
	return types.NewRefValMap(types.DefaultTypeAdapter, fields)
}

// Get and IsSet serve records in unions, whose type is not known beforehand, and undeclared fields.
func (r *recordView) Get(name ref.Val) ref.Val {
	text, _ := name.(types.String)
	if i := r.t.FieldIndex(string(text)); i >= 0 {
		return r.field(i)
	}
	if n, ok := r.undeclared(string(text)); ok {
		return r.frame.value(r.t.Rest.Elem, n)
	}
	return types.NewErr("%s has no field %v", r.t, name)
}

func (r *recordView) IsSet(name ref.Val) ref.Val {
	text, _ := name.(types.String)
	if i := r.t.FieldIndex(string(text)); i >= 0 {
		return types.Bool(r.has(i))
	}
	_, ok := r.undeclared(string(text))
	return types.Bool(ok)
}

func (r *recordView) Equal(other ref.Val) ref.Val {
	o, ok := other.(*recordView)
	if !ok || o.t.Name != r.t.Name {
		return types.False
	}
	return r.asMap().Equal(o.asMap())
}

func (r *recordView) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("cannot convert %s to %s", r.t, to)
}

func (r *recordView) ConvertToType(to ref.Type) ref.Val { return typeOrErr(recordType, to) }
func (r *recordView) Type() ref.Type                    { return recordType }
func (r *recordView) Value() any                        { return r }
