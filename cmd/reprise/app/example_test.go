package app_test

import (
	"fmt"
	"os"
	"strings"

	"github.com/reprise-stream/reprise/cmd/reprise/app"
	"github.com/reprise-stream/reprise/upcast"
)

// A program that has all of reprise's commands, and a function that its plans can name.
func ExampleMainWith() {
	splitName := upcast.Func{
		Reads:  []string{"name"},
		Writes: []string{"given", "family"},
		Apply: func(_ *upcast.Record, in map[string]any) ([]map[string]any, error) {
			given, family, _ := strings.Cut(in["name"].(string), " ")
			return []map[string]any{{"given": given, "family": family}}, nil
		},
	}

	defer func(own []string) { os.Args = own }(os.Args) // a real main leaves os.Args alone
	os.Args = []string{"reprise", "plan", "check", "testdata/names.yaml"}

	code := app.MainWith(map[string]upcast.Func{"split-name": splitName})
	fmt.Println("exit code", code) // and passes this to os.Exit
	// Output:
	// people-value Person, from v1 to v2:
	//   given   = func split-name(name)
	//   family  = func split-name(name)
	//   not carried over: name
	//
	// testdata/names.yaml has no mistakes; 1 test passed.
	// exit code 0
}
