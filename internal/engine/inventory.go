package engine

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/dlq"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
)

// An Inventory is what a dead-letter topic holds. Each list sorts all of its letters
// in one way, the most pending first; ByAge goes from the newest to the oldest.
// Its JSON only gains fields.
type Inventory struct {
	Topic   string `json:"topic"`
	Pending int64  `json:"pending"`
	Drained int64  `json:"drained"`
	// Partial means that a range or a choice of origins has left letters uncounted, or may
	// have; or that the archive has more in an earlier table.
	Partial bool `json:"partial"`

	ByCause   []Group `json:"by_cause"`
	ByOrigin  []Group `json:"by_origin"`
	ByVersion []Group `json:"by_version"`
	ByAge     []Group `json:"by_age"`
	// ByObstacle has only the letters that a drain would leave pending for their
	// headers alone, by the reason that it would give.
	ByObstacle []Group `json:"by_obstacle"`

	Warnings []string `json:"warnings"`
}

// A Group is the letters that have something in common.
type Group struct {
	Name string `json:"name"`
	// Message, for a cause, has # in place of each id and number.
	Message string `json:"message,omitempty"`
	Pending int64  `json:"pending"`
	Drained int64  `json:"drained"`
	// Sample is the first letter that is pending, or if none is, the first.
	Sample Letter `json:"sample"`
}

// A Letter is one record of a dead-letter topic. Long text is cut short.
type Letter struct {
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	Time      time.Time `json:"time,omitzero"`
	Dialect   string    `json:"dialect"`
	Origin    string    `json:"origin"` // topic/partition/offset, as far as it is known
	Exception string    `json:"exception"`
	Message   string    `json:"message"`
	Attempts  int       `json:"attempts"`
	// Key and Value are JSON if their schema is known, and else text, or hexadecimal
	// after "0x". They are nil if they are null. Under a contract with pii they are
	// withheld, and so is Message.
	Key   *string `json:"key"`
	Value *string `json:"value"`
}

// ListLetters reads the range of a drain's plan, and its ledger. It writes nothing,
// and takes no notice of the plan's where.
func ListLetters(ctx context.Context, p *Plan, o Options) (*Inventory, error) {
	o = o.withDefaults()
	o.DryRun = true
	if !p.plan.Drains() {
		return nil, fault.Refusedf("the plan names no dead-letter topic in source.dlq")
	}
	if err := o.check(p.plan); err != nil {
		return nil, err
	}
	s, err := connect(ctx, o, p.plan.Source.Archive)
	if err != nil {
		return nil, err
	}
	defer s.close()
	d, err := newRunner(s, p.plan, o, newReport(p.plan, o)).openDrain(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.fixRange(ctx); err != nil {
		return nil, err
	}
	if err := d.mistaken(); err != nil {
		return nil, err
	}
	if err := d.readPast(ctx); err != nil {
		return nil, err
	}
	for _, f := range d.report.Findings {
		d.warnf("%s", f.Message)
	}
	return d.takeStock(ctx)
}

const (
	maxGroups  = 1000 // of each kind; the rest are one more
	otherGroup = "(other)"
)

// ages are the groups by age, each up to its limit.
var ages = []struct {
	name  string
	limit time.Duration
}{{"under 1 hour", time.Hour}, {"1 to 24 hours", 24 * time.Hour}, {"1 to 7 days", 7 * 24 * time.Hour}, {"7 to 30 days", 30 * 24 * time.Hour}, {"over 30 days", math.MaxInt64}}

type (
	groupKey struct{ name, message string }
	groups   map[groupKey]*Group
)

// A stock is an Inventory in the making.
type stock struct {
	*drain
	Inventory
	causes, origins, versions, ages, obstacles groups
	meanings                                   map[meaningKey]meaning
	skipped                                    int64 // of other origins
}

func (d *drain) takeStock(ctx context.Context) (*Inventory, error) {
	s := &stock{
		drain: d, Inventory: Inventory{Topic: d.plan.Source.Topic}, meanings: map[meaningKey]meaning{},
		causes: groups{}, origins: groups{}, versions: groups{}, ages: groups{}, obstacles: groups{},
	}
	steps := source.NewStream(ctx, d.source, d.manifest.Selection, source.StreamOptions[outcome]{
		Memory: d.options.Memory / 2, Workers: d.workers(),
		NewProcessor: func() func(*source.Batch, []outcome) {
			return func(batch *source.Batch, outcomes []outcome) {
				for i := range outcomes {
					outcomes[i].letter = d.read(&batch.Records[i], batch)
				}
			}
		},
	})
	if err := d.visit(steps, func(st step) error { return s.add(ctx, st.Record, st.Result.letter) }); err != nil {
		return nil, err
	}
	s.ByCause, s.ByOrigin, s.ByVersion, s.ByObstacle = s.causes.sorted(), s.origins.sorted(), s.versions.sorted(), s.obstacles.sorted()
	d.warnIfNoneConcerns(s.skipped+s.Pending+s.Drained, s.Pending+s.Drained)
	s.ByAge, s.Warnings, s.Partial = []Group{}, d.report.Warnings, d.report.Partial || s.skipped > 0
	for _, age := range ages {
		if g := s.ages[groupKey{name: age.name}]; g != nil {
			s.ByAge = append(s.ByAge, *g)
		}
	}
	return &s.Inventory, nil
}

func (s *stock) add(ctx context.Context, r *record.Record, l *letter) error {
	if !s.plan.Concerns(&l.Letter) {
		s.skipped++
		return nil
	}
	if err := s.findSchemas(ctx, l); err != nil {
		return err
	}
	value, err := s.meaningOf(ctx, l, framing.Value)
	if err != nil {
		return err
	}
	if s.plan.Private() { // whoever wrote it may have quoted the record
		l.Message = withheld
	}
	age := 0
	for s.began.Sub(time.UnixMilli(r.Timestamp)) >= ages[age].limit && age < len(ages)-1 {
		age++
	}
	in := []*Group{
		s.causes.find(groupKey{cmp.Or(clip(l.Exception), labelNone), dlq.Pattern(l.Message)}),
		s.origins.find(groupKey{name: cmp.Or(l.Topic, labelNone)}),
		s.versions.find(groupKey{name: value.label}),
		s.ages.find(groupKey{name: ages[age].name}),
	}
	drained := s.ledger.Has(r.Partition, r.Offset)
	if drained {
		s.Drained++
	} else if s.Pending++; l.obstacle != nil {
		in = append(in, s.obstacles.find(groupKey{l.obstacle.Reason, dlq.Pattern(l.obstacle.Message)}))
	}
	for _, g := range in {
		if g.Pending == 0 && (!drained || g.Drained == 0) {
			if g.Sample, err = s.sample(ctx, r, l, value); err != nil {
				return err
			}
		}
		if drained {
			g.Drained++
		} else {
			g.Pending++
		}
	}
	return nil
}

func (gs groups) find(key groupKey) *Group {
	if gs[key] == nil && len(gs) >= maxGroups {
		key = groupKey{name: otherGroup}
	}
	if gs[key] == nil {
		gs[key] = &Group{Name: key.name, Message: key.message}
	}
	return gs[key]
}

func (gs groups) sorted() []Group {
	list := make([]Group, 0, len(gs))
	for _, g := range gs {
		list = append(list, *g)
	}
	slices.SortFunc(list, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Pending, a.Pending), cmp.Compare(b.Drained, a.Drained), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Message, b.Message))
	})
	return list
}
