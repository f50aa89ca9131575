package migrate

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A trail is a path in a value: field names, and expr.Each for the inside of
// an array or a map. Unions take no step. The empty trail is written ".".
type trail []string

func parseTrail(text string) (trail, error) {
	t := trail{}
	if text == "." {
		return t, nil
	}
	for i, part := range strings.Split(text, ".") {
		name, depth := part, 0
		for strings.HasSuffix(name, expr.Each) {
			name, depth = strings.TrimSuffix(name, expr.Each), depth+1
		}
		if strings.ContainsAny(name, `[]\`) || name == "" && (i > 0 || depth == 0) {
			return nil, fmt.Errorf("%q is not a path; write one like total, shipping.zip or items[].sku", text)
		}
		if name != "" {
			t = append(t, name)
		}
		t = append(t, slices.Repeat([]string{expr.Each}, depth)...)
	}
	return t, nil
}

func (t trail) String() string {
	if len(t) == 0 {
		return "."
	}
	return strings.ReplaceAll(strings.Join(t, "."), "."+expr.Each, expr.Each)
}

// quoted is String as it must be written between YAML's braces or brackets.
func (t trail) quoted() string {
	if slices.Contains(t, expr.Each) {
		return "'" + t.String() + "'"
	}
	return t.String()
}

func (t trail) then(steps ...string) trail { return append(slices.Clip(t), steps...) }

// below returns what follows base in t, and whether t starts with base.
func (t trail) below(base trail) (trail, bool) {
	if len(t) < len(base) || !slices.Equal(t[:len(base)], base) {
		return nil, false
	}
	return t[len(base):], true
}

// passes reports whether the pattern t leads to or through other.
func (t trail) passes(other trail) bool {
	return len(t) >= len(other) && slices.EqualFunc(t[:len(other)], other, func(pattern, step string) bool {
		if pattern == step || step == expr.Each {
			return pattern == step
		}
		matched, _ := path.Match(pattern, step) // only "[]" is malformed, and it matches no name
		return matched
	})
}

// is reports whether the pattern t matches other.
func (t trail) is(other trail) bool { return len(t) == len(other) && t.passes(other) }

func (t trail) isPattern() bool { return strings.ContainsAny(t.String(), "*?") }

// isField reports whether t ends at a field, and not at the whole value or at items.
func (t trail) isField() bool { return len(t) > 0 && t[len(t)-1] != expr.Each }

// find returns the type that t leads to in root, or says why there is none.
func (t trail) find(root *schema.Type, version string) (*schema.Type, error) {
	at := root
	for i, step := range t {
		at = at.Sole()
		owner := version
		if i > 0 {
			owner = fmt.Sprintf("%s in %s", t[:i], version)
		}
		switch field := at.FieldIndex(step); {
		case step == expr.Each && at.Elem != nil:
			at = at.Elem
		case field >= 0:
			at = at.Fields[field].Type
		case at.Kind == schema.Union:
			return nil, fmt.Errorf("%s is the union %s; reach into a branch with within and the name of its type", owner, at)
		case at.Elem != nil:
			return nil, fmt.Errorf("%s is %s; did you mean %q?", owner, at, t[:i].then(expr.Each).then(t[i:]...))
		case at.Kind != schema.Record || step == expr.Each:
			return nil, fmt.Errorf("%s is %s, which has no %s inside it", owner, at, step)
		default:
			return nil, errors.New(expr.NoField(owner, step, at.FieldNames()))
		}
	}
	return at, nil
}

// isIn reports whether t leads somewhere in root.
func (t trail) isIn(root *schema.Type) bool {
	_, err := t.find(root, "")
	return err == nil
}
