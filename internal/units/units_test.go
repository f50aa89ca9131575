package units

import (
	"strings"
	"testing"
	"time"
)

func TestParseBytes(t *testing.T) {
	for text, want := range map[string]int64{"256MiB": 256 << 20, "1.5 GB": 1_500_000_000, "10kib": 10 << 10, "7B": 7, "1.500GiB": 3 << 29} {
		if got, err := ParseBytes(text); got != want || err != nil {
			t.Errorf("ParseBytes(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "256", "-1MiB", "1M", "MiB", "1,5GB", "10.240B", "99999999999GiB"} {
		if got, err := ParseBytes(text); err == nil {
			t.Errorf("ParseBytes(%q) = %d; want an error", text, got)
		}
	}
}

func TestADotThatCouldSeparateThousandsIsRefused(t *testing.T) {
	for text, want := range map[string]string{"5.000": "5000 or 5;", "100.000": "100000 or 100;", "1.500 B": "1500 or 1.5;", "1.125": "1125 or 1.1250;"} {
		if err := CheckDot(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("CheckDot(%q) = %v; want %s", text, err, want)
		}
	}
	if err := CheckDot("1.1250"); err != nil {
		t.Error(err)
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
