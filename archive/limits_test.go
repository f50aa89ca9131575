package archive

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/alloctest"
	"github.com/reprise-stream/reprise/internal/fault"
)

func TestWhatIsAbsurdInALogIsRefusedUnread(t *testing.T) {
	domain := func(name, value string) func(*world) {
		return func(w *world) { w.commit(delta.Action{Domain: &delta.Domain{Name: name, Value: value}}) }
	}
	for says, spoil := range map[string]func(*world){
		"02.json is damaged: it is larger than 1 GiB": func(w *world) { check(os.Truncate(w.path("_delta_log/*02.json"), store.MaxWhole+1)) },
		"up to 1000000 partitions, not 2000000000":    domain("reprise.topic", `{"partitions":2000000000}`),
		"up to 1000000 partitions, not -1":            domain("reprise.partition.-1", `{}`),
		"its sizes are impossible": func(w *world) {
			for _, add := range w.deltaLog().Files {
				add.Size, add.Tags["reprise.file"] = 1<<40, strings.Replace(add.Tags["reprise.file"], `"footerSize":`, `"footerSize":99999`, 1)
				w.commit(delta.Action{Add: add})
			}
		},
	} {
		w := archived(t)
		spoil(w)
		alloctest.Within(t, 16<<20, func() { wantError(t, errorOf(w.open().Table(t.Context(), topic)), fault.ErrHistory, says) })
	}
}

func TestALogOfManyPartitionsInOneEntryOpens(t *testing.T) {
	t.Parallel()
	const partitions = 20_000
	w := archived(t)
	actions := []delta.Action{{Domain: &delta.Domain{Name: "reprise.topic", Value: `{"partitions":20000}`}}}
	for p := 1; p < partitions; p++ {
		actions = append(actions, delta.Action{Domain: &delta.Domain{Name: "reprise.partition." + strconv.Itoa(p), Value: `{}`}})
	}
	w.commit(actions...)
	check(w.deltaLog().Checkpoint(t.Context(), 1))
	w.remove(w.path("_delta_log/*01.json")) // so that only the checkpoint can say
	w.verify()
}
