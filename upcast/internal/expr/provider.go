package expr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A provider shows records to cel-go as struct types.
type provider struct {
	types.Provider
	records map[string]*schema.Type
	names   map[*schema.Type]string
	// inUnions holds the records that read as dyn, being somewhere in a union of several types.
	inUnions []*schema.Type
	// missing says which type lacked a field, since cel-go's error does not.
	missing map[string]string
	// numerals is set if any number is held as its text.
	numerals bool
}

func newProvider(standard types.Provider) *provider {
	return &provider{
		Provider: standard,
		records:  map[string]*schema.Type{},
		names:    map[*schema.Type]string{},
		missing:  map[string]string{},
	}
}

// declare makes every record in t known, and returns t's type in CEL.
func (p *provider) declare(t *schema.Type) *types.Type {
	for _, each := range t.Reachable() {
		if each.Sole().Kind == schema.Union {
			p.inUnions = append(p.inUnions, slices.DeleteFunc(each.Reachable(), isNotRecord)...)
		}
		p.numerals = p.numerals || each.Numeral()
		if isNotRecord(each) || p.names[each] != "" {
			continue
		}
		// The space keeps a type such as event.order from hiding a field.
		name := each.String()
		for p.records[name] != nil {
			name += "'"
		}
		p.records[name], p.names[each] = each, name
	}
	return p.celType(t)
}

// celType gives a nullable type as the type of its value: relax lets null go
// anywhere, and using a null is an error when it happens.
func (p *provider) celType(t *schema.Type) *types.Type {
	if t.Sole().Kind < schema.Array && slices.Contains(t.Branches, schema.Stray) {
		return types.DynType
	}
	t = t.Sole().Unwrapped()
	switch t.Logical {
	case schema.Plain, schema.Wrapper:
	case schema.Decimal, schema.BigDecimal:
		return decimalType
	case schema.UUID:
		return types.StringType
	case schema.Duration:
		return types.NewMapType(types.StringType, types.IntType)
	case schema.Time, schema.Period:
		return types.DurationType
	case schema.Date, schema.Timestamp, schema.LocalTimestamp, schema.Instant:
		return types.TimestampType
	}
	switch t.Kind {
	case schema.Bool:
		return types.BoolType
	case schema.Int, schema.Long, schema.Integer:
		return types.IntType
	case schema.Uint, schema.Ulong:
		return types.UintType
	case schema.Float, schema.Double, schema.Number:
		return types.DoubleType
	case schema.String, schema.Enum:
		return types.StringType
	case schema.Bytes, schema.Fixed:
		return types.BytesType
	case schema.Array:
		return types.NewListType(p.celType(t.Elem))
	case schema.Map:
		return types.NewMapType(p.celType(cmp.Or(t.Key, codec.ChildType(t, 0))), p.celType(t.Elem))
	case schema.Record:
		return types.NewObjectType(p.names[t])
	default:
		return types.DynType
	}
}

func (p *provider) FindStructType(name string) (*types.Type, bool) {
	if p.records[name] != nil || originTypes[name] != nil {
		return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
	}
	return p.Provider.FindStructType(name)
}

func (p *provider) FindStructFieldNames(name string) ([]string, bool) {
	if fields := originTypes[name]; fields != nil {
		return slices.Sorted(maps.Keys(fields)), true
	}
	if t := p.records[name]; t != nil {
		return t.FieldNames(), true
	}
	return p.Provider.FindStructFieldNames(name)
}

func (p *provider) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	if t := p.records[name]; t != nil {
		if i := t.FieldIndex(field); i >= 0 {
			return p.fieldType(t, i), true
		}
		if t.Shapeless() {
			return &types.FieldType{Type: types.DynType}, true
		}
	} else if originTypes[name] == nil {
		return p.Provider.FindStructFieldType(name, field)
	} else if f, ok := originTypes[name][field]; ok {
		return f.fieldType(), true
	}
	p.missing[field] = name
	return nil, false
}

func (p *provider) fieldType(t *schema.Type, i int) *types.FieldType {
	return &types.FieldType{
		Type: p.celType(t.Fields[i].Type),
		IsSet: func(target any) bool {
			r, ok := target.(*recordView)
			return ok && r.t == t && r.has(i)
		},
		GetFrom: func(target any) (any, error) {
			if r, ok := target.(*recordView); ok && r.t == t {
				return native(r.field(i))
			}
			return nil, fmt.Errorf("null has no field %s", t.Fields[i].Name)
		},
	}
}

func (p *provider) explainMissing(field string) string {
	names, _ := p.FindStructFieldNames(p.missing[field])
	return NoField(strings.TrimRight(p.missing[field], "'"), field, names)
}

// typeLabel names a CEL type as the manual does.
func typeLabel(t *types.Type) string {
	return strings.NewReplacer("google.protobuf.Timestamp", "timestamp", "google.protobuf.Duration", "duration", "null_type", "null").
		Replace(t.String())
}
