package registry

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/testenv"
)

// glueAt sends Glue's requests to a server of the test's, with static credentials.
func glueAt(t *testing.T, endpoint string) {
	none := filepath.Join(t.TempDir(), "none")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_GLUE": endpoint, "AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none,
	} {
		t.Setenv(name, value)
	}
}

func order(fields string, references ...Reference) *Schema {
	return NewSchema(Avro, `{"type":"record","name":"Order","fields":[`+fields+`]}`, references)
}

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEveryKindKeepsSubjects(t *testing.T) {
	glueAt(t, testenv.FakeGlue(t).URL)
	apicurio := testenv.FakeApicurio(t).URL
	for i, address := range []string{
		"glue://eu-west-1/shop",
		apicurio + "/apis/registry/v2?use-id=globalId",
		apicurio + "/apis/registry/v3/?use-id=contentId&group=shop",
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) { keepsSubjects(t, address, quirks{}) })
	}
}

// quirks are where a real server falls short of its API.
type quirks struct {
	tracesOnlyLatest bool // an older version's id does not lead to its subject
	cannotLiftLevel  bool // a subject's level can be neither NONE at first nor taken away
}

func keepsSubjects(t *testing.T, address string, q quirks) {
	const subject = "orders-value"
	ctx, c := t.Context(), connect(t, address)
	schemas := []*Schema{order(""), order(`{"name":"n","type":"int","default":0}`)}
	if _, err := c.Lookup(ctx, subject, schemas[0]); !errors.Is(err, ErrNotFound) || c.Ping(ctx) != nil || sure(c.Versions(ctx, subject)) != nil {
		t.Fatalf("an empty registry: %v, %v", err, c.Ping(ctx))
	}
	var want []Version
	for _, s := range slices.Concat(schemas, schemas) {
		want = append(want, sure(c.Register(ctx, subject, s)))
	}
	c = connect(t, address)
	got := sure(c.Versions(ctx, subject))
	if len(got) != 2 || sure(c.Latest(ctx, subject)) != 2 {
		t.Fatalf("got the versions %v", got)
	}
	for i, v := range got {
		use := Use{Subject: subject, Version: i + 1}
		if v.Use != use || v.ID != want[i].ID || v.ID != want[i+2].ID || v.ID.Kind() != c.Style().Kind || sure(c.Version(ctx, use)).ID != v.ID ||
			v.Schema.Hash != schemas[i].Hash || sure(c.Schema(ctx, v.ID)).Hash != schemas[i].Hash ||
			(i > 0 || !q.tracesOnlyLatest) && !slices.Contains(sure(c.Uses(ctx, v.ID)), use) {
			t.Errorf("version %d is %+v, and was registered as %+v", i+1, v, want[i])
		}
	}
	for _, id := range []framing.ID{framing.Number(1), framing.Glue.UUID(uuid.New()), framing.GlobalID.Number(999), framing.ContentID.Number(999)} {
		if _, err := c.Schema(ctx, id); !errors.Is(err, ErrNotFound) && id != want[0].ID {
			t.Errorf("id %s: %v", id, err)
		}
	}

	levels := []string{"NONE", "", "FULL_TRANSITIVE"}
	if q.cannotLiftLevel {
		levels = levels[2:]
	}
	for _, level := range levels {
		err := c.SetCompatibility(ctx, subject, level)
		if is, own, _ := c.Compatibility(ctx, subject); err != nil || own != (level != "") || (own && is != level) {
			t.Errorf("the level %q became %q, own=%v: %v", level, is, own, err)
		}
	}
	breaking := order(`{"name":"incompatible","type":"int"}`)
	if ok, reasons, err := c.Compatible(ctx, subject, breaking); err != nil || ok != (c.Style().Kind == framing.Glue) {
		t.Errorf("Compatible says %v, %v, %v", ok, reasons, err)
	}
	if ok, reasons, err := c.Compatible(ctx, subject, order(`{"name":"m","type":"int","default":0}`)); !ok || err != nil {
		t.Errorf("Compatible says %v, %v of a safe change", reasons, err)
	}
	if _, err := c.Register(ctx, subject, breaking); err == nil || errors.Is(err, ErrNotFound) || len(sure(c.Versions(ctx, subject))) != 2 {
		t.Errorf("registering an incompatible version: %v", err)
	}
}

func TestApicurioKeepsReferences(t *testing.T) {
	for _, api := range []string{"v2", "v3"} {
		keepsReferences(t, testenv.FakeApicurio(t).URL+"/apis/registry/"+api+"?use-id=globalId", "", cents)
	}
}

const cents = `{"name":"cents","type":"long","default":0}`

// keepsReferences has one text refer to each version in turn of a record with those fields.
func keepsReferences(t *testing.T, address string, versions ...string) {
	c := connect(t, address)
	for i, fields := range versions {
		m := NewSchema(Avro, `{"type":"record","name":"Money","fields":[`+fields+`]}`, nil)
		s := order(`{"name":"due","type":"Money"}`, Reference{Name: "Money", Subject: "shared::types/money", Version: 9, Schema: m})
		v := sure(c.Register(t.Context(), "invoices-value", s))
		if got := sure(connect(t, address).Schema(t.Context(), v.ID)); got.Hash != s.Hash || got.References[0].Version != i+1 || got.References[0].Subject != "shared::types/money" {
			t.Errorf("%s: got %s", address, got.Raw)
		}
	}
}

func TestGlueKnowsASchemaNamedAfterItsTopic(t *testing.T) {
	glue := testenv.FakeGlue(t)
	glueAt(t, glue.URL)
	id := glue.Add("shop", "orders", Avro, order("").Text)
	c := connect(t, "glue://eu-west-1/shop")
	if v := sure(c.Lookup(t.Context(), "orders-value", order(""))); v.ID != framing.Glue.UUID(id) || sure(c.Versions(t.Context(), "orders-key")) != nil {
		t.Errorf("got %v, want %s", v.ID, id)
	}
	if err := connect(t, "glue://eu-west-1/absent").Ping(t.Context()); !errors.Is(err, fault.ErrRefused) {
		t.Errorf("a registry that does not exist: %v", err)
	}
}

func TestOnlyTheRegistrysOwnWordIsNotFound(t *testing.T) {
	replies := []string{`{"__type":"ThrottlingException"}`, `{"__type":"com.amazonaws.glue#AccessDeniedException","Message":"not you"}`}
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || len(replies) == 0 {
			http.Error(w, `{"name":"NotFoundException"}`, http.StatusNotFound)
			return
		}
		http.Error(w, replies[0], http.StatusBadRequest)
		replies = replies[1:]
	})
	glueAt(t, server)
	for _, c := range []struct{ address, want string }{
		{"glue://eu-west-1/shop", "AccessDeniedException: not you"},
		{"glue://eu-west-1/shop", "AWS_ENDPOINT_URL_GLUE"},
		{server + "/apis/registry/v3?use-id=contentId", "that version of the API"},
	} {
		client := connect(t, c.address)
		_, err := client.Schema(t.Context(), client.Style().Kind.Number(1))
		if errors.Is(err, ErrNotFound) || !strings.Contains(fmt.Sprint(err, fault.Hint(err)), c.want) {
			t.Errorf("%s: got %v (%s), want %q", c.address, err, fault.Hint(err), c.want)
		}
	}
}

func TestAddressesAreChecked(t *testing.T) {
	for address, want := range map[string]string{
		"glue://shop":                                         "glue://REGION/REGISTRY",
		"glue://example.com/shop":                             "glue://REGION/REGISTRY",
		"glue://eu-west-1/shop?compression=gzip":              "none, zlib",
		"http://localhost/apis/registry/v3":                   "which id",
		"http://localhost/apis/registry/v3?use-id=global":     "globalId, contentId",
		"http://localhost/apis/registry/v2?useid=hidden-word": "unknown option",
	} {
		if _, err := New(Config{URL: address}); !errors.Is(err, fault.ErrRefused) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s: got %v, want %q", address, err, want)
		}
	}
}

func TestAContextsSubjectsHavePlainNames(t *testing.T) {
	fake := srfake.New()
	defer fake.Close()
	fake.SeedSchema("other", 1, 2, sr.Schema{Schema: `"int"`})
	fake.SeedSchema(":.eu:money", 1, 1, sr.Schema{Schema: `{"type":"fixed","name":"Money","size":8}`})
	fake.SeedSchema(":.eu:orders-value", 1, 2, sr.Schema{
		Schema: order(`{"name":"due","type":"Money"}`).Text, References: []sr.SchemaReference{{Name: "Money", Subject: ":.eu:money", Version: 1}},
	})
	for _, c := range []*Client{connect(t, fake.URL()+"/contexts/.eu/"), connect(t, fake.URL()+"/contexts/us").In(":.eu:orders-value")} {
		s, uses := sure(c.Schema(t.Context(), framing.Number(2))), sure(c.Uses(t.Context(), framing.Number(2)))
		if len(s.References) != 1 || s.References[0].Subject != "money" || strings.Contains(string(s.Raw), ":.eu:money") || !slices.Equal(uses, []Use{{"orders-value", 1}}) {
			t.Errorf("%s: got %s under %v", c, s.Raw, uses)
		}
	}
}
