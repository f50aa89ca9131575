package migrate

import (
	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// isObject reports whether one of two types is a record and the other a JSON
// object of no fixed shape, so that each can stand for the other.
func isObject(a, b *schema.Type) bool {
	if a.Kind == schema.Map {
		a, b = b, a
	}
	return a.Kind == schema.Record && a.Logical == schema.Plain && b.Kind == schema.Map && b.Format == schema.JSON
}

// gather gives op a map as a record, all of whose fields are undeclared.
type gather struct{ op op }

func (g gather) run(x *Executor, in codec.Node) (codec.Node, error) {
	return g.op.run(x, x.Doc.Group(in))
}

// spread makes a map of the fields of a record.
type spread struct{ fields *leftovers }

func (c *checker) spread(old, target *schema.Type, p place) op {
	rest := c.leftovers(old, &schema.Type{Kind: schema.Record, Format: target.Format, Rest: target}, p)
	var checks all
	for i := range old.Fields {
		checks = checks.with(c.demote(rest, i, p))
	}
	return guarded(checks.op(), spread{rest})
}

func (s spread) run(x *Executor, in codec.Node) (codec.Node, error) {
	entries, err := s.fields.carried(nil, x, in)
	return x.Doc.Group(entries...), err
}

// demote has old field i carried as an undeclared one, unless it is given up. It returns what accountField does.
func (c *checker) demote(l *leftovers, i int, p place) op {
	f := &l.old.Fields[i]
	here := p.then(trail{f.Name}, expr.Each)
	if here.givenUp() {
		return c.accountField(l.old, i, nil, p)
	}
	l.demoted = append(l.demoted, source{i, c.value(f.Type, l.target.Rest.Elem, here)})
	return nil
}
