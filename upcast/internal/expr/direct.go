package expr

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// direct swaps parts of cel-go's plan for ones that go straight to the Doc.
// It does so for chains of fields such as event.shipping.zip, on which the
// general machinery would spend as long as on the rest of a rule.
func (p *provider) direct(checked *ast.AST) interpreter.InterpretableDecoratorV2 {
	chains := map[int64]fieldChain{}
	for _, e := range ast.MatchDescendants(ast.NavigateAST(checked), ast.KindMatcher(ast.SelectKind)) {
		if chain, ok := p.chainOf(checked, e); ok && !goesOn(e) {
			chains[e.ID()] = chain
		}
	}
	return func(general interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		chain, ok := chains[general.ID()]
		if !ok {
			return general, nil
		}
		chain.InterpretableV2 = general
		return &chain, nil
	}
}

// goesOn reports whether cel-go will extend its plan for e with further steps.
func goesOn(e ast.NavigableExpr) bool {
	parent, ok := e.Parent()
	extending := []string{operators.Index, operators.OptIndex, operators.OptSelect, operators.Conditional}
	return ok && (parent.Kind() == ast.SelectKind || slices.Contains(extending, parent.AsCall().FunctionName()))
}

func (p *provider) chainOf(checked *ast.AST, e ast.Expr) (chain fieldChain, ok bool) {
	for e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() {
		operand := e.AsSelect().Operand()
		if chain.root = p.records[checked.GetType(operand.ID()).TypeName()]; chain.root == nil || chain.root.FieldIndex(e.AsSelect().FieldName()) < 0 {
			return chain, false
		}
		chain.fields = slices.Insert(chain.fields, 0, chain.root.FieldIndex(e.AsSelect().FieldName()))
		e = operand
	}
	chain.variable = e.AsIdent()
	return chain, e.Kind() == ast.IdentKind
}

// A fieldChain leaves nulls on the way, and all else that is unusual, to the plan that it replaces.
type fieldChain struct {
	interpreter.InterpretableV2
	variable string
	root     *schema.Type
	fields   []int
}

func (c *fieldChain) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	bound, _ := frame.ResolveName(c.variable)
	r, ok := bound.(*recordView)
	if !ok || r.t != c.root {
		return c.InterpretableV2.Exec(frame)
	}
	t, n, doc := r.t, r.node, &r.frame.Doc
	for _, i := range c.fields {
		if t, n = doc.Unwrap(t.Fields[i].Type, doc.Child(n, i)); t.Void() {
			return c.InterpretableV2.Exec(frame)
		}
	}
	return r.frame.value(t, n)
}

func (c *fieldChain) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, c.Exec)
}

// adapter spares values that are CEL's already the long way through the standard one.
type adapter struct{ types.Adapter }

func (a adapter) NativeToValue(value any) ref.Val {
	if v, ok := value.(ref.Val); ok {
		return v
	}
	return a.Adapter.NativeToValue(value)
}
