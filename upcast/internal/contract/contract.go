// Package contract holds an upcast event to its schema and to a contract, and masks it.
package contract

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/migrate"
)

// A Contract judges values of one type. Once all is added to it, it is safe
// for concurrent use.
type Contract struct {
	*codec.Validator
	side  migrate.Side
	env   *expr.Env
	rules []rule

	identity [][]string // the steps to each of its fields
	time     []string
	masks    []*migrate.Step
	masked   [][]string // the steps to what each of them changes
}

// A Rule is a condition on the event.
type Rule struct {
	Name, Check string
	Message     string // empty to quote the check
	Warns       bool
	Private     bool // an error in the check may quote PII
	UnsetIsZero bool // as in an expr.Frame
}

type rule struct {
	Rule
	program *expr.Program
	failure Violation
}

// A Violation is a breach that rejects an event.
type Violation struct {
	Reason  string // rule:NAME
	Field   string
	Message string
}

// New returns a Contract that demands only what the schema does.
func New(side migrate.Side) *Contract {
	return &Contract{side: side, Validator: codec.NewValidator(side.Type), env: expr.NewEnv(side.Type, nil)}
}

// Add compiles a rule. Rules run in the order in which they are added.
func (c *Contract) Add(r Rule) error {
	program, err := c.env.Condition(r.Check)
	if err != nil {
		return err
	}
	message := strings.Join(strings.Fields(cmp.Or(r.Message, "not true: "+r.Check)), " ")
	c.rules = append(c.rules, rule{Rule: r, program: program, failure: Violation{Reason: "rule:" + r.Name, Field: c.subject(r.Check), Message: message}})
	return nil
}

// subject returns the field that holds all that a check reads, if one does.
func (c *Contract) subject(check string) string {
	var common []string
	for i, read := range expr.Reads(check) {
		read = read.In(c.side.Type)
		if i == 0 {
			common = read.Path
		}
		for len(common) > len(read.Path) || !slices.Equal(common, read.Path[:len(common)]) || slices.Contains(common, expr.Each) {
			common = common[:len(common)-1]
		}
	}
	return strings.Join(common, ".")
}

// Judge returns the names of the rules that an event fails with a warning, and its
// first Violation, or all of them.
func (c *Contract) Judge(f *expr.Frame, event codec.Node, all bool) (warnings []string, violations []Violation) {
	for i := 0; i < len(c.rules) && (all || violations == nil); i++ {
		r := &c.rules[i]
		f.UnsetIsZero = r.UnsetIsZero
		holds, err := r.program.Holds(f, event)
		f.UnsetIsZero = false
		switch {
		case holds:
		case r.Warns:
			warnings = append(warnings, r.Name)
		default:
			v := r.failure
			if err != nil && r.Private {
				v.Message = "the check ended in an error; " + Withheld
			} else if err != nil {
				v.Message = fmt.Sprintf("the check ended in an error: %v", err)
			}
			violations = append(violations, v)
		}
	}
	return warnings, violations
}
