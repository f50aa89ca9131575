package contract

import (
	"slices"

	"github.com/reprise-stream/reprise/upcast/internal/codec/jsontext"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// hidden stands for a secret in JSON.
const hidden = `"<pii>"`

// After returns the Secrets of a result of type t, in which those paths are masked.
// Only JSON has members that are carried along with no name in the schema.
func (s *Secrets) After(t *schema.Type, masked [][]string) *Secrets {
	if s == nil {
		return nil
	}
	return &Secrets{names: s.names, holders: s.holders, all: s.all && t.Format == schema.JSON, masked: masked}
}

// Hide returns valid JSON with hidden for the value of each secret member, null apart.
func (s *Secrets) Hide(text []byte) []byte {
	if s == nil {
		return text
	}
	root, err := jsontext.Parse(text)
	if err != nil {
		return []byte(hidden)
	}
	defer root.Release()
	var out []byte
	var copied uint32
	s.eachSecret(root, s.all, s.masked, func(start, end uint32) {
		out, copied = append(append(out, text[copied:start]...), hidden...), end
	})
	return append(out, text[copied:]...)
}

// eachSecret visits the spans to hide in v, in order. Masked has the paths from v on.
func (s *Secrets) eachSecret(v jsontext.Value, secret bool, masked [][]string, visit func(start, end uint32)) {
	allItems := func(steps []string) bool {
		return !slices.ContainsFunc(steps, func(step string) bool { return step != expr.Each })
	}
	switch kind := v.Kind(); {
	case kind == jsontext.Null, slices.ContainsFunc(masked, func(steps []string) bool { return len(steps) == 0 }):
	case secret && (kind&(jsontext.Array|jsontext.Object) == 0 || !slices.ContainsFunc(masked, allItems)):
		visit(v.Span())
	case kind == jsontext.Array:
		for _, item := range v.Items() {
			s.eachSecret(item, secret, below(masked, expr.Each), visit)
		}
	case kind == jsontext.Object:
		for key, value := range v.Members() {
			name := string(key.Text())
			s.eachSecret(value, secret || s.names[name], below(masked, name), visit)
		}
	}
}

// below returns the rest of the paths that lead into a member of that name.
func below(paths [][]string, name string) (rest [][]string) {
	for _, steps := range paths {
		if steps[0] == name || steps[0] == expr.Each {
			rest = append(rest, steps[1:])
		}
	}
	return rest
}
