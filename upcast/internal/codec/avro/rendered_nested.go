package avro

import (
	"errors"
	"fmt"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/codec/jsontext"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

func (r *rendered) array(t *schema.Type, v jsontext.Value) (_ codec.Node, err error) {
	items := make([]codec.Node, v.Len())
	for i, item := range v.Items() {
		if items[i], err = r.value(t.Elem, item); err != nil {
			return codec.Node{}, codec.InItem(err, i)
		}
	}
	return r.doc.Group(items...), nil
}

func (r *rendered) entries(t *schema.Type, v jsontext.Value) (codec.Node, error) {
	var entries []codec.Node
	for key, value := range v.Members() {
		n, err := r.value(t.Elem, value)
		if err != nil {
			return n, codec.InEntry(err, key.Text())
		}
		entries = append(entries, codec.Text(&r.doc, key.Text()), n)
	}
	return r.doc.Group(entries...), nil
}

func (r *rendered) record(t *schema.Type, v jsontext.Value) (_ codec.Node, err error) {
	fields, given := make([]codec.Node, len(t.Fields)), make([]bool, len(t.Fields))
	for key, value := range v.Members() {
		i := t.Named(key.Text())
		if i < 0 {
			return codec.Node{}, codec.InField(fmt.Errorf("%s has no such field", t), string(key.Text()))
		}
		if fields[i], err = r.value(t.Fields[i].Type, value); err != nil {
			return codec.Node{}, codec.InField(err, t.Fields[i].Name)
		}
		given[i] = true
	}
	for i := range t.Fields {
		switch f := &t.Fields[i]; {
		case given[i]:
		case f.Default == nil:
			return codec.Node{}, codec.InField(errors.New("the field is missing, and has no default"), f.Name)
		default:
			fields[i] = r.doc.Put(f.Type, f.Default)
		}
	}
	return r.doc.Group(fields...), nil
}
