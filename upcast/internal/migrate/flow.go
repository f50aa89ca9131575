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
	From, To string       // either is empty for a value that is in no field
	Into     *schema.Type // what an expression fills with them; nil if they are carried
}

func (c *checker) flows(f Flow) {
	if (f.From != f.To || f.Into != nil) && !slices.Contains(c.Flows, f) {
		c.Flows = append(c.Flows, f)
	}
}

// flowsThrough notes what the expression of a set reads.
func (c *checker) flowsThrough(s *scope, source string, target *schema.Type, p place) {
	for _, read := range expr.Reads(source) {
		of, base := c.From.Type, trail{}
		if read.Variable == expr.Self {
			of, base = s.self, s.old
		}
		if read = read.In(of); read.Extent != expr.Whole {
			continue
		}
		names := []string{base.then(read.Path...).name()}
		if trail(read.Path).name() == "" {
			names = append(names, of.Sole().FieldNames()...)
		}
		for _, name := range names {
			c.flows(Flow{From: name, To: p.new.name(), Into: target})
		}
	}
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
