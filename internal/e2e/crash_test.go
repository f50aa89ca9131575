//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/reprise-stream/reprise/internal/testenv"
)

// A deltaReader is one Python process that reads table after table with deltalake.
type deltaReader struct {
	mu        sync.Mutex
	locations io.Writer
	rows      *json.Decoder
}

func (w *world) startDeltaReader() *deltaReader {
	cmd := w.pythonCommand("rows.py")
	cmd.Env, cmd.Stderr = append(cmd.Env, "PYTHONDONTWRITEBYTECODE=1"), os.Stderr
	in, err := cmd.StdinPipe()
	must(w.t, err)
	out, err := cmd.StdoutPipe()
	must(w.t, err)
	must(w.t, cmd.Start())
	w.t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended, which kills it
	return &deltaReader{locations: in, rows: json.NewDecoder(out)}
}

// want fails unless the table has each record of least once, and beside them only
// records of most, none twice.
func (d *deltaReader) want(w *world, least, most []record) {
	w.t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	fmt.Fprintln(d.locations, w.expand("$ARCHIVE/$SOURCE/1"))
	var got []record
	must(w.t, d.rows.Decode(&got))
	either := slices.Concat(least, got)
	want := keep(most, func(r record) bool {
		return slices.ContainsFunc(either, func(o record) bool { return o.Partition == r.Partition && o.Offset == r.Offset })
	})
	compare(w.t, got, want, func(got, want record) bool { return got.same(want) && got.Offset == want.Offset })
}

// fork goes on in a copy of an archive on S3.
func (w *world) fork(archive, name string) {
	const bucket = "s3://" + testenv.Bucket + "/"
	client, from := w.s3.Client(), strings.TrimPrefix(archive, bucket)+"/"
	listing, err := client.ListObjectsV2(w.t.Context(), &s3.ListObjectsV2Input{Bucket: new(testenv.Bucket), Prefix: &from})
	must(w.t, err)
	for _, object := range listing.Contents {
		_, err := client.CopyObject(w.t.Context(), &s3.CopyObjectInput{
			Bucket: new(testenv.Bucket), CopySource: new(testenv.Bucket + "/" + *object.Key), Key: new(name + "/" + strings.TrimPrefix(*object.Key, from)),
		})
		must(w.t, err)
	}
	w.archive = bucket + name
}

// crash kills a command at its nth request to the store, and reports whether it made
// so many. With afterEffect, it counts only writes, and the nth reaches the store.
func (w *world) crash(line string, n int, afterEffect bool) bool {
	store, err := url.Parse(w.s3.Endpoint)
	must(w.t, err)
	var mu sync.Mutex
	var p *process
	w.interceptS3(func(_ http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		if !afterEffect || r.Method == http.MethodPut || r.Method == http.MethodDelete {
			if n--; n == 0 {
				if afterEffect {
					httputil.NewSingleHostReverseProxy(store).ServeHTTP(httptest.NewRecorder(), r)
				}
				_ = p.cmd.Process.Kill() // the exit code says whether it worked
			}
		}
		return n <= 0
	})
	mu.Lock()
	p = w.start(line)
	mu.Unlock()
	w.env["AWS_ENDPOINT_URL"] = w.s3.Endpoint
	result := p.wait()
	if result.code != killed {
		result.wantExit(0)
	}
	return result.code == killed
}

func TestDeltalakeSeesEachOffsetOnceWhereverACommandDies(t *testing.T) {
	reader := newWorld(t).startDeltaReader()
	all := func(record) bool { return true }
	for name, c := range map[string]struct {
		line  string
		keeps func(record) bool
	}{
		"run":         {"archive run --topic $SOURCE", all},
		"compact":     {"archive compact --grace 0", all},
		"prune":       {"archive prune --older-than 400d --execute --grace 0", young},
		"last values": {"archive prune --older-than 400d --execute --grace 0 --policy compact", func(r record) bool { return r.Offset != 0 }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.kafka.create(w.source, 1)
			steps := [][]record{ancient(numbered(0, 2, 1)), append(ancient(numbered(2, 3, 1)), numbered(0, 1, 1)...)}
			var sent, least []record
			if name == "run" {
				sent = w.kafka.produce(w.source, slices.Concat(steps...)...)
			} else {
				sent = w.archiveInSteps(steps...)
				least = keep(sent, c.keeps)
			}
			original, line := w.archive, c.line+" --archive $ARCHIVE"
			for _, afterEffect := range []bool{false, true} {
				n := 1
				for ; ; n++ {
					w.fork(original, fmt.Sprint(w.prefix, "-", afterEffect, "-", n))
					if !w.crash(line, n, afterEffect) {
						break
					}
					reader.want(w, least, sent)
					w.run(line).wantExit(0)
					reader.want(w, keep(sent, c.keeps), keep(sent, c.keeps))
				}
				if t.Logf("killed at %d requests (after their effect: %v)", n-1, afterEffect); n < 5 {
					t.Error("that is too few")
				}
			}
		})
	}
}

func TestLakehouseToolsReadAMaintainedArchive(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 2)
	sent := w.archiveInSteps(ancient(numbered(0, 4, 2)), numbered(4, 8, 2))
	w.run("archive compact --archive $ARCHIVE --grace 0").wantExit(0)
	w.run("archive prune --archive $ARCHIVE --older-than 400d --execute").wantExit(0)
	for i := range checkpointEvery {
		sent = append(sent, w.archiveInSteps(numbered(8+i, 9+i, 2))...)
	}
	w.run("archive compact --archive $ARCHIVE").wantExit(0)
	w.wantLakehouse(keep(sent, young), "checkpoint")
}
