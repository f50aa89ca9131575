package protobuf

import (
	"fmt"
	"path"
	"strings"
)

// builtIn returns a file that registries leave out of a schema's references.
// Those under google/protobuf come with the compiler.
func builtIn(name string) (string, bool) {
	body, ok := declarations[strings.TrimSuffix(name, ".proto")]
	return fmt.Sprintf(`syntax = "proto3"; package %s; %s`, strings.ReplaceAll(path.Dir(name), "/", "."), body), ok
}

// enum declares symbols that are numbered from zero.
func enum(name, symbols string) string {
	var values strings.Builder
	for i, symbol := range strings.Fields(symbols) {
		fmt.Fprintf(&values, "%s = %d; ", symbol, i)
	}
	return fmt.Sprintf("enum %s { %s}", name, &values)
}

// message declares fields that are numbered from one.
func message(name, fields string) string {
	var numbered strings.Builder
	for i, field := range strings.Split(fields, ";") {
		fmt.Fprintf(&numbered, "%s = %d; ", field, i+1)
	}
	return fmt.Sprintf("message %s { %s}", name, &numbered)
}

var declarations = map[string]string{
	// Its extensions are options, and custom options are not read.
	"confluent/meta":         message("Meta", "string doc; map<string, string> params; repeated string tags"),
	"confluent/type/decimal": message("Decimal", "bytes value; uint32 precision; int32 scale"),
	"confluent/type/variant": message("Variant", "bytes metadata; bytes value"),

	"google/type/calendar_period": enum("CalendarPeriod", "CALENDAR_PERIOD_UNSPECIFIED DAY WEEK FORTNIGHT MONTH QUARTER HALF YEAR"),
	"google/type/color": `import "google/protobuf/wrappers.proto";` +
		message("Color", "float red; float green; float blue; google.protobuf.FloatValue alpha"),
	"google/type/date": message("Date", "int32 year; int32 month; int32 day"),
	"google/type/datetime": `import "google/protobuf/duration.proto";
		message DateTime {
			int32 year = 1; int32 month = 2; int32 day = 3; int32 hours = 4; int32 minutes = 5; int32 seconds = 6; int32 nanos = 7;
			oneof time_offset { google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; }
		}` + message("TimeZone", "string id; string version"),
	"google/type/dayofweek": enum("DayOfWeek", "DAY_OF_WEEK_UNSPECIFIED MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY"),
	"google/type/decimal":   message("Decimal", "string value"),
	"google/type/expr":      message("Expr", "string expression; string title; string description; string location"),
	"google/type/fraction":  message("Fraction", "int64 numerator; int64 denominator"),
	"google/type/interval": `import "google/protobuf/timestamp.proto";` +
		message("Interval", "google.protobuf.Timestamp start_time; google.protobuf.Timestamp end_time"),
	"google/type/latlng":         message("LatLng", "double latitude; double longitude"),
	"google/type/localized_text": message("LocalizedText", "string text; string language_code"),
	"google/type/money":          message("Money", "string currency_code; int64 units; int32 nanos"),
	"google/type/month": enum("Month", `MONTH_UNSPECIFIED JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST
		SEPTEMBER OCTOBER NOVEMBER DECEMBER`),
	"google/type/phone_number": `message PhoneNumber {` + message("ShortCode", "string region_code; string number") + `
			oneof kind { string e164_number = 1; ShortCode short_code = 2; }
			string extension = 3;
		}`,
	"google/type/postal_address": message("PostalAddress", `int32 revision; string region_code; string language_code;
		string postal_code; string sorting_code; string administrative_area; string locality; string sublocality;
		repeated string address_lines; repeated string recipients; string organization`),
	"google/type/quaternion": message("Quaternion", "double x; double y; double z; double w"),
	"google/type/timeofday":  message("TimeOfDay", "int32 hours; int32 minutes; int32 seconds; int32 nanos"),
}
