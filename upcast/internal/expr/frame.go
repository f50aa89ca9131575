package expr

import (
	"fmt"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A Frame is where one goroutine evaluates Programs, for one record at a time.
// The zero Frame is ready to use, and must not be copied afterwards.
type Frame struct {
	Doc codec.Doc
	// UnsetIsZero has an absent Protobuf field read as CEL itself specifies, and not as null.
	UnsetIsZero bool

	origin      Origin
	event, self ref.Val
	lastNull    string // the field last read as null, to explain an error
	steps       int    // that the expression in hand has taken
	lastAbsent  bool   // whether that field was in fact absent
	cel         *interpreter.ExecutionFrame
	records     slab[recordView]
	lists       slab[listView]
	// maps keeps a loop that looks up each key from building the map each time.
	maps map[mapKey]ref.Val
	// printsFloats is set within asPrinted.
	printsFloats bool

	attempt
}

// Begin starts on another record.
func (f *Frame) Begin(origin Origin) {
	f.origin = origin
	f.Restart()
}

// Restart forgets what it has read of the record, whose Doc is to be scanned anew.
func (f *Frame) Restart() {
	f.records.used, f.lists.used = 0, 0
	if len(f.maps) > 0 {
		clear(f.maps)
	}
}

// A slab spares the heap the first values of each record, which for most records is all.
type slab[T any] struct {
	items [64]T
	used  int
}

func (s *slab[T]) next() *T {
	if s.used == len(s.items) {
		return new(T)
	}
	s.used++
	return &s.items[s.used-1]
}

var unknown = types.NewErr("not known")

// activation is the Frame as cel-go sees it.
type activation Frame

func (a *activation) Parent() interpreter.Activation { return nil }

func (a *activation) ResolveName(name string) (any, bool) {
	switch name {
	case Event:
		return a.event, true
	case Self:
		return a.self, true
	case frameVar:
		return (*Frame)(a), true
	case originVar:
		if a.origin.Record == nil {
			return unknown, true
		}
		return &a.origin, true
	case DLQ:
		if a.origin.DeadLetter == nil {
			return unknown, true
		}
		return &a.origin, true
	}
	return nil, false
}

func (f *Frame) bind(t *schema.Type, n codec.Node) ref.Val {
	if t == nil {
		return unknown
	}
	return f.value(t, n)
}

// eval is the one way in to cel-go's interpreter.
func (p *Program) eval(f *Frame, event, self ref.Val) (ref.Val, error) {
	if f.cel == nil {
		var err error
		if f.cel, err = interpreter.NewExecutionFrame((*activation)(f)); err != nil {
			return nil, err
		}
	}
	f.event, f.self, f.lastNull, f.steps = event, self, "", 0
	v, _, err := p.program.Eval(f.cel)
	if err != nil && f.lastNull != "" && (strings.Contains(err.Error(), "overload") || strings.Contains(err.Error(), "null")) {
		if f.lastAbsent {
			return nil, fmt.Errorf("%w (%s is absent)", err, f.lastNull)
		}
		return nil, fmt.Errorf("%w (%s is null)", err, f.lastNull)
	}
	return v, err
}

// Holds evaluates a Condition.
func (p *Program) Holds(f *Frame, event codec.Node) (bool, error) {
	if holds, ok := p.holds.try(f, event, codec.Node{}); ok {
		return holds, nil
	}
	return truth(p.eval(f, f.bind(p.env.event, event), nil))
}

func truth(v ref.Val, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	holds, ok := v.(types.Bool)
	if !ok {
		return false, fmt.Errorf("the result is %s, not true or false", labelOf(v))
	}
	return bool(holds), nil
}

// RulesOut reports whether a Condition is false whatever the event may be.
// In CEL, false && error is false, so an error stands for the event.
func (p *Program) RulesOut(f *Frame) bool {
	v, err := p.eval(f, unknown, nil)
	return err == nil && v == types.False
}

// native returns an error the way that cel-go's field getters do.
func native(v ref.Val) (any, error) {
	if err, ok := v.(*types.Err); ok {
		return nil, err
	}
	return v, nil
}

func labelOf(v ref.Val) string {
	if r, ok := v.(*recordView); ok {
		return r.t.String()
	}
	return typeLabel(types.NewOpaqueType(v.Type().TypeName()))
}
