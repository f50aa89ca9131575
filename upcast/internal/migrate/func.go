package migrate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A Func is a Go function that gives some fields of a Step's result.
type Func struct {
	Name          string
	Reads, Writes []string
	Apply         func(*record.Record, map[string]any) ([]map[string]any, error)
}

// ErrDropped is what running a Step returns if its Func gives no event.
var ErrDropped = errors.New("a function drops the event")

// MaxPieces is the most events that functions may make of one.
const MaxPieces = 10_000

// Calls reports whether s has a Func.
func (s *Step) Calls() bool { return s.call != nil }

// withFunc returns changes with a set for each path that its Func writes. The set's
// expression names all that the Func reads, so both rules are checked as for any
// other; it is never evaluated.
func (c *checker) withFunc(changes Changes) Changes {
	f, key := changes.Func, []string{"func"}
	if c.call = f; f == nil {
		return changes
	}
	var reads []string
	for _, path := range slices.Concat(f.Reads, f.Writes) {
		if strings.Contains(path, expr.Each) {
			c.report(key, "function %s names %s, and can take a list only whole", f.Name, path)
		}
	}
	for _, path := range f.Reads {
		t, err := parseTrail(path)
		if err == nil {
			_, err = t.find(c.From.Type, c.From.Name)
		}
		if err != nil {
			c.report(key, "function %s reads %s: %v", f.Name, path, err)
		}
		reads, c.reads = append(reads, expr.Event+".`"+strings.Join(t, "`.`")+"`"), append(c.reads, t)
	}
	source := "[" + strings.Join(reads, ", ") + "]"
	c.noteReads(c.top, source) // even if it writes nothing
	set := map[string]string{}
	maps.Copy(set, changes.Set)
	for _, path := range f.Writes {
		if _, taken := set[path]; taken {
			c.report(key, "function %s writes %s, which has another source; a field has one", f.Name, path)
		}
		set[path] = source
	}
	changes.Set = set
	return changes
}

// written returns the op for a set that stands for a Func's result, or nil.
func (c *checker) written(d *declaration, field *schema.Field) op {
	if c.call == nil || len(d.key) != 2 || !slices.Contains(c.call.Writes, d.key[1]) {
		return nil
	}
	return take{d.key[1], field}
}

// take fills a field from the result of a Step's Func.
type take struct {
	path  string
	field *schema.Field
}

func (t take) run(x *Executor, _ codec.Node) (codec.Node, error) {
	value, given := x.pieces.current[t.path]
	return expr.Put(&x.Doc, t.field, value, given)
}

// pieces steps through the events that a chain of Funcs makes of one, as an odometer
// does. Each is a run of the whole chain, in which the Funcs that have not moved on give
// what they gave before.
type pieces struct {
	calls   []outcome
	depth   int // how many this run has made
	count   int
	current map[string]any
}

type outcome struct {
	events []map[string]any
	at     int
}

// FirstPiece starts on an event.
func (x *Executor) FirstPiece() { x.pieces = pieces{calls: x.pieces.calls[:0]} }

// MorePieces reports whether the Funcs have made more of the event than was run so far.
func (x *Executor) MorePieces() bool {
	return slices.ContainsFunc(x.pieces.calls, func(c outcome) bool { return c.at+1 < len(c.events) })
}

// NextPiece starts on the next of them.
func (x *Executor) NextPiece() {
	p := &x.pieces
	for p.depth = 0; len(p.calls) > 0; p.calls = p.calls[:len(p.calls)-1] {
		last := &p.calls[len(p.calls)-1]
		if last.at++; last.at < len(last.events) {
			return
		}
	}
}

// call makes a Func's result for this piece the one that take reads.
func (x *Executor) call(s *Step, event codec.Node) error {
	p := &x.pieces
	if p.depth == len(p.calls) {
		events, err := x.invoke(s, event)
		if p.count += max(len(events)-1, 0); err == nil && p.count >= MaxPieces {
			err = fmt.Errorf("it makes more than %d events of one", MaxPieces)
		}
		if err != nil {
			return fmt.Errorf("function %s: %w", s.call.Name, err)
		}
		p.calls = append(p.calls, outcome{events: events})
	}
	own := p.calls[p.depth]
	if p.depth++; len(own.events) == 0 {
		return ErrDropped
	}
	p.current = own.events[own.at]
	return nil
}

func (x *Executor) invoke(s *Step, event codec.Node) (events []map[string]any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	in := make(map[string]any, len(s.reads))
	for i, path := range s.reads {
		if in[s.call.Reads[i]], err = x.Get(s.From.Type, event, path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	events, err = s.call.Apply(x.Record(), in)
	for _, out := range events {
		for _, path := range slices.Sorted(maps.Keys(out)) {
			if err == nil && !slices.Contains(s.call.Writes, path) {
				err = fmt.Errorf("it gives %s, which is not among its Writes", path)
			}
		}
	}
	return events, err
}
