package match

import "testing"

func TestASetHoldsWhatFitsAndSaysWhatDoesNot(t *testing.T) {
	set := NewSet(3 * pageBytes)
	held := []Origin{{Partition: 0, Offset: 0}, {Partition: 0, Offset: perPage - 1}, {Partition: 0, Offset: 1 << 40}, {Partition: 1, Offset: 9}}
	for _, o := range held {
		set.Add(o)
	}
	for _, o := range held {
		if next, elsewhere := (Origin{Partition: o.Partition, Offset: o.Offset + 1}), (Origin{Partition: 1 - o.Partition, Offset: o.Offset}); !set.Has(o) || set.Has(next) || set.Has(elsewhere) {
			t.Errorf("%v is not held, or not alone", o)
		}
	}
	if set.Full() {
		t.Error("it is full with all that it was given")
	}
	extra := Origin{Partition: 2}
	if set.Add(extra); set.Has(extra) || !set.Full() {
		t.Error("it has outgrown its budget, or does not say that it is full")
	}
}
