package json

import "github.com/santhosh-tekuri/jsonschema/v6"

// Compiled returns the schema with all its keywords, of which a type holds only some.
func (f *Format) Compiled() *jsonschema.Schema { return f.root.Schema }
