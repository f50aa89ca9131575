package expr

import (
	"maps"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Each is the step of a path that leads into an array's items or a map's values.
const Each = "[]"

// looped is the step to what a loop with one variable visits: an array's items,
// but a map's keys. Only types can tell which, so Read.In settles it.
const looped = "[loop]"

// An Extent says how much of a value is looked at.
type Extent uint8

// The extents.
const (
	Whole    Extent = iota
	Size            // its length
	Presence        // whether it is there, or its type
)

// A Read is a use of a part of Event or Self.
type Read struct {
	Variable string
	Path     []string
	Extent   Extent
}

// In gives the Read for a variable of type t, with Each for every step into an
// array or a map: event.labels.region is labels[].
func (r Read) In(t *schema.Type) Read {
	r.Path = slices.Clone(r.Path)
	for i, step := range r.Path {
		t = t.Sole()
		switch field := t.FieldIndex(step); {
		case field >= 0:
			t = t.Fields[field].Type
		case t.Elem == nil:
			r.Path, r.Extent = r.Path[:i], Whole // no path leads into a union of several types
			return r
		case t.Kind == schema.Map && step == looped:
			r.Path, r.Extent = r.Path[:i], Size
			return r
		default:
			r.Path[i], t = Each, t.Elem
		}
	}
	return r
}

// Reveals reports whether a Read, which is from In, may give an expression any of the content
// of a variable of type t. A loop takes no more of a list than its Size, but sees a map's keys.
func (r Read) Reveals(t *schema.Type) bool {
	if r.Extent != Size {
		return r.Extent == Whole
	}
	for _, step := range r.Path {
		if t = t.Sole(); t.Elem != nil {
			t = t.Elem
		} else {
			t = t.Fields[t.FieldIndex(step)].Type
		}
	}
	return slices.ContainsFunc(t.Choices(), func(t *schema.Type) bool { return t.Kind == schema.Map || t.Kind == schema.Record })
}

// Member returns the name by which a Read, which is from Reads, leads into its variable, or "".
func (r Read) Member() string {
	if len(r.Path) == 0 || r.Path[0] == Each || r.Path[0] == looped {
		return ""
	}
	return r.Path[0]
}

// Reads lists what source reads, each to be completed by Read.In. It finds
// nothing in a source that does not parse.
func Reads(source string) []Read { return readsOf(source, Event, Self) }

func readsOf(source string, variables ...string) []Read {
	shared, err := base()
	if err != nil {
		return nil
	}
	parsed, issues := shared.Parse(source)
	if issues.Err() != nil {
		return nil
	}
	var reads []Read
	r := reader{reads: &reads, bound: map[string]Read{}}
	for _, name := range variables {
		r.bound[name] = Read{Variable: name}
	}
	r.use(ast.NavigateAST(parsed.NativeRep()), Whole)
	return reads
}

type reader struct {
	reads *[]Read
	bound map[string]Read // the variables that stand for a path
}

func (r Read) into(step string) Read {
	return Read{Variable: r.Variable, Path: append(slices.Clip(r.Path), step)}
}

// use notes e if it is a path, and otherwise all the paths in it.
func (r reader) use(e ast.NavigableExpr, extent Extent) Read {
	read := r.path(e)
	if e.AsSelect().IsTestOnly() {
		extent = Presence
	}
	if read.Variable != "" {
		read.Extent = extent
		*r.reads = append(*r.reads, read)
	}
	return read
}

// path returns the zero Read for anything but a path.
func (r reader) path(e ast.NavigableExpr) Read {
	parts := e.Children()
	switch function := e.AsCall().FunctionName(); {
	case e.Kind() == ast.IdentKind:
		return r.bound[e.AsIdent()]
	case e.Kind() == ast.SelectKind:
		return r.path(parts[0]).into(e.AsSelect().FieldName())
	case function == operators.OptSelect:
		name, _ := parts[1].AsLiteral().(types.String)
		return r.path(parts[0]).into(string(name))
	case function == operators.Index, function == operators.OptIndex:
		r.use(parts[1], Whole)
		return r.path(parts[0]).into(Each)
	case function == "value" && len(parts) == 1:
		return r.path(parts[0])
	case e.Kind() == ast.ComprehensionKind:
		return r.comprehension(e.AsComprehension(), parts)
	default:
		for _, part := range parts {
			r.use(part, extentOf(function, parts))
		}
		return Read{}
	}
}

// extentOf says how much a function looks at its arguments.
func extentOf(function string, arguments []ast.NavigableExpr) Extent {
	switch function {
	case overloads.Size:
		return Size
	case typeName, overloads.TypeConvertType, "hasValue":
		return Presence
	case operators.Equals, operators.NotEquals:
		if slices.ContainsFunc(arguments, func(e ast.NavigableExpr) bool { return e.AsLiteral() == types.NullValue }) {
			return Presence
		}
	}
	return Whole
}

// comprehension takes parts in cel-go's order: range, start, condition, step
// and result. A filter is a path, as its items are still those of its range.
func (r reader) comprehension(c ast.ComprehensionExpr, parts []ast.NavigableExpr) Read {
	inner := reader{reads: r.reads, bound: maps.Clone(r.bound)}
	over := r.use(parts[0], Size)
	inner.bound[c.AccuVar()] = r.path(parts[1]) // cel.bind names a value this way
	inner.bound[c.IterVar()] = over.into(looped)
	if c.HasIterVar2() {
		inner.bound[c.IterVar()], inner.bound[c.IterVar2()] = Read{}, over.into(Each)
	}
	if isFilter(c) {
		inner.use(parts[3].Children()[0], Whole)
		return over
	}
	if isBinding(c) {
		inner.use(parts[4], Whole)
		return Read{}
	}
	for _, part := range parts[2:] {
		inner.use(part, Whole)
	}
	return Read{}
}

// isBinding recognises what cel.bind expands to: a loop over nothing, whose step never runs.
func isBinding(c ast.ComprehensionExpr) bool {
	return c.IterRange().Kind() == ast.ListKind && c.IterRange().AsList().Size() == 0 && c.LoopStep().Kind() == ast.IdentKind
}

// isFilter recognises the step `condition ? result + [item] : result`.
func isFilter(c ast.ComprehensionExpr) bool {
	step := c.LoopStep().AsCall()
	if step.FunctionName() != operators.Conditional || c.HasIterVar2() {
		return false
	}
	function, _, added, _ := operands(step.Args()[1])
	if function != operators.Add {
		return false
	}
	items := added.AsList().Elements()
	return len(items) == 1 && items[0].AsIdent() == c.IterVar()
}

// Uses reports whether source reads a variable: Event, Self or DLQ.
func Uses(source, variable string) bool { return len(readsOf(source, variable)) > 0 }

// ReadsBeside reports whether source reads text that comes with an event, and may repeat
// a part of it: the record's key or headers, or a dead letter's message.
func ReadsBeside(source string) bool {
	return slices.ContainsFunc(readsOf(source, originVar, DLQ), func(r Read) bool {
		return r.Extent != Presence && slices.Contains([]string{"key", "headers", "message"}, r.Member())
	})
}
