package plan

import (
	"fmt"
	"testing"

	"github.com/reprise-stream/reprise/internal/record"
)

// A job that resumes under another release must go on with the same sample.
func TestTheDrawOfASampleNeverChanges(t *testing.T) {
	for text, want := range map[string]string{"1%": "[119 192 379]", "1 % of Keys": "[4 361 387 388]"} {
		var s Sample
		equal(t, s.UnmarshalText([]byte(text)), nil)
		var taken []int64
		for offset := range int64(400) {
			if s.Takes(&record.Record{Partition: 1, Offset: offset, Key: fmt.Append(nil, offset)}) {
				taken = append(taken, offset)
			}
		}
		equal(t, fmt.Sprint(taken), want)
	}
	for _, text := range []string{"0%", "101%", "0.01", "1% of rows"} {
		equal(t, new(Sample).UnmarshalText([]byte(text)) != nil, true)
	}
}
