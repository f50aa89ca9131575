//go:build integration

package e2e

import (
	"bufio"
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// A browser is one tab of headless Chromium, driven over the DevTools protocol's pipes.
type browser struct {
	t       *testing.T
	to      *os.File
	from    *bufio.Reader
	session string
	calls   int
	events  []devToolsMessage
}

type devToolsMessage struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

func newBrowser(t *testing.T) *browser {
	program, err := exec.LookPath(cmp.Or(os.Getenv("REPRISE_TEST_CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("%v: install Chromium, or name it in REPRISE_TEST_CHROMIUM", err)
	}
	commands, to, err := os.Pipe()
	must(t, err)
	from, answers, err := os.Pipe()
	must(t, err)
	profile, err := os.MkdirTemp("", "reprise-chromium") //nolint:usetesting // its helpers may outlive it, and write there as it is removed
	must(t, err)
	cmd := exec.CommandContext(t.Context(), program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--window-size=1100,900",
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 { // it will not start otherwise
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.ExtraFiles, cmd.Cancel, cmd.WaitDelay = []*os.File{commands, answers}, to.Close, 10*time.Second // it exits when its pipe closes
	must(t, cmd.Start())
	t.Cleanup(func() { _, _, _ = cmd.Wait(), from.Close(), os.RemoveAll(profile) })
	must(t, cmp.Or(commands.Close(), answers.Close(), from.SetReadDeadline(time.Now().Add(patience))))

	b := &browser{t: t, to: to, from: bufio.NewReader(from)}
	var tab struct{ TargetID, SessionID string }
	must(t, json.Unmarshal(b.call("Target.createTarget", fields{"url": "about:blank"}), &tab))
	must(t, json.Unmarshal(b.call("Target.attachToTarget", fields{"targetId": tab.TargetID, "flatten": true}), &tab))
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Network", "Runtime", "Log"} {
		b.call(domain+".enable", fields{})
	}
	return b
}

func (b *browser) read() (m devToolsMessage) {
	text, err := b.from.ReadBytes(0)
	must(b.t, err)
	must(b.t, json.Unmarshal(text[:len(text)-1], &m))
	b.events = append(b.events, m)
	return m
}

func (b *browser) call(method string, params fields) json.RawMessage {
	b.calls++
	request := fields{"id": b.calls, "method": method, "params": params}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	text, err := json.Marshal(request)
	must(b.t, err)
	_, err = b.to.Write(append(text, 0))
	must(b.t, err)
	for {
		if m := b.read(); m.ID == b.calls && m.Error != nil {
			b.t.Fatalf("%s: %s", method, m.Error)
		} else if m.ID == b.calls {
			return m.Result
		}
	}
}

// A view is what a page holds once it has loaded.
type view struct {
	Title, Text   string
	Active        int  // elements that run or load something
	Overflows     bool // it is wider than the window
	Columns, Bars int  // that are drawn with some size, in the timeline and by reason
	Colours       int  // of the timeline's columns
	Trouble       []string
}

const look = `(() => {
	const drawn = query => [...document.querySelectorAll(query)].filter(e => { const r = e.getBoundingClientRect(); return r.width > 1 && r.height > 1 });
	document.querySelectorAll('details').forEach(d => d.open = true);
	const columns = drawn('.timeline rect:not(.rejected)');
	return {title: document.title, text: document.body.innerText, active: document.querySelectorAll('script, img, iframe, a').length,
		overflows: document.documentElement.scrollWidth > innerWidth,
		columns: columns.length, bars: drawn('.bars.rejected rect').length, colours: new Set(columns.map(e => getComputedStyle(e).fill)).size};
})()`

// open loads a file. Trouble is each message on the console, and each request for anything else.
func (b *browser) open(path string) view {
	b.events = nil
	b.call("Page.navigate", fields{"url": "file://" + path})
	for !slices.ContainsFunc(b.events, func(m devToolsMessage) bool { return m.Method == "Page.loadEventFired" }) {
		b.read()
	}
	var answer struct{ Result struct{ Value view } }
	must(b.t, json.Unmarshal(b.call("Runtime.evaluate", fields{"expression": look, "returnByValue": true}), &answer))
	v := answer.Result.Value
	for _, m := range b.events {
		switch m.Method {
		case "Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown":
			v.Trouble = append(v.Trouble, string(m.Params))
		case "Network.requestWillBeSent":
			var sent struct{ Request struct{ URL string } }
			must(b.t, json.Unmarshal(m.Params, &sent))
			if url := sent.Request.URL; url != "file://"+path && !strings.HasPrefix(url, "data:") {
				v.Trouble = append(v.Trouble, url)
			}
		}
	}
	return v
}

func TestReportInABrowser(t *testing.T) {
	orders := newWorld(t)
	orders.seedOrders(1000)
	orders.archiveSource()
	orders.run("replay rebuild.yaml --report r.html").wantExit(3)
	w, outside := worldOn(t, servers.Kafka(t)), newInbox(t, http.StatusOK)
	w.seedHostile(outside.URL)
	w.run("replay plan.yaml --dry-run --report r.html").wantExit(1)

	b := newBrowser(t)
	v := b.open(filepath.Join(orders.dir, "r.html"))
	if v.Trouble != nil || v.Overflows || v.Columns < 10 || v.Colours != 3 || v.Bars != 4 || !strings.Contains(v.Text, "checkout-team") || !strings.Contains(v.Text, "customer_id") {
		t.Errorf("want three versions over time, four reasons, the owner and samples: %+v", v)
	}
	for _, bypass := range []bool{false, true} { // the page's policy is only a second defence
		b.call("Page.setBypassCSP", fields{"enabled": bypass})
		v = b.open(filepath.Join(w.dir, "r.html"))
		if v.Trouble != nil || v.Overflows || v.Active > 0 || v.Title == "forged" || len(outside.take()) > 0 || strings.Contains(v.Text, "canary") ||
			strings.Count(v.Text, "<script>document.title='forged'</script>") < 3 {
			t.Errorf("want the event as text in the error, the failure and the sample: %+v", v)
		}
	}

	// The same text, as markup, trips each of those checks.
	w.write("raw.html", "<body>"+hostile(outside.URL))
	if v = b.open(filepath.Join(w.dir, "raw.html")); v.Trouble == nil || v.Active == 0 || v.Title != "forged" || len(outside.take()) == 0 {
		t.Errorf("the browser does not notice a page that acts: %+v", v)
	}
}
