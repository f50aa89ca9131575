// Package upcast brings events of any schema version to one target version,
// and holds them to a contract.
//
// A migration is a declaration of where each new field comes from. [Compile]
// checks it against both schemas, so that no field is lost or invented
// unseen. Values that nothing touches keep their very bytes, a value that
// would lose precision rejects its record, and the same input always gives the
// same output.
//
// The package does no I/O and knows no framing. An [Upcaster] is safe for
// concurrent use, and gives each goroutine a [Worker].
package upcast

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/contract"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/migrate"
)

// An Upcaster is a compiled [Spec].
type Upcaster struct {
	versions   map[string]*version
	target     *version // nil if bodies pass through
	marker     []string // the path of VersionField
	where      *expr.Program
	schemaless bool // where reads a schemaless event
	contract   *contract.Contract
	observe    bool
	warnings   Problems

	// secrets are the values never to show, and unmasked those that an output still has.
	secrets, unmasked *contract.Secrets
	whereIsPrivate    bool
}

// A version is all that is known about the records of one schema.
type version struct {
	encoding
	label    string
	marker   []string
	position int
	unusable error // why its schema cannot be read

	repairs []repair
	loose   *version // for JSON that has repairs: those repairs, over a type that asks for no shape
	route   []*migrate.Step
	stops   []*version // for each step, the version that it leads to if that must be written and read again
	blocked error      // why there is no route
	foreign bool       // the route passes through another format
}

type repair struct {
	name      string
	condition string        // the source of when
	private   bool          // when reads PII
	when      *expr.Program // nil means always
	step      *migrate.Step
}

func (v *version) side() migrate.Side {
	return migrate.Side{Name: "version " + v.label, Type: v.root, Marker: v.marker, Label: v.label}
}

// Warnings lists what the Spec may do but is likely to be a mistake.
func (u *Upcaster) Warnings() Problems { return slices.Clone(u.warnings) }

// Check returns nil if records of a version can reach the target. Otherwise it
// says, one line to a field, what is in the way and what to declare.
func (u *Upcaster) Check(version string) error {
	if u.target == nil {
		return nil
	}
	v, err := u.readable(version)
	if err != nil {
		return err
	}
	return v.blocked
}

func (u *Upcaster) readable(label string) (*version, error) {
	v := u.versions[label]
	if v == nil {
		return nil, fmt.Errorf("version %q is not known; add it under versions", label)
	}
	return v, v.unusable
}

// JSON shows a body as JSON for people to read, with its fields in order, and with
// "<pii>" for each value that the Contract's PII covers.
func (u *Upcaster) JSON(version string, body []byte) ([]byte, error) {
	v, err := u.readable(version)
	if err != nil {
		return nil, err
	}
	return u.show(v, body, u.secrets)
}

func (u *Upcaster) show(v *version, body []byte, secrets *contract.Secrets) ([]byte, error) {
	var d codec.Doc
	n, err := v.format.Scan(&d, v.root, body)
	if err != nil {
		return nil, u.discreet(reject(reasonDecode, err), true)
	}
	return secrets.Hide(d.Show(nil, v.root, n)), nil
}

func oneLine(text string) string { return strings.ReplaceAll(text, "\n  ", " ") }
