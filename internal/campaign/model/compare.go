package model

import (
	"errors"
	"fmt"
	"slices"
)

// The ways in which records can break a promise.
var (
	ErrLost      = errors.New("lost")
	ErrTwice     = errors.New("sent twice")
	ErrReordered = errors.New("reordered")
	ErrChanged   = errors.New("changed or made up")
)

// A Stream is records that must keep their order wherever two of them share a partition.
type Stream []Record

// Compare holds all that some topics have, each partition in order, to the streams. With
// repeats, further copies of a record do no harm.
func Compare(want []Stream, got []Record, repeats bool) (breaches []error) {
	type (
		rank struct{ stream, index int }
		lane struct {
			stream    int
			topic     string
			partition int32
		}
	)
	ranks, found, reached := map[string]rank{}, map[string]bool{}, map[lane]int{}
	for s, stream := range want {
		for i, r := range stream {
			ranks[r.String()] = rank{s, i}
		}
	}
	for _, r := range got {
		text := r.String()
		at, wanted := ranks[text]
		var breach error
		switch l := (lane{at.stream, r.Topic, r.Partition}); {
		case !wanted:
			breach = ErrChanged
		case found[text] && repeats:
		case found[text]:
			breach = ErrTwice
		case at.index < reached[l]:
			breach = ErrReordered
		default:
			reached[l] = at.index
		}
		if found[text] = true; breach != nil {
			breaches = append(breaches, fmt.Errorf("%w: offset %d of %s", breach, r.Offset, text))
		}
	}
	for _, r := range slices.Concat(want...) {
		if !found[r.String()] {
			breaches = append(breaches, fmt.Errorf("%w: %s", ErrLost, r))
		}
	}
	return breaches
}
