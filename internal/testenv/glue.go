package testenv

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
)

// Glue is a mock of the schema registry in AWS Glue's API. Every registry exists but
// the one called "absent". Lists have one entry a page, and a later version is pending
// until it has been asked for; it then fails if it has the word "incompatible" and
// its schema has any compatibility.
type Glue struct {
	*httptest.Server

	mu       sync.Mutex
	levels   map[string]string // by ARN
	versions []*glueVersion
}

type glueVersion struct {
	ID               string `json:"SchemaVersionId"`
	SchemaArn        string
	SchemaDefinition string
	DataFormat       string
	VersionNumber    int
	Status           string
}

type glueRequest struct {
	RegistryID, SchemaID                                     struct{ RegistryName, SchemaName string }
	SchemaVersionID, SchemaName, SchemaDefinition, NextToken string
	DataFormat, Compatibility                                string
}

// FakeGlue starts a mock on loopback.
func FakeGlue(tb testing.TB) *Glue {
	g := &Glue{levels: map[string]string{}}
	g.Server = httptest.NewServer(http.HandlerFunc(g.serve))
	tb.Cleanup(g.Close)
	return g
}

func glueARN(registry, name string) string {
	return "arn:aws:glue:eu-west-1:123456789012:schema/" + registry + "/" + name
}

// Add registers a version, and returns its id.
func (g *Glue) Add(registry, name, format, text string) uuid.UUID {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.levels[glueARN(registry, name)] = "BACKWARD"
	return uuid.MustParse(g.add(glueARN(registry, name), format, text, "AVAILABLE").ID)
}

// IDs returns the ids of a schema's versions.
func (g *Glue) IDs(registry, name string) (ids []uuid.UUID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, v := range g.of(glueARN(registry, name)) {
		ids = append(ids, uuid.MustParse(v.ID))
	}
	return ids
}

func (g *Glue) add(arn, format, text, status string) *glueVersion {
	v := &glueVersion{ID: uuid.NewString(), SchemaArn: arn, SchemaDefinition: text, DataFormat: format, VersionNumber: len(g.of(arn)) + 1, Status: status}
	g.versions = append(g.versions, v)
	return v
}

func (g *Glue) of(arn string) []*glueVersion {
	return slices.DeleteFunc(slices.Clone(g.versions), func(v *glueVersion) bool { return v.SchemaArn != arn })
}

func (g *Glue) serve(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var in glueRequest
	var reply any
	failure := "InvalidInputException"
	if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/glue/aws4_request") {
		failure = "InvalidSignatureException"
	} else if r.Header.Get("Content-Type") == "application/x-amz-json-1.1" && json.NewDecoder(r.Body).Decode(&in) == nil {
		reply, failure = g.answer(strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue."), in), "EntityNotFoundException"
	}
	if reply == nil {
		w.WriteHeader(http.StatusBadRequest)
		reply = map[string]string{"__type": failure, "Message": "no"}
	}
	_ = json.NewEncoder(w).Encode(reply) // the client may have gone
}

// answer returns nil for what is not found.
func (g *Glue) answer(action string, in glueRequest) any {
	arn := glueARN(in.SchemaID.RegistryName, in.SchemaID.SchemaName)
	own := g.of(arn)
	same := slices.IndexFunc(own, func(v *glueVersion) bool { return v.SchemaDefinition == in.SchemaDefinition })
	switch {
	case in.RegistryID.RegistryName == "absent":
	case action == "GetRegistry":
		return struct{}{}
	case action == "GetSchemaVersion":
		return g.check(in.SchemaVersionID)
	case action == "CreateSchema":
		arn = glueARN(in.RegistryID.RegistryName, in.SchemaName)
		g.levels[arn] = in.Compatibility
		return map[string]string{"SchemaVersionId": g.add(arn, in.DataFormat, in.SchemaDefinition, "AVAILABLE").ID}
	case len(own) == 0:
	case action == "GetSchema":
		return map[string]any{"Compatibility": g.levels[arn], "DataFormat": own[0].DataFormat, "SchemaCheckpoint": 1}
	case action == "UpdateSchema":
		g.levels[arn] = in.Compatibility
		return struct{}{}
	case action == "ListSchemaVersions":
		i, _ := strconv.Atoi(in.NextToken)
		v := own[len(own)-1-i]
		page := map[string]any{"Schemas": []glueVersion{{ID: v.ID, VersionNumber: v.VersionNumber, Status: v.Status}}}
		if i+1 < len(own) {
			page["NextToken"] = strconv.Itoa(i + 1)
		}
		return page
	case same >= 0:
		return glueVersion{ID: own[same].ID, DataFormat: own[same].DataFormat, Status: own[same].Status}
	case action == "RegisterSchemaVersion":
		return glueVersion{ID: g.add(arn, own[0].DataFormat, in.SchemaDefinition, "PENDING").ID, Status: "PENDING"}
	}
	return nil
}

func (g *Glue) check(id string) any {
	i := slices.IndexFunc(g.versions, func(v *glueVersion) bool { return v.ID == id })
	if i < 0 {
		return nil
	}
	v, before := g.versions[i], *g.versions[i]
	if v.Status == "PENDING" {
		if v.Status = "AVAILABLE"; strings.Contains(v.SchemaDefinition, "incompatible") && g.levels[v.SchemaArn] != "NONE" {
			v.Status = "FAILURE"
		}
	}
	return before
}
