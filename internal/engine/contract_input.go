package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/contract"
	"github.com/reprise-stream/reprise/internal/engine/schemafile"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/upcast"
)

// Schemas says where [CheckContract] and [LintContract] find schemas.
type Schemas struct {
	File    string   // a contract's real schema, in place of the one that it declares
	Include []string // folders for Protobuf's imports
	Subject string
	Cluster Cluster // of which only the registry is used
}

// A revision is one version of an event: a schema, a contract, or a contract with its real schema.
type revision struct {
	name     string           // as messages call it
	label    string           // in its subject, if it has one
	schema   *registry.Schema // for a contract alone, one that agrees with it
	contract *contract.Contract
	declared bool // it is a contract alone
}

func (r revision) forCompare() upcast.Schema {
	if r.declared {
		return r.contract.Schema.ForCompare()
	}
	return source.ForUpcast(r.schema)
}

// isContract goes by a file's name, and for JSON, by a key that no schema has at its top.
func isContract(path string) bool {
	if _, err := os.Stat(path); err != nil {
		return strings.Contains(path, "#")
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".yaml", ".yml":
		return true
	case ".avsc", ".proto":
		return false
	}
	doc, err := yamldoc.Read(path)
	has := func(key string) bool { return doc.Child(key) != nil }
	return err == nil && !slices.ContainsFunc([]string{"type", "$schema", "properties"}, has) &&
		slices.ContainsFunc([]string{"apiVersion", "schema", "owner", "rules"}, has)
}

// revision reads a file. If that is a contract, schemaFile may name its real schema.
func (s Schemas) revision(path, schemaFile string) (r revision, err error) {
	r.name = path
	switch {
	case !isContract(path) && schemaFile != "":
		return r, fault.Refusedf("--schema gives a contract its schema, and %s is no contract", path)
	case !isContract(path):
		r.schema, err = s.read(path)
		return r, err
	}
	if r.contract, err = contract.Load(path, strings.TrimSuffix(s.Subject, "-value")); err != nil {
		return r, fault.Refusedf("%w", err)
	}
	if schemaFile != "" {
		r.schema, err = s.read(schemaFile)
		return r, err
	}
	if len(r.contract.Schema.Fields) == 0 {
		return r, fault.WithHint(fault.Refusedf("%s has no schema to compare", path), "name the schema's own file; for the new version, --schema FILE does that too")
	}
	r.declared = true
	r = r.with(r.contract)
	return r, usable(path, r.schema)
}

// with returns r with c in force.
func (r revision) with(c *contract.Contract) revision {
	if r.contract = c; r.declared {
		text, _ := c.Schema.Avro() // a type that only a real schema defines is compared by its name
		r.schema = registry.NewSchema(registry.Avro, text, nil)
	}
	return r
}

// alignFormats takes a file that could be Avro or JSON Schema for the latter, if another revision is.
func alignFormats(revisions []revision) {
	if !slices.ContainsFunc(revisions, func(r revision) bool { return r.schema.Type == registry.JSON }) {
		return
	}
	for i, r := range revisions {
		if r.label == "" && r.contract == nil && schemafile.FitsEither(r.name, r.schema) {
			revisions[i].schema = registry.NewSchema(registry.JSON, r.schema.Text, nil)
		}
	}
}

func (s Schemas) read(path string) (*registry.Schema, error) {
	schema, err := schemafile.Read(path, "", s.Include)
	if err != nil {
		return nil, fault.Refusedf("%w", err)
	}
	return schema, usable(path, schema)
}

func usable(name string, schema *registry.Schema) (err error) {
	if schema.Type == registry.Protobuf { // which need declare no message
		_, err = upcast.Messages(source.ForUpcast(schema))
	} else {
		_, err = upcast.Validate(source.ForUpcast(schema))
	}
	if err != nil {
		return fault.Refusedf("%s: %w", name, err)
	}
	return nil
}

// registered returns the registry, and the versions of the Subject, of which there must be some.
func (s Schemas) registered(ctx context.Context) (*registry.Client, []revision, error) {
	client, err := s.Cluster.registry()
	if err != nil || s.Subject == "" {
		return client, nil, err
	}
	if client == nil {
		return nil, nil, errNoRegistryFor(s.Subject)
	}
	revisions, err := revisionsOf(ctx, client, s.Subject)
	if err == nil && revisions == nil {
		err = fault.WithHint(fault.Refusedf("subject %s has no versions at %s", s.Subject, client), "check its name; that of a topic's values ends in -value")
	}
	return client, revisions, err
}

// revisionsOf leaves out deleted versions, as a registry does when it judges a new one.
func revisionsOf(ctx context.Context, client *registry.Client, subject string) (revisions []revision, err error) {
	versions, err := client.Versions(ctx, subject)
	for _, v := range versions {
		if !v.Deleted {
			revisions = append(revisions, revision{name: fmt.Sprintf("version %d of subject %s", v.Version, subject), label: strconv.Itoa(v.Version), schema: v.Schema})
		}
	}
	return revisions, err
}

// ContractPage returns the contract at path as a Markdown page.
func ContractPage(path string) (string, error) {
	c, err := contract.Load(path)
	if err != nil {
		return "", fault.Refusedf("%w", err)
	}
	return c.Markdown(filepath.Base(path)), nil
}
