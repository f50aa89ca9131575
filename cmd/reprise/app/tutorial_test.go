package app

import (
	"regexp"
	"strconv"
	"testing"
)

// The tutorial is run as it is written. A diff block is an edit of plan.yaml.
func TestTutorial(t *testing.T) {
	page := readPage(t, "docs/tutorial.md")
	orders, _ := strconv.Atoi(regexp.MustCompile(`reprise sandbox --orders (\d+)`).FindStringSubmatch(page)[1])
	f := newFollower(t, orders)
	for _, block := range fenced.FindAllStringSubmatch(page, -1) {
		switch block[1] {
		case "diff":
			f.edit("plan.yaml", block[2])
		case "console":
			f.transcribe(block[2])
		}
	}
	f.wantRecords("orders.certified", 9980)
}
