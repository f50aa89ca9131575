package app

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
)

func TestEverySpellingOfJSONCounts(t *testing.T) {
	for flag, wantJSON := range map[string]bool{"--json": true, "-json": true, "--json=true": true, "--json=false": false} {
		for _, command := range [][]string{{"version"}, {"archive", "ls", "--archive", t.TempDir()}} {
			var out strings.Builder
			code := newInvocation(&out, io.Discard, func(string) string { return "" }).run(t.Context(), append(command, flag))
			if code != exitDone || json.Valid([]byte(out.String())) != wantJSON {
				t.Errorf("%v %s: exit code %d, and printed %s", command, flag, code, &out)
			}
		}
	}
}
