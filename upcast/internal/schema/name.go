package schema

import (
	"math"
	"slices"
	"strings"
)

// ShortName is Name without its namespace.
func (t *Type) ShortName() string { return unqualified(t.Name) }

func unqualified(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// Succeeds reports whether t has the kind of old, and its name or an alias for
// it. Namespaces are ignored.
func (t *Type) Succeeds(old *Type) bool { return t.likeness(old) > 0 }

const (
	sameName  = math.MaxInt
	fullAlias = sameName - 1
)

// likeness ranks how surely t succeeds old. Between equal short names it counts
// the parts that the namespaces end with, since it is mostly their start that changes.
func (t *Type) likeness(old *Type) int {
	switch name := old.ShortName(); {
	case t.Kind != old.Kind:
		return 0
	case t.Name == old.Name:
		return sameName
	case slices.Contains(t.Aliases, old.Name):
		return fullAlias
	case t.ShortName() == name:
		a, b, n := strings.Split(t.Name, "."), strings.Split(old.Name, "."), 1
		for n <= min(len(a), len(b)) && a[len(a)-n] == b[len(b)-n] {
			n++
		}
		return n
	case slices.ContainsFunc(t.Aliases, func(a string) bool { return unqualified(a) == name }):
		return 1
	}
	return 0
}

// Namesake returns the position of the choice that succeeds old, or -1. Where
// only namespaces tell types apart they do count: it also returns -1 if two
// choices are equally like old, or if one of old's rivals is more like the choice.
func Namesake(old *Type, rivals, choices []*Type) int {
	found, best := -1, 0
	for i, c := range choices {
		if likeness := c.likeness(old); likeness > best {
			found, best = i, likeness
		} else if likeness == best {
			found = -1
		}
	}
	if found >= 0 && best < fullAlias && slices.ContainsFunc(rivals, func(r *Type) bool {
		return r.ShortName() == old.ShortName() && choices[found].likeness(r) > best
	}) {
		return -1
	}
	return found
}
