package expr

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A Carrier migrates the old records that an expression passes on whole.
type Carrier interface {
	// Carry refuses a pair of types that Filler did not announce.
	Carry(from, to *schema.Type, n codec.Node) (codec.Node, error)
}

// carryUnseen announces the old records that may be anywhere in a result whose
// CEL type does not say. Each may take the place of its namesake in t, or of a
// record with its very fields that succeeds no other.
func (f fitter) carryUnseen(t *schema.Type) {
	olds := f.passable()
	places := slices.DeleteFunc(t.Reachable(), isNotRecord)
	dynamic := slices.Contains(t.Reachable(), schema.AnyObject)
	for _, old := range olds {
		if dynamic {
			f.carries(old, schema.AnyObject)
		}
		if i := schema.Namesake(old, olds, places); i >= 0 {
			f.carries(old, places[i])
			continue
		}
		for _, to := range places {
			if slices.Equal(old.FieldNames(), to.FieldNames()) && !slices.ContainsFunc(olds, to.Succeeds) {
				f.carries(old, to)
			}
		}
	}
}

func isNotRecord(t *schema.Type) bool { return t.Kind != schema.Record || t.Logical != schema.Plain }

// passable lists the old records that the expression handles as values, and
// does not only reach into.
func (f fitter) passable() []*schema.Type {
	var found []*schema.Type
	for _, e := range ast.MatchDescendants(ast.NavigateAST(f.checked), ast.AllMatcher()) {
		if isReachedInto(e) {
			continue
		}
		found = append(found, f.types.recordsIn(e.Type())...)
		if isUnion(e) {
			found = append(found, f.types.inUnions...)
		}
	}
	seen := map[*schema.Type]bool{}
	return slices.DeleteFunc(found, func(t *schema.Type) bool {
		again := seen[t]
		seen[t] = true
		return again
	})
}

func isReachedInto(e ast.NavigableExpr) bool {
	parent, ok := e.Parent()
	if !ok {
		return false
	}
	return parent.Kind() == ast.SelectKind || parent.AsCall().FunctionName() == operators.OptSelect ||
		parent.Kind() == ast.ComprehensionKind && parent.AsComprehension().IterRange().ID() == e.ID()
}

// isUnion reports whether e reads something that is or holds a dyn.
func isUnion(e ast.NavigableExpr) bool {
	reads := e.Kind() == ast.IdentKind || e.Kind() == ast.SelectKind || e.AsCall().FunctionName() == operators.OptSelect
	return reads && holdsDyn(e.Type())
}

func holdsDyn(t *types.Type) bool { return t.IsDyn() || slices.ContainsFunc(t.Parameters(), holdsDyn) }

// recordsIn returns the record that t is, or those that it is a list, map or optional of.
func (p *provider) recordsIn(t *types.Type) []*schema.Type {
	if r := p.records[t.TypeName()]; r != nil {
		return []*schema.Type{r}
	}
	var found []*schema.Type
	for _, inner := range t.Parameters() {
		found = append(found, p.recordsIn(inner)...)
	}
	return found
}

// recordFor returns the record in t that takes the place of old: the one that
// has its name, or else the only one, or else a JSON object of no fixed shape.
// It returns nil if there is none of these.
func recordFor(old, t *schema.Type) *schema.Type {
	records := slices.DeleteFunc(slices.Clone(t.Choices()), isNotRecord)
	if named := schema.Namesake(old, nil, records); named >= 0 {
		return records[named]
	}
	if len(records) == 1 {
		return records[0]
	}
	if i := slices.IndexFunc(t.Choices(), isJSONMap); i >= 0 {
		return t.Choices()[i]
	}
	return nil
}

func isJSONMap(t *schema.Type) bool { return t.Kind == schema.Map && t.Format == schema.JSON }
