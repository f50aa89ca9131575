package avro

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

var temporals = map[string]schema.Type{
	"date":                   {Kind: schema.Int, Logical: schema.Date, Unit: schema.Day},
	"time-millis":            {Kind: schema.Int, Logical: schema.Time, Unit: time.Millisecond},
	"time-micros":            {Kind: schema.Long, Logical: schema.Time, Unit: time.Microsecond},
	"timestamp-millis":       {Kind: schema.Long, Logical: schema.Timestamp, Unit: time.Millisecond},
	"timestamp-micros":       {Kind: schema.Long, Logical: schema.Timestamp, Unit: time.Microsecond},
	"timestamp-nanos":        {Kind: schema.Long, Logical: schema.Timestamp, Unit: time.Nanosecond},
	"local-timestamp-millis": {Kind: schema.Long, Logical: schema.LocalTimestamp, Unit: time.Millisecond},
	"local-timestamp-micros": {Kind: schema.Long, Logical: schema.LocalTimestamp, Unit: time.Microsecond},
	"local-timestamp-nanos":  {Kind: schema.Long, Logical: schema.LocalTimestamp, Unit: time.Nanosecond},
}

// annotate gives t its logical type. As the specification demands, one that is
// unknown or invalid is ignored.
func annotate(t *schema.Type, origin object) {
	name, _ := origin["logicalType"].(string)
	temporal, isTemporal := temporals[name]
	switch fixed := t.Kind == schema.Fixed; {
	case isTemporal && temporal.Kind == t.Kind:
		*t = temporal
	case name == "uuid" && (t.Kind == schema.String || fixed && t.Size == 16):
		t.Logical = schema.UUID
	case name == "duration" && fixed && t.Size == 12:
		t.Logical = schema.Duration
	case name == "big-decimal" && t.Kind == schema.Bytes:
		t.Logical = schema.BigDecimal
	case name == "decimal" && (t.Kind == schema.Bytes || fixed):
		precision, scale := countOf(origin["precision"]), 0
		if given, ok := origin["scale"]; ok {
			scale = countOf(given)
		}
		fits := !fixed || float64(precision) <= math.Log10(2)*float64(8*t.Size-1)
		if precision > 0 && 0 <= scale && scale <= precision && fits {
			t.Logical, t.Precision, t.Scale = schema.Decimal, precision, scale
		}
	}
	if t.Logical == schema.Plain && t.Kind != schema.String {
		t.Foreign = foreign(origin)
	}
}

// foreign names what is ignored: a logical type, or Kafka Connect's name for
// one. When that changes between versions, so may the unit or the scale.
func foreign(origin object) string {
	name, _ := cmp.Or(origin["connect.name"], origin["logicalType"]).(string)
	parameters, _ := origin["connect.parameters"].(object)
	if scale := cmp.Or(origin["scale"], parameters["scale"]); scale != nil && name != "" {
		return fmt.Sprintf("%s, scale %v", name, scale)
	}
	return name
}

// countOf returns -1 for anything but a whole number from 0 to the largest int32.
func countOf(v any) int {
	number, _ := v.(json.Number)
	if n, err := number.Int64(); err == nil && 0 <= n && n <= math.MaxInt32 {
		return int(n)
	}
	return -1
}
