package expr

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Fill evaluates a Filler, and makes its result a value of field, the one that it was compiled for.
func (p *Program) Fill(f *Frame, event, self codec.Node, field *schema.Field, carrier Carrier) (codec.Node, error) {
	if n, ok := p.fills.try(f, event, self); ok {
		return n, nil
	}
	v, err := p.eval(f, f.bind(p.env.event, event), f.bind(p.env.self, self))
	if err != nil {
		return codec.Node{}, err
	}
	// An expression that only names a field passes its absence on.
	if v == types.NullValue && f.lastAbsent && f.lastNull != "" && p.checked.Expr().Kind() == ast.SelectKind {
		v = types.OptionalNone
	}
	return store{doc: &f.Doc, carrier: carrier}.field(field, v)
}

// A store turns CEL values into nodes. It refuses any that would lose something.
type store struct {
	doc     *codec.Doc
	carrier Carrier
	// example marks values from a test: fields may be left out, and bytes are
	// written as they are shown.
	example bool
}

func (s store) field(field *schema.Field, v ref.Val) (codec.Node, error) {
	if optional, ok := v.(*types.Optional); ok && !optional.HasValue() {
		return s.unset(field)
	}
	return s.put(field.Type, v)
}

func (s store) unset(field *schema.Field) (codec.Node, error) {
	switch {
	case field.Default != nil:
		return s.doc.Put(field.Type, field.Default), nil
	case field.Type.Optional():
		return s.doc.Union(0, codec.Node{}), nil
	case field.Type.NullBranch() >= 0:
		return s.put(field.Type, types.NullValue)
	case s.example:
		return zero(s.doc, field.Type, map[*schema.Type]bool{})
	}
	return codec.Node{}, errors.New("no value is given, and the field is required and has no default")
}

func (s store) put(t *schema.Type, v ref.Val) (codec.Node, error) {
	switch v := v.(type) {
	case *types.Err:
		return codec.Node{}, v
	case *types.Optional:
		if !v.HasValue() {
			return s.put(t, types.NullValue)
		}
		return s.put(t, v.GetValue())
	}
	if t.Kind == schema.Union {
		return s.union(t, v)
	}
	if s.affinity(v, t) == unfit {
		return codec.Node{}, mismatch(v, t)
	}
	switch v := v.(type) {
	case *recordView:
		return s.carrier.Carry(v.t, t, v.node)
	case traits.Lister:
		return s.list(t, v)
	case traits.Mapper:
		return s.entries(t, v)
	}
	return s.scalar(t, v)
}

func (s store) affinity(v ref.Val, t *schema.Type) rank {
	from, ok := v.Type().(*types.Type)
	if !ok {
		return unfit
	}
	if s.example && from.Kind() == types.StringKind && (t.Kind == schema.Fixed || isFloat(t.Unwrapped())) {
		return convertible
	}
	return affinity(from, t)
}

func mismatch(v ref.Val, t *schema.Type) error { return fmt.Errorf("%s cannot fill %s", labelOf(v), t) }

// union takes the first branch that holds v, trying those of v's own sort first.
func (s store) union(t *schema.Type, v ref.Val) (codec.Node, error) {
	var only *schema.Type
	if r, ok := v.(*recordView); ok {
		if only = recordFor(r.t, t); only == nil {
			return codec.Node{}, mismatch(v, t)
		}
	}
	var failure error
	for wanted := range unfit {
		for i, branch := range t.Branches {
			if s.affinity(v, branch) != wanted || only != nil && branch != only {
				continue
			}
			n, err := s.put(branch, v)
			if err == nil {
				return s.doc.Union(i, n), nil
			}
			failure = cmp.Or(failure, err)
		}
	}
	return codec.Node{}, cmp.Or(failure, mismatch(v, t))
}

func (s store) list(t *schema.Type, list traits.Lister) (codec.Node, error) {
	items := itemsOf(list)
	first := s.doc.Reserve(len(items))
	for i, item := range items {
		n, err := s.put(t.Elem, item)
		if err != nil {
			return n, codec.InItem(err, i)
		}
		s.doc.Nodes[first+i] = n
	}
	return codec.Run(first, len(items)), nil
}

func (s store) entries(t *schema.Type, m traits.Mapper) (codec.Node, error) {
	switch {
	case t.Kind == schema.Record:
		return s.record(t, m)
	case t.Logical == schema.Duration:
		return s.duration(m)
	}
	keys := sortedKeys(m)
	first := s.doc.Reserve(2 * len(keys))
	for i, key := range keys {
		name, err := s.key(t, key)
		if err != nil {
			return name, fmt.Errorf("a key: %w", err)
		}
		value, err := s.put(t.Elem, m.Get(key))
		if err != nil {
			return value, codec.InEntry(err, s.doc.Text(name))
		}
		s.doc.Nodes[first+2*i], s.doc.Nodes[first+2*i+1] = name, value
	}
	return codec.Run(first, 2*len(keys)), nil
}

func (s store) key(t *schema.Type, key ref.Val) (codec.Node, error) {
	if t.Key == nil {
		return s.put(codec.ChildType(t, 0), key)
	}
	text := fmt.Append(nil, key.Value())
	_, err := codec.ParseKey(t.Key, text)
	return codec.Text(s.doc, text), err
}

func onlyKeys(m traits.Mapper, owner string, names []string) error {
	for _, key := range sortedKeys(m) {
		if name := fmt.Sprint(key.Value()); !slices.Contains(names, name) {
			return errors.New(NoField(owner, name, names))
		}
	}
	return nil
}

func (s store) record(t *schema.Type, m traits.Mapper) (codec.Node, error) {
	rest, err := s.undeclared(t, m)
	if err != nil {
		return codec.Node{}, err
	}
	first := s.doc.Reserve(len(t.Fields))
	for i := range t.Fields {
		v, given := m.Find(types.String(t.Fields[i].Name))
		if !given {
			v = types.OptionalNone
		}
		n, err := s.field(&t.Fields[i], v)
		if err != nil {
			return n, codec.InField(err, t.Fields[i].Name)
		}
		s.doc.Nodes[first+i] = n
	}
	return s.doc.WithRest(codec.Run(first, len(t.Fields)), rest), nil
}

// undeclared stores the entries that are no field of t, if it can hold them. In a test they are more likely slips.
func (s store) undeclared(t *schema.Type, m traits.Mapper) (rest []codec.Node, _ error) {
	if t.Format != schema.JSON || s.example && !t.Shapeless() {
		return nil, onlyKeys(m, t.String(), t.FieldNames())
	}
	all, others := sortedKeys(m), map[ref.Val]ref.Val{}
	for _, key := range all {
		if name, ok := key.(types.String); !ok || t.FieldIndex(string(name)) < 0 {
			others[key] = m.Get(key)
		}
	}
	n, err := s.entries(t.Rest, types.NewRefValMap(types.DefaultTypeAdapter, others))
	return s.doc.Children(n), err
}

func (s store) duration(m traits.Mapper) (codec.Node, error) {
	if err := onlyKeys(m, "a duration", codec.DurationParts[:]); err != nil {
		return codec.Node{}, err
	}
	var raw []byte
	for _, name := range codec.DurationParts {
		v, given := m.Find(types.String(name))
		count, ok := v.(types.Int)
		if given && (!ok || count < 0 || count > math.MaxUint32) {
			return codec.Node{}, fmt.Errorf("the %s of a duration must be a whole number from 0 to %d", name, uint32(math.MaxUint32))
		}
		raw = binary.LittleEndian.AppendUint32(raw, uint32(count))
	}
	return codec.Text(s.doc, raw), nil
}
