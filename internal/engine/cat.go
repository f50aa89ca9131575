package engine

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/upcast"
)

// Cat writes the records that a plan selects to w as JSON Lines, decoded, and in the order
// that a replay would take them. Unless the plan is from [LoadRange], each line also says
// what the plan makes of the record. If the range has gaps, the error is of kind
// [fault.ErrHistory], and comes after all the rest has been written.
func Cat(ctx context.Context, p *Plan, o Options, w io.Writer) error {
	out, left := bufio.NewWriterSize(w, 64<<10), cmp.Or(o.Limit, math.MaxInt64)
	var gaps int64
	err := browse(ctx, p.plan, o, func(p *preparation) error {
		if left <= 0 {
			return nil
		}
		l := &listing{preparation: p}
		err := l.prepare(ctx)
		if err == nil {
			gaps += int64(len(p.manifest.Missing))
			left, err = l.write(ctx, out, left)
		}
		return err
	})
	if err = cmp.Or(err, out.Flush()); err == nil && gaps > 0 && left > 0 {
		return fault.WithHint(fault.Historyf("the range has %s", units.Plural(gaps, "gap")), "reprise inspect lists them")
	}
	return err
}

// A listing is one topic of Cat. It makes no survey, so that its first line comes at once:
// it takes the census as it reads, and routes anew when that finds another schema.
type listing struct {
	*preparation

	mu      sync.Mutex // over all of the preparation, while the stream runs
	counter *source.Counter
	routed  []source.SchemaUse // with no counts
	current *lens
}

// A lens is the routing as it stood at one time. It never changes.
type lens struct {
	routing
	readers map[*route]*upcast.Upcaster // for the routes that have no upcaster of their own
}

// A listed record has no line if it is not selected.
type listed struct {
	line  []byte
	doubt *upcast.Rejection // why where could not tell
}

func (l *listing) prepare(ctx context.Context) error {
	if err := cmp.Or(l.compile(ctx), l.misread()); err != nil {
		return err
	}
	if err := l.tryWhere(ctx); err != nil {
		return err
	}
	if l.plan.Hashes() && l.options.HashKey == "" {
		l.warnf("%s is not set, so what the contract hashes is shown as rejected", hashKeyVariable)
	}
	l.byMessage = true
	l.counter = l.source.NewCounter(l.expected())
	err := cmp.Or(l.selectRange(ctx), l.misread())
	l.warnOfFindings()
	return err
}

// tryWhere refuses at once a where that is no expression, or fits no version of the subject.
func (l *listing) tryWhere(ctx context.Context) error {
	where := l.plan.Source.Where
	if where == "" || !l.plan.RangeOnly {
		return nil
	}
	versions, err := l.subjectVersions(ctx, framing.Value.Subject(l.plan.Source.Topic), l.source.Live())
	for _, v := range slices.Backward(versions) {
		// Among several messages, only the records can say which it is meant for.
		if len(l.messagesOf(v.schema)) <= 1 {
			l.whereFor(specOf(v.label, source.ForUpcast(v.schema)))
		}
	}
	if l.checkWhere(); l.mistakes == nil && !l.whereFits {
		l.compileSpec(nil, upcast.Spec{Where: where, Schemaless: true}, "")
	}
	return cmp.Or(err, l.misread())
}

// admit routes what a batch holds.
func (l *listing) admit(ctx context.Context, batch *source.Batch) ([]listed, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.counter.AddBatch(ctx, batch); err != nil {
		return nil, err
	}
	l.manifest.Census = l.counter.Census()
	uses := slices.Clone(l.manifest.Census.Schemas)
	for i := range uses {
		uses[i].Records = 0
	}
	if len(batch.Records) > 0 && (l.current == nil || !slices.Equal(uses, l.routed)) {
		if err := l.focus(ctx); err != nil {
			return nil, err
		}
		l.routed = uses
	}
	batch.Hold(record.Size(batch.Records)) // JSON is longer than what it stands for
	return make([]listed, len(batch.Records)), nil
}

func (l *listing) focus(ctx context.Context) error {
	l.routing = routing{}
	passing, err := l.routeCensus(ctx)
	if err := cmp.Or(err, l.misread()); err != nil {
		return err
	}
	if l.manifest.Census.Unasked(framing.Value) > 0 {
		if l.routing.values.decodes && l.routing.values.markers == nil {
			return l.checkUnasked()
		}
		l.warnf("values seem to have schema ids; to decode them, pass --registry")
	}
	next := &lens{routing: l.routing, readers: map[*route]*upcast.Upcaster{}}
	for _, r := range l.published {
		if r.upcaster != nil {
			continue
		}
		if why := r.undecodable(); why != "" {
			l.warnf("%ss with schema id %s are shown as bytes: they are %s", r.Part, r.ID, why)
			continue
		}
		schema := source.ForUpcast(r.schema)
		schema.Message = l.messageOf(r)
		if next.readers[r], err = upcast.Compile(specOf(readerLabel, schema)); err != nil {
			l.warnf("schema id %s cannot be read, so its %ss are shown as bytes: %v", r.ID, r.Part, err)
		}
	}
	for _, r := range passing {
		if _, err := l.place(ctx, r); err != nil {
			return err
		}
	}
	l.current = next
	return nil
}

// write returns how many more lines may follow.
func (l *listing) write(ctx context.Context, out *bufio.Writer, left int64) (int64, error) {
	const flushEvery = 256 // steps, so that what a rare where finds does not wait for more
	steps := source.NewStream(ctx, l.source, l.manifest.Selection, source.StreamOptions[listed]{
		Memory: l.options.Memory / 2, Workers: l.workers(), Prepare: l.admit, NewProcessor: l.newPrinter,
	})
	var doubts int64
	var doubt *upcast.Rejection
	err := func() error {
		defer steps.Close()
		for n := 1; left > 0; n++ {
			s, more, err := steps.Next()
			switch {
			case !more:
				return err
			case s.Record == nil:
			case s.Result.line != nil:
				left--
				_, err = out.Write(s.Result.line)
			case s.Result.doubt != nil:
				doubts, doubt = doubts+1, cmp.Or(doubt, s.Result.doubt)
			}
			if err == nil && n%flushEvery == 0 {
				err = out.Flush()
			}
			if err != nil {
				return err
			}
		}
		return nil
	}()
	if err = cmp.Or(err, out.Flush()); err != nil {
		return left, err
	}
	if l.checkWhere(); doubts > 0 && l.mistakes == nil {
		l.warnf("left out %s that where could not judge; the first: %v", units.Plural(doubts, "record"), doubt)
	}
	return left, l.misread()
}
