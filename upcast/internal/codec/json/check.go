package json

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/reprise-stream/reprise/upcast/internal/codec/jsontext"
)

// A check validates the common keywords of a schema where the text lies. The
// library, which first needs every value on the heap, does the others.
type check struct {
	*jsonschema.Schema
	delegated bool

	kinds      jsontext.Kind
	symbols    []string // nil allows any string
	bounds     []bound
	properties map[string]property
	required   int

	additional, items          *check
	all, some, one             []*check
	not, when, then, otherwise *check
}

type property struct {
	check    *check
	required bool
}

// A bound is a limit that a number must be above or below, and may perhaps equal.
type bound struct {
	limit        *big.Rat
	near         float64
	below, equal bool
}

type checker struct {
	made   map[*jsonschema.Schema]*check
	scoped bool
}

// of returns nil, which everything passes, for nil.
func (k *checker) of(s *jsonschema.Schema) *check {
	if s == nil || k.made[s] != nil {
		return k.made[s]
	}
	c := &check{Schema: s, delegated: k.scoped || isUncommon(s) || leadsTo(s, s, map[*jsonschema.Schema]bool{})}
	if k.made[s] = c; c.delegated {
		return c
	}
	c.kinds, c.symbols = kindsOf(s), symbolsOf(s)
	for _, b := range []bound{
		{limit: s.Minimum, equal: true},
		{limit: s.ExclusiveMinimum},
		{limit: s.Maximum, below: true, equal: true},
		{limit: s.ExclusiveMaximum, below: true},
	} {
		if b.limit != nil {
			b.near, _ = b.limit.Float64()
			c.bounds = append(c.bounds, b)
		}
	}
	c.additional, c.items = k.of(additionalOf(s)), k.of(itemsOf(s))
	c.properties = map[string]property{}
	for _, name := range s.Required {
		c.properties[name] = property{c.additional, true}
	}
	c.required = len(c.properties)
	for name, inner := range s.Properties {
		c.properties[name] = property{k.of(inner), c.properties[name].required}
	}
	c.all, c.some, c.one = k.each(conjuncts(s)), k.each(s.AnyOf), k.each(s.OneOf)
	c.not, c.when, c.then, c.otherwise = k.of(s.Not), k.of(s.If), k.of(s.Then), k.of(s.Else)
	return c
}

func (k *checker) each(schemas []*jsonschema.Schema) []*check {
	checks := make([]*check, len(schemas))
	for i, s := range schemas {
		checks[i] = k.of(s)
	}
	return checks
}

func isUncommon(s *jsonschema.Schema) bool {
	_, tuple := s.Items.([]*jsonschema.Schema)
	values, _ := valuesOf(s)
	return tuple || s.PrefixItems != nil || s.UniqueItems || s.Contains != nil || s.UnevaluatedItems != nil ||
		s.PatternProperties != nil || s.PropertyNames != nil || s.UnevaluatedProperties != nil ||
		s.Dependencies != nil || s.DependentRequired != nil || s.DependentSchemas != nil ||
		s.DynamicRef != nil || s.DynamicAnchor != "" || s.RecursiveRef != nil || s.RecursiveAnchor ||
		s.MultipleOf != nil || s.Const != nil && s.Enum != nil ||
		slices.ContainsFunc(values, func(v any) bool { return kindOf(v)&(jsontext.String|jsontext.Null) == 0 })
}

// leadsTo reports whether validating a value against s leads to goal for that same value.
func leadsTo(s, goal *jsonschema.Schema, seen map[*jsonschema.Schema]bool) bool {
	if s == nil || seen[s] {
		return false
	}
	seen[s] = true
	return slices.ContainsFunc(sameValue(s), func(next *jsonschema.Schema) bool { return next == goal || leadsTo(next, goal, seen) })
}

// sameValue returns the subschemas that judge the very value that s does. Some may be nil.
func sameValue(s *jsonschema.Schema) []*jsonschema.Schema {
	return slices.Concat(conjuncts(s), conditionals(s, nil), []*jsonschema.Schema{s.Not, s.If})
}

func passesAll(checks []*check, v jsontext.Value) bool {
	for _, c := range checks {
		if !c.passes(v) {
			return false
		}
	}
	return true
}

func (c *check) passes(v jsontext.Value) bool {
	switch {
	case c == nil:
		return true
	case c.delegated:
		return c.Validate(v.Any()) == nil
	}
	return isOneOf(v, c.kinds) && c.passesOwn(v) && passesAll(c.all, v) &&
		(len(c.some) == 0 || passing(c.some, v, 1) == 1) && (len(c.one) == 0 || passing(c.one, v, 2) == 1) &&
		(c.not == nil || !c.not.passes(v)) && (c.when == nil || c.consequence(v).passes(v))
}

func (c *check) consequence(v jsontext.Value) *check {
	if c.when.passes(v) {
		return c.then
	}
	return c.otherwise
}

// passing counts the checks that v passes, up to most.
func passing(checks []*check, v jsontext.Value, most int) (n int) {
	for _, c := range checks {
		if n < most && c.passes(v) {
			n++
		}
	}
	return n
}

func between(least *int, n int, most *int) bool {
	return (least == nil || *least <= n) && (most == nil || n <= *most)
}

func (c *check) passesOwn(v jsontext.Value) bool {
	switch v.Kind() {
	case jsontext.String:
		return c.passesString(v.Text())
	case jsontext.Integer, jsontext.Number:
		return !slices.ContainsFunc(c.bounds, func(b bound) bool { return !b.holds(v) })
	case jsontext.Array:
		for _, item := range v.Items() {
			if !c.items.passes(item) {
				return false
			}
		}
		return between(c.MinItems, v.Len(), c.MaxItems)
	case jsontext.Object:
		return c.passesObject(v)
	default:
		return true
	}
}

func (c *check) passesString(text []byte) bool {
	return (c.symbols == nil || slices.ContainsFunc(c.symbols, func(s string) bool { return s == string(text) })) &&
		(c.MinLength == nil && c.MaxLength == nil || between(c.MinLength, utf8.RuneCount(text), c.MaxLength)) &&
		(c.Pattern == nil || c.Pattern.MatchString(string(text))) &&
		(c.Format == nil || c.Format.Validate(string(text)) == nil)
}

func (c *check) passesObject(v jsontext.Value) bool {
	required := 0
	for name, value := range v.Members() {
		p, declared := c.properties[string(name.Text())]
		if !declared {
			p.check = c.additional
		}
		if !p.check.passes(value) {
			return false
		}
		if p.required {
			required++
		}
	}
	return required == c.required && between(c.MinProperties, v.Len(), c.MaxProperties)
}

// holds compares doubles, since rounding keeps the order of those that it keeps apart.
func (b bound) holds(v jsontext.Value) bool {
	const exactDigits = 15
	near, _ := strconv.ParseFloat(string(v.Raw()), 64) // infinite if it is out of range
	order := cmp.Compare(near, b.near)
	if small := v.Kind() == jsontext.Integer && len(v.Raw()) <= exactDigits; order == 0 && (!small || !b.limit.IsInt()) {
		exact, _ := new(big.Rat).SetString(string(v.Raw()))
		order = exact.Cmp(b.limit)
	}
	if order == 0 {
		return b.equal
	}
	return b.below == (order < 0)
}
