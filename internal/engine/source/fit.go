package source

import (
	"encoding/binary"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/upcast"
)

// fitter returns a test of whether a payload could have been written with schema.
func fitter(schema *registry.Schema, kind framing.Kind) func(body []byte) bool {
	switch schema.Type {
	case registry.JSON:
		return json.Valid
	case registry.Protobuf:
		if kind.Apicurio() {
			return func(body []byte) bool { return namedProtobuf(body) || wellFormedProtobuf(body) }
		}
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
	return n > 0 && depth == 0 && wholeFields(body[n:])
}

// namedProtobuf checks for the message in which Apicurio names the type, and then whole fields.
func namedProtobuf(body []byte) bool {
	name, n := protowire.ConsumeBytes(body)
	return n > 1 && wholeFields(name) && wholeFields(body[n:])
}

func wholeFields(b []byte) bool {
	for len(b) > 0 {
		_, _, n := protowire.ConsumeField(b)
		if n < 0 {
			return false
		}
		b = b[n:]
	}
	return true
}
