package app

import (
	"runtime/debug"
	"strings"
	"testing"
)

func TestVersionIsThatOfRepriseItself(t *testing.T) {
	changed := []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}, {Key: "vcs.modified", Value: "true"}}
	for want, info := range map[string]debug.BuildInfo{
		"reprise (devel) commit unknown built":             {},
		"reprise v1.2.3+dirty commit abc, modified built ": {Main: debug.Module{Path: modulePath, Version: "v1.2.3+dirty"}, Settings: changed},
		"reprise v1.2.3 commit unknown built": {
			Main: debug.Module{Path: "example.com/custom", Version: "v9.0.0"}, Settings: changed,
			Deps: []*debug.Module{{Path: "example.com/other", Version: "v8.0.0"}, {Path: modulePath, Version: "v1.2.3"}},
		},
	} {
		if got := strings.Join(strings.Fields(buildOf(&info).String()), " "); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want it to start with %q", got, want)
		}
	}
}
