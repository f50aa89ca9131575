package archive

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/archiver"
	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/archive/internal/maintain"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

// A Scope says which tables [Archive.Verify], [Archive.Compact] or [Archive.Prune]
// works on: those of every life of the chosen topics. A table that fails does not stop
// the others. Their reports are in order, and valid beside a [TopicsError]. A scope that
// holds no table yields [ErrNoTable].
type Scope struct {
	Topics, Exclude []string // as for [Archive.Topics]
	// Memory is the budget in bytes for files and keys. Zero means 256 MiB.
	Memory int64
	// Progress, if set, is told how many files are done. The total grows as tables
	// are opened. Calls never overlap.
	Progress func(done, total int64)
}

// A Problem is an object that cannot be read as it stands.
type Problem struct {
	Location string `json:"location"`
	Message  string `json:"message"`
	Hint     string `json:"hint"`
	Offsets  *Gap   `json:"offsets,omitempty"` // those of a data file
}

// Problems are what was found of one table.
type Problems struct {
	Damage []Problem `json:"damage"` // any makes the call fail
	Cold   []Problem `json:"cold"`   // files in cold storage, which were passed over
}

func problemsOf(t *table.Table, damage []error, obstacles []maintain.Obstacle) Problems {
	p := Problems{Damage: []Problem{}, Cold: []Problem{}}
	for _, err := range damage {
		p.Damage = append(p.Damage, problemOf(err))
	}
	for _, o := range obstacles {
		problem, list := problemOf(o.Err), &p.Damage
		problem.Hint += `; until then, "reprise replay --allow damaged" does without it, and if there is no copy, "reprise archive prune --lost FILE" makes it a gap`
		if o.Cold() {
			problem.Hint, list = "restore it in S3, and run this again", &p.Cold
		}
		problem.Location, problem.Offsets = t.URL(o.File), new(gapOf(o.File.Partition, o.File.Offsets))
		*list = append(*list, problem)
	}
	return p
}

func problemOf(err error) Problem {
	if damage, ok := errors.AsType[*delta.DamageError](err); ok {
		return Problem{Location: damage.URL, Message: damage.Cause.Error(), Hint: fault.Hint(err)}
	}
	return Problem{Message: err.Error(), Hint: fault.Hint(err)}
}

func (p Problems) err(location string) error {
	if len(p.Damage) == 0 {
		return nil
	}
	return fault.Historyf("%s is damaged in %s", location, units.Plural(int64(len(p.Damage)), "place"))
}

func (s Scope) crew(dryRun bool, grace time.Duration) (*maintain.Crew, error) {
	if s.Memory < 0 {
		return nil, fault.Refusedf("the memory budget is %d bytes, which is less than none", s.Memory)
	}
	config := maintain.Config{Memory: cmp.Or(s.Memory, defaultMemory), DryRun: dryRun, Grace: grace, Progress: s.Progress}
	if config.Checkpoint = archiver.LimitsFor(config.Memory).Checkpoint; s.Progress == nil {
		config.Progress = func(_, _ int64) {}
	}
	return maintain.NewCrew(config), nil
}

// defaultGrace is how long a replaced file stays for the replays that are reading it.
const defaultGrace = 7 * 24 * time.Hour

// A CleanUp counts the stored objects that a table no longer needs: replaced files,
// files that were never committed, and old checkpoints.
type CleanUp struct {
	Deleted      int64 `json:"deleted"`
	DeletedBytes int64 `json:"deleted_bytes"`
	Waiting      int64 `json:"waiting"` // left for a later run
	WaitingBytes int64 `json:"waiting_bytes"`
}

// eachRevised is eachSite for the commands that change tables.
func eachRevised[R any](ctx context.Context, a *Archive, s Scope, dryRun bool, grace time.Duration, revise func(*maintain.Crew, *table.Table) (R, error)) ([]R, error) {
	crew, err := s.crew(dryRun, cmp.Or(grace, defaultGrace))
	if err != nil {
		return []R{}, err
	}
	probe := sync.OnceValue(func() error { return store.Probe(ctx, a.layout.Store) })
	reports, err := eachSite(ctx, a, s.Topics, s.Exclude, func(at site) (*R, error) {
		t, err := at.open(ctx)
		if t != nil && !dryRun {
			err = probe()
		}
		if t == nil || err != nil {
			return nil, err
		}
		report, err := revise(crew, t)
		return &report, err
	})
	return reports, cmp.Or(err, a.foundAny(len(reports)))
}

// foundAny keeps a schedule that has the wrong URL from succeeding for years.
func (a *Archive) foundAny(tables int) error {
	if tables > 0 {
		return nil
	}
	return fault.WithHint(fault.Refusedf("what was chosen is %w at %s", ErrNoTable, a.layout.Store.URL("")), "check the archive's URL")
}
