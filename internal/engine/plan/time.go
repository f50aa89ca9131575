package plan

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// A Time is an instant, or a span back from the job's first start.
type Time struct {
	at       int64 // epoch milliseconds, or with relative, milliseconds from now
	relative bool
	retained bool // no time at all, but the word retention
}

// retention starts each partition where the target's retention would leave it.
const retention = "retention"

// Retained reports whether the range starts with what the target would keep.
func (s Source) Retained() bool { return s.From != nil && s.From.retained }

// Times returns the source's time range for a job that first starts at now.
func (s Source) Times(now time.Time) record.Range {
	times := record.All()
	if s.From != nil && !s.Retained() {
		times.From = s.From.resolve(now)
	}
	if s.Until != nil && !s.Until.retained {
		times.Until = s.Until.resolve(now)
	}
	return times
}

func (t Time) resolve(now time.Time) int64 {
	if t.relative {
		return now.UnixMilli() + t.at
	}
	return t.at
}

// MarshalText writes the same text for every spelling of one Time.
func (t Time) MarshalText() ([]byte, error) {
	if t.retained {
		return []byte(retention), nil
	}
	if t.relative {
		return fmt.Appendf(nil, "now%+d", t.at), nil
	}
	return strconv.AppendInt(nil, t.at, 10), nil
}

// UnmarshalText reads RFC 3339, a date with or without a time of day (UTC unless
// it has a zone), epoch milliseconds, "now", a span back such as -48h or -7d, or
// "retention".
func (t *Time) UnmarshalText(text []byte) error {
	s := plainly(string(text))
	if strings.EqualFold(s, retention) {
		*t = Time{retained: true}
		return nil
	}
	if ms, err := strconv.ParseInt(s, 10, 64); err == nil {
		// Epoch seconds, microseconds or 20261201 would be taken for a day in 1970
		// or in the far future, and select everything or nothing.
		if ms != 0 && (ms < 1e11 || ms >= 1e14) {
			return notMilliseconds(ms)
		}
		*t = Time{at: ms}
		return nil
	}
	if back, ok := parseAgo(strings.ToLower(s)); ok {
		*t = Time{at: -back.Milliseconds(), relative: true}
		return nil
	}
	if at, ok := parseInstant(strings.ToUpper(s)); ok {
		// Timestamps are whole milliseconds, so rounding up keeps both ends exact.
		*t = Time{at: at.Add(time.Millisecond - 1).UnixMilli()}
		return nil
	}
	cause := ""
	if dayFirst.MatchString(s) {
		cause = ", as day and month could be either way round"
	} else if namedZone.MatchString(s) {
		cause = ", as a zone's name can mean several offsets"
	}
	return fmt.Errorf("%q is not a time%s; write it like 2026-12-01T14:05:00Z, 2026-12-01 15:05 +01:00, 2026-12-01, 1796133900000 or -48h", s, cause)
}

var (
	dayFirst  = regexp.MustCompile(`^\d\d?[./-]\d\d?[./-]\d`)
	namedZone = regexp.MustCompile(`:\d\d ?([A-Z]{2,4}T|\w+/\w+)$`)
	slashed   = regexp.MustCompile(`^(\d{4})/(\d\d)/(\d\d)`)
)

// plainly undoes what a chat or a web page does to spaces and hyphens.
func plainly(s string) string {
	return strings.Join(strings.Fields(strings.NewReplacer("−", "-", "–", "-", "‑", "-").Replace(s)), " ")
}

func notMilliseconds(n int64) error {
	advice := "give 13 digits, or a time like 2026-12-01T14:05:00Z"
	switch {
	case 1e9 <= n && n < 1e10:
		advice = fmt.Sprintf("if it is in seconds, write %d or %s", n*1000, units.Time(n*1000))
	case 1e15 <= n && n < 1e16:
		advice = fmt.Sprintf("if it is in microseconds, write %d or %s", n/1000, units.Time(n/1000))
	}
	return fmt.Errorf("%d as epoch milliseconds is in the year %d; %s", n, time.UnixMilli(n).UTC().Year(), advice)
}

func parseAgo(s string) (time.Duration, bool) {
	if s == "now" {
		return 0, true
	}
	span, back := strings.CutPrefix(s, "-")
	d, ok := units.ParseSpan(span)
	return d, back && ok
}

func parseInstant(s string) (time.Time, bool) {
	s = strings.Replace(slashed.ReplaceAllString(s, "$1-$2-$3"), " ", "T", 1)
	s = strings.NewReplacer("UTC+", "+", "UTC-", "-", "UTC", "Z", "GMT", "Z").Replace(strings.ReplaceAll(s, " ", ""))
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", ""} {
			if at, err := time.Parse(time.DateOnly+clock+zone, s); err == nil && (clock != "" || zone == "") {
				return at, true
			}
		}
	}
	return time.Time{}, false
}
