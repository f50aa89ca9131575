package expr

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// scalar stores a value whose affinity for t is not unfit.
func (s store) scalar(t *schema.Type, v ref.Val) (codec.Node, error) {
	switch v := v.(type) {
	case types.Null:
		return codec.Node{}, nil
	case types.Bool:
		return codec.Bool(bool(v)), nil
	case types.String:
		return s.text(t, string(v))
	case types.Bytes:
		return s.bytes(t, v)
	case types.Timestamp:
		return codec.PutInstant(t, v.Time)
	case types.Duration:
		return timeOfDay(t, v.Duration)
	case types.Int:
		if t.Kind == schema.Int || t.Kind == schema.Long {
			return codec.PutInt(t, int64(v))
		} else if !t.IsDecimal() {
			return codec.PutWhole(t, int64(v))
		}
	case types.Double:
		if f := float64(v); t.Kind == schema.Double || t.Kind == schema.Float && (float64(float32(f)) == f || math.IsNaN(f)) {
			return codec.Float(f), nil
		}
	}
	exact, err := asDecimal(v)
	if err != nil {
		return codec.Node{}, err
	}
	return s.number(t, exact)
}

// number lets a fraction fill a float if the float prints as that fraction,
// which is the sense in which any float is 0.1.
func (s store) number(t *schema.Type, v codec.Decimal) (codec.Node, error) {
	switch t.Kind {
	case schema.Int, schema.Long:
		if v.Rat.IsInt() && v.Rat.Num().IsInt64() {
			return codec.PutInt(t, v.Rat.Num().Int64())
		}
		return codec.Node{}, fmt.Errorf("%s does not fit %s", v, t)
	case schema.Float, schema.Double:
		f, exact := v.Rat.Float64()
		bits := 64
		if t.Kind == schema.Float {
			var short float32
			short, exact = v.Rat.Float32()
			f, bits = float64(short), 32
		}
		if back, err := codec.ParseDecimal(strconv.FormatFloat(f, 'g', -1, bits)); exact || err == nil && back.Rat.Cmp(v.Rat) == 0 {
			return codec.Float(f), nil
		}
		return codec.Node{}, fmt.Errorf("%s would lose digits as a %s; round it with %s(...)", v, t, t)
	default:
		return s.doc.PutDecimal(t, v)
	}
}

// NoSymbol says that an enum lacks a symbol.
func NoSymbol(t *schema.Type, symbol string) error {
	return fmt.Errorf("%s has no symbol %s", t, codec.Quote(symbol))
}

func (s store) text(t *schema.Type, text string) (codec.Node, error) {
	switch {
	case t.Kind == schema.Enum:
		// The enum's default is for symbols of other versions. It must not hide a slip in an expression.
		if i := slices.Index(t.Symbols, text); i >= 0 {
			return codec.Int(int64(i)), nil
		}
		return codec.Node{}, NoSymbol(t, text)
	case t.Logical == schema.UUID && (t.Kind == schema.Fixed || !s.example): // a test may give a repair a bad one
		return s.doc.PutUUID(t, text)
	case t.IsDecimal():
		v, err := codec.ParseDecimal(text)
		if err != nil {
			return codec.Node{}, err
		}
		return s.doc.PutDecimal(t, v)
	case t.Temporal():
		return temporal(t, text)
	case s.example && t.Kind != schema.String:
		return s.shown(t, text)
	case t.Kind == schema.String && !utf8.ValidString(text):
		return codec.Node{}, ErrNotUTF8
	}
	return codec.Text(s.doc, text), nil
}

// ErrNotUTF8 says that bytes cannot become a string.
var ErrNotUTF8 = errors.New("the bytes are not valid UTF-8, so they cannot fill a string")

func (s store) bytes(t *schema.Type, raw []byte) (codec.Node, error) {
	switch {
	case t.Kind == schema.Fixed && len(raw) != t.Size:
		return codec.Node{}, fmt.Errorf("%d bytes cannot fill %s", len(raw), t)
	case t.Kind == schema.String && !utf8.Valid(raw):
		return codec.Node{}, ErrNotUTF8
	}
	return codec.Text(s.doc, raw), nil
}

func temporal(t *schema.Type, text string) (codec.Node, error) {
	at, err := time.Parse(codec.Layout(t), text)
	if err != nil && t.Logical != schema.Time {
		at, err = time.Parse(time.RFC3339Nano, text)
	}
	if err != nil {
		example := time.Date(2026, time.December, 1, 14, 5, 0, 0, time.UTC).Format(codec.Layout(t))
		return codec.Node{}, fmt.Errorf("%s is not a %s such as %s", codec.Quote(text), t, example)
	}
	if t.Logical == schema.Time {
		return timeOfDay(t, at.Sub(at.Truncate(schema.Day)))
	}
	return codec.PutInstant(t, at)
}

func timeOfDay(t *schema.Type, since time.Duration) (codec.Node, error) {
	if since < 0 || since >= schema.Day {
		return codec.Node{}, fmt.Errorf("%s is not a time of day", since)
	}
	return codec.Rescale(t, int64(since), time.Nanosecond)
}
