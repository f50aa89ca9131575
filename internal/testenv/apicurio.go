package testenv

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Apicurio is a mock of versions 2 and 3 of Apicurio Registry's API, over one store.
// A version's global id is never its content's id, though it is often another's. Lists
// have one entry a page. An artifact that has a rule refuses the word "incompatible".
type Apicurio struct {
	*httptest.Server

	mu       sync.Mutex
	contents []apicurioContent // from id 1
	versions []ApicurioVersion
	rules    map[[2]string]string
}

// An ApicurioVersion is one version of an artifact.
type ApicurioVersion struct {
	Group, Artifact, Type, Version string
	GlobalID, ContentID            int
}

type apicurioContent struct {
	Content    string
	References json.RawMessage
}

// FakeApicurio starts a mock on loopback.
func FakeApicurio(tb testing.TB) *Apicurio {
	a, mux := &Apicurio{rules: map[[2]string]string{}}, http.NewServeMux()
	const artifact = "/groups/{group}/artifacts/{artifact}"
	for route, answer := range map[string]func(*http.Request) (int, any){
		"GET /ids/{kind}/{id}": a.content, "GET /ids/{kind}/{id}/references": a.content,
		"GET /search/artifacts": a.list, "GET " + artifact + "/versions": a.list,
		"POST /groups/{group}/artifacts": a.create, "PUT " + artifact + "/test": a.create,
		"POST " + artifact + "/rules": a.rule, " " + artifact + "/rules/COMPATIBILITY": a.rule,
	} {
		mux.HandleFunc(strings.Replace(route, " ", " /apis/registry/{api}", 1), func(w http.ResponseWriter, r *http.Request) {
			a.mu.Lock()
			defer a.mu.Unlock()
			status, reply := answer(r)
			w.WriteHeader(status)
			if text, ok := reply.(string); status >= http.StatusBadRequest {
				reply = map[string]string{"name": text, "title": text}
			} else if ok {
				_, _ = io.WriteString(w, text) // the client may have gone
				return
			}
			_ = json.NewEncoder(w).Encode(reply)
		})
	}
	a.Server = httptest.NewServer(mux)
	tb.Cleanup(a.Close)
	return a
}

// Add registers a version in the default group.
func (a *Apicurio) Add(artifact, artifactType, text string) ApicurioVersion {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.add("default", artifact, artifactType, apicurioContent{Content: text})
}

// Versions returns those of an artifact in the default group.
func (a *Apicurio) Versions(artifact string) []ApicurioVersion {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.of("default", artifact)
}

func (a *Apicurio) of(group, artifact string) []ApicurioVersion {
	return slices.DeleteFunc(slices.Clone(a.versions), func(v ApicurioVersion) bool { return v.Group != group || v.Artifact != artifact })
}

func (a *Apicurio) add(group, artifact, artifactType string, c apicurioContent) ApicurioVersion {
	i := slices.IndexFunc(a.contents, func(o apicurioContent) bool {
		return o.Content == c.Content && slices.Equal(o.References, c.References)
	})
	if i < 0 {
		i, a.contents = len(a.contents), append(a.contents, c)
	}
	v := ApicurioVersion{group, artifact, artifactType, strconv.Itoa(len(a.of(group, artifact)) + 1), len(a.versions) + 2, i + 1}
	a.versions = append(a.versions, v)
	return v
}

func (v ApicurioVersion) has(kind, id string) bool {
	return (kind == "globalId" && id == strconv.Itoa(v.GlobalID)) || (kind == "contentId" && id == strconv.Itoa(v.ContentID))
}

func (a *Apicurio) content(r *http.Request) (int, any) {
	i := slices.IndexFunc(a.versions, func(v ApicurioVersion) bool {
		return v.has(strings.TrimSuffix(r.PathValue("kind"), "s"), r.PathValue("id"))
	})
	if i < 0 {
		return http.StatusNotFound, "ContentNotFoundException"
	}
	c := a.contents[a.versions[i].ContentID-1]
	if strings.HasSuffix(r.URL.Path, "/references") {
		return http.StatusOK, cmp.Or(string(c.References), "[]")
	}
	return http.StatusOK, c.Content
}

func (a *Apicurio) list(r *http.Request) (int, any) {
	query, name, found := r.URL.Query(), "versions", a.of(r.PathValue("group"), r.PathValue("artifact"))
	if r.PathValue("artifact") == "" {
		name, found = "artifacts", slices.DeleteFunc(slices.Clone(a.versions), func(v ApicurioVersion) bool {
			return !v.has("globalId", query.Get("globalId")) && !v.has("contentId", query.Get("contentId"))
		})
	} else if len(found) == 0 {
		return http.StatusNotFound, "ArtifactNotFoundException"
	}
	idField, typeField := "id", "type"
	if r.PathValue("api") == "v3" {
		idField, typeField = "artifactId", "artifactType"
	}
	var page []map[string]any
	if i, _ := strconv.Atoi(query.Get("offset")); i < len(found) {
		v := found[i]
		page = append(page, map[string]any{idField: v.Artifact, typeField: v.Type, "groupId": v.Group})
		if name == "versions" {
			page[0] = map[string]any{typeField: v.Type, "version": v.Version, "globalId": v.GlobalID, "contentId": v.ContentID, "state": "ENABLED"}
		}
	}
	return http.StatusOK, map[string]any{"count": len(found), name: page}
}

func (a *Apicurio) create(r *http.Request) (int, any) {
	var in struct {
		apicurioContent
		ArtifactID, ArtifactType string
		FirstVersion             struct{ Content apicurioContent }
	}
	body, _ := io.ReadAll(r.Body)
	switch err := json.Unmarshal(body, &in); {
	case r.Method == http.MethodPut:
		in.ArtifactID, in.Content = r.PathValue("artifact"), string(body)
	case err != nil:
		return http.StatusBadRequest, "BadRequestException"
	case r.PathValue("api") == "v3":
		in.apicurioContent = in.FirstVersion.Content
	default:
		in.ArtifactID, in.ArtifactType = r.Header.Get("X-Registry-ArtifactId"), r.Header.Get("X-Registry-ArtifactType")
	}
	if level := a.rules[[2]string{r.PathValue("group"), in.ArtifactID}]; level != "" && level != "NONE" && strings.Contains(in.Content, "incompatible") {
		return http.StatusConflict, "RuleViolationException"
	}
	if r.Method == http.MethodPost && !r.URL.Query().Has("dryRun") {
		a.add(r.PathValue("group"), in.ArtifactID, in.ArtifactType, in.apicurioContent)
	}
	return http.StatusOK, struct{}{}
}

func (a *Apicurio) rule(r *http.Request) (int, any) {
	var in struct{ Config string }
	key := [2]string{r.PathValue("group"), r.PathValue("artifact")}
	switch {
	case r.Method != http.MethodPost && a.rules[key] == "":
		return http.StatusNotFound, "RuleNotFoundException"
	case r.Method != http.MethodGet:
		_ = json.NewDecoder(r.Body).Decode(&in) // a deletion has no body
		a.rules[key] = in.Config
	}
	return http.StatusOK, map[string]string{"config": a.rules[key]}
}
