package contract

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/upcast"
)

// A subject is a place in the event, as CEL reaches it.
type subject struct {
	path  string
	value string // the expression for it
	// open and close go around a condition on it, so that this holds for each item of
	// the arrays on the way, and wherever something on the way is null.
	open, close string
	isItem      bool
}

func (s subject) String() string { return cmp.Or(s.path, "the object") }

func (s subject) present() string {
	if s.isItem {
		return "dyn(" + s.value + ") != null"
	}
	return "has(" + s.value + ") && dyn(" + s.value + ") != null"
}

func (s subject) inside() subject {
	if s.path != "" {
		s.open, s.close = s.open+"!("+s.present()+") || (", ")"+s.close
	}
	return s
}

func (s subject) field(name string) subject {
	s = s.inside()
	s.path, s.value, s.isItem = below(s.path, name), s.value+".`"+name+"`", false
	return s
}

func (s subject) item() subject {
	s, name := s.inside(), "item"+strconv.Itoa(strings.Count(s.path, "[]"))
	return subject{path: s.path + "[]", value: name, open: s.open + s.value + ".all(" + name + ", ", close: ")" + s.close, isItem: true}
}

// holds is a condition on v, which stands for the value, and which a null passes. The
// standard's types are looser than a schema's, so v is dynamic.
func (s subject) holds(condition string) string {
	return fmt.Sprintf("!(%s) || cel.bind(v, dyn(%s), %s)", s.present(), s.value, condition)
}

// numeric has a rule on s take a float for the number that it prints as, and not the
// double that it holds.
func (s subject) numeric() subject {
	s.open, s.close = "asPrinted("+s.open, s.close+")"
	return s
}

// rule adds a rule that is named after its place and its keyword.
func (o *odcs) rule(n *yamldoc.Node, s subject, keyword, check, demand string) {
	base := below(s.path, strings.ReplaceAll(strings.TrimSpace(keyword), ",", ""))
	name := base
	for i := 2; slices.ContainsFunc(o.Rules, func(r upcast.Rule) bool { return r.Name == name }); i++ {
		name = base + "." + strconv.Itoa(i)
	}
	o.Rules = append(o.Rules, upcast.Rule{Name: name, Check: s.open + check + s.close, Message: demand})
	o.rulePos = append(o.rulePos, n.Pos)
}

// The options that compare, with their operator and its words.
var comparisons = map[string][2]string{
	"minimum": {">=", "at least"}, "exclusiveMinimum": {">", "above"}, "maximum": {"<=", "at most"}, "exclusiveMaximum": {"<", "below"},
	"minLength": {">=", "at least"}, "maxLength": {"<=", "at most"}, "minItems": {">=", "at least"}, "maxItems": {"<=", "at most"},
}

// option reads one of a property's logicalTypeOptions.
func (o *odcs) option(n, options *yamldoc.Node, s subject, logical string) {
	add := func(condition, demand string) { o.rule(n, s, n.Key, s.holds(condition), demand) }
	comparison, compares := comparisons[n.Key]
	switch {
	case n.Kind == yamldoc.Null:
		o.Addf(n.Pos, "%s has no value; give it one, or remove it", n.Key)
	case compares && n.Kind == yamldoc.Bool && strings.HasPrefix(n.Key, "exclusive"): // before v3.1, it makes the bound beside it exclusive
	case compares && strings.HasSuffix(n.Key, "imum"):
		if exclusive := "exclusiveM" + n.Key[1:]; strings.EqualFold(text(options, exclusive), "true") {
			comparison = comparisons[exclusive]
		}
		if condition, ok := bound(logical, comparison[0], n.Text, options); ok {
			if isNumber(n.Text) {
				s = s.numeric()
			}
			add(condition, "must be "+comparison[1]+" "+n.Text)
		} else {
			o.skip(n, "%s of %s: %q, or the format of its values, cannot be read", n.Key, s, n.Text)
		}
	case compares:
		var size int
		o.Mistakes = append(o.Mistakes, yamldoc.Decode(n, &size)...)
		add(fmt.Sprintf("size(v) %s %d", comparison[0], size), fmt.Sprintf("must have a length of %s %d", comparison[1], size))
	case n.Key == "pattern":
		if condition, ok := o.matches(n, s); ok {
			add(condition, "must match "+n.Text)
		}
	case n.Key == "multipleOf" && isNumber(n.Text):
		s = s.numeric()
		add(fmt.Sprintf("cel.bind(times, decimal(v) / decimal(%q), times == times.round(0))", n.Text), "must be a multiple of "+n.Text)
	case n.Key == "uniqueItems":
		if o.flag(options, n.Key) {
			add("size(v.distinct()) == size(v)", "must not repeat an item")
		}
	case n.Key == "required":
		for _, name := range n.Items() {
			field := s.field(name.Text)
			o.rule(name, field, "required", field.present(), "is required")
		}
	case n.Key == "format" && formats[strings.ToLower(n.Text)] != "":
		add(formats[strings.ToLower(n.Text)], "must have the format "+n.Text)
	case n.Key == "defaultTimezone": // bounds are read in it
	default:
		o.skip(n, "%s of %s is not checked", strings.TrimSpace(n.Key+" "+n.Text), s)
	}
}

func (o *odcs) matches(pattern *yamldoc.Node, s subject) (condition string, ok bool) {
	o.Mistakes = append(o.Mistakes, yamldoc.Decode(pattern, new(string))...)
	if _, err := regexp.Compile(pattern.Text); err != nil {
		o.skip(pattern, "the pattern of %s is not one of RE2: %v", s, err)
		return "", false
	}
	return fmt.Sprintf("v.matches(%q)", pattern.Text), true
}
