package archive

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// commitOffsets is given the group's offset in each partition, from the first.
func (w *world) commitOffsets(group string, offsets ...int64) {
	var all kadm.Offsets
	for p, offset := range offsets {
		all.AddOffset(topic, int32(p), offset, -1)
	}
	check(w.admin.CommitAllOffsets(w.Context(), group, all))
}

func (w *world) wantGroups(want ...string) {
	w.Helper()
	var got []string
	for _, g := range w.table().Groups() {
		text := fmt.Sprint(g.Name, " ", g.Offsets)
		if g.Gone {
			text += " gone"
		}
		got = append(got, text)
	}
	same(w, "groups", got, want)
}

func TestGroupsAreRecordedWhenTheyMoveAndSurviveCheckpoints(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2)
	w.limits.Checkpoint = 1
	w.fill(0, 5)
	w.fill(1, 5)
	w.commitOffsets("billing", 2, 3)
	w.commitOffsets("é/ 100%", 1)
	w.run()
	w.wantGroups("billing map[0:2 1:3]", "é/ 100% map[0:1]")

	entries := w.deltaLog().Entries()
	w.commitOffsets("billing", 2, 3)
	w.run()
	same(t, "entries after nothing moved", w.deltaLog().Entries(), entries)

	w.commitOffsets("billing", 5, 0) // back as well as forth
	moved := time.Now().Truncate(time.Millisecond)
	w.run()
	same(t, "entries after a group moved", w.deltaLog().Entries(), entries+1)
	w.remove(w.path(fmt.Sprintf("_delta_log/%020d.json", entries-1))) // only the checkpoint has the other group
	w.wantGroups("billing map[0:5 1:0]", "é/ 100% map[0:1]")
	for _, g := range w.table().Groups() {
		same(t, g.Name+" was seen by the last run", g.Seen.Before(moved), false)
	}
}

func TestDeletedGroupKeepsItsLastOffsets(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 5)
	w.commitOffsets("billing", 2)
	w.run()
	must(w.admin.DeleteGroup(t.Context(), "billing"))
	w.run()
	w.wantGroups("billing map[0:2] gone")
	w.commitOffsets("billing", 2)
	w.run()
	w.wantGroups("billing map[0:2]")
}

func TestGroupsThatAreGoneDoNotPileUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	var names []string
	for i := range 105 {
		names = append(names, fmt.Sprint("console-consumer-", i))
		w.commitOffsets(names[i], 0)
	}
	w.run()
	must(w.admin.DeleteGroups(t.Context(), names...))
	w.run()
	same(t, "groups", len(w.table().Groups()), 100)
}

func TestGroupPastTheEndOfTheTopicIsNotRecorded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 5)
	w.commitOffsets("at-the-end", 5)
	w.commitOffsets("of-an-earlier-life", 6)
	w.run()
	w.wantGroups("at-the-end map[0:5]")
}

func TestDeniedGroupIsAWarningThatNamesTheACL(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 5)
	w.commitOffsets("billing", 1)
	w.commitOffsets("secret", 1)
	w.run()

	w.fill(0, 5)
	w.commitOffsets("billing", 7)
	w.commitOffsets("secret", 7)
	w.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Group: "secret", Err: kerr.GroupAuthorizationFailed, Count: -1})
	w.run()
	w.verify()
	w.wantLogged(1, "ACL DESCRIBE on group secret")
	w.wantGroups("billing map[0:7]", "secret map[0:1]")
}
