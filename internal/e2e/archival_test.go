package e2e

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/sr"
)

// An archival is what archive run --json prints.
type archival struct {
	State  string `json:"state"`
	Topics []struct {
		table
		SecondsLeft *int64   `json:"seconds_left"`
		Previous    string   `json:"previous"`
		ChangedIDs  []string `json:"changed_ids"`
	} `json:"topics"`
	Failures []struct {
		Topic string `json:"topic"`
		Error string `json:"error"`
		Hint  string `json:"hint"`
	} `json:"failures"`
}

func (r result) archival() (a archival) {
	r.t.Helper()
	r.decode(&a)
	return a
}

const (
	archiveAll = "archive run --archive $ARCHIVE --topic $SOURCE*"
	followAll  = archiveAll + " --follow --flush-interval 200ms"
)

// counts gives each table's records, by what its topic's name adds to the source's.
func (w *world) counts() string {
	var counts []string
	for _, table := range w.tables() {
		counts = append(counts, fmt.Sprint(strings.TrimPrefix(table.Topic, w.source), "=", table.Records))
	}
	return strings.Join(counts, " ")
}

func (w *world) wantCounts(want string) {
	w.t.Helper()
	if got := w.counts(); got != want {
		w.t.Fatalf("the archive holds %s, want %s", got, want)
	}
}

func (w *world) awaitCounts(p *process, want string) {
	w.t.Helper()
	p.await("the archive holds "+want, func() bool {
		time.Sleep(100 * time.Millisecond) // each look is a process
		return w.counts() == want
	})
}

// addTopics creates topics named after the source, of three records each.
func (w *world) addTopics(suffixes ...string) {
	for _, suffix := range suffixes {
		w.kafka.create(w.source+suffix, 1)
		w.kafka.produce(w.source+suffix, numbered(0, 3, 1)...)
	}
}

// takeHint runs the command that a failure named.
func (w *world) takeHint(failed result) result {
	w.t.Helper()
	_, command, found := strings.Cut(failed.archival().Failures[0].Hint, ": reprise ")
	if !found {
		failed.fatalf("want a command in the hint")
	}
	return w.run(command + " --json").wantExit(0)
}

func TestArchivalOfGlobsInOverlappingShards(t *testing.T) {
	w := newWorld(t)
	w.addTopics(".a", ".b", ".c", ".tmp")
	var runs []*process
	for _, shard := range []string{"0/2", "1/2", "0/2", "1/2"} {
		runs = append(runs, w.start(archiveAll+" --exclude *.tmp --json --shard "+shard))
	}
	var reported, records int
	for _, p := range runs {
		for _, topic := range p.wait().wantExit(0).archival().Topics {
			reported, records = reported+1, records+topic.Records
		}
	}
	if reported != 6 || records != 9 {
		t.Errorf("the runs report %d topics and %d records, want each of 3 topics twice, and 9 records", reported, records)
	}
	w.wantCounts(".a=3 .b=3 .c=3")

	w.addTopics(".d")
	w.run(archiveAll+" --exclude *.tmp").wantExit(0).wantMention(".d: archived 3 records", ".a: no new records")
}

func TestArchivalNamesEachFailingTopicAndDoesTheRest(t *testing.T) {
	w := newWorld(t)
	w.addTopics(".denied", ".sound")
	w.interceptS3(func(rw http.ResponseWriter, r *http.Request) bool {
		if !isUpload(r) || !strings.Contains(r.URL.Path, ".denied/") {
			return false
		}
		rw.WriteHeader(http.StatusForbidden)
		return true
	})
	const line = archiveAll + " --topic $TARGET"
	w.run(line).wantExit(1).wantMention(".sound: archived 3 records", "archiving "+w.source+".denied", "hint: check the topic's name", "2 topics need attention")
	r := w.run(line + " --json").wantExit(1)
	if a := r.archival(); a.State != "failed" || len(a.Failures) != 2 || a.Failures[0].Topic != w.target || a.Failures[1].Topic != w.source+".denied" {
		r.fatalf("want a failure for each of two topics")
	}
	w.wantCounts(".denied=0 .sound=3")
}

func TestArchivalFollowsUntilItIsStopped(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t)
			w.kafka.create(w.source, 1)
			w.kafka.produce(w.source, numbered(0, 2, 1)...)
			p := w.start(followAll + " --json")
			w.awaitCounts(p, "=2")
			w.kafka.produce(w.source, numbered(2, 5, 1)...) // and then silence
			w.awaitCounts(p, "=5")

			w.addTopics(".new")
			w.kafka.grow(w.source, 2)
			w.kafka.produce(w.source, numbered(5, 9, 2)...)
			w.awaitCounts(p, "=9 .new=3")

			w.kafka.produce(w.source, numbered(9, 10, 1)...)
			if r := p.signal(signal).wait().wantExit(0); r.archival().State != "done" {
				r.fatalf("want the state done")
			}
			w.wantCounts("=10 .new=3")
		})
	}
}

func TestArchivalReportsAGapOnceAmongOverlappingRuns(t *testing.T) {
	w := newWorld(t)
	w.addTopics("")
	w.archiveSource()
	w.kafka.produce(w.source, numbered(3, 10, 1)...)
	w.kafka.expire(w.source, 6)
	var codes []int
	for _, p := range []*process{w.start(archiveAll), w.start(archiveAll), w.start(archiveAll)} {
		codes = append(codes, p.wait().code)
	}
	if slices.Sort(codes); !slices.Equal(codes, []int{0, 0, 4}) {
		t.Errorf("the runs exit %v, want one 4", codes)
	}
	w.wantCounts("=7")
}

func TestArchivalWarnsBeforeRetentionOvertakesIt(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1, "retention.ms=36000000")
	w.archiveSource()
	records := numbered(0, 1, 1)
	records[0].Time = time.Now().Add(-8 * time.Hour).UnixMilli()
	w.kafka.produce(w.source, records...)
	r := w.run(archiveAll+" --json").wantExit(0).wantMention("warning: archiving is late", "retention.ms=10h")
	if left := r.archival().Topics[0].SecondsLeft; left == nil || *left > 7200 || *left < 6600 {
		r.fatalf("want about two hours left")
	}
}

func TestArchivalGoesOnAfterARegistryIsRebuilt(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	subject := w.source + "-value"
	w.registry.SeedSchema(subject, 1, 7, sr.Schema{Schema: `"int"`})
	w.kafka.produce(w.source, record{Value: frame(7, 2), Time: epoch})
	w.archiveSource()
	w.registry.Reset()
	w.registry.SeedSchema(subject, 1, 7, sr.Schema{Schema: `"string"`})
	w.kafka.produce(w.source, record{Value: frame(7, 2, 'a'), Time: epoch})

	failed := w.run(archiveAll + " --json").wantExit(1).wantMention("schema id 7 has changed its meaning")
	w.wantCounts("=1")
	if r := w.takeHint(failed); !slices.Equal(r.archival().Topics[0].ChangedIDs, []string{"7"}) {
		r.fatalf("want the changed id")
	}
	w.archiveSource()

	// Each record comes back under the schema that it was written with.
	w.registry.Reset()
	w.forgetSource()
	w.run("replay --archive $ARCHIVE --topic $SOURCE --to $TARGET --name $JOB --create --register").wantExit(0)
	var types []string
	for _, r := range w.kafka.read(w.target) {
		found, err := w.registry.client.SchemaByID(t.Context(), int(binary.BigEndian.Uint32(r.Value[1:])))
		must(t, err)
		types = append(types, found.Schema)
	}
	if !slices.Equal(types, []string{`"int"`, `"string"`}) {
		t.Errorf("the records have the schemas %v", types)
	}
}

func TestArchivalRecordsGroupsOnlyWhenTheyMove(t *testing.T) {
	w := newWorld(t)
	w.archive = filepath.Join(w.dir, "lake")
	w.addTopics("")
	for _, step := range []struct{ offset, entries int }{{1, 2}, {1, 2}, {3, 3}} {
		var offsets kadm.Offsets
		offsets.AddOffset(w.source, 0, int64(step.offset), -1)
		eventually(t, "the group's coordinator answers", func() bool { return w.kafka.admin.CommitAllOffsets(t.Context(), w.job, offsets) == nil })
		w.archiveSource()

		entries, err := filepath.Glob(filepath.Join(w.archive, w.source, "1", "_delta_log", "*.json"))
		must(t, err)
		last, err := os.ReadFile(entries[len(entries)-1])
		must(t, err)
		want := fmt.Sprintf(`"reprise.group.%s","configuration":"{\"offsets\":{\"0\":%d}`, w.job, step.offset)
		if len(entries) != step.entries || !strings.Contains(string(last), want) {
			t.Fatalf("want %d entries, the last with %s; got %d, the last being\n%s", step.entries, want, len(entries), last)
		}
	}
}
