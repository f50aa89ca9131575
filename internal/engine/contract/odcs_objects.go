package contract

import (
	"maps"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
)

// An odcsFile is what the objects of an ODCS file have in common.
type odcsFile struct {
	root *yamldoc.Node
	bare Contract // before any object is read into it
}

// choose returns the object that is named, or is named after a topic, or is a topic, or is first.
func (o *odcs) choose(doc *yamldoc.Node, name string, topics []string) *yamldoc.Node {
	objects := items(doc, "schema")
	called := func(name string) int {
		return slices.IndexFunc(objects, func(n *yamldoc.Node) bool {
			return name != "" && (name == text(n, "name") || name == text(n, "physicalName"))
		})
	}
	i := called(name)
	if name != "" && i < 0 {
		o.Addf(doc.Locate("schema"), "no object is named %q", name)
		return nil
	}
	for _, topic := range topics {
		if i < 0 {
			i = called(topic)
		}
	}
	if o.Chosen = i >= 0; !o.Chosen {
		i = max(slices.IndexFunc(objects, func(n *yamldoc.Node) bool { return strings.EqualFold(text(n, "physicalType"), "topic") }), 0)
	}
	for j, other := range objects {
		if j != i {
			o.list(other, "object %s is not the one in force; #%[1]s after the file's name chooses it", text(other, "name"))
		}
	}
	if len(objects) == 0 {
		return nil
	}
	return objects[i]
}

// Object returns the name of the ODCS object in force.
func (c *Contract) Object() string {
	if c.Schema.object == nil {
		return ""
	}
	return text(c.Schema.object, "name")
}

// OtherObjects returns the names of those that are not in force.
func (c *Contract) OtherObjects() (names []string) {
	if c.file == nil {
		return nil
	}
	for _, n := range items(c.file.root, "schema") {
		if n != c.Schema.object {
			names = append(names, text(n, "name"))
		}
	}
	return names
}

// Objects returns each object of an ODCS file as a contract of its own, and for another
// file, nothing. The error is yamldoc.Mistakes.
func (c *Contract) Objects() (all []*Contract, err error) {
	if c.file == nil {
		return nil, nil
	}
	o := &odcs{}
	for _, n := range items(c.file.root, "schema") {
		own := c.file.bare.clone()
		own.file, o.Contract = c.file, &own
		o.object(n)
		all = append(all, &own)
	}
	return all, o.Err()
}

// clone copies what the reading of an object adds to.
func (c *Contract) clone() Contract {
	d := *c
	d.Rules, d.rulePos, d.PII = slices.Clone(c.Rules), slices.Clone(c.rulePos), maps.Clone(c.PII)
	d.Schema.Fields, d.Schema.at, d.Schema.Docs = slices.Clone(c.Schema.Fields), slices.Clone(c.Schema.at), maps.Clone(c.Schema.Docs)
	return d
}
