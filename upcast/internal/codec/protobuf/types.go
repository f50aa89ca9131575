package protobuf

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A Format reads and writes the messages of one schema.
type Format struct {
	message    protoreflect.MessageDescriptor
	known      *dynamicpb.Types
	entryTypes map[*schema.Type]*schema.Type // by Map
}

// FromJSON returns the encoding of a message that is given in Protobuf's JSON mapping.
func (f *Format) FromJSON(text []byte) ([]byte, error) {
	m := dynamicpb.NewMessage(f.message)
	if err := (protojson.UnmarshalOptions{Resolver: f.known, RecursionLimit: maxDepth}).Unmarshal(text, m); err != nil {
		// The library varies its spaces from build to build, and Fields knows them all.
		cause := strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "proto:")), " ")
		return nil, fmt.Errorf("not the JSON of %s: %.200s", f.message.FullName(), cause)
	}
	return proto.MarshalOptions{Deterministic: true}.Marshal(m)
}

// unknownFields holds each occurrence, with its tag, under its number.
var unknownFields = &schema.Type{Kind: schema.Map, Format: schema.Protobuf, Elem: &schema.Type{Kind: schema.Bytes, Format: schema.Protobuf}}

var scalars = map[protoreflect.Kind]schema.Type{
	protoreflect.BoolKind:     {Kind: schema.Bool},
	protoreflect.Int32Kind:    {Kind: schema.Int},
	protoreflect.Sint32Kind:   {Kind: schema.Int, Wire: schema.Zigzag},
	protoreflect.Sfixed32Kind: {Kind: schema.Int, Wire: schema.FixedWidth},
	protoreflect.Int64Kind:    {Kind: schema.Long},
	protoreflect.Sint64Kind:   {Kind: schema.Long, Wire: schema.Zigzag},
	protoreflect.Sfixed64Kind: {Kind: schema.Long, Wire: schema.FixedWidth},
	protoreflect.Uint32Kind:   {Kind: schema.Uint},
	protoreflect.Fixed32Kind:  {Kind: schema.Uint, Wire: schema.FixedWidth},
	protoreflect.Uint64Kind:   {Kind: schema.Ulong},
	protoreflect.Fixed64Kind:  {Kind: schema.Ulong, Wire: schema.FixedWidth},
	protoreflect.FloatKind:    {Kind: schema.Float},
	protoreflect.DoubleKind:   {Kind: schema.Double},
	protoreflect.StringKind:   {Kind: schema.String},
	protoreflect.BytesKind:    {Kind: schema.Bytes},
	protoreflect.EnumKind:     {Kind: schema.Enum},
}

var wellKnown = map[string]schema.Logical{
	"google/protobuf/timestamp.proto": schema.Instant,
	"google/protobuf/duration.proto":  schema.Period,
	"google/protobuf/wrappers.proto":  schema.Wrapper,
}

type builder struct {
	*Format
	built map[protoreflect.FullName]*schema.Type
}

func (b builder) record(m protoreflect.MessageDescriptor) *schema.Type {
	if t := b.built[m.FullName()]; t != nil {
		return t
	}
	t := &schema.Type{
		Kind: schema.Record, Format: schema.Protobuf, Logical: wellKnown[m.ParentFile().Path()],
		Name: string(m.FullName()), Rest: unknownFields, Fields: make([]schema.Field, m.Fields().Len()),
	}
	b.built[m.FullName()] = t
	for i := range t.Fields {
		t.Fields[i] = b.field(m.Fields().Get(i))
	}
	t.Index()
	return t
}

func (b builder) field(d protoreflect.FieldDescriptor) schema.Field {
	f := schema.Field{Name: string(d.Name()), Type: b.value(d), Default: &schema.Value{}}
	switch held := f.Type; {
	case d.IsMap():
		f.Type = &schema.Type{Kind: schema.Map, Format: schema.Protobuf, Elem: b.value(d.MapValue())}
		if d.MapKey().Kind() != protoreflect.StringKind {
			f.Type.Key = b.value(d.MapKey())
		}
		b.entryTypes[f.Type] = held
	case d.IsList():
		f.Type = &schema.Type{Kind: schema.Array, Format: schema.Protobuf, Elem: held}
	case d.Cardinality() == protoreflect.Required:
		f.Default = nil
	case d.HasPresence() && !d.ContainingMessage().IsMapEntry():
		if f = schema.OptionalField(f.Name, held); d.HasDefault() {
			f.Type.Branches[0].Implied = &schema.Field{Type: held, Default: defaultOf(d, held)}
		}
	}
	f.Tag = schema.Tag{Number: int32(d.Number()), Packed: d.IsPacked(), Group: d.Kind() == protoreflect.GroupKind}
	if oneof := d.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		f.Tag.Oneof = string(oneof.Name())
	}
	return f
}

func (b builder) value(d protoreflect.FieldDescriptor) *schema.Type {
	if d.Message() != nil {
		return b.record(d.Message())
	}
	t := scalars[d.Kind()]
	t.Format = schema.Protobuf
	if enum := d.Enum(); enum != nil {
		t.Name = string(enum.FullName())
		for i := range enum.Values().Len() {
			v := enum.Values().Get(i)
			t.Symbols, t.Numbers = append(t.Symbols, string(v.Name())), append(t.Numbers, int32(v.Number()))
		}
	}
	return &t
}

func defaultOf(d protoreflect.FieldDescriptor, t *schema.Type) *schema.Value {
	switch v := d.Default(); t.Kind {
	case schema.Bool:
		if v.Bool() {
			return &schema.Value{Int: 1}
		}
		return &schema.Value{}
	case schema.Int, schema.Long:
		return &schema.Value{Int: v.Int()}
	case schema.Uint, schema.Ulong:
		return &schema.Value{Int: int64(v.Uint())}
	case schema.Float, schema.Double:
		return &schema.Value{Float: v.Float()}
	case schema.Enum:
		return &schema.Value{Int: t.Position(int32(v.Enum()))}
	case schema.Bytes:
		return &schema.Value{Text: string(v.Bytes())}
	default:
		return &schema.Value{Text: v.String()}
	}
}
