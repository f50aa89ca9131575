package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Filler compiles an expression whose result fills field. It calls carries for
// each old record type that the result may put in the place of a new one.
func (e *Env) Filler(source string, field *schema.Field, carries func(from, to *schema.Type)) (*Program, error) {
	p, err := e.compile(source)
	if err != nil {
		return nil, err
	}
	f := fitter{checked: p.checked, types: e.types, carries: carries}
	return p, f.field(p.checked.Expr(), field)
}

// A fitter proves what it can about a result and its place. What depends on
// the value is left to the store.
type fitter struct {
	checked *ast.AST
	types   *provider
	carries func(from, to *schema.Type)
}

func (f fitter) field(e ast.Expr, field *schema.Field) error {
	switch call := e.AsCall(); call.FunctionName() {
	case operators.Conditional:
		return cmp.Or(f.field(call.Args()[1], field), f.field(call.Args()[2], field))
	case "optional.none":
		_, err := store{doc: &codec.Doc{}}.unset(field)
		return err
	}
	return f.expr(e, field.Type)
}

// expr looks into the forms whose CEL type says less than their parts do.
func (f fitter) expr(e ast.Expr, t *schema.Type) error {
	call, sole := e.AsCall(), t.Sole()
	switch function := call.FunctionName(); {
	case e.Kind() == ast.LiteralKind:
		return fitLiteral(e, t)
	case function == overloads.TypeConvertDyn && call.Args()[0].Kind() == ast.LiteralKind, function == "optional.of":
		return f.expr(call.Args()[0], t)
	case function == operators.Conditional:
		return cmp.Or(f.expr(call.Args()[1], t), f.expr(call.Args()[2], t))
	case function == operators.Add && sole.Kind == schema.Array:
		return cmp.Or(f.expr(call.Args()[0], t), f.expr(call.Args()[1], t))
	case e.Kind() == ast.ComprehensionKind && sole.Kind == schema.Array && f.checked.GetType(e.ID()).Kind() == types.ListKind:
		c := e.AsComprehension()
		if c.Result().AsIdent() == c.AccuVar() && c.LoopStep().Kind() == ast.CallKind {
			return f.expr(c.LoopStep(), t)
		}
	case e.Kind() == ast.ListKind && sole.Kind == schema.Array:
		var err error
		for _, item := range e.AsList().Elements() {
			err = cmp.Or(err, f.expr(item, sole.Elem))
		}
		return err
	case e.Kind() == ast.MapKind && sole.Kind == schema.Record:
		return f.record(e.AsMap(), sole)
	}
	return f.celType(f.checked.GetType(e.ID()), t)
}

func fitLiteral(e ast.Expr, t *schema.Type) error {
	_, err := store{doc: &codec.Doc{}}.put(t, e.AsLiteral())
	if symbol, ok := e.AsLiteral().(types.String); ok && err != nil {
		return fmt.Errorf("%w%s", err, Suggest(string(symbol), t.Sole().Symbols))
	}
	return err
}

func (f fitter) record(literal ast.MapExpr, t *schema.Type) error {
	given := make([]bool, len(t.Fields))
	for _, entry := range literal.Entries() {
		name, ok := entry.AsMapEntry().Key().AsLiteral().(types.String)
		if !ok {
			return nil
		}
		i := t.FieldIndex(string(name))
		if i < 0 {
			return errors.New(NoField(t.String(), string(name), t.FieldNames()))
		}
		if err := f.field(entry.AsMapEntry().Value(), &t.Fields[i]); err != nil {
			return codec.InField(err, string(name))
		}
		given[i] = true
	}
	for i, field := range t.Fields {
		if !given[i] && field.Default == nil && field.Type.NullBranch() < 0 {
			return fmt.Errorf("the result lacks %q, which %s requires; add it", field.Name, t)
		}
	}
	return nil
}

func (f fitter) celType(from *types.Type, t *schema.Type) error {
	if from.TypeName() == types.OptionalType.TypeName() {
		from = from.Parameters()[0]
	}
	if from.IsDyn() {
		f.carryBranches(t)
		return nil
	}
	if old := f.types.records[from.TypeName()]; old != nil {
		if to := recordFor(old, t); to != nil {
			f.carries(old, to)
			return nil
		}
	}
	// A union has one array and one map at most, so the order of trial is of no account.
	for _, choice := range t.Choices() {
		if f.fits(from, choice) {
			return nil
		}
	}
	return fmt.Errorf("the result is %s, which cannot fill %s%s", typeLabel(from), t, adviseOnResult(from, t.Sole()))
}

// carryBranches announces the records that a result of unknown type may hold:
// those from old unions that have a namesake in t.
func (f fitter) carryBranches(t *schema.Type) {
	for _, choice := range t.Choices() {
		if choice.Elem != nil {
			f.carryBranches(choice.Elem)
		}
	}
	for _, old := range f.types.branches {
		if i := schema.Namesake(old, f.types.branches, t.Choices()); i >= 0 {
			f.carries(old, t.Choices()[i])
		}
	}
}

func (f fitter) fits(from *types.Type, t *schema.Type) bool {
	if from.Kind() == types.StructKind || affinity(from, t) == unfit {
		return false
	}
	inner := from.Parameters()
	if from.Kind() == types.MapKind && inner[0].Kind() != types.StringKind && !inner[0].IsDyn() {
		return false
	}
	return t.Elem == nil || f.celType(inner[len(inner)-1], t.Elem) == nil
}

func adviseOnResult(from *types.Type, t *schema.Type) string {
	switch {
	case from.Kind() == types.TimestampKind && t.Kind == schema.Long:
		return "; use .unixMillis(), .unixMicros() or .unixNanos()"
	case from.Kind() == types.DoubleKind && (t.Kind == schema.Int || t.Kind == schema.Long):
		return "; use int(math.round(...))"
	case from.Kind() == types.ListKind, from.Kind() == types.MapKind, from.Kind() == types.StructKind:
	case t.Logical == schema.Plain && schema.Int <= t.Kind && t.Kind <= schema.Bytes:
		return fmt.Sprintf("; convert it with %s(...)", (&provider{}).celType(t))
	}
	return ""
}

// recordFor returns the record in t that takes the place of old: the one that
// has its name, or else the only one. It returns nil if there is neither.
func recordFor(old, t *schema.Type) *schema.Type {
	records := slices.DeleteFunc(slices.Clone(t.Choices()), func(c *schema.Type) bool { return c.Kind != schema.Record })
	if named := schema.Namesake(old, nil, records); named >= 0 {
		return records[named]
	}
	if len(records) == 1 {
		return records[0]
	}
	return nil
}

// A rank says how well a CEL type suits a schema type. It settles both what
// compiles and which branch of a union a result takes.
type rank int

const (
	natural rank = iota
	convertible
	unfit
)

func affinity(from *types.Type, t *schema.Type) rank {
	is := func(kinds ...schema.Kind) bool { return t.Logical == schema.Plain && slices.Contains(kinds, t.Kind) }
	var isNatural, isConvertible bool
	switch from.Kind() {
	case types.NullTypeKind:
		isNatural = is(schema.Null)
	case types.BoolKind:
		isNatural = is(schema.Bool)
	case types.IntKind, types.UintKind:
		isNatural, isConvertible = is(schema.Int, schema.Long), is(schema.Float, schema.Double) || t.IsDecimal() || t.Temporal()
	case types.DoubleKind:
		isNatural, isConvertible = is(schema.Double), is(schema.Float) || t.IsDecimal()
	case types.StringKind:
		isNatural, isConvertible = t.Kind == schema.String, is(schema.Enum, schema.Bytes) || t.Logical != schema.Plain && t.Logical != schema.Duration
	case types.BytesKind:
		isNatural, isConvertible = is(schema.Bytes, schema.Fixed), is(schema.String)
	case types.TimestampKind:
		isNatural, isConvertible = t.Logical == schema.Timestamp, t.Logical == schema.LocalTimestamp || t.Logical == schema.Date
	case types.DurationKind:
		isNatural = t.Logical == schema.Time
	case types.ListKind:
		isNatural = is(schema.Array)
	case types.MapKind:
		isNatural, isConvertible = is(schema.Map), is(schema.Record) || t.Logical == schema.Duration
	case types.StructKind:
		isNatural = is(schema.Record)
	default:
		isNatural, isConvertible = isDecimal(from) && t.IsDecimal(), isDecimal(from) && is(schema.Int, schema.Long, schema.Float, schema.Double)
	}
	switch {
	case isNatural:
		return natural
	case isConvertible:
		return convertible
	}
	return unfit
}
