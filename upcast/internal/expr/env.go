// Package expr checks CEL against the type tree and evaluates it over a Doc.
// The common forms run as closures over the Doc itself. The rest run in cel-go,
// where only the fields that an expression reads ever become CEL values.
package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/env"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// The variables.
const (
	Event     = "event"
	Self      = "self"
	DLQ       = "dlq"
	originVar = "record"
)

var base = sync.OnceValues(func() (*cel.Env, error) {
	// Equality and the search of a list are declared anew for any two types, and judged by checkEquality.
	without := &env.LibrarySubset{ExcludeFunctions: []*env.Function{
		{Name: operators.Equals}, {Name: operators.NotEquals}, {Name: operators.In, Overloads: []*env.Overload{{ID: overloads.InList}}},
	}}
	anyTwo := []*cel.Type{cel.TypeParamType("A"), cel.TypeParamType("B")}
	options := []cel.EnvOption{
		cel.StdLib(cel.StdLibSubset(without)),
		cel.Function(operators.Equals, cel.Overload("equals", anyTwo, cel.BoolType)),
		cel.Function(operators.NotEquals, cel.Overload("not_equals", anyTwo, cel.BoolType)),
		cel.Function(operators.In, cel.Overload(overloads.InList, []*cel.Type{anyTwo[0], cel.ListType(anyTwo[1])}, cel.BoolType)),
		cel.OptionalTypes(), ext.Strings(), ext.Math(), ext.Lists(), ext.Encoders(),
		ext.Bindings(), ext.TwoVarComprehensions(),
		cel.CrossTypeNumericComparisons(true), cel.EnableIdentifierEscapeSyntax(),
		cel.ASTValidators(cel.ValidateTimestampLiterals(), cel.ValidateDurationLiterals(), cel.ValidateRegexLiterals()),
	}
	options = slices.Concat(options, decimalFunctions(), syntaxFunctions(), functions())
	return cel.NewCustomEnv(options...)
})

// An Env compiles expressions over given types. It is not safe for concurrent
// use, though its Programs are.
type Env struct {
	event, self *schema.Type
	schemaless  bool
	types       *provider
	cel         *cel.Env
}

// NewEnv declares `record` and `dlq`, and `event` and `self` unless their type is nil.
func NewEnv(event, self *schema.Type) *Env { return &Env{event: event, self: self} }

// prepare waits for the first expression, since most steps have none.
func (e *Env) prepare() error {
	if e.cel != nil {
		return nil
	}
	shared, err := base()
	if err != nil {
		return err
	}
	e.types = newProvider(shared.CELTypeProvider())
	options := []cel.EnvOption{
		cel.CustomTypeProvider(e.types), cel.CustomTypeAdapter(adapter{shared.CELTypeAdapter()}),
		cel.Variable(originVar, originType), cel.Variable(DLQ, deadLetterType),
	}
	if e.schemaless {
		options = append(options, cel.Variable(Event, types.DynType))
	} else if e.event != nil {
		options = append(options, cel.Variable(Event, e.types.declare(e.event)))
	}
	if e.self != nil {
		options = append(options, cel.Variable(Self, e.types.declare(e.self)))
	}
	e.cel, err = shared.Extend(options...)
	return err
}

// A Program is a checked expression.
type Program struct {
	env     *Env
	checked *ast.AST
	program cel.Program
	// What is tried before program: holds for a Condition, and fills for a Filler.
	holds fast[bool]
	fills fast[codec.Node]
}

// Condition compiles an expression that must give true or false.
func (e *Env) Condition(source string) (*Program, error) {
	p, err := e.compile(source)
	if err != nil {
		return nil, err
	}
	if t := p.checked.GetType(p.checked.Expr().ID()); t.Kind() != types.BoolKind && t.Kind() != types.DynKind {
		return nil, fmt.Errorf("gives %s, not true or false; compare it with something", typeLabel(t))
	}
	p.holds = newTranslator(p.checked, e.event, nil).boolean(p.checked.Expr())
	return p, nil
}

func (e *Env) compile(source string) (*Program, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the expression is empty; write one in CEL, or \"''\" for the empty string")
	}
	if err := e.prepare(); err != nil {
		return nil, err
	}
	parsed, issues := e.cel.Parse(source)
	if issues.Err() != nil {
		return nil, e.explain(issues)
	}
	relax(parsed.NativeRep())
	checked, issues := e.cel.Check(parsed)
	if issues.Err() != nil {
		return nil, e.explain(issues)
	}
	if err := cmp.Or(checkOrigin(checked.NativeRep(), e.event != nil || e.schemaless), e.types.checkEquality(checked.NativeRep()), checkSteps(checked.NativeRep())); err != nil {
		return nil, err
	}
	if settle(checked.NativeRep(), e.types.numerals) {
		if checked, issues = e.cel.Check(checked); issues.Err() != nil {
			return nil, e.explain(issues)
		}
	}
	program, err := e.cel.Program(checked, cel.EvalOptions(cel.OptOptimize),
		cel.CustomDecoratorV2(e.types.direct(checked.NativeRep())), cel.CustomDecoratorV2(meter(checked.NativeRep())), cel.CustomDecoratorV2(printFloats))
	if err != nil {
		return nil, err
	}
	return &Program{env: e, checked: checked.NativeRep(), program: program}, nil
}

// explain gives the first issue, as the others tend to follow from it.
func (e *Env) explain(issues *cel.Issues) error {
	first := issues.Errors()[0]
	message := strings.Join(strings.Fields(strings.Replace(first.Message, " (in container '')", "", 1)), " ")
	name := ""
	if quoted := strings.Split(message, "'"); len(quoted) > 2 {
		name = quoted[1]
	}
	switch {
	case strings.HasPrefix(message, "undefined field"):
		message = e.types.explainMissing(name)
	case strings.HasPrefix(message, "undeclared reference"):
		root, _, _ := strings.Cut(name, ".")
		if advice := e.adviseOnName(root); advice != "" {
			message = fmt.Sprintf("%q is not defined; %s", root, advice)
		}
	case name == "<EOF>":
		message = "Syntax error: the expression ends too soon"
	case strings.HasPrefix(message, "invalid timestamp"):
		message += "; write one like '2026-12-01T14:05:00Z'"
	case strings.Contains(message, "record ") && strings.Contains(message, "map("):
		message += "; to mix old records with new ones, put dyn(...) around the old"
	case strings.HasSuffix(message, "'(double, int)'"), strings.HasSuffix(message, "'(int, double)'"):
		message += "; convert one side with double() or int(), or write 100.0 for 100"
	}
	if first.Location.Line() > 1 {
		return fmt.Errorf("at line %d, column %d of the expression: %s", first.Location.Line(), first.Location.Column()+1, message)
	}
	return fmt.Errorf("at column %d of the expression: %s", max(first.Location.Column(), 0)+1, message)
}

func (e *Env) adviseOnName(name string) string {
	switch {
	case name == Event:
		return "without schemas an expression sees only record; add an upcast section"
	case name == Self:
		return "it exists only under within; use event"
	case e.self != nil && e.self.Sole().FieldIndex(name) >= 0:
		return fmt.Sprintf("did you mean self.%s?", name)
	case e.event != nil && e.event.Sole().FieldIndex(name) >= 0:
		return fmt.Sprintf("did you mean event.%s?", name)
	}
	if near, ok := spell.Closest(name, []string{Event, Self, originVar, DLQ}); ok {
		return fmt.Sprintf("did you mean %s?", near)
	}
	if _, known := e.cel.Functions()[name]; !known && name == strings.ToUpper(name) {
		return fmt.Sprintf("for a string, write \"'%s'\"", name)
	}
	return ""
}
