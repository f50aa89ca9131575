package expr

import (
	"fmt"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Zero makes the plainest value of t, which is null if t allows that.
func Zero(d *codec.Doc, t *schema.Type) (codec.Node, error) {
	return zero(d, t, map[*schema.Type]bool{})
}

// zero makes the plainest value of t. open holds the records under way.
func zero(d *codec.Doc, t *schema.Type, open map[*schema.Type]bool) (codec.Node, error) {
	switch {
	case t.IsDecimal(), t.Numeral():
		return store{doc: d}.text(t, "0")
	case t.Kind == schema.String && t.Symbols != nil:
		return codec.Text(d, t.Symbols[0]), nil
	case t.Logical == schema.UUID:
		return d.PutUUID(t, "00000000-0000-0000-0000-000000000000")
	case t.Kind == schema.Fixed:
		return codec.Text(d, make([]byte, t.Size)), nil
	case t.Kind == schema.Record && !open[t]:
		open[t] = true
		defer delete(open, t)
		return zeroRecord(d, t, open)
	case t.NullBranch() >= 0:
		return d.Union(t.NullBranch(), codec.Node{}), nil
	case t.Kind != schema.Record && t.Kind != schema.Union && (t.Kind != schema.Enum || len(t.Symbols) > 0):
		return codec.Node{}, nil
	}
	for i, branch := range t.Branches {
		if n, err := zero(d, branch, open); err == nil {
			return d.Union(i, n), nil
		}
	}
	return codec.Node{}, fmt.Errorf("%s has no value to fall back on", t)
}

func zeroRecord(d *codec.Doc, t *schema.Type, open map[*schema.Type]bool) (codec.Node, error) {
	// Each record that holds two of the next one doubles their number.
	const most = 1 << 20
	if len(d.Nodes) > most {
		return codec.Node{}, fmt.Errorf("the fields that are left out come to more than %d values", most)
	}
	first := d.Reserve(len(t.Fields))
	for i, field := range t.Fields {
		var n codec.Node
		var err error
		if field.Default != nil {
			n = d.Put(field.Type, field.Default)
		} else if n, err = zero(d, field.Type, open); err != nil {
			return n, codec.InField(err, field.Name)
		}
		d.Nodes[first+i] = n
	}
	return codec.Run(first, len(t.Fields)), nil
}
