package upcast

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pgregory.net/rapid"
)

// A generator draws shapes, later versions of them, and Avro values.
type generator struct {
	t       *rapid.T
	named   map[string]*shape
	open    []string // the records being drawn, which a field may refer back to
	dropped map[string]Changes
	added   int // fields, so that each has a name of its own
	// plain leaves out logical types, whose values libraries judge differently.
	plain bool
}

func newGenerator(t *rapid.T) *generator {
	return &generator{t: t, named: map[string]*shape{}, dropped: map[string]Changes{}}
}

func (g *generator) below(n int) int { return rapid.IntRange(0, n-1).Draw(g.t, "n") }

func (g *generator) define(kind string) *shape {
	s := &shape{kind: kind, name: "T" + strconv.Itoa(len(g.named))}
	g.named[s.name] = s
	return s
}

var (
	primitives = []string{"int", "string", "long", "boolean", "float", "double", "bytes", "null"}
	logicals   = []string{"timestamp-millis", "timestamp-nanos", "local-timestamp-micros", "date", "time-millis", "decimal(20,2)", "uuid"}
)

func (g *generator) shape(depth int) *shape {
	switch kind := g.below(10); {
	case depth > 0 && kind < 3:
		return g.record(depth)
	case depth > 0 && kind == 3:
		return &shape{kind: []string{"array", "map"}[g.below(2)], parts: []*shape{g.shape(depth - 1)}}
	case depth > 0 && kind == 4:
		return g.union(depth)
	case kind == 5 && len(g.open) > 0:
		return &shape{kind: "union", parts: []*shape{{name: "null"}, {name: g.open[g.below(len(g.open))]}}}
	case kind == 6:
		s := g.define("enum")
		s.words = []string{"A", "B", "C", "D"}[:1+g.below(4)]
		return s
	case kind == 7 && !g.plain:
		return parseShape(logicals[g.below(len(logicals))])
	case kind == 7:
		s := g.define("fixed")
		s.words = []string{strconv.Itoa(1 + g.below(4))}
		return s
	}
	return &shape{name: primitives[g.below(len(primitives))]}
}

func (g *generator) record(depth int) *shape {
	s := g.define("record")
	g.open = append(g.open, s.name)
	for i := range g.below(6) {
		s.parts = append(s.parts, &shape{kind: "field", name: "f" + strconv.Itoa(i), parts: []*shape{g.shape(depth - 1)}})
	}
	g.open = g.open[:len(g.open)-1]
	return s
}

func (g *generator) union(depth int) *shape {
	s := &shape{kind: "union"}
	for _, name := range rapid.Permutation(primitives).Draw(g.t, "branches")[:1+g.below(3)] {
		s.parts = append(s.parts, &shape{name: name})
	}
	for range g.below(3) {
		s.parts = append(s.parts, g.record(depth-1))
	}
	if g.below(2) == 0 {
		s.parts = append(s.parts, &shape{kind: "array", parts: []*shape{g.shape(depth - 1)}})
	}
	return s
}

var promotions = map[string][]string{
	"int": {"long", "float", "double"}, "long": {"float", "double"}, "float": {"double"}, "string": {"bytes"}, "bytes": {"string"},
}

// evolve returns a version of s that Avro's resolution can read s as.
func (g *generator) evolve(s *shape) *shape {
	next := g.evolveInside(s)
	if to := promotions[s.name]; to != nil && g.below(2) == 0 {
		next.name = to[g.below(len(to))]
	}
	if next.kind != "union" && next.name != "null" && g.below(6) == 0 {
		return &shape{kind: "union", parts: []*shape{{name: "null"}, next}}
	}
	return next
}

func (g *generator) evolveInside(s *shape) *shape {
	next := &shape{kind: s.kind, name: s.name, words: s.words}
	switch {
	case s.kind == "record":
		next.parts = g.evolveFields(s)
	case s.kind == "enum" && g.named[s.name] != nil:
		kept := slices.DeleteFunc(slices.Clone(s.words[g.below(2):]), func(word string) bool { return word == "OTHER" })
		next.words = rapid.Permutation(append(kept, "OTHER")).Draw(g.t, "symbols")
		next.preset = "OTHER"
	case s.kind == "union":
		for _, branch := range rapid.Permutation(s.parts).Draw(g.t, "order") {
			next.parts = append(next.parts, g.evolveInside(branch))
		}
	case s.kind == "array", s.kind == "map":
		next.parts = []*shape{g.evolve(s.parts[0])}
	}
	return next
}

var additions = []string{
	`long = -9007199254740993`, `string? = null`, `bytes = "\u0000\u00ff"`, `[double] = [1.5]`, `map<boolean> = {"k":true}`,
}

func (g *generator) evolveFields(s *shape) []*shape {
	var fields []*shape
	for _, f := range s.parts {
		next := &shape{kind: "field", name: f.name}
		switch g.below(6) {
		case 4:
			g.dropped[s.name] = Changes{Drop: append(g.dropped[s.name].Drop, f.name)}
			continue
		case 5:
			next.name, next.words = f.name+"_new", []string{f.name}
		}
		next.parts = []*shape{g.evolve(f.parts[0])}
		fields = append(fields, next)
	}
	for range g.below(3) {
		g.added++
		fields = append(fields, parseShape(fmt.Sprintf("R{added%d: %s}", g.added, additions[g.below(len(additions))])).parts...)
	}
	return rapid.Permutation(fields).Draw(g.t, "fields")
}

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

// value appends a value in any of the ways that the specification allows.
func (g *generator) value(dst []byte, s *shape, depth int) []byte {
	if s.kind == "" && g.named[s.name] != nil {
		s = g.named[s.name]
	}
	switch {
	case s.kind == "record":
		for _, f := range s.parts {
			dst = g.value(dst, f.parts[0], depth-1)
		}
		return dst
	case s.kind == "union":
		i := 0
		if depth > 0 {
			i = g.below(len(s.parts))
		}
		return g.value(binary.AppendVarint(dst, int64(i)), s.parts[i], depth)
	case s.kind == "array", s.kind == "map":
		return g.blocks(dst, s, depth)
	case s.kind == "fixed":
		size, _ := strconv.Atoi(s.words[0])
		return append(dst, g.bytes(size, size)...)
	case s.kind == "enum" && g.named[s.name] != nil:
		return binary.AppendVarint(dst, int64(g.below(len(s.words))))
	}
	return g.scalar(dst, s.name)
}

func (g *generator) bytes(least, most int) []byte {
	return rapid.SliceOfN(rapid.Byte(), least, most).Draw(g.t, "bytes")
}

func (g *generator) scalar(dst []byte, name string) []byte {
	switch name {
	case "null":
		return dst
	case "boolean":
		return append(dst, byte(g.below(2)))
	case "int", "date":
		return binary.AppendVarint(dst, int64(rapid.Int32().Draw(g.t, "int")))
	case "time-millis":
		return binary.AppendVarint(dst, int64(g.below(86_400_000)))
	case "float":
		return append(dst, g.bytes(4, 4)...)
	case "double":
		return append(dst, g.bytes(8, 8)...)
	case "string":
		return appendText(dst, rapid.StringN(0, 6, -1).Draw(g.t, "string"))
	case "uuid":
		return appendText(dst, fmt.Sprintf("%x-e89b-12d3-a456-426614174000", g.bytes(4, 4)))
	case "bytes", "decimal":
		return appendText(dst, g.bytes(1, 8))
	}
	return binary.AppendVarint(dst, rapid.Int64().Draw(g.t, "long"))
}

func (g *generator) blocks(dst []byte, s *shape, depth int) []byte {
	for range g.below(max(min(depth, 4), 1)) {
		var items []byte
		count := int64(1 + g.below(3))
		for range count {
			if s.kind == "map" {
				items = g.scalar(items, "string")
			}
			items = g.value(items, s.parts[0], depth-1)
		}
		if g.below(2) == 0 {
			dst = append(binary.AppendVarint(dst, count), items...)
		} else {
			dst = appendText(binary.AppendVarint(dst, -count), items)
		}
	}
	return append(dst, 0)
}

// path draws a path into s, as a plan writes it and as an expression does.
func (g *generator) path(s *shape) (declared, read string) {
	for range 1 + g.below(4) {
		for s.kind == "union" || s.kind == "" && g.named[s.name] != nil {
			if s.kind == "union" {
				s = s.parts[len(s.parts)-1]
			} else {
				s = g.named[s.name]
			}
		}
		if s.kind == "fixed" || len(s.parts) == 0 {
			break
		}
		if s = s.parts[g.below(len(s.parts))]; s.kind == "field" {
			declared, read, s = declared+"."+s.name, read+"."+s.name, s.parts[0]
		} else {
			declared, read = declared+"[]", read+"[0]"
		}
	}
	return cmp.Or(strings.TrimPrefix(declared, "."), "."), read
}

// changes draws declarations between real paths, with no regard for sense.
func (g *generator) changes(old, next *shape, variable string) Changes {
	c := Changes{Rename: map[string]string{}, Set: map[string]string{}, Within: map[string]Changes{}}
	for range 1 + g.below(2) {
		from, read := g.path(old)
		to, _ := g.path(next)
		switch g.below(5) {
		case 0:
			c.Rename[from] = to
		case 1:
			c.Set[to] = variable + read
		case 2:
			c.Set[to] = "dyn(" + variable + read + ")"
		case 3:
			c.Drop = append(c.Drop, from)
		default:
			if inner := g.named["T"+strconv.Itoa(g.below(len(g.named)))]; variable == "event" {
				c.Within[inner.name] = g.changes(inner, inner, "self")
			}
		}
	}
	c.Drop = append(c.Drop, "*", "*.*")
	return c
}
