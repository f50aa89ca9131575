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
	switch t, n = d.Unwrap(t, n); {
	case t.Kind == schema.String, t.Kind == schema.Bytes:
		if len(steps) == 0 {
			visit(d.Text(n))
		}
	case t.Kind == schema.Record:
		for i, f := range t.Fields {
			if len(steps) == 0 || steps[0] == f.Name {
				eachText(d, f.Type, d.Child(n, i), steps[min(1, len(steps)):], visit)
			}
		}
	case t.Elem != nil && (len(steps) == 0 || steps[0] == expr.Each):
		for i, part := range d.Children(n) {
			if t.Kind == schema.Array || i%2 == 1 {
				eachText(d, t.Elem, part, steps[min(1, len(steps)):], visit)
			}
		}
	}
}
