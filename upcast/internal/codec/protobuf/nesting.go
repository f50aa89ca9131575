package protobuf

import (
	"fmt"
	"regexp"

	"google.golang.org/protobuf/types/descriptorpb"
)

// maxNesting spares the compiler a file whose full names alone would exhaust memory.
const maxNesting = 100

var (
	errNesting = fmt.Errorf("declarations nest more than %d deep", maxNesting)
	notCode    = regexp.MustCompile(`(?s)"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|//[^\n]*|/\*.*?\*/`)
)

func depthOfText(text string) (deepest int) {
	depth := 0
	for _, c := range notCode.ReplaceAllString(text, "") {
		switch c {
		case '{', '[', '<':
			depth++
		case '}', ']', '>':
			depth = max(depth-1, 0)
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

func depthOf(messages []*descriptorpb.DescriptorProto) (deepest int) {
	for _, m := range messages {
		deepest = max(deepest, 1+depthOf(m.NestedType))
	}
	return deepest
}
