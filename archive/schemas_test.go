package archive

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/record"
)

// texts returns the text of each version of each archived subject.
func texts(tb testing.TB, t *Table) map[string][]string {
	all := map[string][]string{}
	for subject, versions := range t.Subjects() {
		for _, v := range versions {
			all[subject] = append(all[subject], must(t.Schema(tb.Context(), v.Hash)).Text)
		}
	}
	return all
}

func (w *world) firstBatch() Batch {
	t := w.table()
	return must(t.Read(w.Context(), 0, t.Offsets(0), record.All()))
}

func TestSchemasOutliveTheRegistry(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	customers := []string{avro("Customer", "name:string"), avro("Customer", "name:string", "age:int"), avro("Customer", "unused:int")}
	for _, text := range customers {
		w.register("customer", text)
	}
	// Two versions with one text, which differ only in what they refer to.
	order := avro("Order", "c:Customer")
	v1 := w.register("orders-value", order, sr.SchemaReference{Name: "Customer", Subject: "customer", Version: 1})
	v2 := w.register("orders-value", order, sr.SchemaReference{Name: "Customer", Subject: "customer", Version: 2})
	key := w.register("com.example.Key", `"string"`)
	w.register("com.example.Key", `"bytes"`)
	refund := w.register("com.example.Refund", avro("Refund"))
	w.register("unrelated", `"long"`)
	w.produce(0,
		Record{Key: framed(key, "k"), Value: framed(v1, "a")},
		Record{Value: framed(v2, "b")},
		Record{Value: []byte("c"), Headers: []record.Header{{Key: "__value_schema_id", Value: framed(v2, "")}}},
		Record{Value: framed(refund, "")},
		Record{Value: framed(999, "")},
		Record{Value: []byte("plain")},
	)
	w.run()
	w.registry.Close()

	table := w.table()
	same(t, "subjects", texts(t, table), map[string][]string{
		"customer":           customers,
		"orders-value":       {order, order},
		"com.example.Key":    {`"string"`, `"bytes"`},
		"com.example.Refund": {avro("Refund")},
	})
	same(t, "versions", table.Summary().Versions, map[string]int64{"1": 1, "2": 2, "com.example.Refund:1": 1, "unknown": 1})
	bound := w.firstBatch().Schemas
	same(t, "bound ids", len(bound), 4)
	for i, id := range []int{v1, v2} {
		same(t, "reference", must(table.Schema(t.Context(), bound[strconv.Itoa(id)])).References[0].Schema.Text, customers[i])
	}
	same(t, "key counts", table.Files(0, record.All())[0].Keys, []SchemaCount{{ID: strconv.Itoa(key), Hash: bound[strconv.Itoa(key)], Records: 1}})
}

func TestVersionsAreFollowedWithoutNewRecords(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	deleted := func() (flags []bool) {
		w.run()
		for _, v := range w.table().Subjects()["orders-value"] {
			flags = append(flags, v.Deleted)
		}
		return flags
	}
	id := w.register("orders-value", `"int"`)
	same(t, "at first", deleted(), []bool{false})
	w.register("orders-value", `"long"`)
	same(t, "after a new version", deleted(), []bool{false, false})
	check(must(sr.NewClient(sr.URLs(w.registry.URL()))).DeleteSchema(t.Context(), "orders-value", 2, sr.SoftDelete))
	same(t, "after a soft delete", deleted(), []bool{false, true})

	w.registry.Reset()
	w.produce(0, Record{Value: framed(id, "from a producer that remembers the id")})
	same(t, "after the registry lost all", deleted(), []bool{false, true})
	same(t, "the id's schema", must(w.table().Schema(t.Context(), w.firstBatch().Schemas[strconv.Itoa(id)])).Text, `"int"`)
}

func TestAnotherRegistryDeletesNoVersion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	archived := func() []string {
		w.run()
		var versions []string
		for _, v := range w.table().Subjects()["orders-value"] {
			versions = append(versions, fmt.Sprint(v.ID, " ", v.Deleted))
		}
		return versions
	}
	w.registry.SeedSchema("orders-value", 1, 1, sr.Schema{Schema: `"int"`})
	w.registry.SeedSchema("orders-value", 2, 2, sr.Schema{Schema: `"long"`})
	want := archived()

	w.registry.Reset()
	same(t, "with an empty registry", archived(), want)
	same(t, "warned", strings.Contains(w.log.String(), "does not know an archived subject"), true)
	w.registry.SeedSchema("orders-value", 1, 70, sr.Schema{Schema: `"string"`})
	same(t, "with another registry", archived(), want)

	w.registry.Reset()
	w.registry.SeedSchema("orders-value", 1, 1, sr.Schema{Schema: `"int"`})
	same(t, "after a version was deleted for good", archived(), []string{"1 false", "2 true"})

	w.registry.Reset()
	w.registry.SeedSchema("orders-value", 1, 80, sr.Schema{Schema: `"bytes"`})
	w.produce(0, Record{Value: framed(80, "a")})
	same(t, "once producers use a rebuilt registry", archived(), []string{"80 false", "2 true"})
}

func TestIDThatChangesItsMeaningStopsTheRun(t *testing.T) {
	t.Parallel()
	for _, subject := range []string{"orders-value", "elsewhere"} {
		w := newWorld(t, 1)
		w.registry.SeedSchema("orders-value", 1, 7, sr.Schema{Schema: `"int"`})
		w.produce(0, Record{Value: framed(7, "a")})
		w.run()
		w.registry.Reset()
		w.registry.SeedSchema(subject, 1, 7, sr.Schema{Schema: `"string"`})
		w.send(w.client, 0, Record{Value: framed(7, "b")})
		_, err := w.tryRun()
		wantError(t, err, nil, "orders", "schema id 7 has changed its meaning", "the 1 offset not yet archived", "--topic orders --allow ids-changed")
		w.verify()
	}
}

func TestRegistryFailureIsNotAnUnknownSchema(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	id := w.register("elsewhere", `"int"`)
	w.produce(0, Record{Value: framed(id, "a")})
	w.registry.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		if !strings.HasPrefix(r.URL.Path, "/schemas/") {
			return false
		}
		rw.WriteHeader(http.StatusNotFound) // a proxy's, without the registry's own code
		return true
	})
	_, err := w.tryRun()
	wantError(t, err, nil, "status 404")
	same(t, "records", w.table().Summary().Records, 0)

	w.registry.ClearInterceptors()
	w.run()
	same(t, "versions", w.table().Summary().Versions, map[string]int64{"elsewhere:1": 1})
}

func TestBytesThatOnlyLookFramedAreArchivedAsTheyAre(t *testing.T) {
	t.Parallel()
	for _, registry := range []string{"has the id", "lacks the id", "absent"} {
		w := newWorld(t, 1)
		if registry == "has the id" {
			w.registry.SeedSchema("other", 1, 7, sr.Schema{Schema: `"string"`})
		}
		absent := registry == "absent"
		if absent {
			w.options.Registry = ""
		}
		w.produce(0, Record{Value: []byte{0, 0, 0, 0, 7, 0, 0, 0x2a}})
		w.run()
		w.verify()
		count := w.table().Files(0, record.All())[0].Values[0]
		same(t, registry+": bound", count.Hash != "", registry == "has the id")
		same(t, registry+": unasked", []bool{count.Unasked, w.firstBatch().Unasked}, []bool{absent, absent})
		same(t, registry+": warned", strings.Contains(w.log.String(), "no registry was given"), absent)
	}
}

func TestBinaryKeysCostLittleAndHideNoSchema(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		lists           bool
		noise, requests int
	}{{true, 5000, 300}, {false, 400, 450}} {
		t.Run(fmt.Sprint("registry lists subjects: ", c.lists), func(t *testing.T) {
			w := newWorld(t, 1)
			w.registry.SeedSchema("rare", 1, 2_000_000_000, sr.Schema{Schema: `"string"`})
			var requests atomic.Int64
			w.registry.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
				requests.Add(1)
				if c.lists || r.URL.Path != "/subjects" {
					return false
				}
				rw.WriteHeader(http.StatusForbidden)
				return true
			})
			var records []Record
			for i := range c.noise {
				records = append(records, Record{Key: framed(1000+i, "abc")})
			}
			w.produce(0, append(records, Record{Key: framed(2_000_000_000, "real")})...)
			w.run()
			w.verify()

			if n := requests.Load(); n > int64(c.requests) {
				t.Errorf("the registry got %d requests", n)
			}
			keys := w.table().Files(0, record.All())[0].Keys
			same(t, "the end of the key counts", keys[64:], []SchemaCount{
				{ID: "2000000000", Hash: w.table().Subjects()["rare"][0].Hash, Records: 1},
				{ID: "*", Records: int64(c.noise - 64)},
			})
		})
	}
}

func TestAnIDThatTheRegistryDoesNotListKeepsItsSchema(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.registry.SeedSchema("listed", 1, 100_001, sr.Schema{Schema: `"int"`})
	w.registry.SeedSchema("unlisted", 1, 100_900, sr.Schema{Schema: `"string"`})
	w.registry.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/subjects" { // capped, and with no paging
			fmt.Fprint(rw, `["listed"]`)
		}
		return r.URL.Path == "/subjects"
	})
	var records []Record
	for i := range 300 {
		records = append(records, Record{Key: framed(5000+i, "abc")})
	}
	w.produce(0, append(records, Record{Key: framed(100_900, "real")})...)
	w.run()
	w.verify()
	same(t, "versions of the unlisted subject", len(w.table().Subjects()["unlisted"]), 1)
}
