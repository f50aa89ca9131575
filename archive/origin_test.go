package archive

import (
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
)

func TestReplicasAndLastRecordAreRemembered(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2)
	w.elect()
	w.fill(0, 3)
	w.run()
	table := w.table()
	same(t, "replicas", table.Replicas(), 1)
	offset, leaderEpoch, ok := table.Last(0)
	same(t, "the last record", []any{offset, leaderEpoch, ok}, []any{int64(2), int32(1), true})
	_, _, ok = table.Last(1)
	same(t, "an empty partition has a last record", ok, false)
	same(t, "replicas of an older table", must(must(Open(t.Context(), formatOne)).Table(t.Context(), topic)).Replicas(), 0)
}

func TestCompatibilityLevelsAreFollowed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.register("orders-key", `"string"`)
	w.register("orders-value", `"int"`)
	set := func(level sr.CompatibilityLevel, subjects ...string) {
		check(must(sr.NewClient(sr.URLs(w.registry.URL()))).SetCompatibility(t.Context(), sr.SetCompatibility{Level: level}, subjects...)[0].Err)
	}
	set(sr.CompatFull)
	set(sr.CompatNone, "orders-value")
	w.run()
	same(t, "levels", w.table().Compatibility(), map[string]string{"orders-key": "FULL", "orders-value": "NONE"})

	set(sr.CompatForward)
	for _, status := range []int{0, http.StatusForbidden, http.StatusNotFound} {
		w.registry.ClearInterceptors()
		w.registry.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
			refused := status != 0 && strings.HasPrefix(r.URL.Path, "/config/")
			if refused {
				rw.WriteHeader(status)
			}
			return refused
		})
		w.run()
		same(t, "levels after "+http.StatusText(status), w.table().Compatibility(), map[string]string{"orders-key": "FORWARD", "orders-value": "NONE"})
	}
}
