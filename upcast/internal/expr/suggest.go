package expr

import (
	"fmt"

	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// NoField says that owner, whose fields are names, lacks one.
func NoField(owner, field string, names []string) string {
	return fmt.Sprintf("%s has no field %q%s", owner, field, Suggest(field, names))
}

// Suggest returns a tail for a message about an unknown word. It lists the
// candidates only when they are few.
func Suggest(word string, candidates []string) string {
	const few = 20
	if _, near := spell.Closest(word, candidates); near || 0 < len(candidates) && len(candidates) <= few {
		return "; " + spell.Suggest(word, candidates)
	}
	return ""
}

// NoSymbol says that an enum lacks a symbol.
func NoSymbol(t *schema.Type, symbol string) error {
	return fmt.Errorf("%s has no symbol %s", t, codec.Quote(symbol))
}
