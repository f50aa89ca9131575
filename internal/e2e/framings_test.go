package e2e

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/testenv"
)

var (
	fareV1 = avroRecord("Fare", avroField("euros", `"long"`))
	fareV2 = avroRecord("Fare", avroField("cents", `"long"`), `{"name":"euros","type":"long","default":0}`)
)

const farePlan = `{name: $JOB, source: {topic: $SOURCE, archive: "$ARCHIVE"}, contract: contract.yaml, rejects: {topic: $REJECTS, max: 9},
	upcast: {to: 2, migrations: [{from: 1, to: 2, set: {cents: event.euros * 100}}]}, target: {topic: $TARGET, register: true}}`

func (w *world) fare(schema string, euros int) []byte {
	codec, err := avro.Parse(schema)
	must(w.t, err)
	body, err := codec.AppendEncode(nil, fields{"euros": euros, "cents": euros * 100})
	must(w.t, err)
	return body
}

// A serializer frames values for one registry, as that registry's own clients do.
type serializer struct {
	url      string
	register func(topic, schema string)
	// frame gives r a value in a version of the topic's schema.
	frame func(r *record, topic string, version int, body []byte)
}

// serializers each start a registry whose first ids are taken.
var serializers = map[string]func(w *world) serializer{
	"confluent": func(w *world) serializer { return confluentSerializer(w, newRegistry(w.t), "", false) },
	"guid":      func(w *world) serializer { return confluentSerializer(w, newRegistry(w.t), "", true) },
	"context":   func(w *world) serializer { return confluentSerializer(w, newRegistry(w.t), ".eu", false) },
	"glue":      func(w *world) serializer { return glueSerializer(w, false) },
	"glue-zlib": func(w *world) serializer { return glueSerializer(w, true) },
	"apicurio-3": func(w *world) serializer {
		return apicurioSerializer(w, "v3?use-id=contentId", func(r *record, v testenv.ApicurioVersion) { r.Value = frame(v.ContentID, r.Value...) })
	},
	"apicurio-2": func(w *world) serializer {
		return apicurioSerializer(w, "v2?use-id=globalId", func(r *record, v testenv.ApicurioVersion) {
			r.Headers = append(r.Headers, header{Key: "apicurio.value.globalId", Value: binary.BigEndian.AppendUint64(nil, uint64(v.GlobalID))})
		})
	},
	"apicurio-8": func(w *world) serializer {
		return apicurioSerializer(w, "v2?use-id=globalId&layout=8-byte", func(r *record, v testenv.ApicurioVersion) {
			r.Value = append(binary.BigEndian.AppendUint64([]byte{0}, uint64(v.GlobalID)), r.Value...)
		})
	},
}

func confluentSerializer(w *world, reg *registry, context string, guid bool) serializer {
	s, prefix := serializer{url: reg.URL()}, ""
	if context != "" {
		s.url, prefix = s.url+"/contexts/"+context, ":"+context+":"
	}
	s.register = func(topic, schema string) {
		_, _, err := reg.RegisterSchema(prefix+topic+"-value", sr.Schema{Schema: schema})
		must(w.t, err)
	}
	s.frame = func(r *record, topic string, version int, body []byte) {
		found, ok := reg.GetSchema(prefix+topic+"-value", version)
		if r.Value = frame(found.ID, body...); !ok {
			w.t.Fatalf("%s%s-value has no version %d", prefix, topic, version)
		} else if guid {
			id := uuid.MustParse(found.GUID)
			r.Value, r.Headers = body, append(r.Headers, header{Key: "__value_schema_id", Value: append([]byte{1}, id[:]...)})
		}
	}
	for _, name := range []string{"A", "B", "C"} {
		reg.register(w.prefix+name, avroRecord(name))
	}
	return s
}

func glueSerializer(w *world, compress bool) serializer {
	glue, name := testenv.FakeGlue(w.t), "shop"
	w.env["AWS_ENDPOINT_URL_GLUE"] = glue.URL
	s := serializer{url: "glue://eu-west-1/" + name, register: func(topic, schema string) { glue.Add(name, topic, "AVRO", schema) }}
	s.frame = func(r *record, topic string, version int, body []byte) {
		id := slices.Concat(glue.IDs(name, topic), glue.IDs(name, topic+"-value"))[version-1]
		if r.Value = slices.Concat([]byte{3, 0}, id[:], body); compress {
			r.Value = slices.Concat([]byte{3, 5}, id[:], deflate(w.t, body))
		}
	}
	return s
}

func deflate(t *testing.T, body []byte) []byte {
	var out bytes.Buffer
	z := zlib.NewWriter(&out)
	_, err := io.Copy(z, bytes.NewReader(body))
	must(t, err)
	must(t, z.Close())
	return out.Bytes()
}

func apicurioSerializer(w *world, api string, mark func(*record, testenv.ApicurioVersion)) serializer {
	reg := testenv.FakeApicurio(w.t)
	reg.Add("other", "AVRO", avroRecord("Other"))
	return serializer{
		url:      reg.URL + "/apis/registry/" + api,
		register: func(topic, schema string) { reg.Add(topic+"-value", "AVRO", schema) },
		frame: func(r *record, topic string, version int, body []byte) {
			r.Value = body
			mark(r, reg.Versions(topic + "-value")[version-1])
		},
	}
}

// fares returns four records: version 1, version 2, version 1 and a tombstone.
func (w *world) fares(s serializer, topic string, upcast bool) []record {
	records := numbered(0, 4, 1)
	for i := range records {
		r := &records[i]
		r.Offset, r.Value, r.Headers = int64(i), nil, []header{textHeader("trace", "t")}
		switch {
		case i == 3:
		case upcast: // the target has only that version
			s.frame(r, topic, 1, w.fare(fareV2, i))
		default:
			s.frame(r, topic, i%2+1, w.fare([]string{fareV1, fareV2}[i%2], i))
		}
	}
	return records
}

// produceFares fills the source topic, and makes s's registry the source's.
func (w *world) produceFares(s serializer) []record {
	w.createTopics(1)
	s.register(w.source, fareV1)
	s.register(w.source, fareV2)
	w.env["REPRISE_REGISTRY"] = s.url
	return w.kafka.produce(w.source, w.fares(s, w.source, false)...)
}

// fareWorld has the fares in an archive, and nothing of their source.
func fareWorld(t *testing.T, from, to string) (*world, serializer) {
	w := newWorld(t)
	w.produceFares(serializers[from](w))
	w.archiveSource()
	w.kafka.remove(w.source)
	w.forgetSource()
	target := serializers[to](w)
	w.env["REPRISE_TARGET_REGISTRY"] = target.url
	return w, target
}

func eachCrossing(t *testing.T, test func(t *testing.T, from, to string), crossings ...string) {
	t.Parallel()
	for _, crossing := range crossings {
		from, to, _ := strings.Cut(crossing, " to ")
		t.Run(crossing, func(t *testing.T) { test(t, from, to) })
	}
}

func TestFramingsAreRestoredFromTheArchiveAlone(t *testing.T) {
	eachCrossing(t, func(t *testing.T, from, to string) {
		w, target := fareWorld(t, from, to)
		w.run(restoreAll).wantExit(0)
		wantRecords(t, w.kafka.read(w.source), w.fares(target, w.source, false))
	}, "guid to guid", "context to confluent", "guid to glue", "glue-zlib to glue-zlib", "glue-zlib to context",
		"apicurio-2 to apicurio-3", "apicurio-3 to apicurio-2", "apicurio-8 to confluent")
}

func TestFramingsAreUpcastAndDrained(t *testing.T) {
	eachCrossing(t, func(t *testing.T, from, to string) {
		w, target := fareWorld(t, from, to)
		w.write("plan.yaml", farePlan)
		w.write("contract.yaml", "rules: [{name: wrong, check: event.cents != 200}]")
		w.run("cat --plan plan.yaml").wantExit(0).wantMention(`"outcome":"published","version":"2","value":{"cents":0,`)
		w.run("replay plan.yaml --dry-run").wantMention(`"cents":100`)
		w.run("replay plan.yaml --json").wantDone(summary{Published: 3, Rejected: 1, Reasons: map[string]int{"rule:wrong": 1}})
		want := w.fares(target, w.target, true)
		w.wantTarget(slices.Delete(slices.Clone(want), 2, 3))

		w.wantGroups(w.letters("plan.yaml").Versions, "$SOURCE-value v1||1+0")
		w.write("contract.yaml", "rules: []")
		w.run("dlq drain plan.yaml --json").wantDone(summary{Published: 1})
		wantRecords(t, w.drained(w.target), want[2:3])
	}, "guid to guid", "glue-zlib to glue-zlib", "glue to apicurio-8", "apicurio-2 to apicurio-2", "apicurio-3 to context")
}

func TestMasksHoldWhereTheFramingChanges(t *testing.T) {
	eachCrossing(t, func(t *testing.T, from, to string) {
		w, target := fareWorld(t, from, to)
		w.write("plan.yaml", `{name: $JOB, source: {topic: $SOURCE, archive: "$ARCHIVE"}, contract: contract.yaml, target: {topic: $TARGET, register: true}}`)
		w.write("contract.yaml", "pii: {euros: redact}")
		w.run("cat --plan plan.yaml").wantExit(0).wantMention(`"version":"2","value":{"cents":100,"euros":0}`)
		w.run("replay plan.yaml --json").wantDone(summary{Published: 4})
		want := w.fares(target, w.target, false)
		for i, body := range [][]byte{{0}, {200, 1, 0}, {0}} { // no euros; and 100 cents
			want[i].Headers = want[3].Headers[:1:1]
			target.frame(&want[i], w.target, i%2+1, body)
		}
		w.wantTarget(want)
	}, "glue-zlib to confluent", "glue-zlib to glue-zlib", "guid to glue", "apicurio-3 to apicurio-2")
}

func TestFramingsKeepTheirBytesInOneRegistry(t *testing.T) {
	eachCrossing(t, func(t *testing.T, from, _ string) {
		w := newWorld(t)
		sent := w.produceFares(serializers[from](w))
		w.run("cat --topic $SOURCE").wantExit(0).wantMention(`"value":{"euros":2}`)
		w.run("inspect --topic $SOURCE --json").wantExit(0).wantMention(w.source + "-value")
		w.run(copyJob, "--where", "event.euros != 1").wantDone(summary{Published: 3, Filtered: 1})
		w.wantTarget(slices.Delete(sent, 1, 2))
	}, "glue-zlib", "apicurio-2")
}

func TestASubjectNamesItsContext(t *testing.T) {
	w := newWorld(t)
	w.produceFares(confluentSerializer(w, w.registry, ".eu", false))
	w.env["REPRISE_REGISTRY"] = w.registry.URL()
	w.write("plan.yaml", `{name: $JOB, source: {topic: $SOURCE}, target: {topic: $TARGET, subject: ':.us:{topic}-value', register: true},
		upcast: {subject: ':.eu:$SOURCE-value', to: 2, migrations: [{from: 1, to: 2, set: {cents: event.euros * 100}}]}}`)
	w.run("replay plan.yaml --json").wantDone(summary{Published: 4})
	w.wantTarget(w.fares(confluentSerializer(w, w.registry, ".us", false), w.target, true))
}

func TestAReferenceIntoAnotherContextHasNoIDHere(t *testing.T) {
	old := doomedWorld(t)
	old.kafka.create(old.source, 1)
	old.registry.SeedSchema(":.shared:money", 1, 1, sr.Schema{Schema: avroRecord("Money")})
	old.registry.SeedSchema(old.source+"-value", 1, 1, sr.Schema{
		Schema: avroRecord("Bill", avroField("due", `"Money"`)), References: []sr.SchemaReference{{Name: "Money", Subject: ":.shared:money", Version: 1}},
	})
	sent := old.kafka.produce(old.source, withValues(frame(1))...)
	w := old.disaster()
	w.registry.register("unrelated", avroRecord("Other"))
	w.run(restoreAll).wantExit(0)
	sent[0].Value = frame(w.registry.latest(w.source + "-value").id)
	wantRecords(t, w.kafka.read(w.source), sent)
}

func TestAGUIDFollowsItsReferences(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	there := newRegistry(t)
	there.register("money", avroRecord("Money", `{"name":"old","type":"int","default":0}`))
	w.registry.register("money", avroRecord("Money"))
	w.registry.register(w.source+"-value", avroRecord("Bill", avroField("due", `"Money"`)), sr.SchemaReference{Name: "Money", Subject: "money", Version: 1})
	sent, want := numbered(0, 1, 1), numbered(0, 1, 1)
	confluentSerializer(w, w.registry, "", true).frame(&sent[0], w.source, 1, []byte{})
	w.kafka.produce(w.source, sent...)

	w.run(copyJob+" --register --target-registry", there.URL()).wantDone(summary{Published: 1})
	confluentSerializer(w, there, "", true).frame(&want[0], w.target, 1, []byte{})
	if w.wantTarget(want); want[0].same(sent[0]) {
		t.Error("the GUID is the same in both registries, so nothing was tested")
	}
}

func TestAnArchiveTakesItsFramingOnce(t *testing.T) {
	w := newWorld(t)
	glue := serializers["glue"](w)
	sent := w.produceFares(glue)
	delete(w.env, "REPRISE_REGISTRY")
	w.run("archive run --archive $ARCHIVE --topic $SOURCE").wantExit(0).wantMention("Glue's framing")
	w.run("inspect --topic $SOURCE").wantExit(0).wantMention("Glue's framing")
	w.env["REPRISE_REGISTRY"] = glue.url
	sent = append(sent, w.kafka.produce(w.source, w.fares(glue, w.source, false)...)...)
	w.archiveSource()
	w.run("archive verify --archive $ARCHIVE").wantExit(0)
	w.run("archive run --archive $ARCHIVE --topic $SOURCE --registry", w.registry.URL()).wantExit(2).wantMention("was archived in Glue's framing")

	// The first file was archived with no registry, so Glue has to explain it.
	target := serializers["confluent"](w)
	w.run(copyJob+" --archive $ARCHIVE --register --target-registry", target.url).wantDone(summary{Published: len(sent)})
	want := w.fares(target, w.target, false)
	for _, r := range want {
		r.Offset += 4
		want = append(want, r)
	}
	w.wantTarget(want)
}

func TestWhatCannotChangeItsFramingIsRejected(t *testing.T) {
	w := newWorld(t)
	sent := w.produceFares(serializers["glue-zlib"](w))
	prefix := sent[0].Value[:18:18]
	bad := w.kafka.produce(w.source, withValues(append(prefix, "not zlib"...), append(prefix, deflate(t, make([]byte, 17<<20))...))...)
	w.write("plan.yaml", "{name: $JOB, source: {topic: $SOURCE}, target: {topic: $TARGET, register: true}, rejects: {topic: $REJECTS, max: 9}}")
	w.run("replay plan.yaml --json --target-registry", w.registry.URL()).wantDone(summary{Published: 4, Rejected: 2, Reasons: map[string]int{"decode": 2}})
	w.wantRejects(rejection{bad[0], "decode"}, rejection{bad[1], "decode"})
}

func TestProtobufKeepsItsFraming(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	glue := testenv.FakeGlue(t)
	w.env["AWS_ENDPOINT_URL_GLUE"], w.env["REPRISE_REGISTRY"] = glue.URL, "glue://eu-west-1/old"
	id := glue.Add("old", w.source, "PROTOBUF", `syntax = "proto3"; message A {} message B { int32 n = 1; }`)
	body := []byte{1, 8, 7} // B, with n = 7
	sent := w.kafka.produce(w.source, withValues(slices.Concat([]byte{3, 0}, id[:], body))...)

	w.wantRefusal(copyJob+" --register --target-registry "+w.registry.URL(), "framing")
	w.wantRefusal(copyJob+" --where event.n==7", "framing")
	w.run("cat --topic $SOURCE").wantExit(0).wantMention("shown as bytes")
	w.run("cat --topic $SOURCE --where event.n==7").wantExit(2).wantMention("Glue's framing")
	w.run(copyJob + " --register --target-registry glue://eu-west-1/new").wantDone(summary{Published: 1})
	id = glue.IDs("new", w.target+"-value")[0]
	sent[0].Value = slices.Concat([]byte{3, 0}, id[:], body)
	w.wantTarget(sent)
}
