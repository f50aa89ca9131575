package contract

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/spell"
)

// qualityKeys has those of v3.0 and v3.1, and validValues, which v3.0 puts beside its rule.
var qualityKeys = strings.Fields(sharedKeys + "arguments businessImpact dimension engine implementation method metric " +
	"mustBe mustBeBetween mustBeGreaterOrEqualTo mustBeGreaterThan mustBeLessOrEqualTo mustBeLessThan mustNotBe mustNotBeBetween " +
	"query rule schedule scheduler severity type unit validValues")

// metrics has the arguments of each metric that a single record can fail.
var metrics = map[string][]string{
	"nullValues": nil, "missingValues": {"missingValues"},
	"invalidValues": {"validValues", "pattern"}, "validValues": {"validValues", "pattern"},
}

// checkWords finds slips in the words that decide what becomes of a check. The standard leaves
// metrics and severities open, so only a near miss of those is one.
func (o *odcs) checkWords(n *yamldoc.Node, kind, metric, severity string) {
	if kinds := []string{"custom", "library", "sql", "text"}; !slices.Contains(kinds, kind) {
		o.Addf(n.Locate("type"), "there is no type of check %q; %s", kind, spell.Suggest(kind, kinds))
	}
	if _, known := metrics[metric]; !known {
		for _, meant := range slices.Sorted(maps.Keys(metrics)) {
			if spell.Slip(strings.ToLower(metric), strings.ToLower(meant)) {
				o.Addf(cmp.Or(n.Child("metric"), n.Child("rule")).Pos, "there is no metric %q; did you mean %q?", metric, meant)
			}
		}
	}
	if meant, near := spell.Closest(severity, []string{"info", "warning"}); near && !slices.Contains(mildSeverities, severity) {
		o.Addf(n.Locate("severity"), "the severity %q would reject records; did you mean %q?", severity, meant)
	}
}

var mildSeverities = []string{"info", "information", "informational", "warn", "warning", "low"}

// quality reads a check. Only one that allows no failure says anything of a single record.
func (o *odcs) quality(n *yamldoc.Node, s subject) {
	kind, metric := strings.ToLower(cmp.Or(text(n, "type"), "library")), cmp.Or(text(n, "metric"), text(n, "rule"))
	severity, first := strings.ToLower(text(n, "severity")), len(o.Rules)
	o.keys(n, qualityKeys)
	o.checkWords(n, kind, metric, severity)
	switch _, ofRecords := metrics[metric]; {
	case kind == "custom" && strings.EqualFold(text(n, "engine"), "cel"):
		o.rule(n, subject{}, cmp.Or(text(n, "name"), text(n, "id"), below(s.path, "cel")), text(n, "implementation"), text(n, "description"))
	case kind != "library":
		o.skip(n, "a check of %s is %s", s, cmp.Or(map[string]string{"sql": "in SQL", "text": "in words"}[kind], "for the engine "+text(n, "engine")))
	case s.path == "" || !ofRecords:
		o.skip(n, "%s of %s is a measure of the whole data set", cmp.Or(metric, "a check"), s)
	default:
		o.metric(n, s, metric)
	}
	warns := slices.Contains(mildSeverities, severity)
	if metric != "" && len(o.Rules) > first && !allowsNone(n) {
		warns = true
		o.skip(n, "the limit on %s of %s is for the whole data set; each such record counts as a warning", metric, s)
	}
	for i := first; warns && i < len(o.Rules); i++ {
		o.Rules[i].Severity = "warn"
	}
}

func allowsNone(n *yamldoc.Node) bool {
	is := func(key string, want float64) bool {
		got, err := strconv.ParseFloat(text(n, key), 64)
		return err == nil && got == want
	}
	limited := slices.ContainsFunc(n.Children, func(entry *yamldoc.Node) bool { return strings.HasPrefix(entry.Key, "must") })
	return !limited || is("mustBe", 0) || is("mustBeLessOrEqualTo", 0) || (is("mustBeLessThan", 1) && !strings.EqualFold(text(n, "unit"), "percent"))
}

func (o *odcs) metric(n *yamldoc.Node, s subject, metric string) {
	valid, pattern := cmp.Or(n.Find("arguments", "validValues"), n.Child("validValues")), n.Find("arguments", "pattern")
	missing := n.Find("arguments", "missingValues")
	switch o.checkArguments(n, metric, valid, missing); {
	case metric == "nullValues":
		o.rule(n, s, metric, s.present(), "must not be null")
	case metric == "missingValues" && missing == nil:
		o.rule(n, s, metric, s.present()+" && dyn("+s.value+") != ''", "must not be null or empty")
	case metric == "missingValues":
		s, condition := oneOf(s, missing)
		check := s.holds("!(" + condition + ")")
		if slices.ContainsFunc(missing.Items(), func(item *yamldoc.Node) bool { return item.Kind == yamldoc.Null }) {
			check = s.present() + " && (" + check + ")"
		}
		o.rule(n, s, metric, check, "must be none of "+list(missing))
	case valid == nil && pattern == nil:
		o.skip(n, "%s of %s has neither validValues nor a pattern", metric, s)
	default:
		if valid != nil {
			s, condition := oneOf(s, valid)
			o.rule(n, s, metric, s.holds(condition), "must be one of "+list(valid))
		}
		if pattern == nil {
			return
		}
		if condition, ok := o.matches(pattern, s); ok {
			o.rule(n, s, metric, s.holds(condition), "must match "+pattern.Text)
		}
	}
}

func (o *odcs) checkArguments(n *yamldoc.Node, metric string, lists ...*yamldoc.Node) {
	switch arguments := n.Child("arguments"); {
	case arguments == nil || arguments.Kind == yamldoc.Null:
	case metrics[metric] == nil && len(arguments.Children) > 0:
		o.Addf(arguments.Pos, "%s takes no arguments", metric)
	default:
		o.keys(arguments, metrics[metric])
	}
	for _, values := range lists {
		if values != nil {
			o.Mistakes = append(o.Mistakes, yamldoc.Decode(values, new([]string))...)
		}
	}
}
