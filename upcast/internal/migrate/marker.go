package migrate

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// SplitMarker finds the label in the value of a version marker, such as /order/2.0.0.json.
func SplitMarker(value string) (before, label, after string) {
	at := strings.LastIndexByte(value, '/') + 1
	if label = value[at:]; at > 0 {
		label = strings.TrimSuffix(label, ".json")
	}
	return value[:at], label, value[at+len(label):]
}

func (c *checker) relabels() bool { return len(c.From.Marker) > 0 && c.From.Type != c.To.Type }

// releaseMarker accounts for the old marker, as if the plan had dropped it.
func (c *checker) releaseMarker() {
	if c.relabels() {
		c.top.drops = append(c.top.drops, &declaration{old: c.From.Marker, settled: true})
	}
}

// marker returns the field of old that is its marker, if the new field here is the new one; or whole.
func (c *checker) marker(old *schema.Type, here place) int {
	path := c.From.Marker
	if !c.relabels() || here.loose || !slices.Equal(here.new, path) || !slices.Equal(here.old, path[:len(path)-1]) {
		return whole
	}
	return old.FieldIndex(path[len(path)-1])
}

// relabel gives a marker the new version's label, in the shape that it has.
type relabel struct {
	old, target *schema.Type
	from, to    string
}

func (r relabel) run(x *Executor, in codec.Node) (codec.Node, error) {
	if codec.IsAbsent(r.old, in) && r.target.Optional() {
		return x.Doc.Union(0, codec.Node{}), nil
	}
	forms := [2]any{json.Number(r.to), r.to}
	if t, n := x.Doc.Unwrap(r.old, in); t.Kind == schema.String {
		forms[0], forms[1] = r.to, json.Number(r.to)
		if value := string(x.Doc.Text(n)); value != r.from {
			before, _, after := SplitMarker(value)
			forms[0] = before + r.to + after
		}
	}
	n, err := expr.Example(&x.Doc, r.target, forms[0])
	if err != nil {
		return expr.Example(&x.Doc, r.target, forms[1])
	}
	return n, nil
}
