package e2e

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestMalformedPayloadsAreArchivedAndThenRejected(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, w *world, via route) {
		w.createTopics(1)
		p := w.payments()
		bad := []struct {
			value           []byte
			reason, mention string
		}{
			{frame(p.v1.id, 2, 'a'), "decode", "euros"},                           // cut short
			{frame(p.v1.id, 2, 'a', 2, 0xff), "decode", ""},                       // a byte too many
			{frame(p.v2.id, 2, 'a', 0x80), "decode", "cents"},                     // cut inside a number
			{frame(p.v2.id, 2, 0xff, 2), "decode", "UTF-8"},                       // also in the target's own version
			{binary.AppendVarint(frame(p.v1.id), 1<<50), "decode", "id"},          // an absurd length
			{[]byte(`{"id":"a"}`), "decode", ""},                                  // not framed
			{[]byte{}, "decode", ""},                                              // empty is no tombstone
			{frame(9999, 2, 'a', 2), "unknown_schema", "9999"},                    // never registered
			{p.v1.encode(fields{"id": "a", "euros": 1 << 62}), "upcast", "cents"}, // overflows
			{p.negative(), "rule:not_negative", ""},
		}
		records, reasons := p.records(2*len(bad), 1), map[string]int{}
		for i, b := range bad {
			records[2*i].Value, records[2*i].Headers = b.value, []header{{Key: "h"}, textHeader("h", "")}
			reasons[b.reason]++
		}
		sent, flags := w.feed(via, records)
		edits := withRejects("50%")
		if flags != "" {
			edits = append(edits, "topic: $SOURCE", "topic: $SOURCE\n  archive: $ARCHIVE")
		}
		w.payments(edits...)

		w.run("replay plan.yaml --json").wantDone(summary{Published: len(bad), Rejected: len(bad), Reasons: reasons})
		w.wantTarget(p.upcast(keep(sent, func(r record) bool { return r.Offset%2 == 1 })))
		var rejections []rejection
		for i, b := range bad {
			rejections = append(rejections, rejection{sent[2*i], b.reason})
		}
		w.wantRejects(rejections...)
		for i, r := range w.kafka.read(w.rejects) {
			if message := r.header("reprise.error.message"); !strings.Contains(message, bad[i].mention) {
				t.Errorf("the message %q does not mention %s", message, bad[i].mention)
			}
		}
	})
}

func TestAbsurdNestingIsRejected(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	list := w.registry.register(w.source+"-value", `{"type":"record","name":"Node","fields":[{"name":"next","type":["null","Node"]}]}`)
	nested := func(depth int) []byte { return frame(list.id, append(bytes.Repeat([]byte{2}, depth), 0)...) }
	sent := w.kafka.produce(w.source, record{Time: epoch, Value: nested(900_000)}, record{Time: epoch, Value: nested(20)})
	w.write("plan.yaml", upcastPlan("{to: 1}")+"rejects: {topic: $REJECTS, max: 1}")

	w.run("replay plan.yaml --json").wantDone(summary{Published: 1, Rejected: 1, Reasons: map[string]int{"decode": 1}})
	w.wantTarget(sent[1:])
	w.wantRejects(rejection{sent[0], "decode"})
}

// spoil produces n payments to one partition, of which those at the offsets break the contract.
func (p payments) spoil(n int, offsets ...int) (good []record, bad []rejection) {
	records := p.records(n, 1)
	for _, offset := range offsets {
		records[offset].Value = p.negative()
	}
	for i, r := range p.w.kafka.produce(p.w.source, records...) {
		if slices.Contains(offsets, i) {
			bad = append(bad, rejection{r, "rule:not_negative"})
		} else {
			good = append(good, r)
		}
	}
	return good, bad
}

func TestWithoutARejectsTopicTheFirstRejectStopsTheJob(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments()
	good, _ := p.spoil(100, 47)

	w.wantNoWrites(func() { w.run("replay plan.yaml --json --dry-run").wantExit(1).wantState("stopped") })
	for range 2 {
		w.run("replay plan.yaml --json").wantExit(1).wantMention(w.source, "47", "not_negative").wantState("stopped")
		w.wantTarget(p.upcast(good[:47]))
	}
}

func TestErrorBudget(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		budget  string
		records int
		bad     []int
		breaker int // the index in bad of the reject that breaks the budget, or -1
	}{
		"a count, reached":                  {"3", 100, []int{10, 20, 30}, -1},
		"a count, passed":                   {"3", 100, []int{10, 20, 30, 40, 50}, 3},
		"zero":                              {"0", 100, []int{10}, 0},
		"a share of a small range":          {"2%", 100, []int{0, 1, 99}, 2},
		"a bad start is forgiven":           {"0.3%", 3000, []int{0, 1, 2, 2500}, -1},
		"but not beyond a thousand's share": {"0.3%", 3000, []int{0, 1, 2, 3}, 3},
		"a share grows with what was read":  {"0.1%", 3000, []int{5, 2100, 2200}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(1)
			p := w.payments(withRejects(c.budget)...)
			good, bad := p.spoil(c.records, c.bad...)

			if c.breaker >= 0 {
				w.run("replay plan.yaml --json --dry-run").wantExit(1).wantState("stopped")
				w.run("replay plan.yaml --json").wantExit(1).wantState("stopped")
				w.wantTarget(p.upcast(good[:c.bad[c.breaker]-c.breaker]))
				w.wantRejects(bad[:c.breaker]...)
				w.payments(withRejects("100%")...) // a new budget is not a changed plan
			}
			w.run("replay plan.yaml --json").
				wantDone(summary{Published: len(good), Rejected: len(bad), Reasons: map[string]int{"rule:not_negative": len(bad)}})
			w.wantTarget(p.upcast(good))
			w.wantRejects(bad...)
		})
	}
}

func TestRejectsWrapAroundASmallerTopic(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 4)
	w.kafka.create(w.target, 4)
	w.kafka.create(w.rejects, 2)
	p := w.payments(withRejects("1")...)
	w.kafka.produce(w.source, record{Partition: 3, Time: epoch, Value: p.negative()})
	w.run("replay plan.yaml").wantExit(3)
	if got := w.kafka.read(w.rejects); len(got) != 1 || got[0].Partition != 1 || got[0].header("reprise.source") != w.source+"/3/0" {
		t.Errorf("got %v, want the reject from partition 3 in partition 1", got)
	}
}

func TestOversizedRecord(t *testing.T) {
	w := newWorld(t)
	const roomy = "max.message.bytes=5242880"
	w.kafka.create(w.source, 1, roomy)
	w.kafka.create(w.rejects, 1, roomy)
	records, random := numbered(0, 3, 1), rand.NewChaCha8([32]byte{})
	for i, size := range []int{1000, 2 << 20, 1000} {
		records[i].Value = make([]byte, size)
		_, _ = random.Read(records[i].Value[1:]) // never fails
		records[i].Value[0] = 'v'
	}
	sent := w.kafka.produce(w.source, records...)
	w.archiveSource()
	const fromArchive = copyJob + " --archive $ARCHIVE"

	w.again(1)
	for range 2 {
		w.run(fromArchive).wantExit(1).wantMention("offset 1").wantState("stopped")
		w.wantTarget(sent[:1])
	}

	w.again(1)
	w.run(fromArchive + " --rejects $REJECTS --max-rejects 1").wantDone(summary{Published: 2, Rejected: 1, Reasons: map[string]int{"too_large": 1}})
	w.wantTarget([]record{sent[0], sent[2]})
	w.wantRejects(rejection{sent[1], "too_large"})

	w.again(1) // too large for the rejects topic as well
	w.kafka.recreate(w.rejects, 1)
	w.run(fromArchive + " --rejects $REJECTS --max-rejects 1").wantExit(1).wantMention("offset 1")
	w.wantTarget(sent[:1])

	w.again(1)
	w.kafka.recreate(w.target, 1, roomy)
	w.run(fromArchive).wantDone(summary{Published: 3})
	w.wantTarget(sent)
}

func TestRegistryOutageRejectsNothing(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments(withRejects("100%")...)
	sent := w.kafka.produce(w.source, p.records(10, 1)...)
	w.registry.Intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
		rw.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	archiver, replay := w.start("archive run --archive $ARCHIVE --topic $SOURCE"), w.start("replay plan.yaml --json")
	archiver.wait().wantExit(1).wantMention("registry")
	replay.wait().wantExit(1).wantMention("registry").wantState("failed")

	w.registry.ClearInterceptors()
	w.archiveSource()
	w.forgetSource()
	w.payments("topic: $SOURCE", "topic: $SOURCE\n  archive: $ARCHIVE")
	w.run("replay plan.yaml --json").wantDone(summary{Published: 10})
	w.wantTarget(p.upcast(sent))
	w.wantRejects()
}

func TestFilterThatCannotDecideRejectsTheRecord(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	sent := w.kafka.produce(w.source, numbered(0, 3, 1)...)
	w.run(copyJob+" --rejects $REJECTS --max-rejects 1 --where", "1 / (record.offset - 1) > 0").
		wantDone(summary{Published: 1, Filtered: 1, Rejected: 1, Reasons: map[string]int{"where": 1}})
	w.wantTarget(sent[2:])
	w.wantRejects(rejection{sent[1], "where"})
}
