package expr

import (
	"encoding/base64"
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
	if t.Logical == schema.Wrapper {
		n, err := s.scalar(t.Unwrapped(), v)
		return s.doc.Group(n), err
	}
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
		return s.doc.PutTime(t, v.Time)
	case types.Duration:
		return s.doc.PutDuration(t, v.Duration)
	case types.Int:
		if !t.IsDecimal() {
			return s.whole(t, int64(v))
		}
	case types.Uint:
		if t.Kind == schema.Ulong {
			return codec.Int(int64(v)), nil
		}
	case types.Double:
		if t.Kind == schema.Number {
			return s.doc.PutNumber(float64(v), 64)
		}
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

func (s store) whole(t *schema.Type, v int64) (codec.Node, error) {
	switch t.Kind {
	case schema.Float, schema.Double:
		return codec.PutWhole(t, v)
	case schema.Integer, schema.Number:
		var digits [20]byte
		return codec.Text(s.doc, strconv.AppendInt(digits[:0], v, 10)), nil
	case schema.Enum:
		if v != int64(int32(v)) {
			return codec.Node{}, fmt.Errorf("%d does not fit %s", v, t)
		}
		return codec.Int(t.Position(int32(v))), nil
	default:
		return codec.PutInt(t, v)
	}
}

// number lets a fraction fill a float if the float prints as that fraction,
// which is the sense in which any float is 0.1.
func (s store) number(t *schema.Type, v codec.Decimal) (codec.Node, error) {
	switch t.Kind {
	case schema.Int, schema.Long, schema.Uint, schema.Ulong, schema.Enum, schema.Integer:
		switch n := v.Rat.Num(); {
		case !v.Rat.IsInt():
		case n.IsInt64():
			return s.whole(t, n.Int64())
		case t.Kind == schema.Ulong && n.IsUint64():
			return codec.Int(int64(n.Uint64())), nil
		case t.Kind == schema.Integer:
			return codec.Text(s.doc, n.String()), nil
		}
		return codec.Node{}, fmt.Errorf("%s does not fit %s", v, t)
	case schema.Number:
		if _, ends := v.Rat.FloatPrec(); !ends {
			return codec.Node{}, fmt.Errorf("the digits of %s never end; round it with .round(...)", v)
		}
		return codec.Text(s.doc, v.String()), nil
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

func (s store) text(t *schema.Type, text string) (codec.Node, error) {
	switch {
	case t.Kind == schema.Enum:
		// The enum's default is for symbols of other versions. It must not hide a slip in an expression.
		if i := slices.Index(t.Symbols, text); i >= 0 {
			return codec.Int(int64(i)), nil
		}
		if number, err := strconv.ParseInt(text, 10, 32); err == nil && t.Numbers != nil {
			return s.whole(t, number)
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
	case t.Temporal(), t.Logical == schema.Instant:
		return s.doc.ParseTime(t, text)
	case t.Logical == schema.Period:
		length, err := time.ParseDuration(text)
		if err != nil {
			return codec.Node{}, fmt.Errorf("%s is not a duration such as 1.5s", codec.Quote(text))
		}
		return s.doc.PutDuration(t, length)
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
	case t.Syntax == base64Syntax:
		return codec.Text(s.doc, base64.StdEncoding.EncodeToString(raw)), nil
	case t.Kind == schema.String && !utf8.Valid(raw):
		return codec.Node{}, ErrNotUTF8
	}
	return codec.Text(s.doc, raw), nil
}
