package e2e

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// A glacier stands before the store, and answers for some files as S3 does for
// those that a lifecycle rule has moved to cold storage.
type glacier struct {
	mu             sync.Mutex
	uploaded, cold []string // base names
}

func (w *world) newGlacier() *glacier {
	store, err := url.Parse(w.s3.Endpoint)
	must(w.t, err)
	g, proxy := new(glacier), httputil.NewSingleHostReverseProxy(store)
	proxy.ModifyResponse = g.answer
	server := httptest.NewServer(proxy)
	w.t.Cleanup(server.Close)
	w.env["AWS_ENDPOINT_URL"] = server.URL
	return g
}

// freeze moves all that has been uploaded, and returns its names.
func (g *glacier) freeze() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cold = slices.Clone(g.uploaded)
	return g.cold
}

var storageClass = regexp.MustCompile(`<StorageClass>\w+</StorageClass>`)

func (g *glacier) answer(r *http.Response) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	body, err := io.ReadAll(r.Body)
	switch name := path.Base(r.Request.URL.Path); {
	case isUpload(r.Request):
		g.uploaded = append(g.uploaded, name)
	case r.Request.URL.Query().Has("list-type"):
		body = storageClass.ReplaceAll(body, nil)
		for _, name := range g.cold {
			body = bytes.ReplaceAll(body, []byte(name+"</Key>"), []byte(name+"</Key><StorageClass>GLACIER</StorageClass>"))
		}
		r.Header.Del("Content-Length")
	case !slices.Contains(g.cold, name):
	case r.Request.Method == http.MethodHead:
		r.Header.Set("X-Amz-Storage-Class", "GLACIER")
	default:
		r.StatusCode, r.Header, body = http.StatusForbidden, http.Header{}, []byte("<Error><Code>InvalidObjectState</Code></Error>")
	}
	err = errors.Join(err, r.Body.Close())
	r.Body = io.NopCloser(bytes.NewReader(body))
	return err
}

func TestColdFileIsNamedBeforeAnythingIsPublished(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	g := w.newGlacier()
	sent := w.kafka.produce(w.source, numbered(0, 5, 1)...)
	w.archiveSource()
	cold := g.freeze()
	sent = append(sent, w.kafka.produce(w.source, numbered(5, 10, 1)...)...)
	w.archiveSource()

	const job = copyJob + " --archive $ARCHIVE"
	w.wantNoWrites(func() { w.run(job).wantFindings("cold-storage").wantMention(cold[0]) })
	w.run(job + " --allow cold-storage --dry-run").wantDone(summary{DryRun: true, Published: 10}) // from the live topic
	w.forgetSource()
	w.wantNoWrites(func() { w.run(job + " --allow cold-storage").wantFindings("gap") })
	w.run(job+" --from", strconv.FormatInt(sent[5].Time, 10)).wantDone(summary{Published: 5})
	w.wantTarget(sent[5:])
}

func TestNothingIsPublishedFromAFileWithAFlippedBit(t *testing.T) {
	w := newWorld(t)
	w.archive = filepath.Join(w.dir, "lake")
	w.createTopics(1)
	sent := w.kafka.produce(w.source, numbered(0, 5, 1)...)
	w.archiveSource()
	sound := dataFiles(t, w.archive)
	w.kafka.produce(w.source, numbered(5, 10, 1)...)
	w.archiveSource()
	rotten := slices.DeleteFunc(dataFiles(t, w.archive), func(file string) bool { return slices.Contains(sound, file) })[0]
	sent = append(sent, w.kafka.produce(w.source, numbered(10, 15, 1)...)...)
	w.archiveSource()
	w.forgetSource()

	content, err := os.ReadFile(rotten)
	must(t, err)
	content[40] ^= 1
	must(t, os.Remove(rotten))
	must(t, os.WriteFile(rotten, content, 0o600))

	const job = copyJob + " --archive $ARCHIVE"
	w.run(job).wantExit(4).wantMention(filepath.Base(rotten), "--allow damaged")
	if got := w.kafka.read(w.target); len(got) > 5 {
		t.Fatalf("%d records were published, and only 5 precede the damage", len(got))
	}
	w.run(job + " --allow damaged").wantFindings("gap")
	w.run(job + " --allow damaged,gap").wantDone(summary{Published: 10})
	w.wantTarget(sent)
}

// dataFiles lists the Parquet files of an archive on disk.
func dataFiles(t *testing.T, archive string) (files []string) {
	must(t, filepath.WalkDir(archive, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".parquet") && !strings.Contains(path, "_delta_log") {
			files = append(files, path)
		}
		return err
	}))
	return files
}
