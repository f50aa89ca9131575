//go:build conformance

package upcast

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// TestConformanceAvroCompatibility holds Compare to the verdicts of Apache Avro's own tests, in both directions.
func TestConformanceAvroCompatibility(t *testing.T) {
	lines := slices.Collect(strings.Lines(publicFiles(t, "avro/derived", ".jsonl")["compatibility.jsonl"]))
	if len(lines) != 121 {
		t.Fatalf("there are %d verdicts, want 121", len(lines))
	}
	for _, line := range lines {
		var c struct {
			Reader, Writer json.RawMessage
			Compatible     bool
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		reader, writer := Schema{Text: string(c.Reader)}, Schema{Text: string(c.Writer)}
		up, err := Compare(writer, reader)
		down, _ := Compare(reader, writer)
		if err != nil || (len(up.Backward) == 0) != c.Compatible || (len(down.Forward) == 0) != c.Compatible {
			t.Errorf("%sgot %v and %v: %v", line, up.Backward, down.Forward, err)
		}
	}
}
