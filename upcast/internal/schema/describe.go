package schema

import (
	"fmt"
	"strings"
	"time"
)

func (k Kind) String() string {
	return [...]string{
		"null", "boolean", "int", "long", "float", "double", "string", "bytes",
		"fixed", "enum", "array", "map", "union", "record",
	}[k]
}

// String names the type for a message.
func (t *Type) String() string {
	if t.Logical != Plain {
		return t.logicalName()
	}
	if t.Foreign != "" {
		return fmt.Sprintf("%s (%s)", t.Kind, t.Foreign)
	}
	switch t.Kind {
	case Fixed:
		return fmt.Sprintf("fixed(%d)", t.Size)
	case Enum, Record:
		return t.Kind.String() + " " + t.ShortName()
	case Array, Map:
		return fmt.Sprintf("%s<%s>", t.Kind, t.Elem)
	case Union:
		names := make([]string, len(t.Branches))
		for i, b := range t.Branches {
			names[i] = b.String()
		}
		return "[" + strings.Join(names, ", ") + "]"
	default:
		return t.Kind.String()
	}
}

func (t *Type) logicalName() string {
	if t.Logical == Decimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	name := [...]string{
		BigDecimal: "big-decimal", UUID: "uuid", Duration: "duration", Date: "date",
		Time: "time", Timestamp: "timestamp", LocalTimestamp: "local-timestamp",
	}[t.Logical]
	return name + map[time.Duration]string{time.Millisecond: "-millis", time.Microsecond: "-micros", time.Nanosecond: "-nanos"}[t.Unit]
}
