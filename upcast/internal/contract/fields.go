package contract

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/migrate"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Agrees returns an error unless the schema has the path, and only those types there.
// A field that may be absent does not count as one that may be null.
func (c *Contract) Agrees(path string, names []string) error {
	_, types, err := migrate.Reach(c.side, path)
	for _, t := range types {
		if len(names) == 0 || t.Dynamic() {
			continue
		}
		for _, choice := range t.Choices() {
			if choice.Kind != schema.Absent && choice.Kind != schema.Opaque && !slices.ContainsFunc(names, func(name string) bool { return IsNamed(choice, name) }) {
				return fmt.Errorf("%s is %s in the contract and %s in %s; make the two agree", path, strings.Join(names, " or "), t, c.side.Name)
			}
		}
	}
	return err
}

// families gives the kinds that a name takes in, besides its own.
var families = map[string][]schema.Kind{
	"integer": {schema.Int, schema.Long, schema.Uint, schema.Ulong},
	"number":  {schema.Int, schema.Long, schema.Uint, schema.Ulong, schema.Integer, schema.Float, schema.Double},
	"int":     {schema.Integer}, "int32": {schema.Int, schema.Integer},
	"long": {schema.Integer}, "int64": {schema.Long, schema.Integer},
	"float": {schema.Number}, "double": {schema.Number},
	"bool": {schema.Bool}, "object": {schema.Record, schema.Map},
}

// IsNamed reports whether t is a type that a contract may call by that name.
func IsNamed(t *schema.Type, name string) bool {
	t = t.Unwrapped()
	lower, own := strings.ToLower(name), t.String()
	switch {
	case lower == own, lower == t.Kind.String(), slices.Contains(families[lower], t.Kind), t.Name != "" && (name == t.Name || name == t.ShortName()):
		return true
	case t.IsDecimal():
		return lower == "decimal" || lower == "number"
	case t.Temporal():
		return strings.HasPrefix(strings.TrimPrefix(own, "local-"), lower+"-")
	case t.Format == schema.Avro:
		return false
	// The other formats have no units, and few logical types.
	case strings.HasPrefix(lower, "timestamp"):
		return t.Logical == schema.Instant || t.Syntax == "date-time" || t.Kind == schema.Long || t.Kind == schema.Integer
	default:
		return t.Kind == schema.String && (lower == t.Syntax || lower == "uuid" || (lower == "enum" && t.Symbols != nil))
	}
}

// single returns the steps of a path that leads to one value, and its types.
func (c *Contract) single(path string) ([]string, []*schema.Type, error) {
	steps, types, err := migrate.Reach(c.side, path)
	if err == nil && slices.Contains(steps, expr.Each) {
		err = fmt.Errorf("%s stands for many values; name a field outside of any list or map", path)
	}
	return steps, types, err
}

// A presence says whether a field is set.
type presence int

const (
	unset    presence = iota // it is null or absent, or so is one on the way to it
	implicit                 // it has the zero that proto3 does not tell from unset
	set
)

func (c *Contract) valueAt(d *codec.Doc, event codec.Node, steps []string) (*schema.Type, codec.Node, presence) {
	t, n := d.Unwrap(c.side.Type, event)
	found := set
	for _, step := range steps {
		i := t.FieldIndex(step)
		if i < 0 {
			return t, n, unset
		}
		if codec.IsImplicit(&t.Fields[i], d.Child(n, i)) {
			found = implicit
		}
		t, n = d.Unwrap(t.Fields[i].Type, d.Child(n, i))
	}
	if t.Kind == schema.Null || t.Kind == schema.Absent {
		found = unset
	}
	return t, n, found
}

// AddIdentity adds a field to the identity.
func (c *Contract) AddIdentity(path string) error {
	steps, _, err := c.single(path)
	c.identity = append(c.identity, steps)
	return err
}

// Identity returns a digest of an event's type and identity. It is zero if a field is unset
// or blank, or all are implicit, since events that lack an id are not thereby the same.
func (c *Contract) Identity(d *codec.Doc, event codec.Node) (id [16]byte) {
	if c.identity == nil {
		return id
	}
	text := append(make([]byte, 0, 128), c.side.Type.ShortName()...)
	most := implicit
	for _, steps := range c.identity {
		t, n, found := c.valueAt(d, event, steps)
		if found == unset || blank(d, t, n) {
			return id
		}
		text, most = d.Show(append(text, ','), t, n), max(most, found)
	}
	if most != set {
		return id
	}
	sum := sha256.Sum256(text)
	return [16]byte(sum[:])
}

// blank reports whether a value is null or empty, or a record that has only such fields and unset ones.
func blank(d *codec.Doc, t *schema.Type, n codec.Node) bool {
	switch t, n = d.Unwrap(t, n); t.Kind {
	case schema.String, schema.Bytes, schema.Array, schema.Map:
		return n.Len() == 0
	case schema.Record:
		for i, part := range d.Children(n) {
			if i == len(t.Fields) || (!codec.IsImplicit(&t.Fields[i], part) && !blank(d, t.Fields[i].Type, part)) {
				return false
			}
		}
		return true
	default:
		return t.Kind == schema.Null || t.Kind == schema.Absent
	}
}

// SetTime names the field that says when an event happened.
func (c *Contract) SetTime(path string) (err error) {
	var types []*schema.Type
	c.time, types, err = c.single(path)
	for _, t := range types {
		if !slices.ContainsFunc(t.Choices(), holdsTime) {
			return fmt.Errorf("%s is %s; name a timestamp, a date, epoch milliseconds or text in RFC 3339", path, t)
		}
	}
	return err
}

func holdsTime(t *schema.Type) bool {
	if t.Logical != schema.Plain {
		return t.Logical == schema.Instant || (t.Temporal() && t.Logical != schema.Time)
	}
	return t.Kind == schema.String || t.Kind == schema.Long || t.Kind == schema.Integer
}

// Time returns when an event happened, or zero if it does not say.
func (c *Contract) Time(d *codec.Doc, event codec.Node) (at time.Time) {
	if c.time == nil {
		return at
	}
	switch t, n, found := c.valueAt(d, event, c.time); {
	case found != set || !holdsTime(t):
	case t.Logical == schema.Instant:
		at, _ = d.Instant(n)
	case t.Temporal():
		at, _ = codec.Instant(n.Int(), t.Unit)
	case t.Kind == schema.Long:
		at = time.UnixMilli(n.Int())
	case t.Kind == schema.Integer:
		if ms, err := strconv.ParseInt(string(d.Text(n)), 10, 64); err == nil {
			at = time.UnixMilli(ms)
		}
	case n.Len() == len(time.DateOnly):
		at, _ = time.Parse(time.DateOnly, string(d.Text(n)))
	default:
		at, _ = time.Parse(time.RFC3339, strings.ToUpper(string(d.Text(n))))
	}
	return at
}
