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
	Plan     *Coverage  `json:"plan,omitempty"`
}

// A Conflict is a field that one version cannot read as another wrote it.
type Conflict struct {
	Against   string `json:"against"`
	Direction string `json:"direction"` // backward, if the new version reads; or forward
	Field     string `json:"field"`     // empty for the schema as a whole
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
	mode, from, err := change.mode(ctx, client, append(slices.Clip(olds), next))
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
	directions, transitive := strings.CutSuffix(mode, "_transitive")
	if !transitive {
		olds = olds[len(olds)-1:]
	}
	v := &Compatibility{New: next.name, Mode: mode, Breaking: []Conflict{}, Warnings: []Conflict{}}
	for _, old := range olds {
		d, err := upcast.Compare(old.forCompare(), next.forCompare())
		if err != nil {
			return nil, fault.Refusedf("%s against %s: %w", next.name, old.name, err)
		}
		v.Against, v.Bump = append(v.Against, old.name), bump(old, next, d)
		if old.contract != nil && next.contract != nil {
			v.note(old.name, "forward", old.contract.Withdrawn(next.contract))
		}
		if directions != "forward" {
			v.note(old.name, "backward", d.Backward)
		}
		if directions == "forward" || directions == "full" {
			v.note(old.name, "forward", d.Forward)
		}
	}
	if len(v.Breaking)+len(v.Warnings) > 0 {
		v.Bump = "major"
	}
	v.Compatible = len(v.Breaking) == 0
	return v, nil
}

// note says once what holds in both directions. With no mode, what would break is a warning.
func (v *Compatibility) note(against, direction string, conflicts []upcast.Conflict) {
	for _, c := range conflicts {
		list := &v.Breaking
		if c.Tolerated || v.Mode == "none" {
			list = &v.Warnings
		}
		if !slices.Contains(*list, Conflict{against, "backward", c.Field, c.Message}) {
			*list = append(*list, Conflict{against, direction, c.Field, c.Message})
		}
	}
}

// bump is for a change that breaks nothing.
func bump(old, next revision, d upcast.Difference) string {
	contracts := old.contract != nil && next.contract != nil
	switch {
	case !d.Alike, contracts && !old.contract.PromisesAs(next.contract):
		return "minor"
	case contracts && old.contract.Markdown("") != next.contract.Markdown(""), !old.schema.Equivalent(next.schema):
		return "patch"
	}
	return "none"
}
