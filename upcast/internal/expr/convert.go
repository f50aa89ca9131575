package expr

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"

	"cel.dev/cel-go/common/types"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

const base64Syntax = "base64"

// A converter is given no Wrapper, and makes none.
type converter func(f *Frame, from, to *schema.Type, n codec.Node) (codec.Node, error)

// Conversion returns the function that restates a scalar exactly in a type of
// another sort or format, and fails for a value that it cannot. It returns nil
// if the schemas do not say how, as for a bare number and a time.
func Conversion(old, target *schema.Type) func(*Frame, codec.Node) (codec.Node, error) {
	from, to := old.Unwrapped(), target.Unwrapped()
	convert := converterFor(from, to)
	if convert == nil {
		return nil
	}
	return func(f *Frame, n codec.Node) (codec.Node, error) {
		if old.Kind == schema.Record && f.Doc.Rest(old, n) != nil {
			return n, fmt.Errorf("%s holds unknown fields, which %s cannot", old, target)
		}
		if from != old {
			n = f.Doc.Child(n, 0)
		}
		n, err := convert(f, from, to, n)
		if to != target {
			n = f.Doc.Group(n)
		}
		return n, err
	}
}

func converterFor(from, to *schema.Type) converter {
	isText := func(t *schema.Type) bool {
		return t.Kind == schema.String || t.Kind == schema.Enum || t.Logical == schema.UUID
	}
	isBytes := func(t *schema.Type) bool {
		return t.Logical == schema.Plain && (t.Kind == schema.Bytes || t.Kind == schema.Fixed)
	}
	isTime := func(t *schema.Type) bool { return t.Temporal() || t.Logical == schema.Instant }
	// Whether a plain JSON string holds bytes as text or as base64 is not to be guessed.
	isUTF8 := func(t *schema.Type) bool {
		return t.Kind == schema.String && t.Logical == schema.Plain && !isJSONString(t)
	}
	switch {
	case isFloat(from) && isWhole(to):
		return nil
	case isNumeric(from) && isNumeric(to):
		return convertNumber
	case from.Numbers != nil && isWhole(to) && to.Format == from.Format:
		return enumNumber
	case isJSONString(from) && isTime(to):
		return parseTime
	case isTime(from) && isJSONString(to):
		return showTime
	case from.Syntax == base64Syntax && isBytes(to):
		return decodeBase64
	case from.Kind == schema.Bool && to.Kind == schema.Bool, isText(from) && isText(to), isInstant(from) && isInstant(to),
		isBytes(from) && (isBytes(to) || isUTF8(to) || to.Syntax == base64Syntax), isUTF8(from) && isBytes(to),
		isJSONString(from) && to.IsDecimal(), isWhole(from) && to.Numbers != nil && to.Format == from.Format:
		return convertValue
	case from.IsDecimal() && isJSONString(to):
		return showDecimal
	}
	return nil
}

func convertValue(f *Frame, from, to *schema.Type, n codec.Node) (codec.Node, error) {
	v := f.value(from, n)
	if err, ok := v.(*types.Err); ok {
		return n, err
	}
	return store{doc: &f.Doc}.scalar(to, v)
}

func convertNumber(f *Frame, from, to *schema.Type, n codec.Node) (codec.Node, error) {
	var text string
	switch {
	case from.Numeral() && isFloat(to):
		return codec.ParseFloat(to, f.Doc.Text(n))
	case from.Numeral() && to.Numeral() && codec.IsWhole(f.Doc.Text(n)):
		return n, nil
	case from.Kind == schema.Number:
		text = string(f.Doc.Text(n)) // with its scale
	case from.Kind == schema.Float && to.Numeral():
		return f.Doc.PutNumber(n.Float(), 32)
	case from.Kind == schema.Float && to.IsDecimal():
		text = strconv.FormatFloat(n.Float(), 'g', -1, 32)
	default:
		return convertValue(f, from, to, n)
	}
	v, err := codec.ParseDecimal(text)
	if err != nil {
		return n, err
	}
	return store{doc: &f.Doc}.number(to, v)
}

func enumNumber(_ *Frame, from, to *schema.Type, n codec.Node) (codec.Node, error) {
	return codec.PutInt(to, int64(from.NumberAt(n.Int())))
}

func parseTime(f *Frame, _, to *schema.Type, n codec.Node) (codec.Node, error) {
	return f.Doc.ParseWrittenTime(to, string(f.Doc.Text(n)))
}

func showTime(f *Frame, from, to *schema.Type, n codec.Node) (codec.Node, error) {
	if isInstant(from) {
		return convertValue(f, from, to, n)
	}
	if err, ok := f.value(from, n).(*types.Err); ok {
		return n, err
	}
	quoted := f.Doc.Show(nil, from, n)
	return codec.Text(&f.Doc, quoted[1:len(quoted)-1]), nil
}

func showDecimal(f *Frame, from, _ *schema.Type, n codec.Node) (codec.Node, error) {
	v, err := f.Doc.Decimal(from, n)
	if err != nil {
		return n, err
	}
	return codec.Text(&f.Doc, v.String()), nil
}

func decodeBase64(f *Frame, _, to *schema.Type, n codec.Node) (codec.Node, error) {
	raw, err := base64.StdEncoding.AppendDecode(nil, f.Doc.Text(n))
	if err != nil {
		return n, errors.New("the string is not base64")
	}
	return store{doc: &f.Doc}.bytes(to, raw)
}
