// Package model makes up histories and plans, and says what a replay, a drain and an
// archive of them must hold. It follows the manual, and imports nothing of reprise.
package model

import "math/rand/v2"

// Dice make a seed's choices. They belong to one goroutine.
type Dice struct{ *rand.Rand }

// NewDice returns dice that always fall the same way for a seed.
func NewDice(seed uint64) Dice { return Dice{rand.New(rand.NewPCG(seed, 0))} }

// Fork returns dice for another goroutine.
func (d Dice) Fork() Dice { return NewDice(d.Uint64()) }

// Percent is true that often.
func (d Dice) Percent(n int) bool { return d.IntN(100) < n }

// Between returns a number from least to most, both included.
func (d Dice) Between(least, most int) int { return least + d.IntN(most-least+1) }

// Pick returns one of the choices.
func Pick[T any](d Dice, choices ...T) T { return choices[d.IntN(len(choices))] }
