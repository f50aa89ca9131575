package upcast

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/codec/json"
	"github.com/reprise-stream/reprise/upcast/internal/codec/protobuf"
	"github.com/reprise-stream/reprise/upcast/internal/compat"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A Difference is what [Compare] finds.
type Difference struct {
	Backward []Conflict // in reading old data with the new schema
	Forward  []Conflict // in reading new data with the old schema
	// Alike means that the schemas differ at most in layout and documentation.
	Alike bool
}

// A Conflict is a field that one schema cannot read as another wrote it.
type Conflict struct {
	Field   string // empty for the schema as a whole
	Message string
	// Tolerated marks a change of meaning that the format's rules let through, or one that is not judged.
	Tolerated bool
}

// Compare judges a change of schema by the rules that Confluent's registry has for the
// format, and by a JSON Schema's patternProperties too. Protobuf files are compared whole.
//
// It also takes the Format CONTRACT, which can be compared with any other. That is an Avro
// schema whose types' names do not count, and in which the logical type "named:a|b" stands
// for any type that a [Field] would call a or b.
func Compare(old, next Schema) (Difference, error) {
	a, err := parseWhole(old)
	if err != nil {
		return Difference{}, fmt.Errorf("the old version: %w", err)
	}
	b, err := parseWhole(next)
	if err != nil {
		return Difference{}, fmt.Errorf("the new version: %w", err)
	}
	d := Difference{Backward: b.conflicts(compat.Backward, a), Forward: a.conflicts(compat.Forward, b)}
	switch {
	case len(d.Backward)+len(d.Forward) > 0:
	case a.file != nil && b.file != nil:
		d.Alike = compat.AlikeFiles(a.file.Descriptor(), b.file.Descriptor())
	default:
		d.Alike = compat.Alike(a.root, b.root, a.name == "AVRO" && b.name == "AVRO")
	}
	return d, nil
}

const contractFormat = "CONTRACT"

// A whole is a Schema with all that the rules of its format look at.
type whole struct {
	encoding
	name string // of the format
	file *protobuf.File
}

func parseWhole(s Schema) (w whole, err error) {
	switch w.name = strings.ToUpper(cmp.Or(s.Format, "AVRO")); w.name {
	case contractFormat:
		s.Format = ""
	case "PROTOBUF":
		if w.file, err = s.protoFile(); err != nil {
			return w, err
		}
		if len(w.file.Messages) == 0 { // a file of enums
			w.root = &schema.Type{Kind: schema.Record, Format: schema.Protobuf}
			return w, nil
		}
	}
	w.encoding, err = parse(s)
	return w, err
}

func (w whole) conflicts(d compat.Direction, writer whole) (conflicts []Conflict) {
	var found []compat.Conflict
	switch format, isJSON := w.format.(*json.Format); {
	case w.name == contractFormat || writer.name == contractFormat:
		found = compat.Declared(d, w.root, writer.root)
	case w.name != writer.name:
		return []Conflict{{Message: "the format " + d.Change(w.name, writer.name)}}
	case w.file != nil:
		found = compat.Protobuf(d, w.file.Descriptor(), writer.file.Descriptor())
	case isJSON:
		found = compat.JSON(d, format.Compiled(), writer.format.(*json.Format).Compiled())
	default:
		found = compat.Avro(d, w.root, writer.root)
	}
	for _, c := range found {
		conflicts = append(conflicts, Conflict(c))
	}
	return conflicts
}
