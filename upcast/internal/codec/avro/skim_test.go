package avro

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

func TestSkimTakesOnlyWhatValueWould(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, text := range []string{
		`"string"`, `"int"`, `"long"`, `"double"`, `"boolean"`, `"null"`, `{"type": "enum", "name": "E", "symbols": ["A", "B"]}`,
		manySymbols(), `["null", "string"]`, `["long", "null", "bytes", "int", "double"]`,
	} {
		of, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		taken := 0
		for range 20_000 {
			body := noise(r)
			start := r.IntN(len(body) + 1)
			quick := scanner{doc: &codec.Doc{Nodes: make([]codec.Node, 0, 2)}, buf: body, padded: slices.Concat(body, noise(r), make([]byte, lookahead))[:len(body)+lookahead], pos: start}
			strict := scanner{doc: &codec.Doc{}, buf: body, pos: start}
			if quick.skim([]schema.Field{{Type: of}}, quick.doc.Reserve(1)) == 0 {
				continue
			}
			taken++
			first := strict.doc.Reserve(1)
			n := strict.value(of)
			if strict.doc.Nodes[first] = n; strict.err != nil || quick.pos != strict.pos || !slices.Equal(quick.doc.Nodes, strict.doc.Nodes) {
				t.Fatalf("%x from %d as %s: got %v, want %v (%v)", body, start, of, quick.doc.Nodes, strict.doc.Nodes, strict.err)
			}
		}
		if taken < 1000 {
			t.Errorf("only %d values of %s were skimmed", taken, of)
		}
	}
}

// manySymbols is an enum whose later symbols take two bytes.
func manySymbols() string {
	var symbols []string
	for i := range 300 {
		symbols = append(symbols, fmt.Sprintf(`"S%d"`, i))
	}
	return `{"type": "enum", "name": "Many", "symbols": [` + strings.Join(symbols, ",") + `]}`
}

// noise favours small bytes, and has a share of its own that are not ASCII.
func noise(r *rand.Rand) []byte {
	body, share := make([]byte, r.IntN(60)), r.Float64()*r.Float64()
	for i := range body {
		if body[i] = byte(r.IntN(1 << r.IntN(8))); r.Float64() < share {
			body[i] |= 0x80
		}
	}
	return body
}
