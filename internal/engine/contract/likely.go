package contract

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast"
)

var (
	wordBreak = regexp.MustCompile(`([a-z])([A-Z0-9])|([A-Z])([A-Z][a-z])|[^\pL\pN]+`)

	// personal matches a path whose words have underscores between them. The telling words
	// must end it, but for a few that add nothing: email_address is one, and email_sent_at is not.
	personal = regexp.MustCompile(`(^|_)(` + strings.Join([]string{
		`e_?mails?`, `(tele|cell)?phones?`, `mobile`, `fax`, `msisdn`,
		`(first|last|middle|full|given|family|maiden|sur|user|customer|contact|recipient|holder|person|employee|patient)_?name`,
		`street`, `address(es)?`, `post(al)?_?code`, `zip(_?code)?`, `latitude`, `longitude`,
		`dob`, `birth_?(date|day)`, `date_of_birth`, `gender`, `ethnicity`, `religion`, `salary`,
		`ssn`, `social_security`, `passport`, `(national|tax)_id`, `drivers?_licen[cs]e`,
		`iban`, `(card|account)_(number|no)`, `credit_card`, `cvv`, `password`, `ip(_?v_?[46])?`, `imei`,
	}, "|") + `)(_(addr|name|number|num|no|line|\d+))*$`)
)

// Untagged reports whether a field's name suggests personal data, and pii covers neither
// the field nor anything that holds it.
func (c *Contract) Untagged(f upcast.Field) bool {
	for path := range c.PII {
		if rest, ok := strings.CutPrefix(f.Path, path); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			return false
		}
	}
	words := strings.Trim(strings.ToLower(wordBreak.ReplaceAllString(f.Path, "${1}${3}_${2}${4}")), "_")
	return personal.MatchString(words) && !slices.Equal(f.Types, []string{"boolean"})
}
