package upcast

import (
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
)

// A Problem is a mistake in a Spec.
type Problem struct {
	// Path leads to the mistake by plan keys and list indexes, such as
	// {"migrations", "0", "set", "total_cents"}. Versions go by their label.
	Path []string
	// Message is one line, and says what to do next.
	Message string
}

// Problems is the error that Compile returns.
type Problems []Problem //nolint:errname // named for what it holds, as it also lists warnings

// Error gives one line per problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = strings.Join(p.Path, ".") + ": " + p.Message
	}
	return strings.Join(lines, "\n")
}

// A Rejection says why one record cannot be published.
type Rejection struct { //nolint:errname // an expected outcome, named as the manual names it
	Reason  string // decode, upcast, schema, where, mask or rule:NAME
	Field   string // the path of the field at fault, if there is one
	Message string
}

// Error gives the field, if any, and the message. It leaves out the reason.
func (r *Rejection) Error() string {
	if r.Field == "" {
		return r.Message
	}
	return r.Field + ": " + r.Message
}

// The reasons that do not name a rule.
const (
	reasonDecode = "decode"
	reasonUpcast = "upcast"
	reasonWhere  = "where"
	reasonSchema = "schema"
	reasonMask   = "mask"
)

func reject(reason string, err error) *Rejection {
	field, cause := codec.Locate(err)
	return &Rejection{Reason: reason, Field: field, Message: cause}
}
