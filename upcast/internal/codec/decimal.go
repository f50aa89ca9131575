package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// MaxDigits bounds the digits and the scale of a decimal that is computed
// with. Arithmetic on numbers as long as a record would take minutes.
const MaxDigits = 10_000

// maxDecimalBytes holds MaxDigits, at 2.4 digits a byte.
const maxDecimalBytes = MaxDigits*10/24 + 1

var errLongDecimal = fmt.Errorf("the decimal has more than %d digits", MaxDigits)

// A Decimal is an exact number.
type Decimal struct {
	Rat *big.Rat
	// Scale is the number of decimal places to show, if the value needs no more.
	Scale int
}

var decimalSyntax = regexp.MustCompile(`^[-+]?(?:\d+\.?(\d*)|\.(\d+))(?:[eE]([-+]?\d{1,4}))?$`)

// ParseDecimal reads a number such as -12.50 or 1e-3.
func ParseDecimal(text string) (Decimal, error) {
	if len(text) > MaxDigits {
		return Decimal{}, errLongDecimal
	}
	if m := decimalSyntax.FindStringSubmatch(text); m != nil {
		exponent, _ := strconv.Atoi(m[3]) // zero if there is none
		if r, ok := new(big.Rat).SetString(text); ok {
			return Decimal{Rat: r, Scale: max(len(m[1])+len(m[2])-exponent, 0)}, nil
		}
	}
	return Decimal{}, fmt.Errorf("%s is not a decimal number", Quote(text))
}

// places is the number of decimal places that show v, and whether they show it exactly.
func (v Decimal) places() (int, bool) {
	n, exact := v.Rat.FloatPrec()
	return max(n, v.Scale), exact
}

// String is exact: a quotient whose digits never end is shown as a fraction.
func (v Decimal) String() string {
	if n, exact := v.places(); exact {
		return v.Rat.FloatString(n)
	}
	return v.Rat.String()
}

func pow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// Decimal reads a value of either decimal type.
func (d *Doc) Decimal(t *schema.Type, n Node) (Decimal, error) {
	digits, scale := d.Text(n), int64(t.Scale)
	if t.Logical == schema.BigDecimal {
		var ok bool
		if digits, scale, ok = splitBigDecimal(digits); !ok {
			return Decimal{}, errors.New("the bytes are not a big-decimal")
		}
	}
	if len(digits) > maxDecimalBytes || scale > MaxDigits || scale < -MaxDigits {
		return Decimal{}, errLongDecimal
	}
	unscaled := fromTwosComplement(digits)
	if scale < 0 {
		return Decimal{Rat: new(big.Rat).SetInt(unscaled.Mul(unscaled, pow10(int(-scale))))}, nil
	}
	return Decimal{Rat: new(big.Rat).SetFrac(unscaled, pow10(int(scale))), Scale: int(scale)}, nil
}

// PutDecimal makes a value of either decimal type. It never rounds.
func (d *Doc) PutDecimal(t *schema.Type, v Decimal) (Node, error) {
	scale := t.Scale
	if t.Logical == schema.BigDecimal {
		scale, _ = v.places()
	}
	if scale > MaxDigits {
		return Node{}, errLongDecimal
	}
	scaled := new(big.Rat).Mul(v.Rat, new(big.Rat).SetInt(pow10(scale)))
	if !scaled.IsInt() {
		return Node{}, fmt.Errorf("%s has more decimal places than %s holds", v, t)
	}
	if t.Logical == schema.BigDecimal {
		digits := toTwosComplement(scaled.Num(), 0)
		packed := append(binary.AppendVarint(nil, int64(len(digits))), digits...)
		return Text(d, binary.AppendVarint(packed, int64(scale))), nil
	}
	if !hasPrecision(scaled.Num(), t.Precision) {
		return Node{}, fmt.Errorf("%s does not fit %s", v, t)
	}
	return Text(d, toTwosComplement(scaled.Num(), t.Size)), nil
}

func hasPrecision(unscaled *big.Int, digits int) bool {
	// Every decimal digit holds over three bits, which settles most values.
	return unscaled.BitLen()/3 < digits || unscaled.CmpAbs(pow10(digits)) < 0
}

func splitBigDecimal(b []byte) (digits []byte, scale int64, ok bool) {
	size, n := binary.Varint(b)
	if n <= 0 || size < 0 || size > int64(len(b)-n) {
		return nil, 0, false
	}
	digits, rest := b[n:n+int(size)], b[n+int(size):]
	scale, n = binary.Varint(rest)
	return digits, scale, n > 0 && n == len(rest)
}

func fromTwosComplement(b []byte) *big.Int {
	v := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		v.Sub(v, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return v
}

// toTwosComplement gives the fewest bytes that hold v, and at least size.
func toTwosComplement(v *big.Int, size int) []byte {
	magnitude := v
	if v.Sign() < 0 {
		magnitude = new(big.Int).Not(v)
	}
	b := magnitude.FillBytes(make([]byte, max(size, magnitude.BitLen()/8+1)))
	if v.Sign() < 0 {
		for i := range b {
			b[i] = ^b[i]
		}
	}
	return b
}
