package codec

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// significant returns the digits of a number without its point, its exponent and the zeros at both ends.
func significant(dst, number []byte) []byte {
	for _, c := range number {
		if c == 'e' || c == 'E' {
			break
		}
		if '0' < c && c <= '9' || c == '0' && len(dst) > 0 {
			dst = append(dst, c)
		}
	}
	return bytes.TrimRight(dst, "0")
}

// ShortestDouble returns the double nearest to a number, and whether that double prints as the number.
func ShortestDouble(number []byte) (float64, bool) {
	const alwaysKept = 15
	f, err := strconv.ParseFloat(string(number), 64)
	if len(number) <= alwaysKept && !bytes.ContainsAny(number, "eE") {
		return f, true
	}
	return f, err == nil && printsAs(f, -1, 64, number)
}

func printsAs(f float64, places, bits int, number []byte) bool {
	var printed, a, b [32]byte
	return bytes.Equal(significant(a[:0], strconv.AppendFloat(printed[:0], f, 'e', places, bits)), significant(b[:0], number))
}

// ParseFloat makes a Float or a Double from a number, if it has every digit of
// it. So 0.1 fills both, and so does a double that was printed with 17 digits.
func ParseFloat(t *schema.Type, number []byte) (Node, error) {
	bits := 64
	if t.Kind == schema.Float {
		bits = 32
	}
	f, err := strconv.ParseFloat(string(number), bits)
	if err != nil || !printsAs(f, -1, bits, number) && !printsAs(f, len(significant(nil, number))-1, bits, number) {
		return Node{}, fmt.Errorf("%.48s would lose digits as a %s", number, t)
	}
	return Float(f), nil
}

// ParseInt reads a number that is whole and fits 64 bits, however it is written.
func ParseInt(number []byte) (int64, bool) {
	if n, err := strconv.ParseInt(string(number), 10, 64); err == nil {
		return n, true
	}
	v, err := ParseDecimal(string(number))
	if err != nil || !v.Rat.IsInt() || !v.Rat.Num().IsInt64() {
		return 0, false
	}
	return v.Rat.Num().Int64(), true
}

// IsWhole reports whether a number has no fraction.
func IsWhole(number []byte) bool {
	if !bytes.ContainsAny(number, ".eE") {
		return true
	}
	v, err := ParseDecimal(string(number))
	return err == nil && v.Rat.IsInt()
}

// PutNumber makes the shortest Number that names a float of the given bits.
func (d *Doc) PutNumber(f float64, bits int) (Node, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return Node{}, fmt.Errorf("JSON has no number for %v", f)
	}
	var text [32]byte
	return Text(d, showFloat(text[:0], f, bits)), nil
}

// ParseKey reads the text in which a Map holds a key of type t, a Bool or an
// integer. Only one text is taken for each key, so that no two become one.
func ParseKey(t *schema.Type, text []byte) (n Node, err error) {
	switch t.Kind {
	case schema.Bool:
		n = Bool(string(text) == "true")
	case schema.Ulong:
		v, _ := strconv.ParseUint(string(text), 10, 64) // the comparison below finds any fault
		n = Int(int64(v))
	default:
		v, _ := strconv.ParseInt(string(text), 10, 64)
		n, err = PutInt(t, v)
	}
	var shown [24]byte
	if err != nil || !bytes.Equal(new(Doc).Show(shown[:0], t, n), text) {
		return n, fmt.Errorf("%s is not a key of type %s", Quote(text), t)
	}
	return n, nil
}
