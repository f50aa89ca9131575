package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/contract"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/upcast"
)

// A Change is what [CheckContract] judges. Its files are schemas or contracts.
type Change struct {
	New     string
	Against []string // oldest first; or else, the versions of the Subject
	Mode    string   // by default a contract's, else the subject's, else backward
	Plan    string   // a plan whose migrations are to cover the change, if any
	// Funcs are the Go functions that the Plan may name.
	Funcs map[string]upcast.Func
	Schemas
}

// Compatibility is the verdict on a [Change]. Its JSON only gains fields.
type Compatibility struct {
	New        string   `json:"new"`
	Against    []string `json:"against"` // those that the mode compares it with
	Mode       string   `json:"mode"`
	ModeFrom   string   `json:"mode_from"` // flag, contract, subject or default
	Compatible bool     `json:"compatible"`
	Bump       string   `json:"bump"` // major, minor, patch or none

	Breaking []Conflict `json:"breaking"`
	Warnings []Conflict `json:"warnings"` // changes of meaning that the format lets through
	Unjudged []string   `json:"unjudged"` // what is left out of the verdict
	Plan     *Coverage  `json:"plan,omitempty"`
}

// A Conflict is a field that one version cannot read as another wrote it.
type Conflict struct {
	Against   string `json:"against"`
	Direction string `json:"direction"` // backward, if the new version reads; or forward
	Field     string `json:"field"`     // empty for the schema as a whole; after OBJECT# if several of ODCS are compared
	Message   string `json:"message"`
}

func (c Conflict) String() string { return strings.TrimPrefix(c.Field+": "+c.Message, ": ") }

// CheckContract judges a new version against older ones as Confluent's registry would,
// and changes nothing. An incompatible version is no error.
func CheckContract(ctx context.Context, change Change) (*Compatibility, error) {
	if (len(change.Against) == 0) == (change.Subject == "") {
		return nil, fault.Refusedf("name the old versions with either --against or --subject")
	}
	next, err := change.revision(change.New, change.File)
	if err != nil {
		return nil, err
	}
	client, olds, err := change.registered(ctx)
	if err != nil {
		return nil, err
	}
	for _, path := range change.Against {
		old, err := change.revision(path, "")
		if err != nil {
			return nil, err
		}
		olds = append(olds, old)
	}
	all := append(slices.Clip(olds), next)
	alignFormats(all)
	if err := alignObjects(all); err != nil {
		return nil, err
	}
	olds, next = all[:len(olds)], all[len(olds)]
	mode, from, err := change.mode(ctx, client, all)
	if err != nil {
		return nil, err
	}
	verdict, err := judge(mode, olds, next)
	if err != nil {
		return nil, err
	}
	if verdict.ModeFrom = from; change.Plan != "" {
		verdict.Plan, err = cover(ctx, change, client, olds, len(verdict.Against), next)
	}
	return verdict, err
}

// mode takes the newest contract's word, of those that have one.
func (c Change) mode(ctx context.Context, client *registry.Client, revisions []revision) (mode, from string, err error) {
	mode, from = c.Mode, "flag"
	for _, r := range slices.Backward(revisions) {
		if mode == "" && r.contract != nil {
			mode, from = r.contract.Evolution.Compatibility, "contract"
		}
	}
	if mode == "" && c.Subject != "" {
		from = "subject"
		if mode, _, err = client.Compatibility(ctx, c.Subject); err != nil {
			return "", "", err
		}
	}
	if mode == "" {
		return "backward", "default", nil
	}
	if !slices.Contains(contract.Modes, contract.Keyword(mode)) {
		return "", "", fault.Refusedf("there is no mode %q; %s", mode, spell.Suggest(contract.Keyword(mode), contract.Modes))
	}
	return contract.Keyword(mode), from, nil
}

// judge takes at least one old version.
func judge(mode string, olds []revision, next revision) (*Compatibility, error) {
	if !strings.HasSuffix(mode, "_transitive") {
		olds = olds[len(olds)-1:]
	}
	v := &Compatibility{New: next.name, Mode: mode, Breaking: []Conflict{}, Warnings: []Conflict{}, Unjudged: []string{}}
	for _, old := range olds {
		if err := v.against(old, next); err != nil {
			return nil, err
		}
	}
	if len(v.Breaking)+len(v.Warnings) > 0 {
		v.Bump = "major"
	}
	v.Compatible = len(v.Breaking) == 0
	return v, nil
}

// against adds what is found against one old version, and sets the bump from that one.
func (v *Compatibility) against(old, next revision) error {
	p, err := pair(old, next)
	if err != nil {
		return err
	}
	v.Against = append(v.Against, old.name)
	v.leaveOut("", p.left)
	for _, name := range p.gone {
		gone := []upcast.Conflict{{Message: "the new contract has no such object"}}
		v.noteByMode(old.name, name+"#", upcast.Difference{Backward: gone, Forward: gone})
	}
	size := noBump
	if p.grew {
		size = minorBump
	}
	for _, pair := range p.pairs {
		old, next, object := pair[0], pair[1], ""
		if p.byObject {
			object = old.contract.Object() + "#"
		}
		d, err := upcast.Compare(old.forCompare(), next.forCompare())
		if err != nil {
			return fault.Refusedf("%s%s against %s: %w", next.name, strings.TrimSuffix("#"+object, "#"), old.name, err)
		}
		if size = max(size, bumpFor(old, next, d)); old.contract != nil && next.contract != nil {
			v.note(old.name, "forward", object, old.contract.Withdrawn(next.contract))
			v.leaveOut("against "+old.name+strings.TrimSuffix("#"+object, "#")+", ", old.contract.Incomparable(next.contract))
		}
		v.noteByMode(old.name, object, d)
	}
	v.Bump = size.String()
	return nil
}

func (v *Compatibility) leaveOut(prefix string, lines []string) {
	for _, line := range lines {
		if !slices.Contains(v.Unjudged, prefix+line) {
			v.Unjudged = append(v.Unjudged, prefix+line)
		}
	}
}

func (v *Compatibility) noteByMode(against, object string, d upcast.Difference) {
	directions := strings.TrimSuffix(v.Mode, "_transitive")
	if directions != "forward" {
		v.note(against, "backward", object, d.Backward)
	}
	if directions == "forward" || directions == "full" {
		v.note(against, "forward", object, d.Forward)
	}
}

// note says once what holds in both directions. With no mode, what would break is a warning.
func (v *Compatibility) note(against, direction, object string, conflicts []upcast.Conflict) {
	for _, c := range conflicts {
		list := &v.Breaking
		if c.Tolerated || v.Mode == "none" {
			list = &v.Warnings
		}
		if !slices.Contains(*list, Conflict{against, "backward", object + c.Field, c.Message}) {
			*list = append(*list, Conflict{against, direction, object + c.Field, c.Message})
		}
	}
}

// A bump is the size of a change that breaks nothing.
type bump uint8

const (
	noBump bump = iota
	patchBump
	minorBump
)

func (b bump) String() string { return [...]string{"none", "patch", "minor"}[b] }

func bumpFor(old, next revision, d upcast.Difference) bump {
	contracts := old.contract != nil && next.contract != nil
	switch {
	case !d.Alike, contracts && !old.contract.PromisesAs(next.contract):
		return minorBump
	case contracts && old.contract.Markdown("") != next.contract.Markdown(""), !old.schema.Equivalent(next.schema):
		return patchBump
	}
	return noBump
}
