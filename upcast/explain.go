package upcast

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/reprise-stream/reprise/upcast/internal/migrate"
)

// An Origin says where a field of the target comes from. Its How is "same", "renamed",
// "converted", "set" or "default".
type Origin = migrate.Origin

// Origins traces each field of the target back to a version, and lists the old paths that
// are not carried over on the way, though a set may read them. The error is that of [Upcaster.Check].
func (u *Upcaster) Origins(version string) (origins []Origin, left []string, err error) {
	if err := u.Check(version); err != nil || u.target == nil {
		return nil, nil, err
	}
	route := u.versions[version].route
	for _, step := range route {
		left = append(left, step.Lost...)
	}
	return migrate.Trace(route, u.target.root), slices.Compact(left), nil
}

// A Suggestion is one declaration of a [Proposal].
type Suggestion = migrate.Suggestion

// A Proposal is the draft of a migration, for a person to finish.
type Proposal struct {
	Suggestions []Suggestion
	Defaulted   []string // the new fields that need no mention
	Test        Test     // empty without a sample
}

// Propose compares two versions. The sample is the body of an event of the first, or nil.
func Propose(from, to Version, sample []byte) (Proposal, error) {
	c := &compiler{Upcaster: &Upcaster{versions: map[string]*version{}}}
	c.addVersion(from)
	c.addVersion(to)
	old, target := c.versions[from.Label], c.versions[to.Label]
	if err := cmp.Or(old.unusable, target.unusable); err != nil {
		return Proposal{}, err
	}
	var p Proposal
	p.Suggestions, p.Defaulted = migrate.Propose(old.side(), target.side())
	if shown, err := c.JSON(from.Label, sample); sample != nil && err == nil {
		var event map[string]any
		decoder := json.NewDecoder(bytes.NewReader(shown))
		if decoder.UseNumber(); decoder.Decode(&event) == nil {
			p.Test.Given, p.Test.Want = migrate.Exemplify(old.side(), target.side(), p.Suggestions, event)
		}
	}
	return p, nil
}
