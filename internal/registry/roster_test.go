package registry

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/reprise-stream/reprise/internal/framing"
)

func TestCappedListsAreReadToTheirEnds(t *testing.T) {
	fake := srfake.New()
	defer fake.Close()
	var ids []int
	for _, subject := range []string{"a", "b", "c"} {
		for version := 1; version <= 5; version++ {
			id := 10 * reach * (len(ids) + 1)
			fake.SeedSchema(subject, version, id, sr.Schema{Schema: fmt.Sprintf(`{"type":"fixed","name":"F","size":%d}`, id)})
			ids = append(ids, id)
		}
	}
	fake.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		r.URL.RawQuery += "&limit=2"
		return false
	})
	c := connect(t, fake.URL())
	if latest, err := c.Latest(t.Context(), "c"); err != nil || latest != 5 {
		t.Errorf("the latest version is %d (%v), want 5", latest, err)
	}
	roster, err := c.Roster(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range ids {
		if roster.RulesOut(framing.Number(int32(id))) {
			t.Errorf("id %d is ruled out", id)
		}
	}
}

func TestARosterRulesOutOnlyWhatIsFarFromItsIDs(t *testing.T) {
	roster := newRoster([]int64{100_001, 5000})
	for n, want := range map[int32]bool{1: false, 1000: false, 1001: true, 3999: true, 4000: false, 5000: false, 101_001: false, 101_002: true} {
		if got := roster.RulesOut(framing.Number(n)); got != want {
			t.Errorf("id %d: ruled out %v", n, got)
		}
	}
	if roster.RulesOut(framing.Confluent.UUID(uuid.New())) {
		t.Error("a GUID is ruled out")
	}
}
