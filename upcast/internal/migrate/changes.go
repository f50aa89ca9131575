package migrate

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Changes are a step's declarations, as a plan gives them.
type Changes struct {
	Rename map[string]string
	Set    map[string]string
	Drop   []string
	Within map[string]Changes
	Func   *Func // only at the top
}

// A block is Changes with its paths parsed.
type block struct {
	renames, sets, drops, withins []*declaration
	reads                         []expr.Read // of the block's `self`, which for the outermost is `event`
}

// A declaration is one entry of a block. It has the trails that its key needs.
type declaration struct {
	key      []string // where it stands in the plan
	old, new trail
	source   string         // of a set
	name     string         // of a within, as it is written
	inner    *block         // of a within
	owners   []*schema.Type // the records whose field a drop names
	// sweeps marks a drop that takes only what is left over, and leaves a
	// matching field that the new type still has.
	sweeps bool
	// settled is set once the declaration has had an effect, or has been found at fault.
	settled bool
}

func (c *checker) parse(changes Changes, key []string, b *block) {
	declare := func(list *[]*declaration, path string, subkey ...string) (*declaration, trail) {
		d := &declaration{key: slices.Concat(key, subkey)}
		t, err := parseTrail(path)
		if err != nil {
			c.fault(d, "%v", err)
		} else {
			*list = append(*list, d)
		}
		return d, t
	}
	for _, from := range slices.Sorted(maps.Keys(changes.Rename)) {
		d, old := declare(&b.renames, from, "rename", from)
		d.old = old
		c.parseTarget(b, d, changes.Rename[from])
	}
	for _, to := range slices.Sorted(maps.Keys(changes.Set)) {
		d, target := declare(&b.sets, to, "set", to)
		d.new, d.source = target, changes.Set[to]
		c.noteReads(b, d.source)
	}
	for i, path := range changes.Drop {
		d, old := declare(&b.drops, path, "drop", strconv.Itoa(i))
		// A repair leaves nothing over, so there a pattern must mean all that it matches.
		d.old, d.sweeps = old, old.isPattern() && c.From.Type != c.To.Type
	}
	for _, name := range slices.Sorted(maps.Keys(changes.Within)) {
		d, at := declare(&b.withins, name, "within", name)
		d.old, d.new, d.name, d.inner = at, at, name, &block{}
		c.parse(changes.Within[name], d.key, d.inner)
	}
}

func (c *checker) parseTarget(b *block, rename *declaration, path string) {
	var err error
	if rename.new, err = parseTrail(path); err != nil {
		c.fault(rename, "%v", err)
	}
	if err == nil && rename.old != nil && (len(rename.old) == 0 || !rename.new.isField()) {
		c.fault(rename, "a rename leads from a part of a value to a field; to wrap or unwrap a value, declare set: {%s: ...}", rename.new.quoted())
		b.renames = b.renames[:len(b.renames)-1]
	}
	for _, other := range b.renames {
		if err == nil && other != rename && slices.Equal(other.new, rename.new) {
			c.fault(rename, "%s is also renamed to %s; a field has one source, so combine them with set", other.old, path)
		}
	}
}

func (c *checker) noteReads(b *block, source string) {
	for _, read := range expr.Reads(source) {
		if read.Variable == expr.Event {
			c.top.reads = append(c.top.reads, read)
		} else {
			b.reads = append(b.reads, read)
		}
	}
}

// names reports whether a within is for t.
func (d *declaration) names(t *schema.Type) bool {
	return t.Name != "" && (d.name == t.Name || d.name == t.ShortName())
}

// setsWhole reports whether a within has a set for ".".
func (d *declaration) setsWhole() bool {
	return slices.ContainsFunc(d.inner.sets, func(set *declaration) bool { return len(set.new) == 0 })
}

// verify checks the paths of a block against the types that it is opened on.
func (c *checker) verify(b *block, old, target *schema.Type) {
	oldName, newName := c.From.describe(old), c.To.describe(target)
	check := func(d *declaration, t trail, root *schema.Type, name string) bool {
		_, err := t.find(root, name)
		if err != nil {
			c.fault(d, "%v", err)
		}
		return err == nil
	}
	for _, d := range b.renames {
		check(d, d.old, old, oldName)
		check(d, d.new, target, newName)
	}
	for _, d := range b.sets {
		check(d, d.new, target, newName)
	}
	for _, d := range b.drops {
		if !d.old.isPattern() && !c.dropsUndeclared(d, old) && check(d, d.old, old, oldName) && d.old.isField() {
			owner, _ := d.old[:len(d.old)-1].find(old, oldName)
			d.owners = append(d.owners, owner.Sole())
		}
	}
	for _, d := range b.withins {
		all := slices.Concat(old.Reachable(), target.Reachable())
		if slices.ContainsFunc(all, d.names) || d.old.isIn(old) {
			continue
		}
		if _, err := d.new.find(target, newName); err != nil && (len(d.new) > 1 || strings.Contains(d.name, expr.Each)) {
			c.fault(d, "%v", err)
		} else if err != nil {
			c.fault(d, "%s has no type or field %q%s", oldName, d.name, expr.Suggest(d.name, candidates(old, all)))
		}
	}
}

func candidates(owner *schema.Type, inside []*schema.Type) []string {
	names := owner.Sole().FieldNames()
	for _, t := range inside {
		if t.Name != "" && !slices.Contains(names, t.ShortName()) {
			names = append(names, t.ShortName())
		}
	}
	return names
}

// reportIdle finds the declarations that nothing came to.
func (c *checker) reportIdle(b *block) {
	for _, d := range slices.Concat(b.renames, b.sets, b.drops, b.withins) {
		switch {
		case d.settled && d.inner != nil:
			c.reportIdle(d.inner)
		case d.settled:
		case d.sweeps:
			c.Warnings = append(c.Warnings, Problem{d.key, fmt.Sprintf("%s matches no field that %s leaves behind; correct it or remove it", d.old, c.To.Name)})
		case slices.Contains(b.drops, d) && d.old.isPattern():
			c.fault(d, "%s matches no field; correct it or remove it", d.old)
		case slices.Contains(b.drops, d):
			c.reportIdleDrop(d)
		default:
			c.fault(d, "this has no effect, as its field or one that holds it is set, dropped or new; remove it, or make it part of a set")
		}
	}
}

// reportIdleDrop lets a drop pass if its field is in a record that is not carried anyway.
func (c *checker) reportIdleDrop(d *declaration) {
	if !d.old.isField() {
		c.fault(d, "%s is not a field; drop the field that holds it, or give it a value with set", d.old)
	}
	for _, owner := range d.owners {
		if c.passed[owner] {
			c.fault(d, "this has no effect on a record that a set passes on; declare within: {%s: {drop: [%s]}}", owner.ShortName(), d.old[len(d.old)-1])
		}
	}
}
