package yamldoc

import (
	"strings"

	"github.com/goccy/go-yaml/token"
)

// Limits, far above any real plan, that stop a runaway file quickly.
const (
	maxDepth = 100
	maxKeys  = 10_000  // of one mapping, which takes the parser the square of their number
	maxPath  = 1_000   // which the parser copies for each value under it
	maxNodes = 200_000 // after aliases are expanded
)

// checkLength runs before the lexer, which takes seconds and gigabytes over a file of tiny tokens.
func (b *builder) checkLength(text string) {
	marks := 0
	for _, mark := range []string{"\n", ",", ":", "[", "]", "{", "}", "- ", "-\t", "?", "&", "*", "!", "'", `"`, "|", ">"} {
		marks += strings.Count(text, mark)
	}
	if marks > 2*maxNodes {
		b.mistakes.Addf(Pos{Origin: b.name}, "the file has more than %d lines and marks of punctuation", 2*maxNodes)
	}
}

// checkNesting runs before the parser, whose cost grows quickly with depth and width.
func (b *builder) checkNesting(tokens token.Tokens) {
	var n nesting
	for _, t := range tokens {
		switch here := n.pass(t); {
		case len(n.indented)+len(n.bracketed)+n.prefixes > maxDepth:
			b.mistakes.Addf(b.pos(t), "values nest more than %d deep", maxDepth)
		case here.keys > maxKeys:
			b.mistakes.Addf(b.pos(t), "a mapping has more than %d keys", maxKeys)
		case here.path > maxPath:
			b.mistakes.Addf(b.pos(t), "this key and those above it are longer than %d bytes together", maxPath)
		default:
			continue
		}
		return
	}
}

// A nesting follows which mappings and lists are open.
type nesting struct {
	indented, bracketed []level
	prefixes            int // the dashes, question marks, anchors and tags before the next value
}

type level struct {
	column, keys int
	path         int // the length of its latest key, and of those above it
}

// pass returns the mapping that t is a key of, if it is one.
func (n *nesting) pass(t *token.Token) level {
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		n.bracketed = append(n.bracketed, level{path: pathOf(n.indented, n.bracketed)})
	case token.SequenceEndType, token.MappingEndType:
		n.bracketed = n.bracketed[:max(len(n.bracketed)-1, 0)]
	case token.SequenceEntryType, token.MappingKeyType, token.AnchorType, token.TagType:
		n.prefixes++
	default:
		if t.PreviousType() != token.AnchorType { // or else it is the anchor's name
			n.prefixes = 0
		}
	}
	isKey := t.NextType() == token.MappingValueType
	if last := len(n.bracketed) - 1; last >= 0 && isKey {
		n.bracketed[last].path = pathOf(n.indented, n.bracketed[:last]) + len(t.Value)
		return n.bracketed[last]
	} else if last >= 0 || !isKey && t.Type != token.SequenceEntryType {
		return level{}
	}
	here := level{column: t.Position.Column, keys: 1}
	for last := len(n.indented) - 1; last >= 0 && n.indented[last].column >= here.column; last-- {
		if n.indented[last].column == here.column {
			if !isKey { // a list may stand at its key's own column
				break
			}
			here.keys += n.indented[last].keys
		}
		n.indented = n.indented[:last]
	}
	if !isKey {
		return level{}
	}
	here.path = pathOf(n.indented, nil) + len(t.Value)
	n.indented = append(n.indented, here)
	return here
}

func pathOf(indented, bracketed []level) int {
	for _, levels := range [][]level{bracketed, indented} {
		if len(levels) > 0 {
			return levels[len(levels)-1].path
		}
	}
	return 0
}

func (b *builder) exploded() bool { return b.nodes > maxNodes || b.copied > maxFileSize }
