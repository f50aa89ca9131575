package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/upcast"
)

// An entry is one of the plan's upcasts, with its real schemas.
type entry struct {
	*preparation
	*plan.Upcast
	versions []version
	pinned   job.Pin
	// programs has one for each Protobuf message that the entry takes, by its name in
	// the target version; and for any other format, one under "".
	programs map[string]*program
}

// A program brings one event type to the entry's version.
type program struct {
	upcaster *upcast.Upcaster // nil if it has mistakes
	target   version
	name     string        // of the type that it writes
	index    framing.Index // of that message, if it is one
	binding  *binding      // nil until something is framed
}

func (e *entry) mistakef(key, format string, args ...any) {
	e.mistakes.Addf(e.plan.Locate(e.Key(key)...), format, args...)
}

// compile checks the plan's upcasts against the real schemas. What depends on the
// schemas or the messages in the range is compiled by route.
func (p *preparation) compile(ctx context.Context) (err error) {
	for _, doubt := range p.plan.Doubts() {
		p.warnf("%s", doubt)
	}
	for i := range p.plan.Upcast {
		e := &entry{preparation: p, Upcast: &p.plan.Upcast[i], pinned: p.manifest.PinOf(i), programs: map[string]*program{}}
		before := len(p.mistakes)
		if e.versions, err = e.gatherVersions(ctx); err != nil {
			return err
		}
		if len(p.mistakes) == before {
			e.pin()
			p.checkDeprecated(e.Contract, e.versions)
			p.manifest.SetPin(i, e.pinned)
			p.entries = append(p.entries, e)
		}
	}
	for _, e := range p.entries {
		if message, certain := e.message(); certain {
			if _, err := e.program(ctx, message); err != nil {
				return err
			}
		}
	}
	return nil
}

// target returns the version to upcast to. If there is none of its label, the compiler says so.
func (e *entry) target() version {
	if i := indexOf(e.versions, e.pinned.To); i >= 0 {
		return e.versions[i]
	}
	return e.versions[len(e.versions)-1]
}

// message returns the one message that the entry takes, if the plan or the files leave
// no doubt. Otherwise each record's own decides.
func (e *entry) message() (name string, certain bool) {
	file := e.messagesOf(e.target().schema)
	if name = cmp.Or(e.target().message, e.Message); name != "" {
		return file.namesake(name), true
	}
	if file.indexOf(e.Subject) != "" { // a subject by record name
		return e.Subject, true
	}
	return file.at("0"), len(file) <= 1 || e.VersionFrom != nil
}

// messageIn returns a version's message for that of the target, or "" if it is not Protobuf.
func (e *entry) messageIn(v version, target string) string {
	file := e.messagesOf(v.schema)
	name := file.namesake(cmp.Or(v.message, target, e.Message))
	renamed := v.message == "" && file.sole() != "" && (target == "" || target == e.messagesOf(e.target().schema).sole())
	switch {
	case file == nil:
		return ""
	case file.indexOf(name) == "" && renamed:
		return file.sole()
	default:
		return name
	}
}

// program compiles the entry for a message of the target, once.
func (e *entry) program(ctx context.Context, message string) (*program, error) {
	if compiled := e.programs[message]; compiled != nil {
		return compiled, nil
	}
	target := e.target()
	compiled := &program{target: target, name: e.typeName(target.schema, message), index: e.messagesOf(target.schema).indexOf(message)}
	e.programs[message] = compiled
	spec := upcast.Spec{To: e.pinned.To, Repairs: e.Repairs, Migrations: e.Migrations}
	e.addVersions(&spec, message)
	if e.Part == framing.Value {
		spec.Where = e.whereFor(spec)
	}
	var err error
	if spec.Contract, err = e.withRegistryRules(ctx, spec, e.Contract.Spec(), e.Part, compiled, e.findRule); err != nil {
		return nil, err
	}
	prefix := ""
	if _, certain := e.message(); !certain {
		prefix = fmt.Sprintf("for message %s (upcast.message can leave it out): ", message)
	}
	compiled.upcaster = e.compileSpec(e.Upcast, spec, prefix)
	return compiled, nil
}

// whereFor returns the plan's where for one event type. Among several types, it need
// fit only some: for the others, it is an error to read a field that they lack.
func (p *preparation) whereFor(spec upcast.Spec) string {
	where := p.plan.Source.Where
	if where == "" || (!p.plan.Selective() && !p.plan.RangeOnly) {
		return where
	}
	problems := problemsIn(upcast.Spec{Versions: spec.Versions, To: spec.To, Where: where, Drain: p.plan.Drains()})
	problems = slices.DeleteFunc(problems, func(problem upcast.Problem) bool { return !slices.Equal(problem.Path, []string{"where"}) })
	if len(problems) == 0 {
		p.whereFits = true
		return where
	}
	p.whereProblems = append(p.whereProblems, problems...)
	return "cel.bind(event, dyn(event), (" + where + "\n))"
}

// checkWhere reports a where that fits none of the types.
func (p *preparation) checkWhere() {
	if !p.whereFits && len(p.whereProblems) > 0 {
		p.mistakes = append(p.mistakes, p.plan.Trace(nil, p.whereProblems[:1])...)
	}
}

// compileSpec returns nil after noting the mistakes, each with the prefix. The entry
// is nil for values that keep their schemas.
func (p *preparation) compileSpec(u *plan.Upcast, spec upcast.Spec, prefix string) *upcast.Upcaster {
	spec.Drain, spec.Observe = p.plan.Drains(), p.plan.Observe
	if spec.Contract != nil {
		spec.Contract.HashKey = []byte(p.options.HashKey)
	}
	spec.Funcs = p.options.Funcs
	upcaster, err := upcast.Compile(spec)
	if err != nil {
		problems, ok := errors.AsType[upcast.Problems](err)
		if !ok {
			problems = upcast.Problems{{Message: err.Error()}}
		}
		for _, m := range p.plan.Trace(u, problems) {
			p.mistakes.Addf(m.Pos, "%s%s", prefix, m.Message)
		}
		return nil
	}
	for _, warning := range p.plan.Trace(u, upcaster.Warnings()) {
		p.warnf("%s", warning)
	}
	return upcaster
}
