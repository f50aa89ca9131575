package main

import "testing"

func TestEveryBugHasItsPlaceInTheSource(t *testing.T) {
	t.Chdir("../../..")
	if _, err := plant(); err != nil {
		t.Fatal(err)
	}
}
