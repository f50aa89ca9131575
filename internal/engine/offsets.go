package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/topicset"
)

// A Cutover says which consumer groups are to go on in which jobs' targets.
type Cutover struct {
	// Job is a name or a glob, and Archive that of its source, if it is needed. Plan takes
	// the place of both, and must for a job that wrote no provenance.
	Job, Archive string
	Plan         *Plan

	Groups []string // names or globs

	// A group's position is the one on the job's source, while Options.Source has that
	// topic, and else the one that the archive records. Recorded takes the latter in any
	// case. OldTopic takes the one on that topic of the target cluster, which an earlier
	// job filled from the same source, with provenance.
	Recorded bool
	OldTopic string

	// SkipOthers lets a position pass records of the target that the job did not write.
	SkipOthers bool
	// Rewind lets a position replace a later one that the group has in the target.
	Rewind bool
	// Execute commits the new positions. Without it, nothing is changed.
	Execute bool
}

// A Move is one group's old position and its new one. Its JSON only gains fields.
type Move struct {
	Group string `json:"group"`
	Job   string `json:"job"`
	From  string `json:"from"` // the topic of Old
	To    string `json:"to"`   // the topic of Current and New
	// Recorded is when the archive last knew the group to stand at Old, if that is its word.
	Recorded *time.Time `json:"recorded,omitempty"`

	// By partition, the next offset to read.
	Old     map[int32]int64 `json:"old"`
	Current map[int32]int64 `json:"current"` // what New replaces
	New     map[int32]int64 `json:"new"`

	// Again is how many records the group has read, and will read again.
	Again    int64    `json:"read_again"`
	Warnings []string `json:"warnings"`
	Executed bool     `json:"executed"`
}

func (m *Move) rewinds() bool {
	for p, offset := range m.New {
		if m.Current[p] > offset {
			return true
		}
	}
	return false
}

// CutOver finds where consumer groups must go on in the targets of jobs, so as to skip
// no record. A group that has members is [fault.ErrRefused]. Nothing is committed until every
// position is known; with an error, the moves say which were.
func CutOver(ctx context.Context, c Cutover, o Options) ([]*Move, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	if o = o.withDefaults(); len(o.Target.Brokers) == 0 {
		return nil, errNoBroker
	}
	if c.Plan != nil {
		c.Archive = c.Plan.plan.Source.Archive
	}
	s, err := connect(ctx, o, c.Archive)
	if err != nil {
		return nil, err
	}
	defer s.close()
	t := &translation{Cutover: c, servers: s, options: o}
	if c.Plan != nil {
		err = eachJob(ctx, c.Plan.plan, o, func(r *runner) error { return t.addPlanned(ctx, r) })
	} else {
		err = t.addNamed(ctx)
	}
	if err == nil {
		err = t.checkFound()
	}
	if err != nil {
		return nil, err
	}
	if c.Execute {
		err = t.execute(ctx)
	}
	return t.moves, err
}

func (c Cutover) check() error {
	switch {
	case (c.Plan == nil) == (c.Job == ""):
		return fault.WithHint(fault.Refusedf("a job's name or its plan is needed"), "reprise job ls lists the jobs")
	case len(c.Groups) == 0:
		return fault.WithHint(fault.Refusedf("a consumer group is needed"), "pass --group NAME, or --group '*' for all that read the source")
	case c.Recorded && c.OldTopic != "":
		return fault.Refusedf("--recorded and --old-topic exclude each other")
	}
	return nil
}

// chooses reports whether a group is asked for. One that has gone must be named.
func (c Cutover) chooses(group string, gone bool) bool {
	return slices.ContainsFunc(c.Groups, func(pattern string) bool { return pattern == group || (!gone && matchesName(pattern, group)) })
}

// A translation is a Cutover under way.
type translation struct {
	Cutover
	*servers
	options Options
	moves   []*Move
	// unmoved fail if a group has not stayed where it was found.
	unmoved []func() error
}

func (t *translation) addNamed(ctx context.Context) error {
	found, err := (&Jobs{cluster: t.target, log: t.options.Log}).find(ctx, []string{t.Job})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		switch listed := found[name]; {
		case job.IsDrain(name) && topicset.IsGlob(t.Job):
		case job.IsDrain(name):
			return fault.Refusedf("a drain has no positions to translate")
		case listed.Err != nil:
			return listed.Err
		default:
			if err := t.add(ctx, &crossing{translation: t, name: name, state: listed.State}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *translation) addPlanned(ctx context.Context, r *runner) error {
	state, err := r.started(ctx)
	if err != nil {
		return err
	}
	c := &crossing{translation: t, name: r.plan.Name, state: state}
	if !r.plan.Target.Provenance {
		c.bare = r
	} else {
		c.labelled = state.Manifest.Fingerprint == r.plan.Fingerprint()
	}
	return t.add(ctx, c)
}

func (t *translation) add(ctx context.Context, c *crossing) error {
	if err := c.translate(ctx); err != nil {
		return fmt.Errorf("job %s: %w", c.name, err)
	}
	for _, r := range c.readers {
		if i := slices.IndexFunc(t.moves, func(m *Move) bool { return m.Group == r.Group && m.To == r.To }); i >= 0 {
			return fault.WithHint(fault.Refusedf("jobs %s and %s both write to %s", t.moves[i].Job, c.name, r.To), "name one of them")
		}
		t.moves = append(t.moves, r.Move)
	}
	return nil
}

// checkFound refuses a name that is probably mistyped.
func (t *translation) checkFound() error {
	for _, pattern := range t.Groups {
		if !slices.ContainsFunc(t.moves, func(m *Move) bool { return matchesName(pattern, m.Group) }) {
			return fault.WithHint(fault.Refusedf("no group %s has a position to translate", pattern),
				"check the name, and that the principal may DESCRIBE it; for a group that reads an earlier job's target, pass --old-topic, and for one that only the archive knows, --recorded")
		}
	}
	return nil
}

func (t *translation) execute(ctx context.Context) error {
	if i := slices.IndexFunc(t.moves, (*Move).rewinds); i >= 0 && !t.Rewind {
		return fault.WithHint(fault.Refusedf("group %s is further on in %s already, so nothing was changed", t.moves[i].Group, t.moves[i].To),
			"if it has been cut over, leave it out; if it must go back and read those records, pass --rewind")
	}
	for _, check := range t.unmoved {
		if err := check(); err != nil {
			return err
		}
	}
	for _, m := range t.moves {
		if err := t.target.SetOffsets(ctx, m.Group, m.To, m.New); err != nil {
			return err
		}
		m.Executed = true
	}
	return nil
}
