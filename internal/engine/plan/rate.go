package plan

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/units"
)

// A Rate limits publishing, per second. Zero means no limit.
type Rate struct {
	Records, Bytes float64
}

// UnmarshalNode reads 5000/s, 20MiB/s, a list of both, or "unlimited".
func (r *Rate) UnmarshalNode(n *yamldoc.Node) (mistakes yamldoc.Mistakes) {
	for _, item := range n.Items() {
		if err := r.add(item.Text); err != nil {
			mistakes.Addf(item.Pos, "%v", err)
		}
	}
	return mistakes
}

// ParseRate reads limits that are written as in a plan.
func ParseRate(limits []string) (r Rate, err error) {
	for _, limit := range limits {
		if err := r.add(limit); err != nil {
			return Rate{}, err
		}
	}
	return r, nil
}

// maxRate keeps a rate a number that a job's state can hold.
const maxRate = 1e15

// thousands is a count as reprise prints it. With a unit, the comma could be a decimal one.
var thousands = regexp.MustCompile(`^[1-9]\d{0,2}([, ]\d{3})+$`)

// inBits is how networks write their units. All in lower case, a unit is taken for bytes.
var inBits = regexp.MustCompile(`^[KMG]i?b$`)

func (r *Rate) add(s string) error {
	if s = plainly(s); strings.EqualFold(s, "unlimited") {
		return nil
	}
	amount, per, divided := strings.Cut(s, "/")
	seconds := 1.0
	if divided {
		seconds = map[string]float64{
			"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600,
		}[strings.ToLower(strings.TrimSpace(per))]
	}
	if amount = strings.TrimSpace(amount); thousands.MatchString(amount) {
		amount = strings.NewReplacer(",", "", " ", "").Replace(amount)
	}
	n, unit, _ := units.Split(amount)
	limit, what := &r.Bytes, "bytes"
	scale, inBytes := units.ByteUnit(unit)
	if !inBytes {
		limit, what = &r.Records, "records"
		scale, _ = units.CountUnit(unit)
	}
	switch {
	case inBits.MatchString(unit):
		return fmt.Errorf("%q could be bits or bytes; give bytes, with a capital B, like 20MB/s", s)
	case seconds == 0 || !(n*scale/seconds > 0):
		return fmt.Errorf("%q is not a rate above zero; write it like 5000/s, 300k/min, 20MiB/s or unlimited", s)
	case n*scale > maxRate:
		return fmt.Errorf("%q is more than any cluster takes; write unlimited", s)
	case *limit != 0:
		return fmt.Errorf("%q is a second rate in %s; keep one", s, what)
	}
	*limit = n * scale / seconds
	return nil
}

// Duration returns how long that much takes at the rate, or zero with no limit.
func (r Rate) Duration(records, bytes int64) time.Duration {
	var seconds float64
	if r.Records > 0 {
		seconds = float64(records) / r.Records
	}
	if r.Bytes > 0 {
		seconds = max(seconds, float64(bytes)/r.Bytes)
	}
	const century = 100 * 365 * 24 * 3600 // a Duration holds about three
	return time.Duration(min(seconds, century) * float64(time.Second))
}

// String returns the limits in words, or "" if there are none.
func (r Rate) String() string {
	var limits []string
	switch {
	case r.Records >= 100:
		limits = append(limits, units.Count(int64(r.Records))+"/s")
	case r.Records > 0:
		limits = append(limits, strconv.FormatFloat(r.Records, 'g', 3, 64)+"/s")
	}
	if r.Bytes > 0 {
		limits = append(limits, units.Bytes(int64(r.Bytes))+"/s")
	}
	return strings.Join(limits, " and ")
}
