package codec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A fieldError gathers the path to a bad value as the call stack unwinds, so
// that good values pay nothing for it.
type fieldError struct {
	err   error
	steps []string // innermost first
}

func (e *fieldError) Error() string {
	field, cause := Locate(e)
	return field + ": " + cause
}

func within(err error, step string) error {
	e, ok := errors.AsType[*fieldError](err)
	if !ok {
		e = &fieldError{err: err}
	}
	e.steps = append(e.steps, step)
	return e
}

// InField says that err arose inside the named field.
func InField(err error, name string) error { return within(err, "."+name) }

// InItem says that err arose inside item i of an array.
func InItem(err error, i int) error { return within(err, "["+strconv.Itoa(i)+"]") }

// InEntry says that err arose inside a map's value for key.
func InEntry(err error, key []byte) error { return within(err, "["+Quote(key)+"]") }

// InChild says that err arose inside child i of n, a Record, an Array or a Map.
func (d *Doc) InChild(err error, t *schema.Type, n Node, i int) error {
	switch t.Kind {
	case schema.Record:
		return InField(err, t.Fields[i].Name)
	case schema.Map:
		return InEntry(err, d.Text(d.Child(n, i&^1)))
	default:
		return InItem(err, i)
	}
}

// Locate splits an error into the path of its field, which is empty for the
// value as a whole, and its cause.
func Locate(err error) (field, cause string) {
	e, ok := errors.AsType[*fieldError](err)
	if !ok {
		return "", err.Error()
	}
	const kept = 8
	steps := slices.Clone(e.steps)
	slices.Reverse(steps)
	if len(steps) > 3*kept {
		steps = slices.Replace(steps, kept, len(steps)-kept, fmt.Sprintf(".(%d more)", len(steps)-2*kept))
	}
	return strings.TrimPrefix(strings.Join(steps, ""), "."), e.err.Error()
}

// Quote shows a value from a record in a message, cut to a readable length.
func Quote[T string | []byte](text T) string {
	const most = 48
	if len(text) > most {
		return strconv.Quote(string(text[:most])) + "..."
	}
	return strconv.Quote(string(text))
}
