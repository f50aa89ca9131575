package e2e

import (
	"strings"
	"testing"
	"unicode"
)

// hostile is text that would act in a browser, in Slack and on a terminal.
func hostile(url string) string {
	return "<!channel> \x1b[2J\u009b2J\u202e\nforged </td></title></svg><img src=" + url + "><script>document.title='forged'</script>"
}

// seedHostile writes plan.yaml, and two signups with hostile ids. The second is rejected
// with a message that quotes its id, and the first is a sample.
func (w *world) seedHostile(url string) {
	w.createTopics(1)
	v1, _ := w.signups(`
owner: "<b>growth</b>"
pii: {email: redact}
rules: [{name: known, check: "event.id.startsWith('ok') || {'a': true}[event.id]"}]`)
	records := numbered(0, 2, 1)
	for i, id := range []string{"ok" + hostile(url), hostile(url)} {
		records[i].Key, records[i].Value = []byte(id), v1.encode(fields{"id": id, "mail": "canary@example.com", "phone_text": "555", "at": epoch})
	}
	w.kafka.produce(w.source, records...)
}

// wantInert fails if the output could steer a terminal, or if an event has begun a line of it.
func (r result) wantInert() {
	r.t.Helper()
	active := func(c rune) bool { return c != '\n' && (unicode.IsControl(c) || unicode.Is(unicode.Bidi_Control, c)) }
	if said := r.stdout + r.stderr; strings.ContainsFunc(said, active) || strings.Contains(said, "\nforged") || !strings.Contains(said, "forged") {
		r.fatalf("want an event's text, with its control characters escaped")
	}
}

func (w *world) wantInPage(name string, phrases ...string) string {
	w.t.Helper()
	page := w.readFile(name)
	for _, phrase := range phrases {
		if !strings.Contains(page, phrase) {
			w.t.Errorf("%s lacks %q", name, phrase)
		}
	}
	return page
}

func TestEventTextStaysText(t *testing.T) {
	w := newWorld(t)
	const url = "http://127.0.0.1/"
	w.seedHostile(url)
	w.kafka.produce(w.rejects, springLetter(hostile(url), record{Time: epoch, Key: []byte(hostile(url)), Value: []byte(hostile(url))}, hostile(url), hostile(url)))
	for _, command := range []string{
		"replay plan.yaml --dry-run", "replay plan.yaml --dry-run --json", "replay plan.yaml --report r.html",
		"cat --topic $SOURCE", "cat --plan plan.yaml", "dlq ls --topic $REJECTS", "dlq ls --topic $REJECTS --json",
	} {
		w.run(command).wantInert()
	}
	page := w.wantInPage("r.html", "&lt;script&gt;", "&lt;b&gt;growth", "&lt;pii&gt;", `id="state">stopped<`)
	for _, unwanted := range []string{"canary", "<script", "<img", "\x1b", "\u009b", "\u202e"} {
		if strings.Contains(page, unwanted) {
			t.Errorf("the page has %q", unwanted)
		}
	}
}

func TestReportCoversAllOfAJobsRuns(t *testing.T) {
	w := newWorld(t)
	want := w.seedOrders(900)
	w.run("replay rebuild.yaml --report r.html").wantExit(2) // there is no archive yet
	w.wantInPage("r.html", `id="state">refused<`, "checkout-team")
	w.run("replay missing.yaml --report r.html").wantExit(2)
	w.wantInPage("r.html", `id="state">refused<`, "missing.yaml")

	w.archiveSource()
	w.run("replay rebuild.yaml --limit 300").wantExit(3)
	for range 2 { // the second finds the job done
		var got struct {
			Fingerprint string `json:"plan_fingerprint"`
			Contracts   []struct{ Fingerprint string }
			Offsets     []struct{ From, Until, Reached int }
			Timeline    []struct {
				Labels   map[string]int
				Rejected int
			}
		}
		r := w.run("replay rebuild.yaml --report r.html --json").wantDone(want.summary)
		r.decode(&got)
		w.wantInPage("r.html", "read<b>900</b>", "<code>"+got.Fingerprint+"</code>", "<code>"+got.Contracts[0].Fingerprint+"</code>", "Versions over time", "rule:has_items")
		rejected, second, reached := 0, 0, 0
		for _, period := range got.Timeline {
			rejected, second = rejected+period.Rejected, second+period.Labels["2"]
		}
		for _, span := range got.Offsets {
			reached += span.Reached - span.From
		}
		if rejected != want.summary.Rejected || second != want.summary.Versions["2"] || reached != 900 || len(got.Timeline) < 5 {
			r.fatalf("want a timeline and offsets that add up to %+v", want.summary)
		}
	}
	w.run("dlq drain rebuild.yaml --dry-run --report d.html --metrics-file d.prom").wantExit(3)
	w.wantInPage("d.html", "Dry run of drain", "Still pending", "Destinations")
	exposition(w.readFile("d.prom")).want(t, want.summary.Rejected, "reprise_pending_letters", `kind="dry-run"`)
}
