package source

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
)

func TestAnUnlistedIDIsFoundAfterManyMisses(t *testing.T) {
	fake := srfake.New()
	defer fake.Close()
	fake.SeedSchema("listed", 1, 100_001, sr.Schema{Schema: `"int"`})
	fake.SeedSchema("unlisted", 1, 100_900, sr.Schema{Schema: `"string"`})
	fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/subjects" { // capped, and with no paging
			fmt.Fprint(w, `["listed"]`)
		}
		return r.URL.Path == "/subjects"
	})
	client, err := registry.New(registry.Config{URL: fake.URL()})
	if err != nil {
		t.Fatal(err)
	}
	tally := newIDTally(&Source{registry: client}, Expected{})
	for n := range int32(2 * maxMisses) {
		if _, err := tally.ask(t.Context(), framing.Number(5000+n)); err != nil {
			t.Fatal(err)
		}
	}
	if schema, err := tally.ask(t.Context(), framing.Number(100_900)); schema == nil || tally.misses != maxMisses {
		t.Errorf("got %v (%v) after %d misses", schema, err, tally.misses)
	}
}
