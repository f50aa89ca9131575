package contract

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/spell"
)

func isODCS(doc *yamldoc.Node) bool {
	return doc.Child("apiVersion") != nil || doc.Child("kind") != nil
}

// An odcs turns a file of the Open Data Contract Standard into a Contract. Each demand
// on data becomes a field or a rule, or else is listed in Unjudged.
type odcs struct {
	*Contract
	yamldoc.Mistakes
}

// The keys of the standard, v3.0 and v3.1. Another is a slip that could hide a demand.
var (
	sharedKeys   = "authoritativeDefinitions customProperties description id name tags "
	elementKeys  = sharedKeys + "businessName logicalType physicalName physicalType properties quality relationships "
	contractKeys = strings.Fields(sharedKeys + "apiVersion contractCreatedTs dataProduct domain kind price roles schema servers " +
		"slaDefaultElement slaProperties status support team tenant version")
	objectKeys   = strings.Fields(elementKeys + "dataGranularityDescription")
	propertyKeys = strings.Fields(elementKeys + "classification criticalDataElement encryptedName examples items logicalTypeOptions " +
		"partitionKeyPosition partitioned primaryKey primaryKeyPosition required transformDescription transformLogic transformSourceObjects unique")
)

func (c *Contract) readODCS(doc *yamldoc.Node, object string, topics []string) yamldoc.Mistakes {
	o := &odcs{Contract: c}
	if kind := text(doc, "kind"); !strings.EqualFold(kind, "DataContract") {
		o.Addf(doc.Locate("kind"), "the kind of an ODCS file must be DataContract, not %q", kind)
	}
	if version := text(doc, "apiVersion"); !strings.HasPrefix(strings.TrimLeft(version, "vV")+".", "3.") {
		o.Addf(doc.Locate("apiVersion"), "this reprise reads ODCS v3, not %q; convert the file", version)
	}
	if o.Mistakes != nil {
		return o.Mistakes
	}
	o.keys(doc, contractKeys)
	c.Name, c.Owner = cmp.Or(text(doc, "name"), text(doc, "id")), owner(doc)
	c.Description = cmp.Or(text(doc, "description", "purpose"), text(doc, "description"))
	c.doc = &yamldoc.Node{Kind: yamldoc.Map, Pos: doc.Pos}
	if own := custom(doc, "reprise"); own != nil {
		o.Mistakes = append(o.Mistakes, c.read(own)...)
	}
	c.file = &odcsFile{root: doc, bare: c.clone()}
	o.object(o.choose(doc, object, topics))
	return o.Mistakes
}

// object reads one, which may be nil, and the levels of service that hold for all.
func (o *odcs) object(n *yamldoc.Node) {
	if n != nil {
		o.Schema.object = n
		o.keys(n, objectKeys)
		o.properties(n, subject{value: "event"})
		o.demands(n, subject{value: "event"})
	}
	for _, level := range items(o.file.root, "slaProperties") {
		o.skip(level, "%s of %s is a level of service", text(level, "property"), strings.TrimSpace(text(level, "value")+" "+text(level, "unit")))
	}
}

func (o *odcs) keys(n *yamldoc.Node, known []string) {
	if o.wantMapping(n) {
		o.CheckKeys(n, known)
	}
}

func (o *odcs) wantMapping(n *yamldoc.Node) bool {
	if n.Kind != yamldoc.Map {
		o.Addf(n.Pos, "this must be a mapping of keys to values, not %s", n.Kind)
	}
	return n.Kind == yamldoc.Map
}

// skip lists a demand that is not enforced.
func (o *odcs) skip(n *yamldoc.Node, format string, args ...any) {
	o.list(n, format, args...)
	d := demand{summary: fmt.Sprintf(format, args...)}
	if n.Child("properties") == nil { // which are judged
		terms, _ := json.Marshal(literal(n)) // it holds only what JSON can
		d.terms = string(terms)
	}
	o.skipped = append(o.skipped, d)
}

func (o *odcs) list(n *yamldoc.Node, format string, args ...any) {
	o.Unjudged = append(o.Unjudged, n.Pos.String()+": "+fmt.Sprintf(format, args...))
}

func (o *odcs) flag(n *yamldoc.Node, key string) (set bool) {
	if given := n.Child(key); given != nil {
		o.Mistakes = append(o.Mistakes, yamldoc.Decode(given, &set)...)
	}
	return set
}

// owner returns the team's name, or else its owner. Before v3.1 a team is only its members.
func owner(doc *yamldoc.Node) string {
	if name := text(doc, "team", "name"); name != "" {
		return name
	}
	for _, member := range slices.Concat(items(doc, "team"), items(doc, "team", "members")) {
		if strings.Contains(strings.ToLower(text(member, "role")), "owner") && text(member, "dateOut") == "" {
			return cmp.Or(text(member, "name"), text(member, "username"))
		}
	}
	return ""
}

// custom returns the value of one of n's custom properties, or nil.
func custom(n *yamldoc.Node, name string) *yamldoc.Node {
	for _, property := range items(n, "customProperties") {
		if strings.EqualFold(text(property, "property"), name) {
			return property.Child("value")
		}
	}
	return nil
}

// logicalTypes gives what a schema may have for each of the standard's types. Whether
// a value may be null is for a rule to say.
var logicalTypes = map[string][]string{
	"":          nil,
	"string":    {"string", "enum", "uuid", "bytes", "fixed", "null"},
	"integer":   {"integer", "null"},
	"number":    {"number", "null"},
	"boolean":   {"boolean", "null"},
	"date":      {"date", "timestamp", "string", "null"}, // v3.0 has no timestamp
	"timestamp": {"timestamp", "string", "long", "null"},
	"time":      {"time", "string", "null"},
	"object":    {"record", "map", "null"},
	"array":     {"array", "null"},
}

func (o *odcs) properties(n *yamldoc.Node, parent subject) {
	var key []string
	for _, property := range items(n, "properties") {
		name := cmp.Or(text(property, "physicalName"), text(property, "name"))
		if name == "" {
			o.Addf(property.Pos, "a property needs a name")
			continue
		}
		s := parent.field(name)
		if o.property(property, s); o.flag(property, "primaryKey") {
			key = append(key, s.path)
		}
		if o.flag(property, "required") {
			o.rule(property.Child("required"), s, "required", s.present(), "is required")
		}
	}
	if key != nil && !slices.Equal(slices.Sorted(slices.Values(key)), slices.Sorted(slices.Values(o.Identity.Key))) {
		o.skip(n, "the primary key (%s) is of the whole data set; identity would drop its repeats", strings.Join(key, ", "))
	}
}

func (o *odcs) property(n *yamldoc.Node, s subject) {
	o.keys(n, propertyKeys)
	logical := strings.ToLower(text(n, "logicalType"))
	types, known := logicalTypes[logical]
	if !known {
		o.Addf(n.Locate("logicalType"), "there is no logicalType %q; %s", logical, spell.Suggest(logical, slices.Sorted(maps.Keys(logicalTypes))[1:]))
	}
	o.Schema.add(n.Pos, s.path, text(n, "description"), types)
	labels := append(items(n, "tags"), items(n, "classification")...)
	if _, masked := o.PII[s.path]; !masked && slices.ContainsFunc(labels, isPII) {
		if o.PII == nil {
			o.PII = map[string]string{}
		}
		o.PII[s.path] = Keep
	}
	if o.flag(n, "unique") {
		o.skip(n.Child("unique"), "that %s is unique is true of the whole data set or not at all", s.path)
	}
	if options := n.Child("logicalTypeOptions"); options != nil && options.Kind != yamldoc.Null && o.wantMapping(options) {
		for _, option := range options.Children {
			o.option(option, options, s, logical)
		}
	}
	o.demands(n, s)
	o.properties(n, s)
	if item := n.Child("items"); item != nil {
		o.property(item, s.item())
	}
}

func isPII(label *yamldoc.Node) bool {
	return slices.Contains([]string{"pii", "pii:true", "personal"}, strings.ToLower(label.Text))
}

// demands reads what objects and properties both can have.
func (o *odcs) demands(n *yamldoc.Node, s subject) {
	if own := custom(n, "reprise"); own != nil {
		o.Addf(own.Pos, "the custom property reprise is read only at the top of the file; move it there, with whole paths, like {pii: {email: hash}}")
	}
	for _, check := range items(n, "quality") {
		o.quality(check, s)
	}
	for _, link := range items(n, "relationships") {
		o.skip(link, "a relationship of %s needs another data set", s)
	}
}
