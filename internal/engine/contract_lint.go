package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/contract"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/upcast"
)

// LintOptions are for [LintContract]. With neither a File nor a Subject, the contract is
// held to the schema that it declares.
type LintOptions struct {
	Schemas
	Message string   // of a Protobuf schema; by default its first
	NotPII  []string // paths that only look like personal data
}

// A Lint is what [LintContract] found. Its JSON only gains fields.
type Lint struct {
	Schema   string    `json:"schema"` // what paths and rules were checked against; empty if nothing
	Findings []Mistake `json:"findings"`
	Unjudged []string  `json:"unjudged"`
}

// LintContract finds all that is wrong with the contract at path. Findings are no error.
func LintContract(ctx context.Context, path string, o LintOptions) (*Lint, error) {
	c, err := contract.LoadPartly(path, strings.TrimSuffix(o.Subject, "-value"))
	if c == nil {
		return nil, fault.Refusedf("%w", err)
	}
	l := &linter{LintOptions: o, contract: c}
	l.found, _ = errors.AsType[yamldoc.Mistakes](err)
	if strings.TrimSpace(c.Owner) == "" {
		l.found.Addf(c.Locate("owner"), "the contract has no owner; name the team to ask about it under owner, or in an ODCS file, under team")
	}
	against, err := l.schema(ctx)
	if err != nil {
		return nil, err
	}
	if against.schema == nil {
		l.checkSyntax()
	} else if err := l.check(against); err != nil {
		return nil, fault.Refusedf("%s: %w", against.name, err)
	}
	lint := &Lint{Schema: against.name, Findings: []Mistake{}, Unjudged: append([]string{}, c.Unjudged...)}
	sorted, _ := errors.AsType[yamldoc.Mistakes](l.found.Err())
	for _, m := range sorted { // what is about the whole file stands at its start
		lint.Findings = append(lint.Findings, Mistake{File: m.Pos.Origin, Line: max(m.Pos.Line, 1), Column: max(m.Pos.Column, 1), Message: m.Message})
	}
	return lint, nil
}

type linter struct {
	LintOptions
	contract *contract.Contract
	found    yamldoc.Mistakes
}

// schema returns a zero revision if there is none.
func (l *linter) schema(ctx context.Context) (r revision, err error) {
	switch {
	case l.File != "" && l.Subject != "":
		return r, fault.Refusedf("name the schema with either --schema or --subject")
	case l.File != "":
		r.name = l.File
		r.schema, err = l.read(l.File)
		return r, err
	case l.Subject != "":
		_, versions, err := l.registered(ctx)
		if err != nil {
			return r, err
		}
		return versions[len(versions)-1], nil
	case len(l.contract.Schema.Fields) == 0:
		return r, nil
	}
	text, unknown := l.contract.Schema.Avro()
	l.found = append(l.found, unknown...)
	r = revision{name: "the contract's schema", schema: registry.NewSchema(registry.Avro, text, nil), declared: true}
	if err := usable(r.name, r.schema); err != nil {
		l.found.Addf(l.contract.Locate("schema"), "%v", err)
		return revision{}, nil
	}
	return r, nil
}

// checkSyntax is all that can be done for rules without a schema.
func (l *linter) checkSyntax() {
	for i, rule := range l.contract.Rules {
		for _, problem := range problemsIn(upcast.Spec{Where: cmp.Or(rule.Check, " "), Schemaless: true}) {
			l.found.Addf(l.contract.Locate("rules", strconv.Itoa(i), "check"), "%s", problem.Message)
		}
	}
	// Names and severities need no schema either, once the checks are out of the way.
	terms := &upcast.Contract{Rules: slices.Clone(l.contract.Rules)}
	for i := range terms.Rules {
		terms.Rules[i].Check = "true"
	}
	l.compile("", upcast.Schema{Text: `"null"`}, terms)
}

func (l *linter) check(against revision) error {
	schema := source.ForUpcast(against.schema)
	schema.Message = l.Message
	fields, err := upcast.Fields(schema)
	if err != nil {
		return err
	}
	// Apart, since the compiler goes no further than a schema that disagrees.
	terms := l.contract.Spec()
	if !against.declared {
		l.compile(against.name, schema, &upcast.Contract{Fields: terms.Fields})
	}
	terms.Fields = nil
	l.compile(against.name, schema, terms)
	for _, f := range fields {
		if l.contract.Untagged(f) && !slices.Contains(l.NotPII, f.Path) {
			l.found.Addf(l.contract.Locate("pii", f.Path), "%s looks like personal data; give it a mask under pii, or if it is none, pass --not-pii %[1]s", f.Path)
		}
	}
	return nil
}

// compile keeps quiet where the file's reader has found fault already.
func (l *linter) compile(name string, schema upcast.Schema, terms *upcast.Contract) {
	spec, earlier := specOf("of "+name, schema), slices.Clone(l.found)
	spec.Contract, spec.Drain = terms, true
	for _, problem := range problemsIn(spec) {
		pos := l.contract.Locate(problem.Path[1:]...)
		if !earlier.At(pos) {
			l.found.Addf(pos, "%s", strings.ReplaceAll(problem.Message, "version of "+name, name))
		}
	}
}
