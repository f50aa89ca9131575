package e2e

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// An exposition is metrics in Prometheus's text format.
type exposition string

// sum adds up the series of a name that have all of the labels, each given as name="value".
func (e exposition) sum(name string, labels ...string) (sum float64) {
series:
	for line := range strings.Lines(string(e)) {
		if !strings.HasPrefix(line, name+"{") {
			continue
		}
		for _, label := range labels {
			if !strings.Contains(line, label) {
				continue series
			}
		}
		value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64) // a zero fails the comparison
		sum += value
	}
	return sum
}

func (e exposition) want(t *testing.T, want int, name string, labels ...string) {
	t.Helper()
	if got := e.sum(name, labels...); got != float64(want) {
		t.Errorf("%s%v is %v, want %d, in\n%s", name, labels, got, want, e)
	}
}

func (w *world) readFile(name string) string {
	w.t.Helper()
	text, err := os.ReadFile(filepath.Join(w.dir, name))
	must(w.t, err)
	return string(text)
}

const listen = " --metrics-listen 127.0.0.1:0"

// scrapeUntil returns the first scrape of the process that done accepts.
func (p *process) scrapeUntil(what string, done func(exposition) bool) (e exposition) {
	p.t.Helper()
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+/metrics`)
	p.await("it serves metrics", func() bool { return address.MatchString(p.stderr.String()) })
	request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, address.FindString(p.stderr.String()), nil)
	must(p.t, err)
	p.await(what, func() bool {
		time.Sleep(50 * time.Millisecond)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		e = exposition(body)
		return err == nil && done(e)
	})
	return e
}

func TestMetricsOfAReplayThatFollows(t *testing.T) {
	w := newWorld(t)
	want := w.seedOrders(1000)
	w.archiveSource()
	p := w.start("replay rebuild.yaml --follow --rate 2000/s --metrics-file job.prom" + listen)
	e := p.scrapeUntil("all is read", func(e exposition) bool { return e.sum("reprise_records_total") == 1000 })
	e.want(t, want.summary.Published, "reprise_records_total", `outcome="published"`, `name="`+w.job+`"`, `topic="`+w.source+`"`, `kind="replay"`)
	for reason, n := range want.summary.Reasons {
		e.want(t, n, "contract_validation_failures_total", `reason="`+reason+`"`, `action="rejected"`)
	}
	for version, n := range want.summary.Versions {
		e.want(t, n, "reprise_version_records_total", `version="`+version+`"`)
		e.want(t, 1, "schema_version_active", `version="`+version+`"`)
	}
	e.want(t, 1, "reprise_run_state", `state="running"`)
	w.run("job pause $JOB").wantExit(0)
	p.scrapeUntil("it is paused", func(e exposition) bool { return e.sum("reprise_paused") == 1 })

	p.signal(syscall.SIGTERM).wait().wantExit(130)
	e = exposition(w.readFile("job.prom"))
	e.want(t, 1, "reprise_run_state", `state="interrupted"`)
	e.want(t, 1000, "reprise_records_total")
}

func TestMetricsOfSeveralTopicsAndShards(t *testing.T) {
	w := newWorld(t)
	for i, topic := range []string{"a", "b"} {
		w.kafka.create(w.source+topic, 2)
		w.kafka.create(w.target+w.source+topic, 2)
		w.kafka.produce(w.source+topic, numbered(0, 10*(i+1), 2)...)
	}
	w.run("replay --topic $SOURCE? --to $TARGET{topic} --shard 1/2 --rate 50/s --metrics-file job.prom --report r.html").wantExit(0)
	e := exposition(w.readFile("job.prom"))
	e.want(t, 5, "reprise_records_total", `topic="`+w.source+`a"`, `shard="1/2"`)
	e.want(t, 10, "reprise_records_total", `topic="`+w.source+`b"`, `shard="1/2"`)
	if e.sum("reprise_throttled_seconds_total") == 0 {
		t.Errorf("want some throttled time in\n%s", e)
	}
	w.wantInPage("r.html", w.source+"a", w.source+"b", "shard 1/2", "read<b>15</b>")
}

func TestAFailedArchiveRunKeepsTheLastSuccess(t *testing.T) {
	const run, success, deadline = "archive run --archive lake --topic $SOURCE --metrics-file lake.prom", "reprise_archive_last_success_timestamp_seconds", "reprise_archive_retention_deadline_timestamp_seconds"
	w := newWorld(t)
	w.kafka.create(w.source, 1, "retention.ms=864000000")
	w.kafka.produce(w.source, numbered(0, 10, 1)...)
	began := time.Now().Unix()
	w.run(run).wantExit(0)
	first := exposition(w.readFile("lake.prom"))
	first.want(t, 10, "reprise_archive_records_total")
	if at := first.sum(success); at < float64(began) || int(first.sum(deadline)-at+0.5) != 864000 {
		t.Fatalf("want a success since %d, and a deadline ten days after it, in\n%s", began, first)
	}

	w.run(run + " -X security.protocol=none").wantExit(2) // before it has any topic
	e := exposition(w.readFile("lake.prom"))
	e.want(t, 1, "reprise_run_state", `state="refused"`)
	if e.sum(success) != first.sum(success) || e.sum(deadline) != first.sum(deadline) {
		t.Errorf("a refused run made\n%s\nof\n%s", e, first)
	}

	w.kafka.produce(w.source, numbered(10, 20, 1)...)
	w.kafka.expire(w.source, 15)
	w.run(run).wantExit(4)
	e = exposition(w.readFile("lake.prom"))
	e.want(t, 1, "reprise_archive_failing")
	gap := e.sum("reprise_archive_last_gap_timestamp_seconds")
	if e.sum(success) != first.sum(success) || gap == 0 {
		t.Errorf("a run with a gap made\n%s\nof\n%s", e, first)
	}

	p := w.start(run + " --follow --flush-interval 200ms" + listen)
	w.kafka.produce(w.source, numbered(20, 25, 1)...)
	flushed := p.scrapeUntil("it has flushed", func(e exposition) bool { return e.sum("reprise_archive_records_total") == 5 && e.sum(success) > 0 })
	p.scrapeUntil("an idle topic counts as a success", func(e exposition) bool { return e.sum(success) > flushed.sum(success) })
	p.signal(syscall.SIGTERM).wait().wantExit(0)
	if e = exposition(w.readFile("lake.prom")); e.sum(success) <= first.sum(success) || e.sum("reprise_archive_last_gap_timestamp_seconds") != gap {
		t.Errorf("want a later success and the same gap in\n%s", e)
	}
}

// An inbox is a server that keeps what it is sent.
type inbox struct {
	*httptest.Server
	mu     sync.Mutex
	bodies []string
}

func newInbox(t *testing.T, status int) *inbox {
	in := &inbox{}
	in.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one fails the test that reads it
		in.mu.Lock()
		defer in.mu.Unlock()
		in.bodies = append(in.bodies, string(body))
		http.Error(w, r.URL.Path, status)
	}))
	t.Cleanup(in.Close)
	return in
}

func (in *inbox) take() (bodies []string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	bodies, in.bodies = in.bodies, nil
	return bodies
}

func TestWebhookAndJSONLogsOfAJobThatStops(t *testing.T) {
	w := newWorld(t)
	w.seedHostile("http://127.0.0.1/")
	slack := newInbox(t, http.StatusOK)
	w.env["REPRISE_WEBHOOK"], w.env["REPRISE_LOG_FORMAT"] = slack.URL+"/services/s3cret", "json"
	r := w.run("replay plan.yaml").wantExit(1)
	for line := range strings.Lines(r.stderr) {
		var entry struct{ Time, Level, Msg string }
		if json.Unmarshal([]byte(line), &entry) != nil || entry.Time == "" || entry.Level == "" || entry.Msg == "" {
			r.fatalf("%q is no log entry", line)
		}
	}
	r.wantMention(`"level":"ERROR"`).wantInert()

	var message struct {
		Text   string
		Blocks []struct{ Text struct{ Type, Text string } }
		Facts  struct{ Name, State string } `json:"reprise"`
	}
	bodies := slack.take()
	if len(bodies) != 1 || json.Unmarshal([]byte(bodies[0]), &message) != nil || message.Facts.State != "stopped" || message.Facts.Name != w.job {
		r.fatalf("the webhook got %q", bodies)
	}
	if !strings.Contains(message.Text, "published 1") || strings.Contains(message.Text, "channel") || !strings.Contains(message.Blocks[1].Text.Text, "&lt;!channel&gt;") {
		t.Errorf("want the counts as text, and the event only in a block: %s", bodies[0])
	}
	for _, block := range message.Blocks {
		if block.Text.Type != "plain_text" || strings.ContainsAny(block.Text.Text, "<>\x1b") {
			t.Errorf("Slack would read markup in %+v", block)
		}
	}

	w.run("replay plan.yaml --dry-run --offsets 0:0..1 --name other --webhook-on trouble").wantExit(0)
	if bodies := slack.take(); len(bodies) > 0 {
		t.Errorf("a run with no trouble posted %q", bodies)
	}
}

func TestMonitoringThatFailsFailsNoJob(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	sent := w.kafka.produce(w.source, numbered(0, 10, 1)...)
	const job = "replay --topic $SOURCE --to $TARGET --name $JOB --json "
	broken := newInbox(t, http.StatusForbidden)
	must(t, os.Mkdir(filepath.Join(w.dir, "folder.html"), 0o700))
	w.wantNoWrites(func() {
		for _, flag := range []string{
			"--metrics-listen " + broken.Listener.Addr().String(), "--metrics-listen 9464", "--metrics-file missing/job.prom", "--metrics-file folder.html",
			"--metrics-push s3cret:9091", "--metrics-push " + broken.URL + "/metrics/job/s3cret", "--webhook hooks/s3cret", "--webhook-on never",
			"--log-format xml", "--report missing/r.html", "--report folder.html", "--report plan.yaml",
		} {
			if r := w.run(job + flag).wantExit(2).wantMention(strings.Fields(flag)[0]); strings.Contains(r.stdout+r.stderr, "s3cret") {
				r.fatalf("a secret is shown")
			}
		}
	})

	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0") // which never answers
	must(t, err)
	defer silent.Close()
	r := w.run(job + "--webhook " + broken.URL + "/s3cret --metrics-push http://user:s3cret@" + silent.Addr().String())
	r.wantDone(summary{Published: 10}).wantMention("webhook was not delivered", "403", "metrics")
	if strings.Contains(r.stdout+r.stderr, "s3cret") {
		r.fatalf("a secret is shown")
	}
	w.wantTarget(sent)
}
