package upcast

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/migrate"
)

// Compile checks a Spec and runs its tests. Its error is [Problems], and holds
// all of them. A version that cannot reach the target is a problem only if a
// declaration is at fault, as no record may have it: see [Upcaster.Check].
func Compile(spec Spec) (*Upcaster, error) {
	c := &compiler{Upcaster: &Upcaster{versions: map[string]*version{}}, declared: map[*version]*leg{}, funcs: spec.Funcs, drain: spec.Drain}
	if len(spec.Versions) == 0 {
		c.passThrough(spec)
	} else {
		c.upcasting(spec)
	}
	if len(c.problems) > 0 {
		return nil, c.problems
	}
	return c.Upcaster, nil
}

type compiler struct {
	*Upcaster
	order    []*version
	declared map[*version]*leg // by where they start
	funcs    map[string]Func
	drain    bool
	problems Problems
}

// A key is a Problem's Path.
type key []string

func (k key) then(more ...string) key { return slices.Concat(k, more) }

func item(list string, i int) key { return key{list, strconv.Itoa(i)} }

func (ps *Problems) add(at key, format string, args ...any) {
	p := Problem{Path: at, Message: strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " ")}
	if !slices.ContainsFunc(*ps, func(q Problem) bool { return q.Message == p.Message && slices.Equal(q.Path, p.Path) }) {
		*ps = append(*ps, p)
	}
}

func (c *compiler) passThrough(spec Spec) {
	const advice = "need the events' schemas, and none is given; add an upcast section with to"
	if len(spec.Repairs) > 0 {
		c.problems.add(key{"repairs"}, "repairs %s", advice)
	}
	if len(spec.Migrations) > 0 {
		c.problems.add(key{"migrations"}, "migrations %s", advice)
	}
	if t := spec.Contract; t != nil && len(t.Rules) > 0 {
		c.problems.add(key{"contract", "rules"}, "rules %s", advice)
	} else if t != nil && len(t.Fields)+len(t.PII)+len(t.Identity)+len(t.Time) > 0 {
		c.problems.add(key{"contract"}, "its paths %s", advice)
	}
	env := expr.NewEnv(nil, nil)
	if spec.Schemaless {
		env, c.schemaless = expr.NewSchemalessEnv(), expr.Uses(spec.Where, expr.Event)
	}
	c.where = c.condition(key{"where"}, spec.Where, env)
}

func (c *compiler) upcasting(spec Spec) {
	if spec.VersionField != "" {
		c.marker = strings.Split(spec.VersionField, ".")
	}
	for _, v := range spec.Versions {
		c.addVersion(v)
	}
	c.target = c.version(key{"to"}, spec.To)
	var names []string
	for i, r := range spec.Repairs {
		c.checkName(item("repairs", i), "repair", r.Name, &names)
		c.addRepair(item("repairs", i), r)
	}
	for i, m := range spec.Migrations {
		c.addMigration(item("migrations", i), m)
	}
	if c.target == nil {
		return
	}
	c.findRoutes()
	c.where = c.condition(key{"where"}, spec.Where, expr.NewEnv(c.target.root, nil))
	c.addContract(spec)
}

func (c *compiler) addVersion(given Version) {
	if c.versions[given.Label] != nil {
		c.problems.add(key{"versions", given.Label}, "two versions are labelled %q; give each its own label", given.Label)
		return
	}
	v := &version{label: given.Label, marker: c.marker, position: len(c.order)}
	var err error
	if v.encoding, err = parse(given.Schema, c.marker...); err != nil {
		v.unusable = fmt.Errorf("version %s cannot be read: %w", v.label, err)
	}
	c.versions[v.label], c.order = v, append(c.order, v)
}

// version returns the version that a declaration names, or reports why it cannot and returns nil.
func (c *compiler) version(at key, label string) *version {
	var labels []string
	for _, v := range c.order {
		labels = append(labels, v.label)
	}
	v := c.versions[label]
	switch {
	case v == nil && label == "":
		c.problems.add(at, "a version is needed here%s", expr.Suggest(label, labels))
	case v == nil:
		c.problems.add(at, "there is no version %q%s", label, expr.Suggest(label, labels))
	case v.unusable != nil:
		c.problems.add(key{"versions", label}, "%v", v.unusable)
	default:
		return v
	}
	return nil
}

// condition returns nil for an empty source, and for one that it has reported.
func (c *compiler) condition(at key, source string, env *expr.Env) *expr.Program {
	if source == "" {
		return nil
	}
	c.checkDLQ(at, source)
	p, err := env.Condition(source)
	if err != nil {
		c.problems.add(at, "%v", err)
	}
	return p
}

func (c *compiler) checkDLQ(at key, source string) {
	if !c.drain && expr.Uses(source, expr.DLQ) {
		c.problems.add(at, "dlq exists only in a drain; name a dead-letter topic in source.dlq, or use record")
	}
}

func (c *compiler) checkDLQIn(at key, changes Changes) {
	for _, path := range slices.Sorted(maps.Keys(changes.Set)) {
		c.checkDLQ(at.then("set", path), changes.Set[path])
	}
	for _, name := range slices.Sorted(maps.Keys(changes.Within)) {
		c.checkDLQIn(at.then("within", name), changes.Within[name])
	}
}

// Names travel in headers, and those of repairs in a list with commas.
var headerSafe = regexp.MustCompile(`^[^\s,\pC]([^,\pC]*[^\s,\pC])?$`)

func (c *compiler) checkName(at key, what, name string, taken *[]string) {
	switch {
	case name == "":
		c.problems.add(at, "the %s needs a name, by which records and reports will refer to it", what)
	case !headerSafe.MatchString(name):
		c.problems.add(at.then("name"), "%q cannot stand in a header; leave out commas, control characters and spaces at the ends", name)
	case slices.Contains(*taken, name):
		c.problems.add(at.then("name"), "another %s is named %q; give each its own name", what, name)
	}
	*taken = append(*taken, name)
}

func (c *compiler) addRepair(at key, r Repair) {
	v := c.version(at.then("version"), r.Version)
	if v == nil {
		return
	}
	if len(r.Rename)+len(r.Set)+len(r.Drop)+len(r.Within)+len(r.Func) == 0 {
		c.problems.add(at, "the repair changes nothing; give it set, rename, drop, within or func")
	}
	if compiled := c.repair(at, r, v); compiled.step != nil {
		v.repairs = append(v.repairs, compiled)
		c.runTests(at, r.Tests, v, compiled, c.addLooseRepair(at, r, v))
	}
}

func (c *compiler) repair(at key, r Repair, v *version) repair {
	return repair{name: r.Name, condition: r.When, when: c.condition(at.then("when"), r.When, expr.NewEnv(v.root, nil)), step: c.step(at, v, v, r.Changes)}
}

func (c *compiler) addMigration(at key, m Migration) {
	from, to := c.version(at.then("from"), m.From), c.version(at.then("to"), m.To)
	if from == nil || to == nil {
		return
	}
	if from == to {
		c.problems.add(at.then("to"), "the migration leads from version %s to itself; make it a repair", from.label)
		return
	}
	l := &leg{at: at, to: to, step: c.step(at, from, to, m.Changes)}
	if other := c.declared[from]; other != nil {
		c.problems.add(at.then("from"), "another migration leads from version %s, to version %s; keep one of them", from.label, other.to.label)
	} else {
		c.declared[from] = l
	}
	if l.step != nil {
		c.runTests(at, m.Tests, from, repair{step: l.step}, repair{})
	}
}

func (c *compiler) step(at key, from, to *version, changes Changes) *migrate.Step {
	c.checkDLQIn(at, changes)
	declared := changes.internal()
	if declared.Func = c.function(at, changes); declared.Func == nil && changes.Func != "" {
		return nil
	}
	step, problems := migrate.Check(from.side(), to.side(), declared)
	for _, p := range problems {
		c.problems.add(at.then(p.Key...), "%s", p.Message)
	}
	if step != nil {
		for _, p := range step.Warnings {
			c.warnings.add(at.then(p.Key...), "%s", p.Message)
		}
	}
	return step
}

func (c Changes) internal() migrate.Changes {
	within := make(map[string]migrate.Changes, len(c.Within))
	for name, inner := range c.Within {
		within[name] = inner.internal()
	}
	return migrate.Changes{Rename: c.Rename, Set: c.Set, Drop: c.Drop, Within: within}
}
