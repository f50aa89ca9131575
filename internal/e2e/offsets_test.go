package e2e

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A move is one of those that job offsets --json prints.
type move struct {
	Group, To         string
	Old, Current, New map[int32]int64
	Again             int `json:"read_again"`
	Warnings          []string
	Executed          bool
}

func (r result) moves() []move {
	r.t.Helper()
	var got struct{ Moves []move }
	r.wantExit(0).decode(&got)
	return got.Moves
}

func (c *cluster) commit(group, topic string, next ...int64) {
	c.t.Helper()
	var offsets kadm.Offsets
	for partition, offset := range next {
		offsets.AddOffset(topic, int32(partition), offset, -1)
	}
	eventually(c.t, "the offsets are committed", func() bool { // the coordinator may be loading
		committed, err := c.admin.CommitOffsets(c.t.Context(), group, offsets)
		return errors.Join(err, committed.Error()) == nil
	})
}

// member joins a group. With no offset to start from, it would skip all that is there.
func (c *cluster) member(group, topic string, options ...kgo.Opt) *kgo.Client {
	return c.consumer(topic, append([]kgo.Opt{kgo.ConsumerGroup(group), kgo.DisableAutoCommit(), kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd())}, options...)...)
}

// takeAll has a group read a topic to its end, and counts each key in seen.
func (c *cluster) takeAll(group, topic string, seen map[string]int) {
	c.t.Helper()
	const last = "the last"
	open := len(c.offsets(c.admin.ListEndOffsets, topic))
	for partition := range open {
		c.produce(topic, record{Partition: int32(partition), Time: epoch, Key: []byte(last)})
	}
	consumer := c.member(group, topic)
	defer consumer.Close()
	for open > 0 {
		c.poll(consumer).EachRecord(func(r *kgo.Record) {
			if string(r.Key) == last {
				open--
			} else {
				seen[string(r.Key)]++
			}
		})
	}
}

func wantAllSeen(t *testing.T, seen map[string]int, sent []record, again int) {
	t.Helper()
	for _, r := range sent {
		if seen[string(r.Key)] == 0 {
			t.Fatalf("the group missed %v", r)
		}
		again -= seen[string(r.Key)] - 1
	}
	if again != 0 {
		t.Errorf("the count of records to be read again was off by %d", again)
	}
}

func TestGroupThatIsCutOverMissesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		old, flags string // of the job that filled the group's topic, if one did; and of the new job
		partitions int32
	}{
		"from the source":             {partitions: 3},
		"to other partitions":         {flags: " --partitioner murmur2", partitions: 5},
		"with no provenance":          {flags: " --no-provenance", partitions: 3},
		"with neither":                {flags: " --no-provenance --partitioner murmur2", partitions: 2},
		"from an old topic":           {old: " --partitioner same", partitions: 3},
		"from an old topic, rehashed": {old: " --partitioner crc32", flags: " --partitioner murmur2", partitions: 4},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.kafka.create(w.source, 3)
			w.kafka.create(w.target, c.partitions)
			sent := w.kafka.produce(w.source, numbered(0, 300, 3)...)
			group, from := w.prefix+"-billing", w.source
			line := "job offsets $JOB --json --group " + group
			if strings.Contains(c.flags, "no-provenance") {
				line = "job offsets" + strings.TrimPrefix(copyJob, "replay") + c.flags + " --group " + group
			}
			if c.old != "" {
				from = w.prefix + ".old"
				w.run("replay --topic $SOURCE --create --to " + from + c.old).wantExit(0)
				line += " --old-topic " + from
			}
			w.run(copyJob + c.flags + " --limit 70").wantExit(0) // so that a marker lies among the records
			w.run(copyJob + c.flags).wantExit(0)

			seen := map[string]int{}
			consumer := w.kafka.member(group, from, kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()))
			for len(seen) < 150 {
				consumer.PollRecords(t.Context(), 150-len(seen)).EachRecord(func(r *kgo.Record) { seen[string(r.Key)]++ })
			}
			must(t, consumer.CommitUncommittedOffsets(t.Context()))
			w.run(line + " --execute").wantExit(2).wantMention("is live")
			consumer.Close()

			preview := w.run(line).moves()[0]
			if stored, err := w.kafka.admin.FetchOffsets(t.Context(), group); err != nil || preview.Executed || stored[w.target] != nil {
				t.Fatalf("without --execute, the group has %v (%v)", stored, err)
			}
			done := w.run(line + " --execute").moves()[0]
			if exact := !strings.Contains(c.flags, "murmur2"); !done.Executed || !maps.Equal(done.New, preview.New) || exact != (done.Again == 0) {
				t.Errorf("the move is %+v", done)
			}
			w.kafka.takeAll(group, w.target, seen)
			wantAllSeen(t, seen, sent, done.Again)
		})
	}
}

func TestCutOverPassesNothingThatTheGroupHasNotRead(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 20, 1)...)
	const job = copyJob + " --offsets 0:2.."
	w.run(job + " --limit 3").wantExit(0)
	w.kafka.produce(w.target, numbered(900, 901, 1)...)
	w.run(job + " --limit 7").wantExit(0)
	for group, offset := range map[string]int64{"ahead": 15, "behind": 0, "within": 8} {
		w.kafka.commit(w.prefix+"-"+group, w.source, offset)
	}
	line := "job offsets $JOB --group " + w.prefix + "-*"
	w.run(line).wantExit(0).wantMention("--skip-others", "has read 3 offsets", "begins 2 offsets after", "has not finished", "Nothing was changed")
	for flag, want := range map[string][]int64{"": {4, 0, 4}, "--skip-others": {12, 0, 8}} {
		var got []int64
		for _, m := range w.run(line + " --json " + flag).moves() {
			got = append(got, m.New[0])
		}
		if !slices.Equal(got, want) {
			t.Errorf("with %q, the offsets are %v, want %v", flag, got, want)
		}
	}
	w.run("job offsets $JOB --group nobody").wantExit(2).wantMention("no group nobody")
	w.run("job offsets $JOB").wantExit(2).wantMention("--group")
	w.run(line + " --old-topic $TARGET").wantExit(2)
}

func TestGroupsAreRestoredAfterADisaster(t *testing.T) {
	w := doomedWorld(t)
	other, groups := w.prefix+".other", []string{w.prefix + "-a", w.prefix + "-b"}
	w.kafka.create(w.source, 2)
	w.kafka.create(other, 1, "message.timestamp.type=LogAppendTime")
	w.kafka.begin(w.source, numbered(900, 906, 2)...).abort()
	sent := w.kafka.produce(w.source, numbered(0, 20, 2)...)
	w.kafka.produce(other, numbered(0, 10, 1)...)
	w.kafka.expire(other, 3)
	w.kafka.commit(groups[0], w.source, sent[6].Offset, sent[11].Offset)
	w.kafka.commit(groups[0], other, 10)
	w.kafka.commit(groups[1], other, 5)

	w = w.disaster()
	const restore = restoreAll + " --name $JOB"
	w.run(restore).wantExit(0)
	w.verify(restore, verified(27))
	w.run("job offsets $JOB.* --group * --archive $ARCHIVE").wantExit(2).wantMention("--no-provenance")
	moves := w.run("job offsets" + strings.TrimPrefix(restore, "replay") + " --group * --execute").moves()
	want := []map[int32]int64{{0: w.kafka.written(other)}, {0: 2}, {0: 3, 1: 5}}
	if !slices.EqualFunc(moves, want, func(m move, want map[int32]int64) bool { return maps.Equal(m.New, want) && m.Again == 0 }) {
		t.Fatalf("got %+v, want %v", moves, want)
	}
	seen := map[string]int{}
	for _, r := range sent {
		if r.Offset < moves[2].Old[r.Partition] {
			seen[string(r.Key)]++
		}
	}
	w.kafka.takeAll(groups[0], w.source, seen)
	wantAllSeen(t, seen, sent, 0)
}
