package expr

import (
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A fast is an expression as a closure over the Doc, which boxes nothing and allocates
// nothing. It returns just what cel-go would, or it gives up: on a form that it does not
// know, on a value of another type, and on whatever might be an error. Then cel-go evaluates
// the whole expression, so every error and its wording are cel-go's alone.
//
// The makers of the commonest are marked noinline, since the compiler inlines nothing into
// the closure of a function that it has inlined.
type fast[T any] func(*Frame) T

// An attempt is the state of one evaluation of a fast.
type attempt struct {
	gaveUp bool          // from then on values mean nothing, and no node may be followed
	bound  [8]codec.Node // event, self, and the item of each loop that is open
	text   []byte        // the strings that it has made
}

// try reports whether run has an answer.
func (run fast[T]) try(f *Frame, event, self codec.Node) (T, bool) {
	f.gaveUp, f.steps, f.text = false, 0, f.text[:0]
	f.bound[0], f.bound[1] = event, self
	v := run(f)
	return v, !f.gaveUp
}

func giveUp[T any](f *Frame) (nothing T) { //nolint:unparam // it has a result so as to be a fast of any type
	f.gaveUp = true
	return nothing
}

// need gives up unless ok.
func (f *Frame) need(ok bool) {
	if !ok {
		f.gaveUp = true
	}
}

// afford is called wherever meter would charge, and for no less. So what is over the limit is left for cel-go to refuse.
func (f *Frame) afford(steps int) bool {
	f.steps += steps
	f.need(f.steps <= maxSteps)
	return !f.gaveUp
}

func always[T any](v T) fast[T] { return func(*Frame) T { return v } }

// A translator makes a fast of checked CEL. It has a method for each type, which takes
// any expression: the checker's types say only which of them is worth trying.
type translator struct {
	checked *ast.AST
	scope   []variable // in the order of attempt.bound
}

type variable struct {
	name string
	t    *schema.Type // nil if it has no value
}

func newTranslator(checked *ast.AST, event, self *schema.Type) translator {
	return translator{checked, []variable{{Event, event}, {Self, self}}}
}

func (c translator) kind(e ast.Expr) types.Kind { return c.checked.GetType(undyn(e).ID()).Kind() }

// undyn returns the x of dyn(x), and any other expression as it is.
func undyn(e ast.Expr) ast.Expr {
	if call := e.AsCall(); call.FunctionName() == overloads.TypeConvertDyn {
		return undyn(call.Args()[0])
	}
	return e
}

// callOf gives the function of a call and its arguments, a receiver first.
func callOf(e ast.Expr) (function string, args []ast.Expr) {
	call := e.AsCall()
	if call.IsMemberFunction() {
		args = append(args, call.Target())
	}
	return call.FunctionName(), append(args, call.Args()...)
}

// anyType translates the forms that all types have. It leaves their parts to translate, and
// has read make a value of a place.
func anyType[T any](c translator, e ast.Expr, translate func(ast.Expr) fast[T], read func(place) fast[T]) fast[T] {
	switch function, args := callOf(e); function {
	case overloads.TypeConvertDyn:
		return translate(args[0])
	case operators.Conditional:
		return either(c.boolean(args[0]), translate(args[1]), translate(args[2]))
	case "orValue":
		if inner, selection := callOf(args[0]); inner == operators.OptSelect {
			owner, name := c.place(selection[0]), selectedField(args[0])
			return either(owner.has(name), read(owner.field(name).held()), translate(args[1]))
		}
	}
	return read(c.place(e).held())
}

func either[T any](condition fast[bool], then, otherwise fast[T]) fast[T] {
	return func(f *Frame) T {
		if condition(f) {
			return then(f)
		}
		return otherwise(f)
	}
}
