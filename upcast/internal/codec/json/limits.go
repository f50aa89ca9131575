package json

import (
	"fmt"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/reprise-stream/reprise/upcast/internal/codec/jsontext"
)

const (
	// maxNesting is in levels of JSON. The library's time to compile grows with their cube.
	maxNesting = 200
	// maxBranches bounds the subschemas that judge one value. With $ref they can double at each level.
	maxBranches = 100_000
)

func checkNesting(v jsontext.Value) error {
	if depthOf(v) > maxNesting {
		return fmt.Errorf("it nests more than %d deep; move parts of it to definitions", maxNesting)
	}
	return nil
}

func depthOf(v jsontext.Value) (depth int) {
	switch v.Kind() {
	case jsontext.Array:
		for _, item := range v.Items() {
			depth = max(depth, 1+depthOf(item))
		}
	case jsontext.Object:
		for _, value := range v.Members() {
			depth = max(depth, 1+depthOf(value))
		}
	default:
	}
	return depth
}

func checkBranches(root *jsonschema.Schema) error {
	b := branches{counts: map[*jsonschema.Schema]int{}, pending: []*jsonschema.Schema{root}}
	for len(b.pending) > 0 {
		next := b.pending[0]
		b.pending = b.pending[1:]
		if b.count(next) > maxBranches {
			return fmt.Errorf("it holds one value to more than %d subschemas, counting each way through allOf, anyOf, oneOf and $ref", maxBranches)
		}
	}
	return nil
}

type branches struct {
	counts  map[*jsonschema.Schema]int
	pending []*jsonschema.Schema // those of values further in
}

func (b *branches) count(s *jsonschema.Schema) int {
	if s == nil || b.counts[s] > 0 {
		return b.counts[s]
	}
	b.counts[s] = 1 // which ends a circle
	b.pending = append(b.pending, additionalOf(s), itemsOf(s))
	b.pending = slices.AppendSeq(slices.AppendSeq(b.pending, maps.Values(s.Properties)), maps.Values(s.PatternProperties))
	n := 1
	for _, next := range sameValue(s) {
		n = min(n+b.count(next), maxBranches+1)
	}
	b.counts[s] = n
	return n
}
