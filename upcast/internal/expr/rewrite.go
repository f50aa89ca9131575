package expr

import (
	"fmt"
	"slices"
	"strconv"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

type rewriter struct {
	ast.ExprFactory
	lastID  int64
	changed bool
}

func rewrite(a *ast.AST, each func(*rewriter, ast.Expr)) (changed bool) {
	r := &rewriter{ExprFactory: ast.NewExprFactory(), lastID: ast.MaxID(a)}
	ast.PostOrderVisit(a.Expr(), ast.NewExprVisitor(func(e ast.Expr) { each(r, e) }))
	return r.changed
}

// wrap turns e into function(e).
func (r *rewriter) wrap(e ast.Expr, function string) {
	r.lastID++
	r.changed = true
	inner := r.NewUnspecifiedExpr(r.lastID)
	inner.SetKindCase(e)
	e.SetKindCase(r.NewCall(e.ID(), function, inner))
}

// relax admits, before checking, what people write and CEL would refuse: null
// in the place of any type, and record.version beside a number.
func relax(a *ast.AST) {
	rewrite(a, func(r *rewriter, e ast.Expr) {
		if e.AsLiteral() == types.NullValue {
			r.wrap(e, overloads.TypeConvertDyn)
		} else if function, left, right, ok := operands(e); ok {
			r.relaxVersion(function, left, right)
			r.relaxVersion(function, right, left)
		}
	})
}

func (r *rewriter) relaxVersion(function string, version, other ast.Expr) {
	if s := version.AsSelect(); s.FieldName() != "version" || s.Operand().AsIdent() != originVar {
		return
	}
	switch function {
	case operators.Equals, operators.NotEquals, operators.In:
		for _, e := range append([]ast.Expr{other}, other.AsList().Elements()...) {
			if n, ok := e.AsLiteral().(types.Int); ok {
				e.SetKindCase(r.NewLiteral(e.ID(), types.String(strconv.FormatInt(int64(n), 10))))
			}
		}
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		// As text, version 10 would come before version 2.
		if text, ok := other.AsLiteral().(types.String); ok {
			if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
				other.SetKindCase(r.NewLiteral(other.ID(), types.Int(n)))
			}
		}
		if _, ok := other.AsLiteral().(types.Int); ok {
			r.wrap(version, overloads.TypeConvertInt)
		}
	}
}

// settle adds, once types are known, the calls that make maps iterate in
// order and let a decimal stand on the right of a number. If the event has
// numerals, any int or double may turn out to be a decimal.
func settle(a *ast.AST, numerals bool) (changed bool) {
	return rewrite(a, func(r *rewriter, e ast.Expr) {
		function, left, right, isBinary := operands(e)
		switch {
		case e.Kind() == ast.ComprehensionKind:
			if over := e.AsComprehension().IterRange(); a.GetType(over.ID()).Kind() != types.ListKind {
				r.wrap(over, inOrder)
			}
		case function == "json.encode", function == "yaml.encode":
			r.wrap(e.AsCall().Args()[0], asPlain)
		case (function == operators.Equals || function == operators.NotEquals) && knowsBetter(a.GetType(right.ID()), a.GetType(left.ID())):
			e.SetKindCase(r.NewCall(e.ID(), function, right, left))
			r.changed = true
		case function == operators.In && mayMixDecimals(a.GetType(left.ID()), a.GetType(right.ID())):
			e.SetKindCase(r.NewCall(e.ID(), among, left, right))
			r.changed = true
		case isBinary && isNumber(a.GetType(left.ID())) && isDecimal(a.GetType(right.ID())):
			r.wrap(left, toDecimal)
		case numerals && slices.Contains(conversions, function) && isNumber(a.GetType(e.AsCall().Args()[0].ID())):
			r.wrap(e.AsCall().Args()[0], overloads.TypeConvertDyn)
		}
	})
}

var conversions = []string{overloads.TypeConvertInt, overloads.TypeConvertDouble, overloads.TypeConvertString}

// knowsBetter reports whether a is likelier to be a decimal than b. CEL asks the
// left side whether it is equal, and only a decimal knows of decimals.
func knowsBetter(a, b *types.Type) bool {
	return isDecimal(a) && !isDecimal(b) || a.IsDyn() && isNumber(b)
}

// mayMixDecimals reports whether the operator in could compare a decimal with a number.
func mayMixDecimals(v, all *types.Type) bool {
	item := sought(all)
	numeric := func(t *types.Type) bool { return isNumber(t) || isDecimal(t) || t.IsDyn() }
	return numeric(v) && numeric(item) && (!isNumber(v) || !isNumber(item))
}

// sought returns the type of what the operator in looks at: a list's items, or a map's keys.
func sought(all *types.Type) *types.Type {
	if all.Kind() == types.ListKind || all.Kind() == types.MapKind {
		return all.Parameters()[0]
	}
	return types.DynType
}

// operands gives the function of any call, and the two sides of an operator that has two.
func operands(e ast.Expr) (function string, left, right ast.Expr, ok bool) {
	call := e.AsCall()
	if _, ok := operators.FindReverseBinaryOperator(call.FunctionName()); ok && len(call.Args()) == 2 {
		return call.FunctionName(), call.Args()[0], call.Args()[1], true
	}
	return call.FunctionName(), nil, nil, false
}

func isDecimal(t *types.Type) bool { return t.TypeName() == decimalType.TypeName() }

func isNumber(t *types.Type) bool {
	return t.Kind() == types.IntKind || t.Kind() == types.UintKind || t.Kind() == types.DoubleKind
}

// checkEquality refuses comparisons that could never be true.
func (p *provider) checkEquality(a *ast.AST) (err error) {
	ast.PostOrderVisit(a.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		function, left, right, _ := operands(e)
		if err != nil || function != operators.Equals && function != operators.NotEquals && function != operators.In {
			return
		}
		l, r := a.GetType(left.ID()), a.GetType(right.ID())
		if function == operators.In {
			r = sought(r)
		}
		if !canEqual(l, r) {
			err = fmt.Errorf("compares %s with %s, which are never equal; convert one side", typeLabel(l), typeLabel(r))
		} else if err = p.checkSymbols(a, left, right); err == nil && function != operators.In {
			err = p.checkSymbols(a, right, left)
		}
	}))
	return err
}

func canEqual(a, b *types.Type) bool {
	numeric := func(t *types.Type) bool { return isNumber(t) || isDecimal(t) }
	return a.IsDyn() || b.IsDyn() || numeric(a) && numeric(b) ||
		a.TypeName() == b.TypeName() && (a.Kind() == types.TypeKind || slices.EqualFunc(a.Parameters(), b.Parameters(), canEqual))
}

// checkSymbols catches a misspelt symbol beside an enum field.
func (p *provider) checkSymbols(a *ast.AST, field, other ast.Expr) error {
	if field.Kind() != ast.SelectKind {
		return nil
	}
	owner := p.records[a.GetType(field.AsSelect().Operand().ID()).TypeName()]
	if owner == nil || owner.FieldIndex(field.AsSelect().FieldName()) < 0 {
		return nil
	}
	t := owner.Fields[owner.FieldIndex(field.AsSelect().FieldName())].Type.Sole()
	for _, e := range append([]ast.Expr{other}, other.AsList().Elements()...) {
		if symbol, ok := e.AsLiteral().(types.String); ok && t.Kind == schema.Enum && !slices.Contains(t.Symbols, string(symbol)) {
			return fmt.Errorf("%w%s", NoSymbol(t, string(symbol)), Suggest(string(symbol), t.Symbols))
		}
	}
	return nil
}
