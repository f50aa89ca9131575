package e2e

import (
	"slices"
	"testing"
)

// faultyPayments has ten in the source, of which a plan that takes any rejects three.
func (w *world) faultyPayments() {
	w.createTopics(1)
	p := w.payments(withRejects("10")...)
	records := p.records(10, 1)
	for _, i := range []int{2, 4, 7} {
		records[i].Value = p.v1.encode(fields{"id": string(records[i].Key), "euros": -1})
	}
	w.kafka.produce(w.source, records...)
}

func (w *world) mendPayments() {
	w.payments(append(withRejects("10"), "  to: 2", "  to: 2\n  repairs:\n    - {name: sign, version: 1, set: {euros: -event.euros}, when: event.euros < 0}")...)
}

func (w *world) wantEachPaymentOnce(topic string) {
	w.t.Helper()
	got, origins := w.kafka.read(topic), map[string]bool{}
	for _, r := range got {
		origins[r.header("reprise.source")] = true
	}
	if len(got) != 10 || len(origins) != 10 {
		w.t.Errorf("%s has %d records of %d payments", topic, len(got), len(origins))
	}
}

func TestRejectsOfARebuildThatWasDoneOverAreNotSent(t *testing.T) {
	superseded := map[string]int{"superseded": 3}
	for name, c := range map[string]struct {
		reset, mendFirst bool
		flags            string
		want             summary
	}{
		"under a new name":   {flags: " --name $JOB-again", want: summary{Published: 3, Rejected: 3, Reasons: superseded}},
		"after a reset":      {reset: true, want: summary{Published: 3, Rejected: 3, Reasons: superseded}},
		"by the mended plan": {flags: " --name $JOB-again", mendFirst: true, want: summary{Rejected: 3, Reasons: superseded}},
		"in part":            {flags: " --name $JOB-again --offsets 0:0..4", want: summary{Published: 3, Rejected: 1, Reasons: map[string]int{"superseded": 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.faultyPayments()
			w.run("replay plan.yaml").wantExit(3)
			w.kafka.recreate(w.target, 1)
			if c.reset {
				w.run("job reset $JOB").wantExit(0)
			}
			if c.mendFirst {
				w.mendPayments()
			}
			w.run("replay plan.yaml" + c.flags).wantMention("is done")
			w.mendPayments()
			w.run("dlq drain plan.yaml --json").wantDone(c.want)
			if name != "in part" {
				w.wantEachPaymentOnce(w.target)
			}
			w.run("dlq ls plan.yaml").wantMention("superseded")
			w.run("dlq drain plan.yaml --json --allow superseded").wantDone(summary{Published: c.want.Rejected})
		})
	}
}

func TestRejectsAreToldApartByTimeOnceTheirSourceHasOtherOffsets(t *testing.T) {
	w := newWorld(t)
	w.faultyPayments()
	w.run("replay plan.yaml").wantExit(3)
	w.kafka.expire(w.source, 5)
	w.restoreTopic(w.source, " --name $JOB-back")
	w.run("replay plan.yaml --name $JOB-again").wantExit(3)
	w.mendPayments()
	w.run("dlq drain plan.yaml --json").wantDone(summary{Published: 3, Rejected: 1, Reasons: map[string]int{"superseded": 1}})
	for _, key := range []string{"key-2", "key-4", "key-7"} {
		if n := len(slices.DeleteFunc(w.kafka.read(w.target), func(r record) bool { return string(r.Key) != key })); n != 1 {
			t.Errorf("the target has %s %d times", key, n)
		}
	}
}

func TestJobsThatShareARangeByFiltersEachHaveTheirRejects(t *testing.T) {
	w := newWorld(t)
	w.faultyPayments()
	w.run("replay plan.yaml --where record.offset%2==0").wantExit(3)
	w.run("replay plan.yaml --where record.offset%2==1 --name $JOB-odd").wantExit(3)
	w.mendPayments()
	w.run("dlq drain plan.yaml --json").wantDone(summary{Published: 3})
	w.wantEachPaymentOnce(w.target)
}

func TestATargetFromAFlagChoosesAmongRejectsToo(t *testing.T) {
	w := newWorld(t)
	w.faultyPayments()
	other := w.target + "-too"
	w.run("replay plan.yaml").wantExit(3)
	w.run("replay plan.yaml --name $JOB-too --create --register --to " + other).wantExit(3)
	w.mendPayments()
	w.run("dlq drain plan.yaml --json --to " + other).wantDone(summary{Published: 3, Filtered: 3})
	w.run("dlq drain plan.yaml --json").wantDone(summary{Published: 3})
	w.wantEachPaymentOnce(other)
	w.wantEachPaymentOnce(w.target)
}
