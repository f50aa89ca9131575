package yamldoc

import (
	"strings"

	"github.com/goccy/go-yaml/token"
)

// Limits, far above any real plan, that stop a runaway file quickly.
const (
	maxDepth = 100
	maxKeys  = 10_000  // of one mapping, which takes the parser the square of their number
	maxNodes = 200_000 // after aliases are expanded
)

// checkLength runs before the lexer, which takes seconds over a file of tiny values.
func (b *builder) checkLength(text string) {
	if strings.Count(text, "\n")+strings.Count(text, ",")+strings.Count(text, ":") > 2*maxNodes {
		b.mistakes.Addf(Pos{Origin: b.name}, "the file has more than %d lines, commas and colons", 2*maxNodes)
	}
}

// checkNesting runs before the parser, whose cost grows quickly with depth and width.
func (b *builder) checkNesting(tokens token.Tokens) {
	type mapping struct{ column, keys int }
	var indented []mapping // those that are open
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		default:
			dashes = 0
		}
		here := mapping{column: t.Position.Column, keys: 1}
		if isKey := t.NextType() == token.MappingValueType; brackets == 0 && (isKey || t.Type == token.SequenceEntryType) {
			for n := len(indented) - 1; n >= 0 && indented[n].column >= here.column; n-- {
				if isKey && indented[n].column == here.column {
					here.keys += indented[n].keys
				}
				indented = indented[:n]
			}
			if isKey {
				indented = append(indented, here)
			}
		}
		switch {
		case len(indented)+brackets+dashes > maxDepth:
			b.mistakes.Addf(b.pos(t), "values nest more than %d deep", maxDepth)
			return
		case here.keys > maxKeys:
			b.mistakes.Addf(b.pos(t), "a mapping has more than %d keys", maxKeys)
			return
		}
	}
}

func (b *builder) exploded() bool { return b.nodes > maxNodes || b.copied > maxFileSize }
