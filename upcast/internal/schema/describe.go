package schema

import (
	"fmt"
	"strings"
	"time"
)

// Whole reports whether k is one of the kinds of whole numbers.
func (k Kind) Whole() bool { return k == Int || k == Long || k == Uint || k == Ulong || k == Integer }

func (k Kind) String() string {
	return [...]string{
		"null", "boolean", "int", "long", "float", "double", "string", "bytes",
		"fixed", "enum", "uint32", "uint64", "integer", "number", "an absent value", "a value of another shape",
		"array", "map", "union", "record",
	}[k]
}

// String names the type for a message.
func (t *Type) String() string {
	if t.Logical != Plain {
		return t.logicalName()
	}
	if t.Dynamic() {
		return "any JSON"
	}
	if t.Kind == Record && t.Name == "" {
		return "unnamed object"
	}
	if t.Kind == String && t.Symbols != nil {
		return fmt.Sprintf("string(%.60s)", strings.Join(t.Symbols, ", "))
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
		return t.unionName()
	default:
		return t.Kind.String()
	}
}

func (t *Type) unionName() string {
	var names []string
	for _, b := range t.Branches {
		if b.Kind != Absent && b.Kind != Opaque {
			names = append(names, b.String())
		}
	}
	name := "[" + strings.Join(names, ", ") + "]"
	if len(names) == 1 && len(t.Branches) > 1 {
		name = names[0]
	}
	if t.Optional() {
		return "optional " + name
	}
	return name
}

func (t *Type) logicalName() string {
	if t.Kind == Record {
		return t.Name
	}
	if t.Logical == Decimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	name := [...]string{
		BigDecimal: "big-decimal", UUID: "uuid", Duration: "duration", Date: "date",
		Time: "time", Timestamp: "timestamp", LocalTimestamp: "local-timestamp",
	}[t.Logical]
	return name + map[time.Duration]string{time.Millisecond: "-millis", time.Microsecond: "-micros", time.Nanosecond: "-nanos"}[t.Unit]
}
