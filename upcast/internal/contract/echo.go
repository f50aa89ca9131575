package contract

import (
	"bytes"

	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// shortestEcho is the length below which text turns up in a key by chance.
const shortestEcho = 5

// Echoes reports whether the key of r, and any of its headers, holds text that Mask will
// take out of the event.
func (c *Contract) Echoes(d *codec.Doc, event codec.Node, r *record.Record) (inKey, inHeader bool) {
	if r == nil {
		return false, false
	}
	for _, steps := range c.masked {
		eachText(d, c.side.Type, event, steps, func(text []byte) {
			if len(text) < shortestEcho {
				return
			}
			inKey = inKey || bytes.Contains(r.Key, text)
			for _, h := range r.Headers {
				inHeader = inHeader || bytes.Contains(h.Value, text)
			}
		})
	}
	return inKey, inHeader
}

// eachText visits the strings and bytes at the end of the steps, and all inside what is there.
func eachText(d *codec.Doc, t *schema.Type, n codec.Node, steps []string, visit func([]byte)) {
	t, n = d.Unwrap(t, n)
	takes := func(name string) bool { return len(steps) == 0 || steps[0] == expr.Each || steps[0] == name }
	inner := steps[min(1, len(steps)):]
	switch t.Kind {
	case schema.String, schema.Bytes:
		if len(steps) == 0 {
			visit(d.Text(n))
		}
	case schema.Record:
		for i, f := range t.Fields {
			if takes(f.Name) {
				eachText(d, f.Type, d.Child(n, i), inner, visit)
			}
		}
		if t.Format == schema.JSON && n.Len() > len(t.Fields) {
			eachText(d, t.Rest, d.Child(n, len(t.Fields)), steps, visit)
		}
	case schema.Array:
		for i := 0; i < n.Len() && takes(expr.Each); i++ {
			eachText(d, t.Elem, d.Child(n, i), inner, visit)
		}
	case schema.Map:
		for entries := d.Children(n); len(entries) > 0; entries = entries[2:] {
			if takes(expr.Each) || string(d.Text(entries[0])) == steps[0] {
				eachText(d, t.Elem, entries[1], inner, visit)
			}
		}
	default: // it holds no text
	}
}
