package contract

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
)

// formats has the condition on v of each format that can be checked.
var formats = map[string]string{
	"uuid":     `v.matches('^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$')`,
	"email":    `v.matches(r'^[^@\s]+@[^@\s]+$')`,
	"uri":      `v.matches(r'^[A-Za-z][A-Za-z0-9+.-]*:\S*$')`,
	"hostname": `v.matches(r'^[[:alnum:]]([[:alnum:]-]{0,61}[[:alnum:]])?(\.[[:alnum:]]([[:alnum:]-]{0,61}[[:alnum:]])?)*\.?$')`,
	"ipv4":     `v.matches(r'^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){3}(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)$')`,

	"i8": "v >= -128 && v <= 127", "i16": "v >= -32768 && v <= 32767", "i32": "v >= -2147483648 && v <= 2147483647",
	"i64": "v >= -9223372036854775808 && v <= 9223372036854775807",
	"u8":  "v >= 0 && v <= 255", "u16": "v >= 0 && v <= 65535", "u32": "v >= 0 && v <= 4294967295", "u64": "v >= 0", "u128": "v >= 0",
}

func isNumber(s string) bool {
	return strings.IndexAny(s, "-0123456789") == 0 && json.Valid([]byte(s))
}

// oneOf returns the condition that v is among values, and the subject for its rule. Quotes
// count for nothing: text is compared with what is written, and a number with its value.
func oneOf(s subject, values *yamldoc.Node) (_ subject, condition string) {
	var texts, others, instants []string
	for _, item := range values.Items() {
		if item.Kind != yamldoc.Null {
			texts = append(texts, strconv.Quote(item.Text))
		}
		if word := strings.ToLower(item.Text); word == "true" || word == "false" {
			others = append(others, word)
		} else if isNumber(item.Text) {
			others = append(others, exactly(item.Text))
		} else if at, ok := parseInstant(item.Text, ""); ok {
			instants = append(instants, fmt.Sprintf("timestamp(%q)", at.UTC().Format(time.RFC3339Nano)))
		}
	}
	if others != nil {
		s = s.numeric()
	}
	return s, fmt.Sprintf("type(v) == string ? v in %s : type(v) == bytes ? %[1]s.exists(text, bytes(text) == v) : v in %s", bracketed(texts), bracketed(append(others, instants...)))
}

// exactly writes a number in CEL, as a decimal if an int or a double could change it.
func exactly(number string) string {
	const digitsOfDouble = 15
	if _, err := strconv.ParseInt(number, 10, 64); err == nil || len(number) <= digitsOfDouble && !strings.ContainsAny(number, "eE") {
		return number
	}
	return fmt.Sprintf("decimal(%q)", number)
}

// list writes values for a message.
func list(values *yamldoc.Node) string {
	var shown []string
	for _, item := range values.Items() {
		switch item.Kind {
		case yamldoc.Null:
			shown = append(shown, "null")
		case yamldoc.Bool, yamldoc.Number:
			shown = append(shown, item.Text)
		default:
			shown = append(shown, strconv.Quote(item.Text))
		}
	}
	return bracketed(shown)
}

func bracketed(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

// instantOfV reads v as a timestamp, from epoch milliseconds or ISO 8601 as well.
const instantOfV = `(type(v) == int ? timestampMillis(v) : type(v) != string ? timestamp(v) : timestamp(size(v) == 10 ? v + 'T00:00:00Z' : ` +
	`v.replace(' ', 'T') + (v.matches(r'(Z|[+-]\d\d:\d\d)$') ? '' : 'Z')))`

// bound returns the condition that v compares so with limit, or false if there can be none.
func bound(logical, operator, limit string, options *yamldoc.Node) (string, bool) {
	switch format := text(options, "format"); logical {
	case "date", "timestamp":
		at, ok := parseInstant(limit, text(options, "defaultTimezone"))
		return fmt.Sprintf("%s %s timestamp(%q)", instantOfV, operator, at.UTC().Format(time.RFC3339Nano)), ok && (format == "" || strings.HasPrefix(format, "yyyy-MM-dd"))
	case "time":
		at, err := time.Parse(time.TimeOnly, limit)
		since := at.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))
		return fmt.Sprintf("type(v) == string ? v %s %q : v %[1]s duration(%[3]q)", operator, limit, since), err == nil && (format == "" || strings.HasPrefix(format, "HH:mm:ss"))
	default:
		return fmt.Sprintf("decimal(v) %s decimal(%q)", operator, limit), isNumber(limit)
	}
}

func parseInstant(s, zone string) (time.Time, bool) {
	location, unknown := time.LoadLocation(zone)
	s = strings.Replace(s, " ", "T", 1)
	if at, err := time.Parse(time.RFC3339, s); err == nil || unknown != nil {
		return at, err == nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04:05"} {
		if at, err := time.ParseInLocation(layout, s, location); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}
