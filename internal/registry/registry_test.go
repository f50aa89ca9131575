package registry

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
)

func connect(t *testing.T, url string) *Client {
	c, err := New(Config{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// The value is sha256("4:AVRO8:\"string\"0:0:"). Archives and jobs store such hashes.
func TestHashNeverChanges(t *testing.T) {
	const want = "bd6beae107c745675bfdf49ee0ff222d7164f64ce1f614394b4711d41134c315"
	if got := NewSchema(Avro, `"string"`, nil).Hash; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	fetched, err := ParseSchema([]byte(`{"id":4,"subject":"a","version":2,"schemaType":"AVRO","schema":"\"string\"","metadata":null}`), nil)
	if err != nil || fetched.Hash != want {
		t.Errorf("a registry's copy has hash %v, %v; want %s", fetched, err, want)
	}
}

func TestRegisterRenumbersReferences(t *testing.T) {
	const (
		customer1 = `{"type":"record","name":"Customer","fields":[]}`
		customer2 = `{"type":"record","name":"Customer","fields":[{"name":"age","type":"int","default":0}]}`
		order     = `{"type":"record","name":"Order","fields":[{"name":"c","type":"Customer"}]}`
	)
	from, to := srfake.New(), srfake.New()
	defer from.Close()
	defer to.Close()
	from.SeedSchema("customer", 1, 1, sr.Schema{Schema: customer1})
	from.SeedSchema("customer", 2, 2, sr.Schema{Schema: customer2})
	from.SeedSchema("orders-value", 1, 3, sr.Schema{Schema: order, References: []sr.SchemaReference{{Name: "Customer", Subject: "customer", Version: 2}}})

	schema, err := connect(t, from.URL()).Schema(t.Context(), framing.Number(3))
	if err != nil {
		t.Fatal(err)
	}
	target := connect(t, to.URL())
	if _, err := target.Lookup(t.Context(), "copy-value", schema); !errors.Is(err, ErrNotFound) {
		t.Fatalf("Lookup before Register: %v", err)
	}
	v, err := target.Register(t.Context(), "copy-value", schema)
	if err != nil {
		t.Fatal(err)
	}
	copied, err := connect(t, to.URL()).Schema(t.Context(), v.ID)
	if err != nil {
		t.Fatal(err)
	}
	if ref := copied.References[0]; ref.Version != 1 || ref.Schema.Text != customer2 || copied.Hash != schema.Hash {
		t.Errorf("the copy refers to version %d, %s, and has hash %s; want version 1, %s and %s", ref.Version, ref.Schema.Text, copied.Hash, customer2, schema.Hash)
	}
}

func TestOnlyTheRegistrysWordMakesASchemaUnknown(t *testing.T) {
	for name, c := range map[string]struct {
		status  int
		body    string
		unknown bool
	}{
		"the registry's 404": {404, `{"error_code":40403,"message":"Schema not found"}`, true},
		"a proxy's 404":      {404, `<html>Not Found</html>`, false},
		"a wrong base path":  {404, `{"error_code":404,"message":"HTTP 404 Not Found"}`, false},
		"no permission":      {403, `{"error_code":40301,"message":"denied"}`, false},
		"a login page":       {200, `<html>Sign in</html>`, false},
	} {
		t.Run(name, func(t *testing.T) {
			url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			})
			_, err := connect(t, url).Schema(t.Context(), framing.Number(1))
			if err == nil || errors.Is(err, ErrNotFound) != c.unknown {
				t.Errorf("got %v; want an error, with unknown=%v", err, c.unknown)
			}
		})
	}
}

func TestAnOutageIsRetried(t *testing.T) {
	var requests atomic.Int32
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) <= 2 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, `{"schema":"\"int\""}`)
	})
	if s, err := connect(t, url).Schema(t.Context(), framing.Number(1)); err != nil || s.Text != `"int"` {
		t.Errorf("got %v, %v", s, err)
	}
}

func TestARedirectToAnotherServerIsNotFollowed(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a server that was not named was contacted") })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere, http.StatusFound) })
	_, err := connect(t, strings.Replace(url, "//", "//user:secret@", 1)).Schema(t.Context(), framing.Number(1))
	if err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v; want an error without the password", err)
	}
}

func TestAnAddressMustBeAURL(t *testing.T) {
	for _, url := range []string{"", "registry:8081", "http://", "ftp://registry", "http://:8081"} {
		if _, err := New(Config{URL: url}); !errors.Is(err, fault.ErrRefused) {
			t.Errorf("New(%q): %v", url, err)
		}
	}
}

func TestATransitiveLevelBindsEveryVersion(t *testing.T) {
	fake := srfake.New()
	defer fake.Close()
	fake.SeedSchema("orders-value", 1, 1, sr.Schema{Schema: `"int"`})
	fake.SeedSchema("orders-value", 2, 2, sr.Schema{Schema: `"long"`})
	fake.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
		asked := req.URL.Path == "/compatibility/subjects/orders-value/versions/1"
		if asked {
			_, _ = io.WriteString(w, `{"is_compatible":false}`)
		}
		return asked
	})
	c := connect(t, fake.URL())
	for level, want := range map[string]bool{"FULL": true, "FULL_TRANSITIVE": false} {
		if err := c.SetCompatibility(t.Context(), "orders-value", level); err != nil {
			t.Fatal(err)
		}
		if ok, _, err := c.Compatible(t.Context(), "orders-value", NewSchema(Avro, `"double"`, nil)); ok != want || err != nil {
			t.Errorf("under %s, Compatible says %v, %v", level, ok, err)
		}
	}
}
