package expr

import (
	"errors"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// maxSteps bounds one evaluation. A step is a look at an item of a list. To make an item, or
// bytesPerItem of text, takes memory too, and counts as stepsToMake. It is a count and not a
// time, so that a record's fate does not depend on the machine.
const (
	maxSteps     = 100_000_000
	stepsToMake  = 20
	bytesPerItem = 16

	frameVar = "@frame" // no expression can spell it
	rangeFn  = "lists.range"
)

const tooManySteps = "the expression takes more than 100,000,000 steps; look for a loop inside a loop, or a value that keeps doubling"

// checkSteps refuses an expression that is over the limit whatever the event.
func checkSteps(checked *ast.AST) error {
	if fewestSteps(ast.NavigateAST(checked)) > maxSteps {
		return errors.New(tooManySteps)
	}
	return nil
}

func fewestSteps(e ast.NavigableExpr) (steps float64) {
	if e.Kind() == ast.CallKind {
		steps = knownLength(e) * stepsToMake
	}
	for _, child := range e.Children() {
		n := fewestSteps(child)
		if loop := e.AsComprehension(); e.Kind() == ast.ComprehensionKind && child.ID() == loop.LoopStep().ID() {
			n = knownLength(loop.IterRange()) * (n + 1)
		}
		steps += n
	}
	return steps
}

// knownLength is that of a list that is written out, or of a range up to a number; else 0.
func knownLength(e ast.Expr) float64 {
	if call := e.AsCall(); call.FunctionName() == rangeFn {
		n, _ := call.Args()[0].AsLiteral().(types.Int)
		return float64(max(n, 0))
	}
	return float64(e.AsList().Size())
}

// meter has the nodes that can repeat or grow pay for it. Most expressions have none, and a
// loop pays once, for all its items.
func meter(checked *ast.AST) interpreter.InterpretableDecoratorV2 {
	prices := map[int64]func(ref.Val) int{}
	for _, e := range ast.MatchDescendants(ast.NavigateAST(checked), ast.AllMatcher()) {
		if e.Kind() == ast.ComprehensionKind {
			prices[e.AsComprehension().IterRange().ID()] = priceOfLoop(e.AsComprehension())
		} else if priced, price := priceOf(checked, e); priced != nil {
			prices[priced.ID()] = price
		}
	}
	return func(general interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		if call, ok := general.(interpreter.InterpretableCall); ok && call.Function() == "replace" {
			general = &replacement{call}
		}
		price := prices[general.ID()]
		attribute, extensible := general.(interpreter.InterpretableAttribute)
		switch {
		case price != nil && extensible:
			return &meteredAttribute{attribute, metered{general, price}}, nil
		case price != nil:
			return &metered{general, price}, nil
		}
		return general, nil
	}
}

// priceOfLoop tells the loops that only judge or count, which start from a literal, from those that collect.
func priceOfLoop(loop ast.ComprehensionExpr) func(ref.Val) int {
	if loop.AccuInit().Kind() == ast.LiteralKind {
		return lengthOf
	}
	return making(lengthOf)
}

func making(items func(ref.Val) int) func(ref.Val) int {
	return func(v ref.Val) int { return items(v) * stepsToMake }
}

// priceOf returns the node whose value says what a call costs, or nil if it is cheap.
func priceOf(checked *ast.AST, e ast.Expr) (ast.Expr, func(ref.Val) int) {
	switch call := e.AsCall(); call.FunctionName() {
	case operators.Add:
		kind, appends := checked.GetType(e.ID()).Kind(), strings.HasPrefix(call.Args()[0].AsIdent(), "@") // to the result of a map or a filter
		if !appends && (kind == types.StringKind || kind == types.BytesKind || kind == types.ListKind || kind == types.DynKind) {
			return e, making(lengthOf)
		}
	case operators.In, among:
		if list := call.Args()[1]; list.Kind() != ast.ListKind && checked.GetType(list.ID()).Kind() == types.ListKind {
			return list, lengthOf
		}
	case rangeFn:
		return call.Args()[0], making(func(v ref.Val) int {
			n, _ := v.(types.Int)
			return int(max(0, min(n, maxSteps)))
		})
	case "format", "split":
		return e, making(lengthOf)
	case "join", "flatten":
		return call.Target(), making(contentOf)
	case "distinct":
		return call.Target(), func(v ref.Val) int { return lengthOf(v) * lengthOf(v) / 2 }
	}
	return nil, nil
}

func lengthOf(v ref.Val) int {
	switch v := v.(type) {
	case types.String:
		return len(v) / bytesPerItem
	case types.Bytes:
		return len(v) / bytesPerItem
	case traits.Sizer:
		n, _ := v.Size().(types.Int)
		return int(n)
	}
	return 0
}

// contentOf counts a list and its items, of which many may be one and the same value.
func contentOf(v ref.Val) int {
	n := lengthOf(v)
	if list, ok := v.(traits.Lister); ok {
		for items := list.Iterator(); n <= maxSteps/stepsToMake && items.HasNext() == types.True; {
			n += lengthOf(items.Next())
		}
	}
	return n
}

// spend ends the evaluation in the way that cel-go's own limits do: an error value could
// be absorbed, and would not stop the loops around it.
func spend(frame *interpreter.ExecutionFrame, steps int) {
	found, _ := frame.ResolveName(frameVar)
	if f, ok := found.(*Frame); ok {
		if f.steps += steps; f.steps > maxSteps {
			panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: tooManySteps})
		}
	}
}

type metered struct {
	interpreter.InterpretableV2
	price func(ref.Val) int
}

func (m *metered) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	v := m.InterpretableV2.Exec(frame)
	if steps := m.price(v); steps > 0 {
		spend(frame, steps)
	}
	return v
}

func (m *metered) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, m.Exec)
}

// A meteredAttribute can still be given qualifiers, which cel-go may insist on.
type meteredAttribute struct {
	interpreter.InterpretableAttribute
	meter metered
}

func (m *meteredAttribute) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	return m.meter.Exec(frame)
}
func (m *meteredAttribute) Eval(vars interpreter.Activation) ref.Val { return m.meter.Eval(vars) }

// A replacement pays before it works, since one call can square the length of a string.
type replacement struct{ interpreter.InterpretableCall }

func (r *replacement) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	var texts [3]string // the text, what to find, and what to put there
	times := -1
	for i, arg := range r.Args() {
		v := arg.Exec(frame)
		text, isText := v.(types.String)
		n, isCount := v.(types.Int)
		switch {
		case isText && i < len(texts):
			texts[i] = string(text)
		case isCount && i == len(texts):
			times = int(n)
		default:
			return types.MaybeNoSuchOverloadErr(v)
		}
	}
	if found := strings.Count(texts[0], texts[1]); times < 0 || times > found {
		times = found
	}
	spend(frame, (len(texts[0])+times*len(texts[2]))/bytesPerItem*stepsToMake)
	return types.String(strings.Replace(texts[0], texts[1], texts[2], times))
}

func (r *replacement) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, r.Exec)
}
