// Package units reads and writes quantities the way people type them.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var quantity = regexp.MustCompile(`^(\d[\d_]*(?:\.\d+)?|\.\d+)\s*([a-zA-Z%]*)$`)

// Split cuts "20MiB" into 20 and "MiB". The number is never negative.
func Split(s string) (n float64, unit string, ok bool) {
	m := quantity.FindStringSubmatch(strings.TrimSpace(s))
	if m == nil {
		return 0, "", false
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(m[1], "_", ""), 64)
	return n, m[2], err == nil
}

var dotted = regexp.MustCompile(`^([1-9]\d{0,2})\.(\d{3})\s*[bBs]?$`)

// CheckDot refuses a quantity such as 5.000, which is five to some and five thousand to others.
// Before a unit that scales it, as in 1.500GiB, or in a share, the dot is a decimal one.
func CheckDot(s string) error {
	m := dotted.FindStringSubmatch(strings.TrimSpace(s))
	if m == nil {
		return nil
	}
	decimal := strings.TrimSuffix(strings.TrimRight(m[1]+"."+m[2], "0"), ".")
	if strings.HasSuffix(decimal, "."+m[2]) {
		decimal += "0" // a fourth place leaves no doubt
	}
	return fmt.Errorf("%q could be %s or %s; write the one that you mean", strings.TrimSpace(s), m[1]+m[2], decimal)
}

// ByteUnit returns the size of a unit such as "kB" or "MiB", in any letter case.
func ByteUnit(unit string) (float64, bool) {
	size, ok := map[string]float64{
		"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
	}[strings.ToLower(unit)]
	return size, ok
}

// CountUnit returns what a count is multiplied by for the unit after it: none, "k" or "M".
func CountUnit(unit string) (float64, bool) {
	size, ok := map[string]float64{"": 1, "k": 1e3, "K": 1e3, "M": 1e6}[unit]
	return size, ok
}

// ParseBytes reads a size that has a unit, such as "256MiB" or "1.5 GB".
func ParseBytes(s string) (int64, error) {
	n, unit, _ := Split(s)
	size, ok := ByteUnit(unit)
	if !ok || n*size >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is not a size: write it like 256MiB or 2GB", s)
	}
	if err := CheckDot(s); err != nil {
		return 0, err
	}
	return int64(n * size), nil
}

// Bytes writes a size in binary units.
func Bytes(n int64) string {
	if n < 1<<10 {
		return fmt.Sprintf("%d B", n)
	}
	size, prefixes := float64(n)/(1<<10), "KMGTPE"
	for size >= 1<<10 {
		size, prefixes = size/(1<<10), prefixes[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, prefixes[0])
}

// Count writes a number with its thousands separated.
func Count(n int64) string {
	s := strconv.FormatInt(n, 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Plural writes a count and its noun: "1 record", "1,200 records".
func Plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

var span = regexp.MustCompile(`^(?:0|(?:(\d{1,5})d)?(\d.*)?)$`)

// ParseSpan reads a span of time such as 400d, 36h, 1d12h or 0.
func ParseSpan(s string) (time.Duration, bool) {
	m := span.FindStringSubmatch(s)
	if m == nil || s == "" {
		return 0, false
	}
	days, _ := strconv.Atoi("0" + m[1])
	rest, err := time.ParseDuration("0s" + m[2])
	d := time.Duration(days)*24*time.Hour + rest
	return d, err == nil && d >= 0
}

// Duration writes a span in its two largest units.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	two := func(large time.Duration, largeName string, small time.Duration, smallName string) string {
		d = d.Round(small)
		if d%large == 0 {
			return fmt.Sprintf("%d%s", d/large, largeName)
		}
		return fmt.Sprintf("%d%s%d%s", d/large, largeName, d%large/small, smallName)
	}
	switch {
	case d >= day:
		return two(day, "d", time.Hour, "h")
	case d >= time.Hour:
		return two(time.Hour, "h", time.Minute, "m")
	case d >= time.Minute:
		return two(time.Minute, "m", time.Second, "s")
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Millisecond).String()
}

// Time writes a Kafka timestamp in UTC, to the second.
func Time(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339) }

// Seconds is Duration for a number of seconds.
func Seconds(s float64) string { return Duration(time.Duration(s * float64(time.Second))) }
