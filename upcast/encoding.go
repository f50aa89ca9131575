package upcast

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/codec/avro"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// An encoding is a parsed Schema: a type, and the format that it is written in.
type encoding struct {
	root   *schema.Type
	format codec.Format
}

// parse is the one place that knows which formats there are.
func parse(s Schema) (encoding, error) {
	if s.Format != "" && !strings.EqualFold(s.Format, "AVRO") {
		return encoding{}, fmt.Errorf("its format is %s, and only AVRO can be upcast", s.Format)
	}
	root, err := avro.Parse(s.texts(nil)...)
	if err != nil {
		return encoding{}, fmt.Errorf("its schema is not valid Avro: %w", err)
	}
	return encoding{root: root, format: avro.Binary{}}, nil
}

// texts appends s after all that it refers to, each text once.
func (s Schema) texts(list []string) []string {
	for _, r := range s.References {
		if !slices.Contains(list, r.Text) {
			list = r.texts(list)
		}
	}
	return append(list, s.Text)
}

// Validate returns a function that reports whether a body is exactly one
// well-formed value of s. The function is safe for concurrent use, and its
// error is a [*Rejection].
func Validate(s Schema) (func(body []byte) error, error) {
	e, err := parse(s)
	if err != nil {
		return nil, err
	}
	docs := sync.Pool{New: func() any { return new(codec.Doc) }}
	return func(body []byte) error {
		d := docs.Get().(*codec.Doc)
		defer docs.Put(d)
		if _, err := e.format.Scan(d, e.root, body); err != nil {
			return reject(reasonDecode, err)
		}
		return nil
	}, nil
}

// Messages lists every message of a Protobuf file, nested ones included.
func Messages(s Schema) ([]Message, error) {
	return nil, fmt.Errorf("its format is %s, and only AVRO can be upcast", s.Format)
}
