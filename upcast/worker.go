package upcast

import (
	"fmt"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/migrate"
)

// A Record is a Kafka record.
type Record = record.Record

// A Header is one of a [Record]'s headers.
type Header = record.Header

// A DeadLetter is what a dead letter's headers say of it.
type DeadLetter = expr.DeadLetter

// An Event is one record to upcast.
type Event struct {
	// Record is what expressions see as `record`. One with a nil Value is a
	// tombstone. Without a Record, an expression that reads it ends in an error.
	Record   *Record
	Topic    string
	Version  string   // the label of the writer's schema
	Body     []byte   // the payload without its framing
	Repaired []string // the repairs applied on an earlier trip
	// JSON says that Body is the JSON rendering of a value of Version's Avro or
	// Protobuf schema. A field that the schema lacks makes it fail to decode.
	JSON bool
	// NextPiece asks for the next event that a Func has made of this one, which the
	// Worker must have been given last.
	NextPiece bool
	// DeadLetter is what expressions see as `dlq`, in a Spec that has Drain.
	DeadLetter *DeadLetter
}

func (e *Event) origin() expr.Origin {
	return expr.Origin{Record: e.Record, Topic: e.Topic, Version: e.Version, DeadLetter: e.DeadLetter}
}

// A Result is what became of an event that was not rejected.
type Result struct {
	// Out is dst with the new body appended. It is dst as it was for a
	// tombstone, a filtered or rejected record, and a Spec without Versions.
	Out      []byte
	Filtered bool // Where ruled the record out, or a Func dropped it
	// MorePieces means that a Func has split the event. Apply it again with NextPiece,
	// until this is false; a rejection of any piece is one of the whole.
	MorePieces bool
	Repairs    []string // the repairs applied now
	Warnings   []string // the rules of severity warn that failed

	Violations []*Rejection // what only Observe let pass
	// Identity is a digest of the Contract's Identity, and Time the value of its Time,
	// before any mask. Each is zero if there is none, or if one of its fields is null, unset or empty.
	Identity [16]byte
	Time     time.Time
	// PIIInKey and PIIInHeader mean that text which a mask took out of the event is
	// also in the Record's key, or in one of its headers.
	PIIInKey, PIIInHeader bool
}

// A Worker applies an Upcaster. It belongs to one goroutine, and reuses its
// memory from event to event; nothing in a Result refers to that memory.
type Worker struct {
	upcaster *Upcaster
	executor migrate.Executor
	mended   []byte // what repairs have made of a body that did not decode
}

// NewWorker returns a Worker for one goroutine.
func (u *Upcaster) NewWorker() *Worker { return &Worker{upcaster: u} }

// Apply decodes, repairs, migrates, filters, validates and masks an event, in that
// order, and appends its new body to dst, whose spare capacity must not overlap
// the Body. The error is always a [*Rejection]. A tombstone passes
// unless Where rules it out from `record` alone.
func (w *Worker) Apply(dst []byte, e *Event) (result Result, _ error) {
	if e.NextPiece {
		w.executor.NextPiece()
	} else {
		w.executor.FirstPiece()
	}
	result.Out = dst
	if rejection := w.apply(e, &result); rejection == dropped {
		result = Result{Out: dst, Filtered: true}
	} else if rejection != nil {
		return Result{Out: dst}, rejection
	}
	result.MorePieces = w.executor.MorePieces()
	return result, nil
}

// RulesOut reports whether Where is false of an event whatever its body and its
// version turn out to be. It reads neither.
func (w *Worker) RulesOut(e *Event) bool {
	origin := e.origin()
	origin.Unread = true
	w.executor.Begin(origin)
	return w.upcaster.where != nil && w.upcaster.where.RulesOut(&w.executor.Frame)
}

func (w *Worker) apply(e *Event, result *Result) (rejection *Rejection) {
	u, frame := w.upcaster, &w.executor.Frame
	origin := e.origin()
	if tombstone := e.Record != nil && e.Record.Value == nil; tombstone || u.target == nil {
		frame.Begin(origin)
		if tombstone {
			result.Filtered = u.where != nil && u.where.RulesOut(frame)
			return nil
		}
		result.Filtered, rejection = w.filter(codec.Node{}, e.Body)
		return rejection
	}
	v, err := u.readable(e.Version)
	if err != nil {
		return reject(reasonDecode, err)
	}
	origin.Type = v.root.Name
	frame.Begin(origin)
	var n codec.Node
	if n, result.Repairs, rejection = w.upcast(v, e); rejection != nil {
		return rejection
	}
	if result.Filtered, rejection = w.filter(n, nil); result.Filtered || rejection != nil {
		return rejection
	}
	if v.foreign {
		n = frame.Doc.Detach(n)
	}
	return w.certify(n, result)
}

func (w *Worker) upcast(v *version, e *Event) (n codec.Node, repairs []string, rejection *Rejection) {
	u, x := w.upcaster, &w.executor
	body, err := v.encode(e)
	if err == nil {
		n, err = v.format.Scan(&x.Doc, v.root, body)
	}
	switch {
	case err != nil:
		n, repairs, rejection = w.mend(v, e, err)
	case v.blocked == nil:
		n, repairs, rejection = w.repair(v, e, n)
	}
	if rejection != nil {
		return n, nil, rejection
	}
	if v.blocked != nil {
		return n, nil, &Rejection{Reason: reasonUpcast, Message: oneLine(v.blocked.Error())}
	}
	for i, step := range v.route {
		if n, err = x.Run(step, n); err == nil && v.stops[i] != nil {
			n, err = w.reread(v.stops[i], n, v.foreign)
		}
		if err != nil {
			return n, nil, u.rejectIn(fmt.Sprintf("%s to %s", step.From.Name, step.To.Name), err, u.secrets.ReadIn(step))
		}
	}
	return n, repairs, nil
}

// reread returns n as a reader of version v would find it.
func (w *Worker) reread(v *version, n codec.Node, foreign bool) (codec.Node, error) {
	doc := &w.executor.Doc
	if foreign {
		n = doc.Detach(n)
	}
	return v.format.Scan(doc, v.root, v.format.Append(nil, doc, v.root, n))
}

func (w *Worker) repair(v *version, e *Event, n codec.Node) (_ codec.Node, repairs []string, _ *Rejection) {
	u, x := w.upcaster, &w.executor
	var err error
	for _, r := range v.repairs {
		due := !slices.Contains(e.Repaired, r.name)
		if due && r.when != nil {
			if due, err = r.when.Holds(&x.Frame, n); err != nil {
				return n, nil, u.rejectIn("when of repair "+r.name, err, r.private)
			}
		}
		if due {
			if n, err = x.Run(r.step, n); err != nil {
				return n, nil, u.rejectIn("repair "+r.name, err, u.secrets.ReadIn(r.step))
			}
			repairs = append(repairs, r.name)
		}
	}
	return n, repairs, nil
}

func (w *Worker) filter(event codec.Node, body []byte) (filtered bool, _ *Rejection) {
	holds, err := true, error(nil)
	switch u := w.upcaster; {
	case u.schemaless:
		holds, err = u.where.HoldsOf(&w.executor.Frame, body)
	case u.where != nil:
		holds, err = u.where.Holds(&w.executor.Frame, event)
	}
	if err != nil {
		return false, w.upcaster.rejectWhere(err)
	}
	return !holds, nil
}
