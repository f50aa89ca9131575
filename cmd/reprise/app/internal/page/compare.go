package page

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine"
)

// A comparison is a sample, field by field.
type comparison struct {
	Changed, Same []field
	More          int64 // fields that there is no room for
}

// A field has its two values as JSON. One is empty where the field is absent.
type field struct{ Path, Before, After string }

// Change says how they differ.
func (f field) Change() string {
	switch {
	case f.Before == "":
		return "added"
	case f.After == "":
		return "removed"
	default:
		return "changed"
	}
}

func compare(s engine.Sample) comparison {
	const most = 150
	var fields []field
	index := map[string]int{}
	at := func(path string) *field {
		if _, known := index[path]; !known {
			index[path], fields = len(fields), append(fields, field{Path: path})
		}
		return &fields[index[path]]
	}
	leaves(s.Before, "", func(path, value string) { at(path).Before = value })
	leaves(s.After, "", func(path, value string) { at(path).After = value })
	var c comparison
	for _, f := range fields {
		list := &c.Changed
		if f.Before == f.After {
			list = &c.Same
		}
		if len(*list) < most {
			*list = append(*list, f)
		} else {
			c.More++
		}
	}
	return c
}

// leaves visits what a JSON value holds, in its order. Anything that is not a whole
// object or list, or lies very deep, is one leaf.
func leaves(value json.RawMessage, path string, visit func(path, value string)) {
	const longestPath = 200
	decoder := json.NewDecoder(bytes.NewReader(value))
	open, _ := decoder.Token() // of valid JSON, or else unused
	if (open != json.Delim('{') && open != json.Delim('[')) || !decoder.More() || !json.Valid(value) || len(path) > longestPath {
		if text, ok := open.(string); ok && json.Valid(value) { // one string has many spellings
			value = fmt.Appendf(nil, "%q", text)
		}
		visit(path, string(value))
		return
	}
	for i := 0; decoder.More(); i++ {
		inner := fmt.Sprintf("%s[%d]", path, i)
		if open == json.Delim('{') {
			key, _ := decoder.Token()
			inner = strings.TrimPrefix(fmt.Sprint(path, ".", key), ".")
		}
		var member json.RawMessage
		if decoder.Decode(&member) != nil {
			return
		}
		leaves(member, inner, visit)
	}
}
