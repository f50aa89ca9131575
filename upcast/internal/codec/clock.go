package codec

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Instant reads a Record that is a schema.Instant.
func (d *Doc) Instant(n Node) (time.Time, error) {
	second, nano := d.Child(n, 0).Int(), d.Child(n, 1).Int()
	if second < minSecond || second > maxSecond || nano < 0 || nano >= int64(time.Second) {
		return time.Time{}, fmt.Errorf("%d seconds and %d nanoseconds are not a time in the years 1 to 9999", second, nano)
	}
	return time.Unix(second, nano).UTC(), nil
}

// Period reads a Record that is a schema.Period.
func (d *Doc) Period(n Node) (time.Duration, error) {
	seconds, nanos := d.Child(n, 0).Int(), d.Child(n, 1).Int()
	period := time.Duration(seconds)*time.Second + time.Duration(nanos)
	if int64(period/time.Second) != seconds || int64(period%time.Second) != nanos {
		return 0, fmt.Errorf("%d seconds and %d nanoseconds are not a duration of up to 292 years", seconds, nanos)
	}
	return period, nil
}

// PutTime makes a value of any type that holds a point in time. It never rounds.
func (d *Doc) PutTime(t *schema.Type, at time.Time) (Node, error) {
	switch {
	case t.Logical == schema.Instant:
		n := d.Group(Int(at.Unix()), Int(int64(at.Nanosecond())))
		_, err := d.Instant(n)
		return n, err
	case t.Kind != schema.String:
		return PutInstant(t, at)
	case t.Syntax != "date":
		return Text(d, at.UTC().Format(time.RFC3339Nano)), nil
	case !at.Truncate(schema.Day).Equal(at):
		return Node{}, fmt.Errorf("a date cannot hold %s exactly", at.UTC().Format(time.RFC3339Nano))
	}
	return Text(d, at.UTC().Format(time.DateOnly)), nil
}

// PutDuration makes a Period or a Time.
func (d *Doc) PutDuration(t *schema.Type, length time.Duration) (Node, error) {
	if t.Logical == schema.Period {
		return d.Group(Int(int64(length/time.Second)), Int(int64(length%time.Second))), nil
	}
	if length < 0 || length >= schema.Day {
		return Node{}, fmt.Errorf("%s is not a time of day", length)
	}
	return Rescale(t, int64(length), time.Nanosecond)
}

// ParseTime makes a value of a temporal type or an Instant from the text that it is shown as.
func (d *Doc) ParseTime(t *schema.Type, text string) (Node, error) {
	at, err := time.Parse(Layout(t), text)
	if err != nil && t.Logical != schema.Time {
		at, err = time.Parse(time.RFC3339Nano, text)
	}
	if err != nil {
		example := time.Date(2026, time.December, 1, 14, 5, 0, 0, time.UTC).Format(Layout(t))
		return Node{}, fmt.Errorf("%s is not a %s such as %s", Quote(text), t, example)
	}
	if t.Logical == schema.Time {
		return d.PutDuration(t, at.Sub(at.Truncate(schema.Day)))
	}
	return d.PutTime(t, at)
}

var finerThanNanos = regexp.MustCompile(`[.,]\d{9}0*[1-9]`)

// ParseWrittenTime is ParseTime for text from a payload. RFC 3339 lets that be
// in lower case, and have digits that package time would drop unseen.
func (d *Doc) ParseWrittenTime(t *schema.Type, text string) (Node, error) {
	if finerThanNanos.MatchString(text) {
		return Node{}, fmt.Errorf("%s cannot hold %s exactly", t, Quote(text))
	}
	if n, err := d.ParseTime(t, strings.ToUpper(text)); err == nil {
		return n, nil
	}
	return d.ParseTime(t, text)
}
