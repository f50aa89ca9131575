package upcast

import (
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Fields lists the paths of a schema that lead to single values, with their kinds. A type
// that holds itself is entered once, and the list ends at 100,000 paths.
func Fields(s Schema) ([]Field, error) {
	e, err := parse(s)
	if err != nil {
		return nil, err
	}
	var fields []Field
	room := 100_000
	var visit func(path string, t *schema.Type, open []*schema.Type)
	visit = func(path string, t *schema.Type, open []*schema.Type) {
		room--
		var kinds []string
		for _, choice := range t.Choices() {
			switch choice = choice.Unwrapped(); {
			case choice.Void(), slices.Contains(open, choice), room < 0:
			case choice.Kind < schema.Array, choice.Logical != schema.Plain, t.Dynamic():
				kinds = append(kinds, choice.Kind.String())
			case choice.Elem != nil:
				visit(path+"[]", choice.Elem, append(open, choice))
			default:
				for _, f := range choice.Fields {
					visit(strings.TrimPrefix(path+"."+f.Name, "."), f.Type, append(open, choice))
				}
			}
		}
		if kinds != nil {
			fields = append(fields, Field{Path: path, Types: kinds})
		}
	}
	visit("", e.root, nil)
	return fields, nil
}
