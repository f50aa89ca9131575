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
	"cel.dev/cel-go/parser"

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
	p.fills = newTranslator(p.checked, e.event, e.self).fill(p.checked.Expr(), field.Type)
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
	case function == overloads.TypeConvertDyn && !f.mayBeCast(call.Args()[0]), function == "optional.of":
		return f.expr(call.Args()[0], t)
	case e.AsIdent() == parser.HiddenAccumulatorName:
		return nil // it holds only what the loop's step has added
	case function == operators.Conditional:
		return cmp.Or(f.expr(call.Args()[1], t), f.expr(call.Args()[2], t))
	case function == operators.Add && sole.Kind == schema.Array:
		return cmp.Or(f.expr(call.Args()[0], t), f.expr(call.Args()[1], t))
	case e.Kind() == ast.ComprehensionKind && isBinding(e.AsComprehension()):
		return f.expr(e.AsComprehension().Result(), t)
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
	case e.Kind() == ast.MapKind && !isNotRecord(sole):
		return f.record(e.AsMap(), sole)
	}
	return f.celType(f.checked.GetType(e.ID()), t)
}

// mayBeCast reports whether dyn(e) leaves the check of e to the store. It does
// unless e is a literal or holds records, whose fields must be accounted for.
func (f fitter) mayBeCast(e ast.Expr) bool {
	return e.Kind() != ast.LiteralKind && len(f.types.recordsIn(f.checked.GetType(e.ID()))) == 0
}

func fitLiteral(e ast.Expr, t *schema.Type) error {
	_, err := store{doc: &codec.Doc{}}.put(t, e.AsLiteral())
	symbol, isText := e.AsLiteral().(types.String)
	symbols := t.Sole().Symbols
	if isText && err == nil && t.Sole().Kind == schema.String && symbols != nil && !slices.Contains(symbols, string(symbol)) {
		err = fmt.Errorf("the schema does not allow %s", codec.Quote(string(symbol)))
	}
	if isText && err != nil {
		return fmt.Errorf("%w%s", err, Suggest(string(symbol), symbols))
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
		f.carryUnseen(t)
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

func (f fitter) fits(from *types.Type, t *schema.Type) bool {
	if from.Kind() == types.StructKind || affinity(from, t) == unfit {
		return false
	}
	inner := from.Parameters()
	if from.Kind() == types.MapKind && inner[0].Kind() != types.StringKind && !inner[0].IsDyn() && t.Key == nil {
		return false
	}
	if t.Kind == schema.Record {
		f.carryUnseen(t)
	}
	return t.Elem == nil || f.celType(inner[len(inner)-1], t.Elem) == nil
}

func adviseOnResult(from *types.Type, t *schema.Type) string {
	switch {
	case from.Kind() == types.TimestampKind && (t.Kind == schema.Long || t.Kind == schema.Integer):
		return "; use .unixMillis(), .unixMicros() or .unixNanos()"
	case from.Kind() == types.DoubleKind && (t.Kind == schema.Int || t.Kind == schema.Long || isWhole(t)):
		return "; use int(math.round(...))"
	case from.Kind() == types.ListKind, from.Kind() == types.MapKind, from.Kind() == types.StructKind:
	case t.Logical == schema.Plain && schema.Int <= t.Kind && t.Kind <= schema.Bytes:
		return fmt.Sprintf("; convert it with %s(...)", (&provider{}).celType(t))
	}
	return ""
}
