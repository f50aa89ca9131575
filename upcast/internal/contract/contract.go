// Package contract holds an upcast event to its schema and to a contract's rules.
package contract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A Contract judges values of one type. Once its rules are added it is safe
// for concurrent use.
type Contract struct {
	root   *schema.Type
	schema *codec.Validator
	env    *expr.Env
	rules  []rule
}

type rule struct {
	name    string
	warns   bool
	check   *expr.Program
	failure Violation
}

// A Violation is a breach that rejects an event.
type Violation struct {
	Reason  string // schema, or rule:NAME
	Field   string
	Message string
}

// New returns a Contract that demands only what the schema does.
func New(t *schema.Type) *Contract {
	return &Contract{root: t, schema: codec.NewValidator(t), env: expr.NewEnv(t, nil)}
}

// Add compiles a rule. Rules run in the order in which they are added.
func (c *Contract) Add(name, check string, warns bool) error {
	program, err := c.env.Condition(check)
	if err != nil {
		return err
	}
	failure := Violation{Reason: "rule:" + name, Field: c.subject(check), Message: "not true: " + strings.Join(strings.Fields(check), " ")}
	c.rules = append(c.rules, rule{name: name, warns: warns, check: program, failure: failure})
	return nil
}

// subject returns the field that holds all that a check reads, if one does.
func (c *Contract) subject(check string) string {
	var common []string
	for i, read := range expr.Reads(check) {
		read = read.In(c.root)
		if i == 0 {
			common = read.Path
		}
		for len(common) > len(read.Path) || !slices.Equal(common, read.Path[:len(common)]) || slices.Contains(common, expr.Each) {
			common = common[:len(common)-1]
		}
	}
	return strings.Join(common, ".")
}

// Judge returns the first Violation in an event, or else the names of the
// rules that it fails with a warning.
func (c *Contract) Judge(f *expr.Frame, event codec.Node) (warnings []string, _ *Violation) {
	if err := c.schema.Validate(&f.Doc, event); err != nil {
		field, cause := codec.Locate(err)
		return nil, &Violation{Reason: "schema", Field: field, Message: cause}
	}
	for i := range c.rules {
		r := &c.rules[i]
		holds, err := r.check.Holds(f, event)
		switch {
		case holds:
		case r.warns:
			warnings = append(warnings, r.name)
		default:
			v := r.failure
			if err != nil {
				v.Message = fmt.Sprintf("the check ended in an error: %v", err)
			}
			return nil, &v
		}
	}
	return warnings, nil
}
