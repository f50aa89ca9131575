package e2e

import (
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// A registry belongs to one test.
type registry struct {
	*srfake.Registry
	t      *testing.T
	client *sr.Client
}

func newRegistry(t *testing.T) *registry {
	fake := srfake.New()
	t.Cleanup(fake.Close)
	client, err := sr.NewClient(sr.URLs(fake.URL()))
	must(t, err)
	return &registry{Registry: fake, t: t, client: client}
}

// A schema is a registered schema, as a serializer holds it.
type schema struct {
	t     *testing.T
	id    int
	codec *avro.Schema
}

func (r *registry) register(subject, text string, references ...sr.SchemaReference) schema {
	r.t.Helper()
	id, _, err := r.RegisterSchema(subject, sr.Schema{Schema: text, References: references})
	must(r.t, err)
	return r.byID(id)
}

// latest returns the subject's newest schema.
func (r *registry) latest(subject string) schema {
	r.t.Helper()
	found, err := r.client.SchemaByVersion(r.t.Context(), subject, -1)
	if err != nil {
		r.t.Fatalf("subject %s: %v", subject, err)
	}
	return r.byID(found.ID)
}

func (r *registry) byID(id int) schema {
	r.t.Helper()
	found, err := r.client.SchemaByID(r.t.Context(), id)
	must(r.t, err)
	return schema{t: r.t, id: id, codec: r.parse(new(avro.SchemaCache), found)}
}

func (r *registry) parse(cache *avro.SchemaCache, s sr.Schema) *avro.Schema {
	r.t.Helper()
	for _, reference := range s.References {
		found, err := r.client.SchemaByVersion(r.t.Context(), reference.Subject, reference.Version)
		must(r.t, err)
		r.parse(cache, found.Schema)
	}
	codec, err := cache.Parse(s.Schema)
	must(r.t, err)
	return codec
}

func (r *registry) versionCounts() map[string]int64 {
	subjects, err := r.client.Subjects(r.t.Context())
	must(r.t, err)
	counts := map[string]int64{}
	for _, subject := range subjects {
		versions, err := r.client.SubjectVersions(r.t.Context(), subject)
		must(r.t, err)
		counts["subject "+subject] = int64(len(versions))
	}
	return counts
}

// frame puts Confluent's prefix before a body.
func frame(id int, body ...byte) []byte {
	return append([]byte{0, byte(id >> 24), byte(id >> 16), byte(id >> 8), byte(id)}, body...)
}

type fields = map[string]any

func (s schema) encode(value any) []byte {
	framed, err := s.codec.AppendEncode(frame(s.id), value)
	if err != nil {
		s.t.Fatalf("encoding %v: %v", value, err)
	}
	return framed
}
