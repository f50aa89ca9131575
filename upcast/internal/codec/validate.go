package codec

import (
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A Validator checks what a schema demands beyond a well-formed encoding: the
// precision of decimals, the form of UUIDs and the range of times of day. Scan
// leaves these alone, so that a repair can still mend them. It also checks that
// a migration has not filled two fields of one oneof.
type Validator struct {
	root *schema.Type
	// demanding holds the types that have, or hold, something to check.
	demanding map[*schema.Type]bool
}

// NewValidator returns the Validator for values of type t.
func NewValidator(t *schema.Type) *Validator {
	holders := map[*schema.Type][]*schema.Type{}
	var found []*schema.Type
	for _, each := range t.Reachable() {
		for _, part := range each.Parts() {
			holders[part] = append(holders[part], each)
		}
		if each.IsDecimal() || each.Logical == schema.Time || each.Logical == schema.UUID && each.Kind == schema.String ||
			slices.ContainsFunc(each.Fields, func(f schema.Field) bool { return f.Tag.Oneof != "" }) {
			found = append(found, each)
		}
	}
	v := &Validator{root: t, demanding: map[*schema.Type]bool{}}
	for i := 0; i < len(found); i++ {
		if !v.demanding[found[i]] {
			v.demanding[found[i]] = true
			found = append(found, holders[found[i]]...)
		}
	}
	return v
}

// Validate returns the first fault in n.
func (v *Validator) Validate(d *Doc, n Node) error {
	if len(v.demanding) == 0 {
		return nil
	}
	return v.value(d, v.root, n)
}

func (v *Validator) value(d *Doc, t *schema.Type, n Node) error {
	t, n = d.Unwrap(t, n)
	switch {
	case t.Kind < schema.Array && t.Logical == schema.Plain, !v.demanding[t]:
		return nil
	case t.Kind < schema.Array:
		return validateScalar(d, t, n)
	}
	if t.Format == schema.Protobuf {
		if err := validateOneofs(d, t, n); err != nil {
			return err
		}
	}
	for i, child := range d.Children(n) {
		if err := v.value(d, ChildType(t, i), child); err != nil {
			return d.InChild(err, t, n, i)
		}
	}
	return nil
}

func validateScalar(d *Doc, t *schema.Type, n Node) error {
	switch t.Logical {
	case schema.Time:
		_, err := TimeOfDay(t, n)
		return err
	case schema.UUID:
		_, err := parseUUID(d.Text(n))
		return err
	case schema.Decimal:
		// Three bits never make more than a digit, so short values need no arithmetic.
		if 8*n.Len()/3 < t.Precision || n.Len() <= maxDecimalBytes && hasPrecision(fromTwosComplement(d.Text(n)), t.Precision) {
			return nil
		}
		v, err := d.Decimal(t, n)
		if err != nil {
			return err
		}
		return fmt.Errorf("%s does not fit %s", v, t)
	default:
		_, err := d.Decimal(t, n)
		return err
	}
}

// validateOneofs relies on the fields of a oneof being neighbours.
func validateOneofs(d *Doc, t *schema.Type, n Node) error {
	var last *schema.Field
	for i := range t.Fields {
		if f := &t.Fields[i]; f.Tag.Oneof != "" && !IsAbsent(f.Type, d.Child(n, i)) {
			if last != nil && last.Tag.Oneof == f.Tag.Oneof {
				return InField(fmt.Errorf("%s is set too, and oneof %s holds only one of them", last.Name, f.Tag.Oneof), f.Name)
			}
			last = f
		}
	}
	return nil
}
