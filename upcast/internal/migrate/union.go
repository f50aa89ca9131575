package migrate

import (
	"slices"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// fromUnion resolves each old branch by itself. One that has no place in
// target rejects only the records that use it.
func (c *checker) fromUnion(old, target *schema.Type, p place) op {
	ops := make(branch, len(old.Branches))
	unchanged := target.Kind == schema.Union
	placed, placeable := 0, 0
	for i, from := range old.Branches {
		j := choose(from, old, target, p)
		withins := p.withinsSetting(from, target, j)
		if !from.Void() || len(old.Branches) == 1 {
			placeable++
			if j >= 0 || withins != nil {
				placed++
			}
		}
		switch {
		case withins != nil:
			ops[i], j = c.scoped(from, target, p, withins), -1 // the result chooses its own branch
		case from.Implied != nil && (j < 0 || from.Format != target.Format):
			ops[i], j = chain{constant{from.Implied.Type, from.Implied.Default}, c.value(from.Implied.Type, target, p)}, -1
		case j < 0:
			ops[i] = nothing(from, target, p)
		case from.Void():
			ops[i] = carry{} // and no within opens on it: a null parent stays null
		default:
			ops[i] = c.value(from, target.Choices()[j], p)
		}
		unchanged = unchanged && i == j && isCarry(ops[i])
		if j >= 0 && target.Kind == schema.Union {
			ops[i] = enclose{j, ops[i]}
		}
	}
	// If only nulls would get through, the change cannot be meant.
	if placed == 0 && placeable > 0 {
		c.mismatch(old.Sole(), target, p)
	}
	if unchanged {
		return carry{}
	}
	return ops
}

// withinsSetting returns the withins that open on an old branch and on choice j
// of the union target, if one of them sets the whole value.
func (p place) withinsSetting(from, target *schema.Type, j int) []*declaration {
	if from.Void() || target.Kind != schema.Union {
		return nil
	}
	if j >= 0 {
		target = target.Branches[j]
	}
	withins := p.withinsAt(from, target)
	if !slices.ContainsFunc(withins, (*declaration).setsWhole) {
		return nil
	}
	return withins
}

// choose returns the position among target's choices for a branch of old, or
// -1. Like Java it takes the same type or name first, then a type of the same
// structure, and only then a promotion.
func choose(from, old, target *schema.Type, p place) int {
	choices := target.Choices()
	if i := schema.Namesake(from, old.Branches, choices); i >= 0 {
		return i
	}
	free := func(c *schema.Type) bool {
		return c.Name == "" || !slices.ContainsFunc(old.Branches, c.Succeeds)
	}
	// Where neither side offers a choice, a change of name leaves no doubt.
	alone := from == old.Sole() && target.Sole().Kind != schema.Union
	if i := slices.IndexFunc(choices, func(c *schema.Type) bool {
		return c.Kind == schema.Record && free(c) &&
			(from.Kind == schema.Record && sameFields(from, c) || alone && (from.Kind == schema.Record || p.fillsInside()))
	}); i >= 0 {
		return i
	}
	for _, kind := range widest[from.Kind] {
		if i := slices.IndexFunc(choices, func(c *schema.Type) bool { return c.Kind == kind && c.Logical == schema.Plain }); i >= 0 {
			return i
		}
	}
	if i := slices.IndexFunc(choices, func(c *schema.Type) bool {
		if alone && !c.Void() && len(p.withinsAt(from, c)) > 0 {
			return true
		}
		return free(c) && (alone || from.Name == "" || c.Name == "") && scalar(from, c) != nil
	}); i >= 0 {
		return i
	}
	return onlyObject(from, choices)
}

// widest holds the branches that a JSON number tries first, as its schema does not say how large it is.
var widest = map[schema.Kind][]schema.Kind{schema.Integer: {schema.Long, schema.Int, schema.Double}, schema.Number: {schema.Double, schema.Float}}

// onlyObject returns the position of the one choice that is an object like from, or -1.
func onlyObject(from *schema.Type, choices []*schema.Type) int {
	fits := func(c *schema.Type) bool { return isObject(from, c) }
	if i := slices.IndexFunc(choices, fits); !slices.ContainsFunc(choices[i+1:], fits) {
		return i
	}
	return -1
}

// nothing gives the op for a branch that target lacks. Between formats, of which
// one may have only null and the other only absence, each stands for the other.
func nothing(from, target *schema.Type, p place) op {
	foreign := from.Format != target.Format
	switch {
	case from.Kind == schema.Null && foreign && target.Optional():
		return void(target, 0)
	case from.Kind == schema.Absent && p.unset != nil:
		return constant{target, p.unset}
	case from.Kind == schema.Absent && foreign && target.NullBranch() >= 0:
		return void(target, target.NullBranch())
	}
	return refuse{from, target}
}

// void gives the branch of a union that is null or absent.
func void(t *schema.Type, branch int) op {
	return constant{t, &schema.Value{Int: int64(branch), Items: []schema.Value{{}}}}
}

// sameFields reports whether every old field has a new one, and every new
// field an old one or a default.
func sameFields(old, target *schema.Type) bool {
	matched := 0
	for i := range target.Fields {
		if matching(old, target, &target.Fields[i], place{}) != whole {
			matched++
		} else if target.Fields[i].Default == nil {
			return false
		}
	}
	return matched >= len(old.Fields)
}
