package engine

import "github.com/reprise-stream/reprise/internal/engine/editor"

// FileSchemas returns the JSON Schemas of plans and of contracts, for editors.
func FileSchemas() (plans, contracts []byte) { return editor.Plan(), editor.Contract() }
