package contract

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/reprise-stream/reprise/internal/units"
)

// A Count is a whole number, 1 or more.
type Count int64

// UnmarshalText reads 100000, 100_000, 100k or 2M.
func (c *Count) UnmarshalText(text []byte) error {
	if err := units.CheckDot(string(text)); err != nil {
		return err
	}
	n, ok := parseCount(string(text))
	if !ok || n == 0 {
		return fmt.Errorf("%q is not a count of 1 or more; write it like 100000 or 100k", text)
	}
	*c = Count(n)
	return nil
}

func parseCount(s string) (int64, bool) {
	n, unit, ok := units.Split(s)
	scale, known := units.CountUnit(unit)
	n *= scale
	return int64(math.Round(n)), ok && known && math.Abs(n-math.Round(n)) < 1e-6 && n < 1e15
}

// A Volume is a range of counts, with both ends included.
type Volume struct{ Least, Most int64 }

// UnmarshalText reads 10000..500000, of which either end may be left out.
func (v *Volume) UnmarshalText(text []byte) error {
	*v = Volume{Most: math.MaxInt64}
	least, most, ok := strings.Cut(string(text), "..")
	if err := cmp.Or(units.CheckDot(least), units.CheckDot(most)); err != nil {
		return err
	}
	for end, s := range map[*int64]string{&v.Least: least, &v.Most: most} {
		if ok && strings.TrimSpace(s) != "" {
			*end, ok = parseCount(s)
		}
	}
	if !ok || v.Least > v.Most {
		return fmt.Errorf("%q is not a range of counts; write it like 10000..500000, 10k.. or ..2M", text)
	}
	return nil
}

func (v Volume) String() string {
	if v.Most == math.MaxInt64 {
		return fmt.Sprintf("%d..", v.Least)
	}
	return fmt.Sprintf("%d..%d", v.Least, v.Most)
}

// A Size is a number of bytes.
type Size int64

// UnmarshalText reads 10KiB or 10240.
func (s *Size) UnmarshalText(text []byte) error {
	if err := units.CheckDot(string(text)); err != nil {
		return err
	}
	n, err := units.ParseBytes(string(text))
	if err != nil {
		n, err = units.ParseBytes(string(text) + "B")
	}
	if err != nil || n == 0 {
		return fmt.Errorf("%q is not a size; write it like 10KiB, 1MB or 10240", text)
	}
	*s = Size(n)
	return nil
}

// A Span is a time.Duration.
type Span int64

// UnmarshalText reads 24h, 7d or 1d12h.
func (s *Span) UnmarshalText(text []byte) error {
	d, ok := units.ParseSpan(strings.ToLower(strings.ReplaceAll(string(text), " ", "")))
	if !ok {
		return fmt.Errorf("%q is not a span of time; write it like 90s, 24h or 7d", text)
	}
	*s = Span(d)
	return nil
}

// Seconds is a number of them.
type Seconds float64

// UnmarshalText reads 5 or 0.5.
func (s *Seconds) UnmarshalText(text []byte) error {
	if err := units.CheckDot(string(text)); err != nil {
		return err
	}
	n, unit, ok := units.Split(string(text))
	if !ok || (unit != "" && unit != "s") {
		return fmt.Errorf("%q is not a number of seconds; write it like 5 or 0.5", text)
	}
	*s = Seconds(n)
	return nil
}

// A Percent is from 0 to 100.
type Percent float64

// UnmarshalText reads 99.95 or 99.95%.
func (p *Percent) UnmarshalText(text []byte) error {
	n, unit, ok := units.Split(string(text))
	if !ok || (unit != "" && unit != "%") || n > 100 {
		return fmt.Errorf("%q is not a percentage; write it like 99.95", text)
	}
	*p = Percent(n)
	return nil
}
