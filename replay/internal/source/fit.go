package source

import (
	"encoding/binary"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/upcast"
)

// fitter returns a test of whether a payload could have been written with schema.
func fitter(schema *registry.Schema) func(body []byte) bool {
	switch schema.Type {
	case registry.JSON:
		return json.Valid
	case registry.Protobuf:
		return wellFormedProtobuf
	}
	validate, err := upcast.Validate(ForUpcast(schema))
	// Everything fits a schema that is just "bytes", so fitting it shows nothing.
	telling := err == nil && validate([]byte{0xff}) != nil
	return func(body []byte) bool { return telling && validate(body) == nil }
}

// wellFormedProtobuf checks for Confluent's message index, and then whole fields.
func wellFormedProtobuf(body []byte) bool {
	depth, n := binary.Varint(body)
	for ; n > 0 && depth > 0; depth-- {
		var index int64
		body = body[n:]
		if index, n = binary.Varint(body); index < 0 {
			return false
		}
	}
	for n > 0 && depth == 0 {
		if body = body[n:]; len(body) == 0 {
			return true
		}
		_, _, n = protowire.ConsumeField(body)
	}
	return false
}

// ForUpcast converts a schema for the upcast package.
func ForUpcast(s *registry.Schema) upcast.Schema {
	out := upcast.Schema{Format: s.Type, Text: s.Text}
	for _, ref := range s.References {
		converted := ForUpcast(ref.Schema)
		converted.Name = ref.Name
		out.References = append(out.References, converted)
	}
	return out
}
