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
		if from.Kind != schema.Null || len(old.Branches) == 1 {
			placeable++
			if j >= 0 || withins != nil {
				placed++
			}
		}
		switch {
		case withins != nil:
			ops[i], j = c.scoped(from, target, p, withins), -1 // the result chooses its own branch
		case j < 0:
			ops[i] = refuse{from, target}
		case from.Kind == schema.Null:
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
	if from.Kind == schema.Null || target.Kind != schema.Union {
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
	return slices.IndexFunc(choices, func(c *schema.Type) bool {
		if alone && c.Kind != schema.Null && len(p.withinsAt(from, c)) > 0 {
			return true
		}
		return free(c) && (alone || from.Name == "" || c.Name == "") && scalar(from, c) != nil
	})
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
