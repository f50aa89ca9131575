package upcast

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/codec/avro"
	"github.com/reprise-stream/reprise/upcast/internal/codec/json"
	"github.com/reprise-stream/reprise/upcast/internal/codec/protobuf"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// An encoding is a parsed Schema: a type, and the format that it is written in.
type encoding struct {
	root   *schema.Type
	format codec.Format
	// check holds a body to what the schema says and the type cannot. It may be nil.
	check func(body []byte) error
	// fromJSON encodes a value that is given as JSON. It is nil for JSON itself.
	fromJSON func(text []byte) ([]byte, error)
}

// parse is the one place that knows which formats there are. Marker is the path of a Spec's VersionField.
func parse(s Schema, marker ...string) (encoding, error) {
	if err := s.checkSize(); err != nil {
		return encoding{}, err
	}
	switch strings.ToUpper(cmp.Or(s.Format, "AVRO")) {
	case "AVRO":
		root, err := avro.Parse(s.texts(nil)...)
		if err != nil {
			return encoding{}, fmt.Errorf("its schema is not valid Avro: %w", err)
		}
		return encoding{root: root, format: avro.Binary{}, fromJSON: func(text []byte) ([]byte, error) { return avro.FromJSON(root, text) }}, nil
	case "JSON":
		root, format, err := json.Parse(s.Text, s.textsByName(), marker)
		if err != nil {
			return encoding{}, fmt.Errorf("its JSON Schema cannot be used: %w", err)
		}
		return encoding{root: root, format: format, check: format.Check}, nil
	case "PROTOBUF":
		file, err := s.protoFile()
		if err != nil {
			return encoding{}, err
		}
		root, format, err := file.Type(s.Message)
		if err != nil {
			return encoding{}, err
		}
		return encoding{root: root, format: format, fromJSON: format.FromJSON}, nil
	}
	return encoding{}, fmt.Errorf("its format is %s, and only AVRO, JSON and PROTOBUF can be upcast", s.Format)
}

// maxSchema bounds the text of a schema with all that it refers to.
const maxSchema = 16 << 20

func (s Schema) checkSize() error {
	size := 0
	for _, text := range s.texts(nil) {
		size += len(text)
	}
	if size > maxSchema {
		return fmt.Errorf("its schema is larger than %d MiB, with its references", maxSchema>>20)
	}
	return nil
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

// textsByName returns all that s refers to. Of two with one name, the nearer wins.
func (s Schema) textsByName() map[string]string {
	texts := map[string]string{}
	for queue := slices.Clone(s.References); len(queue) > 0; queue = queue[1:] {
		if _, seen := texts[queue[0].Name]; !seen {
			texts[queue[0].Name], queue = queue[0].Text, append(queue, queue[0].References...)
		}
	}
	return texts
}

func (s Schema) protoFile() (*protobuf.File, error) {
	file, err := protobuf.Compile(s.Text, s.textsByName())
	if err != nil {
		return nil, fmt.Errorf("its schema is not valid Protobuf: %w", err)
	}
	return file, nil
}

// Messages lists every message of a Protobuf file, nested ones included. As in
// Confluent's serializers, an index counts messages and no enums. The entry of
// a map counts where the text spells it out as a message, as a descriptor does.
func Messages(s Schema) ([]Message, error) {
	if !strings.EqualFold(s.Format, "PROTOBUF") {
		return nil, fmt.Errorf("its format is %s, and only PROTOBUF has messages", cmp.Or(s.Format, "AVRO"))
	}
	if err := s.checkSize(); err != nil {
		return nil, err
	}
	file, err := s.protoFile()
	if err != nil {
		return nil, err
	}
	messages := make([]Message, len(file.Messages))
	for i, m := range file.Messages {
		messages[i] = Message{Name: m.Name, Index: m.Index}
	}
	return messages, nil
}

func (e *encoding) validate(body []byte) *Rejection {
	if e.check != nil {
		if err := e.check(body); err != nil {
			return reject(reasonSchema, err)
		}
	}
	return nil
}

// Validate returns a function that reports whether a body is exactly one
// well-formed value of s, and for JSON, a valid one. The function is safe for
// concurrent use, and its error is a [*Rejection].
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
		if rejection := e.validate(body); rejection != nil {
			return rejection
		}
		return nil
	}, nil
}
