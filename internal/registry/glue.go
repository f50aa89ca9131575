package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/retry"
)

// glue is one registry of AWS Glue's. A subject is what Glue calls a schema.
type glue struct {
	link     *link
	registry string
	versions memory[string, glueReply] // the available ones, by id
}

const (
	glueAvailable = "AVAILABLE"
	glueDefault   = "BACKWARD" // the compatibility that Glue's serializers give a new schema
)

func (g *glue) Ping(ctx context.Context) error {
	_, err := g.do(ctx, "GetRegistry", glueRequest{RegistryID: glueID{RegistryName: g.registry}})
	switch {
	case errors.Is(err, ErrNotFound):
		return fault.WithHint(fault.Refusedf("there is no registry %s", g.link), "check its name, the region, and the account that the credentials belong to")
	case errors.Is(err, errForbidden): // Glue's serializers do without this permission
		return nil
	}
	return err
}

func (g *glue) forget() { g.versions.clear() }

func (*glue) Roster(context.Context) (*Roster, error) { return nil, errors.ErrUnsupported }

func (*glue) Retire(context.Context, Use) error { return errors.ErrUnsupported }

func (g *glue) fetch(ctx context.Context, id string) (reply glueReply, err error) {
	reply, known := g.versions.get(id)
	if !known {
		if reply, err = g.do(ctx, "GetSchemaVersion", glueRequest{SchemaVersionID: id}); reply.Status == glueAvailable {
			g.versions.put(id, reply)
		}
	}
	return reply, err
}

func (r glueReply) version(subject string) (Version, error) {
	id, ok := framing.ParseID("glue:" + r.SchemaVersionID)
	if !ok || r.SchemaDefinition == "" {
		return Version{}, errors.New("the reply is not a schema version of Glue's")
	}
	return Version{Use: Use{Subject: subject, Version: r.VersionNumber}, ID: id, Schema: NewSchema(r.DataFormat, r.SchemaDefinition, nil)}, nil
}

// schema finds a version in any of the account's registries, as Glue's deserializers do.
func (g *glue) schema(ctx context.Context, id framing.ID) (*Schema, error) {
	reply, err := g.fetch(ctx, id.Bare())
	if err != nil {
		return nil, err
	}
	v, err := reply.version("")
	return v.Schema, err
}

func (g *glue) Uses(ctx context.Context, id framing.ID) ([]Use, error) {
	reply, err := g.fetch(ctx, id.Bare())
	if _, name, own := strings.Cut(reply.SchemaArn, ":schema/"+g.registry+"/"); own {
		return []Use{{Subject: name, Version: reply.VersionNumber}}, nil
	}
	return nil, unlessMissing(err)
}

// find returns the schema that a subject stands for. Glue's Java serializers name it
// after the topic alone, so "orders" serves for "orders-value" if there is no such schema.
func (g *glue) find(ctx context.Context, subject string) (glueID, glueReply, error) {
	for _, name := range slices.Compact([]string{subject, strings.TrimSuffix(subject, framing.Value.Subject(""))}) {
		if !glueName.MatchString(name) {
			continue
		}
		id := glueID{RegistryName: g.registry, SchemaName: name}
		if reply, err := g.do(ctx, "GetSchema", glueRequest{SchemaID: id}); !errors.Is(err, ErrNotFound) {
			return id, reply, inSubject(subject, err)
		}
	}
	return glueID{}, glueReply{}, inSubject(subject, ErrNotFound)
}

// list returns the available versions in order, without their definitions. Glue also
// numbers those that failed its compatibility check, which no record can have.
func (g *glue) list(ctx context.Context, subject string) (listed []glueReply, err error) {
	id, _, err := g.find(ctx, subject)
	for page, more := (glueReply{}), true; err == nil && more; more = page.NextToken != "" {
		page, err = g.do(ctx, "ListSchemaVersions", glueRequest{SchemaID: id, MaxResults: 100, NextToken: page.NextToken})
		listed, err = append(listed, page.Schemas...), inSubject(subject, err)
	}
	slices.SortFunc(listed, func(a, b glueReply) int { return a.VersionNumber - b.VersionNumber })
	return slices.DeleteFunc(listed, func(r glueReply) bool { return r.Status != glueAvailable }), err
}

func (g *glue) Versions(ctx context.Context, subject string) ([]Version, error) {
	listed, err := g.list(ctx, subject)
	if err != nil {
		return nil, unlessMissing(err)
	}
	versions := make([]Version, len(listed))
	for i, entry := range listed {
		if versions[i], err = g.versionByID(ctx, subject, entry.SchemaVersionID); err != nil {
			return nil, err
		}
	}
	return versions, nil
}

func (g *glue) versionByID(ctx context.Context, subject, id string) (Version, error) {
	reply, err := g.fetch(ctx, id)
	if err != nil {
		return Version{}, inSubject(subject, err)
	}
	return reply.version(subject)
}

func (g *glue) Version(ctx context.Context, use Use) (Version, error) {
	listed, err := g.list(ctx, use.Subject)
	if i := slices.IndexFunc(listed, func(r glueReply) bool { return r.VersionNumber == use.Version }); i >= 0 {
		return g.versionByID(ctx, use.Subject, listed[i].SchemaVersionID)
	}
	return Version{}, cmp.Or(err, use.missing())
}

func (g *glue) Latest(ctx context.Context, subject string) (int, error) {
	listed, err := g.list(ctx, subject)
	if err != nil || len(listed) == 0 {
		return 0, cmp.Or(err, inSubject(subject, ErrNotFound))
	}
	return listed[len(listed)-1].VersionNumber, nil
}

// Compatibility takes the usual level for a global one, which Glue does not have.
func (g *glue) Compatibility(ctx context.Context, subject string) (level string, own bool, err error) {
	_, reply, err := g.find(ctx, subject)
	level = strings.Replace(reply.Compatibility, "_ALL", "_TRANSITIVE", 1)
	return level, level != "" && level != glueDefault, unlessRefused(ctx, err)
}

func (g *glue) SetCompatibility(ctx context.Context, subject, level string) error {
	id, reply, err := g.find(ctx, subject)
	if err == nil {
		level = strings.Replace(cmp.Or(level, glueDefault), "_TRANSITIVE", "_ALL", 1)
		_, err = g.do(ctx, "UpdateSchema", glueRequest{SchemaID: id, Compatibility: level, SchemaVersionNumber: glueNumber{reply.SchemaCheckpoint}})
	}
	return unlessMissing(err)
}

func (g *glue) Lookup(ctx context.Context, subject string, s *Schema) (Version, error) {
	id, _, err := g.find(ctx, subject)
	if err != nil {
		return Version{}, err
	}
	reply, err := g.do(ctx, "GetSchemaByDefinition", glueRequest{SchemaID: id, SchemaDefinition: s.Text})
	if err != nil || reply.Status != glueAvailable || reply.DataFormat != s.Type || len(s.References) > 0 {
		return Version{}, inSubject(subject, cmp.Or(err, ErrNotFound))
	}
	return g.versionByID(ctx, subject, reply.SchemaVersionID)
}

func (g *glue) Compatible(ctx context.Context, subject string, s *Schema) (ok bool, reasons []string, err error) {
	if why := glueObjection(subject, s); why != "" {
		return false, []string{why}, nil
	}
	_, reply, err := g.find(ctx, subject)
	if err == nil && reply.DataFormat != s.Type {
		return false, []string{"its versions are " + reply.DataFormat}, nil
	}
	return true, nil, unlessMissing(err)
}

func glueObjection(subject string, s *Schema) string {
	switch {
	case len(s.References) > 0:
		return "a schema in Glue cannot refer to others"
	case !glueName.MatchString(subject):
		return "a name in Glue has at most 255 letters, digits and -_$#. characters"
	}
	return ""
}

func (g *glue) Register(ctx context.Context, subject string, s *Schema) (Version, error) {
	if v, err := g.Lookup(ctx, subject, s); !errors.Is(err, ErrNotFound) {
		return v, err
	}
	id, err := g.add(ctx, subject, s)
	if err == nil {
		err = g.await(ctx, id)
	}
	if err != nil {
		return Version{}, fmt.Errorf("registering a schema under subject %s: %w", subject, err)
	}
	return g.versionByID(ctx, subject, id)
}

// add returns the id of the new version.
func (g *glue) add(ctx context.Context, subject string, s *Schema) (string, error) {
	if why := glueObjection(subject, s); why != "" {
		return "", errors.New(why)
	}
	id, _, err := g.find(ctx, subject)
	if errors.Is(err, ErrNotFound) {
		reply, refusal := g.do(ctx, "CreateSchema", glueRequest{
			RegistryID: glueID{RegistryName: g.registry}, SchemaName: subject, DataFormat: s.Type, Compatibility: glueDefault, SchemaDefinition: s.Text,
		})
		if refusal == nil {
			return reply.SchemaVersionID, nil
		}
		// A rival may have created it, or an attempt that lost only its reply.
		if id, _, err = g.find(ctx, subject); err != nil {
			return "", cmp.Or(g.Ping(ctx), refusal)
		}
	}
	if err != nil {
		return "", err
	}
	reply, err := g.do(ctx, "RegisterSchemaVersion", glueRequest{SchemaID: id, SchemaDefinition: s.Text})
	return reply.SchemaVersionID, err
}

// await waits for the compatibility check, which Glue makes after it has answered.
func (g *glue) await(ctx context.Context, id string) error {
	for backoff := (retry.Backoff{Patience: time.Minute}); ; {
		switch reply, err := g.fetch(ctx, id); {
		case err != nil || reply.Status == glueAvailable:
			return err
		case reply.Status != "PENDING":
			return fault.WithHint(fmt.Errorf("it failed Glue's compatibility check, and stays there as version %d with status %s", reply.VersionNumber, reply.Status),
				"use another subject (target.subject), or change the schema's compatibility in Glue and delete that version")
		case !backoff.Wait(ctx):
			return cmp.Or(ctx.Err(), errors.New("it is still pending in Glue; run the command again"))
		}
	}
}
