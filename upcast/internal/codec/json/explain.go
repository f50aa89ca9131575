package json

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/codec/jsontext"
)

// Check returns nil if body is valid in all that the schema says.
func (f *Format) Check(body []byte) error {
	v, err := jsontext.Parse(body)
	if err != nil {
		return err
	}
	defer v.Release()
	if f.root.passes(v) {
		return nil
	}
	value := v.Any()
	failure, ok := errors.AsType[*jsonschema.ValidationError](f.root.Validate(value))
	if !ok {
		return errors.New("the value does not satisfy its schema")
	}
	// The deepest fault says most. The library finds them in no fixed order.
	deepest := slices.MinFunc(faultsIn(failure, message.NewPrinter(language.English)), func(a, b fault) int {
		return cmp.Or(cmp.Compare(len(b.path), len(a.path)), slices.Compare(a.path, b.path), cmp.Compare(a.message, b.message))
	})
	return locate(fmt.Errorf("%.200s", deepest.message), value, deepest.path)
}

type fault struct {
	path    []string
	message string
}

func faultsIn(e *jsonschema.ValidationError, p *message.Printer) (faults []fault) {
	under := func(name string) []string { return append(slices.Clip(e.InstanceLocation), name) }
	switch k := e.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		return []fault{{under(slices.Min(k.Properties)), "the schema does not declare the field, and forbids others"}}
	case *kind.Required:
		return []fault{{under(k.Missing[0]), errMissing.Error()}}
	case *kind.FalseSchema:
		return []fault{{e.InstanceLocation, "the schema allows no value here"}}
	}
	for _, cause := range e.Causes {
		faults = append(faults, faultsIn(cause, p)...)
	}
	if faults == nil {
		return []fault{{e.InstanceLocation, e.ErrorKind.LocalizedString(p)}}
	}
	return faults
}

func locate(err error, value any, path []string) error {
	if len(path) == 0 {
		return err
	}
	if items, ok := value.([]any); ok {
		if i, _ := strconv.Atoi(path[0]); i < len(items) {
			return codec.InItem(locate(err, items[i], path[1:]), i)
		}
	}
	members, _ := value.(map[string]any)
	return codec.InField(locate(err, members[path[0]], path[1:]), path[0])
}
