package upcast

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/contract"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/migrate"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

func (c *compiler) addContract(spec Spec) {
	given, at := cmp.Or(spec.Contract, &Contract{}), key{"contract"}
	c.contract, c.observe = contract.New(c.target.side()), spec.Observe
	note := func(err error, path ...string) {
		if err != nil {
			c.problems.add(at.then(path...), "%v", err)
		}
	}
	sound := len(c.problems)
	for i, f := range given.Fields {
		note(c.contract.Agrees(f.Path, f.Types), "schema", strconv.Itoa(i))
	}
	if len(c.problems) > sound {
		return // the rest would only say the same again
	}
	for i, path := range given.Identity {
		note(c.contract.AddIdentity(path), "identity", "key", strconv.Itoa(i))
	}
	if given.Time != "" {
		note(c.contract.SetTime(given.Time), "time", "field")
	}
	var private, kept []string
	var masked [][]string
	for _, path := range slices.Sorted(maps.Keys(given.PII)) {
		steps, err := c.contract.AddMask(path, given.PII[path], given.HashKey)
		if note(err, "pii", path); err != nil {
			continue
		}
		names := slices.DeleteFunc(slices.Clone(steps), func(step string) bool { return step == expr.Each })
		if private = append(private, names[len(names)-1]); given.PII[path] == "keep" {
			kept = append(kept, path)
		} else if !slices.Contains(kept, strings.TrimRight(path, expr.Each)) { // the keys of a map that is kept stay hidden
			masked = append(masked, steps)
		}
	}
	c.findSecrets(private, spec.Where)
	c.unmasked = c.secrets.After(c.target.root, masked)
	c.addRules(given.Rules)
}

func (c *compiler) findSecrets(names []string, where string) {
	var types []*schema.Type
	var steps []*migrate.Step
	for _, v := range c.order {
		if v.unusable != nil {
			continue
		}
		types, steps = append(types, v.root), append(steps, v.route...)
		for _, r := range v.repairs {
			steps = append(steps, r.step)
		}
	}
	c.secrets = contract.FindSecrets(names, types, steps)
	for _, v := range c.order {
		for i, r := range v.repairs {
			v.repairs[i].private = c.secrets.ReadBy(r.condition, v.root)
		}
	}
	c.whereIsPrivate = c.secrets.ReadBy(where, c.target.root)
}

func (c *compiler) addRules(rules []Rule) {
	var names []string
	for i, r := range rules {
		at := key{"contract"}.then(item("rules", i)...)
		c.checkName(at, "rule", r.Name, &names)
		severities, severity := []string{"reject", "warn"}, strings.ToLower(r.Severity)
		if severity != "" && !slices.Contains(severities, severity) {
			c.problems.add(at.then("severity"), "there is no severity %q%s", r.Severity, expr.Suggest(severity, severities))
		}
		c.checkDLQ(at.then("check"), r.Check)
		rule := contract.Rule{
			Name: r.Name, Check: r.Check, Message: r.Message, Warns: severity == "warn",
			Private: c.secrets.ReadBy(r.Check, c.target.root), UnsetIsZero: r.UnsetIsZero,
		}
		if err := c.contract.Add(rule); err != nil {
			c.problems.add(at.then("check"), "%v", err)
		}
	}
}

// certify validates an upcast event, masks it, and appends it to result.Out.
func (w *Worker) certify(n codec.Node, result *Result) *Rejection {
	u, x, dst := w.upcaster, &w.executor, result.Out
	write := func() *Rejection {
		result.Out = u.target.format.Append(dst, &x.Doc, u.target.root, n)
		return u.target.validate(result.Out[len(dst):])
	}
	invalid := write()
	if invalid == nil {
		if err := u.contract.Validate(&x.Doc, n); err != nil {
			invalid = reject(reasonSchema, err)
		}
	}
	if invalid != nil {
		if result.Violations = append(result.Violations, u.discreet(invalid, false)); !u.observe {
			return invalid
		}
	}
	var violations []contract.Violation
	result.Warnings, violations = u.contract.Judge(&x.Frame, n, u.observe)
	for _, v := range violations {
		if result.Violations = append(result.Violations, new(Rejection(v))); !u.observe {
			return result.Violations[0]
		}
	}
	result.Identity, result.Time = u.contract.Identity(&x.Doc, n), u.contract.Time(&x.Doc, n)
	if !u.contract.Masks() {
		return nil
	}
	result.PIIInKey, result.PIIInHeader = u.contract.Echoes(&x.Doc, n, x.Record())
	n, err := u.contract.Mask(x, n)
	if err != nil { // such errors name types, and no values
		r := reject(reasonMask, err)
		r.Field, _ = u.secrets.At(r.Field)
		return r
	}
	if broken := write(); broken != nil && invalid == nil {
		field, _ := u.secrets.At(broken.Field)
		return &Rejection{Reason: reasonMask, Field: field, Message: "the schema does not allow what its mask gives; choose another under pii"}
	}
	return nil
}

// discreet takes out of a rejection what may quote a PII value: its message, if the
// cause is private or its field has to do with such a value.
func (u *Upcaster) discreet(r *Rejection, private bool) *Rejection {
	field, secret := u.secrets.At(r.Field)
	if u.secrets != nil && (private || secret) {
		r.Field, r.Message = field, contract.Withheld
	}
	return r
}

// rejectIn is for an error in a repair or a migration.
func (u *Upcaster) rejectIn(stage string, err error, private bool) *Rejection {
	if errors.Is(err, migrate.ErrDropped) {
		return dropped
	}
	r := u.discreet(reject(reasonUpcast, err), private)
	r.Message += " (" + stage + ")"
	return r
}

func (u *Upcaster) rejectWhere(err error) *Rejection {
	if u.whereIsPrivate {
		err = errors.New(contract.Withheld)
	}
	return reject(reasonWhere, err)
}

// OutputJSON is [Upcaster.JSON] for a body that a Worker has written, and shows what its masks gave.
func (u *Upcaster) OutputJSON(body []byte) ([]byte, error) {
	if u.target == nil {
		return nil, errors.New("there is no schema to read it with")
	}
	return u.show(u.target, body, u.unmasked)
}
