package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	hamba "github.com/hamba/avro/v2"

	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Parse reads a schema, which is the last of texts. The others are those that
// it refers to, each before the first that needs it.
func Parse(texts ...string) (*schema.Type, error) {
	p := parser{defined: map[string]bool{}, built: map[hamba.Schema]*schema.Type{}}
	// The library's default cache is global, and would mix up two versions of one name.
	cache := &hamba.SchemaCache{}
	var parsed hamba.Schema
	for _, text := range texts {
		bare, err := p.skeletonOf(text)
		if err != nil {
			return nil, err
		}
		if parsed, err = hamba.ParseBytesWithCache(bare, "", cache); err != nil {
			oneLine := strings.Join(strings.Fields(err.Error()), " ")
			return nil, errors.New(advise(unescape(strings.TrimPrefix(oneLine, "avro: "))))
		}
	}
	t := p.build(parsed)
	p.defaults.resolve()
	return t, nil
}

// advise adds to the library's message about an unknown type which of Avro's own may be meant.
func advise(message string) string {
	name, isUnknown := strings.CutPrefix(message, "unknown type: ")
	if !isUnknown {
		return message
	}
	name = name[strings.LastIndexByte(name, '.')+1:]
	own := strings.Fields("null boolean int long float double bytes string record enum array map fixed")
	switch meant, near := spell.Closest(name, own); {
	case !near || meant == name:
		return message
	case strings.EqualFold(meant, name):
		return fmt.Sprintf("%s; Avro's own types are in lower case, so write %q", message, meant)
	default:
		return fmt.Sprintf("%s; did you mean %q?", message, meant)
	}
}

// An object is a JSON object of a schema, with its numbers left as text.
type object = map[string]any

// A parser lets hamba/avro judge a schema's structure, and takes the rest from
// the schema's own JSON.
type parser struct {
	origins  []object // what each part of the skeleton was made from
	defined  map[string]bool
	built    map[hamba.Schema]*schema.Type
	defaults defaults
}

func (p *parser) skeletonOf(text string) ([]byte, error) {
	dec := json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	dec.UseNumber()
	var tree any
	if err := dec.Decode(&tree); err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("not valid JSON: text follows the schema")
	}
	return json.Marshal(p.skeleton(tree, ""))
}

func (p *parser) origin(s hamba.PropertySchema) object {
	if i, ok := s.Prop(originKey).(float64); ok {
		return p.origins[int(i)]
	}
	return nil
}

var kinds = map[hamba.Type]schema.Kind{
	hamba.Null: schema.Null, hamba.Boolean: schema.Bool, hamba.Int: schema.Int, hamba.Long: schema.Long,
	hamba.Float: schema.Float, hamba.Double: schema.Double, hamba.String: schema.String, hamba.Bytes: schema.Bytes,
	hamba.Fixed: schema.Fixed, hamba.Enum: schema.Enum, hamba.Array: schema.Array, hamba.Map: schema.Map,
	hamba.Union: schema.Union, hamba.Record: schema.Record,
}

func (p *parser) build(s hamba.Schema) *schema.Type {
	if ref, ok := s.(*hamba.RefSchema); ok {
		s = ref.Schema()
	}
	if t := p.built[s]; t != nil {
		return t
	}
	t := &schema.Type{Kind: kinds[s.Type()]}
	if named, ok := s.(hamba.NamedSchema); ok {
		t.Name, t.Aliases = unescape(named.Name()), stringsOf(p.origin(named)["aliases"])
		p.built[s] = t
	}
	switch s := s.(type) {
	case *hamba.RecordSchema:
		p.buildFields(t, s)
	case *hamba.EnumSchema:
		t.Symbols = stringsOf(p.origin(s)["symbols"])
		if symbol, _ := p.origin(s)["default"].(string); slices.Contains(t.Symbols, symbol) {
			t.Fallback = symbol
		}
	case *hamba.ArraySchema:
		t.Elem = p.build(s.Items())
	case *hamba.MapSchema:
		t.Elem = p.build(s.Values())
	case *hamba.UnionSchema:
		for _, branch := range s.Types() {
			t.Branches = append(t.Branches, p.build(branch))
		}
	case *hamba.FixedSchema:
		t.Size = s.Size()
		annotate(t, p.origin(s))
	case *hamba.PrimitiveSchema:
		annotate(t, p.origin(s))
	}
	return t
}

func (p *parser) buildFields(t *schema.Type, s *hamba.RecordSchema) {
	t.Fields = make([]schema.Field, len(s.Fields()))
	for i, f := range s.Fields() {
		origin := p.origin(f)
		t.Fields[i] = schema.Field{Name: unescape(f.Name()), Aliases: stringsOf(origin["aliases"]), Type: p.build(f.Type())}
		if literal, ok := origin["default"]; ok {
			p.defaults.add(&t.Fields[i], literal)
		}
	}
}

func stringsOf(v any) []string {
	list, _ := v.([]any)
	var all []string
	for _, item := range list {
		if s, ok := item.(string); ok {
			all = append(all, s)
		}
	}
	return all
}
