package expr

import (
	"maps"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// Each is the step of a path that leads into an array's items or a map's values.
const Each = "[]"

// A Read is a use of a part of Event or Self.
type Read struct {
	Variable string
	Path     []string
	// Shallow is set when only the part's presence or type is looked at.
	Shallow bool
}

// Reads lists what source reads. It needs no types, and finds nothing in a
// source that does not parse.
func Reads(source string) []Read {
	shared, err := base()
	if err != nil {
		return nil
	}
	parsed, issues := shared.Parse(source)
	if issues.Err() != nil {
		return nil
	}
	var reads []Read
	r := reader{reads: &reads, bound: map[string]Read{Event: {Variable: Event}, Self: {Variable: Self}}}
	r.use(ast.NavigateAST(parsed.NativeRep()), false)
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
func (r reader) use(e ast.NavigableExpr, shallow bool) Read {
	read := r.path(e)
	if read.Variable != "" {
		read.Shallow = shallow || e.AsSelect().IsTestOnly()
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
		r.use(parts[1], false)
		return r.use(parts[0], false).into(Each)
	case e.Kind() == ast.ComprehensionKind:
		r.comprehension(e.AsComprehension(), parts)
	default:
		isNull := func(part ast.NavigableExpr) bool { return part.AsLiteral() == types.NullValue }
		comparesWithNull := (function == operators.Equals || function == operators.NotEquals) && slices.ContainsFunc(parts, isNull)
		for _, part := range parts {
			r.use(part, comparesWithNull || function == typeName)
		}
	}
	return Read{}
}

// comprehension takes parts in cel-go's order: range, start, then the loop and the result.
func (r reader) comprehension(c ast.ComprehensionExpr, parts []ast.NavigableExpr) {
	inner := reader{reads: r.reads, bound: maps.Clone(r.bound)}
	item := r.use(parts[0], false).into(Each)
	inner.bound[c.AccuVar()] = r.path(parts[1]) // cel.bind names a value this way
	inner.bound[c.IterVar()] = item
	if c.HasIterVar2() {
		inner.bound[c.IterVar()], inner.bound[c.IterVar2()] = Read{}, item
	}
	for _, part := range parts[2:] {
		inner.use(part, false)
	}
}
