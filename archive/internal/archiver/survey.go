package archiver

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/vitals"
)

// groupsPatience keeps a coordinator that is down from holding up the records.
const groupsPatience = 15 * time.Second

// A Shard is one of Count shares of the topics. Its zero value is all of them.
type Shard struct{ Index, Count int }

// has goes by the name alone, so that shards agree whatever each of them can see.
// Shards of different releases run side by side, so the hash must never change.
func (s Shard) has(topic string) bool {
	sum := sha256.Sum256([]byte(topic))
	return s.Count == 0 || binary.BigEndian.Uint64(sum[:])%uint64(s.Count) == uint64(s.Index)
}

// choose returns the shard's topics in order. If strict, it refuses a selection that
// leaves no shard anything.
func (r *run) choose(ctx context.Context, strict bool) ([]string, error) {
	var existing []string
	if r.Topics.HasGlobs() {
		var err error
		if existing, err = r.Kafka.TopicNames(ctx); err != nil {
			return nil, err
		}
	}
	names, idle := r.Topics.Choose(existing)
	switch {
	case len(names) > 0:
	case !strict:
		r.warnings.say(ctx, "there is no topic to archive yet", "", "")
	case len(idle) > 0:
		return nil, fault.WithHint(fault.Refusedf("no topic matches %s", strings.Join(idle, " or ")),
			"check the glob, and that the principal has the ACL READ on those topics: Kafka hides a topic from whoever may not describe it")
	default:
		return nil, fault.WithHint(fault.Refusedf("every topic that was chosen is also excluded"), "check --exclude")
	}
	for _, glob := range idle {
		r.warnings.say(ctx, "a glob matches no topic that the principal may describe", "glob", glob)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !r.Shard.has(name) })
	vitals.From(ctx).Chosen(names)
	return names, nil
}

// A sighting is what a survey found of one topic. Each part may be missing.
type sighting struct {
	kafka.Status
	at       time.Time // when Kafka had no more than the status says
	settings *kafka.Settings
	groups   *table.Observation
}

func (s sighting) found() bool { return s.Offsets != nil }

// survey asks about all topics at once; if thorough, about their settings and their
// consumer groups too.
func (r *run) survey(ctx context.Context, names []string, thorough bool) (map[string]sighting, error) {
	if len(names) == 0 {
		return nil, nil
	}
	at := time.Now()
	statuses, err := r.Kafka.Survey(ctx, names)
	if err != nil {
		return nil, err
	}
	seen := make(map[string]sighting, len(statuses))
	for name, status := range statuses {
		seen[name] = sighting{Status: status, at: at}
	}
	if thorough && len(seen) > 0 {
		r.addDetails(ctx, seen)
	}
	return seen, nil
}

func (r *run) addDetails(ctx context.Context, seen map[string]sighting) {
	names := slices.Sorted(maps.Keys(seen))
	settings := r.Kafka.SurveySettings(ctx, names)
	asking, cancel := context.WithTimeout(ctx, groupsPatience)
	defer cancel()
	at := time.Now()
	commits, err := r.Kafka.Commits(asking, names)
	if err != nil && ctx.Err() == nil {
		r.warnings.say(ctx, "consumer groups' offsets may be missing from the archive", "", "", "error", err)
	}
	// Both were asked for by name, which may have passed to another topic meanwhile.
	still := r.Kafka.Identify(ctx, names)
	for name, s := range seen {
		if !still[name].Same(s.Topic) {
			continue
		}
		if own, ok := settings[name]; ok {
			s.settings = &own
		}
		s.groups = &table.Observation{At: at, Commits: commits[name], Whole: err == nil}
		seen[name] = s
	}
}
