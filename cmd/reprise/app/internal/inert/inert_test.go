package inert

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func written(text string, chunk int) string {
	var out bytes.Buffer
	w := Writer(&out)
	for rest := []byte(text); len(rest) > 0; rest = rest[min(chunk, len(rest)):] {
		_, _ = w.Write(rest[:min(chunk, len(rest))]) // to a buffer
	}
	return out.String()
}

func TestWriterEscapesWhereverWritesAreCut(t *testing.T) {
	const text, want = "é\x1b[2J\r\u009b\x9b\u202e\x7f日本\t\n", `é\u001b[2J\u000d\u009b\ufffd\u202e\u007f日本` + "\t\n"
	for chunk := 1; chunk <= len(text); chunk++ {
		if got := written(text, chunk); got != want {
			t.Errorf("in writes of %d: got %q, want %q", chunk, got, want)
		}
	}
}

func TestWriterKeepsTheMeaningOfJSON(t *testing.T) {
	const value = "a\\\u009b\u202e\x7f\x1b"
	encoded, _ := json.Marshal(value) // a string
	var got string
	shown := written(string(encoded), len(encoded))
	if err := json.Unmarshal([]byte(shown), &got); err != nil || got != value || strings.ContainsFunc(shown, active) {
		t.Errorf("%s reads as %q, %v", shown, got, err)
	}
}
