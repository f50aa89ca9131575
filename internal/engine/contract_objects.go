package engine

import (
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/contract"
	"github.com/reprise-stream/reprise/internal/fault"
)

// alignObjects puts the same ODCS object in force in each revision that has it and was not
// given another. The last revision that was given one says which, or else the last of all.
func alignObjects(revisions []revision) error {
	name := ""
	for _, chosen := range []bool{false, true} {
		for _, r := range revisions {
			if r.contract != nil && r.contract.Chosen == chosen && r.contract.Object() != "" {
				name = r.contract.Object()
			}
		}
	}
	for i, r := range revisions {
		if r.contract == nil || r.contract.Chosen || r.contract.Object() == name || !slices.Contains(r.contract.OtherObjects(), name) {
			continue
		}
		objects, err := r.objects()
		if err != nil {
			return err
		}
		revisions[i] = objects[indexOfObject(objects, name)]
	}
	return nil
}

func (r revision) objects() (all []revision, err error) {
	contracts, err := r.contract.Objects()
	if err != nil {
		return nil, fault.Refusedf("%w", err)
	}
	for _, c := range contracts {
		all = append(all, r.with(c))
	}
	return all, nil
}

func indexOfObject(objects []revision, name string) int {
	return slices.IndexFunc(objects, func(r revision) bool { return r.contract.Object() == name })
}

// A pairing says what is compared with what in two revisions.
type pairing struct {
	pairs    [][2]revision // the old and the new
	byObject bool          // they are all the objects that two ODCS files share
	gone     []string      // the objects that only the old one has
	grew     bool          // the new one has objects of its own
	left     []string      // says which objects are left out
}

func pair(old, next revision) (p pairing, err error) {
	isWhole := func(r revision) bool { return r.declared && r.contract.Object() != "" && !r.contract.Chosen }
	if isWhole(old) && isWhole(next) && len(old.contract.OtherObjects())+len(next.contract.OtherObjects()) > 0 {
		return pairObjects(old, next)
	}
	p.pairs = [][2]revision{{old, next}}
	isAskedFor := func(c *contract.Contract) bool {
		return slices.ContainsFunc(p.pairs[0][:], func(r revision) bool {
			return r.contract != nil && r.contract.Chosen && r.contract.Object() == c.Object()
		})
	}
	for _, r := range p.pairs[0] {
		if r.contract == nil || isAskedFor(r.contract) {
			continue
		}
		for _, name := range r.contract.OtherObjects() {
			p.left = append(p.left, fmt.Sprintf("object %s of %s; #%[1]s after the file's name chooses it", name, r.name))
		}
	}
	return p, nil
}

func pairObjects(old, next revision) (p pairing, err error) {
	olds, err := old.objects()
	if err != nil {
		return p, err
	}
	nexts, err := next.objects()
	if err != nil {
		return p, err
	}
	for _, r := range olds {
		if i := indexOfObject(nexts, r.contract.Object()); i < 0 {
			p.gone = append(p.gone, r.contract.Object())
		} else {
			p.pairs = append(p.pairs, [2]revision{r, nexts[i]})
			nexts = slices.Delete(nexts, i, i+1)
		}
	}
	p.byObject, p.grew = true, len(nexts) > 0
	return p, nil
}
