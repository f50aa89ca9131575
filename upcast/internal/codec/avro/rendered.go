package avro

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/codec/jsontext"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// FromJSON returns the encoding of a value of type t that is given in Avro's
// JSON encoding, or as plain JSON: with bare unions, times and decimals as
// people write them, and bytes in base64.
//
// Some strings are bytes in both. Then the rest of the text must show which it is.
func FromJSON(t *schema.Type, text []byte) ([]byte, error) {
	v, err := jsontext.Parse(text)
	if err != nil {
		return nil, err
	}
	defer v.Release()
	r := &rendered{room: codec.Room(text)}
	n, err := r.value(t, v)
	switch signs := r.signs; {
	case err != nil, signs.doubt == "", signs.wrapped:
	case signs.plain:
		r = &rendered{room: codec.Room(text), isPlain: true}
		n, err = r.value(t, v)
	default:
		err = fmt.Errorf("%s is one value in Avro's JSON encoding and another in plain JSON, and nothing shows which this is; "+
			"describe the JSON with a JSON Schema, and migrate from that", codec.Quote(signs.doubt))
	}
	if err != nil {
		return nil, err
	}
	return Binary{}.Append(nil, &r.doc, t, n), nil
}

type rendered struct {
	doc     codec.Doc
	room    int // bounds the work, as each bare union multiplies it
	isPlain bool
	signs   signs
}

// signs is what has been seen of the two renderings.
type signs struct {
	wrapped, plain bool
	doubt          string // a string that reads in both
}

func misfit(t *schema.Type, v jsontext.Value) error { return fmt.Errorf("%s does not fit %s", v, t) }

func (r *rendered) value(t *schema.Type, v jsontext.Value) (codec.Node, error) {
	if r.room -= 1 + len(t.Fields); r.room < 0 {
		return codec.Node{}, codec.ErrRoom
	}
	switch kind := v.Kind(); {
	case t.Kind == schema.Union:
		return r.union(t, v)
	case kind == jsontext.Null && t.Kind == schema.Null:
		return codec.Node{}, nil
	case kind == jsontext.Bool && t.Kind == schema.Bool:
		return codec.Bool(v.Bool()), nil
	case kind == jsontext.Integer, kind == jsontext.Number:
		return r.number(t, v)
	case kind == jsontext.String:
		return r.string(t, v)
	case kind == jsontext.Array && t.Kind == schema.Array:
		return r.array(t, v)
	case kind == jsontext.Object && t.Kind == schema.Map:
		return r.entries(t, v)
	case kind == jsontext.Object && t.Kind == schema.Record:
		return r.record(t, v)
	}
	return codec.Node{}, misfit(t, v)
}

// union takes the branch that a wrapper names, or else the first that holds the bare value.
func (r *rendered) union(t *schema.Type, v jsontext.Value) (codec.Node, error) {
	var failure error
	try := func(branch int, v jsontext.Value) (codec.Node, bool) {
		before := r.signs
		n, err := r.value(t.Branches[branch], v)
		if err != nil {
			r.signs, failure = before, cmp.Or(failure, err)
		}
		return r.doc.Union(branch, n), err == nil
	}
	if branch, inner := wrapper(t, v); branch >= 0 {
		if n, ok := try(branch, inner); ok {
			r.signs.wrapped = true
			return n, nil
		}
	}
	for branch, b := range t.Branches {
		if (b.Kind == schema.Null) == (v.Kind() == jsontext.Null) {
			if n, ok := try(branch, v); ok {
				r.signs.plain = r.signs.plain || b.Kind != schema.Null
				return n, nil
			}
		}
	}
	return codec.Node{}, cmp.Or(failure, misfit(t, v))
}

// wrapper returns -1 unless v is an object whose one member names a branch.
func wrapper(t *schema.Type, v jsontext.Value) (branch int, inner jsontext.Value) {
	branch = -1
	if v.Kind() != jsontext.Object || v.Len() != 1 {
		return branch, v
	}
	for key, value := range v.Members() {
		name := string(key.Text())
		kind, _, _ := strings.Cut(name, ".") // Go's libraries add the logical type, as in long.timestamp-millis
		for i, b := range t.Branches {
			if name == cmp.Or(b.Name, b.Kind.String()) {
				return i, value
			}
			if b.Name != "" && name == b.ShortName() || b.Logical != schema.Plain && kind == b.Kind.String() {
				branch, inner = i, value
			}
		}
	}
	return branch, inner
}

func (r *rendered) number(t *schema.Type, v jsontext.Value) (codec.Node, error) {
	switch {
	case t.Kind == schema.Float, t.Kind == schema.Double:
		return codec.ParseFloat(t, v.Raw())
	case t.Kind == schema.Int, t.Kind == schema.Long:
		if n, ok := codec.ParseInt(v.Raw()); ok {
			return codec.PutInt(t, n)
		}
	case t.IsDecimal():
		if d, err := codec.ParseDecimal(string(v.Raw())); err == nil {
			r.signs.plain = true
			return r.doc.PutDecimal(t, d)
		}
	}
	return codec.Node{}, misfit(t, v)
}

func (r *rendered) string(t *schema.Type, v jsontext.Value) (codec.Node, error) {
	text := string(v.Text())
	if t.Temporal() {
		r.signs.plain = true
		return r.doc.ParseWrittenTime(t, text)
	}
	// A default is written as the JSON encoding writes any value.
	constant, isAvro := textDefault(t, text)
	plain, isPlain := r.plainBytes(t, text)
	switch {
	case isPlain && (r.isPlain || !isAvro):
		r.signs.plain = true
		return plain, nil
	case !isAvro:
		return codec.Node{}, misfit(t, v)
	case isPlain:
		r.signs.doubt = cmp.Or(r.signs.doubt, text)
	}
	return r.doc.Put(t, &constant), nil
}

// plainBytes reads the text that plain JSON has for a value that Avro holds as bytes.
func (r *rendered) plainBytes(t *schema.Type, text string) (n codec.Node, ok bool) {
	var err error
	switch {
	case t.Kind != schema.Bytes && t.Kind != schema.Fixed, text == "":
		return n, false
	case t.Logical == schema.UUID:
		n, err = r.doc.PutUUID(t, text)
	case t.IsDecimal():
		var d codec.Decimal
		if d, err = parseFraction(text); err == nil {
			n, err = r.doc.PutDecimal(t, d)
			return n, err == nil
		}
	default:
		raw, err := base64.StdEncoding.Strict().DecodeString(text)
		return codec.Text(&r.doc, raw), err == nil && (t.Kind == schema.Bytes || len(raw) == t.Size)
	}
	return n, err == nil
}

// parseFraction also reads 25/2, which is how Go writes the type that it holds decimals in.
func parseFraction(text string) (codec.Decimal, error) {
	above, below, isFraction := strings.Cut(text, "/")
	d, err := codec.ParseDecimal(above)
	if err != nil || !isFraction {
		return d, err
	}
	divisor, err := codec.ParseDecimal(below)
	if err != nil || divisor.Rat.Sign() == 0 {
		return d, errors.New("not a fraction")
	}
	return codec.Decimal{Rat: new(big.Rat).Quo(d.Rat, divisor.Rat)}, nil
}
