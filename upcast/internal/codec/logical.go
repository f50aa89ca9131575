package codec

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/google/uuid"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Years 1 to 9999, which is what RFC 3339 and CEL can hold, in Unix seconds.
const minSecond, maxSecond = -62135596800, 253402300799

// PutInt makes an Int, a Long, a Uint or a Ulong, if v fits.
func PutInt(t *schema.Type, v int64) (Node, error) {
	if t.Kind == schema.Int && v != int64(int32(v)) || t.Kind == schema.Uint && v != int64(uint32(v)) || t.Kind == schema.Ulong && v < 0 {
		return Node{}, fmt.Errorf("%d does not fit %s", v, t)
	}
	return Int(v), nil
}

// PutWhole makes a Float or a Double that is exactly v.
func PutWhole(t *schema.Type, v int64) (Node, error) {
	f := float64(v)
	if t.Kind == schema.Float {
		f = float64(float32(v))
	}
	if f >= math.MaxInt64 || int64(f) != v {
		return Node{}, fmt.Errorf("%d would lose digits as a %s", v, t)
	}
	return Float(f), nil
}

// Rescale makes a value of the temporal type t from a count of another unit.
// It never rounds.
func Rescale(t *schema.Type, count int64, unit time.Duration) (Node, error) {
	if unit < t.Unit {
		per := int64(t.Unit / unit)
		if count%per != 0 {
			return Node{}, fmt.Errorf("%d, in units of %s, is finer than %s holds", count, unit, t)
		}
		return PutInt(t, count/per)
	}
	per := int64(unit / t.Unit)
	if count > math.MaxInt64/per || count < math.MinInt64/per {
		return Node{}, fmt.Errorf("%d, in units of %s, is beyond the range of %s", count, unit, t)
	}
	return PutInt(t, count*per)
}

// Instant reads a count of units since the epoch.
func Instant(count int64, unit time.Duration) (time.Time, error) {
	var second, nano int64
	if unit == schema.Day {
		second = count * int64(schema.Day/time.Second) // dates have 32 bits
	} else {
		per := int64(time.Second / unit)
		second, nano = count/per, count%per*int64(unit)
	}
	at := time.Unix(second, nano).UTC()
	if at.Unix() < minSecond || at.Unix() > maxSecond {
		return time.Time{}, fmt.Errorf("%d is outside the years 1 to 9999", count)
	}
	return at, nil
}

// PutInstant makes a Date or either sort of timestamp. It never rounds.
func PutInstant(t *schema.Type, at time.Time) (Node, error) {
	var count int64
	switch t.Unit {
	case schema.Day:
		count = at.Unix() / int64(schema.Day/time.Second)
	case time.Millisecond:
		count = at.UnixMilli()
	case time.Microsecond:
		count = at.UnixMicro()
	default:
		count = at.UnixNano()
	}
	if back, err := Instant(count, t.Unit); err != nil || !back.Equal(at) {
		return Node{}, fmt.Errorf("%s cannot hold %s exactly", t, at.UTC().Format(time.RFC3339Nano))
	}
	return Int(count), nil
}

// TimeOfDay reads a Time.
func TimeOfDay(t *schema.Type, n Node) (time.Duration, error) {
	if n.Int() < 0 || n.Int() >= int64(schema.Day/t.Unit) {
		return 0, fmt.Errorf("%d is not a time of day in %s", n.Int(), t)
	}
	return time.Duration(n.Int()) * t.Unit, nil
}

// UUID reads a UUID as text.
func (d *Doc) UUID(t *schema.Type, n Node) string {
	if t.Kind == schema.Fixed {
		return uuid.UUID(d.Text(n)).String()
	}
	return string(d.Text(n))
}

// PutUUID makes a UUID from its text.
func (d *Doc) PutUUID(t *schema.Type, text string) (Node, error) {
	id, err := parseUUID([]byte(text))
	if err != nil {
		return Node{}, err
	}
	if t.Kind == schema.Fixed {
		return Text(d, id[:]), nil
	}
	return Text(d, text), nil
}

func parseUUID(text []byte) (uuid.UUID, error) {
	// The library also takes braces, URNs and bare hex, which readers do not.
	const canonical = 36
	id, err := uuid.ParseBytes(text)
	if err != nil || len(text) != canonical {
		return id, fmt.Errorf("%s is not a UUID", Quote(text))
	}
	return id, nil
}

// DurationParts names the numbers in a Duration, in their order.
var DurationParts = [...]string{"months", "days", "millis"}

// DurationPart reads one of the DurationParts.
func (d *Doc) DurationPart(n Node, i int) int64 {
	return int64(binary.LittleEndian.Uint32(d.Text(n)[4*i:]))
}
