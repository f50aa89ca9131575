package units

import (
	"testing"
	"time"
)

func TestParseBytes(t *testing.T) {
	for text, want := range map[string]int64{"256MiB": 256 << 20, "1.5 GB": 1_500_000_000, "10kib": 10 << 10, "7B": 7} {
		if got, err := ParseBytes(text); got != want || err != nil {
			t.Errorf("ParseBytes(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "256", "-1MiB", "1M", "MiB", "1,5GB", "99999999999GiB"} {
		if got, err := ParseBytes(text); err == nil {
			t.Errorf("ParseBytes(%q) = %d; want an error", text, got)
		}
	}
}

func TestWriting(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Bytes(1023), "1023 B"},
		{Bytes(1536), "1.5 KiB"},
		{Bytes(3 << 30), "3.0 GiB"},
		{Count(999), "999"},
		{Count(1234567), "1,234,567"},
		{Count(-123456), "-123,456"},
		{Plural(1, "record"), "1 record"},
		{Plural(0, "record"), "0 records"},
		{Duration(1234 * time.Millisecond), "1.2s"},
		{Duration(200 * time.Second), "3m20s"},
		{Duration(7 * 24 * time.Hour), "7d"},
		{Duration(26*time.Hour + 40*time.Minute), "1d3h"},
		{Time(1796133900000), "2026-12-01T14:05:00Z"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
