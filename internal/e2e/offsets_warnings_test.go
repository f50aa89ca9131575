package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func (m move) wantWarnings(t *testing.T, phrases ...string) {
	t.Helper()
	if !slices.EqualFunc(m.Warnings, phrases, strings.Contains) {
		t.Errorf("the warnings are %q, want %q", m.Warnings, phrases)
	}
}

func TestCutOverFromAnOldTopicNamesWhatTheGroupWillNotGet(t *testing.T) {
	const without = " --where record.offset/10!="
	for name, c := range map[string]struct {
		old, flags string // of the two jobs
		since      int    // records that only the old job has read
		want       []string
	}{
		"nothing":             {},
		"before the range":    {flags: " --offsets 0:60..", want: []string{"has 10 records that the group has not read, from outside the job's range"}},
		"after the range":     {since: 7, want: []string{"has 7 records that the group has not read, from outside the job's range"}},
		"each leaves out ten": {old: without + "1", flags: without + "2", want: []string{"it passes 10 records"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(1)
			w.kafka.produce(w.source, numbered(0, 100, 1)...)
			w.run(copyJob + c.flags).wantExit(0)
			w.kafka.produce(w.source, numbered(100, 100+c.since, 1)...)
			old, group := w.prefix+".old", w.prefix+"-billing"
			w.run("replay --topic $SOURCE --create --to " + old + c.old).wantExit(0)
			w.kafka.commit(group, old, w.kafka.read(old)[50].Offset)
			w.run("job offsets $JOB --json --group", group, "--old-topic", old).moves()[0].wantWarnings(t, c.want...)
		})
	}
}

func TestCutOverSaysWhatAnOldTopicNoLongerShows(t *testing.T) {
	w := newWorld(t)
	w.createTopics(2)
	w.kafka.produce(w.source, numbered(0, 20, 2)...)
	old, group := w.prefix+".old", w.prefix+"-billing"
	w.run("replay --topic $SOURCE --create --to " + old).wantExit(0)
	w.run(copyJob).wantExit(0)
	for _, r := range w.kafka.read(old) {
		if r.Partition == 0 {
			w.kafka.expire(old, r.Offset+1)
		}
	}
	ends := w.kafka.offsets(w.kafka.admin.ListEndOffsets, old)
	w.kafka.commit(group, old, ends[0], ends[1])
	w.run("job offsets $JOB --json --group", group, "--old-topic", old).moves()[0].wantWarnings(t, "has lost whatever the group has read of partition 0")
}

func TestCutOverWarnsOfASourceThatNoRunFollows(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 20, 1)...)
	group := w.prefix + "-billing"
	w.kafka.commit(group, w.source, 15)
	p := w.start(copyJob + " --follow")
	w.awaitPublished(p, 20)
	w.awaitStatus("it follows", func(s standing) bool { return s.State == "following" })
	w.run("job pause $JOB").wantExit(0)
	p.awaitLog("paused")
	w.kafka.produce(w.source, numbered(20, 25, 1)...)
	w.run("job offsets $JOB --json --group", group).moves()[0].wantWarnings(t)

	p.signal(os.Interrupt).wait().wantExit(130)
	w.kafka.settle(jobTopic)
	w.run("job offsets $JOB --json --group", group).moves()[0].wantWarnings(t, "has 5 offsets past the job's end")
}

func TestCutOverTakesAGroupBackOnlyWhenAsked(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 20, 1)...)
	w.run(copyJob).wantExit(0)
	group := w.prefix + "-billing"
	w.kafka.commit(group, w.source, 5)
	line, written := "job offsets $JOB --json --group "+group, w.kafka.read(w.target)
	w.run(line + " --execute").moves()
	w.run(line + " --execute").moves()[0].wantWarnings(t)

	w.kafka.commit(group, w.target, written[12].Offset)
	w.run(line+" --execute").wantExit(2).wantMention("is further on", "--rewind")
	if m := w.run(line + " --execute --rewind").moves()[0]; m.Current[0] != written[12].Offset || m.New[0] != written[5].Offset || m.Again != 7 {
		t.Errorf("the move is %+v", m)
	}
}

func TestCutOverIsNotMisledByFlagsThatTheJobDidNotHave(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 20, 1)...)
	w.run(copyJob + " --no-provenance").wantExit(0)
	w.kafka.commit(w.prefix+"-billing", w.source, 15)
	w.run("job offsets" + strings.TrimPrefix(copyJob, "replay") + " --group * --execute").wantExit(2).wantMention("--no-provenance")
}
