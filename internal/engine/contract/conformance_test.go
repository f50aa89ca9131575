//go:build conformance

package contract

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/upcast"
)

// TestConformanceODCS loads each object of the standard's examples. Its rules must
// compile, and each of its demands must be a rule or be listed as not judged.
func TestConformanceODCS(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(os.Getenv("REPRISE_TEST_DATA"), "odcs/examples/*/*.odcs.yaml"))
	if len(files) != 17 {
		t.Fatalf("found %d examples of 17; run make conformance DATA=path", len(files))
	}
	var rules, unjudged int
	for _, file := range files {
		doc, err := yamldoc.Read(file)
		if err != nil {
			t.Fatal(err)
		}
		objects := map[string]*yamldoc.Node{file: {}}
		for i, object := range items(doc, "schema") {
			if objects[file+"#"+text(object, "name")] = object; i == 0 {
				objects[file] = object
			}
		}
		for path, object := range objects {
			c, err := Load(path)
			if err != nil {
				t.Error(err)
				continue
			}
			rules, unjudged = rules+len(c.Rules), unjudged+len(c.Unjudged)
			for _, demand := range append(demandsOf(object), items(doc, "slaProperties")...) {
				if !c.accountsFor(demand) {
					t.Errorf("%s is neither enforced nor listed", demand.Pos)
				}
			}
			schema, _ := json.Marshal(jsonSchemaOf(object))
			version := upcast.Version{Label: "1", Schema: upcast.Schema{Format: "JSON", Text: string(schema)}}
			if _, err := upcast.Compile(upcast.Spec{Versions: []upcast.Version{version}, To: "1", Contract: c.Spec()}); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
	if t.Logf("%d rules, and %d demands that are not judged", rules, unjudged); rules == 0 || unjudged == 0 {
		t.Fail()
	}
}

// demandsOf returns what an object or a property demands of data, at any depth.
func demandsOf(n *yamldoc.Node) []*yamldoc.Node {
	demands := slices.Concat(items(n, "quality"), items(n, "relationships"))
	for _, flag := range []string{"required", "unique"} {
		if text(n, flag) == "true" {
			demands = append(demands, n.Child(flag))
		}
	}
	if options := n.Child("logicalTypeOptions"); options != nil {
		demands = append(demands, slices.DeleteFunc(slices.Clone(options.Children), func(option *yamldoc.Node) bool { return option.Key == "defaultTimezone" })...)
	}
	for _, inner := range slices.Concat(items(n, "properties"), items(n, "items")) {
		demands = append(demands, demandsOf(inner)...)
	}
	return demands
}

func (c *Contract) accountsFor(n *yamldoc.Node) bool {
	listed := slices.ContainsFunc(c.Unjudged, func(line string) bool { return strings.HasPrefix(line, n.Pos.String()+": ") })
	return listed || slices.Contains(c.rulePos, n.Pos) || slices.ContainsFunc(n.Children, c.accountsFor)
}

// jsonSchemaOf returns a schema that a topic with such an object could have.
func jsonSchemaOf(n *yamldoc.Node) map[string]any {
	properties := map[string]any{}
	for _, name := range items(n, "logicalTypeOptions", "required") {
		properties[name.Text] = map[string]any{}
	}
	for _, property := range items(n, "properties") {
		properties[cmp.Or(text(property, "physicalName"), text(property, "name"))] = jsonSchemaOf(property)
	}
	switch logical := text(n, "logicalType"); {
	case len(properties) > 0:
		return map[string]any{"type": "object", "properties": properties}
	case n.Child("items") != nil:
		return map[string]any{"type": "array", "items": jsonSchemaOf(n.Child("items"))}
	case slices.Contains([]string{"", "date", "time", "timestamp"}, logical):
		return map[string]any{"type": "string"}
	default:
		return map[string]any{"type": logical}
	}
}
