package codec

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// The layouts in which times are shown, and may be given.
const (
	TimeLayout  = "15:04:05.999999999"
	LocalLayout = time.DateOnly + "T" + TimeLayout
)

// Show appends n as JSON for people to read: fields in order, unions without
// their wrapper, logical types by their meaning, and bytes as one code point each.
func (d *Doc) Show(dst []byte, t *schema.Type, n Node) []byte {
	t, n = d.Unwrap(t, n)
	if shown, ok := d.showLogical(dst, t, n); ok {
		return shown
	}
	switch t.Kind {
	case schema.Null, schema.Absent:
		return append(dst, "null"...)
	case schema.Bool:
		return strconv.AppendBool(dst, n.Bool())
	case schema.Int, schema.Long, schema.Uint:
		return strconv.AppendInt(dst, n.Int(), 10)
	case schema.Ulong:
		return strconv.AppendUint(dst, uint64(n.Int()), 10)
	case schema.Integer, schema.Number, schema.Opaque:
		return append(dst, d.Text(n)...)
	case schema.Float:
		return showFloat(dst, n.Float(), 32)
	case schema.Double:
		return showFloat(dst, n.Float(), 64)
	case schema.String:
		return showString(dst, string(d.Text(n)))
	case schema.Bytes, schema.Fixed:
		points := make([]rune, n.Len())
		for i, b := range d.Text(n) {
			points[i] = rune(b)
		}
		return showString(dst, string(points))
	case schema.Enum:
		return showString(dst, t.Symbol(n.Int()))
	case schema.Array:
		return append(d.showChildren(append(dst, '['), t, n), ']')
	case schema.Map:
		return append(d.showChildren(append(dst, '{'), t, n), '}')
	default:
		return append(d.showFields(append(dst, '{'), t, n), '}')
	}
}

// showFields leaves out those that are absent, and ends with the undeclared.
func (d *Doc) showFields(dst []byte, t *schema.Type, n Node) []byte {
	start := len(dst)
	for i, child := range d.Children(n) {
		if IsAbsent(ChildType(t, i), child) {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if i == len(t.Fields) {
			return d.showChildren(dst, t.Rest, child)
		}
		dst = d.Show(append(showString(dst, t.Fields[i].Name), ':'), t.Fields[i].Type, child)
	}
	return dst
}

func (d *Doc) showChildren(dst []byte, t *schema.Type, n Node) []byte {
	for i, child := range d.Children(n) {
		if t.Kind == schema.Map && i%2 == 1 {
			dst = append(dst, ':')
		} else if i > 0 {
			dst = append(dst, ',')
		}
		dst = d.Show(dst, ChildType(t, i), child)
	}
	return dst
}

// showLogical declines a value that has no meaning in its logical type.
func (d *Doc) showLogical(dst []byte, t *schema.Type, n Node) ([]byte, bool) {
	switch t.Logical {
	case schema.Plain:
	case schema.Decimal, schema.BigDecimal:
		if v, err := d.Decimal(t, n); err == nil {
			return append(dst, v.String()...), true
		}
	case schema.UUID:
		return showString(dst, d.UUID(t, n)), true
	case schema.Duration:
		return fmt.Appendf(dst, `{"months":%d,"days":%d,"millis":%d}`, d.DurationPart(n, 0), d.DurationPart(n, 1), d.DurationPart(n, 2)), true
	case schema.Wrapper:
		return d.Show(dst, t.Unwrapped(), d.Child(n, 0)), true
	case schema.Instant:
		if at, err := d.Instant(n); err == nil {
			return showString(dst, at.Format(time.RFC3339Nano)), true
		}
	case schema.Period:
		if period, err := d.Period(n); err == nil {
			return showString(dst, period.String()), true
		}
	case schema.Time:
		if since, err := TimeOfDay(t, n); err == nil {
			return showString(dst, time.Time{}.Add(since).Format(TimeLayout)), true
		}
	case schema.Date, schema.Timestamp, schema.LocalTimestamp:
		if at, err := Instant(n.Int(), t.Unit); err == nil {
			return showString(dst, at.Format(Layout(t))), true
		}
	}
	return dst, false
}

// Layout is the form, for package time, in which a temporal type is shown.
func Layout(t *schema.Type) string {
	switch t.Logical {
	case schema.Date:
		return time.DateOnly
	case schema.Time:
		return TimeLayout
	case schema.LocalTimestamp:
		return LocalLayout
	default:
		return time.RFC3339Nano
	}
}

func showFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

// showString also escapes the controls that JSON allows, as they can steer a terminal.
func showString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for _, r := range s {
		switch {
		case r == '"', r == '\\':
			dst = append(dst, '\\', byte(r))
		case r == '\n':
			dst = append(dst, `\n`...)
		case r < 0x20, 0x7f <= r && r < 0xa0:
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = append(dst, string(r)...)
		}
	}
	return append(dst, '"')
}

// CodePoints reads bytes in the form in which they are shown.
func CodePoints(text string) ([]byte, bool) {
	raw := make([]byte, 0, len(text))
	for _, r := range text {
		if r > math.MaxUint8 {
			return nil, false
		}
		raw = append(raw, byte(r))
	}
	return raw, true
}
