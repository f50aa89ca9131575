package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// archiveInSteps makes a file of each partition for each step.
func (w *world) archiveInSteps(steps ...[]record) (sent []record) {
	for _, records := range steps {
		sent = append(sent, w.kafka.produce(w.source, records...)...)
		w.archiveSource()
	}
	return sent
}

// ancient returns the records as if they had been written 500 days earlier.
func ancient(records []record) []record {
	for i := range records {
		records[i].Time -= 500 * day
	}
	return records
}

func young(r record) bool { return r.Time >= epoch }

func TestCompactedAndPrunedArchiveReplays(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 2)
	sent := w.archiveInSteps(ancient(numbered(0, 10, 2)), numbered(10, 20, 2), numbered(20, 30, 2))
	w.run("archive compact --archive $ARCHIVE --dry-run").wantExit(0).wantMention("would merge 6 files")
	w.run("archive compact --archive $ARCHIVE").wantExit(0).wantMention("merged 6 files", "into 2", "6 unused files")
	w.run("archive prune --archive $ARCHIVE --older-than 400d").wantExit(0).wantMention("would prune 10 records", "partition 1 offsets 0..5", "--execute")
	w.wantArchived(30)

	var pruned struct {
		DryRun bool `json:"dry_run"`
		Topics []struct {
			Records int
			CleanUp struct{ Deleted int } `json:"clean_up"`
		}
	}
	w.run("archive prune --archive $ARCHIVE --older-than 400d --execute --grace 0 --json").wantExit(0).decode(&pruned)
	if got := pruned.Topics[0]; pruned.DryRun || got.Records != 10 || got.CleanUp.Deleted != 8 {
		t.Errorf("got %+v", pruned)
	}
	w.run("archive ls --archive $ARCHIVE --topic w*").wantExit(0).wantMention("pruned: " + w.source + " partition 0 offsets 0..5")
	w.run("archive ls --archive $ARCHIVE --exclude *.raw").wantExit(0).wantMention("nothing")
	w.run("archive verify --archive $ARCHIVE").wantExit(0).wantMention("no damage", "20 records in 2 files)")
	sent = append(sent, w.archiveInSteps(numbered(30, 34, 2))...)
	w.wantRestorable(2, keep(sent, young))
	w.again(2)
	w.run(copyJob + " --archive $ARCHIVE --from=-600d").wantFindings("gap").wantMention("pruned")
}

func TestPruneKeepsTheLastValuesOfACompactedTopic(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1, "cleanup.policy=compact")
	sent := w.archiveInSteps(ancient(numbered(0, 6, 1)), numbered(0, 2, 1))
	w.run("archive prune --archive $ARCHIVE --older-than 400d --execute").wantExit(0).wantMention("pruned 2 records", "last value stays")
	w.wantRestorable(1, sent[2:])
}

func TestVerifyNamesADamagedFile(t *testing.T) {
	w := newWorld(t)
	w.archive = filepath.Join(w.dir, "lake")
	w.kafka.create(w.source, 1)
	w.archiveInSteps(numbered(0, 5, 1), numbered(5, 9, 1))
	files, err := filepath.Glob(filepath.Join(w.archive, w.source, "1", "data", "0", "*"))
	must(t, err)
	body, err := os.ReadFile(files[1])
	must(t, err)
	body[40]++
	must(t, os.WriteFile(files[1], body, 0o600))

	w.run("archive verify --archive $ARCHIVE --quick").wantExit(0).wantMention("2 unverified")
	w.run("archive verify --archive $ARCHIVE").wantExit(4).wantMention(files[1], "offsets 5..9", "backup")
	w.run("archive verify --archive $ARCHIVE --json").wantExit(4).wantMention(`"location": "` + files[1])
	w.run("archive compact --archive $ARCHIVE").wantExit(4).wantMention("merged no files", files[1])

	w.run("archive prune --archive $ARCHIVE --execute --lost " + files[0]).wantExit(2).wantMention("is sound")
	w.run("archive prune --archive $ARCHIVE --lost "+files[1]).wantExit(0).wantMention("would write off 4 records", "offsets 5..9", "--execute")
	w.run("archive prune --archive $ARCHIVE --execute --lost " + files[1]).wantExit(0).wantMention("wrote off 4 records")
	w.run("archive verify --archive $ARCHIVE").wantExit(0).wantMention("gap: partition 0 offsets 5..9")
	w.forgetSource()
	w.again(1)
	w.run(copyJob + " --archive $ARCHIVE").wantFindings("gap")
}

func TestReplayGoesOnWhileItsFilesAreReplaced(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		chore string
		exit  int
	}{
		"merged":             {"compact", 0},
		"merged and deleted": {"compact --grace 0", 0},
		"pruned":             {"prune --older-than 1h --execute", 0},
		"pruned and deleted": {"prune --older-than 1h --execute --grace 0", 4},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(1)
			sent := w.archiveInSteps(numbered(0, 20, 1), numbered(20, 40, 1), numbered(40, 60, 1))
			w.forgetSource()

			// The replay has read its first file, and waits for a later one.
			var waiting atomic.Bool
			released := make(chan struct{})
			release := sync.OnceFunc(func() { close(released) })
			defer release()
			w.interceptS3(func(_ http.ResponseWriter, r *http.Request) bool {
				if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/data/0/00000000000000000040") {
					waiting.Store(true)
					<-released
				}
				return false
			})
			replay := w.start(copyJob + " --archive $ARCHIVE")
			replay.await("it asked for the last file", waiting.Load)
			w.env["AWS_ENDPOINT_URL"] = w.s3.Endpoint
			w.run("archive " + c.chore + " --archive $ARCHIVE").wantExit(0).wantMention("3 files")
			release()
			if result := replay.wait().wantExit(c.exit); c.exit == 0 {
				result.wantDone(summary{Published: len(sent)})
				w.wantTarget(sent)
			}
		})
	}
}
