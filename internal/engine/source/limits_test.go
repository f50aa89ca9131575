package source

import (
	"slices"
	"testing"

	"github.com/google/uuid"

	"github.com/reprise-stream/reprise/internal/alloctest"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/registry"
)

func TestABatchIsWeighedAndCutByWhatItInflatesTo(t *testing.T) {
	frame := framing.Frame{ID: framing.Glue.UUID(uuid.New()), Layout: framing.Layout{Zlib: true}}
	for size, want := range map[int]int{1000: 10, 1 << 20: 3, framing.MaxEvent: 1} {
		prefix := frame.AppendPrefix(nil)
		payload := frame.Seal(slices.Concat(prefix, make([]byte, size)), len(prefix))
		batch := &Batch{Next: 20}
		for i := range int64(10) {
			batch.Records = append(batch.Records, record.Record{Offset: 2 * i, Key: payload, Value: payload})
		}
		alloctest.Within(t, 4<<20, batch.allowForInflation)
		if len(batch.Records) != want || batch.Next != int64(2*want) || batch.held != int64(2*want*size) {
			t.Errorf("at %d bytes: %d records up to offset %d hold %d, want %d records", size, len(batch.Records), batch.Next, batch.held, want)
		}
	}
}

func TestReferencesThatForkAndJoinAreConvertedOnce(t *testing.T) {
	s := registry.NewSchema(registry.JSON, "true", nil)
	for range 18 {
		s = registry.NewSchema(registry.JSON, "{}", []registry.Reference{{Name: "left", Schema: s}, {Name: "right", Schema: s}})
	}
	alloctest.Within(t, 1<<20, func() {
		if refs := ForUpcast(s).References; refs[0].Name != "left" || refs[1].Name != "right" || len(refs[1].References) != 2 {
			t.Errorf("the references are %s and %s", refs[0].Name, refs[1].Name)
		}
	})
}
