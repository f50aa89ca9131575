//go:build integration

package e2e

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
)

func TestFourShardsOutliveKillsAZombieAndANewRate(t *testing.T) {
	const shards, partitions, n = 4, 8, 40_000
	w := newWorld(t)
	w.kafka.create(w.source, partitions)
	p := w.payments(withRejects("1%")...)
	records := p.records(n, partitions)
	for i := 3000; i < n; i += 1001 {
		records[i].Value = p.negative()
	}
	sent := w.kafka.produce(w.source, records...)
	good := keep(sent, func(r record) bool { return !slices.Equal(r.Value, p.negative()) })

	start := func(shard int) *process {
		return w.start(fmt.Sprintf("%s --create --rate 400/s --shard %d/%d", planJob, shard, shards))
	}
	running := make([]*process, shards)
	for i := range running {
		running[i] = start(i)
	}
	advance := func() {
		for _, run := range running {
			run.awaitLog("records=")
		}
		before := w.status()
		w.awaitStatus("every shard has gone on", func(s standing) bool {
			return slices.EqualFunc(s.Shards, before.Shards, func(now, was standing) bool { return now.Read > was.Read })
		})
	}
	advance()

	running[0].signal(syscall.SIGKILL).wait()
	running[1].signal(syscall.SIGKILL).wait()
	zombie := running[2].signal(syscall.SIGSTOP)
	for i := range 3 {
		running[i] = start(i)
	}
	advance()
	zombie.signal(syscall.SIGCONT).wait().wantExit(1).wantMention("taken over")

	var midway proof
	if w.run("job verify plan.yaml --json").wantExit(0).decode(&midway); midway.Verdict != "partial" || midway.Read == 0 || midway.Matched != midway.Read {
		t.Errorf("in mid-run, the proof is %+v", midway)
	}
	w.run("job rate $JOB 20000/s").wantExit(0)
	for _, run := range running {
		run.wait().wantExit(3).wantMention("job rate").wantState("done")
	}
	w.wantTarget(p.upcast(good))
	w.verify(planJob, verified(n))

	w.kafka.produce(w.target, w.kafka.read(w.target)[n/2])
	w.verify(planJob, proof{Verdict: "differs", Read: n, Matched: n, Extra: 1})
	want := w.tamper(sent)
	_, got := w.verify(planJob, proof{Verdict: "differs", Read: n, Matched: n - 2, Missing: 1, Extra: 2, Changed: 1, Reordered: 1})
	for _, difference := range want {
		if !slices.Contains(got, difference) {
			t.Errorf("%q is not among %q", difference, got)
		}
	}
}
