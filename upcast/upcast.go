// Package upcast brings events of old schema versions to one target version.
package upcast

import (
	"errors"

	"github.com/reprise-stream/reprise/internal/record"
)

// A Record is a Kafka record.
type Record = record.Record

// An Event is one record to upcast.
type Event struct {
	Record   *Record
	Topic    string
	Version  string
	Body     []byte
	Repaired []string
}

// A Result is what became of an event.
type Result struct {
	Out      []byte
	Filtered bool
	Repairs  []string
	Warnings []string
}

// An Upcaster is a compiled Spec.
type Upcaster struct{}

// A Worker applies an Upcaster on one goroutine.
type Worker struct{}

// Compile checks a Spec.
func Compile(Spec) (*Upcaster, error) { return nil, errors.ErrUnsupported }

// Warnings lists what is allowed but doubtful.
func (u *Upcaster) Warnings() Problems { return nil }

// Check reports whether a version can reach the target.
func (u *Upcaster) Check(string) error { return errors.ErrUnsupported }

// JSON renders a body.
func (u *Upcaster) JSON(string, []byte) ([]byte, error) { return nil, errors.ErrUnsupported }

// NewWorker returns a Worker.
func (u *Upcaster) NewWorker() *Worker { return &Worker{} }

// Apply upcasts one event.
func (w *Worker) Apply([]byte, *Event) (Result, error) { return Result{}, errors.ErrUnsupported }

// Validate returns a strict decode check.
func Validate(Schema) (func(body []byte) error, error) { return nil, errors.ErrUnsupported }
