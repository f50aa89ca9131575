// Package plans holds runnable example plans, each in a folder with its schemas
// and its contract.
package plans

import (
	"embed"
	"io/fs"
)

//go:embed */*
var files embed.FS

// FS holds the examples under paths such as "orders/rebuild.yaml".
var FS fs.FS = files
