package upcast

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/migrate"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A leg leads from one version to another.
type leg struct {
	at      key // nil if it is not declared
	to      *version
	step    *migrate.Step // nil if it is blocked, or has been reported
	blocked error
	stop    *version // to, if a value on its way must be written there and read again
}

func (c *compiler) findRoutes() {
	next := map[*version]*leg{}
	for _, v := range c.order {
		if v != c.target && v.unusable == nil {
			l := c.legFrom(v)
			if next[v] = l; l.step != nil && l.to != c.target && slices.ContainsFunc(l.to.root.Reachable(), branchesByDigits) {
				l.stop = l.to
			}
		}
	}
	for _, v := range c.order {
		if v.unusable == nil {
			c.follow(v, next)
		}
	}
}

// branchesByDigits reports whether t is a JSON union of integers and numbers. JSON does not say
// which branch a value was put in, so a reader finds the number 7 among the integers.
func branchesByDigits(t *schema.Type) bool {
	has := func(kind schema.Kind) bool {
		return slices.ContainsFunc(t.Branches, func(b *schema.Type) bool { return b.Kind == kind })
	}
	return has(schema.Integer) && has(schema.Number)
}

func (c *compiler) legFrom(v *version) *leg {
	newer := v.position > c.target.position
	if l := c.declared[v]; l != nil {
		if newer || c.comesBack(l) {
			return l
		}
		c.warnings.add(l.at, "the migration is not used, as it leads past version %s; raise to, or lead it there", c.target.label)
	}
	if newer {
		return &leg{blocked: fmt.Errorf("version %s is newer; declare a migration down from it, or raise to", v.label)}
	}
	to := c.order[v.position+1]
	if to.unusable != nil {
		return &leg{blocked: fmt.Errorf("%w; declare a migration from version %s that jumps over it", to.unusable, v.label)}
	}
	step, problems := migrate.Check(v.side(), to.side(), migrate.Changes{})
	if step != nil {
		return &leg{to: to, step: step}
	}
	var lines strings.Builder
	for _, p := range problems {
		lines.WriteString("\n  " + p.Message)
	}
	return &leg{blocked: fmt.Errorf("declare a migration from %s to %s:%s", v.label, to.label, &lines)}
}

// comesBack reports false for a jump past the target from which nothing leads down.
func (c *compiler) comesBack(l *leg) bool {
	for range c.order {
		if l.to.position <= c.target.position {
			return true
		}
		if l = c.declared[l.to]; l == nil {
			break
		}
	}
	return false
}

func (c *compiler) follow(start *version, next map[*version]*leg) {
	var legs []*leg
	for v := start; v != c.target; v = next[v].to {
		l := next[v]
		if l.blocked != nil {
			start.blocked = fmt.Errorf("version %s cannot reach version %s: %w", start.label, c.target.label, l.blocked)
			return
		}
		if slices.Contains(legs, l) {
			c.reportCircle(legs[slices.Index(legs, l):])
			return
		}
		if l.step == nil {
			return
		}
		legs, start.route = append(legs, l), append(start.route, l.step)
		start.stops = append(start.stops, l.stop)
		start.foreign = start.foreign || l.to.root.Format != start.root.Format
	}
	c.warnOfReturns(legs)
}

// reportCircle blames the migrations that lead down, of which every circle has one.
func (c *compiler) reportCircle(circle []*leg) {
	for i, l := range circle {
		if from := circle[(i+len(circle)-1)%len(circle)].to; l.to.position < from.position {
			c.problems.add(l.at.then("to"), "records would come back to version %s for ever; lead this migration to version %s", from.label, c.target.label)
		}
	}
}

// warnOfReturns finds values that one step throws away and a later one could have used.
func (c *compiler) warnOfReturns(legs []*leg) {
	for i, early := range legs {
		for _, late := range legs[i+1:] {
			for _, path := range early.step.Lost {
				if slices.Contains(late.step.Defaulted, path) {
					c.warnings.add(early.at, "%s is dropped here and comes back in %s with its default; to keep its value, migrate from %s straight to %[2]s",
						path, late.step.To.Name, early.step.From.Name)
				}
			}
		}
	}
}
