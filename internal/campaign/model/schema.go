package model

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/avro"
)

// A Format is a registry's name for a kind of schema.
type Format string

// The formats of a history's values. Raw ones have no schema.
const (
	Avro Format = "AVRO"
	JSON Format = "JSON"
	Raw  Format = ""
)

// An event has an "id", an "amount", and the other fields of its version.
type event map[string]any

func (e event) amount() int64 { return e["amount"].(int64) }

// A kind is a field's type, as each format writes it.
type kind struct {
	avro, json string
	value      func(Dice) any
}

var (
	text    = &kind{`"string"`, `{"type":"string"}`, func(d Dice) any { return strings.Repeat(Pick(d, "a", "ü\n", `"`, "𝄞"), Pick(d, 0, 1, 3, 70)) }}
	long    = &kind{`"long"`, `{"type":"integer"}`, func(d Dice) any { return int64(d.Uint64()) >> d.IntN(64) }}
	integer = &kind{`"int"`, `{"type":"integer"}`, func(d Dice) any { return int32(d.Uint32()) >> d.IntN(32) }}
	kinds   = []*kind{
		text, long, integer,
		{`"boolean"`, `{"type":"boolean"}`, func(d Dice) any { return d.Percent(50) }},
		{`"double"`, `{"type":"number"}`, func(d Dice) any { return d.NormFloat64() }},
		{`["null","string"]`, `{"type":["null","string"]}`, func(d Dice) any { return Pick[any](d, nil, "", "some") }},
		{`{"type":"array","items":"long"}`, `{"type":"array","items":{"type":"integer"}}`, func(d Dice) any { return []int64{-1, d.Int64(), 0}[:d.IntN(4)] }},
	}
)

type field struct {
	name     string
	kind     *kind
	fallback string // the default, as JSON
}

// A Version is one schema of a subject.
type Version struct {
	ID   int // at the source
	Text string

	fields    []field
	codec     *avro.Schema
	migration []string      // the plan's keys for the step to it
	changes   []func(event) // what they mean
}

// lineage makes up a subject's versions, each a few changes away from the last.
func (d Dice) lineage(format Format) []*Version {
	if format == Raw {
		return nil
	}
	v := &Version{ID: d.Between(1, 5), fields: []field{{name: "id", kind: text}, {name: "amount", kind: long}}}
	for i := range d.Between(2, 6) {
		v.fields = slices.Insert(v.fields, d.IntN(len(v.fields)+1), field{name: fmt.Sprint("f", i), kind: Pick(d, kinds...)})
	}
	versions := []*Version{v}
	for number := range d.Between(0, 2) {
		v = d.evolve(v, format, fmt.Sprint("v", number+2))
		versions = append(versions, v)
	}
	for _, v := range versions {
		v.render(format)
	}
	return versions
}

// evolve adds a field, and may rename one, drop one and widen one.
func (d Dice) evolve(old *Version, format Format, prefix string) *Version {
	v := &Version{ID: old.ID + d.Between(1, 3)}
	change := func(migration string, meaning func(event)) {
		if v.changes = append(v.changes, meaning); migration != "" {
			v.migration = append(v.migration, migration)
		}
	}
	renamed, dropped := d.IntN(len(old.fields)), d.IntN(len(old.fields))
	for i, f := range old.fields {
		switch name := f.name; {
		case name == "id" || name == "amount":
		case i == renamed:
			f.name = prefix + "_renamed"
			change(fmt.Sprintf("rename: {%s: %s}", name, f.name), func(e event) { e[prefix+"_renamed"] = e[name] })
		case i == dropped:
			change(fmt.Sprintf("drop: [%s]", name), func(e event) { delete(e, name) })
			continue
		case f.kind == integer && d.Percent(50):
			f.kind = long
			change("", func(e event) { e[name] = int64(e[name].(int32)) })
		}
		v.fields = append(v.fields, f)
	}
	if added := prefix + "_added"; format == Avro && d.Percent(40) {
		v.fields = append(v.fields, field{added, text, `"none"`})
		change("", func(e event) { e[added] = "none" })
	} else {
		v.fields = append(v.fields, field{name: added, kind: long})
		change(fmt.Sprintf("set: {%s: event.amount * 100}", added), func(e event) { e[added] = e.amount() * 100 })
	}
	if format == Avro && d.Percent(30) {
		d.Shuffle(len(v.fields), func(i, j int) { v.fields[i], v.fields[j] = v.fields[j], v.fields[i] })
	}
	return v
}

func (v *Version) render(format Format) {
	var fields, names []string
	for _, f := range v.fields {
		switch names = append(names, fmt.Sprintf("%q", f.name)); {
		case format == JSON:
			fields = append(fields, fmt.Sprintf("%q:%s", f.name, f.kind.json))
		case f.fallback != "":
			fields = append(fields, fmt.Sprintf(`{"name":%q,"type":%s,"default":%s}`, f.name, f.kind.avro, f.fallback))
		default:
			fields = append(fields, fmt.Sprintf(`{"name":%q,"type":%s}`, f.name, f.kind.avro))
		}
	}
	if format == JSON {
		v.Text = fmt.Sprintf(`{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(fields, ","), strings.Join(names, ","))
		return
	}
	v.Text = fmt.Sprintf(`{"type":"record","name":"Order","fields":[%s]}`, strings.Join(fields, ","))
	v.codec = avro.MustParse(v.Text)
}

func (d Dice) event(v *Version) event {
	e := event{}
	for _, f := range v.fields {
		e[f.name] = f.kind.value(d)
	}
	e["id"], e["amount"] = fmt.Sprint("o-", d.IntN(15)), int64(d.Between(-100, 900))
	return e
}

// migrate returns what an event of the version before v becomes.
func (v *Version) migrate(old event) event {
	e := maps.Clone(old)
	for _, change := range v.changes {
		change(e)
	}
	maps.DeleteFunc(e, func(name string, _ any) bool {
		return !slices.ContainsFunc(v.fields, func(f field) bool { return f.name == name })
	})
	return e
}

func (v *Version) encode(e event) []byte {
	if v.codec != nil {
		return must(v.codec.AppendEncode(nil, map[string]any(e)))
	}
	var members []string
	for _, f := range v.fields {
		members = append(members, fmt.Sprintf("%q:%s", f.name, must(json.Marshal(e[f.name]))))
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}

// must is for encoding events that were made to fit.
func must(encoded []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return encoded
}

const prefixSize = 5

func frame(id int, body []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), body...)
}
