package plan

import (
	"testing"
	"time"
)

func TestTimes(t *testing.T) {
	const at = 1796133900000 // 2026-12-01T14:05:00Z
	now := time.UnixMilli(at)
	for text, want := range map[string]int64{
		"2026-12-01T14:05:00Z":        at,
		"2026-12-01t14:05:00z":        at,
		"2026-12-01 14:05":            at,
		"2026-12-01 14:05:00 UTC":     at,
		"2026-12-01T15:05:00+01:00":   at,
		"2026-12-01 09:05 -0500":      at,
		"2026-12-01T14:05:00.250Z":    at + 250,
		"2026-12-01T14:05:00.000001Z": at + 1,
		"2026-12-01":                  at - (14*60+5)*60_000,
		"1796133900000":               at,
		"0":                           0,
		"2026/12/01\u00a014:05 GMT":   at,
		"2026-12-01 15:05 UTC+01:00":  at,
		"−90m":                        at - 90*60_000,
		"now":                         at,
		"-90m":                        at - 90*60_000,
		"-1d12h":                      at - 36*3600_000,
	} {
		var parsed Time
		if err := parsed.UnmarshalText([]byte(text)); err != nil || parsed.resolve(now) != want {
			t.Errorf("%s: got %d, %v; want %d", text, parsed.resolve(now), err, want)
		}
	}
	for _, text := range []string{"", "-", "48h", "-48", "-2w", "1796133900", "1796133900000000", "20261201", "01/12/2026", "2026-13-01", "2026-12-01 14:05 CET", "yesterday"} {
		if err := new(Time).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was taken for a time", text)
		}
	}
}

func TestRates(t *testing.T) {
	for text, want := range map[string]Rate{
		"5000": {Records: 5000}, "5000/s": {Records: 5000}, "5,000/s": {Records: 5000}, "5k/s": {Records: 5000}, "300000/min": {Records: 5000}, "5_000 / sec": {Records: 5000},
		"5\u202f000 /s": {Records: 5000},
		"30/m":          {Records: 0.5}, "20MiB/s": {Bytes: 20 << 20}, "20MB/s": {Bytes: 20e6}, "3.6 GB/h": {Bytes: 1e6},
		"2.500/s": {Records: 2.5}, "0.125/s": {Records: 0.125}, "2.5/s": {Records: 2.5}, "1.500k/s": {Records: 1500}, "1.500GiB/s": {Bytes: 1.5 * (1 << 30)}, "1000.125/s": {Records: 1000.125},
	} {
		var got Rate
		if err := got.add(text); err != nil || got != want {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "0", "0/s", "-5/s", "1,5/s", "1,500MB/s", "5/day", "5/", "5m/s", "1e9", "20Mb/s", "1 Gib/s", "1.000.000"} {
		if err := new(Rate).add(text); err == nil {
			t.Errorf("%q was taken for a rate", text)
		}
	}
	if err := (&Rate{Records: 1}).add("2/s"); err == nil {
		t.Error("two rates in records were taken")
	}
	equal(t, Rate{Records: 100, Bytes: 1000}.Duration(200, 5000), 5*time.Second)
}

func TestBudget(t *testing.T) {
	for _, c := range []struct {
		budget                string
		rejected, read, total int64
		want                  bool
	}{
		{"1%", 10, 10, 1e6, true}, // a bad start is measured against the first thousand
		{"1%", 11, 11, 1e6, false},
		{"1%", 50, 5000, 1e6, true},
		{"1%", 51, 5000, 1e6, false},
		{"5%", 5, 5, 100, true}, // and in a short range, against all of it
		{"5%", 6, 6, 100, false},
		{"1.000%", 10, 1000, 1000, true},
		{"0.7%", 7, 1000, 1000, true},
		{"100%", 1e6, 1e6, 1e6, true},
		{"0%", 1, 1e6, 1e6, false},
		{"2", 2, 2, 9, true},
		{"2", 3, 1e6, 1e6, false},
	} {
		var b Budget
		if err := b.UnmarshalText([]byte(c.budget)); err != nil || b.Allows(c.rejected, c.read, c.total) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
	for _, text := range []string{"", "0.05", "101%", "-1", "some"} {
		if err := new(Budget).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was taken for a budget", text)
		}
	}
}
