package registry

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The values of a Schema's Type.
const (
	Avro     = "AVRO"
	JSON     = "JSON"
	Protobuf = "PROTOBUF"
)

// A Schema is a registered schema with all that it refers to. It is immutable.
type Schema struct {
	Type       string
	Text       string
	References []Reference
	// Raw is the registry's own JSON, which may hold fields unknown here.
	Raw json.RawMessage
	// Hash identifies the content, whatever its id and subject in any registry.
	Hash string

	metadata, ruleSet json.RawMessage
}

// A Reference is another schema that a schema's text uses under Name.
type Reference struct {
	Name    string  `json:"name"`
	Subject string  `json:"subject"`
	Version int     `json:"version"`
	Schema  *Schema `json:"-"`
}

// document is a schema as the REST API carries it, in both directions.
type document struct {
	Text       string          `json:"schema"`
	Type       string          `json:"schemaType,omitempty"`
	References []Reference     `json:"references,omitempty"`
	Metadata   json.RawMessage `json:"metadata,omitempty"`
	RuleSet    json.RawMessage `json:"ruleSet,omitempty"`
}

// ParseSchema builds a Schema from a registry's JSON. It calls resolve for each
// reference, in order, to get the schema referred to.
func ParseSchema(raw []byte, resolve func(Reference) (*Schema, error)) (*Schema, error) {
	var doc document
	if err := json.Unmarshal(raw, &doc); err != nil {
		return nil, fmt.Errorf("not a registry's schema document: %w", err)
	}
	if doc.Text == "" {
		return nil, errors.New(`not a registry's schema document: it has no "schema"`)
	}
	s := &Schema{Type: doc.Type, Text: doc.Text, References: doc.References, Raw: raw}
	if s.Type == "" {
		s.Type = Avro
	}
	var err error
	if s.metadata, err = canonical(doc.Metadata); err != nil {
		return nil, err
	}
	if s.ruleSet, err = canonical(doc.RuleSet); err != nil {
		return nil, err
	}
	for i, ref := range s.References {
		if s.References[i].Schema, err = resolve(ref); err != nil {
			return nil, fmt.Errorf("reference %s (subject %s, version %d): %w", ref.Name, ref.Subject, ref.Version, err)
		}
	}
	s.Hash = s.hash()
	return s, nil
}

// NewSchema returns a Schema that comes from no registry.
func NewSchema(schemaType, text string, references []Reference) *Schema {
	s := &Schema{Type: schemaType, Text: text, References: references}
	s.Raw, _ = json.Marshal(document{Text: text, Type: schemaType, References: references}) // strings always marshal
	s.Hash = s.hash()
	return s
}

// hash is part of the archive format and of job state, and can never change:
// SHA-256 over the type, text, metadata and rule set, then each reference's name
// and hash, each written as its length in decimal, a colon and its bytes.
func (s *Schema) hash() string {
	fields := []string{s.Type, s.Text, string(s.metadata), string(s.ruleSet)}
	for _, ref := range s.References {
		fields = append(fields, ref.Name, ref.Schema.Hash)
	}
	var b []byte
	for _, field := range fields {
		b = append(append(strconv.AppendInt(b, int64(len(field)), 10), ':'), field...)
	}
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}

// canonical rewrites JSON compactly with sorted keys. Null becomes nothing.
func canonical(raw json.RawMessage) (json.RawMessage, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	var value any
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	if err := dec.Decode(&value); err != nil || value == nil {
		return nil, err
	}
	return json.Marshal(value)
}

// Equivalent reports whether s and o say the same, whatever the layout of their
// JSON, their metadata and their rules.
func (s *Schema) Equivalent(o *Schema) bool { return s.equivalent(o, map[[2]string]bool{}) }

// equivalent takes a pair that it has met for alike, since any that is not ends the comparison.
func (s *Schema) equivalent(o *Schema, met map[[2]string]bool) bool {
	pair := [2]string{s.Hash, o.Hash}
	if met[pair] {
		return true
	}
	met[pair] = true
	if s.Type != o.Type || !slices.EqualFunc(s.References, o.References, func(a, b Reference) bool {
		return a.Name == b.Name && a.Schema.equivalent(b.Schema, met)
	}) {
		return false
	}
	a, errA := canonical([]byte(s.Text))
	b, errB := canonical([]byte(o.Text))
	return s.Text == o.Text || (errA == nil && errB == nil && bytes.Equal(a, b))
}

// IsBytes reports whether s is Avro's bytes and nothing more.
func (s *Schema) IsBytes() bool {
	var top struct{ Type string }
	if json.Unmarshal([]byte(s.Text), &top) != nil {
		_ = json.Unmarshal([]byte(s.Text), &top.Type) // or else it is a union
	}
	return s.Type == Avro && top.Type == "bytes"
}

// RecordName returns the name that the record-name subject strategies use: an
// Avro type's full name or a JSON Schema's title. Other schemas have none here.
func (s *Schema) RecordName() string {
	var top struct{ Name, Namespace, Title string }
	_ = json.Unmarshal([]byte(s.Text), &top) // a primitive or a union has no name
	switch {
	case s.Type != Avro:
		return top.Title
	case top.Namespace == "" || strings.Contains(top.Name, "."):
		return top.Name
	}
	return top.Namespace + "." + top.Name
}
