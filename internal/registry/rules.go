package registry

import (
	"encoding/json"
	"fmt"
	"slices"
)

// A Rule is one of those that a registry stores with a schema, for its clients to apply.
type Rule struct {
	Name      string `json:"name"`
	Kind      string `json:"kind"` // CONDITION or TRANSFORM
	Mode      string `json:"mode"` // such as WRITE, or UPGRADE
	Type      string `json:"type"` // such as CEL, or ENCRYPT
	Expr      string `json:"expr"`
	OnFailure string `json:"onFailure"`
	Disabled  bool   `json:"disabled"`

	Tags   []string          `json:"tags"`
	Params map[string]string `json:"params"`
}

// Rules are a schema's rules that are switched on.
type Rules struct {
	Migration []Rule `json:"migrationRules"`
	Domain    []Rule `json:"domainRules"`
	Encoding  []Rule `json:"encodingRules"`
	EnableAt  string `json:"enableAt"`
}

// RulesOf reads a schema's rule set. It is no method, since package archive makes those public.
func RulesOf(s *Schema) (rules Rules, err error) {
	if s.ruleSet == nil {
		return rules, nil
	}
	if err := json.Unmarshal(s.ruleSet, &rules); err != nil {
		return Rules{}, fmt.Errorf("its rule set cannot be read: %w", err)
	}
	for _, list := range []*[]Rule{&rules.Migration, &rules.Domain, &rules.Encoding} {
		*list = slices.DeleteFunc(*list, func(r Rule) bool { return r.Disabled || rules.EnableAt == "NONE" })
	}
	return rules, nil
}
