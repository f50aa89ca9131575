package migrate

import (
	"slices"

	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A Flow says that the values of old fields of one name reach new fields of another. It
// goes by names alone, since one op serves every place where its types occur. Unlike the
// notes behind Trace, which are exact and may be cut short, flows err towards too many.
type Flow struct {
	// Either is empty for a value that is in no field. From is expr.Each for members that the
	// schema does not name, or that only running an expression would.
	From, To string
	Into     *schema.Type // what an expression fills with them; nil if they are carried
}

func (c *checker) flows(f Flow) {
	if (f.From != f.To || f.Into != nil) && !slices.Contains(c.Flows, f) {
		c.Flows = append(c.Flows, f)
	}
}

// flowsWithin notes the fields that change their names inside a value that is carried as it
// is, as Protobuf's may. The types are the Same.
func (c *checker) flowsWithin(old, target *schema.Type) {
	pair := [2]*schema.Type{old, target}
	if old.Format != schema.Protobuf || c.paired[pair] {
		return
	}
	c.paired[pair] = true
	for i := range old.Fields {
		c.flows(Flow{From: old.Fields[i].Name, To: target.Fields[i].Name})
	}
	parts := target.Parts()
	for i, part := range old.Parts() {
		c.flowsWithin(part, parts[i])
	}
}

// flowsThrough notes what the expression of a set reads.
func (c *checker) flowsThrough(s *scope, source string, target *schema.Type, p place) {
	var names []string
	if expr.ReadsBeside(source) {
		names = append(names, "")
	}
	for _, read := range expr.Reads(source) {
		if read.Variable == expr.Self {
			names = append(names, namesRead(read, s.self, s.old)...)
		} else {
			names = append(names, namesRead(read, c.From.Type, nil)...)
		}
	}
	for _, name := range names {
		c.flows(Flow{From: name, To: p.new.name(), Into: target})
	}
}

// namesRead returns the fields that a read may take values from. Its variable is of type t, at base.
func namesRead(given expr.Read, t *schema.Type, base trail) []string {
	read := given.In(t)
	if !read.Reveals(t) {
		return nil
	}
	names := []string{base.then(read.Path...).name()}
	switch t = t.Sole(); {
	case trail(read.Path).name() != "":
	case given.Member() != "":
		names = append(names, given.Member())
	case t.Kind == schema.Record && t.Format != schema.JSON:
		names = append(names, t.FieldNames()...)
	case t.Kind == schema.Record, names[0] == "":
		names = append(append(names, t.FieldNames()...), expr.Each)
	}
	return names
}

// name returns that of the last field on the trail, or "".
func (t trail) name() string {
	for _, step := range slices.Backward(t) {
		if step != expr.Each {
			return step
		}
	}
	return ""
}
