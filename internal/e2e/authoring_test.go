package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAuthoringFromATopicAndFromItsArchiveAlone(t *testing.T) {
	w := newWorld(t)
	w.seedOrders(2000)
	look := func(source string) {
		w.run("inspect "+source).wantExit(0).wantMention("has 2,000 records", "no gaps", "-value v3")
		if r := w.run("cat --where event.total_cents<0 " + source).wantExit(0); strings.Count(r.stdout, `"total_cents":-`) != strings.Count(r.stdout, "\n") || r.stdout == "" {
			r.fatalf("want only negative totals")
		}
		w.run("plan init "+source).wantExit(0).wantMention("cust: customer_id", "- TODO fax", "- given: {cust: ")
		piped := w.launch(exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", w.expand(`"$0" cat `+source+" | head -n 1"), executable)).wait()
		if piped.wantExit(0); piped.stderr != "" || strings.Count(piped.stdout, "\n") != 1 {
			piped.fatalf("want one line, and a quiet end")
		}
	}
	look("--topic $SOURCE")
	w.archiveSource()
	delete(w.env, "REPRISE_BROKERS")
	delete(w.env, "REPRISE_REGISTRY")
	look("--topic $SOURCE --archive $ARCHIVE")

	w.run("plan check rebuild.yaml").wantExit(0).wantMention("from shipping.zip", "1 test passed")
	if r := w.run("cat --plan rebuild.yaml").wantExit(0); strings.Count(r.stdout, `"outcome":"rejected"`) != 16 {
		r.fatalf("want the 16 bad orders rejected")
	}
	w.run("plan init mine.yaml --topic $SOURCE --archive $ARCHIVE").wantExit(0).wantMention("4 decisions")
	w.run("plan init mine.yaml --topic $SOURCE --archive $ARCHIVE --to-version 2 --to $TARGET --force").wantExit(0)
	w.run("plan check mine.yaml").wantExit(2).wantMention("mine.yaml:", "still open")
}
