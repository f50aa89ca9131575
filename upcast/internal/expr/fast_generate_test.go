package expr

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// grammar has the forms of each type. The leaves come before the bar. The x of a loop
// is an item of event.l, or of event.ns, and hides any x outside it.
var grammar = map[string]string{
	"bool": `true; false; event.b; has(event.n); has(event.t); has(event.s); has(event.r); has(event.r.s); has(event.u);
		event.n == null; null != event.t; event.r != null; event.u == null; event.x != null; event.?b.orValue(true) |
		!<bool>; <bool> && <bool>; <bool> || <bool>; <bool> == <bool>; <bool> != <bool>; <bool> ? <bool> : <bool>;
		<int> <is> <int>; <double> <is> <double>; <int> <is> <double>; <double> <is> <int>; <string> <is> <string>; <time> <is> <time>;
		<string> in ['A', 'é', '']; <int> in [0, 1, 7]; <double> in [0, 1]; <int> in event.ns; <int> in [<int>, 1];
		<string>.startsWith(<string>); <string>.endsWith(<string>); <string>.contains(<string>); <string>.matches('^[a-zé]+$');
		<string>.matches(<string>); has(dyn(event.r).i); dyn(event.i);
		event.l.all(x, x.i <is> <int>); event.l.exists(x, x.s <is> <string>); event.ns.all(x, x <is> <int> || <bool>);
		event.l.exists(y, event.ns.all(x, x <is> y.i) && <bool>); event.l.all(x, event.ns.exists(x, x <is> <int>) || x.i > 0);
		event.ns.exists(event, event <is> 1); event.ns.exists_one(x, x <is> <int>); event.ns.all(i, x, x <is> i)`,
	"int": `0; 1; -1; 2; 7; 9223372036854775807; -9223372036854775808; event.i; event.j; event.n; event.r.i; self.i; size(event.l); event.ns.size() |
		<int> + <int>; <int> - <int>; <int> * <int>; <int> / <int>; <int> % <int>; -<int>; <bool> ? <int> : <int>; <bool> ? null : <int>;
		size(<string>); <string>.size(); int(<double>); int(<int>); dyn(<int>); event.ns[<int>]; event.l[0].i; event.u; dyn(event.r).i; [7][<int>];
		event.?n.orValue(<int>); event.?i.orValue(<int>); event.r.?i.orValue(<int>); <time>.unixMillis(); <time>.unixMicros()`,
	"double": `0.0; -0.0; 0.5; 100.0; 1e308; event.d; event.f; event.x |
		<double> + <double>; <double> - <double>; <double> * <double>; <double> / <double>; -<double>; <bool> ? <double> : <double>;
		double(<int>); double(<double>); event.?x.orValue(<double>);
		math.round(<double>); math.floor(<double>); math.ceil(<double>); math.trunc(<double>); math.abs(<double>)`,
	"string": `''; 'A'; 'a'; 'é'; event.s; event.t; event.e; event.r.s; self.s |
		<string> + <string>; <string>.upperAscii(); <string>.lowerAscii(); <string>.trim(); string(<int>); string(<string>);
		<bool> ? <string> : <string>; <bool> ? <string> : null; event.?t.orValue(<string>); event.l[<int>].s`,
	"time": `event.at; event.day; event.us; event.nano; timestamp('1970-01-01T01:00:00.001+01:00'); timestamp('1969-12-31T23:59:59.999999999Z') |
		timestampMillis(<int>); timestampMicros(<int>); <bool> ? <time> : <time>`,
	"is": `<; <=; >; >=; ==; != |`,
}

var placeholder = regexp.MustCompile(`<[a-z]+>`)

type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) expression(kind string, depth int) string {
	forms, inner, _ := strings.Cut(grammar[kind], "|")
	if inner == "" || depth == 0 {
		return strings.TrimSpace(pick(g, strings.Split(forms, ";")...))
	}
	return "(" + placeholder.ReplaceAllStringFunc(strings.TrimSpace(pick(g, strings.Split(inner, ";")...)), func(name string) string {
		return g.expression(strings.Trim(name, "<>"), g.IntN(depth))
	}) + ")"
}

// value makes tame values as a rule, and now and then one from the edge of its type.
func (g generator) value(d *codec.Doc, t *schema.Type) codec.Node {
	edge := g.IntN(4) == 0
	switch {
	case t.Kind == schema.Union:
		branch := max(g.IntN(len(t.Branches)), g.IntN(len(t.Branches)))
		return d.Union(branch, g.value(d, t.Branches[branch]))
	case t.Kind == schema.Record, t.Kind == schema.Array:
		children := make([]codec.Node, len(t.Fields))
		if t.Kind == schema.Array {
			children = make([]codec.Node, g.IntN(4))
		}
		for i := range children {
			children[i] = g.value(d, codec.ChildType(t, i))
		}
		return d.Group(children...)
	case t.Void():
		return codec.Node{}
	case edge:
		return g.edge(d, t)
	}
	return g.tame(d, t)
}

func (g generator) tame(d *codec.Doc, t *schema.Type) codec.Node {
	switch t.Kind {
	case schema.Bool, schema.Enum:
		return codec.Int(g.Int64N(2))
	case schema.Float, schema.Double:
		return codec.Float(pick(g, 0, 1, 0.5, -0.5, 2.5, -7.25))
	case schema.String:
		return codec.Text(d, pick(g, "", "A", "a", "b", "é", "@AZ[`az{"))
	case schema.Integer:
		return codec.Text(d, pick(g, "0", "1", "-1", "7"))
	case schema.Number:
		return codec.Text(d, pick(g, "0", "1", "0.5", "19.99"))
	default:
		return codec.Int(pick[int64](g, 0, 1, -1, 2, 7))
	}
}

func (g generator) edge(d *codec.Doc, t *schema.Type) codec.Node {
	switch {
	case t.Kind == schema.Int:
		return codec.Int(pick[int64](g, math.MinInt32, math.MaxInt32))
	case t.Kind == schema.Long:
		return codec.Int(pick[int64](g, math.MinInt64, math.MaxInt64, math.MinInt64+1, 1<<53+1, 1<<32, -1<<31, 3037000500))
	case t.Kind == schema.Float, t.Kind == schema.Double:
		return codec.Float(pick(g, math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 1<<63, -1<<63, 1<<53))
	case t.Kind == schema.String:
		return codec.Text(d, pick(g, "ÉİıßK", "\u00a0 a\u2003\n", "e\u0301", "😀", "\uffff", "\x00", "a\xff", "\xc3", strings.Repeat("long", 20)))
	case t.Kind == schema.Integer:
		return codec.Text(d, pick(g, "9223372036854775807", "9223372036854775808", "-9223372036854775808", "1.0", "1e2"))
	case t.Kind == schema.Number:
		return codec.Text(d, pick(g, "1e400", "-0", "0.1234567890123456789", "9007199254740993", "1e19"))
	case t.Numbers != nil:
		return codec.Int(t.Position(99))
	}
	return g.tame(d, t)
}
