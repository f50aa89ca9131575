package json

import (
	"slices"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Loosen returns the type of what a faulty producer may write in place of t: any field may
// be absent, and any value inside may be Stray. The branches of a union of several types
// stay as they are, since it takes their shape to tell them apart.
func (f *Format) Loosen(t *schema.Type) *schema.Type {
	l := loosener{format: f, made: map[*schema.Type]*schema.Type{}}
	loose := l.inside(t)
	for _, fill := range l.defaults {
		fill()
	}
	return loose
}

type loosener struct {
	format   *Format
	made     map[*schema.Type]*schema.Type
	defaults []func() // which need the types whole
}

// inside loosens what t holds.
func (l *loosener) inside(t *schema.Type) *schema.Type {
	if loose := l.made[t]; loose != nil {
		return loose
	}
	if t.Kind < schema.Array || t.Sole().Kind == schema.Union || t.Elem == schema.Any {
		return t
	}
	loose := new(*t)
	l.made[t] = loose
	loose.Branches, loose.Fields = slices.Clone(t.Branches), slices.Clone(t.Fields)
	for i, branch := range t.Branches {
		loose.Branches[i] = l.inside(branch)
	}
	for i := range loose.Fields {
		l.field(&loose.Fields[i])
	}
	if t.Elem != nil {
		loose.Elem = l.value(t.Elem)
	}
	return loose
}

// value takes the branches one by one, as a union that leads back to itself is not whole yet.
func (l *loosener) value(t *schema.Type) *schema.Type {
	if t.Dynamic() {
		return t
	}
	branches := slices.DeleteFunc(slices.Clone(t.Choices()), func(b *schema.Type) bool { return b.Kind == schema.Opaque })
	if i := slices.Index(branches, t.Sole()); i >= 0 {
		branches[i] = l.inside(branches[i])
	}
	return &schema.Type{Kind: schema.Union, Format: schema.JSON, Branches: append(branches, schema.Stray)}
}

func (l *loosener) field(f *schema.Field) {
	strict := *f
	if f.Type = l.value(f.Type); strict.Type.Optional() {
		return
	}
	optional := schema.OptionalField(f.Name, f.Type)
	if f.Type, f.Default = optional.Type, optional.Default; strict.Default == nil {
		return
	}
	l.defaults = append(l.defaults, func() {
		var d codec.Doc
		text := l.format.Append(nil, &d, strict.Type, d.Put(strict.Type, strict.Default))
		if n, err := l.format.Scan(&d, f.Type, text); err == nil {
			f.Default = new(freeze(&d, f.Type, n))
		}
	})
}
