// Package compat finds what keeps one schema from reading the data of another, by the
// rules that Confluent's registry has for each format.
package compat

import (
	"fmt"
	"slices"
	"strings"
)

// A Conflict is one field's share in that.
type Conflict struct {
	Field, Message string
	// Tolerated marks a change of meaning that the format's rules let through.
	Tolerated bool
}

// A Direction says which of two versions reads.
type Direction bool

// The directions.
const (
	Backward Direction = true // the new schema reads old data
	Forward  Direction = false
)

// A walk goes through pairs of a reader's and a writer's types, which may lead back to themselves.
type walk[T comparable] struct {
	Direction
	rules     func(w *walk[T], path string, reader, writer T)
	conflicts []Conflict

	open     map[[2]T]bool
	visits   map[[2]T]int
	verdicts map[[2]T]verdict // shared with trials
}

func newWalk[T comparable](d Direction, rules func(*walk[T], string, T, T)) *walk[T] {
	return &walk[T]{Direction: d, rules: rules, open: map[[2]T]bool{}, visits: map[[2]T]int{}, verdicts: map[[2]T]verdict{}}
}

// mostVisits bounds the places at which one type is reported, as they can double with each level.
const mostVisits = 16

func (w *walk[T]) compare(path string, reader, writer T) {
	if pair := [2]T{reader, writer}; !w.open[pair] && w.visits[pair] < mostVisits {
		w.open[pair] = true
		w.visits[pair]++
		w.rules(w, path, reader, writer)
		w.open[pair] = false
	}
}

// A verdict is the worst that compare finds in a pair.
type verdict uint8

const (
	clean verdict = iota
	tolerated
	broken
)

// trial compares a pair, and reports nothing.
func (w *walk[T]) trial(reader, writer T) verdict {
	pair := [2]T{reader, writer}
	if _, known := w.verdicts[pair]; !known {
		w.verdicts[pair] = clean // where it leads back to itself
		trial := newWalk(w.Direction, w.rules)
		trial.verdicts = w.verdicts
		trial.compare("", reader, writer)
		if slices.ContainsFunc(trial.conflicts, func(c Conflict) bool { return !c.Tolerated }) {
			w.verdicts[pair] = broken
		} else if len(trial.conflicts) > 0 {
			w.verdicts[pair] = tolerated
		}
	}
	return w.verdicts[pair]
}

func (w *walk[T]) fits(reader, writer T) bool { return w.trial(reader, writer) != broken }

// breaks takes a format in which READER and WRITER stand for the two schemas.
func (w *walk[T]) breaks(path, format string, args ...any) {
	w.add(Conflict{Field: path}, format, args)
}

func (w *walk[T]) warns(path, format string, args ...any) {
	w.add(Conflict{Field: path, Tolerated: true}, format, args)
}

func (w *walk[T]) add(c Conflict, format string, args []any) {
	reader, writer := "the old schema", "the new schema"
	if w.Direction == Backward {
		reader, writer = writer, reader
	}
	c.Message = fmt.Sprintf(strings.NewReplacer("READER", reader, "WRITER", writer).Replace(format), args...)
	if !slices.Contains(w.conflicts, c) {
		w.conflicts = append(w.conflicts, c)
	}
}

// Change words a difference from old to new, and so alike in both directions.
func (d Direction) Change(reader, writer string) string {
	if d == Backward {
		reader, writer = writer, reader
	}
	return "changed from " + reader + " to " + writer
}

func below(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}
