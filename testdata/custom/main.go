// This is reprise, with all its commands and one Go function of its own.
package main

import (
	"os"

	"github.com/reprise-stream/reprise/cmd/reprise/app"
	"github.com/reprise-stream/reprise/upcast"
)

func main() {
	os.Exit(app.MainWith(map[string]upcast.Func{
		"one-per-item": {Reads: []string{"items"}, Writes: []string{"sku", "qty"}, Apply: onePerItem},
	}))
}

func onePerItem(_ *upcast.Record, in map[string]any) (out []map[string]any, err error) {
	for _, item := range in["items"].([]any) {
		out = append(out, item.(map[string]any))
	}
	return out, nil
}
