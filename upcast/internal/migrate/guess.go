package migrate

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// guessMatches fills in matches where a lost field is likely to be a new one, and says why.
func guessMatches(old, target *schema.Type, matches []int) []string {
	reasons := make([]string, len(matches))
	guess := func(reason string, likely func(was, f *schema.Field, i, j int) bool) {
		candidates, rivals := make([][]int, len(matches)), map[int]int{}
		for j := range old.Fields {
			if slices.Contains(matches, j) {
				continue
			}
			for i := range target.Fields {
				if matches[i] == whole && likely(&old.Fields[j], &target.Fields[i], i, j) {
					candidates[i], rivals[j] = append(candidates[i], j), rivals[j]+1
				}
			}
		}
		for i, found := range candidates {
			if len(found) == 1 && rivals[found[0]] == 1 { // a choice between several is the author's
				matches[i], reasons[i] = found[0], reason
			}
		}
	}
	guess("the same name", func(was, f *schema.Field, _, _ int) bool { return bare(was.Name) == bare(f.Name) })
	guess("a guess, from their names", func(was, f *schema.Field, _, _ int) bool { return alike(was.Name, f.Name) && akin(was.Type, f.Type) })
	guess("a guess, from their names", func(was, f *schema.Field, _, _ int) bool { return f.Default == nil && alike(was.Name, f.Name) })
	guess("a guess: the same type, in the same place", func(was, f *schema.Field, i, j int) bool {
		follows := (i == 0 && j == 0) || (i > 0 && j > 0 && matches[i-1] == j-1)
		return follows && f.Default == nil && schema.Same(was.Type, f.Type)
	})
	return reasons
}

// bare returns a name without its style, so that userId is user_id.
func bare(name string) string {
	return strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(name))
}

// alike takes a name for another that it starts or ends, or is a slip away from. Names that
// differ in a number, as line1 and line2 do, are different fields.
func alike(a, b string) bool {
	digits := func(s string) string {
		return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsDigit(r) }), " ")
	}
	if digits(a) != digits(b) {
		return false
	}
	if a, b = bare(a), bare(b); len(a) > len(b) {
		a, b = b, a
	}
	return len(a) > 1 && (strings.HasPrefix(b, a) || strings.HasSuffix(b, a)) || len(a) > 3 && spell.Slip(a, b)
}

var (
	word      = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	unitWords = strings.Fields("cents minor micros pence bps pct percent ratio ns nanos us ms millis milliseconds s sec secs seconds mins minutes hours days " +
		"bytes kb mb gb kib mib gib mg g grams kg lb lbs oz mm cm m meters metres km mi miles ft ml litres liters celsius fahrenheit usd eur gbp")
)

// changesUnit reports whether the names of two numbers tell of different units, or only one tells of any.
func changesUnit(was, f *schema.Field) bool {
	units := func(name string) (found []string) {
		for _, w := range word.FindAllString(name, -1) {
			if w = strings.ToLower(w); slices.Contains(unitWords, w) {
				found = append(found, w)
			}
		}
		return found
	}
	t := f.Type.Sole()
	return (t.Kind.Whole() || isFraction(t) || t.IsDecimal()) && !t.Temporal() && bare(was.Name) != bare(f.Name) && !slices.Equal(units(was.Name), units(f.Name))
}

func akin(old, target *schema.Type) bool {
	return isStructure(old.Sole()) && isStructure(target.Sole()) || follows(old, target)
}

// conversion returns an expression that may turn the value that is read into the new type.
func conversion(read string, old, target *schema.Type) string {
	text, fraction := old.Kind == schema.String || old.Kind == schema.Enum, isFraction(old)
	switch {
	case target.Logical != schema.Plain || old.Kind >= schema.Array:
		return read
	case text && target.Kind == schema.Enum && !strings.ContainsFunc(strings.Join(target.Symbols, ""), unicode.IsLower):
		return read + ".upperAscii()"
	case !text && target.Kind == schema.String:
		return "string(" + read + ")"
	case old.Kind == schema.Number && target.Kind.Whole():
		return "int(math.round(double(" + read + ")))"
	case fraction && target.Kind.Whole():
		return "int(math.round(" + read + "))"
	case text && target.Kind.Whole():
		return "int(" + read + ")"
	case text && isFraction(target):
		return "double(" + read + ")"
	case target.Kind == schema.Array:
		return "[" + read + "]"
	}
	return read
}

func isFraction(t *schema.Type) bool {
	return t.Kind == schema.Float || t.Kind == schema.Double || t.Kind == schema.Number
}

// blank returns an expression for the plainest value of a type.
func blank(t *schema.Type) string {
	switch sole := t.Sole(); {
	case t.NullBranch() >= 0:
		return "null"
	case sole.Temporal():
		return "record.timestamp"
	case len(sole.Symbols) > 0:
		return "'" + sole.Symbols[0] + "'"
	case sole.Kind == schema.Bool:
		return "false"
	case sole.Kind.Whole() || isFraction(sole) || sole.IsDecimal():
		return "0"
	case sole.Kind == schema.Array:
		return "[]"
	case sole.Kind > schema.Array:
		return "{}"
	}
	return "''"
}
