package upcast

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/reprise-stream/reprise/upcast/internal/migrate"
)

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
