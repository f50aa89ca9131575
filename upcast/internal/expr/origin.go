package expr

import (
	"errors"
	"time"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/upcast/internal/codec"
)

// An Origin is what expressions see as `record` and `dlq`.
type Origin struct {
	Record  *record.Record // if nil, reading `record` is an error
	Topic   string
	Version string
	Type    string
	Unread  bool // Version and Type are not known yet

	DeadLetter *DeadLetter // if nil, reading `dlq` is an error
}

var originType = types.NewObjectType("the Kafka record")

type originField struct {
	celType *types.Type
	read    func(*Origin) ref.Val
}

var originFields = map[string]originField{
	"key":       {types.StringType, func(o *Origin) ref.Val { return nullableText(o.Record.Key) }},
	"headers":   {types.NewMapType(types.StringType, types.StringType), (*Origin).headers},
	"timestamp": {types.TimestampType, (*Origin).timestamp},
	"topic":     {types.StringType, func(o *Origin) ref.Val { return types.String(o.Topic) }},
	"partition": {types.IntType, func(o *Origin) ref.Val { return types.Int(o.Record.Partition) }},
	"offset":    {types.IntType, func(o *Origin) ref.Val { return types.Int(o.Record.Offset) }},
	"type":      {types.StringType, func(o *Origin) ref.Val { return o.ofSchema(o.Type) }},
	"version":   {types.StringType, func(o *Origin) ref.Val { return o.ofSchema(o.Version) }},
}

// originTypes has the fields of the variables that an Origin stands behind, by their type's name.
var originTypes = map[string]map[string]originField{originType.TypeName(): originFields, deadLetterType.TypeName(): deadLetterFields}

var errWholeOrigin = errors.New("record and dlq cannot be used whole; read one of their fields, such as record.key")

// checkOrigin keeps an Origin, which is no CEL value, from being used as one;
// and without a schema, from being asked for its type, which would always be "".
func checkOrigin(a *ast.AST, hasSchema bool) error {
	for _, e := range ast.MatchDescendants(ast.NavigateAST(a), ast.KindMatcher(ast.IdentKind)) {
		parent, ok := e.Parent()
		selected := ok && (parent.Kind() == ast.SelectKind || parent.AsCall().FunctionName() == operators.OptSelect)
		switch {
		case originTypes[e.Type().TypeName()] == nil:
		case !selected:
			return errWholeOrigin
		case !hasSchema && selectedField(parent) == "type":
			return errors.New("without schemas record.type is not known; add an upcast section")
		}
	}
	return nil
}

// selectedField returns the f of x.f or x.?f.
func selectedField(e ast.Expr) string {
	if e.Kind() == ast.SelectKind {
		return e.AsSelect().FieldName()
	}
	name, _ := e.AsCall().Args()[1].AsLiteral().(types.String)
	return string(name)
}

func (f originField) fieldType() *types.FieldType {
	get := func(target any) (any, error) {
		if o, ok := target.(*Origin); ok {
			return native(f.read(o))
		}
		return nil, errWholeOrigin
	}
	return &types.FieldType{Type: f.celType, GetFrom: get, IsSet: func(target any) bool {
		v, err := get(target)
		return err == nil && v != types.NullValue
	}}
}

// ofSchema is an error for a tombstone, so that no condition on a schema rules one out.
func (o *Origin) ofSchema(text string) ref.Val {
	switch {
	case o.Record.Value == nil:
		return types.NewErr("a tombstone has no schema")
	case o.Unread:
		return unknown
	}
	return types.String(text)
}

func (o *Origin) timestamp() ref.Val {
	if o.Record.Timestamp == -1 {
		return types.NullValue
	}
	return timestampOrErr(codec.Instant(o.Record.Timestamp, time.Millisecond))
}

func (o *Origin) headers() ref.Val {
	last := make(map[ref.Val]ref.Val, len(o.Record.Headers))
	for _, h := range o.Record.Headers {
		last[types.String(h.Key)] = nullableText(h.Value)
	}
	return types.NewRefValMap(types.DefaultTypeAdapter, last)
}

func nullableText(b []byte) ref.Val {
	if b == nil {
		return types.NullValue
	}
	return types.String(b)
}
