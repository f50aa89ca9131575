package campaign

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/reprise-stream/reprise/internal/campaign/model"
	"github.com/reprise-stream/reprise/internal/testenv"
	"github.com/reprise-stream/reprise/replay"
)

// The registries of a world. The last is for a restore.
const (
	sourceRegistry = "source"
	otherRegistry  = "other"
	newRegistry    = "new"
)

// A world is one seed's servers, and its journal.
type world struct {
	*campaign
	t    *testing.T
	seed uint64
	ctx  context.Context // ends at the first failure
	stop context.CancelFunc
	dice model.Dice
	dir  string

	bucket     *s3mem.Backend
	s3         http.Handler
	registries map[string]*srfake.Registry
	stragglers sync.WaitGroup // requests that have yet to arrive

	began   time.Time
	writing sync.Mutex
	journal strings.Builder
}

func (c *campaign) play(t *testing.T, seed uint64) {
	const patience = 5 * time.Minute
	w := &world{campaign: c, t: t, seed: seed, dice: model.NewDice(seed), dir: t.TempDir(), bucket: s3mem.New(), registries: map[string]*srfake.Registry{}, began: time.Now()}
	w.ctx, w.stop = context.WithTimeout(t.Context(), patience)
	defer w.stop()
	w.must(w.bucket.CreateBucket(testenv.Bucket))
	w.s3 = gofakes3.New(w.bucket).Server()

	newStory(w).tell()

	if errors.Is(w.ctx.Err(), context.DeadlineExceeded) {
		t.Errorf("never ends: the seed has had %v", patience)
	}
	if t.Failed() {
		t.Logf("seed %d went like this:\n%s\nplay it again with: make campaign SEED=%[1]d", seed, &w.journal)
	}
}

func (w *world) logf(format string, args ...any) {
	w.writing.Lock()
	defer w.writing.Unlock()
	fmt.Fprintf(&w.journal, "%7.3f %s\n", time.Since(w.began).Seconds(), fmt.Sprintf(format, args...))
}

// failf fails the seed, from any goroutine. What follows from that is not reported.
func (w *world) failf(format string, args ...any) {
	w.t.Helper()
	if w.ctx.Err() == nil {
		for line := range strings.Lines(fmt.Sprintf(format, args...)) {
			w.t.Errorf("seed %d: %s", w.seed, strings.TrimSpace(line))
		}
		w.logf("the seed fails")
	}
	w.stop()
}

// must is for the campaign's own steps.
func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.failf("the campaign cannot go on: %v", err)
	}
}

// breached reports the first few breaches that were found in one place.
func (w *world) breached(where string, breaches []error) {
	w.t.Helper()
	const most = 8
	if len(breaches) > 0 {
		w.failf("%v", errors.Join(each(breaches[:min(len(breaches), most)], func(err error) error { return fmt.Errorf("%s: %w", where, err) })...))
	}
}

func (w *world) write(name, text string) (path string) {
	w.logf("%s:\n%s", name, text)
	path = filepath.Join(w.dir, name)
	w.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (w *world) pause(d time.Duration) {
	select {
	case <-time.After(d):
	case <-w.ctx.Done():
	}
}

// openRegistry returns one in which the source's ids mean something else, unless it is the source's.
func (w *world) openRegistry(name string) *srfake.Registry {
	r := srfake.NewRegistry()
	for i := 0; name != sourceRegistry && i < 3; i++ {
		r.SeedSchema("decoy", i+1, i+1, sr.Schema{Schema: fmt.Sprintf(`{"type":"fixed","name":"Decoy","size":%d}`, i+1)})
	}
	w.registries[name] = r
	return r
}

func schemaOf(h *model.History, v *model.Version) sr.Schema {
	if h.Format == model.JSON {
		return sr.Schema{Schema: v.Text, Type: sr.TypeJSON}
	}
	return sr.Schema{Schema: v.Text}
}

// idsIn returns the id that each version has in a registry, or zero.
func (w *world) idsIn(name string, h *model.History) []int {
	answer := httptest.NewRecorder()
	w.registries[name].Handler().ServeHTTP(answer, httptest.NewRequestWithContext(w.ctx, http.MethodGet, "/schemas", nil))
	var schemas []sr.SubjectSchema
	w.must(json.Unmarshal(answer.Body.Bytes(), &schemas))
	ids := map[string]int{}
	for _, s := range schemas {
		ids[s.Schema.Schema] = s.ID
	}
	return each(h.Versions, func(v *model.Version) int { return ids[v.Text] })
}

// reach returns a run's way to a cluster and a registry.
func (r *run) reach(c *cluster, registry string) replay.Cluster {
	return replay.Cluster{Brokers: c.ListenAddrs(), Registry: r.registryURL(registry), Properties: map[string]string{"client.id": r.name}}
}
