package engine

import (
	"testing"

	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/kafka"
)

func TestAJobWithoutMarksPrecedesAnOffsetOnlyIfItIsARestore(t *testing.T) {
	topic := kafka.Topic{Name: "orders", ID: "id"}
	for name, c := range map[string]struct {
		source   string
		marks    map[string][]int64
		precedes bool
	}{
		"a backfill without marks": {source: "raw"},
		"a restore without marks":  {source: "orders", precedes: true},
		"marked at the offset":     {source: "raw", marks: map[string][]int64{"orders": {5}}, precedes: true},
		"marked after it":          {source: "raw", marks: map[string][]int64{"orders": {6}}},
	} {
		jobs := past{{topic.Name, topic.ID}: {{Source: job.Topic{Name: c.source}, Marks: c.marks}}}
		if got := jobs.lastBefore(topic, header.Place{Topic: topic.Name, Offset: 5}) != nil; got != c.precedes {
			t.Errorf("%s: precedes is %v", name, got)
		}
	}
}
